# The objects that a large cluster is cloned from. In each copy, runs of letters become numbers: qqqqq is the node,
# vvv the namespace, zzzzzz the workload and jjjjjjj the pod.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: gpu-qqqqq
      annotations:
        node.alpha.kubernetes.io/ttl: "0"
        volumes.kubernetes.io/controller-managed-attach-detach: "true"
        csi.volume.kubernetes.io/nodeid: '{"disk.csi.example.com":"i-0123456789abqqqqq"}'
        nfd.node.kubernetes.io/feature-labels: cpu-cpuid.AVX2,cpu-cpuid.FMA3,kernel-version.full,pci-10de.present
      labels:
        kubernetes.io/hostname: gpu-qqqqq
        kubernetes.io/arch: amd64
        kubernetes.io/os: linux
        node.kubernetes.io/instance-type: gpu-8x-a100
        topology.kubernetes.io/region: region-1
        topology.kubernetes.io/zone: region-1a
        feature.node.kubernetes.io/cpu-cpuid.AVX2: "true"
        feature.node.kubernetes.io/cpu-cpuid.FMA3: "true"
        feature.node.kubernetes.io/kernel-version.full: 6.8.0-1021
        feature.node.kubernetes.io/pci-10de.present: "true"
        gpupool.dev/pool: "true"
        nvidia.com/cuda.driver-version.full: 570.133.20
        nvidia.com/cuda.runtime-version.full: "12.8"
        nvidia.com/gpu.compute.major: "8"
        nvidia.com/gpu.compute.minor: "0"
        nvidia.com/gpu.count: "8"
        nvidia.com/gpu.deploy.container-toolkit: "true"
        nvidia.com/gpu.deploy.dcgm-exporter: "true"
        nvidia.com/gpu.deploy.device-plugin: "true"
        nvidia.com/gpu.deploy.driver: "true"
        nvidia.com/gpu.deploy.gpu-feature-discovery: "true"
        nvidia.com/gpu.deploy.mig-manager: "true"
        nvidia.com/gpu.deploy.operator-validator: "true"
        nvidia.com/gpu.family: ampere
        nvidia.com/gpu.memory: "81920"
        nvidia.com/gpu.present: "true"
        nvidia.com/gpu.product: NVIDIA-A100-SXM4-80GB
        nvidia.com/gpu.replicas: "1"
        nvidia.com/gpu.sharing-strategy: none
        nvidia.com/mig.capable: "true"
        nvidia.com/mig.config: all-disabled
        nvidia.com/mig.config.state: success
        nvidia.com/mig.strategy: mixed
    spec:
      providerID: example:///region-1a/i-0123456789abqqqqq
      taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
    status:
      capacity: {cpu: "96", memory: 1176294336Ki, ephemeral-storage: 524275692Ki, pods: "110", nvidia.com/gpu: "8"}
      allocatable: {cpu: 95690m, memory: 1167612864Ki, ephemeral-storage: "482098735124", pods: "110", nvidia.com/gpu: "8"}
      addresses: [{type: InternalIP, address: 127.0.0.1}, {type: Hostname, address: gpu-qqqqq}]
      conditions:
        - &healthy {type: MemoryPressure, status: "False", reason: KubeletHasSufficientMemory,
                    message: kubelet has sufficient memory available,
                    lastHeartbeatTime: &then "2026-01-05T10:00:00Z", lastTransitionTime: *then}
        - {<<: *healthy, type: DiskPressure}
        - {<<: *healthy, type: PIDPressure}
        - {<<: *healthy, type: Ready, status: "True", reason: KubeletReady, message: kubelet is posting ready status}
      nodeInfo: {architecture: amd64, operatingSystem: linux, osImage: Ubuntu 24.04.2 LTS, kernelVersion: 6.8.0-1021,
                 containerRuntimeVersion: "containerd://2.0.5", kubeletVersion: v1.34.3,
                 machineID: ec2a1b2c3d4e5f60718293a4b5cqqqqq, bootID: 5f0c2a9e-7d41-4c1b-9a3e-0d6b8f1qqqqq}
      images:
        - {names: [registry.example.com/ml/serve@sha256:9e3779b19e3779b19e3779b19e3779b19e3779b19e3779b19e3779b19e3779b1], sizeBytes: 91234567}
        - {names: [registry.example.com/ml/train@sha256:3c6ef3623c6ef3623c6ef3623c6ef3623c6ef3623c6ef3623c6ef3623c6ef362], sizeBytes: 182469134}
        - {names: [registry.example.com/shop/web@sha256:daa66d13daa66d13daa66d13daa66d13daa66d13daa66d13daa66d13daa66d13], sizeBytes: 273703701}
        - {names: [registry.example.com/mesh/proxy@sha256:78dde6c478dde6c478dde6c478dde6c478dde6c478dde6c478dde6c478dde6c4], sizeBytes: 364938268}
        - {names: [registry.example.com/nvidia/driver@sha256:1715607517156075171560751715607517156075171560751715607517156075], sizeBytes: 456172835}
        - {names: [registry.example.com/nvidia/toolkit@sha256:b54cda26b54cda26b54cda26b54cda26b54cda26b54cda26b54cda26b54cda26], sizeBytes: 547407402}
        - {names: [registry.example.com/nvidia/device-plugin@sha256:538453d7538453d7538453d7538453d7538453d7538453d7538453d7538453d7], sizeBytes: 638641969}
        - {names: [registry.example.com/nvidia/dcgm-exporter@sha256:f1bbcd88f1bbcd88f1bbcd88f1bbcd88f1bbcd88f1bbcd88f1bbcd88f1bbcd88], sizeBytes: 729876536}
        - {names: [registry.example.com/nvidia/mig-manager@sha256:8ff347398ff347398ff347398ff347398ff347398ff347398ff347398ff34739], sizeBytes: 821111103}
        - {names: [registry.example.com/nvidia/validator@sha256:2e2ac0ea2e2ac0ea2e2ac0ea2e2ac0ea2e2ac0ea2e2ac0ea2e2ac0ea2e2ac0ea], sizeBytes: 912345670}
        - {names: [registry.example.com/system/cni@sha256:cc623a9bcc623a9bcc623a9bcc623a9bcc623a9bcc623a9bcc623a9bcc623a9b], sizeBytes: 1003580237}
        - {names: [registry.example.com/system/csi@sha256:6a99b44c6a99b44c6a99b44c6a99b44c6a99b44c6a99b44c6a99b44c6a99b44c], sizeBytes: 1094814804}
        - {names: [registry.example.com/system/kube-proxy@sha256:08d12dfd08d12dfd08d12dfd08d12dfd08d12dfd08d12dfd08d12dfd08d12dfd], sizeBytes: 1186049371}
        - {names: [registry.example.com/system/node-exporter@sha256:a708a7aea708a7aea708a7aea708a7aea708a7aea708a7aea708a7aea708a7ae], sizeBytes: 1277283938}
        - {names: [registry.example.com/system/log-agent@sha256:4540215f4540215f4540215f4540215f4540215f4540215f4540215f4540215f], sizeBytes: 1368518505}
        - {names: [registry.example.com/system/pause@sha256:e3779b10e3779b10e3779b10e3779b10e3779b10e3779b10e3779b10e3779b10], sizeBytes: 1459753072}

  - apiVersion: v1
    kind: Pod
    metadata:
      name: web-zzzzzz-7d9c6b5f48-jjjjjjj
      namespace: team-vvv
      labels: &web-labels {app.kubernetes.io/name: web-zzzzzz, app.kubernetes.io/part-of: storefront,
                           app.kubernetes.io/version: 2.14.1, team: team-vvv, pod-template-hash: 7d9c6b5f48}
      annotations: &scraped {prometheus.io/scrape: "true", prometheus.io/port: "9090",
                             checksum/config: 9b74c9897bac770ffc029102a200c5de8e1f3a6d4c0b7e2f5a8d1c4b7e0a3d6f}
      ownerReferences:
        - &owner {apiVersion: apps/v1, kind: ReplicaSet, name: web-zzzzzz-7d9c6b5f48, controller: true,
                  blockOwnerDeletion: true, uid: 3c1f7a52-9e0d-4b68-a1c4-5d2e8fzzzzzz}
    spec:
      nodeName: gpu-qqqqq
      <<: &web-spec
        serviceAccountName: default
        tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
        volumes:
          - {name: config, configMap: {name: settings-zzzzzz}}
          - name: kube-api-access
            projected:
              sources:
                - serviceAccountToken: {path: token, expirationSeconds: 3607}
                - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
        containers:
          - &web
            name: main
            image: registry.example.com/shop/web:2.14.1
            args: [--port=8080, --config=/etc/app/settings.yaml]
            env:
              - {name: LOG_LEVEL, value: info}
              - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
              - {name: DATABASE_URL, valueFrom: {secretKeyRef: {name: database, key: url}}}
            ports: [{name: http, containerPort: 8080}]
            readinessProbe: {httpGet: {path: /ready, port: http}}
            resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {memory: 2Gi}}
            volumeMounts:
              - {name: config, mountPath: /etc/app}
              - {name: kube-api-access, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
          - {name: proxy, image: "registry.example.com/mesh/proxy:1.26.0", resources: {requests: {cpu: 100m, memory: 128Mi}}}
    status: &running
      phase: Running
      hostIP: 127.0.0.1
      podIP: 127.0.0.2
      startTime: *then
      conditions:
        - {type: Initialized, status: "True", lastTransitionTime: *then}
        - {type: Ready, status: "True", lastTransitionTime: *then}
        - {type: ContainersReady, status: "True", lastTransitionTime: *then}
        - {type: PodScheduled, status: "True", lastTransitionTime: *then}
      containerStatuses:
        - {name: main, ready: true, started: true, restartCount: 0, state: {running: {startedAt: *then}},
           image: "registry.example.com/shop/web:2.14.1",
           imageID: "registry.example.com/shop/web@sha256:5e884898da28047151d0e56f8dc6292773603d0d6aabbdd62a11ef721d1542d8",
           containerID: "containerd://6b86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddbjjjjjjj"}

  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-zzzzzz-7d9c6b5f48-jjjjjjj
      namespace: team-vvv
      labels: &serve-labels {<<: *web-labels, app.kubernetes.io/name: serve-zzzzzz}
      annotations: *scraped
      ownerReferences: [{<<: *owner, name: serve-zzzzzz-7d9c6b5f48}]
    spec:
      nodeName: gpu-qqqqq
      <<: &serve-spec
        <<: *web-spec
        nodeSelector: {nvidia.com/gpu.product: NVIDIA-A100-SXM4-80GB}
        containers:
          - <<: *web
            image: registry.example.com/ml/vllm-openai:v0.10.1
            args: [--model=/models/chat-8b, --gpu-memory-utilization=0.9, --max-model-len=8192]
            resources: {requests: {cpu: "6", memory: 48Gi}, limits: {memory: 48Gi, nvidia.com/gpu: 1}}
    status: *running

  - apiVersion: v1
    kind: Pod
    metadata:
      name: train-zzzzzz-jjjjjjj
      namespace: team-vvv
      labels: {batch.kubernetes.io/job-name: train-zzzzzz, job-name: train-zzzzzz, team: team-vvv}
      annotations: *scraped
      ownerReferences: [{<<: *owner, apiVersion: batch/v1, kind: Job, name: train-zzzzzz}]
    spec:
      nodeName: gpu-qqqqq
      <<: &train-spec
        <<: *web-spec
        restartPolicy: Never
        initContainers: [{name: fetch, image: "registry.example.com/ml/fetch:3", resources: {requests: {cpu: "1"}}}]
        containers:
          - <<: *web
            image: registry.example.com/ml/train:2026.01
            args: [torchrun, --nproc-per-node=2, train.py]
            resources: {requests: {cpu: "16", memory: 128Gi}, limits: {memory: 128Gi, nvidia.com/gpu: 2}}
    status: *running

  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web-zzzzzz, namespace: team-vvv, labels: *web-labels}
    spec: &web-replicas
      {replicas: 10, selector: {matchLabels: *web-labels}, template: {metadata: {labels: *web-labels}, spec: *web-spec}}
    status: &all-ready {replicas: 10, readyReplicas: 10, availableReplicas: 10}
  - apiVersion: apps/v1
    kind: ReplicaSet
    metadata: {name: web-zzzzzz-7d9c6b5f48, namespace: team-vvv, labels: *web-labels,
               ownerReferences: [{<<: *owner, kind: Deployment, name: web-zzzzzz}]}
    spec: *web-replicas
    status: *all-ready
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: serve-zzzzzz, namespace: team-vvv, labels: *serve-labels}
    spec: &serve-replicas
      {replicas: 10, selector: {matchLabels: *serve-labels}, template: {metadata: {labels: *serve-labels}, spec: *serve-spec}}
    status: *all-ready
  - apiVersion: apps/v1
    kind: ReplicaSet
    metadata: {name: serve-zzzzzz-7d9c6b5f48, namespace: team-vvv, labels: *serve-labels,
               ownerReferences: [{<<: *owner, kind: Deployment, name: serve-zzzzzz}]}
    spec: *serve-replicas
    status: *all-ready
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: train-zzzzzz, namespace: team-vvv}
    spec: {parallelism: 4, completions: 4, template: {spec: *train-spec}}
