# What usage, why, plan, render, snapshot, status, recommend, cost and serve read. No Secrets, and no writes.
#
#   kubectl create clusterrolebinding gpupool-read --clusterrole gpupool-read --user NAME
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gpupool-read
rules:
  - apiGroups: [""]
    resources: [nodes, pods, events, namespaces, limitranges, resourcequotas, persistentvolumeclaims, persistentvolumes,
                replicationcontrollers, serviceaccounts]
    verbs: [get, list, watch]

  # Whether anything changes or refuses pods that only a dry run would show, and whether it goes by who asks.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations, mutatingadmissionpolicybindings,
                validatingadmissionpolicybindings, validatingadmissionpolicies]
    verbs: [get, list, watch]

  # Workloads, to name the owners of pods and to credit an upgrade with what it holds.
  - {apiGroups: [apps], resources: [deployments, replicasets, statefulsets, daemonsets], verbs: [get, list, watch]}
  - {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [get, list, watch]}
  - {apiGroups: [ray.io], resources: [rayclusters, rayjobs, rayservices, raycronjobs], verbs: [get, list, watch]}
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs, tfjobs, mpijobs, xgboostjobs, paddlejobs, jaxjobs, notebooks]
    verbs: [get, list, watch]
  - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [get, list, watch]}
  - {apiGroups: [disaggregatedset.x-k8s.io], resources: [disaggregatedsets], verbs: [get, list, watch]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get, list, watch]}
  - {apiGroups: [grove.io], resources: [podcliquesets], verbs: [get, list, watch]}
  - {apiGroups: [batch.volcano.sh], resources: [jobs, cronjobs], verbs: [get, list, watch]}
  - {apiGroups: [sagemaker.amazonaws.com], resources: [hyperpodpytorchjobs], verbs: [get, list, watch]}
  - {apiGroups: [sparkoperator.k8s.io], resources: [sparkapplications, scheduledsparkapplications], verbs: [get, list, watch]}
  - {apiGroups: [serving.knative.dev], resources: [services], verbs: [get, list, watch]}
  - {apiGroups: [apps.nvidia.com], resources: [nimservices, nimpipelines, nimbuilds], verbs: [get, list, watch]}
  - {apiGroups: [nvidia.com], resources: [dynamographdeployments, dynamocomponentdeployments], verbs: [get, list, watch]}
  - {apiGroups: [kubeai.org], resources: [models], verbs: [get, list, watch]}
  - {apiGroups: [kaito.sh], resources: [workspaces, inferencesets, multiroleinferences], verbs: [get, list, watch]}
  - {apiGroups: [production-stack.vllm.ai], resources: [vllmruntimes], verbs: [get, list, watch]}
  - apiGroups: [orchestration.aibrix.ai]
    resources: [stormservices, rolesets, podsets, rayclusterfleets, rayclusterreplicasets, kvcaches]
    verbs: [get, list, watch]
  - {apiGroups: [autoscaling.aibrix.ai], resources: [podautoscalers], verbs: [get, list, watch]}

  # Workloads whose pods come from runtimes and templates, with those.
  - {apiGroups: [""], resources: [podtemplates], verbs: [get, list, watch]}
  - apiGroups: [trainer.kubeflow.org]
    resources: [trainjobs, trainingruntimes, clustertrainingruntimes]
    verbs: [get, list, watch]
  - apiGroups: [serving.kserve.io]
    resources: [inferenceservices, servingruntimes, clusterservingruntimes, llminferenceservices,
                llminferenceserviceconfigs]
    verbs: [get, list, watch]
  - {apiGroups: [ome.io], resources: [inferenceservices, servingruntimes, clusterservingruntimes], verbs: [get, list, watch]}
  - apiGroups: [argoproj.io]
    resources: [rollouts, workflows, cronworkflows, workflowtemplates, clusterworkflowtemplates]
    verbs: [get, list, watch]

  # What changes a pod on its way in, holds it back, or adds nodes for it.
  - {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list, watch]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, list, watch]}
  - {apiGroups: [keda.sh], resources: [scaledobjects], verbs: [get, list, watch]}
  - {apiGroups: [karpenter.sh], resources: [nodepools, nodeoverlays], verbs: [list, watch]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [get, list]}
  - {apiGroups: [cluster.x-k8s.io], resources: [machinedeployments, machinepools, machinesets], verbs: [list, watch]}
  - {apiGroups: [machine.openshift.io], resources: [machinesets], verbs: [list, watch]}
  - apiGroups: [kueue.x-k8s.io]
    resources: [resourceflavors, clusterqueues, cohorts, localqueues, workloads, topologies, admissionchecks,
                provisioningrequestconfigs, workloadpriorityclasses]
    verbs: [list, watch]
  # Gangs, and the queues of their schedulers.
  - {apiGroups: [scheduling.k8s.io], resources: [podgroups], verbs: [list, watch]}
  - {apiGroups: [scheduling.x-k8s.io], resources: [podgroups], verbs: [list, watch]}
  - {apiGroups: [scheduling.volcano.sh], resources: [podgroups, queues], verbs: [list, watch]}
  - {apiGroups: [scheduling.run.ai], resources: [podgroups, queues], verbs: [list, watch]}
  - {apiGroups: [kai.scheduler], resources: [topologies], verbs: [list, watch]}
  - apiGroups: [resource.k8s.io]
    resources: [resourceslices, deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates]
    verbs: [get, list, watch]
  - {apiGroups: [inference.redhat.com], resources: [allocationclaims], verbs: [list, watch]}
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csidrivers, csinodes, csistoragecapacities, volumeattachments]
    verbs: [list, watch]

  # What would hold up a drain.
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}

  # The GPU Operator's settings, and our own records.
  - {apiGroups: [nvidia.com], resources: [clusterpolicies, gpuclusters], verbs: [get, list]}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [gpupool-mig-parted-config, gpupool-device-plugin-config, default-mig-parted-config]
    verbs: [get, list]

  # For recommend to find Prometheus and query it through the API server. This allows a GET to any Service:
  # leave both rules out if you give --prometheus a URL.
  - {apiGroups: [""], resources: [services], verbs: [list]}
  - {apiGroups: [""], resources: [services/proxy], verbs: [get]}
