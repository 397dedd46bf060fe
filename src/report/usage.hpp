#pragma once

#include <string>

#include "ask/usage.hpp"
#include "doc/json.hpp"
#include "report/page.hpp"

namespace gpupool::report {

enum class UsageView { nodes, models, namespaces, workloads };
// As --by has them: "node".
[[nodiscard]] std::optional<UsageView> usage_view_named(std::string_view name);

[[nodiscard]] Json card_tally_json(const CardTally& cards);
[[nodiscard]] Json largest_pod_json(const LargestPod& pod);
// Always with the node rows; a view by namespace or workload adds its own list.
[[nodiscard]] Json usage_json(const Usage& usage, UsageView view);
// Ages count up to `as_of`.
[[nodiscard]] Page usage_page(const Usage& usage, UsageView view, Time as_of, const Screen& screen);
// The view's main table alone.
[[nodiscard]] std::string usage_csv(const Usage& usage, UsageView view, Time as_of);

}  // namespace gpupool::report
