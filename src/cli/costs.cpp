#include "cli/costs.hpp"

#include <fmt/core.h>

#include "base/calendar.hpp"
#include "cli/progress.hpp"
#include "cli/prometheus.hpp"
#include "cost/demo.hpp"
#include "metrics/ledger.hpp"

namespace gpupool::cli {
namespace {

advise::Window month_window(const Arguments& arguments) {
  for (const char* flag : {"window", "end"}) {
    if (arguments.has(flag))
      throw bad_input({}, fmt::format("--month and --{} both say what time to bill", flag), "Give one of the two.");
  }
  const auto zone = TimeZone::named(arguments.text("time-zone"));
  if (!zone) {
    throw bad_input({}, fmt::format("--time-zone: '{}' is not known here", arguments.text("time-zone")),
                    "Give a name such as Europe/Berlin, which needs the package tzdata, or an offset such as +02:00.");
  }
  const std::string typed = arguments.text("month");
  const auto current = zone->month_at(now());
  const auto month = typed == "this"   ? current
                     : typed == "last" ? current - std::chrono::months(1)
                                       : parse_month(typed);
  if (!month) throw bad_input({}, fmt::format("--month: '{}' is not a month", typed), "Give 2026-05, last or this.");
  const Time start = zone->start_of(*month);
  const Time end = std::min(zone->start_of(*month + std::chrono::months(1)),
                            start + std::chrono::floor<std::chrono::hours>(now() - start));
  if (end <= start) {
    throw bad_input({}, fmt::format("--month: not an hour of '{}' has passed", typed), "Give an earlier one, or last.");
  }
  return cost::billing_window(end, end - start);
}

advise::Window billed_window(const Arguments& arguments) {
  if (arguments.has("month")) return month_window(arguments);
  if (arguments.has("time-zone"))
    throw bad_input({}, "--time-zone says when --month begins, which was not given", "Add --month, or leave it out.");
  const advise::Window window = window_of(arguments);
  return cost::billing_window(window.end, window.length);
}

}  // namespace

Flags month_flags() {
  return {{.name = "month", .help = "A calendar month in place of --window: 2026-05, last or this", .value = "MONTH"},
          {.name = "time-zone",
           .help = "In which that month begins: Europe/Berlin or +02:00",
           .value = "ZONE",
           .fallback = "UTC"}};
}

cost::Ledger load_ledger(const Arguments& arguments, const cost::Grouping& grouping, bool quietly) {
  if (arguments.has("demo")) return cost::demo_ledger(grouping);
  const advise::Window window = billed_window(arguments);
  const metrics::QueryOptions options = query_options_of(arguments);
  const metrics::Endpoint endpoint = endpoint_of(arguments, options, window);
  metrics::QueryProgress progress;
  std::optional<ProgressLine> line;
  if (!quietly) {
    line.emplace([&progress] {
      return fmt::format("Reading Prometheus: {} of {} queries", progress.answered.load(), progress.asked.load());
    });
  }
  return metrics::read_ledger(endpoint, options, window, grouping, &progress);
}

cost::Bill bill_from(const cost::Ledger& ledger, const Snapshot& cluster, const MigCatalog& catalog,
                     const PriceList& prices, const std::string& only_namespace) {
  const bool takes_examples = ledger.synthetic && prices.prices.empty();
  return cost::bill_of(ledger, cluster, catalog, {takes_examples ? cost::demo_prices() : prices, only_namespace});
}

}  // namespace gpupool::cli
