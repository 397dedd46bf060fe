#pragma once

#include "cost/ledger.hpp"
#include "model/prices.hpp"

namespace gpupool::cost {

// A made-up month of the example cluster, whose pods have the label "team". It ends with the pods that run there.
[[nodiscard]] Ledger demo_ledger(const Grouping& grouping);
[[nodiscard]] PriceList demo_prices();

}  // namespace gpupool::cost
