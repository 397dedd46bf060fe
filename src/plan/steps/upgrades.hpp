#pragma once

#include <vector>

#include "plan/steps/attempt.hpp"

namespace gpupool::planning {

// Reports each rolling update whose first new pod has no room while the old ones run.
void check_rolling_updates(const Setting& setting, const Attempt& attempt, const std::vector<NodeLayout>& layouts,
                           Remarks& remarks);

// Reports the demand with every autoscaled workload at its maximum, and whether that fits.
void check_autoscaling(const Setting& setting, const Attempt& attempt, Remarks& remarks);

}  // namespace gpupool::planning
