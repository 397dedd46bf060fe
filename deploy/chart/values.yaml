image:
  repository: ""  # build it from the Dockerfile, and push it to a registry of yours
  tag: ""         # the chart's appVersion unless given
imagePullSecrets: []

# A Secret with the key "token". With it, the Service gives the page too, to those who have the token.
# Without it, the Service gives only the metrics, and the page is reached by kubectl port-forward.
tokenSecret: ""

prometheusUrl: ""  # for idle holders, costs and recommendations
prices: ""         # the text of a price file: --set-file prices=prices.csv
extraArgs: []

# These two need the Prometheus Operator's CRDs, and are left out where the cluster lacks them.
serviceMonitor:
  enabled: true
  interval: 30s
  labels: {}
alerts:
  enabled: true
  labels: {}

# A ConfigMap for Grafana's sidecar.
dashboard:
  enabled: true
  labels: {grafana_dashboard: "1"}

# Enough for 1,000 nodes and 30,000 pods, with two pasted plans at once.
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 3Gi}
nodeSelector: {}
tolerations: []
