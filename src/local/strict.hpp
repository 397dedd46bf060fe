#pragma once

#include <variant>
#include <vector>

#include "local/grants.hpp"

namespace gpupool::local {

// For each request, its devices.
using Assignment = std::vector<Devices>;

// Distinct cards for whole-device requests and a place within a budget for each sharer, whenever those exist.
// `usable` are devices that can run CUDA work; `unreadable` counts cards of which nothing is known.
[[nodiscard]] std::variant<Assignment, Refusal> assign_strictly(const std::vector<Request>& requests,
                                                                const Devices& usable, std::int64_t unreadable,
                                                                const std::vector<Hold>& holds,
                                                                std::int64_t headroom_bytes);

}  // namespace gpupool::local
