#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/scenario.hpp"

namespace gpupool::test {

// Slow, plain answers to hold the planner against. They use the catalog's figures and none of the planner's code.

// Whether the slices can stand on one card, tried position by position.
[[nodiscard]] bool is_legal_card(const GpuModel& model, const CardLayout& card);
// The smallest plain profile that holds so much, or null.
[[nodiscard]] const MigProfile* smallest_profile(const GpuModel& model, int gib);
[[nodiscard]] bool profile_holds(const MigProfile& profile, int gib);

struct Optimum {
  std::int64_t cards = 0;
  std::int64_t recut_nodes = 0;
  auto operator<=>(const Optimum&) const = default;
};

// By trying every order, node and resource. Nothing when no packing exists.
[[nodiscard]] std::optional<Optimum> exhaustive_optimum(const Scenario& scenario);
// Whether some order and choice of nodes leaves a pod waiting, once the plan is rendered and its cards are cut.
[[nodiscard]] bool some_order_strands(const Scenario& scenario, const Plan& plan);
// By the `highs` program, for mix scenarios with no rules, zones, taints or slices.
[[nodiscard]] std::optional<Optimum> highs_optimum(const Scenario& scenario);

// What is wrong with the plan's placements and layouts, or empty.
[[nodiscard]] std::string fault_in(const Scenario& scenario, const Plan& plan);
// What the plan says that exhaustive search contradicts, or empty.
[[nodiscard]] std::string disagreement(const Scenario& scenario, const Plan& plan);

}  // namespace gpupool::test
