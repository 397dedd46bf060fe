#pragma once

#include <string>
#include <vector>

#include "model/demand.hpp"
#include "model/policy.hpp"
#include "objects/kinds.hpp"

namespace gpupool::objects {

inline constexpr std::int64_t most_replicas = 1'000'000;
// The entry of spec.resourceClaims that `render` adds.
inline constexpr std::string_view rendered_claim = "gpupool-gpu";
// Set to "shared" on pods that `render` left without a limit, so that it is known that they are on a GPU.
inline constexpr std::string_view gpu_mode_annotation = "gpupool.dev/gpu-mode";

// One pod template of a workload object, as the table of kinds finds it.
struct PodTemplate {
  TemplateRule rule;
  std::string role;
  doc::Value scope;  // where the rule's paths start
  Path scope_path;   // from the object; a list's entry goes by its number
  Path spec_path;    // likewise
  [[nodiscard]] doc::Value metadata() const { return follow(scope, rule.metadata); }
  [[nodiscard]] doc::Value spec() const { return follow(scope, rule.spec); }
  // Init containers included.
  [[nodiscard]] std::vector<doc::Value> containers() const;
};
[[nodiscard]] std::vector<PodTemplate> find_templates(const WorkloadKind& kind, doc::Value object);

// A generateName stands in for a missing name.
[[nodiscard]] ObjectRef decode_reference(std::string_view kind, doc::Value object, std::string_view default_namespace);

// One for each of `templates`, in their order. `autoscaler` is the one that targets the object, if any.
[[nodiscard]] std::vector<Demand> decode_demands(const WorkloadKind& kind, doc::Value object, const ObjectRef& ref,
                                                 const std::vector<PodTemplate>& templates,
                                                 const Autoscaler* autoscaler = nullptr);

// The GPU resources of which a pod asks for one unit or more.
[[nodiscard]] Resources gpu_requests(const PodSpec& pod);

}  // namespace gpupool::objects
