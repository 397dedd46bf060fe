#include "render/mig_parted.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace gpupool::render {

Json mig_parted_entry(const NodeLayout& layout) {
  Json entry = Json::array();
  std::vector<CardLayout> listed;  // one for each item of the entry
  for (std::size_t index = 0; index < layout.cards.size(); ++index) {
    CardLayout card = layout.cards[index];
    std::erase_if(card, [](const auto& slices) { return slices.second <= 0; });
    const auto item = static_cast<std::size_t>(std::ranges::find(listed, card) - listed.begin());
    if (item == listed.size()) {
      entry.push_back({{"devices", Json::array()}, {"mig-enabled", !card.empty()}});
      if (!card.empty()) entry.back()["mig-devices"] = card;
      listed.push_back(card);
    }
    entry[item]["devices"].push_back(index);
  }
  return entry;
}

Json mig_disabled_entry() { return Json::array({{{"devices", "all"}, {"mig-enabled", false}}}); }

std::string mig_entry_name(const NodeLayout& layout) {
  const std::string geometry = mig_parted_entry(layout).dump();
  // Two hashes, as a collision would cut a node to another's layout.
  return "gpupool-" + short_hash(geometry) + short_hash(std::string(geometry.rbegin(), geometry.rend()));
}

Json mig_parted_config(std::span<const NodeLayout> layouts) {
  Json entries = {{"all-disabled", mig_disabled_entry()}};
  for (const NodeLayout& layout : layouts) entries[mig_entry_name(layout)] = mig_parted_entry(layout);
  return {{"version", "v1"}, {"mig-configs", entries}};
}

}  // namespace gpupool::render
