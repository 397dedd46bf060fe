#include "plan/flavors.hpp"

#include <algorithm>

namespace gpupool::planning {
namespace {

bool goes_to_a_queue(const ClusterState& cluster, const PodSet& pods) {
  return pods.origin == PodSet::Origin::input && !pods.continues &&
         !rules::local_queue_of(cluster, *pods.demand).empty();
}

// Nothing that Kueue or the scheduler reads tells them apart.
bool are_interchangeable(const ClusterState& cluster, const PodSet& a, const PodSet& b, bool labels_matter) {
  const auto traits = [](const PodSet& pods) {
    return std::tie(pods.ns(), pods.demand->workload.kind, pods.replicas, pods.gpu, pods.resource, pods.spec);
  };
  return traits(a) == traits(b) && a.holdings() == b.holdings() && a.demand->volume_templates.empty() &&
         (!labels_matter || a.labels == b.labels) &&
         rules::local_queue_of(cluster, *a.demand) == rules::local_queue_of(cluster, *b.demand);
}

}  // namespace

bool has_queued_pods(const ClusterState& cluster, std::span<const PodSet> sets) {
  return std::ranges::any_of(sets, [&](const PodSet& pods) { return goes_to_a_queue(cluster, pods); });
}

FlavorChoice::FlavorChoice(ClusterState& cluster, std::vector<PodSet> sets, Findings& findings)
    : cluster_(cluster), sets_(std::move(sets)), kueue_(cluster, sets_) {
  for (std::size_t set = 0; set < sets_.size(); ++set) {
    if (goes_to_a_queue(cluster, sets_[set])) queued_.push_back(set);
  }
  for (const std::size_t set :
       cluster.snapshot().listed_kinds.contains("AdmissionCheck") ? std::vector<std::size_t>{} : queued_) {
    const ClusterQueue* queue = rules::cluster_queue_of(cluster, *sets_[set].demand);
    if (queue != nullptr && !queue->admission_checks.empty()) findings.add_unchecked("AdmissionCheck");
  }
  evict_for_shortages(findings);
  shares_ = admit_in(queued_, findings);
}

void FlavorChoice::evict_for_shortages(Findings& findings) {
  const auto evicts = [](const ClusterQueue& queue) {
    return queue.own_workloads != ClusterQueue::Evicts::nobody || queue.borrowers != ClusterQueue::Evicts::nobody;
  };
  if (std::ranges::none_of(cluster_.snapshot().budgets.cluster_queues, evicts)) return;
  // Each round costs a pass over the workloads, and each try one over the cluster.
  int tries = 32;
  for (bool has_evicted = true; has_evicted;) {
    has_evicted = false;
    Findings holds;
    (void)admit_in(queued_, holds);
    for (const Findings::Entry& entry : holds.entries()) {
      const auto* shortage = std::get_if<cause::KueueQuotaExceeded>(&entry.cause->value);
      if (shortage == nullptr || has_evicted || tries-- <= 0) continue;
      const PodSet& pods = sets_[*std::ranges::find(queued_, entry.subject,
                                                    [&](std::size_t set) { return subject_of(*sets_[set].demand); })];
      std::optional<rules::KueueEvictions> evictions = kueue_.evict_for(pods, *shortage);
      if (!evictions) continue;
      for (const auto& [pod, priority] : evictions->pods)
        evicted_.push_back({pod->ns, pod->name, pod->spec.node_name, priority});
      findings.add(*pods.demand, std::move(evictions->cause));
      evicts_ = has_evicted = true;
    }
  }
}

void FlavorChoice::settle_verdict(const PlanOptions& options, const Attempt& attempt, Plan& plan) const {
  const auto needs_nodes = [](const auto& entry) {
    return std::ranges::count(entry.second, rules::FlavorShare::Runs::on_new_nodes, &rules::FlavorShare::runs) > 0;
  };
  if (is_yes(plan.verdict) && std::ranges::any_of(shares_, needs_nodes)) plan.verdict = Verdict::needs_scale_up;
  if (!evicts_) return;
  if (plan.verdict == Verdict::does_not_fit) {
    // Kueue may pick other workloads than we have, or some whose pods we cannot tell.
    if (!plan.lacks_only_room || !fits_on_emptied_nodes(cluster_, options, attempt.built.nodes, attempt.sets)) return;
    plan.verdict = Verdict::preempts;
  }
  plan.candidates.insert(plan.candidates.end(), evicted_.begin(), evicted_.end());
  if (is_yes(plan.verdict)) plan.verdict = Verdict::preempts;
}

FlavorChoice::Shares FlavorChoice::admit_in(const std::vector<std::size_t>& order, Findings& findings) const {
  const Trial trial(cluster_);
  Shares shares;
  for (const std::size_t first : order) {
    std::int64_t pods = 0;
    for (std::size_t set = first, end = end_of_workload(sets_, first); set < end; ++set) pods += sets_[set].replicas;
    rules::KueueAdmission admission = kueue_.admit(sets_[first], pods);
    if (admission.cause) findings.add(*sets_[first].demand, std::move(*admission.cause));
    if (!admission.shares.empty()) shares[first] = std::move(admission.shares);
  }
  return shares;
}

// Only a Deployment has several shares, and it has only one set.
std::vector<PodSet> FlavorChoice::with_flavors(const Shares& shares) const {
  std::vector<PodSet> sets;
  std::size_t first = 0;
  std::int64_t earlier = 0;  // pods of the workload
  for (std::size_t set = 0; set < sets_.size(); earlier += sets_[set++].replicas) {
    if (!sets_[set].continues) std::tie(first, earlier) = std::pair(set, 0);
    const auto admitted = shares.find(first);
    if (admitted == shares.end()) {
      sets.push_back(sets_[set]);
      continue;
    }
    for (const rules::FlavorShare& share : admitted->second) {
      PodSet& pods = sets.emplace_back(sets_[set]);
      if (!share.chosen.empty()) add_flavors(cluster_, share, pods);
      pods.replicas =
          admitted->second.size() > 1 ? share.pods : std::clamp<std::int64_t>(share.pods - earlier, 0, pods.replicas);
      if (share.runs != rules::FlavorShare::Runs::here) pods.elsewhere = std::exchange(pods.replicas, 0);
      if (&share == &admitted->second.front()) continue;
      pods.continues = true;
      pods.running.clear();
    }
  }
  return sets;
}

bool FlavorChoice::had_a_choice() const {
  return std::ranges::any_of(shares_, [](const auto& entry) { return !entry.second.front().chosen.empty(); });
}

bool FlavorChoice::report_full_flavors(const Attempt& attempt, Findings& findings) const {
  bool any = false;
  for (std::size_t first = 0, set = 0; first < sets_.size(); first = end_of_workload(sets_, first)) {
    const auto shares = shares_.find(first);
    for (const std::size_t start = set, end = end_of_workload(attempt.sets, set); set < end; ++set) {
      if (shares == shares_.end() || attempt.unplaced(set) == 0) continue;
      const rules::FlavorShare& share = shares->second[std::min(set - start, shares->second.size() - 1)];
      if (share.chosen.empty()) continue;
      const ResourceFlavor* flavor = cluster_.find(cluster_.snapshot().budgets.flavors, share.chosen.front());
      const std::int64_t pods = attempt.sets[set].replicas;
      findings.add(*sets_[first].demand,
                   cause::KueueFlavorFull{share.chosen.front(), flavor != nullptr ? flavor->node_labels : Labels{},
                                          pods - attempt.unplaced(set), pods});
      any = true;
    }
  }
  return any;
}

std::optional<std::vector<std::vector<PodSet>>> FlavorChoice::other_orders(bool pinned) const {
  constexpr int most_orders = 720;
  constexpr std::size_t most_results = 16;
  Findings unused;
  // If each has got what it would get alone, it gets that in any order.
  const auto has_its_first_choice = [&](const auto& entry) {
    return admit_in({entry.first}, unused)[entry.first] == entry.second;
  };
  if (!had_a_choice() || std::ranges::all_of(shares_, has_its_first_choice)) return std::vector<std::vector<PodSet>>{};

  // Orders that differ only among interchangeable workloads are one.
  const bool labels_matter = std::ranges::any_of(sets_, &PodSet::has_pod_rules);
  std::vector<std::vector<std::size_t>> kinds;
  std::vector<std::size_t> arrivals;
  for (const std::size_t set : queued_) {
    auto kind = std::ranges::find_if(kinds, [&](const auto& one) {
      return !pinned && are_interchangeable(cluster_, sets_[one.front()], sets_[set], labels_matter);
    });
    if (kind == kinds.end()) kind = kinds.emplace(kind);
    kind->push_back(set);
    arrivals.push_back(static_cast<std::size_t>(kind - kinds.begin()));
  }
  std::ranges::sort(arrivals);
  std::vector<std::size_t> counted = arrivals;
  for (int orders = 1; std::next_permutation(counted.begin(), counted.end());) {
    if (++orders > most_orders) return std::nullopt;
  }

  std::vector<Shares> results{shares_};
  do {
    std::vector<std::size_t> next(kinds.size());
    std::vector<std::size_t> order;
    order.reserve(arrivals.size());
    for (const std::size_t kind : arrivals) order.push_back(kinds[kind][next[kind]++]);
    Shares shares = admit_in(order, unused);
    if (std::ranges::count(results, shares) == 0) results.push_back(std::move(shares));
    if (results.back().size() < shares_.size() || results.size() > most_results) return std::nullopt;
  } while (std::next_permutation(arrivals.begin(), arrivals.end()));
  std::vector<std::vector<PodSet>> others;
  for (std::size_t result = 1; result < results.size(); ++result) others.push_back(with_flavors(results[result]));
  return others;
}

}  // namespace gpupool::planning
