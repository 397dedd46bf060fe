#pragma once

#include "doc/json.hpp"
#include "hardware/examination.hpp"
#include "report/page.hpp"

namespace gpupool::report {

// Made to be sent to us: it has the driver's own figures, and no host or user name.
[[nodiscard]] Page examination_page(const hardware::Examination& examination);
[[nodiscard]] Json examination_json(const hardware::Examination& examination);

}  // namespace gpupool::report
