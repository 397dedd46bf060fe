#pragma once

#include "support/prometheus.hpp"

namespace gpupool::bench {

// By the server's own account: in its query engine, and from request to last byte.
struct ServerTime {
  double engine = 0;
  double requests = 0;
  double cpu = 0;  // of its process
};

[[nodiscard]] ServerTime server_time(const test::PrometheusServer& server);

}  // namespace gpupool::bench
