// Rolls pods up to their workloads. The snapshot knows the owners of the pods that exist, kube-state-metrics those of
// the pods that are gone, and failing both a pod's name may tell.

#include <algorithm>
#include <functional>
#include <set>
#include <tuple>

#include "advise/fleet.hpp"
#include "base/text.hpp"
#include "cluster/inventory.hpp"
#include "cluster/layers/layer.hpp"
#include "model/names.hpp"

namespace gpupool::advise {
namespace {

// Kubernetes draws hashes and random suffixes from these, so that they never spell a word.
bool is_generated(std::string_view text, std::size_t shortest, std::size_t longest) {
  return text.size() >= shortest && text.size() <= longest &&
         text.find_first_not_of("bcdfghjklmnpqrstvwxz2456789") == std::string_view::npos;
}

struct NameParts {
  std::string stem;
  std::string last;
};

NameParts parts_of(const std::string& name) {
  const auto dash = name.rfind('-');
  return dash == std::string::npos ? NameParts{"", name} : NameParts{name.substr(0, dash), name.substr(dash + 1)};
}

struct PodRecord {
  const Pod* live = nullptr;
  std::vector<const Series*> series;
  bool present = false;
};

class Lineage {
 public:
  Lineage(const Snapshot& cluster, const ClusterRecords& records) : owners_(cluster), records_(records) {
    for (const Controller& controller : cluster.controllers) {
      if (controller.controller) parents_[controller.ref] = *controller.controller;
      known_.insert(controller.ref);
    }
    for (const Pod& pod : known_pods(cluster)) {
      if (asks_for_gpu(pod)) learn(owners_.chain(pod));
    }
  }

  // Nothing when neither source speaks of the pod.
  std::optional<ObjectRef> recorded_owner(const ObjectRef& ref, const Pod* live) {
    if (live != nullptr && (live->controller || !records_.owners.contains(ref))) {
      return top_of(owners_.chain(*live).back());
    }
    if (!records_.owners.contains(ref)) return std::nullopt;
    return *known_.insert(top_of(ref)).first;
  }

  // A pod that is gone is easily given to a workload that we know, since that can only raise the workload's peak.
  [[nodiscard]] std::optional<ObjectRef> owner_by_name(const ObjectRef& pod, bool present) const {
    const NameParts one = parts_of(pod.name);
    const NameParts two = parts_of(one.stem);
    const bool ordinal = parse_integer(one.last).has_value();
    const bool random = is_generated(one.last, 5, 5) || (!present && !ordinal);
    const std::tuple<const char*, const std::string&, bool> guesses[] = {
        {"StatefulSet", one.stem, ordinal},
        {"ReplicaSet", one.stem, true},
        {"Job", one.stem, random},
        {"DaemonSet", one.stem, random},
        {"CronJob", two.stem, parse_integer(two.last).has_value()},
        {"Deployment", two.stem, random},
        {"Rollout", two.stem, random}};
    for (const auto& [kind, name, plausible] : guesses) {
      if (const ObjectRef ref{kind, pod.ns, name}; plausible && known_.contains(ref)) return top_of(ref);
    }
    return std::nullopt;
  }

 private:
  void learn(const std::vector<ObjectRef>& chain) {
    for (std::size_t i = 1; i < chain.size(); ++i) {
      known_.insert(chain[i]);
      if (i + 1 < chain.size()) parents_.emplace(chain[i], chain[i + 1]);
    }
  }

  [[nodiscard]] std::optional<ObjectRef> parent_of(const ObjectRef& ref) const {
    if (const auto found = parents_.find(ref); found != parents_.end()) return found->second;
    if (const auto found = records_.owners.find(ref); found != records_.owners.end()) {
      return found->second.kind.empty() ? std::nullopt : std::optional(found->second);
    }
    const NameParts parts = parts_of(ref.name);
    const ObjectRef deployment{"Deployment", ref.ns, parts.stem};
    const bool hashed = is_generated(parts.last, 6, 10) || known_.contains(deployment);
    return ref.kind == "ReplicaSet" && hashed && !parts.stem.empty() ? std::optional(deployment) : std::nullopt;
  }

  [[nodiscard]] ObjectRef top_of(ObjectRef ref) const {
    constexpr int deepest = 8;  // owner references can be edited into a circle
    for (int depth = 0; depth < deepest; ++depth) {
      const auto parent = parent_of(ref);
      if (!parent) break;
      ref = with_known_group({parent->kind, ref.ns, parent->name, parent->group});
    }
    return ref;
  }

  // kube-state-metrics gives an owner's kind without its group, so Volcano's Job would look like Kubernetes' own.
  [[nodiscard]] ObjectRef with_known_group(ObjectRef ref) const {
    const auto next = known_.lower_bound(ref);
    if (ref.group.empty() && next != known_.end() &&
        std::tie(next->kind, next->ns, next->name) == std::tie(ref.kind, ref.ns, ref.name)) {
      ref.group = next->group;
    }
    return ref;
  }

  Owners owners_;
  const ClusterRecords& records_;
  std::map<ObjectRef, ObjectRef> parents_;
  std::set<ObjectRef> known_;
};

// Only these two kinds name their pods unmistakably.
std::optional<ObjectRef> owner_by_pattern(const ObjectRef& pod) {
  const NameParts one = parts_of(pod.name);
  const NameParts two = parts_of(one.stem);
  if (two.stem.empty() || !is_generated(one.last, 5, 5)) return std::nullopt;
  if (two.last.size() == 8 && parse_integer(two.last)) return ObjectRef{"CronJob", pod.ns, two.stem};
  if (is_generated(two.last, 8, 10)) return ObjectRef{"Deployment", pod.ns, two.stem};
  return std::nullopt;
}

std::map<ObjectRef, PodRecord> pod_records(const History& history, const Timeline& timeline, const Snapshot& cluster) {
  std::map<ObjectRef, PodRecord> pods;
  for (const Series& series : history.series) {
    if (series.pod.empty()) continue;
    PodRecord& record = pods[{"Pod", series.ns, series.pod}];
    record.series.push_back(&series);
    record.present |= timeline.is_present(series);
  }
  for (const auto& entry : history.records.gpu_limits) pods.try_emplace(entry.first);
  for (const Pod& pod : known_pods(cluster)) {
    const ObjectRef ref{"Pod", pod.ns, pod.name};
    if (pods.contains(ref) || (holds_resources(pod) && asks_for_gpu(pod))) pods[ref].live = &pod;
  }
  // The exporter gives a shared card's figures to its reservation pod, which is no workload to resize or reclaim.
  std::erase_if(pods, [](const auto& entry) {
    return is_a_layers_own(entry.second.live != nullptr ? *entry.second.live
                                                        : Pod{.ns = entry.first.ns, .name = entry.first.name});
  });
  return pods;
}

std::optional<Holder> holder_of(const std::string& name, const PodRecord& record, const Timeline& timeline,
                                const Fleet& fleet) {
  if (record.live != nullptr ? !holds_resources(*record.live) : !record.present) return std::nullopt;
  Holder holder{.pod = name, .live = record.live, .measured = record.present};
  bool whole = true;
  for (const Series* series : record.series) {
    if (!timeline.is_present(*series)) continue;
    holder.node = fleet.find(series->node);
    whole &= series->profile.empty() && !timeline.is_shared(*series);
    ++holder.cards;
  }
  if (record.live != nullptr) {
    if (!record.present && !asks_for_gpu(*record.live)) return std::nullopt;
    if (const FleetNode* bound = fleet.find(record.live->spec.node_name)) holder.node = bound;
    if (asks_for_gpu(*record.live)) holder.cards = amount_of(requests_of(record.live->spec), names::nvidia_gpu);
    whole &= !shares_through_layer(*record.live) && record.live->spec.device_claims.empty();
  }
  if (holder.node == nullptr) return std::nullopt;
  const bool single = holder.node->has_slices && value_of(holder.node->object.labels, names::mig_strategy) == "single";
  if (!whole || single || holder.node->shares_cards) holder.cards = 0;
  return holder;
}

void note_limits(Workload& workload, const Resources& limits) {
  for (const auto& [resource, units] : limits) {
    if (!is_gpu_resource(resource) && !resource.starts_with("nvidia_com_")) continue;
    std::int64_t& most = workload.limits[metric_spelling(resource)];
    most = std::max(most, units);
  }
}

void add_pod(Workload& workload, const ObjectRef& ref, const PodRecord& record, const History& history) {
  workload.pods.push_back(ref.name);
  workload.series.insert(workload.series.end(), record.series.begin(), record.series.end());
  if (const auto limits = history.records.gpu_limits.find(ref); limits != history.records.gpu_limits.end()) {
    note_limits(workload, limits->second);
  }
  if (record.live == nullptr) return;
  note_limits(workload, requests_of(record.live->spec));
  if (workload.sample == nullptr || record.live->created > workload.sample->created) workload.sample = record.live;
}

// The snapshot is the later word: where it shows a workload running, its other pods have been replaced.
void drop_replaced_holders(Workload& workload) {
  const auto is_live = [](const Holder& holder) { return holder.live != nullptr; };
  if (std::ranges::any_of(workload.holders, is_live)) std::erase_if(workload.holders, std::not_fn(is_live));
}

}  // namespace

std::map<ObjectRef, ObjectRef> owners_of(const std::set<ObjectRef>& pods, const ClusterRecords& records,
                                         const Snapshot& cluster) {
  std::map<ObjectRef, const Pod*> live;
  for (const Pod& pod : known_pods(cluster)) {
    if (ObjectRef ref{"Pod", pod.ns, pod.name}; pods.contains(ref)) live[std::move(ref)] = &pod;
  }
  Lineage lineage(cluster, records);
  std::map<ObjectRef, ObjectRef> owners;
  for (const ObjectRef& pod : pods) {
    if (const auto owner = lineage.recorded_owner(pod, live[pod])) owners[pod] = *owner;
  }
  for (const ObjectRef& pod : pods) {
    if (owners.contains(pod)) continue;
    const auto known = lineage.owner_by_name(pod, true);
    owners[pod] = known ? *known : owner_by_pattern(pod).value_or(pod);
  }
  return owners;
}

std::vector<Workload> workloads_of(const History& history, const Timeline& timeline, const Snapshot& cluster,
                                   const Fleet& fleet) {
  const auto pods = pod_records(history, timeline, cluster);
  Lineage lineage(cluster, history.records);
  std::map<ObjectRef, ObjectRef> owners;
  for (const auto& [ref, record] : pods) {
    if (const auto owner = lineage.recorded_owner(ref, record.live)) owners[ref] = *owner;
  }
  std::map<ObjectRef, Workload> by_ref;
  for (const auto& [ref, record] : pods) {
    const auto known = owners.contains(ref) ? owners[ref] : lineage.owner_by_name(ref, record.present);
    const ObjectRef owner = known ? *known : owner_by_pattern(ref).value_or(ref);
    Workload& workload = by_ref.try_emplace(owner, Workload{.ref = owner, .owner_inferred = true}).first->second;
    workload.owner_inferred &= !known;
    add_pod(workload, ref, record, history);
    if (auto holder = holder_of(ref.name, record, timeline, fleet)) workload.holders.push_back(std::move(*holder));
  }
  for (const Controller& controller : cluster.controllers) {
    if (const auto found = by_ref.find(controller.ref); found != by_ref.end()) found->second.controller = &controller;
  }
  std::vector<Workload> workloads;
  for (auto& entry : by_ref) {
    drop_replaced_holders(entry.second);
    workloads.push_back(std::move(entry.second));
  }
  std::ranges::sort(workloads, {}, [](const Workload& w) { return std::tie(w.ref.ns, w.ref.name, w.ref.kind); });
  return workloads;
}

}  // namespace gpupool::advise
