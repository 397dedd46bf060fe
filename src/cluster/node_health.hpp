#pragma once

#include <optional>
#include <vector>

#include "causes/nodes.hpp"
#include "cluster/state.hpp"

namespace gpupool {

// What is wrong with a node's GPUs, as far as the API shows it. A node that advertises none gets one fault, for the
// first broken link of the chain: MIG layout, MIG manager, driver, device plugin. One without GPUs has none.
[[nodiscard]] std::vector<cause::NodeFault> gpu_faults(const NodeState& node);

// It has GPUs, or a taint that is given to such nodes.
[[nodiscard]] bool should_offer_gpus(const NodeState& node);
// The last link alone, for a node that offers no GPU.
[[nodiscard]] cause::NodeFault plugin_fault(const NodeState& node);
// Whether a pod or a DaemonSet of that name is a GPU's "driver" or "device-plugin".
[[nodiscard]] bool names_agent(std::string_view name, std::string_view role);
// The first of the administrator's taints that keeps a DaemonSet with these tolerations off the node, or null.
[[nodiscard]] const Taint* barring_taint(const Node& node, const std::vector<Toleration>& tolerations);

// Empty where neither a label nor a DRA device gives it.
[[nodiscard]] std::string driver_version_of(const NodeState& node);

// For a pod that the kubelet refused after it had been bound.
[[nodiscard]] std::optional<cause::RefusedByKubelet> kubelet_refusal(const ClusterState& cluster, const Pod& pod);

}  // namespace gpupool
