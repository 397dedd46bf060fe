#include "report/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "report/cards.hpp"
#include "report/findings.hpp"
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

std::string stranding_words(const Stranding& stranding) {
  std::vector<std::string> steps;
  steps.reserve(stranding.arrivals.size());
  for (const auto& arrival : stranding.arrivals)
    steps.push_back(fmt::format("{} × {} on {}", arrival.replicas, arrival.workload, arrival.node));
  return fmt::format("An order that strands: {}; then a pod of {} has no node.", abridged(steps, 8),
                     stranding.stranded);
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

std::string plan_text(const Plan& plan, const MigCatalog& catalog, const Screen& screen) {
  const Tone tone = plan.verdict == Verdict::fits           ? Tone::good
                    : plan.verdict == Verdict::does_not_fit ? Tone::bad
                                                            : Tone::caution;
  const std::string_view verdict = to_string(plan.verdict);
  std::vector<std::string> parts{toned(verdict, tone, screen) + ": " +
                                 wrapped(plan_headline(plan), static_cast<int>(verdict.size()) + 2, screen) + "\n"};
  if (!plan.workloads.empty()) parts.push_back(workload_plan_table(plan, screen.wide).text(screen));
  if (!plan.displaced.empty()) parts.push_back(displaced_table(plan).text(screen));
  if (!plan.layouts.empty()) parts.push_back(layouts_text(plan.layouts, catalog, screen));
  if (!plan.excluded.empty()) parts.push_back(exclusion_table(plan, screen.wide).text(screen));
  if (plan.stranding) parts.push_back(wrapped(stranding_words(*plan.stranding), 0, screen) + "\n");
  if (!plan.findings.empty()) parts.push_back(findings_text(plan.findings, screen));
  return join(parts, "\n");
}

std::string plan_markdown(const Plan& plan, const std::string& snapshot_age, const Review* review) {
  std::vector<std::string> parts{fmt::format("### GPU plan: {}\n", to_string(plan.verdict)),
                                 markdown_text(trim(plan_headline(plan) + ". " + snapshot_age)) + "\n"};
  if (review != nullptr) parts.push_back(review_markdown(plan, *review));
  if (review == nullptr && !plan.findings.empty()) parts.push_back(findings_markdown(plan.findings));
  if (plan.stranding) parts.push_back(markdown_text(stranding_words(*plan.stranding)) + "\n");
  if (!plan.workloads.empty()) parts.push_back(workload_plan_table(plan, false).markdown());
  if (!plan.displaced.empty()) parts.push_back(displaced_table(plan).markdown());
  if (!plan.layouts.empty()) parts.push_back(layouts_table(plan.layouts).markdown());
  if (!plan.excluded.empty()) parts.push_back(exclusion_table(plan, false).markdown());
  return join(parts, "\n");
}

}  // namespace gpupool::report
