#pragma once

#include <string>

#include "objects/workloads.hpp"
#include "plan/plan.hpp"

namespace gpupool::render {

struct ManifestOptions {
  bool gpu_autoscaling = false;
};

// One YAML stream: the user's documents, edited in place, with each flow replaced by its objects.
[[nodiscard]] std::string manifests(const objects::Workloads& workloads, const Plan& plan,
                                    const ManifestOptions& options);

}  // namespace gpupool::render
