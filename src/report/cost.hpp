#pragma once

#include <string>

#include "cost/bill.hpp"
#include "doc/json.hpp"
#include "report/page.hpp"

namespace gpupool::report {

[[nodiscard]] Json cost_json(const cost::Bill& bill);
[[nodiscard]] Page cost_page(const cost::Bill& bill, const Screen& screen);
// A line for each row and model, and no totals, so that a column's sum is the fleet's.
[[nodiscard]] std::string cost_csv(const cost::Bill& bill);

}  // namespace gpupool::report
