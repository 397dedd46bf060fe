# The workloads of --demo: four detectors that each need 10 GiB of one GPU, and a captioner that spans two.
apiVersion: gpupool.dev/v1
kind: Flow
metadata: {name: vision}
spec:
  type: realtime
  components:
    - name: detector
      image: example.com/detector:1
      command: [python, detect.py]
      replicas: 4
      gpu: {memoryGiB: 10}
    - name: captioner
      image: example.com/captioner:1
      command: [python, caption.py]
      gpu: {count: 2}
