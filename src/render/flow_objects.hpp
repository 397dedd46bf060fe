#pragma once

#include <vector>

#include "doc/json.hpp"
#include "model/flow.hpp"
#include "plan/plan.hpp"

namespace gpupool::render {

// A component's claim template under dra, its Deployment or Job, and its KEDA ScaledObject if it gets one.
[[nodiscard]] std::vector<Json> component_objects(const Component& component, const WorkloadPlan& workload,
                                                  const Plan& plan, bool gpu_autoscaling);

}  // namespace gpupool::render
