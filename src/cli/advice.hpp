#pragma once

#include "advise/advice.hpp"
#include "cli/command.hpp"

namespace gpupool::cli {

// How recommendations are made.
[[nodiscard]] Flags advice_flags();
// From those flags, --prices and --models.
[[nodiscard]] advise::Options advice_options(const Arguments& arguments);
[[nodiscard]] double compute_percentile(const Arguments& arguments);

}  // namespace gpupool::cli
