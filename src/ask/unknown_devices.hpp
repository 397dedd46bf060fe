#pragma once

#include "cluster/state.hpp"

namespace gpupool {

// A note for each device resource and DRA driver that pods on those nodes hold and that we do not count, since
// silence would say that nothing is there.
[[nodiscard]] std::vector<Finding> unknown_devices_held(const ClusterState& cluster, const Selector& nodes);

}  // namespace gpupool
