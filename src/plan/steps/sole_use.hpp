#pragma once

#include <string>
#include <vector>

#include "plan/steps/candidates.hpp"

namespace gpupool::planning {

// A ReadWriteOncePod claim serves one pod in the whole cluster, and the scheduler keeps any other waiting.

// Those of the pod's claims that are of this kind.
[[nodiscard]] std::vector<std::string> sole_use_claims(const Snapshot& cluster, const std::string& ns,
                                                       const PodSpec& pod);

// Refuses a workload that would be the second user of one, and doubts one for which a waiting pod competes.
void check_sole_use(const Setting& setting, const std::vector<Candidate>& candidates, Remarks& remarks);

}  // namespace gpupool::planning
