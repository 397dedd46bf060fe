#pragma once

#include <optional>
#include <set>
#include <vector>

#include "protocol/step.hpp"

namespace gpupool::protocol {

// The two objects that all flows share. Each function gives the step that is still needed, or nothing.

// The operator's entries that our map has, or will have.
[[nodiscard]] std::variant<MigConfig, Step> operator_entries(const Observation& observed);

// Puts the claims' entries in the map.
[[nodiscard]] std::optional<Step> publish(const Observation& observed, const std::vector<const ObservedNode*>& claimed);
// Makes the claims members of the policy, and points it at the map.
[[nodiscard]] std::optional<Step> join_policy(const Observation& observed,
                                              const std::vector<const ObservedNode*>& claimed);
// Takes the claims out of the policy, restoring it if they are the last, and then out of the map.
[[nodiscard]] std::optional<Step> retract(const Observation& observed, const std::set<ClaimRef>& leaving);

}  // namespace gpupool::protocol
