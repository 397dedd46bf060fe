// Packing pods that are tied to domains.
//
// To the solver a tie is pod affinity, which it settles only for small problems. So each group is first given the
// first domain that holds it, and a count of what each domain could hold refutes what has no chance.
#pragma once

#include "plan/attempt.hpp"

namespace gpupool::planning {

// Fills in `solution` and `no_domain` of an attempt that has its problem.
void solve_by_domain(const ClusterState& cluster, Attempt& attempt, const packing::Budget& budget);

// Whether whoever picks the domain is sure to find the packing: the pods are alike and are all that waits.
[[nodiscard]] bool is_placed_whole(const Attempt& attempt);

}  // namespace gpupool::planning
