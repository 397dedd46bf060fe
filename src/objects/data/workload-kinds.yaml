# Where each kind of workload keeps its pod templates, and how many pods each makes.
# --workload-kinds FILE adds rows in the same format; docs/demand.md describes it.
apiVersion: gpupool.dev/v1
kind: WorkloadKinds
kinds:
  - kind: Pod
    group: ""
    templates: [{template: $}]

  - kind: ReplicationController
    group: ""
    templates: [{template: spec.template, replicas: spec.replicas}]

  - kind: Deployment
    group: apps
    selector: spec.selector
    updates:
      - unless: spec.strategy.type=Recreate
        maxSurge: [spec.strategy.rollingUpdate.maxSurge, 25%]
        maxUnavailable: [spec.strategy.rollingUpdate.maxUnavailable, 25%]
    templates: [{template: spec.template, replicas: spec.replicas}]

  - kind: ReplicaSet
    group: apps
    selector: spec.selector
    templates: [{template: spec.template, replicas: spec.replicas}]

  - kind: StatefulSet
    group: apps
    selector: spec.selector
    volumeTemplates: spec.volumeClaimTemplates
    updates:
      - unless: spec.updateStrategy.type=OnDelete
        maxUnavailable: spec.updateStrategy.rollingUpdate.maxUnavailable
    templates: [{template: spec.template, replicas: spec.replicas}]

  - kind: DaemonSet
    group: apps
    perNode: true
    selector: spec.selector
    updates:
      - unless: spec.updateStrategy.type=OnDelete
        maxSurge: spec.updateStrategy.rollingUpdate.maxSurge
        maxUnavailable: spec.updateStrategy.rollingUpdate.maxUnavailable
    templates: [{template: spec.template}]

  - kind: Job
    group: batch
    batch: true
    suspended: spec.suspend
    selector: spec.selector
    nameLabels: [job-name, batch.kubernetes.io/job-name]
    templates:
      - template: spec.template
        replicas: {min: [[spec.parallelism, 1], spec.completions]}

  - kind: CronJob
    group: batch
    batch: true
    suspended: spec.suspend
    templates:
      - template: spec.jobTemplate.spec.template
        parent: spec.jobTemplate
        replicas: {min: [[spec.jobTemplate.spec.parallelism, 1], spec.jobTemplate.spec.completions]}

  - kind: RayCluster
    group: ray.io
    versions: [v1, v1alpha1]
    suspended: spec.suspend
    nameLabels: [ray.io/cluster]
    templates:
      - {role: head, helper: true, template: spec.headGroupSpec.template}
      - &ray-workers
        each: spec.workerGroupSpecs
        role: worker
        name: groupName
        template: template
        replicas: {min: [{max: [replicas, minReplicas, 0]}, maxReplicas]}
        maxReplicas: maxReplicas
        size: numOfHosts
        stopped: suspend

  - kind: RayJob
    group: ray.io
    versions: [v1, v1alpha1]
    batch: true
    suspended: spec.suspend
    templates:
      - {role: head, helper: true, template: spec.rayClusterSpec.headGroupSpec.template, unless: spec.clusterSelector}
      - {<<: *ray-workers, each: spec.rayClusterSpec.workerGroupSpecs}
      - {role: submitter, helper: true, template: spec.submitterPodTemplate, when: spec.submitterPodTemplate}

  - kind: RayService
    group: ray.io
    versions: [v1, v1alpha1]
    # An upgrade starts a whole second cluster before the first one goes.
    updates: [{unless: spec.upgradeStrategy.type=None, maxSurge: 100%, maxUnavailable: 0}]
    templates:
      - {role: head, helper: true, template: spec.rayClusterConfig.headGroupSpec.template}
      - {<<: *ray-workers, each: spec.rayClusterConfig.workerGroupSpecs}

  - kind: LeaderWorkerSet
    group: leaderworkerset.x-k8s.io
    nameLabels: [leaderworkerset.sigs.k8s.io/name]
    volumeTemplates: spec.leaderWorkerTemplate.volumeClaimTemplates
    updates:
      - maxSurge: spec.rolloutStrategy.rollingUpdateConfiguration.maxSurge
        maxUnavailable: spec.rolloutStrategy.rollingUpdateConfiguration.maxUnavailable
    templates:
      - role: leader
        when: spec.leaderWorkerTemplate.leaderTemplate
        template: spec.leaderWorkerTemplate.leaderTemplate
        replicas: spec.replicas
      - role: worker
        when: spec.leaderWorkerTemplate.leaderTemplate
        template: spec.leaderWorkerTemplate.workerTemplate
        replicas: spec.replicas
        size: {sum: [[spec.leaderWorkerTemplate.size, 1], -1]}
      - unless: spec.leaderWorkerTemplate.leaderTemplate
        template: spec.leaderWorkerTemplate.workerTemplate
        replicas: spec.replicas
        size: spec.leaderWorkerTemplate.size
    unmodelled:
      - when: metadata.annotations[leaderworkerset.sigs.k8s.io/exclusive-topology]
        because: its exclusive-topology annotation gives each group a domain of its own
      - when: metadata.annotations[leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology]
        because: its subgroup-exclusive-topology annotation gives each subgroup a domain of its own
      - when: spec.leaderWorkerTemplate.subGroupPolicy.subGroupPlacement
        because: its subGroupPlacement ties single workers to nodes

  - kind: JobSet
    group: jobset.x-k8s.io
    versions: [v1alpha2]
    batch: true
    suspended: spec.suspend
    nameLabels: [jobset.sigs.k8s.io/jobset-name]
    templates:
      - each: spec.replicatedJobs
        name: name
        template: template.spec.template
        parent: template
        replicas: replicas
        size: {min: [[template.spec.parallelism, 1], template.spec.completions]}
    unmodelled:
      - when: metadata.annotations[alpha.jobset.sigs.k8s.io/exclusive-topology]
        because: its exclusive-topology annotation gives each job a domain of its own
      - each: spec.replicatedJobs
        when: template.metadata.annotations[alpha.jobset.sigs.k8s.io/exclusive-topology]
        because: an exclusive-topology annotation gives some of its jobs a domain of their own

  - &training-job
    kind: PyTorchJob
    group: kubeflow.org
    batch: true
    suspended: spec.runPolicy.suspend
    nameLabels: [training.kubeflow.org/job-name]
    templates:
      - {role: master, when: spec.pytorchReplicaSpecs.Master, template: spec.pytorchReplicaSpecs.Master.template,
         replicas: spec.pytorchReplicaSpecs.Master.replicas}
      - {role: worker, when: spec.pytorchReplicaSpecs.Worker, template: spec.pytorchReplicaSpecs.Worker.template,
         replicas: spec.pytorchReplicaSpecs.Worker.replicas, maxReplicas: spec.elasticPolicy.maxReplicas}

  - <<: *training-job
    kind: TFJob
    templates: [{each: spec.tfReplicaSpecs, template: template, replicas: replicas}]

  - <<: *training-job
    kind: MPIJob
    versions: [v2beta1, v1]
    templates:
      - {role: launcher, helper: true, when: spec.mpiReplicaSpecs.Launcher,
         template: spec.mpiReplicaSpecs.Launcher.template, replicas: spec.mpiReplicaSpecs.Launcher.replicas}
      # Left out, the count is 0 under v2beta1. It is taken as 1, which can only overstate the demand.
      - {role: worker, when: spec.mpiReplicaSpecs.Worker,
         template: spec.mpiReplicaSpecs.Worker.template, replicas: spec.mpiReplicaSpecs.Worker.replicas}

  - kind: Notebook
    group: kubeflow.org
    versions: [v1, v1beta1]
    nameLabels: [notebook-name, statefulset]
    templates:
      - template: spec.template
        stopped: metadata.annotations[kubeflow-resource-stopped]

  - kind: InferenceService
    group: serving.kserve.io
    versions: [v1beta1]
    nameLabels: [serving.kserve.io/inferenceservice]
    templates:
      # A service that scales to zero still needs room for one pod.
      - role: predictor
        podSpec: spec.predictor
        containers: [model, huggingface, lightgbm, onnx, paddle, pmml, pytorch, sklearn, tensorflow, triton, xgboost]
        replicas: {max: [spec.predictor.minReplicas, 1]}
        maxReplicas: spec.predictor.maxReplicas
        stopped: &kserve-stopped metadata.annotations[serving.kserve.io/stop]=true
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
      - when: spec.predictor.workerSpec
        because: KServe works out the pods and GPUs of a workerSpec together with its ServingRuntime
      - when: spec.predictor.model.runtime
        unless: spec.predictor.model.resources
        because: its model states no resources, so they come from its ServingRuntime

  - kind: Rollout
    group: argoproj.io
    versions: [v1alpha1]
    selector: spec.selector
    updates:
      - {when: spec.strategy.blueGreen, maxSurge: 100%, maxUnavailable: 0}
      - maxSurge: [spec.strategy.canary.maxSurge, 25%]
        maxUnavailable: [spec.strategy.canary.maxUnavailable, 25%]
    templates: [{template: spec.template, replicas: spec.replicas, unless: spec.workloadRef}]
    unmodelled:
      - {when: spec.workloadRef, because: it takes its pod template from another object through workloadRef}

  - kind: Service
    group: serving.knative.dev
    nameLabels: [serving.knative.dev/service]
    # A new revision is ready before the old one loses its traffic.
    updates: [{maxSurge: 100%, maxUnavailable: 0}]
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

# These make no pods of ours, whatever GPU resources they name. Each is a group, or KIND.GROUP.
podless:
  - ConfigMap
  - LimitRange
  - Namespace
  - Node
  - PersistentVolume
  - PersistentVolumeClaim
  - PodTemplate
  - ResourceQuota
  - Secret
  - Service
  - ServiceAccount
  - ClusterPolicy.nvidia.com
  - admissionregistration.k8s.io
  - apiextensions.k8s.io
  - autoscaling
  - autoscaling.k8s.io
  - ScaledObject.keda.sh
  - karpenter.k8s.aws
  - karpenter.sh
  - kueue.x-k8s.io
  - kyverno.io
  - monitoring.coreos.com
  - nfd.k8s-sigs.io
  - node.k8s.io
  - rbac.authorization.k8s.io
  - resource.k8s.io
  - scheduling.k8s.io
