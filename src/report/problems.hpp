#pragma once

#include "ask/problems.hpp"
#include "doc/json.hpp"
#include "report/page.hpp"

namespace gpupool::report {

[[nodiscard]] Json problems_json(const Problems& problems);
// Only the first few with each code, unless the screen is wide.
[[nodiscard]] Page problems_page(const Problems& problems, const Screen& screen);
[[nodiscard]] std::string problems_csv(const Problems& problems);

}  // namespace gpupool::report
