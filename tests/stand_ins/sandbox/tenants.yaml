# What runs in the sandbox from the start, so that some nodes are busy.
apiVersion: apps/v1
kind: Deployment
metadata: {name: trainer, namespace: research}
spec:
  selector: {matchLabels: {app: trainer}}
  template:
    metadata: {labels: {app: trainer}}
    spec:
      nodeSelector: {kubernetes.io/hostname: h100-1}
      containers:
        - {name: main, image: example.com/trainer:1, resources: {limits: {nvidia.com/gpu: 3}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ocr, namespace: serving}
spec:
  replicas: 3
  selector: {matchLabels: {app: ocr}}
  template:
    metadata: {labels: {app: ocr}}
    spec:
      containers:
        - {name: main, image: example.com/ocr:1, resources: {limits: {nvidia.com/mig-1g.10gb: 1}}}
