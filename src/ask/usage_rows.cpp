#include "ask/usage_rows.hpp"

#include <algorithm>
#include <set>

#include "rules/gpu_units.hpp"

namespace gpupool {
namespace {

bool row_is_sliced(const UsageRow& row) { return row.unit.kind == UnitKind::mig || !row.unit.profile.empty(); }

// Takes the rows in turn, each claiming its cards from those that the labels count.
CardTally tally_plugin_cards(const std::vector<UsageRow>& rows, std::optional<std::int64_t> count, bool takes_pods) {
  const bool any_offered = std::ranges::any_of(rows, [](const UsageRow& row) { return row.allocatable > 0; });
  CardTally cards;
  bool sliced = false;
  bool shared = false;
  bool unexplained = false;
  for (const UsageRow& row : rows) {
    if (row.allocatable == 0 && row.used == 0 && (any_offered || row.unit.kind == UnitKind::unknown))
      continue;  // a leftover
    if (row.unit.kind == UnitKind::whole) {
      const std::int64_t present = std::min<std::int64_t>(std::max(row.capacity, row.allocatable), 1 << 24);
      const std::int64_t held = std::min(row.used, count.value_or(present));
      const std::int64_t free = takes_pods ? std::min(row.free, present) : 0;
      cards += {.held = held, .free = free, .stranded = std::max<std::int64_t>(present - held - free, 0)};
    } else if (row_is_sliced(row)) {
      sliced = true;
    } else if (row.unit.kind == UnitKind::unknown) {
      unexplained = true;
    } else {
      shared = true;
      if (row.unit.replicas > 1)
        cards.shared += std::min<std::int64_t>(divide_up(row.capacity, row.unit.replicas), 1 << 24);
    }
  }
  if (!count) {
    cards.uncounted_nodes = sliced || unexplained || cards.total() == 0 ? 1 : 0;
    return cards;
  }
  // Two plugins can offer the same cards; they are there only once, and not free while the other may have them.
  for (std::int64_t* state : {&cards.free, &cards.stranded, &cards.shared}) {
    *state -= std::clamp<std::int64_t>(cards.total() - *count, 0, *state);
  }
  const std::int64_t rest = std::max<std::int64_t>(*count - cards.total(), 0);
  (unexplained ? cards.unknown : sliced ? cards.sliced : shared ? cards.shared : cards.stranded) += rest;
  return cards;
}

}  // namespace

std::optional<double> card_part_of(const Unit& unit, const GpuModel* model) {
  const bool is_share = unit.kind != UnitKind::whole && unit.kind != UnitKind::mig;
  if (unit.kind == UnitKind::unknown || (is_share && unit.replicas == 1)) return std::nullopt;
  const double part = 1.0 / static_cast<double>(unit.replicas);
  if (unit.profile.empty()) return unit.kind == UnitKind::mig ? std::nullopt : std::optional(part);
  const MigProfile* profile = model == nullptr ? nullptr : find_profile(*model, unit.profile);
  if (profile == nullptr) return std::nullopt;
  return part * profile->compute_slices / model->compute_slices;
}

const Pod* find_pod(const Snapshot& cluster, const std::string& ns, const std::string& name) {
  const std::vector<Pod>& pods = observed_pods(cluster);
  const auto found =
      std::ranges::lower_bound(pods, std::tie(ns, name), {}, [](const Pod& pod) { return std::tie(pod.ns, pod.name); });
  return found != pods.end() && found->ns == ns && found->name == name ? &*found : nullptr;
}

Holder holder_of(const Pod& pod, const Owners& owners) {
  return {.ns = pod.ns,
          .pod = pod.name,
          .owner = owners.chain(pod).back(),
          .created = pod.created,
          .state = pod.terminating                    ? "terminating"
                   : pod.phase == Pod::Phase::pending ? "pending"
                                                      : ""};
}

CardTally add_plugin_rows(NodeUsage& usage, const ClusterState& cluster, const NodeState& state) {
  const Node& node = *state.node;
  const Occupancy& occupancy = state.held;
  std::set<std::string> resources;
  for (const Resources* amounts : {&node.capacity, &node.allocatable, &occupancy.requested}) {
    for (const auto& [name, amount] : *amounts) {
      // A DRA driver can serve a limit that the node does not advertise; the pod's claim already has its row.
      const bool served_by_claim = amounts == &occupancy.requested && !usage.rows.empty();
      if (amount > 0 && is_gpu_resource(name) && !served_by_claim) resources.insert(name);
    }
  }
  const Cards& cards = state.cards;
  std::vector<UsageRow> rows;
  for (const std::string& resource : resources) {
    UsageRow& row = rows.emplace_back(UsageRow{.resource = resource,
                                               .unit = classify_unit(node, resource, cards),
                                               .capacity = amount_of(node.capacity, resource),
                                               .allocatable = amount_of(node.allocatable, resource),
                                               .used = amount_of(occupancy.requested, resource)});
    row.free = state.left(resource);
    row.most_for_one_pod = rules::largest_request(state, resource);
  }
  for (const Pod* pod : occupancy.gpu_holders) {
    const Resources requests = requests_of(pod->spec);
    for (UsageRow& row : rows) {
      if (amount_of(requests, row.resource) <= 0) continue;
      Holder& holder = row.holders.emplace_back(holder_of(*pod, cluster.owners()));
      holder.units = amount_of(requests, row.resource);
      if (const auto part = card_part_of(row.unit, cards.model))
        holder.cards = *part * static_cast<double>(holder.units);
    }
  }
  const CardTally tally = tally_plugin_cards(rows, cards.count, usage.takes_pods && !state.is_changing);
  std::ranges::move(rows, std::back_inserter(usage.rows));
  if (!cards.product.empty()) usage.product = cards.product;
  return tally;
}

}  // namespace gpupool
