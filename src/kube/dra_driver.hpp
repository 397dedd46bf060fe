#pragma once

#include <string>
#include <vector>

#include "kube/client.hpp"

namespace gpupool::kube {

// The feature gates that NVIDIA's DRA driver has on, from the operator's GPUCluster or the kubelet plugin's DaemonSet.
// They are in no API object of the driver's own. Empty where neither can be read.
[[nodiscard]] std::vector<std::string> dra_driver_gates(const Client& client);

}  // namespace gpupool::kube
