#include "report/usage.hpp"

#include <nlohmann/json.hpp>

#include "advise/activity.hpp"
#include "advise/past.hpp"
#include "ask/teams.hpp"
#include "cli/cluster.hpp"
#include "cli/console.hpp"
#include "cli/inputs.hpp"
#include "cli/prometheus.hpp"
#include "cli/teams.hpp"
#include "report/findings.hpp"
#include "report/problems.hpp"
#include "web/map_file.hpp"

namespace gpupool::cli {
namespace {

void print_problems(const Problems& problems, const Arguments& arguments) {
  if (wants_document(arguments)) {
    print_document(report::problems_json(problems), arguments);
  } else if (arguments.text("output") == "csv") {
    print(report::problems_csv(problems));
  } else {
    print_page(report::problems_page(problems, screen_for(arguments)), arguments);
  }
}

int run_usage(const Arguments& arguments) {
  if (arguments.has("problems") && arguments.has("by"))
    throw bad_input({}, "--problems and --by are two different views", "Give one of the two.");
  const UsageFilter filter{.nodes = parse_selector(arguments.text("selector"), "--selector"),
                           .ns = arguments.has("all-namespaces") ? "" : arguments.text("namespace")};
  const std::string teams = team_label(arguments);
  const MigCatalog catalog = load_catalog(arguments);
  Snapshot cluster = load_cluster(arguments, Reading::usage);
  const auto history = load_activity_history(arguments);
  if (history && ends_in_the_past(arguments, *history, cluster))
    cluster = advise::cluster_at_end(*history, cluster, catalog);
  if (arguments.has("end") && !cluster.taken_at)
    remark("warning: the snapshot does not say when it was taken, so its pods are taken for those at --end");
  Usage usage = usage_of(cluster, catalog, filter);
  if (history) add_activities(usage, advise::activities_of(*history, cluster, catalog));
  const report::UsageView view = report::usage_view_named(arguments.text("by")).value();
  const Time as_of = cluster.taken_at.value_or(now());
  if (usage.nodes.empty() && !filter.nodes.empty()) remark("note: no GPU node matches " + to_string(filter.nodes));
  if (arguments.has("problems")) {
    print_problems(problems_of(cluster, usage, as_of), arguments);
    return 0;
  }
  if (arguments.text("output") == "html") {
    add_teams(usage, cluster, teams);
    print(web::map_file(fleet_map_of(usage, catalog, as_of), problems_of(cluster, usage, as_of),
                        report::usage_page(usage, view, as_of, screen_for(arguments))));
    return 0;
  }
  cluster = {};  // the report of a large cluster takes megabytes too
  if (wants_document(arguments)) {
    print_document(report::usage_json(usage, view), arguments);
  } else if (arguments.text("output") == "csv") {
    print(report::usage_csv(usage, view, as_of));
    print_remarks(report::findings_text(usage.findings, remark_screen(arguments)));
  } else {
    print_page(report::usage_page(usage, view, as_of, screen_for(arguments)), arguments);
  }
  return 0;
}

}  // namespace

Command usage_command() {
  const Flags own{
      {.name = "by",
       .help = "What to list",
       .value = "VIEW",
       .fallback = "node",
       .choices = {"node", "model", "namespace", "workload"}},
      {.name = "problems", .help = "Only what needs attention: faults, drivers, stuck holders and the longest waits"},
      {.name = "selector", .help = "Only nodes with these labels", .value = "SELECTOR", .letter = 'l'},
      {.name = "all-namespaces", .help = "List holders of every namespace, which is the default", .letter = 'A'}};
  return {.name = "usage",
          .summary = "Show who holds which GPU, and what is left",
          .description =
              "Counts every GPU resource as the scheduler does, says whether a unit is a card, a slice or a share, and "
              "totals the physical cards. -n narrows who is listed; the counts are always those of the whole node.",
          .examples = {"usage", "usage --by workload -n research", "usage -l nvidia.com/mig.capable=true -o wide",
                       "usage --problems", "usage --idle", "usage -o html > fleet.html", "usage --demo"},
          .flags = own + output_flags({"csv"}) + team_flags() + activity_flags() + catalog_flags() + cluster_flags(),
          .run = run_usage};
}

}  // namespace gpupool::cli
