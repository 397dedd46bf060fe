#pragma once

#include <functional>
#include <string>

#include "ask/review.hpp"
#include "doc/json.hpp"
#include "model/edits.hpp"

namespace gpupool::report {

// A plan's findings as SARIF 2.1.0. It holds an error if and only if the gate fails. A file without a URI
// gives no location.
[[nodiscard]] Json plan_sarif(const Plan& plan, const Review& review, const Edits& edits,
                              const std::function<std::string(const std::string& file)>& uri_of);

}  // namespace gpupool::report
