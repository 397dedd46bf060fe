#include "serve/gauges.hpp"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "base/version.hpp"

namespace gpupool::serve {
namespace {

// One family. Samples with the same labels are one series.
class Gauge {
 public:
  Gauge(std::vector<prometheus::MetricFamily>& all, const std::string& name, std::string help,
        std::vector<std::string> labels = {})
      : all_(all),
        family_{.name = "gpupool_" + name, .help = std::move(help), .type = prometheus::MetricType::Gauge},
        labels_(std::move(labels)) {}
  Gauge(const Gauge&) = delete;
  Gauge& operator=(const Gauge&) = delete;

  ~Gauge() {
    for (const auto& [values, value] : series_) {
      prometheus::ClientMetric& metric = family_.metric.emplace_back();
      for (std::size_t i = 0; i < labels_.size(); ++i) metric.label.push_back({labels_[i], printable(values[i])});
      metric.gauge.value = value;
    }
    all_.push_back(std::move(family_));
  }

  template <class Number>
  void add(const std::vector<std::string>& labels, Number value) {
    series_[labels] += static_cast<double>(value);
  }
  void raise(const std::vector<std::string>& labels, Duration value) {
    double& longest = series_[labels];
    longest = std::max(longest, static_cast<double>(whole_seconds(value)));
  }

 private:
  std::vector<prometheus::MetricFamily>& all_;
  prometheus::MetricFamily family_;
  std::vector<std::string> labels_;
  std::map<std::vector<std::string>, double> series_;
};

using Families = std::vector<prometheus::MetricFamily>;

// Some clusters make a namespace for each job. Past the limit they are counted together.
class NamespaceLabels {
 public:
  std::string operator()(const std::string& ns) {
    constexpr std::size_t most = 500;
    if (named_.size() < most) named_.insert(ns);
    return named_.contains(ns) ? ns : "(other)";
  }

 private:
  std::set<std::string> named_;
};

void add_sight(Families& all, const Published& published, Time moment) {
  Gauge(all, "build_info", "Always 1.", {"version"}).add({std::string(program_version())}, 1);
  Gauge(all, "observable", "1 while the cluster is seen. At 0, no figure of the fleet is given.")
      .add({}, published.view ? 1 : 0);
  Gauge age(all, "data_age_seconds", "Since the cluster was last seen, or its snapshot was taken.");
  if (published.seen_at) age.raise({}, moment - *published.seen_at);
}

void add_nodes(Families& all, const View& view) {
  Gauge allocatable(all, "units_allocatable", "Units of a GPU resource that a node offers.", {"node", "resource"});
  Gauge used(all, "units_used", "Units that pods hold.", {"node", "resource"});
  Gauge free(all, "units_free", "Units that no pod holds.", {"node", "resource"});
  Gauge stranded(all, "stranded_cards", "Idle whole cards that no pod can get. Only nodes with any.", {"node"});
  for (const NodeUsage& node : view.usage.nodes) {
    if (node.cards.stranded > 0) stranded.add({node.name}, node.cards.stranded);
    for (const UsageRow& row : node.rows) {
      const std::vector<std::string> labels{node.name, row.resource};
      allocatable.add(labels, row.allocatable);
      used.add(labels, row.used);
      free.add(labels, row.free);
    }
  }
  Gauge failed(all, "mig_change_failed", "1 for a node whose MIG manager reports a failure.", {"node"});
  for (const std::string& node : view.failed_mig_changes) failed.add({node}, 1);
}

void add_cards(Families& all, const View& view) {
  constexpr std::pair<const char*, std::int64_t CardTally::*> states[] = {
      {"held", &CardTally::held}, {"sliced", &CardTally::sliced},     {"shared", &CardTally::shared},
      {"free", &CardTally::free}, {"stranded", &CardTally::stranded}, {"unknown", &CardTally::unknown}};
  Gauge cards(all, "cards", "Physical cards. Each is in one state.", {"model", "state"});
  for (const ModelUsage& model : view.usage.models) {
    for (const auto& [state, count] : states)
      cards.add({model.product.empty() ? "unknown" : model.product, state}, model.cards.*count);
  }
  Gauge(all, "uncounted_nodes", "GPU nodes whose number of cards is not known.")
      .add({}, view.usage.cards.uncounted_nodes);
  Gauge problems(all, "problems", "What `usage --problems` lists.", {"kind"});
  for (const Problem& problem : view.problems.items) problems.add({std::string(to_string(problem.kind))}, 1);
}

void add_holders(Families& all, const View& view, NamespaceLabels& label_of) {
  Gauge held(all, "held_cards", "Cards that a namespace holds. A slice or a share is its part of one.", {"namespace"});
  for (const HolderGroup& group : group_holders(view.usage, GroupBy::namespaces))
    held.add({label_of(group.owner.ns)}, group.cards);
  Gauge idle(all, "idle_cards", "Of those, the ones measured as idle for an hour or more.", {"namespace"});
  Gauge longest(all, "longest_idle_seconds", "Of the holders that are measured.", {"namespace"});
  for (const NodeUsage& node : view.usage.nodes) {
    for (const UsageRow& row : node.rows) {
      for (const Holder& holder : row.holders) {
        if (!holder.idle) continue;
        idle.add({label_of(holder.ns)}, *holder.idle >= std::chrono::hours(1) ? holder.cards.value_or(0) : 0);
        longest.raise({label_of(holder.ns)}, *holder.idle);
      }
    }
  }
}

void add_waiting(Families& all, const Published& published, NamespaceLabels& label_of) {
  const View& view = *published.view;
  Gauge pods(all, "waiting_pods", "GPU pods that wait or are stuck, by the code that `why` gives.",
             {"namespace", "cause"});
  for (const auto& [key, count] : published.diagnoses->waiting_pods) pods.add({label_of(key.first), key.second}, count);
  Gauge longest(all, "longest_wait_seconds", "The age of the oldest GPU pod without a node.", {"namespace"});
  for (const WaitingPod& pod : view.usage.waiting) {
    if (!published.diagnoses->reply->ok()) pods.add({label_of(pod.ns), "unknown"}, 1);
    if (pod.created) longest.raise({label_of(pod.ns)}, view.as_of - *pod.created);
  }
}

}  // namespace

std::string gauges_text(const Published& published, Time moment) {
  Families all;
  add_sight(all, published, moment);
  if (published.view) {
    NamespaceLabels label_of;
    add_cards(all, *published.view);
    add_nodes(all, *published.view);
    add_holders(all, *published.view, label_of);
    add_waiting(all, published, label_of);
  }
  std::erase_if(all, [](const prometheus::MetricFamily& family) { return family.metric.empty(); });
  const prometheus::TextSerializer text;
  return static_cast<const prometheus::Serializer&>(text).Serialize(all);
}

}  // namespace gpupool::serve
