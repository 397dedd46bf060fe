#include <algorithm>

#include "ask/usage_rows.hpp"

namespace gpupool {
namespace {

// Other machines may have the rest of each card, so the physical cards cannot be counted from here.
void count_as_parts(NodeUsage& usage, const Cards& cards) {
  usage.cards = {.uncounted_nodes = 1};
  for (UsageRow& row : usage.rows) {
    if (row.unit.is_own_device) continue;
    for (Holder& holder : row.holders) {
      if (holder.cards) *holder.cards /= static_cast<double>(cards.parts_per_card);
      if (cards.parts_per_card == 1) holder.cards.reset();
    }
    if (row.unit.kind != UnitKind::whole) continue;
    row.unit.kind = UnitKind::shared;
    row.unit.replicas = cards.parts_per_card;
  }
}

// A device is held as soon as one of its cores is.
void count_under_one_name(NodeUsage& usage, const NodeState& state, std::int64_t devices) {
  std::int64_t each = 1;
  std::int64_t used = 0;
  std::int64_t free = devices;
  for (const UsageRow& row : usage.rows) {
    if (row.unit.counted_in.empty()) continue;
    each = row.unit.weight * row.unit.replicas;
    used += std::min<std::int64_t>(row.used, 1 << 24) * row.unit.weight;
    if (state.units.contains(row.resource)) free = std::min(free, row.free / row.unit.replicas);
  }
  const std::int64_t held = std::min(divide_up(used, each), devices);
  free = usage.takes_pods && !state.units.empty() ? std::min(free, devices - held) : 0;
  usage.cards = {.held = held, .free = free, .stranded = devices - held - free};
}

}  // namespace

void recount_cards(NodeUsage& usage, const NodeState& state) {
  const auto has_other_names = [](const UsageRow& row) { return !row.unit.counted_in.empty(); };
  if (state.cards.are_parts) count_as_parts(usage, state.cards);
  if (state.cards.count && std::ranges::any_of(usage.rows, has_other_names))
    count_under_one_name(usage, state, *state.cards.count);
}

}  // namespace gpupool
