#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "report/findings.hpp"
#include "report/usage.hpp"

namespace gpupool::report {
namespace {

template <class Items, class Convert>
Json usage_list(const Items& items, const Convert& convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

Json usage_owner_json(const ObjectRef& owner) { return {{"kind", owner.kind}, {"name", owner.name}}; }

Json usage_taints_json(const std::vector<Taint>& taints) {
  return usage_list(taints, [](const Taint& taint) { return to_string(taint); });
}

Json usage_product_json(const std::string& product) { return product.empty() ? Json() : Json(product); }

Json holder_json(const Holder& holder) {
  Json entry{{"namespace", holder.ns},
             {"pod", holder.pod},
             {"units", holder.units},
             {"owner", usage_owner_json(holder.owner)}};
  if (holder.created) entry["created"] = format_time(*holder.created);
  if (!holder.state.empty()) entry["state"] = holder.state;
  if (!holder.claim.empty()) entry["claim"] = holder.claim;
  if (!holder.devices.empty()) entry["devices"] = holder.devices;
  if (holder.memory) entry["memoryMiB"] = holder.memory->value;
  if (holder.idle) entry["idleSeconds"] = whole_seconds(*holder.idle);
  return entry;
}

Json usage_row_json(const NodeUsage& node, const UsageRow& row) {
  Json entry{{"name", node.name},        {"resource", row.resource},       {"kind", to_string(row.unit.kind)},
             {"capacity", row.capacity}, {"allocatable", row.allocatable}, {"used", row.used},
             {"free", row.free}};
  entry["holders"] = usage_list(row.holders, holder_json);
  entry["model"] = usage_product_json(node.product);
  if (!row.unit.profile.empty()) entry["profile"] = row.unit.profile;
  if (row.unit.replicas > 1) entry["replicas"] = row.unit.replicas;
  if (row.unit.memory) entry["unitMemoryMiB"] = row.unit.memory->value;
  if (row.dra) entry["dra"] = true;
  if (!node.driver_version.empty()) entry["driverVersion"] = node.driver_version;
  if (!node.reached_from.empty()) entry["reachedFrom"] = node.reached_from;
  entry["takesPods"] = node.takes_pods;
  entry["status"] = node.status;
  entry["taints"] = usage_taints_json(node.taints);
  return entry;
}

Json card_holder_json(const CardHolder& holder) {
  Json entry{{"namespace", holder.ns}, {"pod", holder.pod}, {"part", std::round(holder.part * 1e4) / 1e4}};
  if (holder.memory) entry["memoryMiB"] = holder.memory->value;
  if (holder.cores > 0) entry["cores"] = holder.cores;
  if (holder.is_reservation) entry["reservation"] = true;
  return entry;
}

Json shared_cards_json(const Usage& usage) {
  Json cards = Json::array();
  for (const NodeUsage& node : usage.nodes) {
    for (std::size_t index = 0; index < node.shared_cards.size(); ++index) {
      const CardUsage& card = node.shared_cards[index];
      Json entry{{"node", node.name},
                 {"index", index},
                 {"id", card.id.empty() ? Json() : Json(card.id)},
                 {"layer", node.layer},
                 {"state", to_string(card.state)},
                 {"partGiven", std::round(card.part_given * 1e4) / 1e4}};
      if (card.memory) entry.update({{"memoryMiB", card.memory->value}, {"memoryGivenMiB", card.memory_given->value}});
      if (card.cores > 0) entry.update({{"cores", card.cores}, {"coresGiven", card.cores_given}});
      entry["holders"] = usage_list(card.holders, card_holder_json);
      cards.push_back(std::move(entry));
    }
  }
  return cards;
}

Json model_usage_json(const ModelUsage& model) {
  return {{"model", usage_product_json(model.product)},
          {"nodes", model.nodes},
          {"cards", card_tally_json(model.cards)},
          {"mostFreeTogether", model.most_together}};
}

Json waiting_pod_json(const WaitingPod& pod) {
  Json entry{
      {"namespace", pod.ns}, {"pod", pod.name}, {"owner", usage_owner_json(pod.owner)}, {"wants", Json::object()}};
  for (const auto& [resource, units] : pod.wants) entry["wants"][resource] = units;
  if (pod.created) entry["created"] = format_time(*pod.created);
  return entry;
}

Json holder_group_json(const HolderGroup& group) {
  Json entry{{"namespace", group.owner.ns}};
  if (!group.owner.kind.empty()) entry.update(usage_owner_json(group.owner));
  entry["pods"] = group.pods;
  entry["cards"] = std::round(group.cards * 100) / 100;
  entry["cardsComplete"] = group.cards_complete;
  entry["holds"] = usage_list(group.units, [](const auto& held) {
    return Json{{"resource", held.first.first}, {"kind", to_string(held.first.second)}, {"units", held.second}};
  });
  entry["waitingPods"] = group.waiting;
  if (group.idle) entry["idleSeconds"] = whole_seconds(*group.idle);
  return entry;
}

}  // namespace

Json card_tally_json(const CardTally& cards) {
  return {{"total", cards.total()},   {"held", cards.held},
          {"sliced", cards.sliced},   {"shared", cards.shared},
          {"free", cards.free},       {"stranded", cards.stranded},
          {"unknown", cards.unknown}, {"uncountedNodes", cards.uncounted_nodes}};
}

std::optional<UsageView> usage_view_named(std::string_view name) {
  constexpr std::string_view names[] = {"node", "model", "namespace", "workload"};
  const auto* found = std::ranges::find(names, name);
  return found == std::end(names) ? std::nullopt : std::optional(static_cast<UsageView>(found - names));
}

Json largest_pod_json(const LargestPod& pod) {
  Json entry{{"resource", pod.resource}, {"kind", to_string(pod.kind)}, {"units", pod.units}, {"node", pod.node}};
  if (pod.left.contains("cpu")) entry["cpuMillis"] = amount_of(pod.left, "cpu");
  if (pod.left.contains("memory")) entry["memoryMiB"] = amount_of(pod.left, "memory") / bytes_per_mebibyte;
  entry["taints"] = usage_taints_json(pod.taints);
  return entry;
}

Json usage_json(const Usage& usage, UsageView view) {
  Json rows = Json::array();
  Json uncounted = Json::array();
  for (const NodeUsage& node : usage.nodes) {
    for (const UsageRow& row : node.rows) rows.push_back(usage_row_json(node, row));
    for (const Holder& holder : node.uncounted) {
      uncounted.push_back(holder_json(holder));
      uncounted.back()["node"] = node.name;
    }
  }
  Json document = new_document();
  // The large lists are filled last: an ordered object copies its members as it grows.
  document["nodes"] = nullptr;
  document["cards"] = card_tally_json(usage.cards);
  document["models"] = usage_list(usage.models, model_usage_json);
  if (view == UsageView::namespaces)
    document["namespaces"] = usage_list(group_holders(usage, GroupBy::namespaces), holder_group_json);
  if (view == UsageView::workloads)
    document["workloads"] = usage_list(group_holders(usage, GroupBy::workloads), holder_group_json);
  document["largestPods"] = usage_list(usage.largest, largest_pod_json);
  document["waiting"] = usage_list(usage.waiting, waiting_pod_json);
  document["uncountedHolders"] = std::move(uncounted);
  if (Json cards = shared_cards_json(usage); !cards.empty()) document["sharedCards"] = std::move(cards);
  document["findings"] = findings_json(usage.findings);
  document["nodes"] = std::move(rows);
  return document;
}

}  // namespace gpupool::report
