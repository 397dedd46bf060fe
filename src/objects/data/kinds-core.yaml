# Where each kind of workload keeps its pod templates, and how many pods each makes: Kubernetes' own kinds, and those
# that only arrange pods. --workload-kinds FILE adds rows in the same format; docs/kinds.md describes it.
apiVersion: gpupool.dev/v1
kind: WorkloadKinds
definitions:
  - {kind: PodTemplate, group: ""}
kinds:
  - kind: Pod
    group: ""
    updates: [{oldPods: fixed}]
    templates: [{template: $}]

  - kind: ReplicationController
    group: ""
    updates: [{oldPods: stay}]
    templates: [{template: spec.template, replicas: spec.replicas}]

  - kind: Deployment
    group: apps
    selector: spec.selector
    updates:
      - {when: spec.paused=true, oldPods: stay}
      - unless: spec.strategy.type=Recreate
        maxSurge: [spec.strategy.rollingUpdate.maxSurge, 25%]
        maxUnavailable: [spec.strategy.rollingUpdate.maxUnavailable, 25%]
    templates: [{template: spec.template, replicas: spec.replicas}]

  - kind: ReplicaSet
    group: apps
    selector: spec.selector
    updates: [{oldPods: stay}]
    templates: [{template: spec.template, replicas: spec.replicas}]

  - kind: StatefulSet
    group: apps
    selector: spec.selector
    volumeTemplates: spec.volumeClaimTemplates
    updates:
      - unless: spec.updateStrategy.type=OnDelete
        maxUnavailable: spec.updateStrategy.rollingUpdate.maxUnavailable
        partition: spec.updateStrategy.rollingUpdate.partition
      - oldPods: stay
    templates: [{template: spec.template, replicas: spec.replicas}]

  - kind: DaemonSet
    group: apps
    perNode: true
    selector: spec.selector
    updates:
      - unless: spec.updateStrategy.type=OnDelete
        maxSurge: spec.updateStrategy.rollingUpdate.maxSurge
        maxUnavailable: spec.updateStrategy.rollingUpdate.maxUnavailable
      - oldPods: stay
    templates: [{template: spec.template}]

  - kind: Job
    group: batch
    batch: true
    suspended: spec.suspend
    selector: spec.selector
    nameLabels: [job-name, batch.kubernetes.io/job-name]
    updates: [{oldPods: fixed}]
    templates:
      - template: spec.template
        replicas: {min: [[spec.parallelism, 1], spec.completions]}
    unmodelled:
      - when: spec.scheduling.schedulingConstraints
        affects: placement
        because: its schedulingConstraints, an alpha field, keep its pods within one domain

  - kind: CronJob
    group: batch
    batch: true
    suspended: spec.suspend
    updates:
      - {when: {any: [spec.concurrencyPolicy=Forbid, spec.concurrencyPolicy=Replace]}, oldPods: take-turns}
      - oldPods: overlap
    templates:
      - template: spec.jobTemplate.spec.template
        parent: spec.jobTemplate
        replicas: {min: [[spec.jobTemplate.spec.parallelism, 1], spec.jobTemplate.spec.completions]}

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
    groups:
      label: leaderworkerset.sigs.k8s.io/group-key
      exclusiveTopology: metadata.annotations[leaderworkerset.sigs.k8s.io/exclusive-topology]
      subgroupLabel: leaderworkerset.sigs.k8s.io/subgroup-key
      subgroupTopology: metadata.annotations[leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology]
      subgroupSize: spec.leaderWorkerTemplate.subGroupPolicy.subGroupSize
      subgroupsSkipLeader: spec.leaderWorkerTemplate.subGroupPolicy.subGroupPolicyType=LeaderExcluded
    unmodelled:
      - when: spec.leaderWorkerTemplate.subGroupPolicy.subGroupPlacement
        because: its subGroupPlacement ties single workers to nodes
        affects: placement

  - kind: DisaggregatedSet
    group: disaggregatedset.x-k8s.io
    source: kubernetes-sigs/lws 060ab4d, after v0.10.0
    requires: [spec.roles]
    templates:
      - each: spec.roles
        role: leader
        name: name
        when: spec.leaderWorkerTemplate.leaderTemplate
        template: spec.leaderWorkerTemplate.leaderTemplate
        replicas: &groups-of-role {product: [[$object.spec.slices, 1], [spec.replicas, 1]]}
      - each: spec.roles
        role: worker
        name: name
        template: spec.leaderWorkerTemplate.workerTemplate
        replicas: *groups-of-role
        size:
          difference: [[spec.leaderWorkerTemplate.size, 1], {if: spec.leaderWorkerTemplate.leaderTemplate, then: 1, else: 0}]
    unmodelled:
      - {when: spec.placementPolicy, affects: placement, because: its placementPolicy ties its roles to topology domains}

  - kind: PodCliqueSet
    group: grove.io
    versions: [v1alpha1]
    source: ai-dynamo/grove fcc3b3b, August 2026
    requires: [spec.template.cliques]
    groups: {span: none}
    templates:
      - each: spec.template.cliques
        name: name
        let: {clique: name, group: "$object.spec.template.podCliqueScalingGroups[cliqueNames.*=$clique]"}
        pod:
          spec.priorityClassName: $object.spec.template.priorityClassName
          metadata.labels: labels
          metadata.annotations: annotations
          spec: spec.podSpec
        replicas: {product: [[$object.spec.replicas, 1], [$group.replicas, 1]]}
        size: {max: [spec.replicas, 1]}
    unmodelled:
      - when: {any: [spec.template.topologyConstraint, spec.template.cliques.*.topologyConstraint,
                     spec.template.podCliqueScalingGroups.*.topologyConstraint]}
        affects: placement
        because: a topologyConstraint keeps its pods within one domain
      - when: spec.template.resourceClaimTemplates
        because: its pods share claims that Grove makes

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
    groups:
      label: jobset.sigs.k8s.io/job-key
      acrossNamespaces: true
      exclusiveTopology:
        - template.metadata.annotations[alpha.jobset.sigs.k8s.io/exclusive-topology]
        - $object.metadata.annotations[alpha.jobset.sigs.k8s.io/exclusive-topology]
    unmodelled:
      - when:
          any:
            - metadata.annotations[alpha.jobset.sigs.k8s.io/node-selector]
            - spec.replicatedJobs.*.template.metadata.annotations[alpha.jobset.sigs.k8s.io/node-selector]
        because: its node-selector annotation sends each job to nodes that are labelled for it beforehand
        affects: placement

  - kind: Rollout
    group: argoproj.io
    versions: [v1alpha1]
    source: argoproj/argo-rollouts 9f8d111, after v1.9.1
    selector: spec.selector
    updates:
      - {when: spec.strategy.blueGreen, maxSurge: 100%, maxUnavailable: 0, oldPods: blue-green}
      - maxSurge: [spec.strategy.canary.maxSurge, 25%]
        maxUnavailable: [spec.strategy.canary.maxUnavailable, 25%]
    references:
      - as: workload
        name: spec.workloadRef.name
        kinds: [Deployment.apps, ReplicaSet.apps, PodTemplate, Rollout.argoproj.io]
        kind: spec.workloadRef.kind
        replaces: spec.workloadRef.scaleDown=progressively
    templates:
      - {template: spec.template, replicas: spec.replicas, unless: spec.workloadRef.name}
      - when: $workload
        pod: {$: [$workload.spec.template, $workload.template]}
        replicas: spec.replicas
