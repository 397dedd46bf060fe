// Pods that are scheduled together, and the schedulers and queues that do it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/pod.hpp"

namespace gpupool {

enum class Scheduler {
  kubernetes,  // with or without HAMi's extender
  extended,    // kube-scheduler with more plugins
  volcano,
  kai,  // and Run:ai, which it comes from
  unknown,
};

[[nodiscard]] Scheduler scheduler_named(std::string_view name);
// "Volcano", for messages.
[[nodiscard]] std::string_view to_string(Scheduler scheduler);
// The API group of its PodGroups and Queues.
[[nodiscard]] std::string_view api_group_of(Scheduler scheduler);

// Of Kubernetes, Volcano, KAI or the coscheduling plugin.
struct PodGroup {
  // A Volcano task, or a subgroup of KAI's that has none under it.
  struct Part {
    std::string name;
    std::int64_t min_pods = 0;
    std::string level;
    std::string topology;
  };

  std::string ns;
  std::string name;
  std::optional<ObjectRef> owner;
  std::int64_t min_pods = 1;
  std::vector<Part> parts;
  Resources min_resources;
  std::string queue;
  std::string level;     // the node label of which all its pods need one value
  std::string topology;  // KAI's Topology, which may have an alias for that label
  std::string priority_class;
  std::string preemptibility;
  std::string unmodelled;  // a field that rules places out
  std::string message;     // why it waits, in its scheduler's words
  bool is_pending = false;
};

// KAI counts the cards of every vendor as one resource. Ours is in thousandths of a card.
inline constexpr std::string_view kai_gpu = "gpu";

// Volcano's or KAI's. A resource that is not named has no bound.
struct SchedulerQueue {
  std::string name;
  std::string parent;
  std::string closed;  // its state, unless that is Open
  Resources limit;
  Resources quota;  // what cannot be reclaimed from it: Volcano's `deserved`
  Resources guarantee;
  bool reclaimable = true;
  bool has_node_groups = false;
  std::optional<Resources> allocated;  // with the queues under it
  Resources allocated_for_good;        // to pods that cannot be preempted
};

// Kueue's or KAI's.
struct NodeTopology {
  std::string name;
  Labels levels;  // each label under its own name, and under its alias
};

struct GangObjects {
  std::vector<PodGroup> kubernetes_groups;
  std::vector<PodGroup> coscheduling_groups;
  std::vector<PodGroup> volcano_groups;
  std::vector<PodGroup> kai_groups;
  std::vector<SchedulerQueue> volcano_queues;
  std::vector<SchedulerQueue> kai_queues;
  std::vector<NodeTopology> kai_topologies;

  [[nodiscard]] const std::vector<PodGroup>& groups_of(Scheduler scheduler) const;
  [[nodiscard]] const std::vector<SchedulerQueue>& queues_of(Scheduler scheduler) const {
    return scheduler == Scheduler::kai ? kai_queues : volcano_queues;
  }
};

// What a workload object says of how one template's pods belong together.
struct Grouping {
  enum class Span : std::uint8_t {
    none,
    replica,  // each replica is one model, over `size` pods of each template that has the same `unit`
    workload,
  };

  Span span = Span::none;
  std::string unit;
  std::int64_t size = 1;

  // Each replica gets a domain of this node label, which holds no pod of another group that has `label`.
  std::string exclusive_level;
  std::string label;
  bool across_namespaces = false;
  // The same for each run of so many pods within a replica.
  std::string subgroup_level;
  std::string subgroup_label;
  std::int64_t subgroup_size = 0;
  bool subgroups_skip_leader = false;

  std::string queue;
  std::optional<std::int64_t> min_pods;  // of the workload
  std::optional<std::int64_t> min_of_role;
  Labels annotations;  // those of the object that a scheduler or Kueue reads

  bool operator==(const Grouping&) const = default;
};

}  // namespace gpupool
