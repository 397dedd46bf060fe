// The two steps of a bill, for `cost` and for `serve`.
#pragma once

#include "cli/command.hpp"
#include "cost/bill.hpp"

namespace gpupool::cli {

// --month and --time-zone, which may stand in for --window and --end.
[[nodiscard]] Flags month_flags();

// All of the network: Prometheus, by its flags and for their window. Under --demo, the example's month.
// Shows progress on a terminal unless `quietly`.
[[nodiscard]] cost::Ledger load_ledger(const Arguments& arguments, const cost::Grouping& grouping,
                                       bool quietly = false);

// Pure. The example's ledger brings its own prices where there are none. With a namespace, all others are one row.
[[nodiscard]] cost::Bill bill_from(const cost::Ledger& ledger, const Snapshot& cluster, const MigCatalog& catalog,
                                   const PriceList& prices, const std::string& only_namespace = {});

}  // namespace gpupool::cli
