#include "metrics/ledger_records.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "metrics/labels.hpp"

namespace gpupool::metrics {
namespace {

constexpr const char* limits_metric = "kube_pod_container_resource_limits";
constexpr const char* node_metrics[] = {"kube_node_status_allocatable", "kube_node_status_capacity"};

std::string gpu_resource_matcher() { return "resource=~" + promql_string(cost::gpu_resources_regex()); }

// Where Prometheus does not honour labels, it moves them aside for those of kube-state-metrics' own pod.
std::string own_label(const Labels& labels, const std::string& name) {
  return first_label(labels, {"exported_" + name, name});
}

ObjectRef object_in(const Labels& labels, const std::string& kind, const std::string& label) {
  if (kind == "Namespace") return cost::namespace_ref(own_label(labels, "namespace"));
  return {kind, own_label(labels, "namespace"), own_label(labels, label)};
}

Labels kubernetes_labels(const Labels& series) {
  constexpr std::string_view prefix = "label_";
  Labels labels;
  for (const auto& [name, value] : series) {
    if (name.starts_with(prefix)) labels.emplace(name.substr(prefix.size()), value);
  }
  return labels;
}

bool is_amount(double value) { return value > 0 && value < 1e15; }

}  // namespace

RecordReader::RecordReader(Rounds& rounds, cost::Ledger& ledger, std::function<void(const Labels&)> on_series)
    : rounds_(rounds),
      ledger_(ledger),
      on_series_(std::move(on_series)),
      limit_scrapes_(limits_metric, gpu_resource_matcher(), "pod"),
      node_scrapes_{Scrapes(node_metrics[0], gpu_resource_matcher(), "node"),
                    Scrapes(node_metrics[1], gpu_resource_matcher(), "node")} {}

void RecordReader::ask_counts() {
  limit_scrapes_.ask_counts(rounds_, [this](const Labels& labels) {
    on_series_(labels);
    is_moved_aside_ = is_moved_aside_ || labels.contains("exported_pod");
    limits_.push_back({series_hash(labels), object_in(labels, "Pod", "pod"), own_label(labels, "uid"),
                       own_label(labels, "node"), own_label(labels, "container"),
                       cost::gpu_resource_spelled(value_of(labels, "resource"))});
  });
  for (std::size_t i = 0; i < node_scrapes_.size(); ++i) {
    node_scrapes_.at(i).ask_counts(rounds_, [this, i](const Labels& labels) {
      on_series_(labels);
      node_names_.at(i).push_back(own_label(labels, "node"));
    });
  }
}

void RecordReader::ask_intervals() {
  const advise::Window& window = ledger_.window;
  limit_scrapes_.ask_intervals(rounds_);
  if (!limits_.empty()) {
    rounds_.over(window.start(), window.end, over_time("max_over_time", limits_metric, gpu_resource_matcher(), "pod"),
                 [this](const Labels& labels, std::span<const Sample> samples) {
                   if (is_amount(samples.front().value)) amounts_[series_hash(labels)] = samples.front().value;
                 });
  }
  for (std::size_t i = 0; i < node_scrapes_.size(); ++i) {
    node_scrapes_.at(i).ask_intervals(rounds_);
    if (node_names_.at(i).empty()) continue;
    rounds_.by_period(over_time("max_over_time", node_metrics[i], gpu_resource_matcher(), "node"),
                      [this](const Labels& labels, std::span<const Sample> samples) {
                        const std::string resource = cost::gpu_resource_spelled(value_of(labels, "resource"));
                        const std::string node = own_label(labels, "node");
                        if (node.empty() || !is_gpu_resource(resource)) return;
                        advise::Track* units = nullptr;
                        for (const Sample& sample : samples) {
                          if (!is_amount(sample.value)) continue;
                          if (units == nullptr) units = &ledger_.nodes[node].units[resource];
                          units->raise(static_cast<int>(sample.time), sample.value);
                        }
                      });
  }
}

void RecordReader::settle_nodes() {
  std::map<std::string, std::vector<advise::Track>> by_node;
  for (std::size_t i = 0; i < node_scrapes_.size(); ++i) {
    for (std::size_t series = 0; series < node_scrapes_.at(i).size(); ++series)
      by_node[node_names_.at(i)[series]].push_back(node_scrapes_.at(i).seconds(series, ledger_.window));
  }
  for (auto& [name, record] : ledger_.nodes) {
    std::vector<const advise::Track*> tracks;
    for (const advise::Track& track : by_node[name]) tracks.push_back(&track);
    record.seconds = cost::time_of_any(tracks, cost::Tracks::copies, ledger_.window);
  }
}

void RecordReader::settle_bookings() {
  struct Containers {
    std::map<std::pair<std::string_view, std::string_view>, double> amounts;  // by container and resource
    std::vector<std::size_t> series;
  };
  std::map<std::tuple<ObjectRef, std::string, std::string>, Containers> by_pod;
  for (std::size_t series = 0; series < limits_.size(); ++series) {
    const Limit& limit = limits_[series];
    const auto amount = amounts_.find(limit.hash);
    if (limit.resource.empty() || limit.pod.name.empty() || amount == amounts_.end()) continue;
    Containers& containers = by_pod[{limit.pod, limit.uid, limit.node}];
    double& kept = containers.amounts[{limit.container, limit.resource}];
    kept = std::max(kept, amount->second);
    containers.series.push_back(series);
  }
  ledger_.bookings.reserve(by_pod.size());
  origins_.reserve(by_pod.size());
  for (const auto& [key, containers] : by_pod) {
    cost::Booking& booking = ledger_.bookings.emplace_back(cost::Booking{std::get<0>(key), std::get<2>(key)});
    origins_.emplace_back(std::get<1>(key), containers.series.front());
    for (const auto& [place, amount] : containers.amounts)
      booking.limits[std::string(place.second)] += std::llround(amount);
    std::vector<advise::Track> tracks;
    std::vector<const advise::Track*> all;
    tracks.reserve(containers.series.size());
    all.reserve(containers.series.size());
    for (const std::size_t series : containers.series)
      all.push_back(&tracks.emplace_back(limit_scrapes_.seconds(series, ledger_.window)));
    booking.seconds = cost::time_of_any(all, cost::Tracks::copies, ledger_.window);
  }
  limits_.clear();
  amounts_.clear();
}

// A cluster has far more pods than GPU pods, so they are asked for by name, and only for the time that they lived.
void RecordReader::in_batches(const Extents& objects, const std::string& label, const Ask& ask) const {
  constexpr std::size_t longest_matcher = 4000;  // many proxies take 8 KiB for a request's line
  std::vector<const Extents::value_type*> in_order;
  in_order.reserve(objects.size());
  for (const auto& entry : objects) in_order.push_back(&entry);
  std::ranges::stable_sort(in_order, {},
                           [](const auto* entry) { return std::pair(entry->second.last, entry->second.first); });
  const bool is_aside = is_moved_aside_ && (label == "pod" || label == "namespace");
  for (auto next = in_order.begin(); next != in_order.end();) {
    std::vector<std::string> names;
    Extent extent = (*next)->second;
    for (std::size_t length = 0; next != in_order.end() && length < longest_matcher; ++next) {
      length += names.emplace_back((*next)->first.name).size() + 3;
      extent = {std::min(extent.first, (*next)->second.first), (*next)->second.last};
    }
    ask(fmt::format("{}{}=~{}", is_aside ? "exported_" : "", label, any_of_regex(names)), extent.first, extent.last);
  }
}

// A pod that has finished keeps its limits until it is deleted.
void RecordReader::ask_phases(const Extents& named) {
  Extents doubtful;
  for (const cost::Booking& booking : ledger_.bookings) {
    const auto seen = named.find(booking.pod);
    const bool is_named_still = seen != named.end() && seen->second.last + 1 == ledger_.window.periods();
    if (!booking.node.empty() && !is_named_still) doubtful[booking.pod] = pods_.at(booking.pod);
  }
  in_batches(doubtful, "pod", [&](const std::string& matcher, int first, int last) {
    Question question =
        over_time("sum_over_time", "kube_pod_status_phase", matcher + ",phase=~\"Succeeded|Failed\"", "uid");
    question.promql = [all = question.promql](const std::string& matchers, const std::string& range) {
      return all(matchers, range) + " > 0";
    };
    const auto sink = [this](const Labels& labels, std::span<const Sample> samples) {
      advise::Track& part = finished_[{object_in(labels, "Pod", "pod"), own_label(labels, "uid")}];
      for (const Sample& sample : samples) part.raise(static_cast<int>(sample.time), sample.value);
    };
    rounds_.by_period(question, sink, first, last);
  });
}

void RecordReader::ask_owners(const Extents& objects, const char* metric, const std::string& label) {
  if (objects.empty()) return;
  const auto sink = [this, label, kind = objects.begin()->first.kind](const Labels& labels, std::span<const Sample>) {
    const ObjectRef child = object_in(labels, kind, label);
    ObjectRef owner{first_label(labels, {"owner_kind"}), child.ns, first_label(labels, {"owner_name"})};
    if (owner.kind == "<none>" || owner.name.empty()) owner = {};
    ObjectRef& kept = ledger_.owners[child];
    kept = std::max(kept, owner);
  };
  const advise::Window& window = ledger_.window;
  in_batches(objects, label, [&](const std::string& matcher, int first, int last) {
    rounds_.over(window.end_of(first - 1), window.end_of(last),
                 over_time("count_over_time", metric, matcher + ",owner_is_controller!=\"false\"", "owner_name"), sink);
  });
}

void RecordReader::ask_labels(const Extents& objects, const char* metric, const std::string& label, bool with_times) {
  if (objects.empty()) return;
  const auto sink = [this, label, with_times, kind = objects.begin()->first.kind](const Labels& labels,
                                                                                  std::span<const Sample> samples) {
    const std::string value(cost::recorded_label(kubernetes_labels(labels), ledger_.grouping.label));
    if (value.empty()) return;
    std::vector<cost::LabelValue>& values = ledger_.labels[object_in(labels, kind, label)];
    auto place = std::ranges::lower_bound(values, value, {}, &cost::LabelValue::value);
    if (place == values.end() || place->value != value) place = values.insert(place, {value});
    for (const Sample& sample : with_times ? samples : samples.first(0))
      place->samples.raise(static_cast<int>(sample.time), sample.value);
  };
  const advise::Window& window = ledger_.window;
  in_batches(objects, label, [&](const std::string& matcher, int first, int last) {
    const Question question = over_time("count_over_time", metric, matcher, label);
    if (with_times) return rounds_.by_period(question, sink, first, last);
    rounds_.over(window.end_of(first - 1), window.end_of(last), question, sink);
  });
}

void RecordReader::ask_about_pods() {
  settle_nodes();
  settle_bookings();
  const auto widen = [](Extents& extents, const ObjectRef& object, int first, int last) {
    Extent& extent = extents.try_emplace(object, Extent{first, last}).first->second;
    extent = {std::min(extent.first, first), std::max(extent.last, last)};
  };
  Extents nodes;
  for (const cost::Holding& holding : ledger_.holdings) {
    widen(nodes, {.name = holding.node}, holding.seconds.last(), holding.seconds.last());
    if (!holding.pod.empty())
      widen(pods_, {"Pod", holding.ns, holding.pod}, holding.seconds.first(), holding.seconds.last());
  }
  const Extents named = pods_;
  for (const cost::Booking& booking : ledger_.bookings)
    widen(pods_, booking.pod, booking.seconds.first(), booking.seconds.last());
  for (const auto& [name, record] : ledger_.nodes)
    widen(nodes, {.name = name}, record.seconds.last(), record.seconds.last());
  ask_phases(named);

  const advise::Window& window = ledger_.window;
  in_batches(nodes, "node", [&](const std::string& matcher, int first, int last) {
    rounds_.over(window.end_of(first - 1), window.end_of(last),
                 over_time("count_over_time", "kube_node_labels", matcher, "node"),
                 [this](const Labels& labels, std::span<const Sample>) {
                   const std::string node = own_label(labels, "node");
                   for (const auto& [key, value] : kubernetes_labels(labels)) {
                     std::string& kept = ledger_.nodes[node].labels[key];
                     kept = std::max(kept, value);
                   }
                 });
  });
  const cost::Grouping::By by = ledger_.grouping.by;
  if (by == cost::Grouping::By::workloads || by == cost::Grouping::By::label)
    ask_owners(pods_, "kube_pod_owner", "pod");
  if (by != cost::Grouping::By::label) return;
  ask_labels(pods_, "kube_pod_labels", "pod", false);
  Extents namespaces;
  for (const auto& [pod, extent] : pods_) widen(namespaces, cost::namespace_ref(pod.ns), 0, window.periods() - 1);
  ask_labels(namespaces, "kube_namespace_labels", "namespace", true);
}

void RecordReader::ask_about_owners() {
  std::map<std::string, Extents> owners;
  for (const auto& [pod, owner] : ledger_.owners) {
    if (const auto extent = pods_.find(pod); extent != pods_.end()) owners[owner.kind][owner] = extent->second;
  }
  ask_owners(owners["ReplicaSet"], "kube_replicaset_owner", "replicaset");
  ask_owners(owners["Job"], "kube_job_owner", "job_name");
  Extents relabelled;
  for (const auto& [object, values] : ledger_.labels) {
    if (values.size() > 1 && pods_.contains(object)) relabelled[object] = pods_.at(object);
  }
  ask_labels(relabelled, "kube_pod_labels", "pod", true);
}

void RecordReader::finish() {
  for (std::size_t i = 0; i < ledger_.bookings.size(); ++i) {
    cost::Booking& booking = ledger_.bookings[i];
    auto finished = finished_.find({booking.pod, origins_[i].first});
    if (finished == finished_.end()) finished = finished_.find({booking.pod, ""});
    if (finished == finished_.end()) continue;
    advise::Track running;
    for (const auto& [period, seconds] : booking.seconds.points()) {
      const double left =
          seconds - finished->second.at(period).value_or(0) * limit_scrapes_.interval(origins_[i].second, period);
      if (left > 0) running.raise(period, left);
    }
    booking.seconds = std::move(running);
  }
}

}  // namespace gpupool::metrics
