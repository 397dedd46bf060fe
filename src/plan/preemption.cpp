#include "plan/preemption.hpp"

#include <algorithm>

#include "rules/priority.hpp"
#include "rules/read_write_once_pod.hpp"

namespace gpupool::planning {
namespace {

constexpr std::int32_t evicts_nobody = INT32_MIN;
constexpr std::int32_t highest_user_priority = 1'000'000'000;

struct Victim {
  const Pod* pod = nullptr;
  std::size_t node = 0;
  std::int32_t priority = 0;
};

// Sets that may evict the same pods: those of a priority under `ceiling`.
struct Tier {
  std::int32_t ceiling = evicts_nobody;
  std::vector<PodSet> sets;
};

class Preemptor {
 public:
  // What to make of a class whose value is not known.
  enum class Unknown { evicts_nobody, evicts_other_classes };

  Preemptor(ClusterState& cluster, const PlanOptions& options, const Attempt& attempt, Unknown unknown)
      : cluster_(cluster), options_(options), attempt_(attempt), unknown_(unknown) {
    std::int32_t highest = evicts_nobody;
    std::set<std::string_view> own_classes;
    for (const PodSet& pods : attempt.sets) {
      highest = std::max(highest, ceiling_of(pods));
      own_classes.insert(pods.spec.priority_class);
    }
    for (const std::size_t node : attempt.built.nodes) {
      for (const Pod* pod : cluster.node(node).held.pods) {
        std::optional<std::int32_t> priority = rules::priority_of(cluster, pod->spec);
        if (!priority && unknown == Unknown::evicts_other_classes && !own_classes.contains(pod->spec.priority_class))
          priority = 0;
        if (priority && *priority < highest && !is_a_layers_own(*pod)) victims_.push_back({pod, node, *priority});
      }
    }
    std::ranges::stable_sort(victims_, {}, &Victim::priority);
  }

  // Pods may arrive in any order, so the tiers are tried together, then from either end.
  [[nodiscard]] bool makes_room() {
    if (victims_.empty()) return false;
    std::map<std::size_t, Tier> by_victims;
    for (const PodSet& pods : attempt_.sets) {
      Tier& tier = by_victims[victims_under(ceiling_of(pods)).size()];
      tier.ceiling = ceiling_of(pods);
      tier.sets.push_back(pods);
    }
    std::vector<Tier> tiers;
    tiers.reserve(by_victims.size());
    for (auto& entry : by_victims) tiers.push_back(std::move(entry.second));
    if (tiers.size() > 1 && !by_victims.contains(0) && all_get_in({{tiers.front().ceiling, attempt_.sets}}))
      return true;
    if (all_get_in(tiers)) return true;
    std::ranges::reverse(tiers);
    return tiers.size() > 1 && all_get_in(tiers);
  }

  // Those that hold something that the pods would lack, on every node where evicting lets one in.
  [[nodiscard]] std::vector<Victim> candidates_for(const PodSet& pods) {
    const std::span<const Victim> victims = victims_under(ceiling_of(pods));
    std::map<std::size_t, Resources> needed;
    {
      const Trial trial(cluster_);
      evict(victims, [&](const Victim& victim) { return !is_a_partner(victim, {&pods, 1}); });
      const Resources requests = requests_of(rendered_spec(pods));
      for (const rules::NodeFit& fit : fits_of({cluster_, options_}, pods, attempt_.built.nodes)) {
        if (!fit.objections.empty()) continue;
        const std::int64_t most = std::min(pods.replicas, pods_that_fit(requests, cluster_.node(fit.node).free));
        add_to(needed[fit.node], requests, most);
        needed[fit.node]["pods"] = most;
      }
    }
    std::set<const Pod*> in_the_way;
    for (const rules::NodeFit& fit : fits_of({cluster_, options_}, pods, attempt_.built.nodes)) {
      rules::Lift lift;
      for (const auto& [rule, obstacle] : fit.objections) {
        if (needed.contains(fit.node) && rule->lift != nullptr)
          rule->lift({cluster_, options_}, pods, fit.node, obstacle, lift);
      }
      in_the_way.insert(lift.in_the_way.begin(), lift.in_the_way.end());
    }
    std::vector<Victim> candidates;
    std::ranges::copy_if(victims, std::back_inserter(candidates), [&](const Victim& victim) {
      return needed.contains(victim.node) &&
             (in_the_way.contains(victim.pod) || holds_what_lacks(victim, needed[victim.node]));
    });
    return candidates;
  }

 private:
  [[nodiscard]] std::int32_t ceiling_of(const PodSet& pods) const {
    if (pods.spec.never_preempts) return evicts_nobody;
    return rules::priority_of(cluster_, pods.spec)
        .value_or(unknown_ == Unknown::evicts_nobody ? evicts_nobody : highest_user_priority);
  }

  [[nodiscard]] std::span<const Victim> victims_under(std::int32_t ceiling) const {
    return {victims_.begin(), std::ranges::lower_bound(victims_, ceiling, {}, &Victim::priority)};
  }

  [[nodiscard]] bool holds_what_lacks(const Victim& victim, const Resources& needed) const {
    const Resources held = requests_of(victim.pod->spec);
    return std::ranges::any_of(needed, [&](const auto& need) {
      return need.second > amount_of(cluster_.node(victim.node).free, need.first) &&
             (need.first == "pods" || amount_of(held, need.first) > 0);
    });
  }

  [[nodiscard]] static bool is_a_partner(const Victim& victim, std::span<const PodSet> sets) {
    return std::ranges::any_of(sets, [&](const PodSet& pods) {
      return std::ranges::any_of(pods.spec.affinity, [&](const PodAffinityTerm& term) {
        return term.pods && matches(*term.pods, victim.pod->labels);
      });
    });
  }

  template <class Chosen>
  void evict(std::span<const Victim> victims, const Chosen& chosen) {
    for (const Victim& victim : victims) {
      if (chosen(victim)) cluster_.apply(change::StopPod{.pod = victim.pod, .is_preempted = true});
    }
  }

  [[nodiscard]] Attempt pack(const Tier& tier) const {
    Findings said_already;
    return attempt_packing({cluster_, options_}, {attempt_.built.nodes}, tier.sets, budget_for(options_, 4),
                           said_already);
  }

  template <class Chosen>
  [[nodiscard]] Attempt pack_without(const Tier& tier, const Chosen& chosen) {
    const Trial trial(cluster_);
    evict(victims_under(tier.ceiling), chosen);
    return pack(tier);
  }

  [[nodiscard]] bool gets_in(const Tier& tier) {
    Attempt attempt = pack(tier);
    if (!attempt.packed()) {
      attempt = pack_without(tier, [&](const Victim& victim) { return !is_a_partner(victim, tier.sets); });
      if (!attempt.packed()) return false;
      std::map<std::size_t, Resources> needed;
      for (Index set = 0; set < tier.sets.size(); ++set) {
        for (const auto& [node, pods] : attempt.placed(set))
          add_to(needed[node], requests_of(rendered_spec(tier.sets[set])), pods);
      }
      // The scheduler takes every lower pod off the one node, partners too, and leaves those on other nodes alone.
      const auto is_on_a_chosen_node = [&](const Victim& victim) { return needed.contains(victim.node); };
      const auto has_rules = [&](const PodSet& pods) { return has_neighbour_rules({cluster_, options_}, pods); };
      if (std::ranges::any_of(tier.sets, has_rules) && !pack_without(tier, is_on_a_chosen_node).packed()) return false;
      // It then puts back what it can, so the next tier gets no more room than is left over.
      evict(victims_under(tier.ceiling), [&](const Victim& victim) {
        return is_on_a_chosen_node(victim) && holds_what_lacks(victim, needed[victim.node]);
      });
    }
    attempt.settle();
    place_pods(cluster_, options_, attempt);
    return true;
  }

  [[nodiscard]] bool all_get_in(const std::vector<Tier>& tiers) {
    const Trial trial(cluster_);
    return std::ranges::all_of(tiers, [&](const Tier& tier) { return gets_in(tier); });
  }

  ClusterState& cluster_;
  const PlanOptions& options_;
  const Attempt& attempt_;
  Unknown unknown_;
  std::vector<Victim> victims_;  // lowest first
};

void doubt_unknown_priorities(ClusterState& cluster, const PlanOptions& options, const Attempt& attempt,
                              Findings& findings) {
  const auto is_unknown = [&](const PodSet& pods) { return !rules::priority_of(cluster, pods.spec); };
  const auto unknown = std::ranges::find_if(attempt.sets, is_unknown);
  if (unknown != attempt.sets.end() &&
      Preemptor(cluster, options, attempt, Preemptor::Unknown::evicts_other_classes).makes_room())
    findings.add(*unknown->demand, cause::MayPreempt{unknown->spec.priority_class});
}

}  // namespace

std::vector<EvictionCandidate> eviction_candidates(ClusterState& cluster, const PlanOptions& options,
                                                   const Attempt& attempt, Findings& findings) {
  Preemptor preemptor(cluster, options, attempt, Preemptor::Unknown::evicts_nobody);
  if (!preemptor.makes_room()) {
    doubt_unknown_priorities(cluster, options, attempt, findings);
    return {};
  }
  // Each costs a pass over the cluster, and alike workloads have alike candidates.
  constexpr int most_workloads = 50;
  int asked = 0;
  std::set<std::tuple<std::int32_t, Index, Resources, std::int64_t>> seen;
  std::map<const Pod*, Victim> all;
  for (Index set = 0; set < attempt.sets.size() && asked < most_workloads; ++set) {
    const PodSet& pods = attempt.sets[set];
    const std::int32_t priority = rules::priority_of(cluster, pods.spec).value_or(0);
    if (!seen.emplace(priority, attempt.built.feasible_of[set], requests_of(rendered_spec(pods)), pods.replicas).second)
      continue;
    // It may be the others that take its room, so it is asked as if it had their pods too.
    PodSet crowd = pods;
    for (const PodSet& other : attempt.sets) crowd.replicas += &other == &pods ? 0 : other.replicas;
    cause::Preempts cause{priority};
    for (const Victim& victim : preemptor.candidates_for(crowd)) {
      cause.candidates.push_back(victim.pod->ns + "/" + victim.pod->name);
      all[victim.pod] = victim;
    }
    if (cause.candidates.empty()) continue;
    findings.add(*pods.demand, std::move(cause));
    ++asked;
  }
  std::vector<EvictionCandidate> candidates;
  candidates.reserve(all.size());
  for (const auto& [pod, victim] : all)
    candidates.push_back({pod->ns, pod->name, pod->spec.node_name, victim.priority});
  return candidates;
}

std::vector<const Pod*> evict_volume_holders(ClusterState& cluster, std::vector<PodSet>& sets) {
  std::vector<const Pod*> evicted;
  for (PodSet& pods : sets) {
    if (pods.origin != PodSet::Origin::input || pods.replicas != 1 || pods.spec.never_preempts) continue;
    const std::vector<const Pod*> holders = rules::volume_holders(cluster, pods);
    const auto gives_way = [&](const Pod* holder) {
      return holder->spec.node_name == holders.front()->spec.node_name &&
             std::ranges::count(pods.running, holder) == 0 &&
             rules::priority_of(cluster, holder->spec).value_or(INT32_MAX) <
                 rules::priority_of(cluster, pods.spec).value_or(evicts_nobody);
    };
    if (holders.empty() || !std::ranges::all_of(holders, gives_way)) continue;
    const Requirement there{.key = "metadata.name", .values = {holders.front()->spec.node_name}};
    pods.spec.node_affinity = both_affinities(pods.spec.node_affinity, {{.fields = {there}}});
    for (const Pod* holder : holders) cluster.apply(change::StopPod{.pod = holder, .is_preempted = true});
    evicted.insert(evicted.end(), holders.begin(), holders.end());
  }
  return evicted;
}

void add_evicted_holders(const ClusterState& cluster, std::span<const Pod* const> holders, Plan& plan,
                         Findings& findings) {
  for (const Pod* holder : holders) {
    plan.candidates.push_back(
        {holder->ns, holder->name, holder->spec.node_name, *rules::priority_of(cluster, holder->spec)});
    findings.add(cause::EvictedForVolume{}, holder->ns + "/" + holder->name);
    plan.verdict = Verdict::preempts;
  }
}

}  // namespace gpupool::planning
