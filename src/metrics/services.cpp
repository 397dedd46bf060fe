#include "metrics/services.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <tuple>

#include "base/text.hpp"
#include "http/url.hpp"

namespace gpupool::metrics {
namespace {

bool mentions_any(const std::string& text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return contains(text, word); });
}

// A store for one cluster comes before those that may hold several.
std::optional<int> service_rank(const std::string& words) {
  // Charts put their own name in front of every companion's.
  if (mentions_any(
          words, {"alertmanager", "exporter", "operator", "grafana", "pushgateway", "adapter", "kube-state", "kubelet",
                  "coredns", "kube-etcd", "kube-proxy", "kube-scheduler", "kube-controller", "discovery"})) {
    return std::nullopt;
  }
  if (contains(words, "mimir"))
    return mentions_any(words, {"query-frontend", "gateway", "nginx"}) ? std::optional(2) : std::nullopt;
  if (contains(words, "thanos")) return contains(words, "quer") ? std::optional(1) : std::nullopt;
  return mentions_any(words, {"prometheus", "vmsingle"}) ? std::optional(0) : std::nullopt;
}

std::optional<std::string> query_port(doc::Value service) {
  const auto rank = [](doc::Value port) {
    const std::string name = port["name"].text();
    return std::tuple(!contains(name, "grpc") && !contains(name, "reloader"), port["port"].integer() == 9090,
                      mentions_any(name, {"web", "http"}));
  };
  const std::vector<doc::Value> ports = service["spec"]["ports"].items();
  const auto best = std::ranges::max_element(ports, {}, rank);
  return best == ports.end() ? std::nullopt : std::optional((*best)["port"].text());
}

}  // namespace

std::string to_string(const Service& service) {
  return fmt::format("{}/{}:{}{}", service.ns, service.name, service.port, service.path);
}

Service parse_service(std::string_view text) {
  const std::vector<std::string> parts = split(text, '/');
  const auto colon = parts.size() < 2 ? std::string::npos : parts[1].rfind(':');
  if (colon == std::string::npos || colon == 0 || colon + 1 == parts[1].size() || parts[0].empty() ||
      std::ranges::count(parts, "..") > 0) {
    throw bad_input(
        {}, fmt::format("--prometheus-service: '{}' cannot be used", text),
        "Give NAMESPACE/NAME:PORT, such as monitoring/prometheus:9090, and a path after it if there is one.");
  }
  Service service{parts[0], parts[1].substr(0, colon), parts[1].substr(colon + 1)};
  for (std::size_t i = 2; i < parts.size(); ++i) service.path += parts[i].empty() ? "" : "/" + http::escape(parts[i]);
  return service;
}

std::string proxy_path(const Service& service) {
  return fmt::format("/api/v1/namespaces/{}/services/{}:{}/proxy{}", http::escape(service.ns),
                     http::escape(service.name), http::escape(service.port), service.path);
}

std::vector<Service> likely_services(const std::vector<doc::Value>& services) {
  constexpr std::size_t most = 6;
  std::vector<std::pair<int, Service>> ranked;
  for (const doc::Value service : services) {
    const doc::Value metadata = service["metadata"];
    const std::string name = metadata["name"].text();
    const std::string words =
        join({name, metadata["labels"]["app.kubernetes.io/name"].text(), metadata["labels"]["app"].text(),
              metadata["labels"]["app.kubernetes.io/component"].text()},
             " ");
    const auto rank = service_rank(words);
    const auto port = rank ? query_port(service) : std::nullopt;
    if (port)
      ranked.emplace_back(*rank, Service{metadata["namespace"].text(), name, *port, *rank == 2 ? "/prometheus" : ""});
  }
  std::ranges::stable_sort(ranked, {}, &std::pair<int, Service>::first);
  std::vector<Service> likely;
  for (std::size_t i = 0; i < std::min(ranked.size(), most); ++i) likely.push_back(ranked[i].second);
  return likely;
}

}  // namespace gpupool::metrics
