#pragma once

#include <string>
#include <vector>

#include "plan/plan.hpp"

namespace gpupool {

// One line of a ResourceQuota that would refuse a pod.
struct QuotaShortfall {
  const ResourceQuota* quota = nullptr;
  std::string resource;  // as the quota names it: "requests.nvidia.com/gpu"
  std::int64_t used = 0;
  std::int64_t needed = 0;
  std::string container;  // set when this container lacks a request or limit that the quota insists on
  const Demand* demand = nullptr;
};

// `replaced` are running pods whose share of a quota is free for the workloads.
[[nodiscard]] std::vector<QuotaShortfall> quota_shortfalls(const Snapshot& cluster,
                                                           const std::vector<WorkloadPlan>& workloads,
                                                           const std::vector<const Pod*>& replaced);
[[nodiscard]] Finding finding_of(const QuotaShortfall& shortfall);

}  // namespace gpupool
