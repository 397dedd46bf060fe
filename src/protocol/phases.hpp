#pragma once

#include <vector>

#include "protocol/step.hpp"

namespace gpupool::protocol {

// The two halves of `next_step`.

// Claims and cuts the nodes of `intent.layouts`.
[[nodiscard]] Step next_to_acquire(const Intent& intent, const Observation& observed, const Witnessed& witnessed);
// Reverts the nodes and removes their records, along with the flow's orphans.
[[nodiscard]] Step next_to_release(const std::vector<const ObservedNode*>& nodes, const Intent& intent,
                                   const Observation& observed, const Witnessed& witnessed);

// Marks a node ready with the layout that is known to stand on it, and lifts our cordon.
[[nodiscard]] Write keep_standing(const ObservedNode& node, const Intent& intent, const Observation& observed);

// Nodes advance side by side: the first step that is not a wait, else all the waits.
[[nodiscard]] Step first_of(const std::vector<Step>& steps);

}  // namespace gpupool::protocol
