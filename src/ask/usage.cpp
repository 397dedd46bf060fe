#include "ask/usage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "ask/unknown_devices.hpp"
#include "ask/usage_layers.hpp"
#include "ask/usage_rows.hpp"
#include "base/text.hpp"
#include "causes/findings.hpp"
#include "cluster/closure.hpp"
#include "cluster/node_finder.hpp"
#include "cluster/node_health.hpp"
#include "rules/rule.hpp"

namespace gpupool {
namespace {

// A node takes pods if the rules let the least of pods on, given a toleration for each of the administrator's taints.
void describe_openness(NodeUsage& usage, const ClusterState& cluster, std::size_t index) {
  const Node& node = *cluster.node(index).node;
  static const auto of_nobody = std::make_shared<const Demand>();
  rules::PodSet least{.demand = of_nobody};
  for (const Taint& taint : node.taints) {
    if (taint.effect == "PreferNoSchedule") continue;
    usage.taints.push_back(taint);
    if (set_by(taint) == obstacle::Tainted::By::administrator)
      least.spec.tolerations.push_back({taint.key, false, taint.value, taint.effect});
  }
  for (const char* resource : {"cpu", "memory", "pods"}) {
    if (!node.allocatable.contains(resource)) continue;
    usage.left[resource] = cluster.node(index).left(resource);
    least.requests[resource] = 1;
  }
  const rules::NodeFit fit = rules::fits_of({cluster, {}}, least, {&index, 1}, rules::Rule::Stage::room).front();
  if (fit.find<obstacle::Cordoned>() != nullptr) usage.status.emplace_back("cordoned");
  if (node.ready == false) usage.status.emplace_back("not ready");
  if (const auto* closed = fit.find<obstacle::Tainted>(); closed != nullptr && usage.status.empty())
    usage.status.push_back(closed->taints.front().key.substr(closed->taints.front().key.find('/') + 1));
  if (const auto* room = fit.find<obstacle::LacksResources>()) {
    for (const auto& entry : room->lacking) usage.status.push_back("out of " + entry.first);
  }
  usage.takes_pods = fit.objections.empty();
  if (usage.takes_pods && !usage.taints.empty()) usage.status.emplace_back("tainted");
  for (const std::string_view label : {names::owner, names::videoflow_owner}) {
    if (node.labels.contains(label)) usage.status.push_back(fmt::format("owned by {}", value_of(node.labels, label)));
  }
}

// Those that some selected node reaches.
std::vector<NodeUsage> shared_pools_of(const ClusterState& cluster, const Selector& selector) {
  if (cluster.shared_devices().empty()) return {};
  std::vector<const Node*> nodes;
  nodes.reserve(cluster.nodes().size());
  for (const NodeState& node : cluster.nodes()) nodes.push_back(node.node.get());
  NodeFinder finder(nodes);
  std::vector<std::pair<NodeUsage, NodeDevices>> pools;
  for (const SharedDevices& shared : cluster.shared_devices()) {
    NodeDevices gpus = shared.devices;
    std::erase_if(gpus.devices, [](const GpuDevice& device) { return !is_gpu_driver(device.driver); });
    if (gpus.devices.empty()) continue;
    NodeUsage entry{.takes_pods = false};
    std::vector<std::string> names;
    for (const std::size_t index : finder.matching(shared.nodes)) {
      if (!matches(selector, nodes[index]->labels)) continue;
      names.push_back(nodes[index]->name);
      if (entry.takes_pods) continue;
      describe_openness(entry = {}, cluster, index);
      std::swap(names.front(), names.back());
    }
    if (names.empty()) continue;
    std::set<std::string> own;
    for (const GpuDevice& gpu : gpus.devices) own.emplace(gpu.pool);
    entry.name = "pool/" + abridged({own.begin(), own.end()}, 2);
    entry.status.push_back("reached from " + counted(std::ssize(names), "node"));
    entry.reached_from = std::move(names);
    pools.emplace_back(std::move(entry), std::move(gpus));
  }
  add_shared_device_rows(pools, cluster);
  std::vector<NodeUsage> entries;
  entries.reserve(pools.size());
  for (auto& pool : pools) entries.push_back(std::move(pool.first));
  return entries;
}

using HolderNames = std::set<std::pair<std::string_view, std::string_view>>;

void add_holder_names(HolderNames& names, const NodeUsage& usage) {
  for (const UsageRow& row : usage.rows) {
    for (const Holder& holder : row.holders) names.emplace(holder.ns, holder.pod);
  }
}

void add_uncounted_holders(NodeUsage& usage, const Occupancy& occupancy, const Owners& owners,
                           const HolderNames& in_pools) {
  HolderNames listed;
  add_holder_names(listed, usage);
  for (const Pod* pod : occupancy.gpu_holders) {
    if (listed.contains({pod->ns, pod->name}) || in_pools.contains({pod->ns, pod->name})) continue;
    Holder& holder = usage.uncounted.emplace_back(holder_of(*pod, owners));
    if (!pod->spec.device_claims.empty()) holder.claim = pod->spec.device_claims.front().name;
  }
}

void add_usage_notes(std::vector<Finding>& findings, const NodeUsage& node) {
  for (const UsageRow& row : node.rows) {
    if (row.unit.kind != UnitKind::unknown || row.allocatable == 0) continue;
    findings.push_back({.code = "unit-unknown",
                        .message = fmt::format("a unit of {} on {} may be a card, a slice or a share: {}", row.resource,
                                               node.name, row.unit.doubt),
                        .subject = node.name});
  }
  const auto adrift = std::ranges::count_if(node.uncounted, [](const Holder& holder) { return !holder.cards; });
  if (adrift == 0) return;
  findings.push_back({.code = "uncounted-holders",
                      .message = fmt::format("{} has {} that may be on a GPU without holding a unit, through a sharing "
                                             "layer or a claim that could not be followed",
                                             node.name, counted(adrift, "pod")),
                      .subject = node.name});
}

void add_faults(NodeUsage& usage, const NodeState& node, std::vector<Finding>& findings) {
  for (const cause::NodeFault& fault : gpu_faults(node)) {
    const std::string& code = findings.emplace_back(finding_of(fault, node.name())).code;
    if (fault.kind != cause::NodeFault::Kind::not_ready && std::ranges::count(usage.status, code) == 0)
      usage.status.push_back(code);
  }
}

std::vector<ModelUsage> usage_by_model(const std::vector<NodeUsage>& nodes) {
  std::map<std::string, ModelUsage> by_product;
  for (const NodeUsage& node : nodes) {
    ModelUsage& model = by_product[node.product];
    model.product = node.product;
    model.nodes += node.reached_from.empty() ? 1 : 0;
    model.cards += node.cards;
    model.most_together = std::max(model.most_together, node.cards.free);
  }
  std::vector<ModelUsage> models;
  models.reserve(by_product.size());
  for (auto& entry : by_product) models.push_back(std::move(entry.second));
  return models;
}

std::vector<LargestPod> largest_pods(const std::vector<NodeUsage>& nodes) {
  const auto rank = [](const LargestPod& pod) {
    return std::tuple(pod.units, pod.taints.empty(), amount_of(pod.left, "cpu"));
  };
  std::map<std::pair<UnitKind, std::string>, LargestPod> best;
  for (const NodeUsage& node : nodes) {
    for (const UsageRow& row : node.rows) {
      if (!node.takes_pods || row.most_for_one_pod == 0) continue;
      const std::string& name = node.reached_from.empty() ? node.name : node.reached_from.front();
      const LargestPod pod{row.resource, row.unit.kind, row.most_for_one_pod, name, node.left, node.taints};
      LargestPod& so_far = best[{row.unit.kind, row.resource}];
      if (rank(pod) > rank(so_far)) so_far = pod;
    }
  }
  std::vector<LargestPod> largest;
  largest.reserve(best.size());
  for (auto& entry : best) largest.push_back(std::move(entry.second));
  return largest;
}

void add_pods_without_a_place(Usage& usage, const ClusterState& cluster, const UsageFilter& filter) {
  for (const Pod& pod : observed_pods(cluster.snapshot())) {
    if (!filter.ns.empty() && pod.ns != filter.ns) continue;
    const Node* node = find_node(cluster.snapshot(), pod.spec.node_name);
    if (node != nullptr) {
      const auto refusal = kubelet_refusal(cluster, pod);
      if (refusal && matches(filter.nodes, node->labels))
        usage.findings.push_back(finding_of(*refusal, pod.ns + "/" + pod.name));
      continue;
    }
    Resources wants = gpu_wants(cluster, pod.ns, pod.spec);
    if (wants.empty() && !shares_through_layer(pod)) continue;
    if (is_waiting(pod))
      usage.waiting.push_back({pod.ns, pod.name, cluster.owners().chain(pod).back(), pod.created, std::move(wants)});
    if (!holds_resources(pod) || !filter.nodes.empty()) continue;
    usage.gaps.push_back({.code = "node-missing",
                          .message = fmt::format("{}/{} holds GPUs on {}, which is not among the nodes", pod.ns,
                                                 pod.name, pod.spec.node_name),
                          .subject = pod.ns + "/" + pod.name});
  }
}

// One that works makes both busy, and otherwise one that is unknown makes both unknown.
std::optional<Duration> idle_together(std::optional<Duration> one, std::optional<Duration> other) {
  return one == Duration(0) || other == Duration(0) ? Duration(0) : std::min(one, other);
}

void keep_namespace(NodeUsage& node, const std::string& ns) {
  const auto elsewhere = [&](const auto& holder) { return holder.ns != ns; };
  for (UsageRow& row : node.rows) std::erase_if(row.holders, elsewhere);
  std::erase_if(node.uncounted, elsewhere);
  for (CardUsage& card : node.shared_cards) std::erase_if(card.holders, elsewhere);
}

}  // namespace

CardTally& CardTally::operator+=(const CardTally& more) {
  held += more.held;
  sliced += more.sliced;
  shared += more.shared;
  free += more.free;
  stranded += more.stranded;
  unknown += more.unknown;
  uncounted_nodes += more.uncounted_nodes;
  return *this;
}

Resources gpu_wants(const ClusterState& cluster, const std::string& ns, const PodSpec& pod) {
  const DeviceObjects& devices = cluster.snapshot().devices;
  Resources wants = requests_of(pod);
  std::erase_if(wants, [](const auto& entry) {
    return entry.second <= 0 || !(is_gpu_resource(entry.first) || is_unknown_device(entry.first));
  });
  for (const PodClaim& entry : pod.device_claims) {
    const ClaimTemplate* source = cluster.find(devices.templates, entry.claim_template, ns);
    const ResourceClaim* claim = source != nullptr ? nullptr : cluster.find(devices.claims, entry.claim, ns);
    if (claim == nullptr && source == nullptr) {
      ++wants["claim/" + entry.name];  // it may be for a GPU
      continue;
    }
    for (const auto& alternatives : (claim != nullptr ? claim->spec : source->spec).requests) {
      const DeviceRequest& request = alternatives.front();
      const DeviceClass* device_class = cluster.find(devices.classes, request.device_class);
      const bool for_gpus = is_gpu_driver(request.device_class) || contains(request.device_class, "gpu") ||
                            contains(request.device_class, "mig") ||
                            (device_class != nullptr && contains(join(device_class->selectors, " "), "gpu."));
      if (for_gpus) wants[request.device_class] += request.count;
    }
  }
  return wants;
}

Usage usage_of(const Snapshot& snapshot, const MigCatalog& catalog, const UsageFilter& filter) {
  const ClusterState cluster(snapshot, catalog);
  require_observable_claims(snapshot);
  Usage usage;
  std::vector<NodeUsage> pools = shared_pools_of(cluster, filter.nodes);
  HolderNames in_pools;
  for (const NodeUsage& pool : pools) add_holder_names(in_pools, pool);
  const auto is_in_a_pool = [&](const Pod* pod) { return in_pools.contains({pod->ns, pod->name}); };
  for (const std::size_t index : cluster.present_nodes()) {
    const NodeState& node = cluster.node(index);
    if (!matches(filter.nodes, node.node->labels) ||
        (!should_offer_gpus(node) && std::ranges::all_of(node.held.gpu_holders, is_in_a_pool)))
      continue;
    NodeUsage entry{.name = node.name(), .driver_version = driver_version_of(node)};
    describe_openness(entry, cluster, index);
    const CardTally published = add_device_rows(entry, cluster, node);
    const CardTally advertised = add_plugin_rows(entry, cluster, node);
    entry.cards = published.total() > 0 && advertised.held <= published.held ? published : advertised;
    recount_cards(entry, node);
    add_uncounted_holders(entry, node.held, cluster.owners(), in_pools);
    add_shared_cards(entry, node, usage.findings);
    add_faults(entry, node, usage.findings);
    add_usage_notes(usage.findings, entry);
    if (!filter.ns.empty()) keep_namespace(entry, filter.ns);
    usage.cards += entry.cards;
    usage.nodes.push_back(std::move(entry));
  }
  for (NodeUsage& pool : pools) {
    if (!filter.ns.empty()) keep_namespace(pool, filter.ns);
    usage.cards += pool.cards;
    usage.nodes.push_back(std::move(pool));
  }
  usage.models = usage_by_model(usage.nodes);
  usage.largest = largest_pods(usage.nodes);
  add_pods_without_a_place(usage, cluster, filter);
  if (const auto refused = snapshot.refused_kinds.find("ResourceSlice"); refused != snapshot.refused_kinds.end()) {
    usage.gaps.push_back(
        {.code = "devices-unknown",
         .message = "GPUs that a DRA driver publishes, if there are any, are missing here: " + refused->second,
         .remedy = "Allow this account to list resourceslices and resourceclaims."});
  }
  std::ranges::copy(usage.gaps, std::back_inserter(usage.findings));
  std::ranges::move(unknown_devices_held(cluster, filter.nodes), std::back_inserter(usage.findings));
  usage.gaps.insert(usage.gaps.begin(), snapshot.findings.begin(), snapshot.findings.end());
  usage.findings.insert(usage.findings.begin(), snapshot.findings.begin(), snapshot.findings.end());
  std::ranges::stable_sort(usage.findings, std::greater<>(), &Finding::severity);
  return usage;
}

void add_activities(Usage& usage, const Activities& activities) {
  usage.measured = true;
  const auto describe = [&](Holder& holder) {
    const auto activity = activities.find({"Pod", holder.ns, holder.pod});
    if (activity == activities.end()) return;
    holder.idle = activity->second.idle;
    if (holder.devices.empty()) holder.devices = activity->second.devices;
  };
  for (NodeUsage& node : usage.nodes) {
    for (UsageRow& row : node.rows) std::ranges::for_each(row.holders, describe);
    std::ranges::for_each(node.uncounted, describe);
  }
}

std::vector<HolderGroup> group_holders(const Usage& usage, GroupBy by) {
  std::map<ObjectRef, HolderGroup> groups;
  std::set<std::pair<std::string_view, std::string_view>> pods;
  const auto group_of = [&](const ObjectRef& owner) -> HolderGroup& {
    const ObjectRef key = by == GroupBy::workloads ? owner : ObjectRef{.ns = owner.ns};
    return groups.try_emplace(key, HolderGroup{.owner = key}).first->second;
  };
  std::set<const HolderGroup*> begun;
  const auto count = [&](const Holder& holder) -> HolderGroup& {
    HolderGroup& group = group_of(holder.owner);
    group.idle = begun.insert(&group).second ? holder.idle : idle_together(group.idle, holder.idle);
    if (!holder.pod.empty() && pods.emplace(holder.ns, holder.pod).second) ++group.pods;
    group.cards += holder.cards.value_or(0);
    group.cards_complete = group.cards_complete && holder.cards.has_value();
    if (holder.created && (!group.oldest || holder.created < group.oldest)) group.oldest = holder.created;
    return group;
  };
  for (const NodeUsage& node : usage.nodes) {
    for (const UsageRow& row : node.rows) {
      for (const Holder& holder : row.holders) {
        count(holder).units[{row.resource, row.unit.kind}] += std::min(holder.units, std::int64_t{1} << 40);
      }
    }
    for (const Holder& holder : node.uncounted) count(holder);
  }
  for (const WaitingPod& pod : usage.waiting) ++group_of(pod.owner).waiting;
  std::vector<HolderGroup> list;
  list.reserve(groups.size());
  for (auto& entry : groups) list.push_back(std::move(entry.second));
  std::ranges::stable_sort(list, std::greater<>(), &HolderGroup::cards);
  return list;
}

}  // namespace gpupool
