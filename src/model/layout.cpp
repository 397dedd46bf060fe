#include "model/layout.hpp"

#include <algorithm>

namespace gpupool {

std::vector<AlikeCards> group_alike(const std::vector<CardLayout>& cards) {
  std::vector<AlikeCards> groups;
  int index = 0;
  for (CardLayout slices : cards) {
    std::erase_if(slices, [](const auto& profile) { return profile.second <= 0; });
    auto group = std::ranges::find(groups, slices, &AlikeCards::slices);
    if (group == groups.end()) group = groups.insert(group, {.slices = std::move(slices)});
    group->indexes.push_back(index++);
  }
  return groups;
}

}  // namespace gpupool
