#include "report/demand.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "report/findings.hpp"

namespace gpupool::report {
namespace {

std::string gpu_ask_text(const GpuAsk& ask, std::int64_t pods) {
  if (ask.form == GpuAsk::Form::none) return "-";
  if (ask.form == GpuAsk::Form::unknown) return "unknown";
  std::int64_t units = ask.units_per_pod * pods;
  for (const auto& claim : ask.shared_claims) units -= claim.second * std::max<std::int64_t>(pods - 1, 0);
  if (ask.fraction > 0) return fmt::format("{} x {:g} GPU", units, ask.fraction);
  if (!ask.shared_claims.empty()) return fmt::format("{} {} (shared claim)", units, ask.resource);
  if (ask.form == GpuAsk::Form::devices && ask.resource.empty() && !ask.is_whole) return counted(units, "share");
  if (ask.form == GpuAsk::Form::memory) return to_string(Mebibytes{ask.memory_per_pod.value * pods});
  return ask.resource.empty() ? counted(units, "GPU") : fmt::format("{} {}", units, ask.resource);
}

std::string gpu_total_text(const GpuTotal& total, bool are_gpus) {
  std::vector<std::string> parts;
  if (total.whole_devices > 0) parts.push_back(counted(total.whole_devices, are_gpus ? "whole GPU" : "whole device"));
  if (total.slices > 0) parts.push_back(counted(total.slices, are_gpus ? "slice" : "device part"));
  if (total.memory.value > 0) parts.back() += fmt::format(" ({} declared)", to_string(total.memory));
  return parts.empty() ? "no GPU" : join(parts, " and ");
}

std::string demand_replicas_text(const Demand& demand) {
  if (demand.per_node) return "1 per node";
  if (const std::int64_t most = most_pods_at_once(demand); most > demand.replicas)
    return fmt::format("{} ({} at another stage)", demand.replicas, most);
  const bool scales = demand.max_replicas.value_or(0) > demand.replicas;
  return fmt::format("{}{}{}", demand.replicas, scales ? fmt::format(" (max {})", *demand.max_replicas) : "",
                     demand.suspended ? " (suspended)" : "");
}

Table demand_table(const DemandTotals& totals, bool wide) {
  Table table{.columns = {{"NAMESPACE"}, {"WORKLOAD"}, {"KIND"}, {"REPLICAS"}, {"EACH POD"}, {"TOTAL"}}};
  if (wide) table.columns.insert(table.columns.end(), {{"CPU", true}, {"MEMORY", true}, {"SOURCE"}});
  for (const GpuAsk& ask : totals.asks) {
    const Demand& demand = *ask.demand;
    const bool by_node = demand.per_node && ask.units_per_pod > 0;
    std::vector<Cell>& row = table.rows.emplace_back(
        std::vector<Cell>{demand.workload.ns, display_name(demand), demand.workload.kind, demand_replicas_text(demand),
                          gpu_ask_text(ask, 1), gpu_ask_text(ask, demand.replicas) + (by_node ? " per node" : "")});
    if (!wide) continue;
    const Resources requests = requests_of(demand.pod);
    for (const char* name : {"cpu", "memory"}) row.emplace_back(format_amount(name, amount_of(requests, name)));
    row.emplace_back(to_string(demand.where));
  }
  return table;
}

std::vector<std::string> demand_summary(const DemandTotals& totals) {
  const bool counts_any = totals.total != GpuTotal{};
  const bool are_gpus = std::ranges::none_of(totals.asks, is_other_accelerator, &GpuAsk::resource);
  std::string total = gpu_total_text(totals.total, are_gpus);
  if (totals.per_node != GpuTotal{}) {
    total = (counts_any ? total + ", plus " : "") + gpu_total_text(totals.per_node, are_gpus) +
            " on each node of a DaemonSet";
  }
  if (!totals.complete) total = totals.largest ? "unknown; at least " + total : "unknown";
  std::vector<std::string> lines{"Total demand: " + total};
  if (totals.at_maximum != totals.total)
    lines.push_back("At the autoscalers' maximum: " + gpu_total_text(totals.at_maximum, are_gpus));
  if (totals.total.memory.value > 0) {
    lines.push_back("With a whole device for each slice: " +
                    counted(totals.total.whole_devices + totals.total.slices, are_gpus ? "GPU" : "device"));
  }
  if (const auto& largest = totals.largest) {
    lines.push_back(fmt::format("Largest pod: {} on one node ({}/{})", gpu_ask_text(*largest, 1),
                                largest->demand->workload.ns, display_name(*largest->demand)));
  }
  return lines;
}

Json gpu_total_json(const GpuTotal& total) {
  return {{"wholeDevices", total.whole_devices}, {"slices", total.slices}, {"memoryMiB", total.memory.value}};
}

Json gpu_ask_json(const GpuAsk& ask) {
  constexpr std::array forms{"none", "devices", "memory", "unknown"};  // in the enum's order
  const Demand& demand = *ask.demand;
  Json json{{"namespace", demand.workload.ns},
            {"name", display_name(demand)},
            {"kind", demand.workload.kind},
            {"replicas", demand.replicas},
            {"maxReplicas", demand.max_replicas ? Json(*demand.max_replicas) : Json()},
            {"perNode", demand.per_node},
            {"suspended", demand.suspended},
            {"demand", forms.at(static_cast<std::size_t>(ask.form))},
            {"resource", ask.resource.empty() ? Json() : Json(ask.resource)},
            {"unitsPerPod", ask.form == GpuAsk::Form::unknown ? Json() : Json(ask.units_per_pod)},
            {"memoryMiB", ask.form == GpuAsk::Form::memory ? Json(ask.memory_per_pod.value) : Json()},
            {"file", demand.where.file},
            {"line", demand.where.line}};
  if (ask.fraction > 0) json["fraction"] = ask.fraction;
  if (!ask.shared_claims.empty()) json["sharedClaims"] = ask.shared_claims;
  if (!demand.other_stages.empty()) json["replicasAtOtherStages"] = demand.other_stages;
  return json;
}

}  // namespace

Json demand_json(const DemandTotals& totals) {
  Json json = new_document();
  json["complete"] = totals.complete;
  json["total"] = gpu_total_json(totals.total);
  json["atMaximum"] = gpu_total_json(totals.at_maximum);
  json["perNode"] = gpu_total_json(totals.per_node);
  json["largestPod"] = totals.largest ? gpu_ask_json(*totals.largest) : Json();
  json["workloads"] = Json::array();
  for (const GpuAsk& ask : totals.asks) json["workloads"].push_back(gpu_ask_json(ask));
  json["findings"] = findings_json(totals.findings);
  return json;
}

Page demand_page(const DemandTotals& totals, const Screen& screen) {
  Page page;
  page.add(demand_table(totals, screen.wide));
  page.add(List{.items = demand_summary(totals), .marked = false});
  page.add(Findings{totals.findings});
  return page;
}

}  // namespace gpupool::report
