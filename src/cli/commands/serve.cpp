#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <list>

#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/advice.hpp"
#include "cli/cluster.hpp"
#include "cli/console.hpp"
#include "cli/inputs.hpp"
#include "cli/prices.hpp"
#include "cli/prometheus.hpp"
#include "cli/teams.hpp"
#include "cli/visitor_questions.hpp"
#include "doc/source.hpp"
#include "http/url.hpp"
#include "local/platform.hpp"

namespace gpupool::cli {
namespace {

http::Url listen_address(const std::string& typed) {
  const std::size_t colon = typed.rfind(':');
  const std::string host = colon == 0 ? "0.0.0.0" : typed.substr(0, colon);
  const auto port = colon == std::string::npos ? std::nullopt : parse_integer(typed.substr(colon + 1));
  const auto url = host.find_first_of("/@?#") == std::string::npos ? http::parse_url("http://" + host) : std::nullopt;
  if (!url || !port || *port < 0 || *port > 65535) {
    throw bad_input({}, fmt::format("--listen: '{}' is not an address with a port", typed),
                    "Give one such as 127.0.0.1:8470, [::1]:8470 or 0.0.0.0:9470.");
  }
  return {"http", url->host, std::to_string(*port)};
}

std::string access_token(const Arguments& arguments) {
  constexpr std::size_t shortest = 16;
  const char* const variable = "GPUPOOL_ACCESS_TOKEN";
  const bool in_file = arguments.has("access-token-file");
  const std::string place = in_file ? arguments.text("access-token-file") : variable;
  const auto text = in_file ? std::optional(doc::decode_text(read_file(place), place)) : environment_variable(variable);
  if (!text) return {};
  std::string token(trim(*text));
  if (token.size() >= shortest && token.find_first_of(" \t\r\n") == std::string::npos) return token;
  throw bad_input({place}, fmt::format("the token must be one word of at least {} characters", shortest),
                  "Make one with 'openssl rand -hex 32'.");
}

std::unique_ptr<serve::Board> open_board(const Arguments& arguments) {
  MigCatalog catalog = load_catalog(arguments);
  const std::string teams = team_label(arguments);
  if (is_offline(arguments)) {
    Snapshot cluster = load_cluster(arguments, Reading::asking);
    auto activities = load_activities(arguments, cluster, catalog);
    return std::make_unique<serve::Board>(std::move(cluster), std::move(catalog), std::move(activities), teams);
  }
  if (arguments.has("end"))
    throw bad_input({}, "--end names a time, and a live cluster is shown as it is now", "Leave it out.");
  kube::Mirror mirror(connect(arguments).config(), arguments.all("workload-kinds"));
  auto board = std::make_unique<serve::Board>(std::move(mirror), std::move(catalog), teams);
  if (has_activity_flags(arguments)) board->follow_history([&arguments] { return load_history(arguments, 100); });
  return board;
}

serve::SiteOptions site_options(const Arguments& arguments) {
  serve::SiteOptions site{.planning_time = arguments.duration("planning-time")};
  if (site.planning_time <= Duration(0)) throw bad_input({}, "--planning-time is zero", "Give a time such as 10s.");
  if (arguments.has("demo")) {
    site.source = "demo";
    site.name = "the example cluster";
  } else if (arguments.has("snapshot")) {
    site.source = "snapshot";
    site.name = join(arguments.all("snapshot"), ", ");
  } else {
    site.source = "live";
    site.name = http::redacted(connect(arguments).config().server);
  }
  return site;
}

[[noreturn]] void serve_until_stopped(const std::vector<http::Url>& addresses, const std::string& token,
                                      const std::string& name, serve::Site& site) {
  std::list<http::Server> servers;
  for (const http::Url& address : addresses) {
    const serve::Access access{.is_loopback = http::is_loopback(address), .token = token};
    const std::string host =
        address.host.starts_with('[') ? address.host.substr(1, address.host.size() - 2) : address.host;
    const auto answer = [&site, access](const http::Incoming& request) { return site.answer(access, request); };
    const int port = servers.emplace_back(host, address.port, serve::site_limits, answer).port();
    const std::string url = fmt::format("http://{}:{}/", address.host, port);
    print(access.is_metrics_only() ? fmt::format("Serving only the metrics of {} at {}metrics\n", printable(name), url)
                                   : fmt::format("Serving {} at {}\n", printable(name), url));
  }
  for (;;) pause();
}

int run_serve(const Arguments& arguments) {
  std::vector<http::Url> addresses;
  for (const std::string& typed :
       arguments.has("listen") ? arguments.all("listen") : std::vector{arguments.text("listen")})
    addresses.push_back(listen_address(typed));
  const std::string token = access_token(arguments);
  serve::SiteOptions options = site_options(arguments);
  // Nothing is stored, so there is nothing to finish. In a container the first process has no default for these.
  for (const int stop : {SIGINT, SIGTERM}) std::signal(stop, [](int) { std::_Exit(0); });
  local::platform::keep_heap_small();
  const std::unique_ptr<serve::Board> board = open_board(arguments);
  try {
    add_visitor_questions(options, arguments, board->catalog());
    serve::Site site(*board, options);
    serve_until_stopped(addresses, token, options.name, site);
  } catch (const Error& error) {
    // The threads that watch still use the board.
    std::_Exit(report_failure(error));
  }
}

}  // namespace

Command serve_command() {
  const Flags own{
      {.name = "listen",
       .help = "Where to serve; without a token, an address other than loopback gets only the metrics",
       .value = "HOST:PORT",
       .fallback = "127.0.0.1:8470",
       .repeatable = true},
      {.name = "access-token-file", .help = "What visitors must send; or set GPUPOOL_ACCESS_TOKEN", .value = "FILE"},
      {.name = "planning-time", .help = "Limit for one pasted plan", .value = "TIME", .fallback = "10s"}};
  return {.name = "serve",
          .summary = "Serve a live page of the fleet, its metrics and the commands' JSON",
          .description =
              "Lists the cluster once and then watches it. It only reads, and sends no dry run. With --prometheus or "
              "--idle it also shows idle holders, costs and recommendations.",
          .examples = {"serve --demo", "serve --prometheus http://localhost:9090 --prices prices.csv",
                       "serve --listen 0.0.0.0:9470 --listen 127.0.0.1:8470"},
          .flags = own + team_flags() + activity_flags() + price_flags() + advice_flags() + catalog_flags() +
                   cluster_flags(),
          .run = run_serve};
}

}  // namespace gpupool::cli
