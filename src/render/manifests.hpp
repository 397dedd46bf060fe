#pragma once

#include <optional>
#include <string>

#include "objects/workloads.hpp"
#include "plan/plan.hpp"
#include "render/mig_document.hpp"

namespace gpupool::render {

struct ManifestOptions {
  bool gpu_autoscaling = false;
  // An earlier render's MIG ConfigMap in the input is left out unless this is set: `deploy` keeps that map itself.
  bool keep_mig_document = false;
  std::optional<MigDocument> mig_document;  // takes its place, or goes last
};

// One YAML stream: the user's documents, edited in place, with each flow replaced by its objects.
// Input that is all JSON stays JSON, and a ResourceList stays one.
[[nodiscard]] std::string manifests(const objects::Workloads& workloads, const Plan& plan,
                                    const ManifestOptions& options);

}  // namespace gpupool::render
