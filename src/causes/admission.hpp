// What refuses a pod whatever room there is, and what we cannot judge.
#pragma once

#include <set>

#include "model/demand.hpp"

namespace gpupool::cause {

struct MissingObject {
  std::string kind;
  std::string name;
  bool operator==(const MissingObject&) const = default;
};

// It is not in the snapshot, and may well be in the cluster.
struct ObjectNotSeen {
  std::string kind;
  std::string name;
  std::optional<std::string> refusal;
  bool operator==(const ObjectNotSeen&) const = default;
};

struct KindNotRead {
  enum class Kind { limit_ranges, quotas, disruption_budgets };
  Kind kind = Kind::limit_ranges;
  std::string refusal;
  bool operator==(const KindNotRead&) const = default;
};

struct RuntimeClassNotChecked {
  std::string name;
  bool operator==(const RuntimeClassNotChecked&) const = default;
};

struct RuntimeClassConflict {
  std::string name;
  std::string key;
  std::string pods_value;
  std::string its_value;
  bool operator==(const RuntimeClassConflict&) const = default;
};

// Shared mode sets no limit, so nothing else would bring a device into the pod.
struct RuntimeClassNeeded {
  bool operator==(const RuntimeClassNeeded&) const = default;
};

struct OutsideLimitRange {
  enum class Bound { minimum, needs_limit, maximum, ratio };  // a ratio is in thousandths, and 0 where there is none
  Bound bound = Bound::minimum;
  std::string resource;
  std::int64_t asked = 0;
  std::int64_t allowed = 0;
  std::string range;
  std::optional<std::string> container;  // nothing for the pod as a whole
  std::string claim;                     // where it is about one of its volumes
  bool operator==(const OutsideLimitRange&) const = default;
};

struct VolumeBeingDeleted {
  std::string claim;
  bool operator==(const VolumeBeingDeleted&) const = default;
};

struct VolumeNotBound {
  std::string claim;  // empty for those that a StatefulSet will make
  bool operator==(const VolumeNotBound&) const = default;
};

// A ReadWriteOncePod claim would have a second user: another replica, a running pod, or another workload.
struct VolumeForOnePod {
  std::string claim;
  std::int64_t replicas = 1;
  std::vector<std::string> running;
  std::string planned;
  bool operator==(const VolumeForOnePod&) const = default;
};

// Several units in one pod, where a unit is no card.
struct ImpossibleRequest {
  std::int64_t units = 0;
  std::set<std::string> kinds;
  bool operator==(const ImpossibleRequest&) const = default;
};

struct DraUnsupported {
  enum class Lack { api, driver, gate_dropped, gate_off, gate_unknown, driver_feature, mps_conflict, mps_gate };
  Lack lack = Lack::api;
  std::string version;
  std::string_view feature;
  int on_from = 0;  // the minor release
  std::string_view driver_gate;
  bool operator==(const DraUnsupported&) const = default;
};

struct NotModelled {
  enum class What {
    scheduler,
    scheduler_evicts,
    gang_field,
    too_many_groups,
    scheduling_gate,
    card_part,
    share_size,
    card_rule,
    unknown_cards,
    extra_gpus,
    claim_shared_by_replicas,
    claim_shared_by_workloads,
    other_devices,
    selector_language,
    shareable_partition,
    counters_across_nodes,
    shared_stock,
    too_many_device_sets,
    extended_resource,
    extended_resource_gate,
    incomplete_pool,
    namespace_labels,
    mig_label,
    volume_rival,
    card_name,
    too_many_stages,
    stages_differ,
  };
  What what = What::scheduler;
  std::string name;
  std::string other;
  bool operator==(const NotModelled&) const = default;
};

// Something in the input that its reader could not count. The reader has worded it.
struct NotCounted {
  Unmodelled::Affects affects = Unmodelled::Affects::count;
  ObjectRef object;
  std::string what;
  std::string remedy;
  std::string code;
  bool operator==(const NotCounted&) const = default;
};

}  // namespace gpupool::cause
