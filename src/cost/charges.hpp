#pragma once

#include <functional>

#include "cost/pools.hpp"

namespace gpupool::cost {

// In seconds of a whole card.
struct Charge {
  double held = 0;
  double idle = 0;
  double unmeasured = 0;
};
// The pod is the same object from call to call, and a period may come more than once.
using Charger = std::function<void(const ObjectRef& pod, int period, const Charge& charge)>;

// What no pod was charged, and what the charges rest on. All in seconds of a whole card.
struct Remainder {
  Periods unallocated;
  Periods no_data;
  double evenly_split = 0;   // of shared devices, among pods whose parts nothing tells
  double by_slice_name = 0;  // of slices that the catalog lacks
  double from_snapshot = 0;  // to pods that only the snapshot has
  double busy_unnamed = 0;   // unallocated, while the card had load
};

// Divides the pool's time. The exporter's word comes first. What a pod's limits or the snapshot say that it held
// beyond that comes out of the time that is left, so no second is given twice.
[[nodiscard]] Remainder charge_pool(const CardPool& pool, const MigCatalog& catalog, const Window& window,
                                    bool exporter_names_pods, const Charger& charger);

}  // namespace gpupool::cost
