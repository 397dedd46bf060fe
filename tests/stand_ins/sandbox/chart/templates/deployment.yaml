apiVersion: apps/v1
kind: Deployment
metadata: {name: chat}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: chat}}
  template:
    metadata: {labels: {app: chat}}
    spec:
      containers:
        - {name: main, image: example.com/chat:1, resources: {limits: {nvidia.com/gpu: 2}}}
