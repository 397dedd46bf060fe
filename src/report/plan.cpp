#include "report/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "report/cards.hpp"
#include "report/findings.hpp"
#include "report/nodes_to_add.hpp"
#include "report/review.hpp"

namespace gpupool::report {
namespace {

constexpr std::size_t most_plan_rows = 200;

Json workload_plan_json(const WorkloadPlan& workload) {
  const Demand& demand = workload.demand;
  Json placements = Json::array();
  for (const Placement& placement : workload.placements)
    placements.push_back({{"node", placement.node}, {"replicas", placement.replicas}});
  Json entry{{"namespace", demand.workload.ns}, {"name", demand.workload.name}, {"kind", demand.workload.kind}};
  if (!demand.role.empty()) entry["role"] = demand.role;
  entry["resource"] = workload.resource;
  entry["unitsPerPod"] = workload.units_per_pod;
  entry["replicas"] = workload.replicas;
  if (demand.max_replicas) entry["maxReplicas"] = *demand.max_replicas;
  entry["running"] = workload.running;
  if (const auto* memory = std::get_if<GpuMemory>(&demand.gpu)) entry["memoryMiB"] = memory->size.value;
  for (const DeviceRequest& request : workload.claim) {
    entry["claim"].push_back(
        {{"deviceClass", request.device_class}, {"count", request.count}, {"selectors", request.selectors}});
  }
  entry["placements"] = std::move(placements);
  return entry;
}

Json stranding_json(const Stranding& stranding) {
  Json arrivals = Json::array();
  for (const auto& arrival : stranding.arrivals) {
    arrivals.push_back({{"workload", arrival.workload}, {"node", arrival.node}, {"replicas", arrival.replicas}});
  }
  return {{"arrivals", std::move(arrivals)}, {"stranded", stranding.stranded}};
}

bool all_placed(const Plan& plan) {
  return std::ranges::none_of(plan.displaced, &std::string::empty, &Displaced::to) &&
         std::ranges::all_of(plan.workloads,
                             [](const WorkloadPlan& workload) { return pods_without_a_node(workload) == 0; });
}

std::string plan_headline(const Plan& plan) {
  std::string line = fmt::format("{} mode", to_string(plan.mode));
  if (plan.verdict_if_modelled)
    line += fmt::format("; without what is not modelled: {}", to_string(*plan.verdict_if_modelled));
  if (!all_placed(plan) || plan.mode == GpuMode::shared) return line;
  // Shares, and devices that are no GPUs, count as no card.
  if (plan.cards_used > 0)
    line += fmt::format("; {} (lower bound {})", counted(plan.cards_used, "card"), plan.cards_lower_bound);
  return plan.layouts.empty() ? line : line + fmt::format(", {} to recut", counted(std::ssize(plan.layouts), "node"));
}

Table workload_plan_table(const Plan& plan, bool whole) {
  Table table{.columns = {{"WORKLOAD"}, {"KIND"}, {"PODS", true}, {"EACH GETS"}, {"NODES"}}};
  for (const WorkloadPlan& workload : plan.workloads) {
    if (!whole && table.rows.size() == most_plan_rows) {
      table.rows.push_back({fmt::format("… and {} more", plan.workloads.size() - most_plan_rows), "", "", "", ""});
      break;
    }
    std::vector<std::string> nodes;
    const std::int64_t unplaced = pods_without_a_node(workload);
    if (unplaced > 0) nodes.push_back(fmt::format("{} without a node", unplaced));
    for (const Placement& placement : workload.placements)
      nodes.push_back(fmt::format("{} ({})", placement.node, placement.replicas));
    table.rows.push_back({subject_of(workload.demand), workload.demand.workload.kind, std::to_string(workload.replicas),
                          each_pod_gets(workload),
                          Cell(abridged(nodes, whole ? nodes.size() : 4), unplaced > 0 ? Tone::bad : Tone::plain)});
  }
  return table;
}

Table exclusion_table(const Plan& plan, bool whole) {
  constexpr std::size_t most_of_a_reason = 10;
  Table table{.columns = {{"NOT RECUT"}, {"REASON"}, {"DETAIL"}}};
  std::map<std::string, std::size_t> seen;
  for (const Exclusion& node : plan.excluded) {
    if (++seen[node.reason] <= most_of_a_reason || whole) table.rows.push_back({node.node, node.reason, node.message});
  }
  for (const auto& [reason, nodes] : seen) {
    if (nodes > most_of_a_reason && !whole)
      table.rows.push_back({fmt::format("{} more", nodes - most_of_a_reason), reason, ""});
  }
  return table;
}

Table displaced_table(const Plan& plan) {
  Table table{.columns = {{"DISPLACED POD"}, {"FROM"}, {"TO"}}};
  for (const Displaced& pod : plan.displaced) {
    table.rows.push_back(
        {pod.ns + "/" + pod.pod, pod.from, pod.to.empty() ? Cell("not placed again", Tone::bad) : Cell(pod.to)});
  }
  return table;
}

Table candidate_table(const Plan& plan, bool whole) {
  Table table{.columns = {{"MAY BE EVICTED"}, {"NODE"}, {"PRIORITY", true}}};
  for (const EvictionCandidate& pod : plan.candidates) {
    if (!whole && table.rows.size() == most_plan_rows) {
      table.rows.push_back({fmt::format("… and {} more", plan.candidates.size() - most_plan_rows), "", ""});
      break;
    }
    table.rows.push_back({pod.ns + "/" + pod.pod, pod.node, std::to_string(pod.priority)});
  }
  return table;
}

std::string stranding_words(const Stranding& stranding) {
  std::vector<std::string> steps;
  steps.reserve(stranding.arrivals.size());
  for (const auto& arrival : stranding.arrivals)
    steps.push_back(fmt::format("{} × {} on {}", arrival.replicas, arrival.workload, arrival.node));
  return fmt::format("An order that strands: {}; then a pod of {} has no node.", abridged(steps, 8),
                     stranding.stranded);
}

Paragraph verdict_line(const Plan& plan) {
  const Tone tone = plan.verdict == Verdict::fits           ? Tone::good
                    : plan.verdict == Verdict::does_not_fit ? Tone::bad
                                                            : Tone::caution;
  const std::string verdict(to_string(plan.verdict));
  return {.words = {{verdict, tone}, ": " + plan_headline(plan)}, .hang = static_cast<int>(verdict.size()) + 2};
}

void add_placements(Page& page, const Plan& plan, const MigCatalog& catalog, const Screen& screen) {
  page.add(workload_plan_table(plan, screen.wide));
  page.add(displaced_table(plan));
  page.add(candidate_table(plan, screen.wide));
  page.add(layouts_part(plan.layouts, catalog, screen));
  page.add(exclusion_table(plan, screen.wide));
  if (plan.not_checked.empty()) return;
  page.add(Paragraph{
      .words = {fmt::format("Not checked, since the source does not list them: {}.", join(plan.not_checked, ", "))}});
}

}  // namespace

std::string each_pod_gets(const WorkloadPlan& workload) {
  if (!workload.resource.empty()) return fmt::format("{} × {}", workload.units_per_pod, workload.resource);
  std::vector<std::string> classes;
  for (const DeviceRequest& request : workload.claim) {
    if (classes.empty() || classes.back() != request.device_class) classes.push_back(request.device_class);
  }
  if (!classes.empty()) return fmt::format("claim: {} × {}", workload.units_per_pod, join(classes, " or "));
  if (!std::holds_alternative<NoGpu>(workload.demand.gpu)) return "no limit";
  for (const auto& [resource, units] : limits_of(workload.demand.pod)) {
    if (is_unknown_device(resource) && units > 0) return fmt::format("{} × {}", units, resource);
  }
  const auto sizes_a_share = [](const auto& limit) { return is_gpu_share_size(limit.first); };
  if (card_part_of(workload.demand.pod_annotations) ||
      std::ranges::any_of(limits_of(workload.demand.pod), sizes_a_share))
    return "part of a card";
  return workload.demand.pod.device_claims.empty() ? "no GPU" : "its own claim";
}

Json plan_json(const Plan& plan) {
  Json document = new_document();
  document["verdict"] = to_string(plan.verdict);
  if (plan.verdict_if_modelled) document["verdictIfModelled"] = to_string(*plan.verdict_if_modelled);
  document["mode"] = to_string(plan.mode);
  document["poolKind"] = plan.pool_kind;
  document["cardsUsed"] = plan.cards_used;
  document["cardsLowerBound"] = plan.cards_lower_bound;
  document["workloads"] = Json::array();
  for (const WorkloadPlan& workload : plan.workloads) document["workloads"].push_back(workload_plan_json(workload));
  document["layouts"] = layouts_json(plan.layouts);
  document["excluded"] = Json::array();
  for (const Exclusion& node : plan.excluded) {
    document["excluded"].push_back({{"node", node.node}, {"reason", node.reason}, {"message", node.message}});
  }
  if (plan.stranding) document["stranding"] = stranding_json(*plan.stranding);
  if (!plan.displaced.empty()) document["displaced"] = displaced_json(plan.displaced);
  for (const EvictionCandidate& pod : plan.candidates) {
    document["candidates"].push_back(
        {{"namespace", pod.ns}, {"name", pod.pod}, {"node", pod.node}, {"priority", pod.priority}});
  }
  document["notChecked"] = plan.not_checked;
  add_nodes_to_add(document, plan.to_add);
  document["findings"] = findings_json(plan.findings);
  return document;
}

Json displaced_json(const std::vector<Displaced>& pods) {
  Json list = Json::array();
  for (const Displaced& pod : pods) {
    list.push_back(
        {{"namespace", pod.ns}, {"pod", pod.pod}, {"from", pod.from}, {"to", pod.to.empty() ? Json() : Json(pod.to)}});
  }
  return list;
}

Json layouts_json(const std::vector<NodeLayout>& layouts) {
  Json list = Json::array();
  for (const NodeLayout& layout : layouts) {
    Json cards = Json::array();
    for (const CardLayout& card : layout.cards) cards.push_back({{"index", cards.size()}, {"slices", card}});
    list.push_back({{"node", layout.node}, {"model", layout.model}, {"cards", std::move(cards)}});
  }
  return list;
}

// What decides stands where the reader looks first: at the start of a document, and at the end on a terminal.
Page plan_page(const Plan& plan, const MigCatalog& catalog, const Screen& screen, const Review* review,
               const std::string& snapshot_age) {
  Section stranding;
  if (plan.stranding) stranding.add(Paragraph{.words = {stranding_words(*plan.stranding)}});
  Findings findings{plan.findings};
  if (review != nullptr) findings.statuses = finding_statuses(*review);
  Page page;
  if (screen.is_terminal()) {
    page.add(verdict_line(plan));
    add_placements(page, plan, catalog, screen);
    page.add(std::move(stranding));
    page.add(std::move(findings));
    page.add(nodes_to_add_section(plan.to_add));
    if (review == nullptr) return page;
    page.add(change_table(*review));
    page.add(gate_line(plan, *review));
    return page;
  }
  page.add(titled(fmt::format("GPU plan: {}", to_string(plan.verdict)),
                  Paragraph{.words = {std::string(trim(plan_headline(plan) + ". " + snapshot_age))}}));
  if (review != nullptr) {
    page.add(gate_line(plan, *review));
    page.add(change_table(*review));
  }
  page.add(std::move(findings));
  page.add(nodes_to_add_section(plan.to_add));
  page.add(std::move(stranding));
  add_placements(page, plan, catalog, screen);
  return page;
}

}  // namespace gpupool::report
