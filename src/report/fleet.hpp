#pragma once

#include <string>

#include "ask/fleet_map.hpp"

namespace gpupool::report {

// As schemas/fleet.schema.json describes it, on one line. A browser fetches it a few times a second, so what is usual
// is left out, and a workload is named once.
[[nodiscard]] std::string fleet_text(const FleetMap& map);

}  // namespace gpupool::report
