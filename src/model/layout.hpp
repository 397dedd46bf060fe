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

}  // namespace gpupool
