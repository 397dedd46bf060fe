#pragma once

#include <string>

#include "doc/json.hpp"
#include "model/catalog.hpp"
#include "report/table.hpp"

namespace gpupool::report {

// The models in the form that --mig-catalog reads, and the sharing methods.
[[nodiscard]] Json profiles_json(const MigCatalog& models);

// One row for each profile. Variants such as +me are left out unless the table is wide, which also has placements.
[[nodiscard]] Table profiles_table(const MigCatalog& models, bool wide);
[[nodiscard]] Table sharing_methods_table();
// What the marks in `profiles_table` mean, in sentences.
[[nodiscard]] std::string profiles_legend(const MigCatalog& models);

}  // namespace gpupool::report
