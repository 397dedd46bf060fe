#include "report/plan.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/cluster.hpp"
#include "cli/console.hpp"
#include "cli/planning.hpp"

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

int run_plan(const Arguments& arguments) {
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
                       "plan --without-node gpu-7"},
          .flags = planning_flags() +
                   Flags{{.name = "without-node",
                          .help = "Plan as if this node were drained; -f is then optional",
                          .value = "NAME",
                          .repeatable = true}} +
                   cluster_flags() + output_flags({"markdown"}),
          .run = run_plan};
}

}  // namespace gpupool::cli
