// A waiting pod that is nominated for a node counts as being there, for every pod that does not outrank it.
#include <fmt/core.h>

#include <algorithm>

#include "rules/pod_terms.hpp"
#include "rules/priority.hpp"
#include "rules/problem.hpp"

namespace gpupool::rules {
namespace {

struct Nominee {
  const Pod* pod = nullptr;
  std::size_t node = 0;
  std::int32_t priority = 0;
  Resources requests;
};

bool stands_for_a_waiting_pod(const PodSet& pods) { return !pods.running.empty() && is_waiting(*pods.running.front()); }

// Not the sets' own pods.
std::vector<Nominee> nominees_beside(const ClusterState& cluster, std::span<const PodSet> sets) {
  std::vector<Nominee> nominees;
  for (const Resident& nominated : cluster.nominees()) {
    const Pod& pod = *nominated.pod;
    const std::vector<ObjectRef> owners = cluster.owners().chain(pod);
    const auto is_its_set = [&](const PodSet& pods) {
      if (pods.origin == PodSet::Origin::rival && sets.size() > 1) return false;
      return stands_for_a_waiting_pod(pods)
                 ? std::ranges::count(pods.running, &pod) > 0
                 : pods.origin == PodSet::Origin::input && std::ranges::count(owners, pods.demand->workload) > 0;
    };
    if (std::ranges::any_of(sets, is_its_set)) continue;
    // It could not be evicting anybody with a low one.
    nominees.push_back(
        {&pod, nominated.node, priority_of(cluster, pod.spec).value_or(INT32_MAX), room_taken_by(pod.spec)});
  }
  return nominees;
}

std::int32_t rank_of(const ClusterState& cluster, const PodSet& pods) {
  return priority_of(cluster, pods.spec).value_or(0);
}

Resources requests_with_gpus(const PodSet& pods) {
  Resources requests = pods.requests;
  if (pods.resource && pods.units() > 0) requests[*pods.resource] = pods.units();
  return requests;
}

// By a host port, or by either one's anti-affinity.
bool cannot_share_a_node(const ClusterState& cluster, const PodSet& pods, const Nominee& nominee) {
  const Pod& other = *nominee.pod;
  const std::vector<HostPort>& ports = pods.spec.host_ports;
  const auto avoids = [&](const PodSpec& spec, const std::string& ns, const Labels& labels, const std::string& other_ns,
                          const Labels& other_labels) {
    return std::ranges::any_of(spec.anti_affinity, [&](const PodAffinityTerm& term) {
      return cluster.node(nominee.node).node->labels.contains(term.topology_key) &&
             filter_of(term, ns, labels).passes(cluster, other_ns, other_labels);
    });
  };
  return std::ranges::find_first_of(ports, other.spec.host_ports, ports_clash) != ports.end() ||
         avoids(pods.spec, pods.ns(), pods.labels, other.ns, other.labels) ||
         avoids(other.spec, other.ns, other.labels, pods.ns(), pods.labels);
}

Check check_nominees(const Context& context, const PodSet& pods) {
  std::map<std::size_t, std::vector<Nominee>> by_node;
  for (Nominee& nominee : nominees_beside(context.cluster, {&pods, 1})) {
    if (nominee.priority >= rank_of(context.cluster, pods)) by_node[nominee.node].push_back(std::move(nominee));
  }
  if (by_node.empty()) return {};
  return [&context, &pods, by_node = std::move(by_node),
          requests = requests_with_gpus(pods)](std::size_t node) -> std::optional<Obstacle> {
    const auto there = by_node.find(node);
    if (there == by_node.end()) return std::nullopt;
    Resources left = context.cluster.node(node).free;
    if (pods_that_fit(requests, left) == 0) return std::nullopt;
    for (const Nominee& nominee : there->second) {
      add_to(left, nominee.requests, -1);
      if (pods_that_fit(requests, left) == 0 || cannot_share_a_node(context.cluster, pods, nominee))
        return obstacle::KeptForNominee{nominee.pod->ns + "/" + nominee.pod->name};
    }
    return std::nullopt;
  };
}

// What each nominated node has of `name` beside the nominees of at least that priority.
Index resource_beside_nominees(ProblemBuilder& builder, const std::vector<Nominee>& nominees, std::int32_t priority,
                               const std::string& name) {
  const Index before = builder.built.problem.resources;
  const Index resource =
      builder.own_resource(fmt::format("{} under priority {}", name, priority), cause::Resource::Kind::beside_nominees);
  if (resource != before) return resource;
  builder.built.resources[resource].name = name;
  std::map<std::size_t, Resources> kept;
  for (const Nominee& nominee : nominees) {
    if (nominee.priority >= priority) add_to(kept[nominee.node], nominee.requests);
  }
  for (Index bin = 0; bin < builder.scope.nodes.size(); ++bin) {
    const auto there = kept.find(builder.scope.nodes[bin]);
    const std::int64_t left = builder.node(bin).left(name);
    // A card that is still to be cut has none left of a slice, and is not kept for anybody.
    builder.set(bin, resource,
                there != kept.end() ? left - amount_of(there->second, name)
                : left > 0          ? left
                                    : packing::plenty);
  }
  return resource;
}

void add_nominees(ProblemBuilder& builder) {
  const ClusterState& cluster = builder.context.cluster;
  const std::vector<Nominee> nominees = nominees_beside(cluster, builder.sets);
  std::map<std::int32_t, Resources> kept;  // by priority
  for (const Nominee& nominee : nominees) add_to(kept[nominee.priority], nominee.requests);
  for (Index set = 0; !nominees.empty() && set < builder.sets.size(); ++set) {
    const PodSet& pods = builder.sets[set];
    if (pods.origin == PodSet::Origin::rival && !pods.running.front()->nominated_node.empty()) continue;
    const std::int32_t rank = rank_of(cluster, pods);
    for (auto level = kept.lower_bound(rank); level != kept.end(); ++level) {
      for (const auto& [name, amount] : requests_with_gpus(pods))
        builder.group(set).uses.push_back({resource_beside_nominees(builder, nominees, level->first, name), amount});
    }
    std::set<std::size_t> closed;
    for (const Nominee& nominee : nominees) {
      if (nominee.priority >= rank && cannot_share_a_node(cluster, pods, nominee)) closed.insert(nominee.node);
    }
    if (closed.empty()) continue;
    const Index place = builder.own_resource(fmt::format("place for {}", subject_of(*pods.demand)),
                                             cause::Resource::Kind::beside_nominees, packing::plenty);
    for (Index bin = 0; bin < builder.scope.nodes.size(); ++bin) {
      if (closed.contains(builder.scope.nodes[bin])) builder.set(bin, place, 0);
    }
    builder.group(set).uses.push_back({place, 1});
  }
}

}  // namespace

const Rule nominees_rule{.stage = Rule::Stage::room, .check = check_nominees, .add_to_problem = add_nominees};

bool may_crowd_nominees(const Context& context, std::span<const PodSet> sets, std::span<const PodSet> rivals) {
  const ClusterState& cluster = context.cluster;
  return std::ranges::any_of(nominees_beside(cluster, sets), [&](const Nominee& nominee) {
    const auto could_go_there = [&](const PodSet& pods, bool outranks_it) {
      return (rank_of(cluster, pods) > nominee.priority) == outranks_it &&
             fits_of(context, pods, {&nominee.node, 1}).front().objections.empty();
    };
    const auto outranks = [&](const PodSet& pods) { return could_go_there(pods, true); };
    return (std::ranges::any_of(sets, outranks) || std::ranges::any_of(rivals, outranks)) &&
           std::ranges::any_of(sets, [&](const PodSet& pods) { return could_go_there(pods, false); });
  });
}

}  // namespace gpupool::rules
