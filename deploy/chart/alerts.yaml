# A Prometheus rule file. `max without` keeps an alert going, and single, while a pod of gpupool is replaced.
groups:
  - name: gpupool
    rules:
      - alert: GpupoolBlind
        expr: max without (instance, pod) (gpupool_observable) == 0 or absent(gpupool_observable)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: gpupool cannot see the cluster, or is not scraped, so no other GPU alert can fire.
          description: Its page and /api/v1/status give the reason.
      - alert: GpuCardsStranded
        expr: max without (instance, pod) (gpupool_stranded_cards) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Node {{ $labels.node }} has idle cards that no pod can get: {{ $value }}."
          description: "'gpupool usage --problems' says why."
      - alert: GpuPodWaitsLong
        expr: max without (instance, pod) (gpupool_longest_wait_seconds) > 30 * 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A GPU pod in {{ $labels.namespace }} has waited for {{ $value | humanizeDuration }}."
          description: "'gpupool why -n {{ $labels.namespace }}' gives the cause and the smallest fix."
      - alert: GpuHolderIdle
        expr: max without (instance, pod) (gpupool_longest_idle_seconds) > 6 * 3600
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "A pod in {{ $labels.namespace }} has held a GPU idle for {{ $value | humanizeDuration }}."
          description: "'gpupool usage --idle --by workload -n {{ $labels.namespace }}' names it."
      - alert: GpuMigChangeFailed
        expr: max without (instance, pod) (gpupool_mig_change_failed) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The MIG manager failed to recut node {{ $labels.node }}."
          description: Read the log of its pod on that node. 'gpupool status' shows whether a deploy owns the node.
