#pragma once

#include <string>

#include "doc/json.hpp"

// Objects that run `devices` and `load` in a cluster, to see what one unit of a GPU resource gives a pod.
namespace gpupool::local {

struct ProbeOptions {
  std::string image;
  std::string resource;
  std::string ns;  // these three may be empty
  std::string runtime_class;
  std::string node;
};

[[nodiscard]] Json devices_pod(const ProbeOptions& options);
[[nodiscard]] Json load_job(const ProbeOptions& options, int copies);

}  // namespace gpupool::local
