#pragma once

#include <string>
#include <vector>

#include "doc/json.hpp"
#include "plan/plan.hpp"

namespace gpupool::render {

// What the plan decided, written into one pod spec. Doing it twice changes nothing.
struct PodSpecEdit {
  std::string old_resource;                 // the GPU limit that is there now, if any
  std::vector<std::string> container_keys;  // keys of the spec that are containers themselves
  std::string default_container;            // gets the GPU where no container has one; else the first does
  std::string claim_template;               // under dra
};
void write_plan(Json& pod_spec, const WorkloadPlan& workload, const PodSpecEdit& edit);
// Marks a GPU pod's metadata in shared mode, and unmarks it in any other.
void write_mode(Json& pod_metadata, GpuMode mode);

// The workload's ResourceClaimTemplate. Its name holds a hash of its spec, as a template cannot be changed.
[[nodiscard]] Json claim_template(const WorkloadPlan& workload, DraSharing sharing);
// The template that an earlier render made the pod spec use, or empty.
[[nodiscard]] std::string rendered_template_name(const Json& pod_spec);

}  // namespace gpupool::render
