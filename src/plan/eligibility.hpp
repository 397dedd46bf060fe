#pragma once

#include <optional>
#include <vector>

#include "model/pod.hpp"

namespace gpupool {

// What keeps a pod off a node however empty the node is, in the order in which it is looked for.
enum class Obstacle { other_node, node_selector, node_affinity, volume, cordon, taint };

// The node affinity of each bound volume of a pod.
using VolumeTerms = std::vector<std::vector<NodeSelectorTerm>>;

[[nodiscard]] std::optional<Obstacle> obstacle_on(const Node& node, const PodSpec& pod,
                                                  const VolumeTerms& volumes = {});
// nodeSelector and required node affinity alone.
[[nodiscard]] bool selects(const PodSpec& pod, const Node& node);
// The node's own taints, and the one that the control plane gives a node that is not ready.
[[nodiscard]] std::vector<Taint> taints_of(const Node& node);

}  // namespace gpupool
