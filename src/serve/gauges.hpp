#pragma once

#include <string>

#include "serve/board.hpp"

namespace gpupool::serve {

// Prometheus' text format. Labels are nodes, namespaces, models, resources and codes; never a pod or a workload.
// Without a view there are no figures of the fleet at all, so that nothing old is taken for current.
[[nodiscard]] std::string gauges_text(const Published& published, Time moment);

}  // namespace gpupool::serve
