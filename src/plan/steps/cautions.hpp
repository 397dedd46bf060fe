#pragma once

#include <string>
#include <vector>

#include "plan/steps/attempt.hpp"

namespace gpupool::planning {

// Rules out several units in one pod where a unit is no card.
void check_spanner(const PlanOptions& options, const Candidate& candidate, const std::vector<Site>& sites,
                   Remarks& remarks);
// Rules out what no amount of free GPUs would mend: that, and shared mode where nothing brings the device into the pod.
void check_requests(const Setting& setting, const Attempt& attempt, Remarks& remarks);

// What a reader should know about the units that each workload is given. `sites` are as after any recut.
void add_unit_notes(const Setting& setting, const Attempt& attempt, const std::vector<Site>& sites, Remarks& remarks);

// What could not be read, or lies outside the model, and bears on this plan.
void add_cluster_doubts(const Setting& setting, const Attempt& attempt, bool recuts, Remarks& remarks);

void warn_of_shared_mode(const PlanOptions& options, Remarks& remarks);

// What the units of the nodes that the GPU workloads select are: a unit kind, "mixed" or "none".
[[nodiscard]] std::string pool_kind(const Attempt& attempt);

}  // namespace gpupool::planning
