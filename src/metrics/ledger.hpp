#pragma once

#include "cost/ledger.hpp"
#include "metrics/rounds.hpp"

namespace gpupool::metrics {

// Everything that `cost` needs from the server. Throws when it has no series of GPUs, or mixes several clusters.
[[nodiscard]] cost::Ledger read_ledger(const Endpoint& endpoint, const QueryOptions& options,
                                       const advise::Window& window, const cost::Grouping& grouping,
                                       QueryProgress* progress = nullptr);

}  // namespace gpupool::metrics
