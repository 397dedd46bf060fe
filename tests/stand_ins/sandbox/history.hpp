#pragma once

#include <string>

#include "model/snapshot.hpp"

namespace gpupool::test {

// Writes a Prometheus data folder with two weeks of made-up DCGM samples for the pods that hold GPUs. They go on for
// two days from now, since nothing is scraped.
void write_sandbox_history(const Snapshot& cluster, const std::string& folder);

}  // namespace gpupool::test
