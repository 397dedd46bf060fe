#pragma once

#include "cost/bill.hpp"
#include "report/page.hpp"

namespace gpupool::report {

// Stacked bars over the window, with a legend: of one model's hours, or for no model of the fleet as `Bill::share` has
// it. A row has the same colour in each.
[[nodiscard]] Figure share_chart(const cost::Bill& bill, const std::string& model = {});

// A small chart for each row, where there are more than `share_chart` has colours for.
[[nodiscard]] Gallery share_gallery(const cost::Bill& bill);

// "1,234.5", with as many decimals as tell something.
[[nodiscard]] std::string hours_text(double hours);
[[nodiscard]] std::string percent_text(double share);

}  // namespace gpupool::report
