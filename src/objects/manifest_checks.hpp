#pragma once

#include <vector>

#include "objects/workloads.hpp"

namespace gpupool::objects {

// What would make a manifest's demand other than its author meant. Objects already in a cluster are not held to this.

// Throws for a mistyped or misplaced gpupool.dev/ annotation, a template without containers, and a GPU request that
// the API server would refuse.
void check_workload(const InputObject& input);

// For a kind in the table: what its row cannot resolve, and GPUs named outside its templates' limits.
[[nodiscard]] std::vector<Unmodelled> unmodelled_parts(const WorkloadKind& kind, const InputObject& input,
                                                       const std::vector<Demand>& demands);
// For any other kind: its first mention of a GPU.
[[nodiscard]] std::optional<Unmodelled> unmodelled_kind(const InputObject& input);

}  // namespace gpupool::objects
