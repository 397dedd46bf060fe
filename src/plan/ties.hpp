// Which pods must share a rack, a block or a node pool: by exclusive topology, by Kueue, or by their PodGroup.
#pragma once

#include <vector>

#include "rules/gangs.hpp"

namespace gpupool::planning {

// Splits the sets into those that go to one domain together, and gives each its `ties`.
void tie_to_domains(const ClusterState& cluster, const rules::Gangs& gangs, std::vector<rules::PodSet>& sets,
                    Findings& findings);

}  // namespace gpupool::planning
