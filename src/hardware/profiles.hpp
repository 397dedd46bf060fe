#pragma once

#include "hardware/check.hpp"
#include "local/device.hpp"
#include "local/mig_profiles.hpp"
#include "mig/catalog.hpp"

namespace gpupool::hardware {

// Holds the catalog against what the driver says of one card, and against the slices that it has now. A size below
// the driver's passes, since the catalog has the smallest of all drivers. One above it would make a false "fits".
[[nodiscard]] Checks compare_catalog(const MigCatalog& catalog, const local::Device& card, const local::Devices& slices,
                                     const local::DriverCard& driver);

// "2 at 0, 2, 4".
[[nodiscard]] std::string placements_text(const local::Placements& placements);

}  // namespace gpupool::hardware
