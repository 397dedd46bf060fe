# Comes after the tenants, and has to wait.
apiVersion: batch/v1
kind: Job
metadata: {name: finetune, namespace: research}
spec:
  template:
    spec:
      restartPolicy: Never
      nodeSelector: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}
      containers:
        - {name: main, image: example.com/finetune:1, resources: {limits: {nvidia.com/gpu: 2}}}
