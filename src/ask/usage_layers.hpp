#pragma once

#include "ask/usage.hpp"
#include "cluster/state.hpp"

namespace gpupool {

// Where a layer shares the node's cards: lists them, and corrects the rows, the holders and the tally by them.
void add_shared_cards(NodeUsage& usage, const NodeState& node, std::vector<Finding>& findings);

}  // namespace gpupool
