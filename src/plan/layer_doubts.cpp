#include "plan/layer_doubts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cluster/layers/layer.hpp"

namespace gpupool::planning {
namespace {

// Whether the node's units of that resource say less than what is left of each card.
bool is_shared_unseen(const NodeState& node, const std::string& resource, std::int64_t units) {
  if (const auto unit = node.units.find(resource); unit != node.units.end()) {
    if (node.account || unit->second.kind == UnitKind::whole) return false;
    if (units > 1 && unit->second.several == Unit::Several::as_its_layer_decides) return true;
  }
  const std::string_view vendor = std::string_view(resource).substr(0, resource.find('/') + 1);
  const auto is_its_size = [&](const auto& held) {
    return held.second > 0 && held.first.starts_with(vendor) && is_gpu_share_size(held.first);
  };
  const auto has_it_from_hami = [&](const Pod* pod) {
    return pod->spec.scheduler == hami_scheduler && requests_of(pod->spec).contains(resource);
  };
  return std::ranges::any_of(node.held.requested, is_its_size) || std::ranges::any_of(node.held.pods, has_it_from_hami);
}

bool is_hamis(const NodeState& node) {
  const auto unit = node.units.find(names::nvidia_gpu);
  return unit != node.units.end() && unit->second.by_card && node.account && node.account->layer == &hami_layer;
}

// HAMi's webhook gives its scheduler every pod with nvidia.com/gpu, and that one uses only the nodes that it manages.
bool may_go_to_hami(const ClusterState& cluster, const PodSet& pods) {
  const auto opts_out = [](const Labels& labels) { return value_of(labels, "hami.io/webhook") == "ignore"; };
  const Namespace* ns = cluster.find(cluster.snapshot().policies.namespaces, pods.ns());
  const bool exists = pods.demand->facts->maker == TemplateFacts::Maker::unknown && !pods.superseded.empty();
  return is_default_scheduler_name(pods.spec.scheduler) && !exists &&
         pods.demand->dry_run->outcome != DryRun::Outcome::admitted && !opts_out(pods.labels) &&
         (ns == nullptr || !opts_out(ns->labels));
}

std::string unseen_rule_for(const ClusterState& cluster, const Attempt& attempt, Index set, bool has_hami) {
  const PodSet& pods = attempt.sets[set];
  Resources devices;
  std::ranges::copy_if(pods.requests, std::inserter(devices, devices.end()),
                       [](const auto& asked) { return is_unknown_device(asked.first); });
  if (const rules::Choice& choice = attempt.choice_of(set); choice.units > 0) devices[choice.resource] = choice.units;
  if (devices.empty()) return {};
  const bool is_kept_to_hami = has_hami && devices.contains(names::nvidia_gpu) && may_go_to_hami(cluster, pods);
  for (const auto& placed : attempt.placed(set)) {
    const NodeState& node = cluster.node(placed.first);
    if (is_kept_to_hami && !is_hamis(node))
      return fmt::format("a webhook that may keep it to HAMi's nodes, and so off {}", node.name());
    for (const auto& [resource, units] : devices) {
      if (is_shared_unseen(node, resource, units))
        return fmt::format("the room on each card behind {} on {}", resource, node.name());
    }
  }
  return {};
}

}  // namespace

void add_layer_doubts(const ClusterState& cluster, const Attempt& attempt, Findings& findings) {
  const bool has_hami = cluster.has_layer(hami_layer) && std::ranges::any_of(cluster.nodes(), is_hamis);
  for (Index set = 0; set < attempt.sets.size(); ++set) {
    const PodSet& pods = attempt.sets[set];
    if (pods.origin != PodSet::Origin::input || pods.replicas == 0) continue;
    if (std::string rule = unseen_rule_for(cluster, attempt, set, has_hami); !rule.empty())
      findings.add(*pods.demand, cause::NotModelled{cause::NotModelled::What::card_rule, std::move(rule)});
  }
}

}  // namespace gpupool::planning
