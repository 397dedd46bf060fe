#include "plan/plan.hpp"

#include <algorithm>
#include <array>

#include "cluster/new_nodes.hpp"
#include "plan/dra_claims.hpp"
#include "plan/planner.hpp"
#include "plan/preemption.hpp"
#include "plan/stages.hpp"
#include "rules/gpu_units.hpp"
#include "rules/read_write_once_pod.hpp"

namespace gpupool {
namespace {

void report_unmodelled(std::span<const Unmodelled> unmodelled, Findings& findings) {
  for (const Unmodelled& entry : unmodelled) {
    findings.add(cause::NotCounted{entry.affects, entry.object, entry.what, entry.remedy, entry.code},
                 entry.object.ns + "/" + entry.object.name, entry.where);
  }
}

Plan plan_stage(const Snapshot& snapshot, PlanInput input, const MigCatalog& catalog, const PlanOptions& options) {
  using namespace planning;
  ClusterState cluster(snapshot, catalog, options.resource_name);
  for (const std::string& name : options.without_nodes) {
    if (const std::size_t node = cluster.index_of(name); node != no_node) cluster.apply(change::RemoveNode{node});
  }
  for (const AddedNodes& more : options.added_nodes)
    add_nodes(cluster, template_named(cluster, more.like).value(), more.count);
  Findings findings;
  report_unmodelled(input.unmodelled, findings);
  check_dra_support(&snapshot, options, findings);
  PlannedPods pods = pod_sets_for({cluster, options}, input.demands, findings);
  std::vector<const Pod*> evicted = evict_volume_holders(cluster, pods.sets);
  rules::check_read_write_once_pod(cluster, pods.sets, pods.rivals, findings);
  return plan_pods(cluster, options,
                   {.pods = std::move(pods), .nodes = cluster.present_nodes(), .evicted = std::move(evicted)},
                   std::move(findings));
}

}  // namespace

std::string_view to_string(GpuMode mode) {
  return std::array{"exclusive", "mix", "shared", "dra"}.at(static_cast<std::size_t>(mode));
}

std::string_view to_string(Verdict verdict) {
  return std::array{"fits", "fits-if-packed", "queues", "preempts", "needs-scale-up", "does-not-fit", "unknown"}.at(
      static_cast<std::size_t>(verdict));
}

bool is_yes(Verdict verdict) { return verdict == Verdict::fits || verdict == Verdict::fits_if_packed; }

std::int64_t pods_without_a_node(const WorkloadPlan& workload) {
  std::int64_t pods = workload.replicas;
  for (const Placement& placement : workload.placements) pods -= placement.replicas;
  return pods;
}

bool may_get_nodes(const Plan& plan) {
  return plan.verdict_if_modelled.value_or(plan.verdict) == Verdict::needs_scale_up ||
         std::ranges::any_of(
             plan.findings, [](const Finding& finding) { return cause_in<cause::ScaleUpUnknown>(finding) != nullptr; });
}

std::optional<Finding> unsettled_placement(const std::vector<NodeLayout>& layouts, const MigCatalog& catalog) {
  const std::vector<std::string> cards = unsettled_cards(layouts, catalog);
  return cards.empty() ? std::nullopt : std::optional(finding_of(cause::UnsettledPlacement{cards}));
}

Plan make_plan(const Snapshot& cluster, PlanInput input, const MigCatalog& catalog, const PlanOptions& options) {
  return planning::plan_every_stage(input.demands, [&](std::span<const Demand> demands) {
    return plan_stage(cluster, {demands, input.unmodelled}, catalog, options);
  });
}

Plan plan_without_cluster(PlanInput input, const PlanOptions& options) {
  using namespace planning;
  Plan plan{.mode = options.mode, .dra_sharing = options.dra_sharing, .flow_id = options.flow_id};
  Findings findings;
  report_unmodelled(input.unmodelled, findings);
  check_dra_support(nullptr, options, findings);
  if (options.mode == GpuMode::shared) findings.add(cause::SharedMode{});
  plan.workloads.reserve(input.demands.size());
  for (const Demand* demand : in_stable_order(input.demands)) {
    const bool in_pool = options.pool || demand->from_flow || options.mode == GpuMode::shared;
    WorkloadPlan& workload = plan.workloads.emplace_back(WorkloadPlan{
        .demand = *demand,
        .replicas = demand->replicas,
        .additions = standard_additions(*demand, in_pool ? std::optional(pool_of(options)) : std::nullopt, options)});
    const PodSet pods = as_written(*demand, options);
    if (!pods.wants_gpu() || (options.mode == GpuMode::shared && !is_for_other_accelerator(pods.gpu))) continue;
    workload.units_per_pod = pods.units();
    if (becomes_claim(pods.gpu, options)) {
      workload.claim = claim_for(pods.gpu, nullptr, options);
    } else {
      const auto* whole = std::get_if<WholeDevices>(&pods.gpu);
      workload.resource = whole != nullptr ? whole->resource : std::get<GpuMemory>(pods.gpu).resource;
      if (workload.resource.empty()) workload.resource = options.resource_name;
      // With no nodes to tell apart, only feature discovery's label can keep the pods off small cards.
      if (whole != nullptr && whole->least_memory.value > 0) {
        const Requirement large{std::string(names::card_memory),
                                Requirement::Operator::greater_than,
                                {std::to_string(least_card_memory(*whole).value - 1)}};
        workload.additions.node_affinity = both_affinities(workload.additions.node_affinity, {{.labels = {large}}});
      }
    }
    rules::check_units_add_up(nullptr, pods, findings);
  }
  plan.impossible = findings.has(Effect::impossible);
  plan.findings = findings.worded();
  return plan;
}

}  // namespace gpupool
