# Kinds that serve models. `source` is the version of the controller that a row was read from.
# A server that scales up from zero on demand still needs room for one replica.
apiVersion: gpupool.dev/v1
kind: WorkloadKinds
definitions:
  - {kind: ServingRuntime, group: serving.kserve.io, versions: [v1alpha1]}
  - {kind: ClusterServingRuntime, group: serving.kserve.io, versions: [v1alpha1], namespaced: false}
  - {kind: LLMInferenceServiceConfig, group: serving.kserve.io, versions: [v1alpha2, v1alpha1]}
  - {kind: ServingRuntime, group: ome.io, versions: [v1beta1]}
  - {kind: ClusterServingRuntime, group: ome.io, versions: [v1beta1], namespaced: false}
kinds:
  - kind: Service
    group: serving.knative.dev
    nameLabels: [serving.knative.dev/service]
    # A new revision is ready before the old one loses its traffic.
    updates: [{maxSurge: 100%, maxUnavailable: 0, oldPods: blue-green}]
    templates:
      - template: spec.template
        replicas:
          max:
            - 1
            - spec.template.metadata.annotations[autoscaling.knative.dev/min-scale]
            - spec.template.metadata.annotations[autoscaling.knative.dev/minScale]
            - spec.template.metadata.annotations[autoscaling.knative.dev/initial-scale]
            - spec.template.metadata.annotations[autoscaling.knative.dev/initialScale]
        maxReplicas:
          - spec.template.metadata.annotations[autoscaling.knative.dev/max-scale]
          - spec.template.metadata.annotations[autoscaling.knative.dev/maxScale]

  - kind: InferenceService
    group: serving.kserve.io
    versions: [v1beta1]
    source: &kserve kserve/kserve aaac4e2, after v0.20.0
    requires: [spec.predictor]
    nameLabels: [serving.kserve.io/inferenceservice]
    references:
      - as: runtime
        name: spec.predictor.model.runtime
        kinds: &kserve-runtimes [ServingRuntime.serving.kserve.io, ClusterServingRuntime.serving.kserve.io]
      - as: runtime
        when: spec.predictor.model.modelFormat.name
        unless: spec.predictor.model.runtime~?*
        kinds: *kserve-runtimes
        choose:
          - $candidate.spec.supportedModelFormats[name=$object.spec.predictor.model.modelFormat.name].autoSelect
          - none: [$candidate.spec.disabled, $candidate.spec.multiModel]
          - any:
              - none: [spec.predictor.model.modelFormat.version]
              - $candidate.spec.supportedModelFormats[name=$object.spec.predictor.model.modelFormat.name].version=$object.spec.predictor.model.modelFormat.version
          - any:
              - none: [$candidate.spec.protocolVersions.*]
              - [{none: [spec.predictor.model.protocolVersion]}, $candidate.spec.protocolVersions.*=v1]
              - $candidate.spec.protocolVersions.*=$object.spec.predictor.model.protocolVersion
          - any:
              - [spec.predictor.workerSpec, $candidate.spec.workerSpec]
              - none: [spec.predictor.workerSpec, $candidate.spec.workerSpec]
        priority: $candidate.spec.supportedModelFormats[name=$object.spec.predictor.model.modelFormat.name].priority
        # KServe's own runtimes ask for no GPU. Sites often give the one for Hugging Face some.
        harmless:
          - none: [spec.predictor.workerSpec]
          - any:
              - spec.predictor.model.modelFormat.name=sklearn
              - spec.predictor.model.modelFormat.name=xgboost
              - spec.predictor.model.modelFormat.name=lightgbm
              - spec.predictor.model.modelFormat.name=pmml
              - spec.predictor.model.modelFormat.name=paddle
              - spec.predictor.model.modelFormat.name=mlflow
              - spec.predictor.model.modelFormat.name=tensorflow
              - spec.predictor.model.modelFormat.name=pytorch
              - spec.predictor.model.modelFormat.name=onnx
              - [spec.predictor.model.modelFormat.name=huggingface, spec.predictor.model.resources]
    let:
      workers: spec.predictor.workerSpec
      tensor: [$workers.tensorParallelSize, $runtime.spec.workerSpec.tensorParallelSize, 1]
      pipeline: [$workers.pipelineParallelSize, $runtime.spec.workerSpec.pipelineParallelSize, 1]
      total: {product: [$tensor, $pipeline]}
      # With a workerSpec, KServe spreads tensor x pipeline GPUs by what the head and a worker request.
      head:
        gpus:
          merge: ["$runtime.spec.containers[name=kserve-container].resources.requests", spec.predictor.model.resources.requests]
      worker: {gpus: {merge: [$runtime.spec.workerSpec.containers.0.resources.requests, $workers.containers.0.resources.requests]}}
      nodes:
        if: &multiprocessing $runtime.spec.annotations[multinode/executor-backend]=mp
        then: $pipeline
        else:
          if: $worker
          then: {min: [{quotientUp: [$total, $worker]}, {lookup: {quotientUp: [$total, $head]}, in: {1: 1}}]}
          else: {sum: [{difference: [$total, [$head, 1]]}, 1]}
    templates:
      - role: predictor
        unless: {any: [$runtime, $workers]}
        podSpec: spec.predictor
        containers: [model, huggingface, lightgbm, onnx, paddle, pmml, pytorch, sklearn, tensorflow, triton, xgboost]
        replicas: &predictors {max: [spec.predictor.minReplicas, 1]}
        maxReplicas: spec.predictor.maxReplicas
        stopped: &kserve-stopped metadata.annotations[serving.kserve.io/stop]=true
        # The runtime for Hugging Face is vLLM on all of the pod's GPUs. One from a snapshot has lost its arguments.
        server: &kserve-server
          engine:
            if: [spec.predictor.model.modelFormat.name=huggingface, {none: ["spec.predictor.model.args.*~*huggingface"]}]
            then: {value: vllm}
          model: spec.predictor.model.storageUri
          spreads: spec.predictor.model.modelFormat.name=huggingface
          partial: {any: [$workers, {none: [$runtime.spec.containers.0.image, spec.predictor.containers.0.image]}]}
      - &predictor-of-runtime
        role: predictor
        when: $runtime
        unless: $workers
        pod:
          spec.containers.0.name: ["$runtime.spec.containers[name=kserve-container].name", $runtime.spec.containers.0.name]
          metadata.labels: {merge: [$runtime.spec.labels, spec.predictor.labels]}
          metadata.annotations: {merge: [$runtime.spec.annotations, spec.predictor.annotations]}
          spec: {merge: [$runtime.spec, spec.predictor]}
          spec.containers.0: spec.predictor.model
        replicas: *predictors
        maxReplicas: spec.predictor.maxReplicas
        stopped: *kserve-stopped
        server: *kserve-server
      - <<: *predictor-of-runtime
        when: $workers
        unless: null
        statesGpus: &states-sizes {any: [$workers.tensorParallelSize, $workers.pipelineParallelSize]}
        gpus:
          - count:
              if: *multiprocessing
              then: $tensor
              else:
                if: $worker
                then:
                  if: $nodes=1
                  then: $total
                  else: [$head, {difference: [$total, {product: [$worker, {difference: [$nodes, 1]}]}]}]
                else: [$head, 1]
      - role: worker
        when: $workers
        pod:
          spec: {merge: [$runtime.spec.workerSpec, $workers]}
        statesGpus: *states-sizes
        gpus: [{count: {if: *multiprocessing, then: $tensor, else: [$worker, 1]}}]
        replicas: {difference: [$nodes, 1]}
        stopped: *kserve-stopped
      - role: transformer
        helper: true
        when: spec.transformer
        podSpec: spec.transformer
        replicas: {max: [spec.transformer.minReplicas, 1]}
        maxReplicas: spec.transformer.maxReplicas
        stopped: *kserve-stopped
      - role: explainer
        helper: true
        when: spec.explainer
        podSpec: spec.explainer
        containers: [art, alibi]
        replicas: {max: [spec.explainer.minReplicas, 1]}
        maxReplicas: spec.explainer.maxReplicas
        stopped: *kserve-stopped
    unmodelled:
      - when: spec.canary
        because: the predictors of its canaries are not counted
      - when: {any: ["metadata.annotations[serving.kserve.io/deploymentMode]=ModelMesh", $runtime.spec.multiModel]}
        because: it is served by ModelMesh, whose pods all models of a runtime share

  - kind: LLMInferenceService
    group: serving.kserve.io
    versions: [v1alpha2, v1alpha1]
    source: *kserve
    requires: [spec]
    references:
      - as: bases
        name: spec.baseRefs.*.name
        kinds: [LLMInferenceServiceConfig.serving.kserve.io]
        namespaces: [kserve]
    let: {spec: {merge: [$bases.spec, spec]}}
    templates:
      - &llm-leader
        at: $spec
        role: main
        pod: {metadata.labels: labels, metadata.annotations: annotations, spec: [template, worker]}
        claims:
          deviceClass: $object.metadata.annotations[serving.kserve.io/exp-dra-device-class]
          count: $object.metadata.annotations[serving.kserve.io/exp-dra-device-count]
          selectors: $object.metadata.annotations[serving.kserve.io/exp-dra-cel-selector]
        replicas: {if: scaling, then: {max: [scaling.minReplicas, 1]}, else: replicas}
        maxReplicas: scaling.maxReplicas
        stopped: $object.metadata.annotations[serving.kserve.io/stop]=true
        server:
          engine: {value: vllm}
          model: {if: "$spec.model.uri~hf://*", then: $spec.model.uri, else: [$spec.model.name, $spec.model.uri]}
          args: ["template.containers.0.env[name=VLLM_ADDITIONAL_ARGS].value", "worker.containers.0.env[name=VLLM_ADDITIONAL_ARGS].value"]
          flags:
            --tensor-parallel-size: parallelism.tensor
            --pipeline-parallel-size: parallelism.pipeline
            --data-parallel-size: parallelism.data
            --data-parallel-size-local: parallelism.dataLocal
            --enable-expert-parallel: parallelism.expert
          spreads: $
          partial: $object.spec.baseRefs.*
      - &llm-workers
        <<: *llm-leader
        role: worker
        when: worker
        pod: {metadata.labels: labels, metadata.annotations: annotations, spec: worker}
        size:
          difference:
            - if: {any: [parallelism.data, parallelism.dataLocal]}
              then: {quotient: [[parallelism.data, 1], {max: [parallelism.dataLocal, 1]}]}
              else: [parallelism.pipeline, 1]
            - 1
      - {<<: *llm-leader, at: $spec.prefill, role: prefill}
      - {<<: *llm-workers, at: $spec.prefill, role: prefill/worker}
      - at: $spec.router.scheduler.template
        role: scheduler
        helper: true
        pod: {spec: $}
        replicas: $spec.router.scheduler.replicas
        stopped: $object.metadata.annotations[serving.kserve.io/stop]=true

  - kind: InferenceService
    group: ome.io
    versions: [v1beta1]
    source: sgl-project/ome 17b77ed, after v0.1.5
    requires: [spec]
    nameLabels: [ome.io/inferenceservice]
    references:
      - as: runtime
        name: spec.runtime.name
        kinds: [ServingRuntime.ome.io, ClusterServingRuntime.ome.io]
    let:
      engine: {if: spec.engine, then: {merge: [$runtime.spec.engineConfig, spec.engine]}}
      decoder: {if: spec.decoder, then: {merge: [$runtime.spec.decoderConfig, spec.decoder]}}
      router: {if: spec.router, then: {merge: [$runtime.spec.routerConfig, spec.router]}}
    templates:
      - &ome-leader
        at: $engine
        role: engine
        let: {part: [leader, $], container: [$part.runner.name, $part.containers.0.name, {value: ome-container}]}
        pod:
          metadata.labels: labels
          metadata.annotations: annotations
          spec: $part
          spec.containers[name=$container]: $part.runner
        replicas: {max: [minReplicas, 1]}
        maxReplicas: maxReplicas
        server: {model: $object.spec.model.name}
        unmodelled:
          - unless: {any: ["$pod.containers.*.resources.*[nvidia.com/gpu]", $object.spec.runtime.name]}
            because: it names no runtime, so OME picks one by the model, and its GPUs are not known
            remedy: Name the runtime in spec.runtime.name and add it to the input, or state the runner's resources.
          - when: {any: [$object.spec.acceleratorSelector, acceleratorOverride]}
            unless: {any: [$object.spec.*.runner.resources, $object.spec.*.leader.runner.resources]}
            because: its accelerator class sets its GPUs
            remedy: State the runner's resources.
          - when: {any: [$object.spec.acceleratorSelector, acceleratorOverride]}
            affects: placement
            because: its accelerator class picks its nodes
      - &ome-workers
        <<: *ome-leader
        role: engine/worker
        when: worker
        let: {part: worker, container: [$part.runner.name, $part.containers.0.name, {value: ome-container}]}
        size: [worker.size, 0]
      - {<<: *ome-leader, at: $decoder, role: decoder}
      - {<<: *ome-workers, at: $decoder, role: decoder/worker}
      - {<<: *ome-leader, at: $router, role: router, helper: true, unmodelled: []}
    unmodelled:
      - unless: spec.engine
        because: it has no engine, so OME makes one from its predictor or its model
        remedy: Give spec.engine and spec.runtime.name.

  - kind: NIMService
    group: apps.nvidia.com
    versions: [v1alpha1]
    source: &nim-operator NVIDIA/k8s-nim-operator f63f74d, after v3.1.2; multiNode.size from before 254221b
    requires: [spec]
    updates: [{maxSurge: 0, maxUnavailable: 25%}]
    templates:
      - &nim
        pod:
          metadata.labels: spec.labels
          metadata.annotations: spec.annotations
          spec.containers[name=nim].resources: spec.resources
          spec.containers: spec.sidecarContainers
          spec.initContainers: spec.initContainers
          spec.nodeSelector: spec.nodeSelector
          spec.tolerations: spec.tolerations
          spec.affinity.podAffinity: spec.podAffinity
          spec.affinity: spec.affinity
          spec.schedulerName: spec.schedulerName
          spec.runtimeClassName: spec.runtimeClassName
          spec.priorityClassName: spec.priorityClassName
          spec.resourceClaims: spec.draResources
          spec.volumes[name=store].persistentVolumeClaim.claimName:
            {if: [spec.storage.pvc.name~?*, {none: [spec.storage.pvc.create]}], then: spec.storage.pvc.name}
        gpus:
          - count:
              if: {none: [spec.draResources.*, $limit, $request]}
              then: [spec.multiNode.gpusPerPod, spec.multiNode.parallelism.tensor]
        let: {limit: {gpus: spec.resources.limits}, request: {gpus: spec.resources.requests}}
        claims:
          each: spec.draResources.*.claimCreationSpec.devices.*
          deviceClass: [deviceClassName, {value: gpu.nvidia.com}]
          count: count
          selectors: celExpressions
        replicas: {if: spec.scale.enabled, then: {max: [spec.scale.hpa.minReplicas, 1]}, else: spec.replicas}
        maxReplicas: {if: spec.scale.enabled, then: spec.scale.hpa.maxReplicas}
        size: [spec.multiNode.parallelism.pipeline, spec.multiNode.size]
        unmodelled:
          - unless:
              any: [$limit, $request, spec.draResources.*, "$pod.containers.0.resources.limits[nvidia.com/gpu]",
                    "$object.metadata.annotations[gpupool.dev/gpu-memory]", "spec.annotations[gpupool.dev/gpu-memory]"]
            because: it states no GPUs, so the operator takes them from its NIMCache's profile
            remedy: Give spec.resources.limits.
          - when:
              any:
                - spec.draResources.*.claimCreationSpec.devices.*.attributeSelectors
                - spec.draResources.*.claimCreationSpec.devices.*.capacitySelectors
            affects: placement
            because: its claim selects devices by attribute or capacity
          - when: spec.multiNode.computeDomain
            affects: placement
            because: its pods must share a ComputeDomain

  - kind: NIMPipeline
    group: apps.nvidia.com
    versions: [v1alpha1]
    source: *nim-operator
    requires: [spec.services]
    templates:
      - {<<: *nim, each: spec.services, name: name, when: enabled}
      - {<<: *nim, each: spec.services, name: name, unless: enabled, stopped: $, unmodelled: []}

  - kind: NIMBuild
    group: apps.nvidia.com
    versions: [v1alpha1]
    source: *nim-operator
    unmodelled: [{because: it builds an engine on the GPUs of its NIMCache's profile}]

  - kind: DynamoGraphDeployment
    group: nvidia.com
    versions: [v1beta1, v1alpha1]
    source: &dynamo ai-dynamo/dynamo 00686d6 and 015d780 for v1alpha1, 006b6e1 for v1beta1
    requires: [spec.services, spec.components]
    nameLabels: [nvidia.com/dynamo-graph-deployment-name]
    templates:
      - &dynamo-service
        each: spec.services
        pod:
          metadata.labels: labels
          metadata.annotations: annotations
          metadata: extraPodMetadata
          spec.containers[name=main].name: {value: main}
          spec: extraPodSpec
          spec.containers.0.resources.limits: resources.limits.custom
          spec.containers.0.resources.requests: resources.requests.custom
          spec.containers.0: extraPodSpec.mainContainer
          spec.containers.0.resources.limits.cpu: resources.limits.cpu
          spec.containers.0.resources.limits.memory: resources.limits.memory
          spec.containers.0.resources.requests.cpu: resources.requests.cpu
          spec.containers.0.resources.requests.memory: resources.requests.memory
          spec.containers.0.resources.claims: resources.claims
        gpus:
          - {count: [resources.limits.gpu, resources.requests.gpu], resource: [resources.limits.gpuType, &card {value: nvidia.com/gpu}]}
          - {count: resources.requests.gpu, resource: [resources.requests.gpuType, *card], request: true}
        replicas: replicas
        size: &dynamo-nodes {if: multinode, then: [multinode.nodeCount, 2]}
        unmodelled:
          - when: resources.requests.gpu
            unless: {any: [resources.limits.gpu, resources.requests.gpu=0]}
            affects: placement
            because: a service requests GPUs and has no limit, and the API server refuses such a pod
            remedy: Give resources.limits.gpu.
          - &dynamo-topology
            when: {any: [topologyConstraint, $object.spec.topologyConstraint.packDomain]}
            affects: placement
            because: a topologyConstraint keeps its pods within one domain
          - &dynamo-memory-service
            when: {any: [gpuMemoryService.enabled, experimental.gpuMemoryService]}
            affects: nodes
            because: its GPU memory service turns its limits into claims
      - &dynamo-component
        each: spec.components
        name: name
        pod: {$: podTemplate}
        replicas: replicas
        size: *dynamo-nodes
        unmodelled:
          - *dynamo-topology
          - *dynamo-memory-service
          - {when: roles.*.podTemplate, because: its roles have pod templates of their own}

  - kind: DynamoComponentDeployment
    group: nvidia.com
    versions: [v1beta1, v1alpha1]
    source: *dynamo
    requires: [spec]
    templates:
      - {<<: *dynamo-service, each: null, at: spec, unless: podTemplate}
      - {<<: *dynamo-component, each: null, name: null, at: spec, when: podTemplate}

  - kind: Model
    group: kubeai.org
    source: substratusai/kubeai 2f32ef4, chart 0.21.0
    requires: [spec]
    dormant: {any: [spec.replicas=0, {none: [spec.replicas]}]}
    # The chart's own profiles. A model takes so many times one of them: nvidia-gpu-l4:2.
    let:
      profile:
        lookup: {before: [spec.resourceProfile, {value: ":"}]}
        in:
          cpu: {cpu: 1, gibibytes: 2}
          nvidia-gpu-t4: {resource: nvidia.com/gpu, card: t4}
          nvidia-gpu-l4: {resource: nvidia.com/gpu, card: l4, cpu: 6, gibibytes: 24}
          nvidia-gpu-l40s: {resource: nvidia.com/gpu, card: l40s, cpu: 6, gibibytes: 24}
          nvidia-gpu-a16: {resource: nvidia.com/gpu, card: a16}
          nvidia-gpu-a100-40gb: {resource: nvidia.com/gpu, card: a100 40gb}
          nvidia-gpu-a100-80gb: {resource: nvidia.com/gpu, card: a100 80gb}
          nvidia-gpu-h100: {resource: nvidia.com/gpu, card: h100}
          nvidia-gpu-gh200: {resource: nvidia.com/gpu, card: gh200}
          nvidia-gpu-rtx4070-8gb: {resource: nvidia.com/gpu, card: "4070"}
          nvidia-gpu-rtx4090-24gb: {resource: nvidia.com/gpu, card: "4090"}
          amd-gpu-mi300x: {resource: amd.com/gpu, card: mi300x}
      times: {max: [{after: [spec.resourceProfile, {value: ":"}]}]}
    templates:
      - pod:
          spec.containers.0.resources.requests.cpu: {product: [$profile.cpu, $times]}
          spec.containers.0.resources.requests.memory: {join: [{product: [$profile.gibibytes, $times]}, {value: Gi}]}
          spec.tolerations.0: {if: $profile.resource, then: {value: {operator: Equal, value: present, effect: NoSchedule}}}
          spec.tolerations.0.key: $profile.resource
          spec.priorityClassName: spec.priorityClassName
        gpus: [{count: {if: $profile.resource, then: $times}, resource: $profile.resource}]
        card: $profile.card
        server: {engine: spec.engine, model: spec.url, args: spec.args}
        replicas:
          if: spec.autoscalingDisabled
          then: [spec.replicas, 0]
          else: {max: [{min: [[spec.replicas, 0], spec.maxReplicas]}, spec.minReplicas, 1]}
        maxReplicas: {if: {none: [spec.autoscalingDisabled]}, then: spec.maxReplicas}
    unmodelled:
      - unless: $profile
        because: its resourceProfile '${spec.resourceProfile}' is not one of KubeAI's own, so its GPUs are not known
        remedy: Give the kind a row with your profiles in a --workload-kinds file.

  - kind: Workspace
    group: kaito.sh
    versions: [v1beta1, v1alpha1]
    source: &kaito kaito-project/kaito 056b828, after v0.12.0
    requires: [resource]
    dormant: {any: [tuning, {none: [status.targetNodeCount]}]}
    nameLabels: [kaito.sh/workspace]
    templates:
      # A preset takes every GPU of each of its nodes.
      - &kaito-preset
        unless: inference.template
        let:
          machine: resource
          cards: &kaito-cards
            lookup: $machine.instanceType
            in: {Standard_NV36ads_A10_v5: 1, Standard_NV72ads_A10_v5: 2, Standard_NC24ads_A100_v4: 1,
                 Standard_NC48ads_A100_v4: 2, Standard_NC96ads_A100_v4: 4, Standard_ND96asr_A100_v4: 8,
                 Standard_ND96amsr_A100_v4: 8, Standard_NC40ads_H100_v5: 1, Standard_NC80adis_H100_v5: 2,
                 Standard_NCC40ads_H100_v5: 1, Standard_ND96isr_H100_v5: 8, Standard_ND96isr_H200_v5: 8,
                 p4d.24xlarge: 8, p4de.24xlarge: 8, p5.48xlarge: 8, p5e.48xlarge: 8, p5en.48xlarge: 8,
                 g5.xlarge: 1, g5.2xlarge: 1, g5.4xlarge: 1, g5.8xlarge: 1, g5.16xlarge: 1, g5.12xlarge: 4,
                 g5.24xlarge: 4, g5.48xlarge: 8, g6.xlarge: 1, g6.2xlarge: 1, g6.4xlarge: 1, g6.8xlarge: 1,
                 g6.16xlarge: 1, gr6.4xlarge: 1, gr6.8xlarge: 1, g6.12xlarge: 4, g6.24xlarge: 4, g6.48xlarge: 8}
        pod:
          spec.nodeSelector: $machine.labelSelector.matchLabels
          spec.tolerations: 
            value: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}, {key: sku, value: gpu, effect: NoSchedule}]
        gpus:
          - count: {if: $machine.partition.mode=mig, then: 1, else: [$machine.partition.count, $cards, 1]}
            resource: {join: [{value: nvidia.com/mig-}, $machine.partition.profile]}
        replicas: [status.targetNodeCount, resource.count]
        # KAITO shortens the context to fit, and adds nodes as the model needs them.
        server:
          engine: {if: {none: [tuning]}, then: {value: vllm}}
          model: inference.preset.name
          flags: {--max-model-len: {value: auto}}
          partial: $
        unmodelled:
          - unless: {any: [$cards, $machine.partition]}
            because: it takes every GPU of its nodes, and how many those have is not known
          - unless: {any: [tuning, status.targetNodeCount, $machine.partition]}
            because: KAITO works out how many nodes its preset needs from the size of the model
          - &kaito-nodes
            when: $machine.instanceType
            affects: nodes
            because: KAITO adds nodes of ${$machine.instanceType} for it
      - when: inference.template
        let: {machine: resource, cards: *kaito-cards}
        pod: &kaito-template
          $: inference.template
          spec.nodeSelector: $machine.labelSelector.matchLabels
        replicas: [status.targetNodeCount, resource.count]
        unmodelled: &kaito-template-doubts
          - *kaito-nodes
          - unless: $pod.containers.*.resources.limits[nvidia.com/gpu]
            because: it runs on GPU nodes, and its template does not say how many of their GPUs it uses

  - kind: InferenceSet
    group: kaito.sh
    versions: [v1beta1, v1alpha1]
    source: *kaito
    requires: [spec.template]
    dormant: $
    templates:
      - {<<: *kaito-preset, at: spec.template, replicas: $object.spec.replicas}
      - at: spec.template
        when: inference.template
        let: {machine: resource}
        pod: *kaito-template
        replicas: $object.spec.replicas
        unmodelled: *kaito-template-doubts

  - kind: MultiRoleInference
    group: kaito.sh
    versions: [v1alpha1]
    source: *kaito
    requires: [spec.roles]
    dormant: $
    templates:
      - {<<: *kaito-preset, each: spec.roles, name: type, let: {machine: $, cards: *kaito-cards}, replicas: replicas}

  - kind: StormService
    group: orchestration.aibrix.ai
    versions: [v1alpha1]
    source: &aibrix vllm-project/aibrix e3e10f9, after v0.7.0
    requires: [spec.template.spec.roles]
    nameLabels: [storm-service-name]
    let: {set: spec.template.spec}
    groups: {span: none}
    templates: &role-set
      - each: $set.roles
        name: name
        template: template
        replicas: $object.spec.replicas
        # Left out, a role's replicas are 0. They are taken as 1, which can only overstate the demand.
        size: {product: [[replicas, 1], {max: [podGroupSize, 1]}]}
    unmodelled: &role-set-doubts
      - {when: $set.topologyPolicy, affects: placement, because: its topologyPolicy keeps its pods within one domain}
      - when: {any: [$set.schedulingStrategy, $set.roles.*.schedulingStrategy]}
        affects: placement
        because: its schedulingStrategy hands its pods to a gang scheduler

  - kind: RoleSet
    group: orchestration.aibrix.ai
    versions: [v1alpha1]
    source: *aibrix
    requires: [spec.roles]
    let: {set: spec}
    groups: {span: none}
    templates: *role-set
    unmodelled: *role-set-doubts

  - kind: PodSet
    group: orchestration.aibrix.ai
    versions: [v1alpha1]
    source: *aibrix
    groups: {span: workload}
    templates: [{template: spec.template, replicas: spec.podGroupSize}]

  - kind: KVCache
    group: orchestration.aibrix.ai
    versions: [v1alpha1]
    source: *aibrix
    dormant: $
    templates:
      - &kv-cache
        at: spec.cache
        role: cache
        helper: true
        pod: {$: template, spec.containers.0.resources: {if: {none: [template]}, then: resources}}
        replicas: replicas
      - {<<: *kv-cache, at: spec.watcher, role: watcher}

  - kind: PodAutoscaler
    group: autoscaling.aibrix.ai
    versions: [v1alpha1]
    source: *aibrix
    references:
      - as: target
        when: spec.minReplicas
        name: spec.scaleTargetRef.name
        kinds: [Deployment.apps, StormService.orchestration.aibrix.ai, RayClusterFleet.orchestration.aibrix.ai]
        harmless: $
    let:
      role: $target.spec.template.spec.roles[name=$object.spec.subTargetSelector.roleName]
      more: {difference: [spec.minReplicas, {if: $role, then: [$role.replicas, 1], else: [$target.spec.replicas, 1]}]}
    unmodelled:
      - when: $target
        unless: $more=0
        because: its minReplicas is above the replicas of ${spec.scaleTargetRef.name}, which are what is counted
        remedy: Raise those replicas to the minimum.

  - kind: VLLMRuntime
    group: production-stack.vllm.ai
    versions: [v1alpha1]
    source: vllm-project/production-stack a6c01db, after 0.1.12
    requires: [spec]
    updates: [{unless: spec.deploymentConfig.deploymentStrategy=Recreate, maxSurge: 25%, maxUnavailable: 25%}]
    templates:
      # Before bb15bba it had these fields in the spec itself.
      - at: [spec.deploymentConfig, spec]
        pod:
          metadata.annotations: podAnnotations
          spec.containers[name=vllm].resources.limits.cpu: resources.cpu
          spec.containers[name=vllm].resources.limits.memory: resources.memory
          spec.runtimeClassName: runtimeClass
          spec.tolerations: toleration
          spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms: nodeSelectorTerms
        gpus: [{count: resources.gpu, resource: resources.gpuType}]
        server:
          engine: {value: vllm}
          model: $object.spec.model.modelURL
          args: $object.spec.vllmConfig.extraArgs
          flags:
            --max-model-len: $object.spec.model.maxModelLen
            --dtype: $object.spec.model.dtype
            --max-num-seqs: $object.spec.model.maxNumSeqs
            --tensor-parallel-size: $object.spec.vllmConfig.tensorParallelSize
            --gpu-memory-utilization: $object.spec.vllmConfig.gpuMemoryUtilization
        replicas:
          if: $object.spec.autoscalingConfig.enabled
          then: {max: [replicas, $object.spec.autoscalingConfig.minReplicas, 1]}
          else: replicas
        maxReplicas: {if: $object.spec.autoscalingConfig.enabled, then: $object.spec.autoscalingConfig.maxReplicas}
        unmodelled:
          - when: [sidecarConfig.enabled, "sidecarConfig.resources.gpu~[1-9]*"]
            because: its sidecar asks for GPUs too
