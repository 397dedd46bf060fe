// What holds pods back, or adds nodes for them, before the scheduler has a say.
#pragma once

#include "model/pod.hpp"

namespace gpupool::cause {

struct Suspended {
  bool operator==(const Suspended&) const = default;
};

struct SchedulingGate {
  std::string name;
  bool operator==(const SchedulingGate&) const = default;
};

struct QuotaExceeded {
  ObjectRef quota;
  std::string resource;  // as the quota names it: "requests.nvidia.com/gpu"
  std::int64_t hard = 0;
  std::int64_t used = 0;
  std::int64_t needed = 0;
  std::int64_t enough = 0;  // the limit at which it would not be exceeded
  bool operator==(const QuotaExceeded&) const = default;
};

struct QuotaNeedsRequest {
  ObjectRef quota;
  std::string resource;
  std::string workload;
  std::string container;
  bool operator==(const QuotaNeedsRequest&) const = default;
};

struct KueueHold {
  enum class Kind {
    queues_not_read,
    local_queue_missing,
    cluster_queue_missing,
    local_queue_stopped,
    cluster_queue_stopped,
    inactive,
    flavor_missing,
    namespace_not_admitted,
    resource_not_listed,
    no_flavor,
    no_flavor_with_level,
    behind_others,
    has_admission_checks,
    runs_elsewhere,
    gets_new_nodes,
    starts_smaller,
    awaits_admission_checks,
    deactivated,
    not_admitted_yet,
  };
  Kind kind = Kind::queues_not_read;
  std::string name;        // of the queue, or of the Workload
  std::string detail;      // the namespace, the policy, the flavor, the resources or Kueue's own reason
  std::int64_t count = 0;  // of the workloads ahead, or of the pods that it starts with
  bool operator==(const KueueHold&) const = default;
};

struct KueueQuotaExceeded {
  std::string queue;
  std::string cohort;
  std::string flavor;
  std::string resource;
  std::int64_t needed = 0;
  std::int64_t available = 0;
  std::int64_t nominal = 0;
  std::int64_t reserved = 0;
  std::int64_t enough = 0;  // the nominal quota at which it would not be short
  bool preempts = false;
  bool operator==(const KueueQuotaExceeded&) const = default;
};

// Kueue picks a flavor by quota alone, and then ties the pods to its nodes.
struct KueueFlavorFull {
  std::string flavor;
  Labels nodes;
  std::int64_t room = 0;
  std::int64_t pods = 0;
  bool operator==(const KueueFlavorFull&) const = default;
};

// What one of Karpenter's NodePools, or of Cluster Autoscaler's node groups, can do for some pods.
struct NodePoolOutcome {
  enum class Kind {
    adds_nodes,
    not_ready,
    fixed_size,
    tainted,
    at_limit,
    tied_by_name,
    lacks_label,
    lacks_resource,
    too_small,
    pod_rules,
  };
  Kind kind = Kind::adds_nodes;
  std::string name;  // of the taint, the label or the resource
  std::int64_t left = 0;
  std::int64_t limit = 0;
  std::int64_t charge = 0;
  std::string pool;
  std::vector<std::pair<std::string, std::int64_t>> added;  // nodes, by instance type; one that we assume has no name
  bool took_some = false;
  bool is_node_group = false;
  bool is_growing = false;  // the group is adding nodes now
  bool operator==(const NodePoolOutcome&) const = default;
};

struct ScaleUp {
  std::int64_t pods = 0;
  std::vector<NodePoolOutcome> pools;  // in the order tried
  bool helps = false;                  // the last pool took the last pod
  bool operator==(const ScaleUp&) const = default;
};

}  // namespace gpupool::cause
