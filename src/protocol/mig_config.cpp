#include "protocol/mig_config.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "model/names.hpp"

namespace gpupool::protocol {

MigEntry disabled_entry() { return {MigItem{}}; }

MigEntry entry_for(const std::vector<CardLayout>& cards) {
  MigEntry entry;
  for (const AlikeCards& alike : group_alike(cards))
    entry.push_back({.devices = alike.indexes, .enabled = !alike.slices.empty(), .slices = alike.slices});
  return entry;
}

std::string entry_name(std::string_view node, std::string_view nonce) {
  constexpr std::size_t longest_label = 63;
  const std::size_t room = longest_label - our_entry_prefix.size() - nonce.size() - 1;
  if (node.size() <= room) return fmt::format("{}{}-{}", our_entry_prefix, node, nonce);
  const std::string hash = short_hash(node);
  return fmt::format("{}{}-{}-{}", our_entry_prefix, node.substr(0, room - hash.size() - 1), hash, nonce);
}

Geometry geometry_of(const std::vector<CardLayout>& cards) {
  Geometry geometry;
  for (const CardLayout& card : cards) {
    if (card.empty()) ++geometry.whole;
    for (const auto& [profile, count] : card) {
      std::string spelled = profile;
      std::ranges::replace(spelled, '+', '.');
      if (count > 0) geometry.slices[spelled] += count;
    }
  }
  return geometry;
}

std::optional<Geometry> geometry_of(const MigEntry& entry, const Node& node) {
  constexpr std::int64_t most_cards = 1024;
  const auto count = parse_integer(value_of(node.labels, names::gpu_count));
  if (!count || *count < 1 || *count > most_cards) return std::nullopt;
  if (std::ranges::any_of(entry, [](const MigItem& item) { return !item.device_filter.empty(); })) return std::nullopt;
  std::vector<CardLayout> cards;
  for (int index = 0; index < *count; ++index) {
    const auto covers = [&](const MigItem& item) {
      return !item.devices || std::ranges::count(*item.devices, index) > 0;
    };
    const auto item = std::ranges::find_if(entry, covers);
    if (item == entry.end()) return std::nullopt;
    if (!item->enabled || !item->slices.empty()) cards.push_back(item->slices);
  }
  return geometry_of(cards);
}

Geometry advertised_by(const Node& node) {
  Geometry geometry;
  for (const auto& [resource, units] : node.allocatable) {
    if (units <= 0) continue;
    if (const auto profile = mig_profile_of(resource)) geometry.slices[*profile] += units;
    // Capacity still counts an unhealthy card, which is whole all the same.
    if (resource == names::nvidia_gpu) geometry.whole = std::max(units, amount_of(node.capacity, resource));
  }
  return geometry;
}

std::string to_string(const Geometry& geometry) {
  std::vector<std::string> parts;
  parts.reserve(geometry.slices.size() + 1);
  for (const auto& [profile, count] : geometry.slices) parts.push_back(fmt::format("{} x {}", count, profile));
  if (geometry.whole > 0) parts.push_back(fmt::format("{} whole", geometry.whole));
  return parts.empty() ? "nothing" : join(parts, ", ");
}

}  // namespace gpupool::protocol
