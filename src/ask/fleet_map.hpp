// The fleet card by card, to be drawn.
//
// A device plugin tells how many units each pod holds, and not which. So `usage` counts, and this lays those counts
// out: each node gets exactly the cards of its tally, and a holder that nothing locates goes where there is room.
#pragma once

#include "ask/usage.hpp"

namespace gpupool {

enum class MapState { held, sliced, shared, free, stranded, unknown };
[[nodiscard]] std::string_view to_string(MapState state);

struct MapHolder {
  const Holder* holder = nullptr;
  std::optional<std::size_t> row;  // of its node; none for one that holds no unit
  bool is_located = false;         // the cluster tells which cards it is on
};

// A whole card, a slice or a share.
struct MapPart {
  MapState state = MapState::held;  // or free, or stranded
  double size = 1;                  // of the card
  std::optional<std::size_t> row;
  std::optional<std::size_t> holder;  // none where it is free, or held by one that is not listed
};

struct MapCard {
  MapState state = MapState::unknown;
  std::int64_t count = 1;  // of cards just like this
  std::string id;          // where the cluster has one
  std::vector<MapPart> parts;
};

struct MapNode {
  const NodeUsage* usage = nullptr;
  std::vector<MapHolder> holders;
  std::vector<MapCard> cards;
};

// Points into the usage that it is made from.
struct FleetMap {
  const Usage* usage = nullptr;
  Time as_of;
  std::vector<MapNode> nodes;
};

[[nodiscard]] FleetMap fleet_map_of(const Usage& usage, const MigCatalog& catalog, Time as_of);

}  // namespace gpupool
