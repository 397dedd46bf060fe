# Kinds that are not workloads.
apiVersion: gpupool.dev/v1
kind: WorkloadKinds

# These make no pods that could hold a GPU, whatever they name. Each is a group, or KIND.GROUP.
podless: [
  # Kubernetes
  Binding, ConfigMap, Endpoints, Event, LimitRange, Namespace, Node, PersistentVolume, PersistentVolumeClaim,
  ResourceQuota, Secret, Service, ServiceAccount, Ingress.extensions, admissionregistration.k8s.io,
  apiextensions.k8s.io, apiregistration.k8s.io, autoscaling, autoscaling.k8s.io, autoscaling.x-k8s.io,
  certificates.k8s.io, coordination.k8s.io, discovery.k8s.io, events.k8s.io, flowcontrol.apiserver.k8s.io,
  networking.k8s.io, node.k8s.io, policy, rbac.authorization.k8s.io, resource.k8s.io, scheduling.k8s.io,
  snapshot.storage.k8s.io, storage.k8s.io, ControllerRevision.apps,
  # Queues, nodes and devices
  ClusterPolicy.nvidia.com, GPUCluster.nvidia.com, NVIDIADriver.nvidia.com, resource.nvidia.com,
  gpu.resource.nvidia.com, ComputeClass.cloud.google.com, karpenter.azure.com, karpenter.k8s.aws, karpenter.sh,
  kueue.x-k8s.io, kai.scheduler, scheduling.run.ai, scheduling.volcano.sh, scheduling.x-k8s.io,
  scheduling.incubator.k8s.io, nfd.k8s-sigs.io, k8s.cni.cncf.io, sriovnetwork.openshift.io, ScaledObject.keda.sh,
  TriggerAuthentication.keda.sh, ClusterTriggerAuthentication.keda.sh,
  inference.redhat.com,
  # Monitoring
  monitoring.coreos.com, azmonitoring.coreos.com, monitoring.googleapis.com, monitoring.gke.io,
  grafana.integreatly.org, operator.victoriametrics.com,
  # Routes
  gateway.networking.k8s.io, gateway.envoyproxy.io, aigateway.envoyproxy.io, inference.networking.k8s.io,
  inference.networking.x-k8s.io, networking.istio.io, security.istio.io, telemetry.istio.io, networking.gke.io,
  BackendConfig.cloud.google.com, route.openshift.io, traefik.io, traefik.containo.us, projectcontour.io,
  configuration.konghq.com, elbv2.k8s.aws, cilium.io,
  # Certificates, secrets and policies
  cert-manager.io, external-secrets.io, SealedSecret.bitnami.com, secrets-store.csi.x-k8s.io, secrets.hashicorp.com,
  kyverno.io, constraints.gatekeeper.sh, templates.gatekeeper.sh, security.openshift.io,
  # Models, adapters and their downloads
  NIMCache.apps.nvidia.com, BaseModel.ome.io, ClusterBaseModel.ome.io, FineTunedWeight.ome.io,
  AcceleratorClass.ome.io, ClusterStorageContainer.serving.kserve.io, TrainedModel.serving.kserve.io,
  LocalModelCache.serving.kserve.io, ModelAdapter.model.aibrix.ai, LoraAdapter.production-stack.vllm.ai,
  DynamoModel.nvidia.com,
  # Sources and checks of GitOps
  source.toolkit.fluxcd.io, notification.toolkit.fluxcd.io, AppProject.argoproj.io, AnalysisTemplate.argoproj.io,
  ClusterAnalysisTemplate.argoproj.io]

# A kind whose name ends so is taken to run nothing unless it holds containers, whatever else it mentions.
extras: [Monitor, Monitoring, Scrape, Dashboard, Alert, Rule, Rules, Route, Ingress, Certificate, Issuer, Secret,
         SecretStore, Policy]

# These stand for manifests that are made elsewhere. Each has how to get at them.
unrendered:
  HelmRelease.helm.toolkit.fluxcd.io: &helm "Render the chart with these values: helm template CHART -f VALUES | gpupool plan -f -"
  HelmChart.helm.cattle.io: *helm
  Release.helm.crossplane.io: *helm
  Kustomization.kustomize.toolkit.fluxcd.io: "Render it: flux build kustomization NAME --path FOLDER | gpupool plan -f -"
  Kustomization.kustomize.config.k8s.io: &kustomize "Render it: kubectl kustomize FOLDER | gpupool plan -f -"
  Component.kustomize.config.k8s.io: *kustomize
  Application.argoproj.io: &argo "Render it: argocd app manifests NAME | gpupool plan -f -, or helm template for a chart."
  ApplicationSet.argoproj.io: *argo
