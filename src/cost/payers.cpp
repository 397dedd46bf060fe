#include "cost/payers.hpp"

#include <algorithm>
#include <cstdlib>

#include "advise/fleet.hpp"

namespace gpupool::cost {

Payers::Payers(const Ledger& ledger, const Snapshot& cluster, const std::vector<CardPool>& pools) : ledger_(ledger) {
  if (ledger.grouping.by != Grouping::By::workloads && ledger.grouping.by != Grouping::By::label) return;
  std::set<ObjectRef> pods;
  for (const CardPool& pool : pools) {
    for (const auto& tenant : pool.tenants) pods.insert(tenant.first);
  }
  owners_ = advise::owners_of(pods, {.owners = ledger.owners}, cluster);
  if (ledger.grouping.by == Grouping::By::label) read_labels(cluster);
}

void Payers::read_labels(const Snapshot& cluster) {
  const auto note = [&](const ObjectRef& object, const Labels& labels) {
    const std::string_view value = value_of(labels, ledger_.grouping.label);
    if (!value.empty()) labelled_.emplace(object, value);
  };
  for (const Namespace& ns : cluster.policies.namespaces) note(namespace_ref(ns.name), ns.labels);
  for (const Controller& controller : cluster.controllers) {
    for (const Demand& demand : controller.demands) {
      note(controller.ref, demand.pod_labels);
      note(controller.ref, demand.labels);
    }
  }
  const Owners owners(cluster);
  for (const Pod& pod : advise::known_pods(cluster)) {
    if (!pod.labels.contains(ledger_.grouping.label)) continue;
    // A pod that is gone had the labels of those that replaced it.
    for (const ObjectRef& object : owners.chain(pod)) note(object, pod.labels);
  }
}

std::vector<Payers::Payer> Payers::of(const ObjectRef& pod) const {
  if (ledger_.grouping.by == Grouping::By::workloads) {
    const ObjectRef& owner = owners_.at(pod);
    return {{owner.ns + "/" + owner.name, owner}};
  }
  if (ledger_.grouping.by != Grouping::By::label) return {{pod.ns.empty() ? std::string(no_label) : pod.ns}};
  // The nearest object decides, and of its two sources the one that is of that time.
  for (const ObjectRef& object : {pod, owners_.at(pod), namespace_ref(pod.ns)}) {
    if (const auto recorded = ledger_.labels.find(object); recorded != ledger_.labels.end()) {
      std::vector<Payer> payers;
      payers.reserve(recorded->second.size());
      for (const LabelValue& label : recorded->second)
        payers.push_back({.name = label.value, .samples = &label.samples});
      return payers;
    }
    if (const auto listed = labelled_.find(object); listed != labelled_.end()) return {{listed->second}};
  }
  return {{std::string(no_label)}};
}

std::size_t Payers::turn_in(const std::vector<Payer>& payers, int period) {
  if (payers.size() == 1) return 0;
  const auto claim = [&](const Payer& payer) {
    const Track& samples = *payer.samples;
    return samples.at(period).value_or(-std::abs(period - std::min(std::max(period, samples.first()), samples.last())));
  };
  return static_cast<std::size_t>(std::ranges::max_element(payers, {}, claim) - payers.begin());
}

}  // namespace gpupool::cost
