# Kinds for training, batch work and notebooks. `source` is the version of the controller that a row was read from.
apiVersion: gpupool.dev/v1
kind: WorkloadKinds
definitions:
  - {kind: TrainingRuntime, group: trainer.kubeflow.org, versions: [v1alpha1]}
  - {kind: ClusterTrainingRuntime, group: trainer.kubeflow.org, versions: [v1alpha1], namespaced: false}
  - {kind: WorkflowTemplate, group: argoproj.io, versions: [v1alpha1]}
  - {kind: ClusterWorkflowTemplate, group: argoproj.io, versions: [v1alpha1], namespaced: false}
kinds:
  - kind: RayCluster
    group: ray.io
    versions: [v1, v1alpha1]
    suspended: spec.suspend
    nameLabels: [ray.io/cluster]
    updates: [{unless: spec.upgradeStrategy.type=Recreate, oldPods: stay}]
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
    updates: [{unless: spec.upgradeStrategy.type=None, maxSurge: 100%, maxUnavailable: 0, oldPods: blue-green}]
    templates:
      - {role: head, helper: true, template: spec.rayClusterConfig.headGroupSpec.template}
      - {<<: *ray-workers, each: spec.rayClusterConfig.workerGroupSpecs}

  - kind: RayCronJob
    group: ray.io
    source: ray-project/kuberay feeaf72, after v1.7.0
    batch: true
    suspended: spec.suspend
    dormant: $
    updates: [{oldPods: overlap}]
    templates:
      - role: head
        helper: true
        template: spec.jobTemplate.rayClusterSpec.headGroupSpec.template
        unless: spec.jobTemplate.clusterSelector
      - {<<: *ray-workers, each: spec.jobTemplate.rayClusterSpec.workerGroupSpecs}
      - role: submitter
        helper: true
        template: spec.jobTemplate.submitterPodTemplate
        when: spec.jobTemplate.submitterPodTemplate

  - &ray-fleet
    kind: RayClusterFleet
    group: orchestration.aibrix.ai
    versions: [v1alpha1]
    source: vllm-project/aibrix e3e10f9, after v0.7.0
    templates:
      - {role: head, helper: true, template: spec.template.spec.headGroupSpec.template, replicas: spec.replicas}
      - each: spec.template.spec.workerGroupSpecs
        role: worker
        name: groupName
        template: template
        replicas: $object.spec.replicas
        size: {product: [{min: [{max: [replicas, minReplicas, 0]}, maxReplicas]}, [numOfHosts, 1]]}
        stopped: suspend

  - {<<: *ray-fleet, kind: RayClusterReplicaSet}

  - &training-job
    kind: PyTorchJob
    group: kubeflow.org
    batch: true
    suspended: spec.runPolicy.suspend
    nameLabels: [training.kubeflow.org/job-name]
    groups:
      span: workload
      queue: $object.spec.runPolicy.schedulingPolicy.queue
      minPods: $object.spec.runPolicy.schedulingPolicy.minAvailable
    templates:
      - {role: master, when: spec.pytorchReplicaSpecs.Master, template: spec.pytorchReplicaSpecs.Master.template,
         replicas: spec.pytorchReplicaSpecs.Master.replicas}
      - {role: worker, when: spec.pytorchReplicaSpecs.Worker, template: spec.pytorchReplicaSpecs.Worker.template,
         replicas: spec.pytorchReplicaSpecs.Worker.replicas, maxReplicas: spec.elasticPolicy.maxReplicas}

  - <<: *training-job
    kind: TFJob
    templates: [{each: spec.tfReplicaSpecs, template: template, replicas: replicas}]

  - <<: *training-job
    kind: XGBoostJob
    source: &training-operator kubeflow/trainer v1.9.4
    requires: [spec.xgbReplicaSpecs]
    templates: [{each: spec.xgbReplicaSpecs, template: template, replicas: replicas}]

  - <<: *training-job
    kind: PaddleJob
    source: *training-operator
    requires: [spec.paddleReplicaSpecs]
    templates: [{each: spec.paddleReplicaSpecs, template: template, replicas: replicas}]

  - <<: *training-job
    kind: JAXJob
    source: *training-operator
    requires: [spec.jaxReplicaSpecs]
    templates: [{each: spec.jaxReplicaSpecs, template: template, replicas: replicas}]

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

  - kind: TrainJob
    group: trainer.kubeflow.org
    versions: [v1alpha1]
    source: kubeflow/trainer 8c0f505, after v2.3.0; podTemplateOverrides from v2.1.0
    batch: true
    requires: [spec.runtimeRef.name]
    suspended: spec.suspend
    nameLabels: [jobset.sigs.k8s.io/jobset-name]
    references:
      - as: runtime
        name: spec.runtimeRef.name
        kinds: [ClusterTrainingRuntime.trainer.kubeflow.org, TrainingRuntime.trainer.kubeflow.org]
        kind: [spec.runtimeRef.kind, {value: ClusterTrainingRuntime}]
    let: {trainer: spec.trainer, policy: $runtime.spec.mlPolicy}
    templates:
      - &runtime-job
        each: $runtime.spec.template.spec.replicatedJobs
        name: name
        let: &job-patches
          job: name
          overrides: $object.spec.podTemplateOverrides[targetJobs.*.name=$job]
          patches: $object.spec.runtimePatches.*.trainingRuntimeSpec.template.spec.replicatedJobs[name=$job].template.spec.template
          ours: $object.spec.runtimePatches[manager=gpupool.dev/render].trainingRuntimeSpec.template.spec.replicatedJobs[name=$job].template.spec.template
        when: &takes-resources
          any:
            - &is-trainer template.metadata.labels[trainer.kubeflow.org/trainjob-ancestor-step]=trainer
            - [name=node, $policy.mpi.runLauncherAsNode]
        pod:
          $: &patched-job {merge: [template.spec.template, $overrides, $patches]}
          spec.nodeSelector: $ours.spec.nodeSelector
          spec.affinity: $ours.spec.affinity
          spec.tolerations: $ours.spec.tolerations
          spec.containers[name=node].resources: $trainer.resourcesPerNode
        parent: template
        replicas: {if: *is-trainer, then: 1, else: replicas}
        # Under MPI the count of nodes goes to the job named node, less one where the launcher is a node too.
        size:
          - if: [$policy.mpi, name=node]
            then:
              if: [$policy.mpi.runLauncherAsNode, $trainer.numNodes]
              then: {max: [{difference: [$trainer.numNodes, 1]}, 1]}
              else: $trainer.numNodes
            else: {if: [*is-trainer, {none: [$policy.mpi]}], then: $trainer.numNodes}
          - {if: *is-trainer, then: [$policy.numNodes, {if: $policy, then: 1}]}
          - {min: [[template.spec.parallelism, 1], template.spec.completions]}
      - <<: *runtime-job
        when: null
        unless: *takes-resources
        helper: true
        pod:
          $: *patched-job
          spec.nodeSelector: $ours.spec.nodeSelector
          spec.affinity: $ours.spec.affinity
          spec.tolerations: $ours.spec.tolerations
      - role: node
        unless: $runtime
        let: {<<: *job-patches, job: {value: node}}
        pod:
          $: {merge: [$overrides, $patches]}
          spec.nodeSelector: $ours.spec.nodeSelector
          spec.affinity: $ours.spec.affinity
          spec.tolerations: $ours.spec.tolerations
          spec.containers[name=node].resources: $trainer.resourcesPerNode
        replicas: $trainer.numNodes
    unmodelled:
      - when: $policy.torch.elasticPolicy.minNodes
        unless: $trainer.numNodes
        because: its runtime's elasticPolicy sets the number of nodes
      - when: [$runtime.spec.podGroupPolicy.volcano.networkTopology, {none: [$runtime.spec.podGroupPolicy.volcano.networkTopology.mode=soft]}]
        affects: placement
        because: its runtime's networkTopology keeps its pods within one of Volcano's HyperNodes
    groups:
      span: workload
      label: jobset.sigs.k8s.io/job-key
      acrossNamespaces: true
      queue: $runtime.spec.template.metadata.annotations[scheduling.volcano.sh/queue-name]
      exclusiveTopology:
        - template.metadata.annotations[alpha.jobset.sigs.k8s.io/exclusive-topology]
        - $object.spec.runtimePatches.*.trainingRuntimeSpec.template.metadata.annotations[alpha.jobset.sigs.k8s.io/exclusive-topology]
        - $object.spec.annotations[alpha.jobset.sigs.k8s.io/exclusive-topology]
        - $runtime.spec.template.metadata.annotations[alpha.jobset.sigs.k8s.io/exclusive-topology]

  - kind: HyperPodPyTorchJob
    group: sagemaker.amazonaws.com
    source: the samples of aws-samples/awsome-distributed-training 7217859; the controller is not public
    batch: true
    requires: [spec.replicaSpecs]
    groups: {span: workload}
    templates: [{each: spec.replicaSpecs, name: name, template: template, replicas: replicas}]
    unmodelled: [{when: spec.replicaSpecs.*.spares, because: its spares hold nodes beside its replicas}]

  - &volcano-job
    kind: Job
    group: batch.volcano.sh
    versions: [v1alpha1]
    source: volcano-sh/volcano ed72c7c, after v1.15.1
    batch: true
    requires: [spec.tasks]
    dormant: {any: [status.state.phase=Completed, status.state.phase=Failed, status.state.phase=Terminated,
                    status.state.phase=Aborted]}
    nameLabels: [volcano.sh/job-name]
    let: {job: spec}
    groups: {span: workload, queue: $job.queue, minPods: $job.minAvailable, minOfRole: minAvailable}
    unmodelled:
      - when:
          any:
            - [$job.networkTopology, {none: [$job.networkTopology.mode=soft]}]
            - $job.tasks.*.partitionPolicy.networkTopology.mode=hard
        affects: placement
        because: its networkTopology keeps its pods within one of Volcano's HyperNodes
    templates:
      - each: $job.tasks
        name: name
        pod:
          spec.schedulerName: [$job.schedulerName, {value: volcano}]
          spec.priorityClassName: $job.priorityClassName
          $: template
        # Left out, it is 0. It is taken as 1, which can only overstate the demand.
        replicas: replicas

  - <<: *volcano-job
    kind: CronJob
    requires: [spec.jobTemplate.spec.tasks]
    suspended: spec.suspend
    dormant: $
    nameLabels: []
    let: {job: spec.jobTemplate.spec}
    updates: &scheduled
      - {when: {any: [spec.concurrencyPolicy=Forbid, spec.concurrencyPolicy=Replace]}, oldPods: take-turns}
      - oldPods: overlap

  - &spark
    kind: SparkApplication
    group: sparkoperator.k8s.io
    versions: [v1beta2]
    source: kubeflow/spark-operator 38082f3, after v2.5.2
    batch: true
    requires: [spec.executor, spec.driver, spec.sparkConf]
    suspended: spec.suspend
    dormant: {any: [status.applicationState.state=COMPLETED, status.applicationState.state=FAILED]}
    nameLabels: [sparkoperator.k8s.io/app-name]
    let: {app: spec}
    groups: {queue: $app.batchSchedulerOptions.queue}
    templates:
      - role: driver
        helper: true
        let:
          own: $app.driver
          cores: [$own.coreRequest, $own.cores, "$app.sparkConf[spark.driver.cores]", 1]
          heap: {mebibytes: [$own.memory, "$app.sparkConf[spark.driver.memory]", {value: 1g}]}
          overhead: {mebibytes: [$own.memoryOverhead, "$app.sparkConf[spark.driver.memoryOverhead]"]}
          gpus: $app.sparkConf[spark.driver.resource.gpu.amount]
          vendor: $app.sparkConf[spark.driver.resource.gpu.vendor]
        pod: &spark-pod
          spec.schedulerName: {if: $app.batchScheduler, then: $app.batchScheduler, else: $own.schedulerName}
          metadata.labels: $own.labels
          metadata.annotations: $own.annotations
          $: $own.template
          spec.containers.0.name: [$own.template.spec.containers.0.name, {value: spark}]
          spec.containers.0.resources.requests.cpu: $cores
          spec.containers.0.resources.requests.memory:
            join:
              - sum:
                  - $heap
                  - - $overhead
                    - max:
                        - 384
                        - scaled:
                            - $heap
                            - - $app.memoryOverheadFactor
                              - {if: {any: [$app.type=Python, $app.type=R]}, then: {value: 0.4}, else: {value: 0.1}}
              - {value: Mi}
          spec.containers: {if: $own.sidecars.*.name, then: $own.sidecars}
          spec.initContainers: $own.initContainers
          spec.nodeSelector: {merge: [$app.nodeSelector, $own.nodeSelector]}
          spec.affinity: $own.affinity
          spec.tolerations: $own.tolerations
          spec.priorityClassName: $own.priorityClassName
        gpus: &spark-gpus
          - {count: [$own.gpu.quantity, $gpus], resource: [$own.gpu.name, {join: [$vendor, {value: /gpu}]}]}
      - role: executor
        let:
          own: $app.executor
          cores: [$own.coreRequest, $own.cores, "$app.sparkConf[spark.executor.cores]", 1]
          heap: {mebibytes: [$own.memory, "$app.sparkConf[spark.executor.memory]", {value: 1g}]}
          overhead: {mebibytes: [$own.memoryOverhead, "$app.sparkConf[spark.executor.memoryOverhead]"]}
          gpus: $app.sparkConf[spark.executor.resource.gpu.amount]
          vendor: $app.sparkConf[spark.executor.resource.gpu.vendor]
          instances: [$own.instances, "$app.sparkConf[spark.executor.instances]"]
        pod: *spark-pod
        gpus: *spark-gpus
        replicas:
          if: &dynamic {any: [$app.dynamicAllocation.enabled, "$app.sparkConf[spark.dynamicAllocation.enabled]=true"]}
          then:
            max:
              - 1
              - $instances
              - [$app.dynamicAllocation.initialExecutors, "$app.sparkConf[spark.dynamicAllocation.initialExecutors]"]
              - [$app.dynamicAllocation.minExecutors, "$app.sparkConf[spark.dynamicAllocation.minExecutors]"]
          else: $instances
        maxReplicas:
          if: *dynamic
          then: [$app.dynamicAllocation.maxExecutors, "$app.sparkConf[spark.dynamicAllocation.maxExecutors]"]
    unmodelled:
      - when: {any: ["$app.sparkConf[spark.kubernetes.executor.podTemplateFile]",
                     "$app.sparkConf[spark.kubernetes.driver.podTemplateFile]"]}
        unless: {any: [$app.executor.gpu, "$app.sparkConf[spark.executor.resource.gpu.amount]"]}
        because: its pods come from a podTemplateFile
        remedy: Give the pod under the executor's template, or state executor.gpu.

  - <<: *spark
    kind: ScheduledSparkApplication
    requires: [spec.template]
    dormant: $
    nameLabels: []
    let: {app: spec.template}
    updates: *scheduled

  - &workflow
    kind: Workflow
    group: argoproj.io
    versions: [v1alpha1]
    source: argoproj/argo-workflows f016ad8, after v4.1.2
    batch: true
    nameLabels: [workflows.argoproj.io/workflow]
    requires: [spec.templates, spec.workflowTemplateRef]
    suspended: spec.suspend
    references:
      - &workflow-template
        as: base
        name: spec.workflowTemplateRef.name
        kinds: [WorkflowTemplate.argoproj.io, ClusterWorkflowTemplate.argoproj.io]
        kind: {if: spec.workflowTemplateRef.clusterScope, then: {value: ClusterWorkflowTemplate}, else: {value: WorkflowTemplate}}
    workflow: {merge: [$base.spec, spec]}
    templates:
      - let: {defaults: $workflow.templateDefaults}
        pod:
          metadata: {merge: [$workflow.podMetadata, $defaults.metadata, metadata]}
          spec.containers: containerSet.containers
          spec.containers[name=main]:
            if: script
            then: {merge: [$defaults.script, script]}
            else: {if: container, then: {merge: [$defaults.container, container]}}
          spec.initContainers: initContainers
          spec[containers]: sidecars  # the same field, which a map cannot have twice
          spec.nodeSelector: [nodeSelector, $defaults.nodeSelector, $caller.nodeSelector, $workflow.nodeSelector]
          spec.affinity: [affinity, $defaults.affinity, $caller.affinity, $workflow.affinity]
          spec.tolerations: [tolerations, $defaults.tolerations, $caller.tolerations, $workflow.tolerations]
          spec.schedulerName: [schedulerName, $workflow.schedulerName]
          spec.priorityClassName: [priorityClassName, $workflow.podPriorityClassName]
          spec: $patch

  - <<: *workflow
    kind: CronWorkflow
    nameLabels: []
    updates: *scheduled
    requires: [spec.workflowSpec]
    references:
      - <<: *workflow-template
        name: spec.workflowSpec.workflowTemplateRef.name
        kind:
          if: spec.workflowSpec.workflowTemplateRef.clusterScope
          then: {value: ClusterWorkflowTemplate}
          else: {value: WorkflowTemplate}
    workflow: {merge: [$base.spec, spec.workflowSpec]}
