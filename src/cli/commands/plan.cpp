#include "report/plan.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/cluster.hpp"
#include "cli/console.hpp"
#include "cli/inputs.hpp"
#include "cli/planning.hpp"
#include "report/compaction.hpp"

namespace gpupool::cli {
namespace {

// In whole days, so that a comment on a pull request is the same from run to run.
std::string snapshot_age_sentence(const Snapshot& cluster) {
  const auto age_of = [](Time time) {
    const auto days = std::chrono::floor<std::chrono::days>(now() - time).count();
    return days < 1 ? "under a day" : counted(days, "day");
  };
  if (cluster.taken_at)
    return fmt::format("Snapshot taken {} (age: {}).", format_time(*cluster.taken_at), age_of(*cluster.taken_at));
  std::optional<Time> newest;
  for (const Pod& pod : observed_pods(cluster)) newest = std::max(newest, pod.created);
  if (!newest) return "Snapshot age: not recorded.";
  return fmt::format("Snapshot age: not recorded; its newest pod is from {} ({} ago).", format_time(*newest),
                     age_of(*newest));
}

int run_compaction(const Arguments& arguments) {
  const PlanOptions options = plan_options(arguments, {});
  if (options.mode != GpuMode::mix || arguments.has("filename") || arguments.has("without-node")) {
    throw bad_input({}, "--compact works on a mix pool as it stands",
                    "Give --gpu-mode mix, and neither -f nor --without-node.");
  }
  const MigCatalog catalog = load_catalog(arguments);
  const Compaction compaction = compact(load_cluster(arguments, Reading::planning), catalog, options);
  if (wants_document(arguments)) {
    print_document(report::compaction_json(compaction), arguments);
  } else {
    print(arguments.text("output") == "markdown" ? report::compaction_markdown(compaction)
                                                 : report::compaction_text(compaction, catalog, screen_for(arguments)));
  }
  return 0;
}

int run_plan(const Arguments& arguments) {
  if (arguments.has("compact")) return run_compaction(arguments);
  const Planned planned = plan_from(arguments);
  if (wants_document(arguments)) {
    print_document(report::plan_json(planned.plan), arguments);
  } else if (arguments.text("output") == "markdown") {
    print(report::plan_markdown(planned.plan, is_offline(arguments) ? snapshot_age_sentence(planned.cluster) : ""));
  } else {
    print(report::plan_text(planned.plan, planned.catalog, screen_for(arguments)));
  }
  return exit_code_for(planned.plan.verdict);
}

}  // namespace

Command plan_command() {
  return {.name = "plan",
          .summary = "Say whether workloads fit, where, and on how few cards",
          .description =
              "Changes nothing. Exits 0 for fits and fits-if-packed, 1 for queues, needs-scale-up and\ndoes-not-fit, "
              "and 3 for unknown.",
          .examples = {"plan --demo --gpu-mode mix", "plan -f manifests/ --snapshot cluster.json -o markdown",
                       "plan --without-node gpu-7", "plan --gpu-mode mix --compact"},
          .flags = planning_flags() +
                   Flags{{.name = "without-node",
                          .help = "Plan as if this node were drained; -f is then optional",
                          .value = "NAME",
                          .repeatable = true},
                         {.name = "compact",
                          .help = "Propose the fewest moves and recuts that free cards and nodes of a mix pool"}} +
                   cluster_flags() + output_flags({"markdown"}),
          .run = run_plan};
}

}  // namespace gpupool::cli
