#pragma once

#include <vector>

#include "plan/packing/problem.hpp"

namespace gpupool::packing {

// Which card model, or which free slices, should each workload get when the best are too few for all?
//
// Each scarce thing gets a price that rises while it is overbooked (Lagrangian relaxation). Any prices give a valid
// lower bound, and the choices made along the way, averaged, come close to the best fractional packing.
struct Pricing {
  std::int64_t least_cards = 0;
  // Groups with the same options are of one kind.
  std::vector<Index> kind_of;
  struct Quota {
    Index option = 0;
    Offer offer;
    double pods = 0;
    double price = 0;  // of one pod
  };
  std::vector<std::vector<Quota>> quotas;  // by kind
};

// For a coarse problem. Only GPUs are priced.
[[nodiscard]] Pricing find_prices(const Problem& coarse);

}  // namespace gpupool::packing
