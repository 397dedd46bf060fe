#pragma once

#include <vector>

#include "plan/steps/lanes.hpp"

namespace gpupool::planning {

// Turns pod affinity, anti-affinity (theirs and that of running pods) and topology spread into tallies and rules.
// The problem has one group for each candidate.
void add_neighbour_rules(const Setting& setting, const std::vector<Site>& sites,
                         const std::vector<Candidate>& candidates, packing::Problem& problem, Remarks& remarks);

// Gives each host port a lane that holds one pod.
void add_host_ports(const std::vector<Site>& sites, const std::vector<Candidate>& candidates, LaneBook& book,
                    packing::Problem& problem);

}  // namespace gpupool::planning
