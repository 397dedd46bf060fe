#pragma once

#include "doc/value.hpp"
#include "model/snapshot.hpp"

namespace gpupool::objects {

// The decoders behind `add_surrounding`, which fills in each object's name and namespace.

[[nodiscard]] Namespace decode_namespace(doc::Value object);
[[nodiscard]] ResourceQuota decode_quota(doc::Value object);
[[nodiscard]] ResourceFlavor decode_flavor(doc::Value object);
[[nodiscard]] ClusterQueue decode_cluster_queue(doc::Value object);
[[nodiscard]] Cohort decode_cohort(doc::Value object);
[[nodiscard]] LocalQueue decode_local_queue(doc::Value object);
[[nodiscard]] QueuedWorkload decode_queued_workload(doc::Value object);
[[nodiscard]] AdmissionCheck decode_admission_check(doc::Value object);
[[nodiscard]] ProvisioningConfig decode_provisioning_config(doc::Value object);
[[nodiscard]] WorkloadPriorityClass decode_workload_priority(doc::Value object);
[[nodiscard]] NodeTopology decode_topology(doc::Value object);
[[nodiscard]] PodGroup decode_kubernetes_group(doc::Value object);
[[nodiscard]] PodGroup decode_coscheduling_group(doc::Value object);
[[nodiscard]] PodGroup decode_volcano_group(doc::Value object);
[[nodiscard]] PodGroup decode_kai_group(doc::Value object);
[[nodiscard]] SchedulerQueue decode_volcano_queue(doc::Value object);
[[nodiscard]] SchedulerQueue decode_kai_queue(doc::Value object);
[[nodiscard]] NodePool decode_node_pool(doc::Value object);
[[nodiscard]] NodeOverlay decode_node_overlay(doc::Value object);

[[nodiscard]] ResourceSlice decode_slice(doc::Value object);
[[nodiscard]] DeviceClass decode_device_class(doc::Value object);
[[nodiscard]] SliceAllocation decode_slice_allocation(doc::Value object);
[[nodiscard]] DeviceTaintRule decode_device_taint_rule(doc::Value object);
[[nodiscard]] ResourceClaim decode_claim(doc::Value object);
[[nodiscard]] ClaimTemplate decode_claim_template(doc::Value object);

// A quantity of the resource `name`, in thousandths when that is a kind of CPU.
[[nodiscard]] std::int64_t decode_budget_amount(doc::Value quantity, std::string_view name = {});

}  // namespace gpupool::objects
