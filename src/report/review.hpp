#pragma once

#include <string>

#include "doc/json.hpp"
#include "plan/review.hpp"
#include "report/table.hpp"

namespace gpupool::report {

// Gives a plan's document its "gate", and each of its findings a "status".
void add_review(Json& plan_document, const Review& review);
// To follow the plan's own text.
[[nodiscard]] std::string review_text(const Plan& plan, const Review& review, const Screen& screen);
// With the plan's findings.
[[nodiscard]] std::string review_markdown(const Plan& plan, const Review& review);

}  // namespace gpupool::report
