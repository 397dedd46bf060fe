#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "mig/catalog.hpp"
#include "model/snapshot.hpp"

namespace gpupool {

enum class UnitKind { whole, mig, time_sliced, mps, shared, unknown };
// As in JSON: "time-sliced".
[[nodiscard]] std::string_view to_string(UnitKind kind);
// Whole, or not known to be less. Only such units add up to a larger device.
[[nodiscard]] inline bool counts_as_card(UnitKind kind) { return kind == UnitKind::whole || kind == UnitKind::unknown; }

// What one unit of a GPU resource is on one node.
struct Unit {
  // Whether a pod can have several shares.
  enum class Several : std::uint8_t { no, yes, as_its_layer_decides };

  UnitKind kind = UnitKind::unknown;
  std::string profile;              // where it is a MIG slice, or a share of one
  std::int64_t replicas = 1;        // units to one card or slice
  std::optional<Mebibytes> memory;  // what one unit offers: for a share, the device's memory over its replicas
  bool memory_estimated = false;
  std::string doubt;           // why the kind is unknown, as a clause: "it has no GPU feature labels"
  bool is_own_device = false;  // a part that is a device of its own, as a vGPU is, so a pod can have several
  // Where several names stand for the same devices: the finest of them, and how many of its units this one takes.
  std::string counted_in;
  std::int64_t weight = 1;
  bool by_card = false;  // a sharing layer hands it out, and the node's `CardAccount` says what is left
  Several several = Several::no;
};
[[nodiscard]] inline bool is_device(const Unit& unit) { return counts_as_card(unit.kind) || unit.is_own_device; }
[[nodiscard]] inline bool comes_in_numbers(const Unit& unit) {
  return is_device(unit) || unit.by_card || unit.several != Unit::Several::no;
}
[[nodiscard]] Unit classify_unit(const Node& node, std::string_view resource, const MigCatalog& catalog);

// The physical cards of a node, as far as its labels prove them.
struct Cards {
  std::string product;  // without -SHARED and -MIG-…; empty when nothing names it
  std::optional<std::int64_t> count;
  std::optional<Mebibytes> memory;
  const GpuModel* model = nullptr;  // points into the catalog
  bool is_other_part = false;       // the catalog has its name, and nothing shows that it has that model's memory
  // On a virtual machine each may be a part of a physical card. `count` and `memory` are then those of the parts.
  bool are_parts = false;
  std::int64_t parts_per_card = 1;  // stays 1 where it is not known
};
[[nodiscard]] Cards cards_of(const Node& node, const MigCatalog& catalog);
// For a caller that has the node's cards already.
[[nodiscard]] Unit classify_unit(const Node& node, std::string_view resource, const Cards& cards);

// Advertises a GPU resource, even at zero, or has a label or an instance type that says it has a GPU.
[[nodiscard]] bool is_gpu_node(const Node& node);

// Asks for a part of a card through HAMi, KAI or the like, with or without a GPU limit.
[[nodiscard]] bool shares_through_layer(const Pod& pod);

// What the pods bound to a node hold there. Points into the snapshot.
struct Occupancy {
  Resources requested;  // "pods" included
  std::vector<const Pod*> pods;
  std::vector<const Pod*> gpu_holders;  // through a limit, a DRA claim or a sharing layer's annotation
};
// One for each of `cluster.nodes`, in their order. Throws when the pods are unobservable.
[[nodiscard]] std::vector<Occupancy> occupancy_of(const Snapshot& cluster);

}  // namespace gpupool
