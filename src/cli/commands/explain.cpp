#include <nlohmann/json.hpp>

#include "cli/console.hpp"
#include "cli/inputs.hpp"
#include "report/demand.hpp"

namespace gpupool::cli {
namespace {

int run_explain(Arguments arguments) {
  // With a namespace given, the kubeconfig is not opened to look for one.
  arguments.given["namespace"] = {arguments.text("namespace").empty() ? "default" : arguments.text("namespace")};
  const objects::Workloads workloads = load_workloads(arguments);
  Snapshot brought;
  objects::apply_surroundings(brought, workloads);
  const DemandTotals totals = total_demand({workloads.demands, workloads.unmodelled}, brought.devices);
  if (wants_document(arguments)) {
    print_document(report::demand_json(totals), arguments);
  } else if (arguments.text("output") == "markdown") {
    print(report::demand_markdown(totals));
  } else {
    print(report::demand_text(totals, screen_for(arguments)));
  }
  return totals.findings.empty() ? 0 : static_cast<int>(ErrorKind::environment);
}

}  // namespace

Command explain_command() {
  const Flags own{{.name = "namespace", .help = "Namespace of objects that name none", .value = "NAME", .letter = 'n'},
                  {.name = "workload-kinds", .help = "More custom workload kinds", .value = "FILE", .repeatable = true},
                  {.name = "demo", .help = "Use the built-in example flow"}};
  return {.name = "explain",
          .summary = "Show the GPUs that workloads ask for, in total and in their largest pod",
          .description = "Reads manifests or a flow, and needs no cluster. Exits 3 when some demand cannot be counted.",
          .examples = {"explain -f flow.yaml", "explain -f manifests/ -o json", "explain --demo"},
          .flags = workload_flags() + output_flags({"markdown"}) + own,
          .run = run_explain};
}

}  // namespace gpupool::cli
