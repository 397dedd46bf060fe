#pragma once

#include "advise/measure.hpp"

namespace gpupool::advise {

// What suits one workload by itself. Whether that frees anything is for the packing to say.
[[nodiscard]] WorkloadAdvice match(const Workload& workload, const Measured& measured, const History& history,
                                   const Snapshot& cluster, const Options& options);

// The workload's pod template, where the snapshot has it and it has only one with a GPU.
[[nodiscard]] const Demand* gpu_template(const Workload& workload);
// A label of the workload or, failing that, of its pods.
[[nodiscard]] std::string_view label_of(const Workload& workload, std::string_view key);

}  // namespace gpupool::advise
