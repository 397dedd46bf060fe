#pragma once

#include "cli/command.hpp"
#include "model/catalog.hpp"
#include "objects/workloads.hpp"

namespace gpupool::cli {

// -f.
[[nodiscard]] Flags workload_flags();
// What -f names; under --demo without -f, the example's flow.
[[nodiscard]] objects::Workloads load_workloads(const Arguments& arguments);

// --mig-catalog.
[[nodiscard]] Flags catalog_flags();
[[nodiscard]] MigCatalog load_catalog(const Arguments& arguments);

}  // namespace gpupool::cli
