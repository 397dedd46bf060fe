#pragma once

#include <string>
#include <vector>

#include "plan/steps/lanes.hpp"
#include "plan/steps/unit_choices.hpp"

namespace gpupool::planning {

// A packing problem, with a bin for each site and a group for each candidate, and what its numbers mean.
struct Posed {
  packing::Problem problem;
  std::vector<std::string> lanes;
  std::vector<Choice> choices;  // by option; their offers have moved into the problem
  std::vector<Reach> reaches;
  std::vector<Index> reach_of;  // by candidate
};

[[nodiscard]] Posed pose(const Setting& setting, const std::vector<Site>& sites,
                         const std::vector<Candidate>& candidates, Profiles profiles, Remarks& remarks);

}  // namespace gpupool::planning
