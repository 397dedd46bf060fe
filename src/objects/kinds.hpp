#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/demand.hpp"
#include "objects/expressions.hpp"

namespace gpupool::objects {

// The table of workload kinds, in data/kinds-*.yaml. docs/kinds.md describes each field.

struct NamedValue {
  std::string name;
  Expression value;
};

struct UnmodelledRule {
  std::optional<Path> each;  // a list, for each of whose entries the guard is tried
  Condition guard;
  std::string because;  // "${PATH}" stands for that value
  Unmodelled::Affects affects = Unmodelled::Affects::count;
  std::string remedy;
};

// One field of a pod template that a controller puts together, and what is merged into it.
struct PodField {
  Path target;
  Expression value;
};

// A count of GPUs that a kind keeps outside any container. It goes to the first one.
struct GpuField {
  Expression count;
  Expression resource;
  bool is_request = false;
};

// A claim that the controller makes for each pod.
struct ClaimRule {
  Path each;
  Expression device_class;
  Expression count;
  Expression selectors;
};

// The LLM server that the controller starts, as far as the object's fields set it up. No snapshot keeps these fields.
struct ServerRule {
  Expression engine;  // where the controller supplies the command
  Expression model;
  Expression arguments;
  std::vector<NamedValue> flags;
  Condition spreads;  // over all of the pod's GPUs, unless the flags say how
  Condition partial;  // the controller sets flags that the object does not show
};

// Paths start at `at`, then at each entry of `each`.
struct TemplateRule {
  std::optional<Expression> at;
  std::optional<Path> each;
  std::vector<NamedValue> let;
  Condition guard;
  std::string role;
  std::optional<Path> name;  // of an entry, appended to the role; a map's entries go by their keys

  // Either the object holds the template,
  Path metadata;  // holds the pod's labels and annotations
  Path spec;
  std::vector<std::string> containers;  // keys of the spec that are containers themselves
  // or its controller puts it together.
  std::vector<PodField> pod;
  std::vector<GpuField> gpus;

  std::optional<ClaimRule> claims;
  std::optional<ServerRule> server;
  Expression card;
  std::optional<Path> parent;  // an object between the workload and the template, as a CronJob's Job
  bool helper = false;         // needs no GPU unless it says so itself
  Condition states_gpus;       // other than in a container
  Expression replicas;
  Expression max_replicas;
  Expression size;  // pods to a replica
  Condition stopped;
  std::vector<UnmodelledRule> unmodelled;

  [[nodiscard]] bool is_assembled() const { return !pod.empty(); }
};

struct UpdateRule {
  Condition guard;
  Expression max_surge;
  Expression max_unavailable;
  Expression partition;
  UpdatePolicy::Pods pods = UpdatePolicy::Pods::replaced;

  [[nodiscard]] bool is_rolling() const { return pods <= UpdatePolicy::Pods::blue_green; }
};

// Another object that the controller reads. Paths reach it as "$" and its `as`.
struct ReferenceRule {
  std::string as;
  Condition guard;
  std::vector<std::string> kinds;       // as KIND.GROUP, in the order that they are tried
  Expression kind;                      // where the object says which of them
  std::vector<std::string> namespaces;  // tried after its own
  std::optional<Path> name;
  // Without a name, the controller takes the "$candidate" of the highest priority for which `choose` holds.
  Condition choose;
  Expression priority;
  Condition harmless;  // a missing one would add no GPU
  Condition replaces;  // the workload that it names is scaled down as this one comes up
};

// How a kind's pods belong together, as `Grouping` has it. Paths start where those of each template do.
struct GroupRule {
  Grouping::Span span = Grouping::Span::replica;
  std::string label;
  std::string subgroup_label;
  bool across_namespaces = false;
  Expression exclusive_level;
  Expression subgroup_level;
  Expression subgroup_size;
  Condition subgroups_skip_leader;
  Expression queue;
  Expression min_pods;
  Expression min_of_role;
};

// Where the API server lists a kind.
struct KindPlace {
  std::string kind;
  std::string group;                  // empty for the core group
  std::vector<std::string> versions;  // newest first
  std::string plural;
};

struct WorkloadKind : KindPlace {
  bool batch = false;
  bool per_node = false;
  std::vector<Path> required;  // one of them
  Condition suspended;
  Condition dormant;  // in a cluster, it owes no pods at present
  std::optional<Path> selector;
  std::optional<Path> volume_templates;
  std::vector<std::string> name_labels;  // that its controller sets on the pods, to the object's name
  std::vector<UpdateRule> updates;       // the first that applies
  std::vector<ReferenceRule> references;
  std::vector<NamedValue> let;
  std::optional<Expression> workflow;  // an Argo workflow's spec, to each of whose steps the template is applied
  std::vector<TemplateRule> templates;
  GroupRule groups;
  std::vector<UnmodelledRule> unmodelled;
};

// A kind that workloads refer to, and that makes no pods by itself.
struct DefinitionKind : KindPlace {
  bool namespaced = true;
};

struct UnrenderedKind {
  std::string name;
  std::string remedy;
};

struct WorkloadKinds {
  std::vector<WorkloadKind> kinds;  // Pod among them
  std::vector<DefinitionKind> definitions;
  std::vector<std::string> podless;
  std::vector<std::string> extras;  // endings of the names of kinds that, as a rule, run nothing
  std::vector<UnrenderedKind> unrendered;
};

[[nodiscard]] const WorkloadKinds& built_in_kinds();
// The built-in table with the rows of `files` added. A row for a known kind replaces it.
[[nodiscard]] WorkloadKinds load_kinds(const std::vector<std::string>& files);

// "apps" for "apps/v1", and empty for "v1".
[[nodiscard]] inline std::string_view group_of(std::string_view api_version) { return api_group(api_version); }
// "Deployment.apps", "ConfigMap".
[[nodiscard]] std::string kind_with_group(std::string_view kind, std::string_view group);
[[nodiscard]] const WorkloadKind* find_kind(const WorkloadKinds& table, std::string_view api_version,
                                            std::string_view kind);
[[nodiscard]] const DefinitionKind* find_definition_kind(const WorkloadKinds& table, std::string_view kind_and_group);
[[nodiscard]] bool is_podless(const WorkloadKinds& table, std::string_view api_version, std::string_view kind);
// Its name in a snapshot's lists of the kinds that were read or refused.
[[nodiscard]] std::string listed_name(const WorkloadKinds& table, std::string_view group, std::string_view kind);

}  // namespace gpupool::objects
