#include "cli/visitor_questions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "advise/scenario.hpp"
#include "base/text.hpp"
#include "cli/advice.hpp"
#include "cli/cluster.hpp"
#include "cli/costs.hpp"
#include "cli/models.hpp"
#include "cli/offers.hpp"
#include "cli/planning.hpp"
#include "cli/prices.hpp"
#include "cli/prometheus.hpp"
#include "llm/names.hpp"
#include "llm/sizing.hpp"
#include "report/advice.hpp"
#include "report/cost.hpp"
#include "report/plan.hpp"
#include "report/size.hpp"

namespace gpupool::cli {
namespace {

// The built-in table alone: a name must not lead to a file of ours.
llm::ModelFinder built_in_models() { return llm::remembering({}); }

// The parameters of a request that have the names of these flags, checked as the flags are.
Arguments parameters_as(const Flags& flags, const http::Incoming& request) {
  Arguments arguments;
  for (const Flag& flag : flags) arguments.fallbacks[flag.name] = flag.fallback;
  for (const auto& [name, value] : request.query) {
    const auto flag = std::ranges::find(flags, name, &Flag::name);
    if (flag == flags.end()) {
      std::vector<std::string> names;
      std::ranges::transform(flags, std::back_inserter(names), &Flag::name);
      throw bad_input({}, fmt::format("there is no parameter '{}'", name),
                      names.empty() ? "This path takes none." : "This path takes " + join(names, ", ") + ".");
    }
    if (!flag->choices.empty() && std::ranges::count(flag->choices, value) == 0)
      throw bad_input({}, fmt::format("{} cannot be '{}'", name, value), "Give " + join(flag->choices, " or ") + ".");
    arguments.given[name] = {value};
  }
  return arguments;
}

serve::Question plan_question(const Arguments& own, const MigCatalog& catalog, const PriceList& prices,
                              const http::Incoming& request) {
  Arguments asked = parameters_as(
      {{.name = "gpu-mode", .choices = gpu_mode_names()}, {.name = "namespace", .fallback = namespace_of(own)}},
      request);
  const std::string ns = checked_namespace(asked.text("namespace"));
  for (const Flag& flag : planning_flags()) asked.fallbacks[flag.name] = flag.fallback;
  return [&own, &catalog, &prices, asked, ns, text = request.body](Snapshot& cluster) {
    Planned planned{.workloads = objects::decode_workloads({doc::parse(text, "the pasted text")},
                                                           {.default_namespace = ns,
                                                            .kind_files = own.all("workload-kinds"),
                                                            .models = built_in_models(),
                                                            .may_name_files = false}),
                    .catalog = catalog,
                    .cluster = std::move(cluster),
                    .prices = prices};
    planned.options = plan_options(asked, planned.workloads);
    objects::look_up_references(planned.workloads, planned.cluster);
    complete_plan(planned);
    // Given back, since freeing it would copy every page that the server shares with us.
    cluster = std::move(planned.cluster);
    return report::plan_json(planned.plan);
  };
}

serve::Question size_question(const MigCatalog& catalog, const PriceList& prices, const http::Incoming& request) {
  const Arguments asked =
      parameters_as({{.name = "model"}, {.name = "context-length"}, {.name = "concurrency", .fallback = "1"}}, request);
  return [&catalog, &prices, name = asked.text("model"), load = load_to_size(asked)](const Snapshot& cluster) {
    const llm::ModelFinder find = built_in_models();
    const llm::Model* model = name.empty() ? nullptr : find(name);
    if (model == nullptr) {
      throw bad_input({}, fmt::format("the model '{}' is not one of the built-in ones", name),
                      std::string(trim(suggestion(name, llm::built_in_names()) +
                                       " For others, use 'gpupool size FOLDER --live'.")));
    }
    llm::Sizing sizing = llm::size_among(*model, {.engine = usual_engine(*model), .version = "latest"}, load,
                                         cluster_offers(cluster, catalog, prices));
    sizing.currency = prices.currency;
    return report::size_json(sizing);
  };
}

serve::Question cost_question(const Arguments& own, const MigCatalog& catalog, const PriceList& prices,
                              const http::Incoming& request) {
  const Arguments asked = parameters_as({{.name = "by", .fallback = "namespace"}}, request);
  const auto ledger = std::make_shared<cost::Ledger>(load_ledger(own, cost::parse_grouping(asked.text("by")), true));
  return [&catalog, &prices, ledger](const Snapshot& cluster) {
    return report::cost_json(bill_from(*ledger, cluster, catalog, prices));
  };
}

serve::Question recommend_question(const Arguments& own, const MigCatalog& catalog, advise::Options options,
                                   const http::Incoming& request) {
  std::ignore = parameters_as({}, request);
  if (own.has("demo")) {
    advise::add_demo_options(options);
    return [&catalog, options, percentile = compute_percentile(own)](const Snapshot&) {
      const advise::Scenario demo = advise::demo_scenario(percentile);
      return report::advice_json(advise::recommend(demo.history, demo.cluster, catalog, options));
    };
  }
  return [&catalog, options, history = load_history(own, compute_percentile(own))](const Snapshot& cluster) {
    return report::advice_json(advise::recommend(history, cluster, catalog, options));
  };
}

}  // namespace

void add_visitor_questions(serve::SiteOptions& site, const Arguments& arguments, const MigCatalog& catalog) {
  const auto advice = std::make_shared<const advise::Options>(advice_options(arguments));
  site.plan = [&, advice](const http::Incoming& request) {
    return plan_question(arguments, catalog, advice->prices, request);
  };
  site.size = [&, advice](const http::Incoming& request) { return size_question(catalog, advice->prices, request); };
  if (!arguments.has("demo") && !has_activity_flags(arguments)) return;
  site.cost = [&, advice](const http::Incoming& request) {
    return cost_question(arguments, catalog, advice->prices, request);
  };
  site.recommend = [&, advice](const http::Incoming& request) {
    return recommend_question(arguments, catalog, *advice, request);
  };
}

}  // namespace gpupool::cli
