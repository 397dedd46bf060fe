apiVersion: gpupool.dev/v1
kind: Flow
metadata: {name: vision}
spec:
  type: realtime
  components:
    - name: detector
      image: example.com/detector:1
      replicas: 4
      gpu: {memoryGiB: 10}
    - name: captioner
      image: example.com/captioner:1
      gpu: {count: 2}
