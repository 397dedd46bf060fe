#pragma once

#include <optional>
#include <vector>

#include "plan/steps/attempt.hpp"

namespace gpupool::planning {

struct Ruling {
  bool proven = false;
  std::optional<Stranding> stranding;
};

// Settles each candidate's resource, steers it off nodes whose units cannot serve it, pins it if asked, and then
// judges what the scheduler could do with the result. `sites` are as after any recut.
[[nodiscard]] Ruling settle_and_judge(const Setting& setting, Attempt& attempt, const std::vector<Site>& sites,
                                      const std::vector<Candidate>& rivals, Remarks& remarks);

}  // namespace gpupool::planning
