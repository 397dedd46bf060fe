#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/pod.hpp"

namespace gpupool {

// What the metrics say of a pod that holds GPUs now.
struct Activity {
  std::optional<Duration> idle;      // at least this long; zero while it works, and nothing where the data cannot tell
  std::vector<std::string> devices;  // "gpu3", or "gpu3/gi7" for a slice
};
using Activities = std::map<ObjectRef, Activity>;  // by pod

}  // namespace gpupool
