#include "cluster/recut.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cluster/closure.hpp"

namespace gpupool {
namespace {

using cause::NotRecut;

constexpr std::int64_t most_cards_to_recut = 64;

void add_hardware_reasons(const NodeState& node, std::vector<NotRecut>& reasons) {
  using enum NotRecut::Reason;
  const Labels& labels = node.node->labels;
  const Cards& cards = node.cards;
  for (const auto& [resource, unit] : node.units) {
    if (!counts_as_card(unit.kind) && unit.kind != UnitKind::mig)
      reasons.push_back({shared, resource, to_string(unit.kind)});
    // Its layer does the cutting.
    if (unit.by_card) reasons.push_back({shared, resource, to_string(UnitKind::shared)});
  }
  if (!labels.contains(names::gpu_product) || !labels.contains(names::gpu_count)) reasons.push_back({no_labels});
  if (value_of(labels, names::mig_capable) == "false") reasons.push_back({no_mig, cards.product});
  if (cards.is_other_part)
    reasons.push_back(
        {.reason = other_memory, .name = cards.product, .found = cards.memory.value_or(Mebibytes{}).value});
  if (cards.model == nullptr) reasons.push_back({unknown_model, cards.product});
  if (const std::string_view set = value_of(labels, names::mig_strategy); set != "mixed")
    reasons.push_back({strategy, std::string(set)});
  if (!node.devices.devices.empty()) reasons.push_back({dra});
  if (!cards.count || cards.count > most_cards_to_recut) reasons.push_back({no_card_count});
}

void add_reasons_of_the_moment(const NodeState& node, std::vector<NotRecut>& reasons) {
  using enum NotRecut::Reason;
  std::vector<std::string> holders;
  for (const Pod* pod : node.held.gpu_holders) holders.push_back(pod->ns + "/" + pod->name);
  for (const Pod* pod : node.nominees) {
    const auto is_gpu = [](const auto& request) { return is_gpu_resource(request.first); };
    if (std::ranges::any_of(requests_of(pod->spec), is_gpu))
      holders.push_back(pod->ns + "/" + pod->name + " (nominated)");
  }
  if (!holders.empty()) reasons.push_back({busy, abridged(holders, 3)});
  if (node.node->cordoned) reasons.push_back({cordoned});
  if (node.node->ready == false) reasons.push_back({not_ready});
  if (const Taint* taint = closing_taint(*node.node)) reasons.push_back({closed, taint->key});
  if (node.is_changing) reasons.push_back({changing});
  const std::int64_t whole = amount_of(node.node->allocatable, names::nvidia_gpu);
  if (has_slices(node)) {
    reasons.push_back({cut_already});
  } else if (whole != node.cards.count.value_or(whole)) {
    reasons.push_back({.reason = short_of_cards, .expected = *node.cards.count, .found = whole});
  }
}

}  // namespace

bool is_owned_by(const Node& node, std::string_view flow_id) {
  return !flow_id.empty() && value_of(node.labels, names::owner) == flow_id;
}

std::optional<NotRecut> other_owner(const Node& node, std::string_view flow_id) {
  if (const auto flow = node.labels.find(names::videoflow_owner); flow != node.labels.end())
    return NotRecut{NotRecut::Reason::videoflow_owns_it, flow->second};
  if (const auto flow = node.labels.find(names::owner); flow != node.labels.end() && !is_owned_by(node, flow_id))
    return NotRecut{NotRecut::Reason::flow_owns_it, flow->second};
  return std::nullopt;
}

bool has_slices(const NodeState& node) {
  return std::ranges::any_of(
      node.units, [](const auto& entry) { return entry.second.kind == UnitKind::mig || mig_profile_of(entry.first); });
}

std::optional<NotRecut> why_not_recut(const NodeState& node, std::string_view flow_id,
                                      std::initializer_list<NotRecut::Reason> seen_to) {
  std::vector<NotRecut> reasons;
  if (auto owner = other_owner(*node.node, flow_id)) reasons.push_back(std::move(*owner));
  add_hardware_reasons(node, reasons);
  add_reasons_of_the_moment(node, reasons);
  const auto stands =
      std::ranges::find_if(reasons, [&](const NotRecut& one) { return std::ranges::count(seen_to, one.reason) == 0; });
  return stands == reasons.end() ? std::nullopt : std::optional(std::move(*stands));
}

change::Recut uncut(const ClusterState& cluster, std::size_t node) {
  return {node, std::vector<CardLayout>(static_cast<std::size_t>(cluster.node(node).cards.count.value_or(0)))};
}

}  // namespace gpupool
