#pragma once

#include "ask/usage.hpp"
#include "cluster/state.hpp"

namespace gpupool {

// The two halves of `usage_of`: what a device plugin advertises, and what a DRA driver publishes. Each appends its rows
// to `usage`, whose `takes_pods` is already set, and returns the node's cards as it sees them.

[[nodiscard]] CardTally add_plugin_rows(NodeUsage& usage, const ClusterState& cluster, const NodeState& state);
[[nodiscard]] CardTally add_device_rows(NodeUsage& usage, const ClusterState& cluster, const NodeState& state);

// The same for devices that several nodes reach, whose holders may be anywhere. Sets the cards too.
void add_shared_device_rows(std::vector<std::pair<NodeUsage, NodeDevices>>& pools, const ClusterState& cluster);

// Counts the cards anew where the rows do not add up to them: on a virtual machine with parts of cards, and where
// several resources name the same devices.
void recount_cards(NodeUsage& usage, const NodeState& state);

// How much of a physical card a unit is, if that is known.
[[nodiscard]] std::optional<double> card_part_of(const Unit& unit, const GpuModel* model);
[[nodiscard]] const Pod* find_pod(const Snapshot& cluster, const std::string& ns, const std::string& name);
[[nodiscard]] Holder holder_of(const Pod& pod, const Owners& owners);

}  // namespace gpupool
