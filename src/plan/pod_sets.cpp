#include "plan/pod_sets.hpp"

#include <algorithm>

#include "plan/apply.hpp"
#include "plan/controller_labels.hpp"
#include "plan/dra_claims.hpp"
#include "plan/ties.hpp"
#include "rules/admission.hpp"
#include "rules/kueue.hpp"

namespace gpupool::planning {
namespace {

using Operator = Requirement::Operator;

std::vector<NodeSelectorTerm> off_other_flows_nodes(const std::string& flow_id) {
  const Requirement not_videoflows{.key = std::string(names::videoflow_owner), .op = Operator::does_not_exist};
  std::vector<NodeSelectorTerm> terms{
      {.labels = {{.key = std::string(names::owner), .op = Operator::does_not_exist}, not_videoflows}}};
  if (!flow_id.empty())
    terms.push_back({.labels = {{.key = std::string(names::owner), .values = {flow_id}}, not_videoflows}});
  return terms;
}

std::optional<Selector> pool_for(const Context& context, const Demand& demand, const Selector& pool) {
  const PlanOptions& options = context.options;
  if (options.pool || demand.from_flow || options.mode == GpuMode::mix) return pool;
  // With no limit, only a selector brings a pod to the GPUs.
  const auto serves = [&](const NodeState& node) {
    return matches(pool, node.node->labels) && rules::selects(demand.pod, *node.node);
  };
  return options.mode == GpuMode::shared && std::ranges::any_of(context.cluster.nodes(), serves) ? std::optional(pool)
                                                                                                 : std::nullopt;
}

void add_daemon_tolerations(PodSpec& pod) {
  for (const char* condition : {"disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"}) {
    pod.tolerations.push_back({std::string("node.kubernetes.io/") + condition, true, "", "NoSchedule"});
  }
  for (const char* condition : {"not-ready", "unreachable"}) {
    pod.tolerations.push_back({std::string("node.kubernetes.io/") + condition, true, "", "NoExecute"});
  }
}

GpuDemand with_resource_named(GpuDemand gpu, const PlanOptions& options) {
  auto* whole = std::get_if<WholeDevices>(&gpu);
  if (whole != nullptr && (whole->resource.empty() || whole->resource == names::nvidia_gpu))
    whole->resource = options.resource_name;
  return gpu;
}

void add_rendering(const Context& context, const Selector& pool, PodSet& pods) {
  const Demand& demand = *pods.demand;
  const PodAdditions& additions = pods.additions =
      standard_additions(demand, pool_for(context, demand, pool), context.options);
  PodSpec& pod = pods.spec;
  pod.node_selector.insert(additions.node_selector.begin(), additions.node_selector.end());
  pod.tolerations.insert(pod.tolerations.end(), additions.tolerations.begin(), additions.tolerations.end());
  pod.node_affinity = both_affinities(pod.node_affinity, additions.node_affinity);
  if (!additions.runtime_class.empty()) pod.runtime_class = additions.runtime_class;
  if (demand.per_node) add_daemon_tolerations(pod);
  if (demand.from_flow && pods.wants_gpu() && !context.options.gpu_autoscaling) pods.max_replicas.reset();
}

void apply_autoscalers(const std::multimap<ObjectRef, const Autoscaler*>& autoscalers, PodSet& pods) {
  if (!pods.demand->role.empty() || pods.replicas == 0) return;
  for (auto [entry, end] = autoscalers.equal_range(pods.demand->workload); entry != end; ++entry) {
    pods.replicas = std::max(pods.replicas, entry->second->min_replicas);
    pods.max_replicas = std::max(pods.max_replicas.value_or(0), entry->second->max_replicas);
  }
}

// The pods that are in the cluster now, sorted by what the plan does with them.
struct Census {
  std::map<ObjectRef, PresentPods> present;  // of the input's workloads
  std::vector<PodSet> displaced;
  std::vector<PodSet> rivals;
};

Census take_census(const Context& context, const std::vector<const Demand*>& sorted, Findings& findings) {
  const ClusterState& cluster = context.cluster;
  const auto is_in_the_input = [&](const ObjectRef& ref) {
    const auto key = [](const ObjectRef& one) { return std::tie(one.ns, one.name, one.kind); };
    auto same =
        std::ranges::lower_bound(sorted, key(ref), {}, [&](const Demand* demand) { return key(demand->workload); });
    while (same != sorted.end() && key((*same)->workload) == key(ref) && (*same)->workload != ref) ++same;
    return same != sorted.end() && (*same)->workload == ref;
  };
  Census census;
  for (const Pod& pod : observed_pods(cluster.snapshot())) {
    const bool waits = is_waiting(pod);
    if (!waits && !holds_resources(pod)) continue;
    const std::size_t node = context.options.without_nodes.empty() ? no_node : cluster.index_of(pod.spec.node_name);
    const bool loses_its_node = node != no_node && cluster.node(node).is_removed && !comes_with_its_node(pod) &&
                                !pod.terminating && !(is_a_layers_own(pod) && !pod.controller);
    const auto ns_of = [](const Demand* demand) -> const std::string& { return demand->workload.ns; };
    if (!waits && !loses_its_node && !std::ranges::binary_search(sorted, pod.ns, {}, ns_of)) continue;

    const std::vector<ObjectRef> chain = cluster.owners().chain(pod);
    if (const auto owner = std::ranges::find_if(chain, is_in_the_input); owner != chain.end()) {
      PresentPods& present = census.present[*owner];
      (waits ? present.waiting : present.bound).push_back(&pod);
    } else if (waits) {
      Findings not_ours_to_report;
      PodSet rival = pod_set_of(context, pod, chain.back(), PodSet::Origin::rival, not_ours_to_report);
      if (not_ours_to_report.refusal() == nullptr && pod.spec.scheduling_gates.empty())
        census.rivals.push_back(std::move(rival));
    } else if (loses_its_node) {
      census.displaced.push_back(pod_set_of(context, pod, chain.back(), PodSet::Origin::displaced, findings));
      if (!pod.controller) findings.add(*census.displaced.back().demand, cause::NoController{});
    }
  }
  return census;
}

}  // namespace

PodSet as_written(const Demand& demand, const PlanOptions& options) {
  return {.demand = {std::shared_ptr<void>(), &demand},
          .replicas = demand.replicas,
          .max_replicas = demand.max_replicas,
          .gpu = with_resource_named(demand.gpu, options),
          .spec = demand.pod,
          .labels = labels_of_new_pods(demand, options)};
}

Selector pool_of(const PlanOptions& options) {
  return options.pool.value_or(Selector{{.key = std::string(names::pool), .values = {"true"}}});
}

PodAdditions standard_additions(const Demand& demand, const std::optional<Selector>& pool, const PlanOptions& options) {
  const bool wants_gpu = !std::holds_alternative<NoGpu>(demand.gpu) && !is_for_other_accelerator(demand.gpu);
  PodAdditions additions;
  if (demand.from_flow || (wants_gpu && (options.mode == GpuMode::mix || !options.flow_id.empty()))) {
    additions.node_affinity = off_other_flows_nodes(options.flow_id);
  }
  if (!wants_gpu) return additions;
  additions.runtime_class = options.runtime_class;
  if (demand.from_flow || options.mode == GpuMode::shared) {
    additions.tolerations.push_back({.key = options.resource_name, .any_value = true, .effect = "NoSchedule"});
  }
  for (const Requirement& requirement : pool.value_or(Selector{})) {
    const auto own = demand.pod.node_selector.find(requirement.key);
    const bool is_equality = requirement.op == Operator::in && requirement.values.size() == 1;
    if (is_equality && (own == demand.pod.node_selector.end() || own->second == requirement.values[0]) &&
        additions.node_selector.try_emplace(requirement.key, requirement.values[0]).second) {
      continue;
    }
    additions.node_affinity = both_affinities(additions.node_affinity, {{.labels = {requirement}}});
  }
  return additions;
}

std::vector<const Demand*> in_stable_order(std::span<const Demand> demands) {
  std::vector<const Demand*> sorted;
  for (const Demand& demand : demands) sorted.push_back(&demand);
  std::ranges::stable_sort(sorted, {}, [](const Demand* demand) {
    return std::tie(demand->workload.ns, demand->workload.name, demand->workload.kind, demand->role);
  });
  return sorted;
}

std::size_t end_of_workload(std::span<const PodSet> sets, std::size_t first) {
  std::size_t end = first + 1;
  while (end < sets.size() && sets[end].continues) ++end;
  return end;
}

PlannedPods pod_sets_for(const Context& context, std::span<const Demand> demands, Findings& findings) {
  const std::vector<const Demand*> sorted = in_stable_order(demands);
  Census census = take_census(context, sorted, findings);
  const Selector pool = pool_of(context.options);
  std::multimap<ObjectRef, const Autoscaler*> autoscalers;
  for (const Autoscaler& scaler : context.cluster.snapshot().policies.autoscalers)
    autoscalers.emplace(scaler.target, &scaler);
  std::vector<std::pair<GpuDemand, ClaimSpec>> claims;

  PlannedPods planned{.rivals = std::move(census.rivals)};
  planned.sets.reserve(demands.size() + census.displaced.size() + planned.rivals.size());
  for (const Demand* demand : sorted) {
    PodSet pods = as_written(*demand, context.options);
    PresentPods none;
    const auto found = census.present.find(demand->workload);
    PresentPods& present = found != census.present.end() ? found->second : none;
    rules::validate_template(*demand, findings);
    take_dry_run(pods);
    add_rendering(context, pool, pods);
    apply_autoscalers(autoscalers, pods);
    keep_live_replicas(context, present, pods, findings);
    Findings of_new_pods;
    admit(context, pods, of_new_pods);
    add_certain_flavors(context.cluster, pods);
    keep_to_named_card(context, pods, findings);
    if (becomes_claim(pods.gpu, context.options)) {
      auto known = std::ranges::find_if(claims, [&](const auto& entry) { return entry.first == pods.gpu; });
      if (known == claims.end())
        known = claims.insert(known, {pods.gpu, {{claim_for(pods.gpu, &context.cluster, context.options)}}});
      pods.claim = known->second;
      pods.claim_is_rendered = true;
    }
    prepare_for_scheduling(context, pods, of_new_pods);
    apply_over(context, present, pods, findings);
    // Nothing can refuse pods that are running already.
    if (pods.replicas > 0 || pods.staying.empty()) findings.add(of_new_pods);
    add_by_own_volumes(context, std::move(pods), planned.sets, findings);
  }
  bind_lone_claims(context, planned.sets);
  split_by_own_labels(planned.sets, findings);
  share_claims(context, planned.sets, findings);
  tie_to_domains(context.cluster, rules::Gangs(context.cluster), planned.sets, findings);
  std::ranges::move(census.displaced, std::back_inserter(planned.sets));
  return planned;
}

}  // namespace gpupool::planning
