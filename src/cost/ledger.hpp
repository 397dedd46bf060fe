// Who was on which card, and for how long in each period, as the metrics tell it. Nothing here knows what a part of a
// card is or what it costs, so one ledger can be billed against any snapshot and any prices.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "advise/history.hpp"

namespace gpupool::cost {

using advise::Seconds;
using advise::Track;
using advise::Window;

// What the rows of a bill are.
struct Grouping {
  enum class By { namespaces, workloads, models, label };
  By by = By::namespaces;
  std::string label;
};
// "namespace", "workload", "model" or "label=KEY". Throws bad input for anything else.
[[nodiscard]] Grouping parse_grouping(std::string_view text);
[[nodiscard]] std::string to_string(const Grouping& grouping);

// A card or a slice, for the time that the exporter named one pod on it, or none.
struct Holding {
  std::string node;
  std::string model;
  std::string card;
  std::string instance;  // a slice's id on its card
  std::string profile;
  std::string ns;
  std::string pod;
  std::string replica;  // which of a shared device's shares, where the exporter numbers them
  Track seconds;
  Track idle;  // seconds too. No value where the load is not known.
};

// A pod's GPU limits, for the time that it was on a node and had not finished.
struct Booking {
  ObjectRef pod;
  std::string node;
  Resources limits;
  Track seconds;
};

struct NodeRecord {
  Track seconds;
  std::map<std::string, Track> units;  // of each GPU resource
  Labels labels;                       // spelled as Prometheus has them
};

struct LabelValue {
  std::string value;
  Track samples;  // only where the object had several values
};

struct Ledger {
  Window window;
  Grouping grouping;  // owners and labels are only read where it needs them
  std::string source;
  bool synthetic = false;
  std::vector<Holding> holdings;
  // From kube-state-metrics.
  std::vector<Booking> bookings;
  std::map<std::string, NodeRecord> nodes;
  std::map<ObjectRef, ObjectRef> owners;
  std::map<ObjectRef, std::vector<LabelValue>> labels;  // the grouping's, of pods and of namespaces
  std::vector<Finding> findings;
};
[[nodiscard]] inline ObjectRef namespace_ref(const std::string& name) { return {.kind = "Namespace", .name = name}; }

// In periods of an hour, or of some hours beyond two months.
[[nodiscard]] Window billing_window(Time end, Seconds length);
// The first period may be a short one.
[[nodiscard]] double seconds_in(const Window& window, int period);

// Tracks say how long, and not when. One that ends in a period is taken to lie at its start, and one that begins there
// at its end, so these two follow each other, while any that go on through it run side by side.
enum class Tracks {
  copies,   // of one thing, from several scrapers or exporters
  holders,  // of one device: the short ones came one after another
};
// The seconds of each period that any of them covers.
[[nodiscard]] Track time_of_any(const std::vector<const Track*>& tracks, Tracks kind, const Window& window);

// "nvidia.com/mig-1g.10gb" for kube-state-metrics' "nvidia_com_mig_1g_10gb". Empty for what is no part of a GPU.
[[nodiscard]] std::string gpu_resource_spelled(std::string_view metric_spelling);
// Matches all of those, for PromQL.
[[nodiscard]] std::string gpu_resources_regex();
// The value of a Kubernetes label among labels in kube-state-metrics' spelling, less their "label_".
[[nodiscard]] std::string_view recorded_label(const Labels& labels, std::string_view key);

}  // namespace gpupool::cost
