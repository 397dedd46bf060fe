#pragma once

#include <set>
#include <string>
#include <tuple>

#include "advise/history.hpp"

namespace gpupool::metrics {

// Reads the exporter's labels in all their spellings.
//
// Prometheus gives every series the exporter's own `pod` label, and moves the workload's to `exported_pod` unless it
// honours labels. An idle card has no workload, so in both modes its `pod` names the exporter.
class LabelReader {
 public:
  // Call this for every series before the first `identify`.
  void learn(const Labels& labels);
  // The series with its device and holder filled in, and no figures.
  [[nodiscard]] advise::Series identify(const Labels& labels) const;

 private:
  [[nodiscard]] bool is_exporter(const Labels& labels, std::string_view pod, std::string_view container) const;

  std::set<std::tuple<std::string, std::string, std::string>> exporters_;  // job, namespace and container or pod
};

// The first of these labels that has a value.
[[nodiscard]] std::string first_label(const Labels& labels, std::initializer_list<std::string_view> names);

}  // namespace gpupool::metrics
