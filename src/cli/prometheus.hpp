#pragma once

#include "advise/history.hpp"
#include "cli/command.hpp"

namespace gpupool::cli {

// Where the metrics are, how to log in, and the window.
[[nodiscard]] Flags prometheus_flags();
// From --prometheus, or from a service in the cluster through the API server's proxy.
[[nodiscard]] advise::History load_history(const Arguments& arguments);

}  // namespace gpupool::cli
