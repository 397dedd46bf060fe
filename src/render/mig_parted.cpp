#include "render/mig_parted.hpp"

#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace gpupool::render {

Json mig_parted_entry(const NodeLayout& layout) {
  Json entry = Json::array();
  for (const AlikeCards& alike : group_alike(layout.cards)) {
    entry.push_back({{"devices", alike.indexes}, {"mig-enabled", !alike.slices.empty()}});
    if (!alike.slices.empty()) entry.back()["mig-devices"] = alike.slices;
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
