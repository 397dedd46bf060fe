#pragma once

#include <span>
#include <string>

#include "doc/json.hpp"
#include "model/layout.hpp"

namespace gpupool::render {

// One entry of mig-parted's `mig-configs`. Every card is listed once, whole ones too: with a card left out, the MIG
// manager repeats a full run each time that it restarts.
[[nodiscard]] Json mig_parted_entry(const NodeLayout& layout);
// The entry `all-disabled`, which the operator gives every unlabelled node.
[[nodiscard]] Json mig_disabled_entry();

// A value for nvidia.com/mig.config that depends only on the geometry: alike nodes share it, and diffs stay quiet.
[[nodiscard]] std::string mig_entry_name(const NodeLayout& layout);
// A whole config.yaml: `all-disabled`, and each layout under that name.
[[nodiscard]] Json mig_parted_config(std::span<const NodeLayout> layouts);

}  // namespace gpupool::render
