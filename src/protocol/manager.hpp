#pragma once

#include <array>
#include <optional>
#include <string>

#include "protocol/step.hpp"

namespace gpupool::protocol {

// Dealing with one node's MIG manager, which acts only when its label changes and does not say which label its state
// is about.

// Names for one geometry, used in turn so that a retry is always a change. Two would not do: a state may be that of the
// label before last, and a manager that finds that label back again does nothing.
using EntryNames = std::array<std::string, 3>;
[[nodiscard]] EntryNames target_names(const ObservedNode& claimed);
// The last is the operator's own name for the geometry that the node goes back to.
[[nodiscard]] EntryNames revert_names(const ObservedNode& claimed);
// The first when the node's label is none of them.
[[nodiscard]] std::string next_name(const EntryNames& entries, const Node& node);

[[nodiscard]] bool has_manager(const Observation& observed, const Node& node);
[[nodiscard]] std::string manager_id(const Observation& observed, const std::string& node);
// Nothing once the node's manager mounts our map.
[[nodiscard]] std::optional<Holdup> awaiting_remount(const Observation& observed, const std::string& node);

// A write of the claim, with the cordon that `claim.cordoned` calls for.
[[nodiscard]] Write write_claim(const ObservedNode& node, Claim claim, const Observation& observed,
                                const std::string& action, LabelChanges labels = {});
// Takes the cordon unless the node has one already, which then stays whoever's it is.
[[nodiscard]] Claim with_cordon(const Node& node, Claim claim);

// The one way to a write that can change the cards. Cordons first, and then wants a reading of the pods that is later
// than the cordon. When that shows a holder, waits.
[[nodiscard]] Step set_geometry(const ObservedNode& node, Phase phase, const std::string& entry,
                                const Observation& observed);

// After `failed`: nothing when it is time to try again.
[[nodiscard]] std::optional<Holdup> after_failure(const ObservedNode& node, const Observation& observed,
                                                  const Witnessed& witnessed);
// Why a node that has not failed does not advertise `wanted` yet.
[[nodiscard]] Holdup awaiting_geometry(const Node& node, const Geometry& wanted, const Observation& observed);

}  // namespace gpupool::protocol
