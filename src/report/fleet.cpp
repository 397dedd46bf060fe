#include "report/fleet.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "report/findings.hpp"
#include "report/usage.hpp"

namespace gpupool::report {
namespace {

double to_four_places(double value) { return std::round(value * 1e4) / 1e4; }

// Numbers the workloads in the order in which they are met. One whose pods are of two teams has two numbers.
class WorkloadList {
 public:
  std::size_t index_of(const ObjectRef& owner, const std::string& team) {
    const auto [entry, is_new] = indexes_.try_emplace({owner.ns, owner.name, owner.kind, team}, entries_.size());
    if (is_new) entries_.push_back({&owner, &team});
    return entry->second;
  }

  void add_waiting(const WaitingPod& pod) {
    Entry& entry = entries_[index_of(pod.owner, pod.team)];
    if (entry.waiting++ == 0 || (pod.created && (!entry.oldest->created || pod.created < entry.oldest->created)))
      entry.oldest = &pod;
  }

  [[nodiscard]] Json json() const {
    Json list = Json::array();
    for (const Entry& entry : entries_) {
      Json& workload = list.emplace_back(Json::object());
      workload["namespace"] = entry.owner->ns;
      workload["kind"] = entry.owner->kind;
      workload["name"] = entry.owner->name;
      workload["team"] = *entry.team;
      if (entry.waiting == 0) continue;
      workload["waitingPods"] = entry.waiting;
      if (entry.oldest->created) workload["waitingSince"] = format_time(*entry.oldest->created);
      for (const auto& [resource, units] : entry.oldest->wants) workload["wants"][resource] = units;
    }
    return list;
  }

 private:
  struct Entry {
    const ObjectRef* owner;
    const std::string* team;
    std::int64_t waiting = 0;
    const WaitingPod* oldest = nullptr;
  };
  std::map<std::array<std::string_view, 4>, std::size_t> indexes_;
  std::vector<Entry> entries_;
};

Json map_holder_json(const MapHolder& entry, WorkloadList& workloads) {
  const Holder& holder = *entry.holder;
  Json json = Json::object();
  json["workload"] = workloads.index_of(holder.owner, holder.team);
  json["pod"] = holder.pod;
  json["units"] = holder.units;
  if (entry.row) json["resource"] = *entry.row;
  if (holder.cards) json["cards"] = to_four_places(*holder.cards);
  if (holder.created) json["created"] = format_time(*holder.created);
  if (!holder.state.empty()) json["state"] = holder.state;
  if (!holder.claim.empty()) json["claim"] = holder.claim;
  if (!holder.devices.empty()) json["devices"] = holder.devices;
  if (holder.memory) json["memoryMiB"] = holder.memory->value;
  if (holder.idle) json["idleSeconds"] = whole_seconds(*holder.idle);
  if (entry.is_located) json["located"] = true;
  return json;
}

Json map_card_json(const MapCard& card) {
  Json json = Json::object();
  json["state"] = to_string(card.state);
  if (card.count != 1) json["count"] = card.count;
  if (!card.id.empty()) json["id"] = card.id;
  for (const MapPart& part : card.parts) {
    Json& entry = json["parts"].emplace_back(Json::object());
    if (part.state != MapState::held) entry["state"] = to_string(part.state);
    if (part.size != 1) entry["size"] = to_four_places(part.size);
    if (part.row && card.state != MapState::held) entry["resource"] = *part.row;
    if (part.holder) entry["holder"] = *part.holder;
  }
  return json;
}

Json map_resource_json(const UsageRow& row) {
  Json json = Json::object();
  json["name"] = row.resource;
  json["kind"] = to_string(row.unit.kind);
  if (!row.unit.profile.empty()) json["profile"] = row.unit.profile;
  json["capacity"] = row.capacity;
  json["used"] = row.used;
  json["free"] = row.free;
  return json;
}

Json map_node_json(const MapNode& node, WorkloadList& workloads) {
  const NodeUsage& usage = *node.usage;
  Json json = Json::object();
  // An ordered object copies its members as it grows.
  json.get_ref<Json::object_t&>().reserve(13);
  json["name"] = usage.name;
  json["model"] = usage.product;
  if (!usage.status.empty()) json["status"] = usage.status;
  for (const Taint& taint : usage.taints) json["taints"].push_back(to_string(taint));
  if (!usage.takes_pods) json["closed"] = true;
  if (usage.cards.uncounted_nodes > 0) json["uncounted"] = true;
  if (usage.left.contains("cpu")) json["cpuMillis"] = amount_of(usage.left, "cpu");
  if (usage.left.contains("memory")) json["memoryMiB"] = amount_of(usage.left, "memory") / bytes_per_mebibyte;
  if (!usage.driver_version.empty()) json["driver"] = usage.driver_version;
  if (!usage.layer.empty()) json["layer"] = usage.layer;
  Json& resources = json["resources"] = Json::array();
  for (const UsageRow& row : usage.rows) resources.push_back(map_resource_json(row));
  Json& holders = json["holders"] = Json::array();
  for (const MapHolder& holder : node.holders) holders.push_back(map_holder_json(holder, workloads));
  Json& cards = json["cards"] = Json::array();
  for (const MapCard& card : node.cards) cards.push_back(map_card_json(card));
  return json;
}

std::string dense_text(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace

std::string fleet_text(const FleetMap& map) {
  const Usage& usage = *map.usage;
  WorkloadList workloads;
  // Node by node, since the whole as one tree would take ten times the memory.
  std::string nodes;
  for (const MapNode& node : map.nodes) {
    if (!nodes.empty()) nodes += ',';
    nodes += dense_text(map_node_json(node, workloads));
  }
  for (const WaitingPod& pod : usage.waiting) workloads.add_waiting(pod);
  Json document = new_document();
  document["asOf"] = format_time(map.as_of);
  document["teamLabel"] = usage.team_label.empty() ? Json() : Json(usage.team_label);
  document["measured"] = usage.measured;
  document["cards"] = card_tally_json(usage.cards);
  document["largestPods"] = Json::array();
  for (const LargestPod& pod : usage.largest) document["largestPods"].push_back(largest_pod_json(pod));
  document["workloads"] = workloads.json();
  std::string text = dense_text(document);
  text.pop_back();
  return text + R"(,"nodes":[)" + nodes + "]}\n";
}

}  // namespace gpupool::report
