#include "report/cost.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/cluster.hpp"
#include "cli/console.hpp"
#include "cli/costs.hpp"
#include "cli/inputs.hpp"
#include "cli/prices.hpp"
#include "cli/prometheus.hpp"

namespace gpupool::cli {
namespace {

int run_cost(const Arguments& arguments) {
  const cost::Grouping grouping = cost::parse_grouping(arguments.text("by"));
  for (const char* flag : {"prometheus", "prometheus-service", "window", "end", "month", "time-zone"}) {
    if (arguments.has("demo") && arguments.has(flag))
      throw bad_input({}, fmt::format("--demo has its own history, so --{} cannot be used", flag),
                      "Give one of the two.");
  }
  const PriceList prices = load_prices(arguments);
  const MigCatalog catalog = load_catalog(arguments);
  // Only the full read has the labels of namespaces and workloads.
  const Reading reading = grouping.by == cost::Grouping::By::label ? Reading::placing : Reading::usage;
  // A mistake in a file shows at once, and a live cluster is read as late as can be.
  std::optional<Snapshot> cluster;
  if (is_offline(arguments)) cluster = load_cluster_beside_metrics(arguments, reading);
  const cost::Ledger ledger = load_ledger(arguments, grouping);
  if (!cluster) cluster = load_cluster_beside_metrics(arguments, reading);
  const cost::Bill bill = bill_from(ledger, *cluster, catalog, prices, arguments.text("namespace"));
  if (wants_document(arguments)) {
    print_document(report::cost_json(bill), arguments);
  } else if (arguments.text("output") == "csv") {
    print(report::cost_csv(bill));
    for (const Finding& finding : bill.findings) {
      if (finding.severity != Severity::note) remark("warning: " + finding.message);
    }
  } else {
    print_page(report::cost_page(bill, screen_for(arguments)), arguments);
  }
  return 0;
}

}  // namespace

Command cost_command() {
  const Flags own{{.name = "by",
                   .help = "What the rows are: namespace, workload, model or label=KEY",
                   .value = "GROUPING",
                   .fallback = "namespace"},
                  {.name = "metrics-only", .help = "Read no nodes or pods from a cluster"}};
  return {.name = "cost",
          .summary = "Charge each team for the GPU-hours that it held",
          .description =
              "Reads DCGM's and kube-state-metrics' history from Prometheus, and gives every hour of every card to a "
              "row, to the unallocated rest, or to the time without data. A slice or a share counts as its part of "
              "the card.",
          .examples = {"cost --demo --by label=team", "cost --month last --prices prices.csv -o csv",
                       "cost --window 7d --by workload -n research",
                       "cost --month 2026-05 --time-zone Europe/Berlin --by label=team -o html > may.html"},
          .flags = own + month_flags() + price_flags() + output_flags({"csv"}) + prometheus_flags() + catalog_flags() +
                   cluster_flags(),
          .run = run_cost};
}

}  // namespace gpupool::cli
