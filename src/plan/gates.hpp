#pragma once

#include <optional>
#include <vector>

#include "plan/plan.hpp"

namespace gpupool {

// What stands before the scheduler, judged on a plan whose packing is done. Each function adds its findings.

// False when a ResourceQuota would refuse some pod. `replaced` are running pods that the plan's workloads replace.
[[nodiscard]] bool within_quotas(const Snapshot& cluster, const std::vector<WorkloadPlan>& workloads,
                                 const std::vector<const Pod*>& replaced, std::vector<Finding>& findings);

// True when Kueue would hold some workload.
[[nodiscard]] bool held_by_kueue(const Snapshot& cluster, const std::vector<WorkloadPlan>& workloads,
                                 const std::vector<const Pod*>& replaced, std::vector<Finding>& findings);

// True when Karpenter could add nodes for every pod that has no placement.
[[nodiscard]] bool scale_up_would_help(const Snapshot& cluster, const std::vector<WorkloadPlan>& workloads,
                                       std::vector<Finding>& findings);

}  // namespace gpupool
