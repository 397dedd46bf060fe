#include "plan/planner.hpp"

#include <algorithm>

#include "cluster/autoscalers.hpp"
#include "plan/autoscaling.hpp"
#include "plan/cautions.hpp"
#include "plan/cutting.hpp"
#include "plan/disruption.hpp"
#include "plan/gang_verdict.hpp"
#include "plan/layer_doubts.hpp"
#include "plan/model_split.hpp"
#include "plan/preemption.hpp"
#include "plan/proof.hpp"
#include "plan/rollouts.hpp"
#include "plan/scale_up.hpp"
#include "plan/servers.hpp"
#include "plan/shortage.hpp"
#include "rules/quota.hpp"

namespace gpupool::planning {
namespace {

using Question = PlanRequest::Question;

void stop_replaced_pods(ClusterState& cluster, const std::vector<PodSet>& sets) {
  for (const PodSet& pods : sets) {
    for (const Pod* pod : pods.running) cluster.apply(change::StopPod{pod, true});
  }
}

// A packing, with all that must be read off the cluster as the packing found it.
struct Packed {
  Attempt attempt;
  std::vector<NodeLayout> layouts;
  std::set<std::size_t> wiped;
  std::string pool_kind;
  Findings findings;
  Findings reasons;  // why it failed
};

// Leaves the cluster as it was.
Packed pack(ClusterState& cluster, const PlanOptions& options, const Cutting& cutting, std::vector<PodSet> sets) {
  const Trial trial(cluster);
  stop_replaced_pods(cluster, sets);
  Packed packed;
  packed.attempt = pack_and_cut(cluster, options, cutting, std::move(sets), packed.wiped, packed.findings);
  check_requests({cluster, options}, packed.attempt.sets, packed.findings);
  packed.layouts = layouts_of(cluster, packed.attempt, packed.wiped);
  packed.pool_kind = pool_kind(cluster, packed.attempt);
  if (!packed.attempt.packed()) explain_failure({cluster, options}, packed.attempt, cutting.excluded, packed.reasons);
  packed.attempt.settle();
  return packed;
}

// Kueue counts resources by name, and a memory demand has none until it has been packed.
void settle_queued_resources(ClusterState& cluster, const PlanOptions& options, const Cutting& cutting,
                             std::vector<PodSet>& sets) {
  const auto is_open = [&](const PodSet& pods) {
    return (!pods.resource || pods.demand->per_node) && !rules::local_queue_of(cluster, *pods.demand).empty();
  };
  if (std::ranges::none_of(sets, is_open)) return;
  const Packed first = pack(cluster, options, cutting, sets);
  for (Index set = 0; set < sets.size(); ++set) {
    if (is_open(sets[set])) sets[set] = first.attempt.sets[set];
  }
}

// A node that was to give up its old slices and is not needed keeps them. The plan did not count on them, so its pods
// are steered away as from a node that is being recut.
void cut_cards(ClusterState& cluster, const Packed& packed) {
  std::set<std::size_t> left_as_they_are = packed.wiped;
  for (const NodeLayout& layout : packed.layouts) {
    const std::size_t node = cluster.index_of(layout.node);
    cluster.apply(change::Recut{node, layout.cards});
    left_as_they_are.erase(node);
  }
  for (const std::size_t node : left_as_they_are)
    cluster.apply(change::EditNode{node, change::EditNode::Edit::begin_recut});
}

// Takes the sets' specs.
void list_workloads(const ClusterState& cluster, Attempt& attempt, Plan& plan) {
  plan.workloads.reserve(attempt.sets.size());
  for (Index first = 0, end = 0; first < attempt.sets.size(); first = end) {
    end = end_of_workload(attempt.sets, first);
    PodSet& pods = attempt.sets[first];
    std::map<std::size_t, std::int64_t> placed = attempt.placed(first);
    if (pods.origin == PodSet::Origin::displaced) {
      const Pod& pod = *pods.running.front();
      plan.displaced.push_back(
          {pod.ns, pod.name, pod.spec.node_name, placed.empty() ? "" : cluster.node(placed.begin()->first).name()});
      continue;
    }
    WorkloadPlan& workload = plan.workloads.emplace_back(WorkloadPlan{.demand = *pods.demand,
                                                                      .resource = *pods.resource,
                                                                      .units_per_pod = attempt.choice_of(first).units,
                                                                      .replicas = pods.replicas + pods.elsewhere,
                                                                      .additions = std::move(pods.additions),
                                                                      .running = std::ssize(pods.running)});
    if (pods.claim_is_rendered) workload.claim = pods.claim.requests.front();
    workload.demand.max_replicas = pods.max_replicas;
    workload.demand.pod = rules::with_limit(std::move(pods.spec), workload.resource, workload.units_per_pod);
    workload.requests = requests_of(workload.demand.pod);
    for (Index set = first + 1; set < end; ++set) {
      workload.replicas += attempt.sets[set].replicas + attempt.sets[set].elsewhere;
      for (const auto& [node, count] : attempt.placed(set)) placed[node] += count;
    }
    workload.running += std::ssize(pods.staying);
    // The pods of a CronJob's earlier run are none of its next run's.
    if (pods.demand->facts->update.pods == UpdatePolicy::Pods::overlap) pods.staying.clear();
    for (const Pod* pod : pods.staying) {
      const std::size_t node = cluster.index_of(pod->spec.node_name);
      if (node == no_node) continue;
      ++placed[node];
      ++workload.replicas;
    }
    for (const auto& [node, count] : placed) workload.placements.push_back({cluster.node(node).name(), count});
  }
}

void report_displaced(const Snapshot& cluster, const Plan& plan, Findings& findings) {
  cause::NotPlacedAgain homeless;
  for (const Displaced& pod : plan.displaced) {
    if (pod.to.empty()) homeless.pods.push_back(pod.ns + "/" + pod.pod);
  }
  if (!homeless.pods.empty()) findings.add(std::move(homeless));
  add_disruption_findings(cluster, plan.displaced, findings);
}

void check_quotas(const ClusterState& cluster, const Attempt& attempt, Findings& findings) {
  using Kind = cause::KindNotRead::Kind;
  const auto add_unread = [&](Kind kind, const std::string& name) {
    const auto is_unread = [&](const PodSet& pods) {
      return refusal_in(cluster.snapshot(), name, pods.ns()) != nullptr;
    };
    if (std::ranges::any_of(attempt.sets, is_unread))
      findings.add(cause::KindNotRead{kind, cluster.snapshot().refused_kinds.at(name)});
  };
  if (attempt.packed()) add_unread(Kind::limit_ranges, "LimitRange");
  add_unread(Kind::quotas, "ResourceQuota");
  rules::check_quotas(cluster, attempt.sets, findings);
}

void add_notes_on_packing(const Context& context, const Packed& packed, Findings& findings) {
  const packing::Solution& solution = packed.attempt.solution;
  add_unit_notes(context.cluster, packed.attempt, findings);
  check_autoscaling(context, packed.attempt, findings);
  if (auto cards = unsettled_cards(packed.layouts, context.cluster.catalog()); !cards.empty())
    findings.add(cause::UnsettledPlacement{std::move(cards)});
  if (context.options.mode == GpuMode::shared) findings.add(cause::SharedMode{});
  if (solution.packing.cost.cards > solution.least_cards)
    findings.add(cause::NotProvenMinimal{solution.packing.cost.cards, solution.least_cards});
}

// A refusal or a queue stops a pod before the scheduler sees it, so those come before the packing.
Verdict verdict_of(const Attempt& attempt, const OrderProof& proof, const Findings& findings) {
  if (findings.refusal() != nullptr) return Verdict::does_not_fit;
  if (findings.has(Effect::held)) return Verdict::queues;
  if (attempt.packed()) return proof.proven ? Verdict::fits : Verdict::fits_if_packed;
  return attempt.refuted() ? Verdict::does_not_fit : Verdict::unknown;
}

void take_rollouts(RolloutOutcome rollouts, Plan& plan) {
  if (rollouts.depends_on_order) plan.verdict = Verdict::fits_if_packed;
  if (rollouts.needs_scale_up) plan.verdict = Verdict::needs_scale_up;
  plan.candidates = std::move(rollouts.candidates);
}

}  // namespace

Plan plan_pods(ClusterState& cluster, const PlanOptions& options, PlanRequest request, Findings findings) {
  const Context context{cluster, options};
  const bool everything = request.question == Question::everything;
  std::vector<PodSet>& sets = request.pods.sets;
  const Cutting cutting = survey_for_cutting(context, std::move(request.nodes));

  std::optional<FlavorChoice> flavors;
  Findings of_kueue;
  if (everything && has_queued_pods(cluster, sets)) {
    settle_queued_resources(cluster, options, cutting, sets);
    sets = flavors.emplace(cluster, std::exchange(sets, {}), of_kueue).flavored();
  }
  Packed packed = pack(cluster, options, cutting, std::move(sets));
  Attempt& attempt = packed.attempt;
  const bool fits_other_flavors = !attempt.packed() && flavors && flavors->had_a_choice() &&
                                  pack(cluster, options, cutting, flavors->unflavored()).attempt.packed();
  findings.add(packed.findings);
  const bool impossible = findings.has(Effect::impossible);

  cut_cards(cluster, packed);
  RolloutOutcome rollouts = check_rollouts(cluster, options, attempt, everything, findings);
  stop_replaced_pods(cluster, attempt.sets);
  add_packing_doubts(cluster.snapshot(), attempt, !packed.layouts.empty(), findings);
  if (attempt.packed()) add_layer_doubts(cluster, attempt, findings);
  if (attempt.packed()) add_notes_on_packing(context, packed, findings);
  if (everything && !impossible) {
    findings.add(of_kueue);
    check_quotas(cluster, attempt, findings);
  }

  OrderProof proof;
  if (request.question != Question::packing)
    proof = steer_and_prove({context, request.pods.rivals, flavors ? &*flavors : nullptr}, attempt, findings);
  if (attempt.packed() && !proof.proven)
    findings.add(proof.flavors_in_doubt
                     ? AnyCause(cause::FlavorsDependOnOrder{})
                     : cause::MayStrand{proof.stranding ? proof.stranding->stranded : "", options.pin});

  if (everything) check_servers(context, attempt, findings);
  if (everything && attempt.packed()) warn_of_split_models(cluster, attempt, findings);
  std::optional<GangVerdict> gangs;
  if (everything) gangs.emplace(cluster, options, attempt, findings);

  Plan plan{.verdict = verdict_of(attempt, proof, findings),
            .mode = options.mode,
            .dra_sharing = options.dra_sharing,
            .flow_id = options.flow_id,
            .pool_kind = packed.pool_kind,
            .cards_used = attempt.solution.packing.cost.cards,
            .cards_lower_bound = attempt.solution.least_cards,
            .layouts = std::move(packed.layouts),
            .excluded = cutting.excluded,
            .stranding = proof.stranding,
            .impossible = impossible};
  if (is_yes(plan.verdict)) take_rollouts(std::move(rollouts), plan);
  // Preemption and autoscalers come last, when room is all that lacks. The scheduler evicts before any node is added.
  const bool only_lacks_room =
      everything && attempt.refuted() && findings.refusal() == nullptr && !findings.has(Effect::held);
  plan.lacks_only_room = only_lacks_room;
  const bool looks_further = only_lacks_room && !options.yes_or_no;
  if (looks_further) {
    plan.candidates = gangs->evicts_by_queue() ? gangs->eviction_candidates(findings)
                                               : eviction_candidates(cluster, options, attempt, findings);
  }
  if (!plan.candidates.empty()) {
    plan.verdict = Verdict::preempts;
  } else if (looks_further && scale_up_would_help(cluster, options, node_autoscalers_of(cluster), attempt, findings)) {
    plan.verdict = Verdict::needs_scale_up;
  }
  if (is_yes(plan.verdict) || plan.verdict == Verdict::preempts)
    add_evicted_holders(cluster, request.evicted, plan, findings);
  if (only_lacks_room && plan.verdict == Verdict::does_not_fit && fits_other_flavors &&
      flavors->report_full_flavors(attempt, findings)) {
    plan.verdict = Verdict::queues;
  } else if (!impossible) {
    findings.add(packed.reasons);
  }

  if (flavors) flavors->settle_verdict(options, attempt, plan);
  if (gangs) gangs->settle(plan, findings);
  list_workloads(cluster, attempt, plan);
  report_displaced(cluster.snapshot(), plan, findings);
  const bool in_doubt =
      findings.has(Effect::doubt) || (findings.has(Effect::placement_doubt) && plan.verdict != Verdict::does_not_fit);
  if (in_doubt && !impossible && plan.verdict != Verdict::unknown)
    plan.verdict_if_modelled = std::exchange(plan.verdict, Verdict::unknown);
  plan.not_checked = findings.not_checked();
  plan.findings = findings.worded(everything ? cluster.snapshot().findings : std::vector<Finding>{});
  return plan;
}

}  // namespace gpupool::planning
