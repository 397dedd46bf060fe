#pragma once

#include <string>

#include "ask/fleet_map.hpp"
#include "ask/problems.hpp"
#include "report/page.hpp"

namespace gpupool::web {

// The first screen of `serve` as one file that fetches nothing. `tables` follow it, and need no script.
[[nodiscard]] std::string map_file(const FleetMap& map, const Problems& problems, const report::Page& tables);

}  // namespace gpupool::web
