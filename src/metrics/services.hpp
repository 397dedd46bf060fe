#pragma once

#include <string>
#include <vector>

#include "doc/value.hpp"

namespace gpupool::metrics {

// A Kubernetes service that may speak Prometheus' query API.
struct Service {
  std::string ns;
  std::string name;
  std::string port;  // a name or a number
  std::string path;  // before /api/v1, with its leading slash
};
// "monitoring/prometheus:9090".
[[nodiscard]] std::string to_string(const Service& service);
// The same form, with an optional path. Throws bad input.
[[nodiscard]] Service parse_service(std::string_view text);
// Under the API server.
[[nodiscard]] std::string proxy_path(const Service& service);

// The few of these Service objects that are worth a query, the likeliest first.
[[nodiscard]] std::vector<Service> likely_services(const std::vector<doc::Value>& services);

}  // namespace gpupool::metrics
