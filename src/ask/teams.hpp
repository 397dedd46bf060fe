#pragma once

#include "ask/usage.hpp"

namespace gpupool {

// Gives each holder and waiting pod its team: the value of that label on the pod, or with no label its namespace.
// `usage` is that of `cluster`.
void add_teams(Usage& usage, const Snapshot& cluster, const std::string& label);

}  // namespace gpupool
