#pragma once

#include <string>
#include <vector>

#include "model/finding.hpp"
#include "model/flow.hpp"
#include "objects/documents.hpp"

namespace gpupool::objects {

// Stop one pod, then start one: a surge would wait for the GPU that the old pod still holds.
inline constexpr RollingUpdate flow_rolling_update{.max_surge = 0, .max_unavailable = 1};

// Videoflow's component.yaml.
[[nodiscard]] bool is_descriptor(const Object& object);

// Reads its descriptors from beside the file that it is in.
[[nodiscard]] Flow decode_flow(doc::Value document, std::vector<Finding>& notes, bool may_name_files = true);
// A descriptor by itself, as a flow of that one component.
[[nodiscard]] Flow flow_of_descriptor(doc::Value descriptor);

// The Deployment or Job that `render` makes of the component.
[[nodiscard]] Demand component_demand(const Flow& flow, const Component& component,
                                      const std::string& default_namespace);

}  // namespace gpupool::objects
