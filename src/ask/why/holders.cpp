#include "ask/why/holders.hpp"

#include <algorithm>

#include "ask/why/question.hpp"
#include "ask/why/stuck.hpp"
#include "rules/admission.hpp"
#include "rules/priority.hpp"

namespace gpupool::why {
namespace {

// Other controllers may fail the whole job for one lost pod, and a claim may keep its devices where they are.
bool can_be_moved(const Pod& pod) {
  const std::string kind = pod.controller ? full_kind(*pod.controller) : "";
  const bool is_made_again =
      kind == "ReplicaSet" || kind == "StatefulSet" || kind == "ReplicationController" || kind == "Job";
  return is_made_again && !pod.terminating && pod.spec.device_claims.empty();
}

}  // namespace

Holders::Holders(const ClusterState& cluster, const Activities& activities)
    : cluster_(cluster), activities_(activities), ladders_(cluster.nodes().size()) {
  std::map<std::string_view, std::multiset<std::int64_t, std::greater<>>> free_units;
  free_.reserve(cluster.nodes().size());
  for (const NodeState& node : cluster.nodes()) {
    free_.push_back(node.free);
    for (const auto& entry : node.units) free_units[entry.first].insert(node.left(entry.first));
  }
  const auto most_elsewhere = [&](const NodeState& node, const std::string& resource) -> std::int64_t {
    const auto& all = free_units[node.units.find(resource)->first];
    const auto most = std::next(all.begin(), *all.begin() == node.left(resource) ? 1 : 0);
    return most == all.end() ? 0 : *most;
  };
  for (std::size_t index = 0; index < ladders_.size(); ++index) {
    const NodeState& node = cluster.node(index);
    for (const Pod* pod : node.held.gpu_holders) {
      std::int64_t units = 0;
      bool may_move = can_be_moved(*pod);
      for (const auto& [resource, amount] : held_by(*pod)) {
        if (!node.units.contains(resource)) continue;
        units += std::min<std::int64_t>(amount, 1 << 20);
        may_move = may_move && amount <= most_elsewhere(node, resource);
      }
      ladders_[index].emplace_back(may_move ? Harm{Harm::Kind::moved} : harm_of_stopping(*pod),
                                   std::max<std::int64_t>(units, 1));
    }
    std::ranges::sort(ladders_[index], {}, [](const auto& rung) { return std::pair(rung.first, -rung.second); });
  }
}

const Resources& Holders::held_by(const Pod& pod) {
  const auto [entry, is_new] = held_.try_emplace(&pod);
  if (is_new) entry->second = room_taken_by(pod.spec);
  return entry->second;
}

std::optional<Duration> Holders::idle_time(const Pod& pod) const {
  const auto activity = activities_.empty() ? activities_.end() : activities_.find({"Pod", pod.ns, pod.name});
  return activity != activities_.end() && activity->second.idle >= std::chrono::hours(1) ? activity->second.idle
                                                                                         : std::nullopt;
}

Harm Holders::harm_of_stopping(const Pod& pod) const {
  if (pod.terminating) return {Harm::Kind::leaving};
  if (container_fault(cluster_.snapshot(), pod)) return {Harm::Kind::broken};
  if (idle_time(pod)) return {Harm::Kind::idle};
  return {Harm::Kind::working, rules::priority_of(cluster_, pod.spec).value_or(0)};
}

std::vector<std::size_t> Holders::nodes_with_room(const rules::PodSet& pods, const Resources& held,
                                                  const Cards& cards) {
  // Alike pods have alike answers, but those that are each tied to a place of their own must not pile up.
  constexpr std::size_t most_remembered = 64;
  constexpr std::size_t most_nodes = 32;
  const PodSpec& spec = pods.spec;
  auto& alike = rooms_[{held, cards.product}];
  const auto known = std::ranges::find_if(alike, [&](const auto& entry) {
    const PodSpec& other = entry.first;
    return other.node_selector == spec.node_selector && other.node_affinity == spec.node_affinity &&
           other.tolerations == spec.tolerations;
  });
  if (known != alike.end() && pods.volumes.empty()) return known->second;
  std::vector<std::size_t> nodes;
  for (std::size_t node = 0; node < free_.size(); ++node) {
    // What runs on one card may run out of memory on a smaller one.
    const Cards& there = cluster_.node(node).cards;
    const bool is_as_large = (!pods.wants_gpu() && pods.card_layer == nullptr) || there.product == cards.product ||
                             (cards.memory && there.memory >= cards.memory);
    if (is_as_large && pods_that_fit(held, free_[node]) > 0) nodes.push_back(node);
  }
  std::stable_partition(nodes.begin(), nodes.end(),
                        [&](std::size_t node) { return cluster_.node(node).cards.product == cards.product; });
  const auto fits = rules::fits_of({cluster_, as_it_stands()}, pods, nodes, rules::Rule::Stage::access);
  nodes.clear();
  for (const rules::NodeFit& fit : fits) {
    if (fit.is_open() && nodes.size() < most_nodes) nodes.push_back(fit.node);
  }
  if (pods.volumes.empty() && alike.size() < most_remembered) alike.emplace_back(spec, nodes);
  return nodes;
}

const Holders::Successor& Holders::successor_of(const Pod& pod) {
  const auto [entry, is_new] = successors_.try_emplace(&pod);
  Successor& successor = entry->second;
  if (!is_new || !can_be_moved(pod)) return successor;
  Findings findings;
  successor.pods =
      rules::pod_set_of({cluster_, as_it_stands()}, pod, *pod.controller, rules::PodSet::Origin::displaced, findings);
  if (findings.has_doubt() || findings.refusal() != nullptr) return successor;
  const auto* whole = std::get_if<WholeDevices>(&successor.pods.gpu);
  successor.pods.resource = whole != nullptr ? whole->resource : "";
  // A template that names its node leaves no trace in the pod but that name.
  const Controller* maker = cluster_.controller({pod.controller->kind, pod.ns, pod.controller->name});
  if (maker != nullptr && !maker->demands.empty() && !maker->demands[0].pod.node_name.empty()) return successor;
  const std::size_t own = cluster_.index_of(pod.spec.node_name);
  Resources held = held_by(pod);
  std::erase_if(held, [](const auto& entry) { return is_gpu_share_size(entry.first); });
  successor.nodes = nodes_with_room(successor.pods, held, cluster_.node(own).cards);
  std::erase(successor.nodes, own);
  return successor;
}

std::pair<Harm, std::size_t> Holders::harm_of_freeing(std::size_t node, std::int64_t units) const {
  std::pair<Harm, std::size_t> worst{{Harm::Kind::leaving}, 0};
  for (auto rung = ladders_[node].begin(); rung != ladders_[node].end() && units > 0; ++rung) {
    worst = {rung->first, worst.first == rung->first ? worst.second + 1 : 1};
    units -= rung->second;
  }
  return worst;
}

}  // namespace gpupool::why
