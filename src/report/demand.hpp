#pragma once

#include <string>

#include "doc/json.hpp"
#include "plan/demand_totals.hpp"
#include "report/table.hpp"

namespace gpupool::report {

[[nodiscard]] Json demand_json(const DemandTotals& totals);
[[nodiscard]] std::string demand_text(const DemandTotals& totals, const Screen& screen);
[[nodiscard]] std::string demand_markdown(const DemandTotals& totals);

}  // namespace gpupool::report
