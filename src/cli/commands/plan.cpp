#include "report/plan.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/approval.hpp"
#include "cli/cluster.hpp"
#include "cli/console.hpp"
#include "cli/gate.hpp"
#include "cli/inputs.hpp"
#include "cli/planning.hpp"
#include "cli/prices.hpp"
#include "cli/what_if.hpp"
#include "objects/edits.hpp"
#include "report/compaction.hpp"
#include "report/review.hpp"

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
  if (options.mode != GpuMode::mix || arguments.has("filename") || !what_if_flag(arguments).empty() ||
      arguments.has("prices") || arguments.has("base") || arguments.has("waive")) {
    throw bad_input({}, "--compact works on a mix pool as it stands",
                    "Give --gpu-mode mix, and none of -f, --add-node, --without-node, --without-nodes, --prices, "
                    "--base and --waive.");
  }
  if (arguments.text("output") == "sarif")
    throw bad_input({}, "-o sarif is for findings in files, and --compact reads none", "Give -o json.");
  const MigCatalog catalog = load_catalog(arguments);
  const Compaction compaction = compact(load_cluster(arguments, Reading::planning), catalog, options);
  if (wants_document(arguments)) {
    print_document(report::compaction_json(compaction), arguments);
  } else {
    print_page(report::compaction_page(compaction, catalog, screen_for(arguments)), arguments);
  }
  return 0;
}

void print_plan(const Planned& planned, const Review* gate, const Arguments& arguments) {
  const Plan& plan = planned.plan;
  if (wants_document(arguments)) {
    Json document = report::plan_json(plan);
    if (gate != nullptr) report::add_review(document, *gate);
    print_document(document, arguments);
  } else {
    const report::Screen screen = screen_for(arguments);
    const std::string age =
        is_offline(arguments) && !screen.is_terminal() ? snapshot_age_sentence(planned.cluster) : "";
    print_page(report::plan_page(plan, planned.catalog, screen, gate, age), arguments);
  }
}

// Freeing the pods of a large cluster one by one takes as long as planning on it, and the process is about to end.
DeployPlan& kept_until_exit(DeployPlan plan) {
  static auto* const kept = new DeployPlan;
  return *kept = std::move(plan);
}

int run_plan(const Arguments& arguments) {
  const bool saves = arguments.has("save");
  if (saves) check_save_flags(arguments);
  if (arguments.has("compact")) return run_compaction(arguments);
  const std::vector<Waiver> waivers = waivers_of(arguments);
  const std::optional<objects::Workloads> before = load_base(arguments);
  const bool only_a_drain = takes_nodes_away(arguments) && !arguments.has("filename");
  objects::Workloads workloads = only_a_drain ? objects::Workloads{} : load_workloads(arguments);
  const bool wants_sarif = arguments.text("output") == "sarif";
  const Edits edits = wants_sarif ? objects::edits_of(workloads, before ? &*before : nullptr) : Edits{};
  PriceList prices = load_prices(arguments);
  // A plan that is saved is the one that `deploy` would make.
  const Arguments named = saves ? with_flow_id(arguments, workloads) : arguments;
  DeployPlan& deploy = kept_until_exit({.planned = read_for_plan(named, std::move(workloads))});
  if (saves) deploy = around_own_claims(std::move(deploy.planned));
  Planned& planned = deploy.planned;
  const Snapshot as_read = saves ? planned.cluster : Snapshot{};
  std::optional<Baseline> base;
  if (before) base = plan_base(*before, planned.cluster, planned);
  planned.needs_text = saves;
  planned.prices = std::move(prices);
  complete_plan(planned);
  if (saves) save_plan(named, deploy, as_read);
  if (!arguments.has("base") && !arguments.has("waive") && !wants_sarif) {
    print_plan(planned, nullptr, arguments);
    return exit_code_for(planned.plan.verdict);
  }
  const Review gate = review(planned.plan, base ? &*base : nullptr, waivers);
  wants_sarif ? print_sarif(planned.plan, gate, edits) : print_plan(planned, &gate, arguments);
  note_unused_waivers(gate, planned.plan);
  return gate.objections.empty() ? 0 : exit_code_for(planned.plan.verdict);
}

}  // namespace

Command plan_command() {
  return {.name = "plan",
          .summary = "Say whether workloads fit, where, and on how few cards",
          .description =
              "Changes nothing. Exits 0 for fits and fits-if-packed, 1 for queues, preempts, needs-scale-up "
              "and\ndoes-not-fit, "
              "and 3 for unknown. With --base or --waive it exits 0 too when every cause is old or waived.",
          .examples = {"plan --demo --gpu-mode mix", "plan -f manifests/ --snapshot cluster.json -o markdown",
                       "plan -f new.yaml --base old.yaml --snapshot cluster.json -o sarif", "plan --without-node gpu-7",
                       "plan --without-nodes pool=old --add-node p5.48xlarge=2", "plan --gpu-mode mix --compact",
                       "plan -f flow.yaml --gpu-mode mix --save plan.yaml"},
          .flags = planning_flags() +
                   Flags{{.name = "save",
                          .help = "Write the plan for review, and for 'deploy --plan'; YAML or JSON, by its name",
                          .value = "FILE"},
                         {.name = "compact",
                          .help = "Propose the fewest moves and recuts that free cards and nodes of a mix pool"}} +
                   what_if_flags() + price_flags() + gate_flags() + cluster_flags() + output_flags({"sarif"}),
          .run = run_plan};
}

}  // namespace gpupool::cli
