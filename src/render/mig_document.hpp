#pragma once

#include <string>
#include <vector>

#include "doc/json.hpp"
#include "objects/workloads.hpp"
#include "plan/plan.hpp"

namespace gpupool::render {

// The MIG layout of a plan, for those who apply it by hand or through Git.
struct MigDocument {
  // The ConfigMap, after comments that say how to use it. Where applying it would take an entry from a node that uses
  // one, the ConfigMap is commented out as well.
  std::string yaml;
  std::string steps;  // those comments alone, with the label commands ready to copy
  std::vector<Finding> findings;
};

struct MigSurroundings {
  std::string operator_namespace;   // empty when it is not known
  std::vector<doc::Value> earlier;  // ConfigMaps of our name, live or in the input, whose entries are kept
};

[[nodiscard]] MigDocument mig_document(const Plan& plan, const Snapshot& cluster, const MigSurroundings& surroundings);

[[nodiscard]] bool is_mig_config_map(const objects::InputObject& input);
// Whether a document's text is what `mig_document` wrote.
[[nodiscard]] bool is_mig_document(std::string_view text);
// Where the GPU Operator's pods run, or empty.
[[nodiscard]] std::string operator_namespace_of(const Snapshot& cluster);

}  // namespace gpupool::render
