#include <algorithm>

#include "objects/core.hpp"
#include "objects/surrounding_decoders.hpp"

namespace gpupool::objects {
namespace {

struct TopologyLabel {
  const char* key;
  const char* older_key;
};
constexpr TopologyLabel topology_labels[] = {
    {"topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"},
    {"topology.kubernetes.io/region", "failure-domain.beta.kubernetes.io/region"}};

// A regional disk lists its zones as "a__b". The scheduler ignores a label with an empty entry.
std::vector<std::string> zones_in(std::string_view label) {
  std::vector<std::string> zones;
  for (std::size_t start = 0; start <= label.size();) {
    const std::size_t end = std::min(label.find("__", start), label.size());
    if (end == start) return {};
    zones.emplace_back(label.substr(start, end - start));
    start = end + 2;
  }
  return zones;
}

Requirement lacks_label(const char* key) { return {.key = key, .op = Requirement::Operator::does_not_exist}; }

// The scheduler's VolumeZone filter as node affinity. It lets through a node that has no such label at all.
std::vector<NodeSelectorTerm> zone_affinity(const Labels& labels) {
  std::vector<NodeSelectorTerm> terms;
  NodeSelectorTerm unlabelled;
  for (const TopologyLabel& label : topology_labels) {
    unlabelled.labels.insert(unlabelled.labels.end(), {lacks_label(label.key), lacks_label(label.older_key)});
    if (const auto zones = zones_in(value_of(labels, label.key)); !zones.empty())
      terms = both_affinities(terms, {{.labels = {{.key = label.key, .values = zones}}}});
    if (const auto zones = zones_in(value_of(labels, label.older_key)); !zones.empty()) {
      terms = both_affinities(terms, {{.labels = {{.key = label.older_key, .values = zones}}},
                                      {.labels = {lacks_label(label.older_key), {.key = label.key, .values = zones}}}});
    }
  }
  if (!terms.empty()) terms.push_back(unlabelled);
  return terms;
}

}  // namespace

VolumeClaim decode_volume_claim(doc::Value object) {
  return {.volume = object["spec"]["volumeName"].text(),
          .access_modes = object["spec"]["accessModes"].texts(),
          .terminating = !object["metadata"]["deletionTimestamp"].view().empty()};
}

Volume decode_volume(doc::Value object) {
  return {.node_affinity = both_affinities(decode_node_selector(object["spec"]["nodeAffinity"]["required"]),
                                           zone_affinity(decode_labels(object["metadata"]["labels"])))};
}

}  // namespace gpupool::objects
