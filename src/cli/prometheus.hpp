#pragma once

#include "advise/history.hpp"
#include "cli/command.hpp"
#include "metrics/prometheus.hpp"
#include "mig/catalog.hpp"
#include "model/activity.hpp"
#include "model/snapshot.hpp"

namespace gpupool::cli {

// Where the metrics are, how to log in, and the window.
[[nodiscard]] Flags prometheus_flags();
[[nodiscard]] advise::Window window_of(const Arguments& arguments);
[[nodiscard]] metrics::QueryOptions query_options_of(const Arguments& arguments);
// --prometheus, or a service in the cluster through the API server's proxy.
[[nodiscard]] metrics::Endpoint endpoint_of(const Arguments& arguments, const metrics::QueryOptions& options,
                                            const advise::Window& window);
[[nodiscard]] advise::History load_history(const Arguments& arguments, double percentile);

// --idle, and the flags above.
[[nodiscard]] Flags activity_flags();
[[nodiscard]] bool has_activity_flags(const Arguments& arguments);
// Nothing unless one of those was given.
[[nodiscard]] std::optional<advise::History> load_activity_history(const Arguments& arguments);
// Whether --end lies before the time of the cluster.
[[nodiscard]] bool ends_in_the_past(const Arguments& arguments, const advise::History& history,
                                    const Snapshot& cluster);
// Of the pods that are there now. Nothing, too, where --end makes the history one of another time.
[[nodiscard]] std::optional<Activities> load_activities(const Arguments& arguments, const Snapshot& cluster,
                                                        const MigCatalog& catalog);

}  // namespace gpupool::cli
