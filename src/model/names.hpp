#pragma once

#include <string_view>

namespace gpupool::names {

inline constexpr std::string_view nvidia_gpu = "nvidia.com/gpu";
inline constexpr std::string_view hostname = "kubernetes.io/hostname";
inline constexpr std::string_view instance_type = "node.kubernetes.io/instance-type";
inline constexpr std::string_view region = "topology.kubernetes.io/region";
inline constexpr std::string_view managed_by = "app.kubernetes.io/managed-by";
inline constexpr std::string_view cordon_taint = "node.kubernetes.io/unschedulable";
inline constexpr std::string_view default_scheduler = "default-scheduler";

// Ours.
inline constexpr std::string_view prefix = "gpupool.dev/";
inline constexpr std::string_view pool = "gpupool.dev/pool";
inline constexpr std::string_view gpu_memory = "gpupool.dev/gpu-memory";
inline constexpr std::string_view min_card_memory = "gpupool.dev/min-card-memory";
inline constexpr std::string_view flow_id = "gpupool.dev/flow-id";
inline constexpr std::string_view component = "gpupool.dev/component";
inline constexpr std::string_view owner = "gpupool.dev/owner";
inline constexpr std::string_view owner_epoch = "gpupool.dev/owner-epoch";
inline constexpr std::string_view claim = "gpupool.dev/claim";
inline constexpr std::string_view hourly_price = "gpupool.dev/hourly-price";
inline constexpr std::string_view mig_config_map = "gpupool-mig-parted-config";

// GPU Feature Discovery, the device plugin and the MIG manager.
inline constexpr std::string_view gpu_present = "nvidia.com/gpu.present";
inline constexpr std::string_view gpu_product = "nvidia.com/gpu.product";
inline constexpr std::string_view gpu_count = "nvidia.com/gpu.count";
inline constexpr std::string_view card_memory = "nvidia.com/gpu.memory";
inline constexpr std::string_view gpu_replicas = "nvidia.com/gpu.replicas";
inline constexpr std::string_view sharing_strategy = "nvidia.com/gpu.sharing-strategy";
inline constexpr std::string_view mps_capable = "nvidia.com/mps.capable";
inline constexpr std::string_view mig_capable = "nvidia.com/mig.capable";
inline constexpr std::string_view mig_strategy = "nvidia.com/mig.strategy";
inline constexpr std::string_view mig_config = "nvidia.com/mig.config";
inline constexpr std::string_view mig_config_state = "nvidia.com/mig.config.state";
inline constexpr std::string_view device_plugin_config = "nvidia.com/device-plugin.config";
inline constexpr std::string_view driver_upgrade_state = "nvidia.com/gpu-driver-upgrade-state";
inline constexpr std::string_view operand_prefix = "nvidia.com/gpu.deploy.";

// NVIDIA's DRA driver.
inline constexpr std::string_view rendered_claim = "gpupool-gpu";
inline constexpr std::string_view dra_driver = "gpu.nvidia.com";
inline constexpr std::string_view dra_gpu_class = "gpu.nvidia.com";
inline constexpr std::string_view dra_mig_class = "mig.nvidia.com";

// Clouds that label GPU nodes themselves.
inline constexpr std::string_view gke_accelerator = "cloud.google.com/gke-accelerator";
inline constexpr std::string_view gke_partition = "cloud.google.com/gke-gpu-partition-size";
inline constexpr std::string_view gke_sharing = "cloud.google.com/gke-gpu-sharing-strategy";
inline constexpr std::string_view gke_clients = "cloud.google.com/gke-max-shared-clients-per-gpu";
inline constexpr std::string_view aks_accelerator = "kubernetes.azure.com/accelerator";
// Each is followed by "name", "manufacturer", "count" or "memory".
inline constexpr std::string_view instance_gpu_prefixes[] = {
    "karpenter.k8s.aws/instance-gpu-", "eks.amazonaws.com/instance-gpu-", "karpenter.azure.com/sku-gpu-"};

// Other vendors.
inline constexpr std::string_view amd_product = "amd.com/gpu.product-name";
inline constexpr std::string_view amd_memory = "amd.com/gpu.vram";
inline constexpr std::string_view intel_prefix = "gpu.intel.com/";
inline constexpr std::string_view neuron = "aws.amazon.com/neuron";
inline constexpr std::string_view neuron_device = "aws.amazon.com/neurondevice";  // the same, in older plugins
inline constexpr std::string_view neuron_core = "aws.amazon.com/neuroncore";
inline constexpr std::string_view tpu = "google.com/tpu";
inline constexpr std::string_view gke_tpu = "cloud.google.com/gke-tpu-accelerator";
inline constexpr std::string_view coreweave_class = "gpu.nvidia.com/class";
inline constexpr std::string_view coreweave_count = "gpu.nvidia.com/count";
inline constexpr std::string_view aws_accelerator = "k8s.amazonaws.com/accelerator";

// Annotations of sharing layers: on a node that one manages, and on a pod that has a share of a card.
inline constexpr std::string_view hami_register = "hami.io/node-nvidia-register";
inline constexpr std::string_view older_hami_register = "4pd.io/node-nvidia-register";
inline constexpr std::string_view hami_handshake = "hami.io/node-handshake";
inline constexpr std::string_view hami_cordon = "hami.io/device-cordon";
inline constexpr std::string_view hami_grants = "hami.io/vgpu-devices-allocated";
inline constexpr std::string_view older_hami_grants = "4pd.io/vgpu-ids-new";
inline constexpr std::string_view volcano_register = "volcano.sh/node-vgpu-register";
inline constexpr std::string_view volcano_grants = "volcano.sh/vgpu-ids-new";
inline constexpr std::string_view koordinator_grants = "scheduling.koordinator.sh/device-allocated";
inline constexpr std::string_view node_sharing_annotations[] = {hami_register, older_hami_register, hami_handshake,
                                                                hami_cordon, volcano_register};
inline constexpr std::string_view pod_sharing_annotations[] = {
    "gpu-fraction", "gpu-memory", hami_grants, older_hami_grants, volcano_grants, "ALIYUN_COM_GPU_MEM_IDX"};
// By these a pod tells a layer which cards it may have.
inline constexpr std::string_view use_card_types = "nvidia.com/use-gputype";
inline constexpr std::string_view shun_card_types = "nvidia.com/nouse-gputype";
inline constexpr std::string_view hami_use_cards = "nvidia.com/use-gpuuuid";
inline constexpr std::string_view hami_shun_cards = "nvidia.com/nouse-gpuuuid";
inline constexpr std::string_view hami_one_numa = "nvidia.com/numa-bind";
inline constexpr std::string_view hami_mode = "nvidia.com/vgpu-mode";
inline constexpr std::string_view hami_card_policy = "hami.io/gpu-scheduler-policy";
inline constexpr std::string_view volcano_use_cards = "volcano.sh/vgpu-use-gpuuuid";
inline constexpr std::string_view volcano_shun_cards = "volcano.sh/vgpu-nouse-gpuuuid";
inline constexpr std::string_view volcano_mode = "volcano.sh/vgpu-mode";
inline constexpr std::string_view volcano_group_policy = "volcano.sh/vgpu-podgroup-policy";
inline constexpr std::string_view koordinator_hint = "scheduling.koordinator.sh/device-allocate-hint";
inline constexpr std::string_view koordinator_joint = "scheduling.koordinator.sh/device-joint-allocate";
inline constexpr std::string_view koordinator_partition = "scheduling.koordinator.sh/gpu-partition-spec";
inline constexpr std::string_view card_choice_annotations[] = {
    use_card_types,    shun_card_types,      hami_use_cards,
    hami_shun_cards,   hami_one_numa,        hami_mode,
    hami_card_policy,  volcano_use_cards,    volcano_shun_cards,
    volcano_mode,      volcano_group_policy, koordinator_hint,
    koordinator_joint, koordinator_partition};

// Annotations of nodes that tell of Cluster Autoscaler, and of the machine group that a node belongs to.
inline constexpr std::string_view scale_down_disabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
inline constexpr std::string_view machine_cluster = "cluster.x-k8s.io/cluster-name";
inline constexpr std::string_view machine_annotations[] = {"cluster.x-k8s.io/owner-name", "cluster.x-k8s.io/machine",
                                                           "machine.openshift.io/machine"};

// Gang schedulers and Kueue.
inline constexpr std::string_view runai_scheduler = "runai-scheduler";
inline constexpr std::string_view volcano_group = "scheduling.k8s.io/group-name";
inline constexpr std::string_view volcano_own_group = "scheduling.volcano.sh/group-name";
inline constexpr std::string_view volcano_queue = "scheduling.volcano.sh/queue-name";
inline constexpr std::string_view volcano_min_pods = "scheduling.volcano.sh/group-min-member";
inline constexpr std::string_view volcano_network_mode = "volcano.sh/network-topology-mode";
inline constexpr std::string_view kai_group = "pod-group-name";
inline constexpr std::string_view kai_min_pods = "kai.scheduler/batch-min-member";
inline constexpr std::string_view kai_topology = "kai.scheduler/topology";
inline constexpr std::string_view kai_level = "kai.scheduler/topology-required-placement";
inline constexpr std::string_view kai_segment_level = "kai.scheduler/segment-topology-required-placement";
inline constexpr std::string_view kueue_level = "kueue.x-k8s.io/podset-required-topology";
inline constexpr std::string_view kueue_preferred_level = "kueue.x-k8s.io/podset-preferred-topology";
inline constexpr std::string_view kueue_any_level = "kueue.x-k8s.io/podset-unconstrained-topology";
inline constexpr std::string_view kueue_slice_level = "kueue.x-k8s.io/podset-slice-required-topology";
inline constexpr std::string_view kueue_slice_levels = "kueue.x-k8s.io/podset-slice-required-topology-constraints";
inline constexpr std::string_view kueue_slice_size = "kueue.x-k8s.io/podset-slice-size";
inline constexpr std::string_view kueue_pod_sets = "kueue.x-k8s.io/podset-group-name";
inline constexpr std::string_view kueue_min_pods = "kueue.x-k8s.io/job-min-parallelism";
inline constexpr std::string_view gang_annotations[] = {
    volcano_group,    volcano_own_group,     volcano_queue,   volcano_min_pods,  volcano_network_mode,
    kai_group,        kai_min_pods,          kai_topology,    kai_level,         kai_segment_level,
    kueue_level,      kueue_preferred_level, kueue_any_level, kueue_slice_level, kueue_slice_levels,
    kueue_slice_size, kueue_pod_sets,        kueue_min_pods};
inline constexpr std::string_view nvlink_clique = "nvidia.com/gpu.clique";

// Other projects.
inline constexpr std::string_view videoflow_owner = "videoflow.io/gpu-owner";
inline constexpr std::string_view kueue_queue = "kueue.x-k8s.io/queue-name";
inline constexpr std::string_view karpenter_pool = "karpenter.sh/nodepool";
inline constexpr std::string_view gke_pool = "cloud.google.com/gke-nodepool";
inline constexpr std::string_view gke_compute_class = "cloud.google.com/compute-class";

// Those that read "spot" on a spot node.
inline constexpr std::string_view capacity_type_labels[] = {
    "karpenter.sh/capacity-type", "eks.amazonaws.com/capacityType", "kubernetes.azure.com/scalesetpriority",
    "kubernetes.azure.com/priority"};

// Those that name a node's pool, in the order that they are tried.
inline constexpr std::string_view cloud_pool_labels[] = {karpenter_pool,
                                                         gke_pool,
                                                         "eks.amazonaws.com/nodegroup",
                                                         "alpha.eksctl.io/nodegroup-name",
                                                         "kubernetes.azure.com/agentpool",
                                                         "agentpool"};

}  // namespace gpupool::names
