#include "cluster/new_nodes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "cluster/closure.hpp"
#include "cluster/instance_types.hpp"
#include "cluster/node_health.hpp"

namespace gpupool {
namespace {

// Of a node on its way in or out, or of one in trouble.
bool is_passing_taint(const Taint& taint) {
  return set_by(taint) != obstacle::Tainted::By::administrator || contains(taint.key, "startup-taint.") ||
         contains(taint.key, "ignore-taint.") || contains(taint.key, "status-taint.") ||
         taint.key.ends_with("/uninitialized") || taint.key.ends_with("/agent-not-ready") ||
         taint.key == "karpenter.sh/unregistered" || taint.key == "DeletionCandidateOfClusterAutoscaler";
}

// A flow has cut the cards of this one node. Another comes with them whole.
void take_from_its_flow(Node& node, const Cards& cards) {
  for (const std::string_view key : {names::owner, names::owner_epoch, names::videoflow_owner, names::mig_config})
    node.labels.erase(std::string(key));
  node.annotations.erase(std::string(names::claim));
  if (cards.count) advertise(node, {{std::string(names::nvidia_gpu), *cards.count}});
}

Node node_of_type(const InstanceType& type) {
  Node node{.name = type.name, .labels = type.labels, .ready = true, .capacity = type.capacity};
  node.labels["kubernetes.io/os"] = "linux";
  node.capacity.erase("nodes");
  node.capacity["pods"] = 110;
  node.allocatable = allocatable_of(type, node.capacity);
  return node;
}

}  // namespace

NodeTemplate template_like(const ClusterState& cluster, std::size_t node) {
  const NodeState& state = cluster.node(node);
  Node fresh = *state.node;
  fresh.cordoned = false;
  fresh.ready = true;
  std::erase_if(fresh.taints, is_passing_taint);
  for (const auto& [resource, units] : fresh.capacity) {
    if (is_gpu_resource(resource)) fresh.allocatable[resource] = units;
  }
  if (is_owned(fresh)) take_from_its_flow(fresh, state.cards);
  if (const auto mig = fresh.labels.find(names::mig_config_state); mig != fresh.labels.end()) mig->second = "success";
  return {std::move(fresh), node};
}

bool is_typical(const NodeState& node) {
  const Node& it = *node.node;
  return !it.cordoned && it.ready != false && !is_owned(it) && std::ranges::none_of(it.taints, is_passing_taint) &&
         gpu_faults(node).empty();
}

std::optional<NodeTemplate> template_named(const ClusterState& cluster, const std::string& name) {
  std::size_t best = cluster.index_of(name);
  if (best != no_node) return template_like(cluster, best);
  const auto merit = [&](std::size_t node) {
    return std::pair(!cluster.node(node).is_removed, is_typical(cluster.node(node)));
  };
  const std::string wanted = lower_case(name);
  for (std::size_t node = 0; node < cluster.snapshot().nodes.size(); ++node) {
    if (lower_case(value_of(cluster.node(node).node->labels, names::instance_type)) != wanted) continue;
    if (best == no_node || merit(node) > merit(best)) best = node;
  }
  if (best != no_node) return template_like(cluster, best);
  if (const Machine* machine = machine_named(name)) return NodeTemplate{node_of_type(instance_type_for(*machine))};
  return std::nullopt;
}

std::vector<std::size_t> add_nodes(ClusterState& cluster, const NodeTemplate& shape, std::int64_t count) {
  std::vector<std::shared_ptr<const Pod>> daemons;
  for (const Pod* pod : shape.like ? cluster.node(*shape.like).held.pods : std::vector<const Pod*>{}) {
    if (!comes_with_its_node(*pod) || pod->terminating) continue;
    Pod copy = *pod;
    copy.spec.node_name.clear();
    daemons.push_back(std::make_shared<const Pod>(std::move(copy)));
  }
  std::vector<std::size_t> added;
  for (std::int64_t number = 1; std::ssize(added) < count; ++number) {
    const std::string name = fmt::format("{}-new-{}", shape.node.name, number);
    if (cluster.index_of(name) != no_node) continue;
    Node node = shape.node;
    // Storage drivers and distributions repeat the name under keys of their own.
    for (auto& [key, value] : node.labels) {
      if (value == node.name && (key.ends_with("hostname") || key.ends_with("node") || key.ends_with("nodename")))
        value = name;
    }
    node.name = node.labels[std::string(names::hostname)] = name;
    cluster.apply(change::SetNode{std::move(node), shape.like});
    added.push_back(cluster.nodes().size() - 1);
    for (const auto& daemon : daemons) cluster.apply(change::Place{added.back(), daemon});
  }
  return added;
}

}  // namespace gpupool
