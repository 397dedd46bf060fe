// A workload that is within its queue's nominal quota takes that back from borrowers in the cohort, and from workloads
// of lower priority in its own queue, as far as the queue's `preemption` allows.
#include <algorithm>
#include <map>
#include <set>

#include "rules/kueue.hpp"
#include "rules/priority.hpp"

namespace gpupool::rules {
namespace {

std::string root_cohort_of(const ClusterState& cluster, std::string name) {
  for (std::set<std::string> seen; seen.insert(name).second;) {
    const Cohort* cohort = cluster.find(cluster.snapshot().budgets.cohorts, name);
    if (cohort != nullptr && !cohort->parent.empty()) name = cohort->parent;
  }
  return name;
}

std::int32_t workload_priority(const ClusterState& cluster, const Labels& of_workload, const Labels& of_pod,
                               const PodSpec& spec) {
  for (const Labels* labels : {&of_workload, &of_pod}) {
    const std::string_view name = value_of(*labels, "kueue.x-k8s.io/priority-class");
    if (const auto* found = cluster.find(cluster.snapshot().budgets.workload_priorities, name)) return found->value;
  }
  return priority_of(cluster, spec).value_or(0);
}

}  // namespace

std::vector<Kueue::Admitted> Kueue::holders_of(const cause::KueueQuotaExceeded& shortage) const {
  const ResourceFlavor* flavor = cluster_.find(cluster_.snapshot().budgets.flavors, shortage.flavor);
  std::map<ObjectRef, Admitted> by_owner;
  for (const NodeState& node : cluster_.nodes()) {
    if (flavor != nullptr && !has_labels(*node.node, flavor->node_labels)) continue;
    for (const Pod* pod : node.held.pods) {
      const ClusterQueue* queue = amount_of(requests_of(pod->spec), shortage.resource) > 0 ? queue_of(*pod) : nullptr;
      if (queue == nullptr) continue;
      const ObjectRef top = cluster_.owners().chain(*pod).back();
      const Controller* owner = cluster_.controller(top);
      const Labels labels = owner != nullptr && !owner->demands.empty() ? owner->demands[0].labels : Labels{};
      Admitted& admitted = by_owner[top.kind == "Deployment" ? ObjectRef{"Pod", pod->ns, pod->name} : top];
      admitted.queue = queue;
      admitted.priority = workload_priority(cluster_, labels, pod->labels, pod->spec);
      admitted.pods.push_back(pod);
    }
  }
  std::vector<Admitted> holders;
  holders.reserve(by_owner.size());
  for (auto& entry : by_owner) holders.push_back(std::move(entry.second));
  std::ranges::stable_sort(holders, {}, &Admitted::priority);
  return holders;
}

bool Kueue::evict(const PodSet& pods, const cause::KueueQuotaExceeded& shortage, KueueEvictions& evictions) {
  using enum ClusterQueue::Evicts;
  const ClusterQueue& own = *cluster_queue_of(cluster_, *pods.demand);
  const KueueLedger& ledger = cluster_.queues();
  const auto line_of = [&](const ClusterQueue& queue) {
    return KueueLedger::Line{queue.name, shortage.flavor, shortage.resource};
  };
  // The shortage counts the workloads that were admitted before this one, and the ledger does not.
  const std::int64_t wanted = ledger.available(line_of(own)) + shortage.needed - shortage.available;
  const std::int64_t of_earlier = shortage.reserved - ledger.reserved(line_of(own));
  const auto lacking = [&] { return wanted - ledger.available(line_of(own)); };
  const auto over_nominal = [&] {
    return ledger.reserved(line_of(own)) + of_earlier + shortage.needed > shortage.nominal;
  };
  const std::string root = root_cohort_of(cluster_, own.cohort);
  const auto borrowed_by = [&](const ClusterQueue& queue) -> std::int64_t {
    if (&queue == &own || root.empty() || root_cohort_of(cluster_, queue.cohort) != root) return 0;
    return ledger.reserved(line_of(queue)) - ledger.nominal(line_of(queue));
  };
  const std::int32_t priority = workload_priority(cluster_, pods.demand->labels, pods.labels, pods.spec);

  std::set<std::string> from;
  const std::vector<Admitted> holders = holders_of(shortage);
  const auto evict_those = [&](ClusterQueue::Evicts policy, const auto& is_chosen) {
    for (const Admitted& holder : holders) {
      const bool may = policy == anybody || (policy == lower_priority && holder.priority < priority);
      if (!may || lacking() <= 0 || !cluster_.is_running(*holder.pods[0]) || !is_chosen(*holder.queue)) continue;
      from.insert(holder.queue->name);
      for (const Pod* pod : holder.pods) {
        book(*holder.queue, *pod, -1);
        cluster_.apply(change::StopPod{pod});
        evictions.pods.emplace_back(pod, holder.priority);
        evictions.cause.candidates.push_back(pod->ns + "/" + pod->name);
      }
    }
  };
  evict_those(own.own_workloads, [&](const ClusterQueue& queue) { return &queue == &own && over_nominal(); });
  if (!over_nominal()) {
    evict_those(own.borrowers, [&](const ClusterQueue& queue) { return borrowed_by(queue) > 0; });
    // A borrower may have its quota and no pods yet.
    for (const ClusterQueue& queue : cluster_.snapshot().budgets.cluster_queues) {
      const std::int64_t amount = std::min(borrowed_by(queue), lacking());
      if (own.borrowers != anybody || amount <= 0) continue;
      from.insert(queue.name);
      cluster_.apply(change::ReserveQuota{queue.name, shortage.flavor, shortage.resource, -amount});
    }
  }
  evict_those(own.own_workloads, [&](const ClusterQueue& queue) { return &queue == &own; });
  evictions.cause.from.assign(from.begin(), from.end());
  return lacking() <= 0;
}

std::optional<KueueEvictions> Kueue::evict_for(const PodSet& pods, const cause::KueueQuotaExceeded& shortage) {
  if (!shortage.preempts || shortage.needed > shortage.nominal) return std::nullopt;
  {
    const Trial trial(cluster_);
    if (KueueEvictions tried; !evict(pods, shortage, tried)) return std::nullopt;
  }
  KueueEvictions evictions{{"Kueue", shortage.queue}};
  evict(pods, shortage, evictions);
  return evictions;
}

}  // namespace gpupool::rules
