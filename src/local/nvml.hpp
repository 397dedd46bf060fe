#pragma once

#include <optional>

#include "local/device.hpp"

namespace gpupool::local {

// The devices that libnvidia-ml.so.1 reports. Nothing when the library is missing, as opposed to failing.
[[nodiscard]] std::optional<Observed<Devices>> read_nvml();

}  // namespace gpupool::local
