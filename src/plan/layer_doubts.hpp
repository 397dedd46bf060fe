#pragma once

#include "plan/attempt.hpp"

namespace gpupool::planning {

// Doubts a packing that uses a node on which a sharing layer has a say that no `CardAccount` shows.
void add_layer_doubts(const ClusterState& cluster, const Attempt& attempt, Findings& findings);

}  // namespace gpupool::planning
