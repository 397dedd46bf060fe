#include "cli/advice.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "cli/models.hpp"
#include "cli/prices.hpp"

namespace gpupool::cli {

Flags advice_flags() {
  return {{.name = "headroom", .help = "Percent added to peak memory", .value = "PERCENT", .fallback = "15"},
          {.name = "compute-percentile",
           .help = "Size compute on this percentile; 100 is the peak",
           .value = "P",
           .fallback = "95"},
          {.name = "min-history", .help = "A workload with less is not sized", .value = "TIME", .fallback = "24h"},
          {.name = "non-production", .help = "Namespaces that may be time-sliced", .value = "GLOB", .repeatable = true},
          {.name = "non-production-label",
           .help = "The same by a label of the namespace, workload or pod",
           .value = "SELECTOR",
           .repeatable = true},
          {.name = "pool-label", .help = "Node label that names a pool, before the clouds' own", .value = "KEY"},
          {.name = "skip",
           .help = "Leave this workload as it is, and pack the rest without it",
           .value = "NS/NAME",
           .repeatable = true},
          {.name = "operator-namespace",
           .help = "Where the GPU Operator runs",
           .value = "NAME",
           .fallback = "gpu-operator"}};
}

advise::Options advice_options(const Arguments& arguments) {
  for (const char* flag : {"out", "pool-label", "operator-namespace"}) {
    if (arguments.has(flag) && arguments.text(flag).empty()) {
      throw bad_input({}, fmt::format("--{} is empty", flag), "Give it a value, or leave it out.");
    }
  }
  advise::Options options{.headroom = arguments.number("headroom", 0, 1000),
                          .min_history = arguments.duration("min-history"),
                          .pool_label = arguments.text("pool-label"),
                          .only_namespace = arguments.text("namespace"),
                          .operator_namespace = arguments.text("operator-namespace")};
  if (options.headroom > 0 && options.headroom < 1) {
    throw bad_input({}, fmt::format("--headroom is in percent, so {} would be almost none", options.headroom),
                    fmt::format("Give {:g}, or 0 for none.", options.headroom * 100));
  }
  for (const std::string& globs : arguments.all("non-production")) {
    for (const std::string& glob : split(globs, ',')) options.non_production.emplace_back(trim(glob));
  }
  for (const std::string& selector : arguments.all("non-production-label")) {
    options.non_production_labels.push_back(parse_selector(selector, "--non-production-label"));
  }
  for (const std::string& names : arguments.all("skip")) {
    if (names.empty()) throw bad_input({}, "--skip is empty", "Give NAMESPACE/NAME, or leave it out.");
    for (const std::string& name : split(names, ',')) options.skipped.emplace_back(trim(name));
  }
  options.prices = load_prices(arguments);
  options.models = model_finder(arguments);
  return options;
}

double compute_percentile(const Arguments& arguments) { return arguments.number("compute-percentile", 50, 100); }

}  // namespace gpupool::cli
