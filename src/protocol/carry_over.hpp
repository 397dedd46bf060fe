#pragma once

#include <optional>
#include <variant>

#include "protocol/step.hpp"

namespace gpupool::protocol {

// Changing the policy's config name restarts every manager, and each then applies what its node's label means in the
// new file. These functions see to it that this is what the node already has.

struct CarriedOver {
  MigConfig config;
  bool from_generated = false;
};
// The operator's entries as one file that means on every node what its own does.
[[nodiscard]] std::variant<CarriedOver, Wait, Refuse, Look> carry_over(const Observation& observed);

// A node that going back to the operator's own config would fail or recut, because that config has changed since.
[[nodiscard]] std::optional<Holdup> harm_in_restoring(const Observation& observed);

}  // namespace gpupool::protocol
