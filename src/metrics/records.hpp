#pragma once

#include "metrics/prometheus.hpp"

namespace gpupool::metrics {

// What kube-state-metrics and vLLM say of the pods and nodes in `history`. Either may be absent. The state of nodes
// is read between `recent_from` and `recent_to`.
void read_records(Prometheus& server, advise::History& history, Time recent_from, Time recent_to);

}  // namespace gpupool::metrics
