// A count for bins that offer a pod several ways, such as one for each card. blocking.hpp takes a bin for filled once
// one way is blocked, which is too little where there are eight.
//
// Take ways of a bin that draw on separate resources, beside those that all of its ways need. Each has a slack: what
// must go of some resource to block it. A pod does a way the harm of the largest part of such a slack that it takes,
// and a blocked way has been done a harm of 1. If all pods at their worst do less harm than there are ways, one is
// open.
#pragma once

#include "packing/problem.hpp"

namespace gpupool::packing {

// True only if every pod of the group finds a node, whatever came before it. Each group must have one option.
[[nodiscard]] bool has_ways_to_spare(const Problem& problem, Index victim, Budget budget);

}  // namespace gpupool::packing
