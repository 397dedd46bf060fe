#pragma once

#include <map>
#include <set>

#include "advise/history.hpp"
#include "metrics/prometheus.hpp"

namespace gpupool::metrics {

// Everything that `recommend` needs, in some twenty queries however many pods there are. Throws when there is no
// DCGM series, or the server mixes several clusters.
[[nodiscard]] advise::History read_history(const Endpoint& endpoint, const QueryOptions& options,
                                           const advise::Window& window, double percentile);

// Whether the server answers at all, and whether it has DCGM series in the last day of the window.
[[nodiscard]] Observed<bool> has_dcgm_series(const Endpoint& endpoint, const QueryOptions& options,
                                             const advise::Window& window);

[[nodiscard]] Error no_dcgm_series(const Endpoint& endpoint, const QueryOptions& options, const advise::Window& window);

// Pod and node names repeat from cluster to cluster.
class ClusterNames {
 public:
  void learn(const Labels& labels);
  void refuse_several(const Endpoint& endpoint) const;

 private:
  std::map<std::string, std::set<std::string>> by_label_;
};

}  // namespace gpupool::metrics
