#include "cli/prometheus.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "advise/activity.hpp"
#include "advise/past.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/cluster.hpp"
#include "cli/console.hpp"
#include "http/url.hpp"
#include "metrics/history.hpp"
#include "metrics/services.hpp"

namespace gpupool::cli {
namespace {

// Secrets come from files and the environment, since every user of a machine can read a command line.
std::string prometheus_secret(const Arguments& arguments, const std::string& flag, const std::string& variable) {
  if (!arguments.has(flag)) return std::string(trim(environment_variable(variable).value_or("")));
  const std::string text = doc::decode_text(read_file(arguments.text(flag)), arguments.text(flag));
  if (trim(text).empty()) throw bad_input({arguments.text(flag)}, "it is empty", "Put the secret in it, on one line.");
  return std::string(trim(text));
}

http::Pairs extra_headers(const Arguments& arguments) {
  http::Pairs headers;
  for (const std::string& header : arguments.all("prometheus-header")) {
    const auto colon = header.find_first_of(":=");
    const std::string_view name = trim(std::string_view(header).substr(0, colon));
    if (colon == std::string::npos || name.empty() || contains(name, " ") ||
        header.find_first_of("\r\n") != std::string::npos) {
      throw bad_input({}, "--prometheus-header needs a name and a value, on one line",
                      "Give it as 'X-Scope-OrgID: team-a'.");
    }
    headers.emplace_back(name, trim(std::string_view(header).substr(colon + 1)));
  }
  return headers;
}

http::Pairs login_headers(const Arguments& arguments) {
  http::Pairs headers = extra_headers(arguments);
  const std::string token = prometheus_secret(arguments, "prometheus-token-file", "GPUPOOL_PROMETHEUS_TOKEN");
  if (token.find_first_of("\r\n") != std::string::npos) {
    throw bad_input({arguments.text("prometheus-token-file")}, "the token has several lines", "Give the token alone.");
  }
  if (arguments.has("prometheus-user")) {
    if (arguments.has("prometheus-token-file")) {
      throw bad_input({}, "--prometheus-user and --prometheus-token-file are two ways to log in",
                      "Give one of the two.");
    }
    const std::string password =
        prometheus_secret(arguments, "prometheus-password-file", "GPUPOOL_PROMETHEUS_PASSWORD");
    headers.emplace_back("Authorization", http::basic_authorization(arguments.text("prometheus-user"), password));
  } else if (arguments.has("prometheus-password-file")) {
    throw bad_input({}, "--prometheus-password-file needs --prometheus-user", "Give the user's name too.");
  } else if (!token.empty()) {
    headers.emplace_back("Authorization", "Bearer " + token);
  }
  return headers;
}

metrics::Endpoint direct_endpoint(const Arguments& arguments) {
  const std::string url = arguments.text("prometheus");
  if (!(lower_case(url).starts_with("http://") || lower_case(url).starts_with("https://")) || !http::parse_url(url)) {
    throw bad_input({}, "--prometheus is not an http or https URL", "Give one such as http://localhost:9090.");
  }
  const std::string address = url.substr(0, url.find('#'));
  const auto mark = std::min(address.find('?'), address.size());
  std::string base = address.substr(0, mark);
  // What people copy from the browser or from Grafana.
  for (const std::string_view tail : {"/", "/api/v1/query", "/api/v1", "/graph"}) {
    if (base.ends_with(tail)) base.resize(base.size() - tail.size());
  }
  const auto pem = [&](const char* flag) { return arguments.has(flag) ? read_file(arguments.text(flag)) : ""; };
  const auto client =
      std::make_shared<http::Client>(http::Options{.tls = {.authority = pem("prometheus-ca"),
                                                           .certificate = pem("prometheus-cert"),
                                                           .key = pem("prometheus-key"),
                                                           .skip_verification = arguments.has("prometheus-insecure")},
                                                   .silence_limit = arguments.duration("prometheus-timeout"),
                                                   .attempts = 3});
  return {
      .name = http::redacted(base),
      .get = [client, base, own_query = address.substr(mark), headers = login_headers(arguments)](
                 std::string_view path, const http::Pairs& query) {
        return client->send({.url = http::with_query(base + std::string(path) + own_query, query), .headers = headers});
      }};
}

metrics::Endpoint proxied_endpoint(const Arguments& arguments, const metrics::Service& service) {
  return {.name = to_string(service),
          .get = [client = connect(arguments), base = proxy_path(service), headers = extra_headers(arguments)](
                     std::string_view path, const http::Pairs& query) {
            return client.send({.url = http::with_query(base + std::string(path), query), .headers = headers});
          }};
}

metrics::Endpoint discovered_endpoint(const Arguments& arguments, const metrics::QueryOptions& options,
                                      const advise::Window& window) {
  constexpr const char* remedy = "Give --prometheus URL, or --prometheus-service NAMESPACE/NAME:PORT.";
  const kube::Listing listing = connect(arguments).list("/api/v1/services");
  if (!listing.reply.ok()) {
    throw Error(ErrorKind::environment, "cannot look for Prometheus among the services: " + listing.reply.message(),
                remedy);
  }
  std::optional<metrics::Endpoint> answers;
  std::vector<std::string> failures;
  for (const metrics::Service& service : metrics::likely_services(listing.items)) {
    const metrics::Endpoint endpoint = proxied_endpoint(arguments, service);
    const Observed<bool> found = metrics::has_dcgm_series(endpoint, options, window);
    if (const auto* failure = std::get_if<Unobservable>(&found)) {
      failures.push_back(failure->reason);
    } else if (std::get<bool>(found) || !answers) {
      answers = endpoint;
      if (std::get<bool>(found)) break;
    }
  }
  if (!answers) {
    throw Error(ErrorKind::environment,
                failures.empty() ? "found no Prometheus, Thanos or Mimir service in the cluster"
                                 : "no Prometheus in the cluster answers: " + abridged(failures, 3),
                remedy);
  }
  remark(fmt::format("Reading {} through the API server.", answers->name));
  return *answers;
}

}  // namespace

advise::Window window_of(const Arguments& arguments) {
  const auto length = std::chrono::ceil<advise::Seconds>(arguments.duration("window"));
  if (length < std::chrono::minutes(1) || length > std::chrono::days(400)) {
    throw bad_input({}, fmt::format("--window: '{}' cannot be used", arguments.text("window")),
                    "Give from 1m to 400d, such as 14d.");
  }
  const std::string typed = arguments.text("end");
  if (!arguments.has("end") || typed == "now") return advise::window_ending(now(), length);
  auto end = parse_time(typed);
  if (!end) end = parse_time(typed + "T00:00:00Z");
  const auto seconds = parse_integer(typed.substr(0, typed.find('.')));
  if (!end && seconds > 1'000'000'000 && seconds < 10'000'000'000) end = Time(advise::Seconds(*seconds));
  if (end) return advise::window_ending(*end, length);
  throw bad_input({}, fmt::format("--end: '{}' is not a time", typed),
                  "Give 2026-03-01T12:00:00Z, a date, or seconds since 1970.");
}

metrics::QueryOptions query_options_of(const Arguments& arguments) {
  std::vector<std::string> matchers;
  for (const std::string& pair : arguments.all("cluster-label")) {
    const std::string name = pair.substr(0, pair.find('='));
    if (name.empty() || name == pair || advise::metric_spelling(name) != name || parse_integer(name.substr(0, 1))) {
      throw bad_input({}, fmt::format("--cluster-label: '{}' is not a Prometheus label and its value", pair),
                      "Give NAME=VALUE, such as cluster=eu-1.");
    }
    matchers.push_back(name + "=" + metrics::promql_string(pair.substr(name.size() + 1)));
  }
  return {.matchers = join(matchers, ","), .accept_warnings = arguments.has("accept-warnings")};
}

metrics::Endpoint endpoint_of(const Arguments& arguments, const metrics::QueryOptions& options,
                              const advise::Window& window) {
  if (arguments.has("prometheus")) {
    if (!arguments.has("prometheus-service")) return direct_endpoint(arguments);
    throw bad_input({}, "--prometheus and --prometheus-service name two servers", "Give one of the two.");
  }
  for (const char* flag : {"prometheus-token-file", "prometheus-user", "prometheus-ca", "prometheus-cert"}) {
    if (arguments.has(flag)) {
      throw bad_input({}, fmt::format("--{} needs --prometheus URL", flag),
                      "The API server's proxy passes on no login.");
    }
  }
  if (is_offline(arguments) || !has_cluster(arguments)) {
    throw bad_input({}, "this needs metrics, and there is no live cluster to find them in",
                    "Give --prometheus URL, or try 'gpupool recommend --demo' or 'gpupool cost --demo'.");
  }
  if (!arguments.has("prometheus-service")) return discovered_endpoint(arguments, options, window);
  return proxied_endpoint(arguments, metrics::parse_service(arguments.text("prometheus-service")));
}

Flags prometheus_flags() {
  return {
      {.name = "prometheus",
       .help = "Prometheus, Thanos or Mimir; without it, one is looked for in the cluster",
       .value = "URL"},
      {.name = "prometheus-service",
       .help = "Reach this service through the API server",
       .value = "NS/NAME:PORT[/PATH]"},
      {.name = "window", .help = "How much history to read", .value = "TIME", .fallback = "14d"},
      {.name = "end", .help = "When the window ends, if not now", .value = "TIME"},
      {.name = "cluster-label",
       .help = "Picks one cluster on a server that holds several",
       .value = "NAME=VALUE",
       .repeatable = true},
      {.name = "accept-warnings", .help = "Go on when the server warns of partial replies"},
      {.name = "prometheus-token-file", .help = "Bearer token; or set GPUPOOL_PROMETHEUS_TOKEN", .value = "FILE"},
      {.name = "prometheus-user", .help = "User for basic authentication", .value = "NAME"},
      {.name = "prometheus-password-file", .help = "Its password; or set GPUPOOL_PROMETHEUS_PASSWORD", .value = "FILE"},
      {.name = "prometheus-header",
       .help = "Extra header, such as X-Scope-OrgID",
       .value = "'NAME: VALUE'",
       .repeatable = true},
      {.name = "prometheus-ca", .help = "Who signed the server's certificate", .value = "FILE"},
      {.name = "prometheus-cert", .help = "Certificate to log in with", .value = "FILE"},
      {.name = "prometheus-key", .help = "Its key", .value = "FILE"},
      {.name = "prometheus-insecure", .help = "Do not verify the server's certificate"},
      {.name = "prometheus-timeout", .help = "How long to wait for one query", .value = "TIME", .fallback = "150s"}};
}

advise::History load_history(const Arguments& arguments, double percentile) {
  const advise::Window window = window_of(arguments);
  const metrics::QueryOptions options = query_options_of(arguments);
  return metrics::read_history(endpoint_of(arguments, options, window), options, window, percentile);
}

Flags activity_flags() {
  return Flags{{.name = "idle", .help = "Read DCGM history, to tell how long each holder has been idle"}} +
         prometheus_flags();
}

bool has_activity_flags(const Arguments& arguments) {
  return std::ranges::any_of(activity_flags(), [&](const Flag& flag) { return arguments.has(flag.name); });
}

std::optional<advise::History> load_activity_history(const Arguments& arguments) {
  if (!has_activity_flags(arguments)) return std::nullopt;
  advise::History history = load_history(arguments, 100);
  for (const Finding& finding : history.findings) {
    if (finding.severity != Severity::note) remark("warning: " + finding.message);
  }
  return history;
}

bool ends_in_the_past(const Arguments& arguments, const advise::History& history, const Snapshot& cluster) {
  return arguments.has("end") && advise::is_later_than(cluster, history.window.end);
}

std::optional<Activities> load_activities(const Arguments& arguments, const Snapshot& cluster,
                                          const MigCatalog& catalog) {
  const auto history = load_activity_history(arguments);
  if (!history) return std::nullopt;
  if (!ends_in_the_past(arguments, *history, cluster)) return advise::activities_of(*history, cluster, catalog);
  remark("warning: --end lies before the time of the cluster, so no pod that is there now is called idle");
  return std::nullopt;
}

}  // namespace gpupool::cli
