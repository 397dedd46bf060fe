#pragma once

#include <string>
#include <vector>

#include "plan/steps/candidates.hpp"

namespace gpupool::planning {

// A ReadWriteOncePod claim serves one pod in the whole cluster, and the scheduler keeps any other waiting.

// Whether `holder` has such a claim that a pod of `ns` with the spec `wanting` needs.
[[nodiscard]] bool holds_sole_use(const Snapshot& cluster, const Pod& holder, const std::string& ns,
                                  const PodSpec& wanting);

// Refuses a workload that would be the second user of one, and doubts one for which a waiting pod competes.
void check_sole_use(const Setting& setting, const std::vector<Candidate>& candidates, Remarks& remarks);

}  // namespace gpupool::planning
