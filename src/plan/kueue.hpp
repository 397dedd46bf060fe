#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/plan.hpp"

namespace gpupool {

// The nominal quota at which a workload would no longer be short of one resource.
struct QuotaRaise {
  std::string cluster_queue;
  std::string flavor;
  std::string resource;
  std::int64_t nominal = 0;
};

// What Kueue would do with a workload, where that is not simply to admit it.
struct KueueRuling {
  Finding finding;
  bool holds = true;
  std::optional<QuotaRaise> raise;
};

// Admits the workloads in their order, each against what the earlier ones left.
[[nodiscard]] std::vector<KueueRuling> kueue_rulings(const Snapshot& cluster,
                                                     const std::vector<WorkloadPlan>& workloads,
                                                     const std::vector<const Pod*>& replaced);

// The LocalQueue that the workload is submitted to, or empty.
[[nodiscard]] std::string local_queue_of(const Snapshot& cluster, const Demand& demand);

// Adds the node labels and tolerations that Kueue is sure to add, because only one flavor suits the pod.
void add_certain_flavors(const Snapshot& cluster, Demand& demand);

}  // namespace gpupool
