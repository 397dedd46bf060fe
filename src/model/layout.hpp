#pragma once

#include <map>
#include <string>
#include <vector>

namespace gpupool {

// Profile name to instances. A card with none stays whole.
using CardLayout = std::map<std::string, int>;

// Every card of a node that is to be recut, by index.
struct NodeLayout {
  std::string node;
  std::string model;  // the catalog's id
  std::vector<CardLayout> cards;
  bool operator==(const NodeLayout&) const = default;
};

// Cards that are cut alike, as one item of a mig-parted entry lists them.
struct AlikeCards {
  CardLayout slices;  // without profiles that have no instance
  std::vector<int> indexes;
};
// Every card once, whole ones too, in the order of each group's first card.
[[nodiscard]] std::vector<AlikeCards> group_alike(const std::vector<CardLayout>& cards);

}  // namespace gpupool
