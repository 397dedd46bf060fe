#pragma once

#include <string_view>
#include <vector>

#include "doc/value.hpp"
#include "model/snapshot.hpp"

namespace gpupool::objects {

// The kinds beside nodes, pods and workloads that bear on a plan: policies, budgets and DRA objects.

struct SurroundingKind {
  std::string_view kind;
  std::string_view group;                  // empty for the core group
  std::vector<std::string_view> versions;  // newest first; the first that the server has is read
  std::string_view plural;
  // Top-level fields that a saved snapshot keeps beside a trimmed `metadata`, as dotted paths.
  std::vector<std::string_view> saved_fields;
};
[[nodiscard]] const std::vector<SurroundingKind>& surrounding_kinds();

// Adds the object to `cluster`. False when it is none of those kinds.
bool add_surrounding(Snapshot& cluster, std::string_view api_version, std::string_view kind, doc::Value object,
                     std::string_view default_namespace);
// To call after the last `add_surrounding`. An object that was added again replaces the earlier one.
void settle_surroundings(Snapshot& cluster);

}  // namespace gpupool::objects
