#pragma once

#include "plan/attempt.hpp"

namespace gpupool::planning {

// Warns where the pods of one model could get different GPU models, or nodes in different NVLink cliques. The attempt
// is packed, and its sets have what `render` adds.
void warn_of_split_models(const ClusterState& cluster, const Attempt& attempt, Findings& findings);

}  // namespace gpupool::planning
