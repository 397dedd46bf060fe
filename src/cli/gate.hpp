#pragma once

#include <optional>
#include <vector>

#include "ask/review.hpp"
#include "cli/planning.hpp"
#include "model/edits.hpp"

namespace gpupool::cli {

// --base and --waive.
[[nodiscard]] Flags gate_flags();
[[nodiscard]] std::vector<Waiver> waivers_of(const Arguments& arguments);

// What --base names. A change may be the one that mends those files, so bad ones give a warning and nothing.
[[nodiscard]] std::optional<objects::Workloads> load_base(const Arguments& arguments);
// `cluster` is as it was read, without the quotas and claims that either side brings.
[[nodiscard]] Baseline plan_base(objects::Workloads base, Snapshot cluster, Planned& change);

// Paths are relative to the current folder, which code scanning takes for the top of the repository.
void print_sarif(const Plan& plan, const Review& review, const Edits& edits);

void note_unused_waivers(const Review& review, const Plan& plan);

}  // namespace gpupool::cli
