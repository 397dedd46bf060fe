#pragma once

#include <vector>

#include "plan/plan.hpp"

namespace gpupool {

// Names each PodDisruptionBudget that would hold up the eviction of these pods. A budget never changes a verdict.
void add_disruption_findings(const Snapshot& cluster, const std::vector<Displaced>& moves,
                             std::vector<Finding>& findings);

}  // namespace gpupool
