#pragma once

#include "plan/steps/attempt.hpp"

namespace gpupool::planning {

// Words a packing that failed: the binding limit, its numbers and a remedy.
void explain_failure(const Setting& setting, const Attempt& attempt, Remarks& remarks);

}  // namespace gpupool::planning
