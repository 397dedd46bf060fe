#include "bench/support/server_time.hpp"

#include <cstdlib>

#include "base/text.hpp"
#include "http/client.hpp"

namespace gpupool::bench {

ServerTime server_time(const test::PrometheusServer& server) {
  ServerTime time;
  for (const std::string& line : split(http::Client().send({.url = server.url() + "/metrics"}).body, '\n')) {
    const double value = std::strtod(line.c_str() + line.rfind(' ') + 1, nullptr);
    if (line.starts_with("process_cpu_seconds_total")) time.cpu = value;
    if (line.starts_with("prometheus_engine_query_duration_seconds_sum")) time.engine += value;
    if (line.starts_with("prometheus_http_request_duration_seconds_sum{handler=\"/api/v1/query"))
      time.requests += value;
  }
  return time;
}

}  // namespace gpupool::bench
