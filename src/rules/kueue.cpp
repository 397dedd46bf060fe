#include "rules/kueue.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpupool::rules {
namespace {

using cause::KueueHold;

const ClusterQueue* cluster_queue_behind(const ClusterState& cluster, const std::string& ns,
                                         std::string_view local_queue) {
  const Budgets& budgets = cluster.snapshot().budgets;
  const LocalQueue* local = cluster.find(budgets.local_queues, local_queue, ns);
  return local == nullptr ? nullptr : cluster.find(budgets.cluster_queues, local->cluster_queue);
}

// Kueue tests only the label keys that the flavor sets.
bool flavor_suits(const ResourceFlavor& flavor, const PodSpec& pod) {
  std::vector<Toleration> tolerations = pod.tolerations;
  tolerations.insert(tolerations.end(), flavor.tolerations.begin(), flavor.tolerations.end());
  const auto agrees = [&](const Selector& selector) {
    return std::ranges::all_of(selector, [&](const Requirement& requirement) {
      return !flavor.node_labels.contains(requirement.key) || matches(requirement, flavor.node_labels);
    });
  };
  return untolerated(flavor.node_taints, tolerations) == nullptr && agrees(selector_of(pod.node_selector)) &&
         (pod.node_affinity.empty() ||
          std::ranges::any_of(pod.node_affinity, [&](const NodeSelectorTerm& term) { return agrees(term.labels); }));
}

// The levels that a template asks of a flavor's Topology. Nothing where it asks for no topology at all.
std::optional<std::vector<std::string>> levels_asked(const Demand& demand) {
  std::vector<std::string> levels;
  for (const std::string_view key : {names::kueue_level, names::kueue_preferred_level, names::kueue_slice_level}) {
    if (demand.pod_annotations.contains(key)) levels.emplace_back(value_of(demand.pod_annotations, key));
  }
  const bool asks = !levels.empty() || value_of(demand.pod_annotations, names::kueue_any_level) == "true" ||
                    demand.pod_annotations.contains(names::kueue_slice_levels);
  return asks ? std::optional(levels) : std::nullopt;
}

// What a pod takes of one group's resources, and the flavors that it could take it from, in the queue's order.
struct GroupNeed {
  const QuotaGroup* group = nullptr;
  Resources each;
  std::vector<ResourceFlavor> flavors;
};

// A file may hold the queues without their flavors; a flavor of which we know nothing restricts nothing.
std::vector<GroupNeed> needs_in(const ClusterState& cluster, const ClusterQueue& queue, const PodSpec& pod) {
  const Resources requests = requests_of(pod);
  std::vector<GroupNeed> needs;
  for (const QuotaGroup& group : queue.groups) {
    GroupNeed need{&group};
    for (const std::string& name : group.resources) {
      if (const std::int64_t amount = name == "pods" ? 1 : amount_of(requests, name); amount > 0)
        need.each[name] = amount;
    }
    for (const FlavorQuota& quota : group.flavors) {
      const ResourceFlavor* flavor = cluster.find(cluster.snapshot().budgets.flavors, quota.flavor);
      if (flavor == nullptr || flavor_suits(*flavor, pod))
        need.flavors.push_back(flavor == nullptr ? ResourceFlavor{.name = quota.flavor} : *flavor);
    }
    if (!need.each.empty()) needs.push_back(std::move(need));
  }
  return needs;
}

// A flavor with a Topology is for pods that ask for one, unless the queue has no other kind of flavor.
void keep_flavors_for_topology(const ClusterState& cluster, const ClusterQueue& queue, const Demand& demand,
                               std::vector<GroupNeed>& needs) {
  const Budgets& budgets = cluster.snapshot().budgets;
  const auto lacks_topology = [&](const FlavorQuota& quota) {
    const ResourceFlavor* flavor = cluster.find(budgets.flavors, quota.flavor);
    return flavor != nullptr && flavor->topology.empty();
  };
  const bool is_implied = std::ranges::none_of(
      queue.groups, [&](const QuotaGroup& group) { return std::ranges::any_of(group.flavors, lacks_topology); });
  const auto levels = levels_asked(demand);
  for (GroupNeed& need : needs) {
    if (need.each.size() == 1 && need.each.contains("pods")) continue;
    std::erase_if(need.flavors, [&](const ResourceFlavor& flavor) {
      if (!levels) return !flavor.topology.empty() && !is_implied;
      const NodeTopology* topology = cluster.find(budgets.topologies, flavor.topology);
      const auto has = [&](const std::string& level) { return topology->levels.contains(level); };
      return lacks_topology({flavor.name}) || (topology != nullptr && !std::ranges::all_of(*levels, has));
    });
  }
}

void reserve(ClusterState& cluster, const ClusterQueue& queue, const std::string& flavor, const Resources& each,
             std::int64_t pods) {
  Resources total;
  add_to(total, each, pods);
  for (const auto& [name, amount] : total) cluster.apply(change::ReserveQuota{queue.name, flavor, name, amount});
}

// How many pods the flavor has quota for, and the resource that sets that number.
std::pair<std::int64_t, std::string> quota_for(const ClusterState& cluster, const ClusterQueue& queue,
                                               const std::string& flavor, const Resources& each) {
  std::vector<std::pair<std::int64_t, std::string>> pods;
  for (const auto& [name, amount] : each)
    pods.emplace_back(std::max<std::int64_t>(cluster.queues().available({queue.name, flavor, name}), 0) / amount, name);
  return std::ranges::min(pods);
}

cause::KueueQuotaExceeded quota_shortage(const ClusterState& cluster, const ClusterQueue& queue, const GroupNeed& need,
                                         std::int64_t pods) {
  const std::string& flavor = std::ranges::max_element(need.flavors, {}, [&](const ResourceFlavor& one) {
                                return quota_for(cluster, queue, one.name, need.each).first;
                              })->name;
  const KueueLedger::Line line{queue.name, flavor, quota_for(cluster, queue, flavor, need.each).second};
  const KueueLedger& ledger = cluster.queues();
  Resources total;
  add_to(total, need.each, pods);
  const std::int64_t needed = std::min(total[line.resource], std::int64_t{1} << 60);
  return {queue.name,
          queue.cohort,
          flavor,
          line.resource,
          needed,
          ledger.available(line),
          ledger.nominal(line),
          ledger.reserved(line),
          ledger.nominal(line) + needed - ledger.available(line),
          queue.own_workloads != ClusterQueue::Evicts::nobody || queue.borrowers != ClusterQueue::Evicts::nobody};
}

std::vector<std::string> unlisted_resources(const ClusterQueue& queue, const PodSpec& pod) {
  std::vector<std::string> missing;
  for (const auto& request : requests_of(pod)) {
    const auto covers = [&](const QuotaGroup& group) { return std::ranges::count(group.resources, request.first) > 0; };
    if (request.second > 0 && std::ranges::none_of(queue.groups, covers)) missing.push_back(request.first);
  }
  return missing;
}

bool admits_namespace(const Snapshot& cluster, const ClusterQueue& queue, const std::string& ns) {
  if (!queue.namespaces) return false;
  const Namespace* known = find_named(cluster.policies.namespaces, ns);
  if (known != nullptr) return matches(*queue.namespaces, known->labels);
  // Of a namespace that we were not shown we know only the name.
  constexpr std::string_view name_label = "kubernetes.io/metadata.name";
  return std::ranges::all_of(*queue.namespaces, [&](const Requirement& requirement) {
    return requirement.key != name_label || matches(requirement, Labels{{std::string(name_label), ns}});
  });
}

std::optional<KueueHold> queue_not_found(const ClusterState& cluster, const Demand& demand, const std::string& name) {
  using enum KueueHold::Kind;
  const Snapshot& snapshot = cluster.snapshot();
  const Budgets& budgets = snapshot.budgets;
  const auto unseen = [&](const std::string& kind) {
    return snapshot.refused_kinds.contains(kind) ||
           (budgets.cluster_queues.empty() && !snapshot.listed_kinds.contains(kind));
  };
  const bool no_sign_of_kueue =
      budgets.local_queues.empty() && budgets.cluster_queues.empty() && budgets.flavors.empty();
  if (unseen("ClusterQueue") || unseen("LocalQueue") || (no_sign_of_kueue && !demand.suspended))
    return KueueHold{queues_not_read, name};
  const LocalQueue* local = cluster.find(budgets.local_queues, name, demand.workload.ns);
  if (local == nullptr) return KueueHold{local_queue_missing, name, demand.workload.ns};
  if (cluster.find(budgets.cluster_queues, local->cluster_queue) == nullptr)
    return KueueHold{cluster_queue_missing, name, local->cluster_queue};
  return std::nullopt;
}

std::optional<KueueHold> queue_closed(const Snapshot& cluster, const LocalQueue& local, const ClusterQueue& queue,
                                      const PodSpec& pod) {
  using enum KueueHold::Kind;
  if (!local.stop_policy.empty()) return KueueHold{local_queue_stopped, local.name, local.stop_policy};
  if (!queue.stop_policy.empty()) return KueueHold{cluster_queue_stopped, queue.name, queue.stop_policy};
  if (!queue.inactive.empty()) return KueueHold{inactive, queue.name, queue.inactive};
  const bool knows_flavors = !cluster.budgets.flavors.empty() || cluster.listed_kinds.contains("ResourceFlavor");
  for (const QuotaGroup& group : queue.groups) {
    for (const FlavorQuota& quota : group.flavors) {
      if (knows_flavors && find_named(cluster.budgets.flavors, quota.flavor) == nullptr)
        return KueueHold{flavor_missing, queue.name, quota.flavor};
      const ResourceFlavor* flavor = find_named(cluster.budgets.flavors, quota.flavor);
      if (flavor != nullptr && !flavor->topology.empty() && cluster.listed_kinds.contains("Topology") &&
          find_named(cluster.budgets.topologies, flavor->topology) == nullptr)
        return KueueHold{inactive, queue.name, "there is no Topology " + flavor->topology};
    }
  }
  if (!admits_namespace(cluster, queue, local.ns)) return KueueHold{namespace_not_admitted, queue.name, local.ns};
  const std::vector<std::string> unlisted = unlisted_resources(queue, pod);
  return unlisted.empty() ? std::nullopt
                          : std::optional(KueueHold{resource_not_listed, queue.name, join(unlisted, ", ")});
}

// Each group's first flavor that has the quota. Kueue admits a Deployment pod by pod, and anything else whole.
void assign_flavors(ClusterState& cluster, const ClusterQueue& queue, const std::vector<GroupNeed>& needs,
                    std::int64_t left, bool pod_by_pod, KueueAdmission& admission) {
  while (left > 0) {
    FlavorShare share{.pods = left};
    for (const GroupNeed& need : needs) {
      const auto flavor = std::ranges::find_if(need.flavors, [&](const ResourceFlavor& one) {
        return quota_for(cluster, queue, one.name, need.each).first >= (pod_by_pod ? 1 : left);
      });
      if (flavor == need.flavors.end()) {
        admission.cause = quota_shortage(cluster, queue, need, left);
        return;
      }
      share.pods = std::min(share.pods, quota_for(cluster, queue, flavor->name, need.each).first);
      share.flavors.push_back(flavor->name);
      if (need.flavors.size() > 1) share.chosen.push_back(flavor->name);
    }
    for (std::size_t i = 0; i < needs.size(); ++i) reserve(cluster, queue, share.flavors[i], needs[i].each, share.pods);
    left -= share.pods;
    admission.shares.push_back(std::move(share));
  }
}

// The most pods for which there is quota, if a Job may start with so few.
std::optional<std::int64_t> smaller_start(const ClusterState& cluster, const ClusterQueue& queue, const Demand& demand,
                                          const std::vector<GroupNeed>& needs, std::int64_t pods) {
  const auto least = parse_integer(value_of(demand.grouping->annotations, names::kueue_min_pods));
  if (!least || demand.workload.kind != "Job") return std::nullopt;
  for (const GroupNeed& need : needs) {
    std::int64_t most = 0;
    for (const ResourceFlavor& flavor : need.flavors)
      most = std::max(most, quota_for(cluster, queue, flavor.name, need.each).first);
    pods = std::min(pods, most);
  }
  return pods >= std::max<std::int64_t>(*least, 1) ? std::optional(pods) : std::nullopt;
}

void add_flavor(const ResourceFlavor& flavor, PodSpec& pod) {
  pod.node_selector.insert(flavor.node_labels.begin(), flavor.node_labels.end());
  pod.tolerations.insert(pod.tolerations.end(), flavor.tolerations.begin(), flavor.tolerations.end());
}

}  // namespace

bool is_kueue_gate(const std::string& gate) { return gate.starts_with("kueue.x-k8s.io/"); }

std::string local_queue_of(const ClusterState& cluster, const Demand& demand) {
  for (const Labels* labels : {&demand.labels, &demand.pod_labels}) {
    if (const std::string_view name = value_of(*labels, names::kueue_queue); !name.empty()) return std::string(name);
  }
  // Kueue sends unlabelled jobs to a LocalQueue of this name.
  return demand.batch && cluster.find(cluster.snapshot().budgets.local_queues, "default", demand.workload.ns) != nullptr
             ? "default"
             : "";
}

const ClusterQueue* cluster_queue_of(const ClusterState& cluster, const Demand& demand) {
  return cluster_queue_behind(cluster, demand.workload.ns, local_queue_of(cluster, demand));
}

std::pair<FlavorShare::Runs, std::string> destination_of(const ClusterState& cluster, const PodSet& pods,
                                                         const std::vector<std::string>& flavors) {
  using enum FlavorShare::Runs;
  const Budgets& budgets = cluster.snapshot().budgets;
  const ClusterQueue* queue = cluster_queue_of(cluster, *pods.demand);
  std::pair<FlavorShare::Runs, std::string> destination{here, ""};
  if (queue == nullptr) return destination;
  for (const ClusterQueue::Check& entry : queue->admission_checks) {
    const AdmissionCheck* check = cluster.find(budgets.admission_checks, entry.name);
    if (check == nullptr ||
        (!entry.flavors.empty() && std::ranges::find_first_of(entry.flavors, flavors) == entry.flavors.end()))
      continue;
    if (check->kind == AdmissionCheck::Kind::multikueue) return {on_another_cluster, check->name};
    if (check->kind != AdmissionCheck::Kind::provisioning) continue;
    const ProvisioningConfig* config = cluster.find(budgets.provisioning_configs, check->config);
    const Resources requests = requests_of(rendered_spec(pods));
    const auto is_asked = [&](const std::string& resource) { return amount_of(requests, resource) > 0; };
    if (config == nullptr ||
        (config->makes_nodes && (config->resources.empty() || std::ranges::any_of(config->resources, is_asked))))
      destination = {on_new_nodes, check->name};
  }
  return destination;
}

void add_certain_flavors(const ClusterState& cluster, PodSet& pods) {
  const ClusterQueue* queue = cluster_queue_of(cluster, *pods.demand);
  if (queue == nullptr) return;
  std::vector<GroupNeed> needs = needs_in(cluster, *queue, pods.spec);
  keep_flavors_for_topology(cluster, *queue, *pods.demand, needs);
  for (const GroupNeed& need : needs) {
    if (need.flavors.size() == 1) add_flavor(need.flavors.front(), pods.spec);
  }
}

void add_flavors(const ClusterState& cluster, const FlavorShare& share, PodSet& pods) {
  for (const std::string& name : share.flavors) {
    if (const ResourceFlavor* flavor = cluster.find(cluster.snapshot().budgets.flavors, name))
      add_flavor(*flavor, pods.spec);
  }
}

Kueue::Kueue(ClusterState& cluster, std::span<const PodSet> planned) : cluster_(cluster) {
  const Budgets& budgets = cluster.snapshot().budgets;
  if (budgets.cluster_queues.empty()) return;
  for (const PodSet& pods : planned)
    known_queues_.emplace(pods.demand->workload, local_queue_of(cluster, *pods.demand));
  for (const QueuedWorkload& other : budgets.queued_workloads) {
    if (other.owner && other.has_quota)
      known_queues_.try_emplace({other.owner->kind, other.ns, other.owner->name}, other.local_queue);
    if (other.active && !other.has_quota && !other.finished)
      ++waiting_[cluster_queue_behind(cluster, other.ns, other.local_queue)];
  }
  // A queue without a status has told us nothing, so its running pods speak for it.
  if (!std::ranges::all_of(budgets.cluster_queues,
                           [](const ClusterQueue& queue) { return queue.reserved.has_value(); })) {
    for (const Pod& pod : observed_pods(cluster.snapshot())) {
      const ClusterQueue* queue = holds_resources(pod) ? queue_of(pod) : nullptr;
      if (queue != nullptr && !queue->reserved) book(*queue, pod, 1);
    }
  }
  for (const PodSet& pods : planned) {
    for (const Pod* pod : pods.origin == PodSet::Origin::input ? pods.running : std::vector<const Pod*>{}) {
      if (const ClusterQueue* queue = queue_of(*pod)) book(*queue, *pod, -1);
    }
  }
}

const ClusterQueue* Kueue::queue_of(const Pod& pod) const {
  std::string name(value_of(pod.labels, names::kueue_queue));
  for (const ObjectRef& owner : name.empty() ? cluster_.owners().chain(pod) : std::vector<ObjectRef>{}) {
    const Controller* controller = cluster_.controller(owner);
    if (controller != nullptr && !controller->demands.empty()) {
      name = local_queue_of(cluster_, controller->demands.front());
    } else if (const auto known = known_queues_.find(owner); known != known_queues_.end()) {
      name = known->second;
    }
    if (!name.empty()) break;
  }
  return cluster_queue_behind(cluster_, pod.ns, name);
}

// A running pod has the first flavor that describes its node.
void Kueue::book(const ClusterQueue& queue, const Pod& pod, int sign) {
  const Node* node = find_node(cluster_.snapshot(), pod.spec.node_name);
  for (const GroupNeed& need : node == nullptr ? std::vector<GroupNeed>{} : needs_in(cluster_, queue, pod.spec)) {
    const auto flavor = std::ranges::find_if(
        need.flavors, [&](const ResourceFlavor& one) { return has_labels(*node, one.node_labels); });
    if (flavor != need.flavors.end()) reserve(cluster_, queue, flavor->name, need.each, sign);
  }
}

KueueAdmission Kueue::admit(const PodSet& pods, std::int64_t replicas) const {
  using enum KueueHold::Kind;
  const Demand& demand = *pods.demand;
  const std::string name = local_queue_of(cluster_, demand);
  if (name.empty() || replicas == 0) return {};
  if (auto hold = queue_not_found(cluster_, demand, name)) return {std::move(*hold)};
  const ClusterQueue& queue = *cluster_queue_behind(cluster_, pods.ns(), name);
  const PodSpec pod = rendered_spec(pods);
  if (auto hold = queue_closed(cluster_.snapshot(),
                               *cluster_.find(cluster_.snapshot().budgets.local_queues, name, pods.ns()), queue, pod))
    return {std::move(*hold)};
  std::vector<GroupNeed> needs = needs_in(cluster_, queue, pod);
  for (const GroupNeed& need : needs) {
    if (need.flavors.empty()) return {KueueHold{no_flavor, queue.name, join(need.group->resources, ", ")}};
  }

  keep_flavors_for_topology(cluster_, queue, demand, needs);
  if (std::ranges::any_of(needs, [](const GroupNeed& need) { return need.flavors.empty(); })) {
    const auto levels = levels_asked(demand);
    return {levels ? KueueHold{no_flavor_with_level, queue.name, join(*levels, " and ")}
                   : KueueHold{no_flavor, queue.name, "those without a Topology"}};
  }
  KueueAdmission admission;
  assign_flavors(cluster_, queue, needs, replicas, demand.workload.kind == "Deployment", admission);
  if (const auto fewer = admission.cause ? smaller_start(cluster_, queue, demand, needs, replicas) : std::nullopt) {
    admission = {KueueHold{starts_smaller, queue.name, "", *fewer}};
    assign_flavors(cluster_, queue, needs, *fewer, false, admission);
  } else if (admission.cause) {
    return {std::move(admission.cause)};
  }
  // The queue's own count can be a second behind, and has this workload in it if that is in the cluster.
  const std::int64_t waiting = std::max(queue.pending_workloads, waiting_.contains(&queue) ? waiting_.at(&queue) : 0);
  const std::int64_t ahead = queue.strict_order && pods.running.empty()
                                 ? waiting - (cluster_.controller(demand.workload) != nullptr ? 1 : 0)
                                 : 0;
  if (!queue.admission_checks.empty() && !admission.cause)
    admission.cause = KueueHold{has_admission_checks, queue.name};
  for (FlavorShare& share : admission.shares) {
    const auto [runs, check] = destination_of(cluster_, pods, share.flavors);
    share.runs = runs;
    if (runs != FlavorShare::Runs::here)
      admission.cause =
          KueueHold{runs == FlavorShare::Runs::on_new_nodes ? gets_new_nodes : runs_elsewhere, queue.name, check};
  }
  if (ahead > 0) admission.cause = KueueHold{behind_others, queue.name, "", ahead};
  return admission;
}

Step raise_nominal_quota(const cause::KueueQuotaExceeded& shortage) {
  return {remedy::raise(shortage),
          change::SetNominalQuota{shortage.queue, shortage.flavor, shortage.resource, shortage.enough}};
}

}  // namespace gpupool::rules
