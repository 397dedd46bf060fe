// The ledger and the snapshot joined: the cards of one model on one node, when they were there, and who was on them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ask/usage.hpp"
#include "cost/ledger.hpp"

namespace gpupool::cost {

// A value for each period of the window.
class Periods {
 public:
  Periods() = default;
  explicit Periods(const Window& window) : values_(static_cast<std::size_t>(window.periods())) {}
  [[nodiscard]] double& operator[](int period) { return values_[static_cast<std::size_t>(period)]; }
  [[nodiscard]] double operator[](int period) const { return values_[static_cast<std::size_t>(period)]; }

 private:
  std::vector<double> values_;
};

// A pod that any source has on the node.
struct Tenant {
  Track named;  // seconds for which the exporter named it on any device
  std::vector<const Booking*> bookings;
  const Pod* live = nullptr;
  std::optional<double> live_cards;  // as `usage` has it
  bool has_claim = false;
};

struct Stay {
  ObjectRef pod;  // without a name while the exporter named nobody
  Track seconds;
  Track idle;
};

struct Device {
  std::string profile;  // empty for a whole card
  std::vector<Stay> stays;
  Track seen;
  bool names_sharers = false;  // the exporter has a series for each pod that shares it
};

struct Card {
  std::vector<Device> devices;  // itself and its slices, at whatever time
  Track seen;
};

struct CardPool {
  Node node;  // the snapshot's, or what kube-state-metrics recalls of it
  bool is_listed = false;
  bool is_layered = false;  // a sharing layer or a DRA driver hands out its cards
  const NodeRecord* record = nullptr;
  std::string model;
  std::vector<Card> cards;  // those that have series
  std::int64_t count = 0;   // how many it has at a time
  Periods present;          // seconds for which it was part of the cluster
  std::map<ObjectRef, Tenant> tenants;
};

// Point into the ledger and the snapshot. In the order of their nodes.
[[nodiscard]] std::vector<CardPool> pools_of(const Ledger& ledger, const Snapshot& cluster, const MigCatalog& catalog);

// The exporter's names for nodes, where they are not the nodes' own.
[[nodiscard]] std::map<std::string, std::string> real_node_names(const Ledger& ledger, const Snapshot& cluster);

// Sets `present`.
void settle_presence(std::vector<CardPool>& pools, const Ledger& ledger, const Snapshot& cluster);

}  // namespace gpupool::cost
