#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "advise/scenario.hpp"
#include "base/text.hpp"
#include "cli/advice.hpp"
#include "cli/change_folder.hpp"
#include "cli/cluster.hpp"
#include "cli/console.hpp"
#include "cli/inputs.hpp"
#include "cli/models.hpp"
#include "cli/prices.hpp"
#include "cli/prometheus.hpp"
#include "report/advice.hpp"

namespace gpupool::cli {
namespace {

advise::Advice advice_from(const Arguments& arguments) {
  advise::Options options = advice_options(arguments);
  const MigCatalog catalog = load_catalog(arguments);
  for (const char* flag : {"prometheus", "prometheus-service", "snapshot", "window", "end"}) {
    if (arguments.has("demo") && arguments.has(flag)) {
      throw bad_input({}, fmt::format("--demo has its own history, so --{} cannot be used", flag),
                      "Give one of the two.");
    }
  }
  const double percentile = compute_percentile(arguments);
  if (arguments.has("demo")) {
    const advise::Scenario demo = advise::demo_scenario(percentile);
    advise::add_demo_options(options);
    return advise::recommend(demo.history, demo.cluster, catalog, options);
  }
  // A mistake in a file shows at once, and a live cluster is read as late as can be.
  std::optional<Snapshot> cluster;
  if (is_offline(arguments)) cluster = load_cluster_beside_metrics(arguments, Reading::planning);
  const advise::History history = load_history(arguments, percentile);
  if (!cluster) cluster = load_cluster_beside_metrics(arguments, Reading::planning);
  return advise::recommend(history, *cluster, catalog, options);
}

int run_recommend(const Arguments& arguments) {
  const advise::Advice advice = advice_from(arguments);
  if (arguments.has("out")) write_change_folder(arguments.text("out"), advice);
  const std::string format = arguments.text("output");
  if (wants_document(arguments)) {
    print_document(report::advice_json(advice), arguments);
  } else if (format == "csv") {
    print(report::advice_csv(advice));
    for (const Finding& finding : advice.findings) {
      if (finding.severity != Severity::note) remark("warning: " + finding.message);
    }
  } else {
    print_page(report::advice_page(advice, screen_for(arguments)), arguments);
  }
  return 0;
}

}  // namespace

Command recommend_command() {
  const Flags own{{.name = "out", .help = "Write the change, for Git, to this folder", .value = "DIR"},
                  {.name = "metrics-only", .help = "Read no nodes or pods from a cluster"}};
  return {.name = "recommend",
          .summary = "Find workloads that waste a card, and what sharing would save",
          .description =
              "Reads DCGM history from Prometheus, matches each workload to a MIG slice or a time-sliced share, packs "
              "each node pool, and backtests the result. It changes nothing: --out writes files for your pipeline.",
          .examples = {"recommend --demo",
                       "recommend --prometheus http://localhost:9090 --prices prices.csv -o html > report.html",
                       "recommend --non-production '*-dev' --out gpu-sharing", "recommend --demo --skip serving/embed"},
          .flags = advice_flags() + own + price_flags() + model_flags() + output_flags({"csv"}) + prometheus_flags() +
                   catalog_flags() + cluster_flags(),
          .run = run_recommend};
}

}  // namespace gpupool::cli
