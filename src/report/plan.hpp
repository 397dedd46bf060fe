#pragma once

#include <string>

#include "doc/json.hpp"
#include "plan/review.hpp"
#include "report/table.hpp"

namespace gpupool::report {

// "2 × nvidia.com/gpu".
[[nodiscard]] std::string each_pod_gets(const WorkloadPlan& workload);

[[nodiscard]] Json plan_json(const Plan& plan);
[[nodiscard]] Json displaced_json(const std::vector<Displaced>& pods);
[[nodiscard]] Json layouts_json(const std::vector<NodeLayout>& layouts);
// The catalog is for drawing the cards.
[[nodiscard]] std::string plan_text(const Plan& plan, const MigCatalog& catalog, const Screen& screen);
// For a pull request. `snapshot_age` is a sentence, or empty.
[[nodiscard]] std::string plan_markdown(const Plan& plan, const std::string& snapshot_age,
                                        const Review* review = nullptr);

}  // namespace gpupool::report
