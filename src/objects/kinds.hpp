#pragma once

#include <optional>
#include <string>
#include <vector>

#include "objects/paths.hpp"

namespace gpupool::objects {

// The table in data/workload-kinds.yaml. docs/demand.md describes each field.

// A rule applies where `when` holds, or is not given, and `unless` does not.
struct Guard {
  std::optional<Condition> when;
  std::optional<Condition> unless;
};
[[nodiscard]] bool applies(const Guard& guard, doc::Value scope);

// With `each`, the other paths start at each entry of that list or map.
struct TemplateRule {
  Guard guard;
  std::optional<Path> each;
  std::string role;
  std::optional<Path> name;  // of an entry, appended to the role; a map's entries go by their keys
  Path metadata;             // holds the pod's labels and annotations
  Path spec;
  std::vector<std::string> containers;  // keys of the spec that are containers themselves
  std::optional<Path> parent;           // an object between the workload and the template, as a CronJob's Job
  bool helper = false;                  // needs no GPU unless it says so itself
  Count replicas;
  Count max_replicas;
  Count size;  // pods to a replica
  std::optional<Condition> stopped;
};

struct UpdateRule {
  Guard guard;
  Count max_surge;
  Count max_unavailable;
};

struct UnmodelledRule {
  std::optional<Path> each;  // a list, for each of whose entries the guard is tried
  Guard guard;
  std::string because;
};

struct WorkloadKind {
  std::string kind;
  std::string group;                  // empty for the core group
  std::vector<std::string> versions;  // newest first
  std::string plural;
  bool batch = false;
  bool per_node = false;
  std::optional<Condition> suspended;
  std::optional<Path> selector;
  std::optional<Path> volume_templates;
  std::vector<std::string> name_labels;  // that its controller sets on the pods, to the object's name
  std::vector<UpdateRule> updates;       // the first that applies
  std::vector<TemplateRule> templates;
  std::vector<UnmodelledRule> unmodelled;
};

struct WorkloadKinds {
  std::vector<WorkloadKind> kinds;  // Pod among them
  std::vector<std::string> podless;
};

[[nodiscard]] const WorkloadKinds& built_in_kinds();
// The built-in table with the rows of `files` added. A row for a known kind replaces it.
[[nodiscard]] WorkloadKinds load_kinds(const std::vector<std::string>& files);

// "apps" for "apps/v1", and empty for "v1".
[[nodiscard]] std::string_view group_of(std::string_view api_version);
[[nodiscard]] const WorkloadKind* find_kind(const WorkloadKinds& table, std::string_view api_version,
                                            std::string_view kind);
[[nodiscard]] bool is_podless(const WorkloadKinds& table, std::string_view api_version, std::string_view kind);

}  // namespace gpupool::objects
