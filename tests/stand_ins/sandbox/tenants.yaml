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
        - {name: main, image: example.com/trainer:1, resources: {limits: {nvidia.com/gpu: 2}}}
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
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: notebook, namespace: research}
spec:
  replicas: 1
  selector: {matchLabels: {app: notebook}}
  template:
    metadata: {labels: {app: notebook}}
    spec:
      nodeSelector: {kubernetes.io/hostname: h100-1}
      containers:
        - {name: main, image: example.com/notebook:1, resources: {limits: {nvidia.com/gpu: 1}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: embed, namespace: serving}
spec:
  replicas: 2
  selector: {matchLabels: {app: embed}}
  template:
    metadata: {labels: {app: embed}}
    spec:
      nodeSelector: {team: serving}
      containers:
        - {name: main, image: example.com/embed:1, resources: {limits: {nvidia.com/gpu: 1}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: rerank, namespace: serving}
spec:
  replicas: 1
  selector: {matchLabels: {app: rerank}}
  template:
    metadata: {labels: {app: rerank}}
    spec:
      nodeSelector: {team: serving}
      containers:
        - {name: main, image: example.com/rerank:1, resources: {limits: {nvidia.com/gpu: 1}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: rerank, namespace: serving}
spec:
  minAvailable: 1
  selector: {matchLabels: {app: rerank}}
