// A node without labels shows its GPUs only through its device plugin. When that fails, it looks like any other node.
#pragma once

#include "causes/nodes.hpp"
#include "rules/rule.hpp"

namespace gpupool::why {

// False where its instance type has another vendor's devices.
[[nodiscard]] bool could_offer(const NodeState& node, std::string_view resource);

// For a missing plugin, adds the one that the cluster has and the taint that keeps it off, if that is so.
[[nodiscard]] cause::NodeFault with_barred_plugin(const ClusterState& cluster, cause::NodeFault fault);

// Where none of the pod's nodes shows a GPU: the plugin's fault on the one that is likeliest to have one all the same.
[[nodiscard]] std::optional<cause::NodeFault> likeliest_silent_node(const ClusterState& cluster,
                                                                    const std::vector<rules::NodeFit>& fits);

}  // namespace gpupool::why
