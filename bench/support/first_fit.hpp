#pragma once

#include <optional>

#include "support/scenario.hpp"

namespace gpupool::bench {

enum class Order { as_given, largest_first };

// The cards that plain first fit uses for a mix scenario, or nothing when it finds no place for some pod. A workload
// takes the smallest profile of the first node that has room, and keeps it.
[[nodiscard]] std::optional<std::int64_t> first_fit_cards(const test::Scenario& scenario, Order order);

}  // namespace gpupool::bench
