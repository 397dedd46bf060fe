#pragma once

#include <gmock/gmock.h>

#include <string>

#include "support/cluster_text.hpp"
#include "support/scenario.hpp"

namespace gpupool::test {

inline const std::string in_pool = ", gpupool.dev/pool: 'true'";
inline const PlanOptions mix_mode{.mode = GpuMode::mix};

inline std::string a100_node(const std::string& name, int cards, const std::string& more_labels = in_pool,
                             const std::string& resources = {}) {
  return yaml::node(name, {.labels = yaml::a100_labels(cards) + more_labels,
                           .resources = resources.empty() ? "nvidia.com/gpu: " + std::to_string(cards) : resources});
}

inline std::string spanners(const std::string& name, int pods, int gpus, const std::string& spec = {}) {
  return yaml::job(name, pods, {.limits = "nvidia.com/gpu: " + std::to_string(gpus), .spec = spec});
}

inline std::string sharers(const std::string& name, int pods, const std::string& memory) {
  return yaml::job(name, pods,
                   {.limits = "cpu: 100m", .metadata = "annotations: {gpupool.dev/gpu-memory: " + memory + "}"});
}

inline Plan plan_on(const std::string& cluster, const std::string& manifests, const PlanOptions& options = {}) {
  return plan_of(cluster + "---\n{apiVersion: v1, kind: PodList, items: []}\n", manifests, options);
}

// The message and remedy of the finding with that code, or empty.
inline std::string said(const Plan& plan, const std::string& code) {
  for (const Finding& finding : plan.findings) {
    if (finding.code == code) return finding.message + " " + finding.remedy;
  }
  return {};
}

}  // namespace gpupool::test
