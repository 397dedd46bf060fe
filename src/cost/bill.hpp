#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cost/ledger.hpp"
#include "mig/catalog.hpp"
#include "model/prices.hpp"
#include "model/snapshot.hpp"

namespace gpupool::cost {

// Hours of whole cards: a seventh of a card for seven hours is one.
struct Amount {
  double hours = 0;
  double idle_hours = 0;
  double unmeasured_hours = 0;  // held, with no word on the load
  double unpriced_hours = 0;
  double money = 0;
  double idle_money = 0;

  // Whether `money` is for any of the hours.
  [[nodiscard]] bool has_price() const { return hours - unpriced_hours > 1e-9 * hours; }
  Amount& operator+=(const Amount& more);
};

struct Spending {
  Amount amount;
  std::vector<double> hours_by_span;
  std::vector<double> money_by_span;

  Spending& operator+=(const Spending& more);
};

struct Row {
  std::string name;
  ObjectRef workload;  // only where the rows are workloads
  Spending all;
  std::map<std::string, Spending> by_model;

  Row& operator+=(const Row& more);
};

// Every hour of every card is in exactly one of `rows`, `unallocated` and `no_data`.
struct Bill {
  Window window;
  Grouping grouping;
  std::string source;
  bool synthetic = false;
  std::string currency;
  std::vector<Time> span_edges;  // the window in at most 62 spans; one more than there are
  std::vector<Row> rows;         // the dearest first
  Row unallocated;               // seen, and held by nobody
  Row no_data;
  Row total;  // the rows and `unallocated`
  Row fleet;  // `total` and `no_data`
  std::vector<Finding> findings;

  [[nodiscard]] bool has_money() const { return fleet.all.amount.has_price(); }
  // Money where every card has a price, since the hours of two models do not compare.
  [[nodiscard]] bool shares_are_of_money() const {
    return fleet.all.amount.money > 0 && fleet.all.amount.unpriced_hours == 0;
  }
  // Of the fleet, from 0 to 1.
  [[nodiscard]] double share(const Row& row) const;
  [[nodiscard]] std::vector<double> share_by_span(const Row& row) const;
};

struct BillOptions {
  PriceList prices;
  std::string only_namespace;  // the others are put together in one row
};

// The snapshot may be empty, and of any time: it tells what cards are, and who the pods that still run belong to.
[[nodiscard]] Bill bill_of(const Ledger& ledger, const Snapshot& cluster, const MigCatalog& catalog,
                           const BillOptions& options);

}  // namespace gpupool::cost
