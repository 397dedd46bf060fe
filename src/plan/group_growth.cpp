#include "plan/group_growth.hpp"

#include <algorithm>

namespace gpupool::planning {
namespace {

using GroupOutcome = cause::NodePoolOutcome;

// What one new node of a group would do for one set.
struct GroupFit {
  GroupOutcome outcome;
  std::int64_t each = 0;  // pods that it has room for, leaving aside their neighbours
};

GroupOutcome obstacle_in(const rules::NodeFit& fit, const PodSet& pods) {
  using enum GroupOutcome::Kind;
  if (fit.gpus.offered == 0 && pods.wants_gpu() && !pods.resource.value_or("").empty())
    return {lacks_resource, *pods.resource};
  if (!fit.is_selected()) return {lacks_label};
  if (const auto* taints = fit.find<obstacle::Tainted>()) return {tainted, to_string(taints->taints.front())};
  return {fit.passes(rules::Rule::Stage::room) ? pod_rules : too_small};
}

// By set, and then by group.
std::vector<std::vector<GroupFit>> fits_of_groups(ClusterState& cluster, const PlanOptions& options,
                                                  const std::vector<const NodeGroup*>& groups,
                                                  const std::vector<PodSet>& sets) {
  using enum GroupOutcome::Kind;
  const Trial trial(cluster);
  rules::Scope scope;
  for (const NodeGroup* group : groups) {
    if (group->shape) scope.nodes.push_back(add_nodes(cluster, *group->shape, 1).front());
  }
  std::vector<std::vector<GroupFit>> all;
  all.reserve(sets.size());
  for (const PodSet& pods : sets) {
    const auto fits = rules::fits_of({cluster, options}, pods, scope.nodes, rules::Rule::Stage::room);
    auto fit = fits.begin();
    std::vector<GroupFit>& row = all.emplace_back();
    for (const NodeGroup* group : groups) {
      GroupFit& entry = row.emplace_back();
      const rules::NodeFit* own = group->shape ? &*fit++ : nullptr;
      if (own != nullptr && !own->objections.empty()) {
        entry.outcome = obstacle_in(*own, pods);
      } else if (group->paused || group->room == 0) {
        entry.outcome = {.kind = group->paused ? fixed_size : at_limit, .limit = group->max_size};
      } else if (own == nullptr) {
        entry.outcome = {lacks_label};
      } else {
        const Resources requests = room_taken_by(rendered_spec(pods));
        entry.each = std::max<std::int64_t>(pods_that_fit(requests, cluster.node(own->node).free), 1);
      }
      entry.outcome.pool = group->name;
      entry.outcome.is_node_group = true;
      entry.outcome.is_growing = group->is_growing;
    }
  }
  return all;
}

// So many that more would be of no use.
std::int64_t nodes_worth_adding(const std::vector<PodSet>& sets, const std::vector<std::vector<GroupFit>>& fits,
                                std::size_t group) {
  std::int64_t nodes = 0;
  for (std::size_t set = 0; set < sets.size(); ++set) {
    const PodSet& pods = sets[set];
    const std::int64_t each = fits[set][group].each;
    const bool goes_by_resources = !pods.has_pod_rules() && !pods.has_claim() && pods.spec.host_ports.empty() &&
                                   pods.spec.volume_claims.empty() && pods.attachments.empty() &&
                                   pods.spec.disks.empty() && pods.side_claim.requests.empty() &&
                                   pods.limit_claim.requests.empty();
    if (each > 0 && !pods.demand->per_node) nodes += divide_up(pods.replicas, goes_by_resources ? each : 1);
  }
  return std::min(nodes, most_new_nodes);
}

}  // namespace

GroupGrowth grow_groups(ClusterState& cluster, const PlanOptions& options, const std::vector<const NodeGroup*>& groups,
                        const std::vector<PodSet>& sets, const std::vector<std::int64_t>& lacking,
                        const std::vector<std::size_t>& present) {
  const auto fits = fits_of_groups(cluster, options, groups, sets);
  const Trial trial(cluster);
  rules::Scope scope{present};
  std::map<std::size_t, std::size_t> group_of_node;
  std::vector<bool> is_capped(groups.size());
  for (std::size_t group = 0; group < groups.size(); ++group) {
    const std::int64_t worth = nodes_worth_adding(sets, fits, group);
    is_capped[group] = worth > groups[group]->room;
    if (worth == 0) continue;
    for (const std::size_t node : add_nodes(cluster, *groups[group]->shape, std::min(worth, groups[group]->room))) {
      scope.nodes.push_back(node);
      group_of_node[node] = group;
    }
  }
  Findings said_already;
  std::optional<Attempt> attempt;
  if (!group_of_node.empty())
    attempt = attempt_packing({cluster, options}, scope, sets, budget_for(options, 10), said_already);
  GroupGrowth growth{.helps = attempt && attempt->packed(),
                     .is_undecided = attempt && !attempt->packed() && !attempt->refuted()};

  for (Index set = 0; set < sets.size(); ++set) {
    std::vector<std::int64_t> used(groups.size());
    for (const auto& place : attempt ? attempt->placed(set) : std::map<std::size_t, std::int64_t>{}) {
      if (const auto group = group_of_node.find(place.first); group != group_of_node.end()) ++used[group->second];
    }
    const bool uses_any = std::ranges::any_of(used, [](std::int64_t nodes) { return nodes > 0; });
    // Once the new nodes are there, it may be another set that goes to them.
    if (growth.helps ? !uses_any : lacking[set] == 0) continue;
    cause::ScaleUp scale_up{.pods = lacking[set] > 0 ? lacking[set] : sets[set].replicas,
                            .helps = uses_any && attempt->unplaced(set) == 0};
    for (std::size_t group = 0; group < groups.size(); ++group) {
      GroupOutcome& outcome = scale_up.pools.emplace_back(fits[set][group].outcome);
      outcome.took_some = used[group] > 0;
      if (outcome.took_some)
        outcome.added = {{groups[group]->shape->like ? groups[group]->shape->node.name : "", used[group]}};
      if (scale_up.helps || outcome.kind != GroupOutcome::Kind::adds_nodes) continue;
      outcome.kind = is_capped[group] ? GroupOutcome::Kind::at_limit : GroupOutcome::Kind::pod_rules;
      outcome.limit = groups[group]->max_size;
    }
    growth.findings.add(*sets[set].demand, std::move(scale_up));
  }
  return growth;
}

}  // namespace gpupool::planning
