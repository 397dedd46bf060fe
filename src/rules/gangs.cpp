#include "rules/gangs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace gpupool::rules {
namespace {

GroupName group_named_in(const std::string& ns, const PodSpec& spec, const Labels& labels, const Labels& annotations) {
  const Scheduler scheduler = scheduler_named(spec.scheduler);
  std::string_view name;
  if (scheduler == Scheduler::volcano) {
    name = value_of(annotations, names::volcano_group);
    if (name.empty()) name = value_of(annotations, names::volcano_own_group);
  } else if (scheduler == Scheduler::kai) {
    name = value_of(annotations, names::kai_group);
  } else if (!spec.group->empty() || scheduler == Scheduler::kubernetes) {
    return {Scheduler::kubernetes, ns, *spec.group};
  } else {
    return {Scheduler::extended, ns, std::string(value_of(labels, "scheduling.x-k8s.io/pod-group"))};
  }
  return {scheduler, ns, std::string(name)};
}

void take_group(Gang& gang, const PodGroup& group) {
  gang.least = group.min_pods;
  // One is also what a scheduler writes for pods that are no gang.
  gang.states_least = group.min_pods > 1;
  gang.parts = group.parts;
  gang.level = group.level;
  gang.topology = group.topology;
}

// As its controller, or KAI's pod grouper, will fill in the PodGroup.
void take_workload(Gang& gang, std::span<const PodSet> sets) {
  const Demand& first = *sets[gang.sets.front()].demand;
  const Grouping& grouping = *first.grouping;
  const bool is_kai = gang.name.scheduler == Scheduler::kai;
  std::optional<std::int64_t> least = grouping.min_pods;
  if (least.value_or(0) == 0 && (!is_kai || first.workload.kind == "Job"))
    least = parse_integer(value_of(grouping.annotations, is_kai ? names::kai_min_pods : names::volcano_min_pods));

  std::int64_t of_roles = 0;
  for (const std::size_t set : gang.sets) {
    const Demand& demand = *sets[set].demand;
    if (sets[set].continues) continue;
    of_roles += demand.grouping->min_of_role.value_or(demand.replicas);
    if (!demand.grouping->min_of_role) continue;
    gang.parts.push_back({std::string(gang.part_of(sets[set].labels)), *demand.grouping->min_of_role});
  }
  gang.states_least = least > 0 || !gang.parts.empty();
  gang.least = least > 0 ? *least : grouping.span == Grouping::Span::workload ? of_roles : 1;
  if (gang.least < of_roles) gang.parts.clear();
  if (!is_kai) return;
  gang.topology = value_of(grouping.annotations, names::kai_topology);
  if (!gang.topology.empty()) gang.level = value_of(grouping.annotations, names::kai_level);
}

void check_gang_size(const Gang& gang, std::span<const PodSet> sets, Findings& findings) {
  const auto pods_of = [&](const std::string& part) {
    std::int64_t pods =
        std::ranges::count_if(gang.others, [&](const Pod* pod) { return gang.part_of(pod->labels) == part; });
    for (const std::size_t set : gang.sets) pods += gang.part_of(sets[set].labels) == part ? sets[set].replicas : 0;
    return pods;
  };
  const auto say = [&](const std::string& part, std::int64_t least, std::int64_t pods) {
    findings.add(*sets[gang.sets.front()].demand,
                 cause::GangSize{cause::GangSize::Kind::incomplete, gang.name.name, part, least, pods});
  };
  const std::int64_t all = gang.pods + std::ssize(gang.others);
  if (gang.states_least && all < gang.least) return say("", gang.least, all);
  // A controller may put pods into parts as it makes them.
  if (pods_of("") > 0) return;
  for (const PodGroup::Part& part : gang.parts) {
    if (const std::int64_t pods = pods_of(part.name); pods < part.min_pods) return say(part.name, part.min_pods, pods);
  }
}

void check_kai_topology(const ClusterState& cluster, const Gang& gang, const Demand& demand, Findings& findings) {
  if (gang.name.scheduler != Scheduler::kai || gang.level.empty()) return;
  const NodeTopology* topology = cluster.find(cluster.snapshot().gangs.kai_topologies, gang.topology);
  if (topology != nullptr) {
    if (!topology->levels.contains(gang.level))
      findings.add(demand, cause::MissingObject{"level of the Topology " + gang.topology, gang.level});
  } else if (lists_kind(cluster.snapshot(), "Topology", "kai.scheduler")) {
    findings.add(demand, cause::MissingObject{"Topology", gang.topology});
  } else {
    findings.add_unchecked("Topology");
  }
}

void doubt_gang_fields(const ClusterState& cluster, const Gang& gang, std::span<const PodSet> sets,
                       Findings& findings) {
  const auto doubt = [&](const Demand& demand, std::string field) {
    findings.add(demand, cause::NotModelled{cause::NotModelled::What::gang_field, std::move(field)});
  };
  const Demand& first = *sets[gang.sets.front()].demand;
  if (gang.group != nullptr && !gang.group->unmodelled.empty())
    doubt(first, fmt::format("{} in its PodGroup {}", gang.group->unmodelled, gang.group->name));
  const std::string& version = cluster.snapshot().kube_version;
  if (gang.name.scheduler == Scheduler::kubernetes &&
      parse_integer(version.substr(version.find('.') + 1)).value_or(36) < 36)
    doubt(first, fmt::format("schedulingGroup, a field that Kubernetes {} lacks", version));
  for (const std::size_t set : gang.group == nullptr ? gang.sets : std::vector<std::size_t>{}) {
    const Demand& demand = *sets[set].demand;
    for (const Labels* annotations : {&demand.pod_annotations, &demand.grouping->annotations}) {
      if (value_of(*annotations, names::volcano_network_mode) == "hard")
        doubt(demand, std::string(names::volcano_network_mode));
      if (annotations->contains(names::kai_segment_level)) doubt(demand, std::string(names::kai_segment_level));
    }
  }
}

}  // namespace

// KubeRay and Kubeflow set it by a flag of their own, so a queue's name counts only where the cluster has such queues.
std::string scheduler_of(const ClusterState& cluster, const PodSet& pods) {
  const Demand& demand = *pods.demand;
  if (!pods.spec.scheduler.empty() || !pods.spec.group->empty()) return pods.spec.scheduler;
  const GangObjects& objects = cluster.snapshot().gangs;
  const bool is_rays = demand.workload.kind.starts_with("Ray");
  const bool names_volcano = (demand.grouping->span == Grouping::Span::workload && !demand.grouping->queue.empty()) ||
                             (is_rays && (demand.labels.contains("volcano.sh/queue-name") ||
                                          value_of(demand.labels, "ray.io/scheduler-name") == "volcano"));
  if (names_volcano && !objects.volcano_queues.empty()) return "volcano";
  return is_rays && demand.labels.contains("kai.scheduler/queue") && !objects.kai_queues.empty() ? "kai-scheduler" : "";
}

GroupName group_named_by(const Pod& pod) { return group_named_in(pod.ns, pod.spec, pod.labels, pod.annotations); }

const PodGroup* find_group(const ClusterState& cluster, const GroupName& name) {
  if (name.name.empty()) return nullptr;
  return cluster.find(cluster.snapshot().gangs.groups_of(name.scheduler), name.name, name.ns);
}

bool lists_kind(const Snapshot& cluster, std::string_view kind, std::string_view group) {
  const std::string full_name = fmt::format("{}.{}", kind, group);
  // A snapshot that was written by hand may leave the group out. Topology alone is Kueue's.
  return cluster.listed_kinds.contains(full_name) ||
         (kind != "Topology" && cluster.listed_kinds.contains(std::string(kind)));
}

std::int64_t Gang::least_of_sets() const {
  const auto has_been_bound = [](const Pod* pod) { return !is_waiting(*pod); };
  return std::clamp<std::int64_t>(least - std::ranges::count_if(others, has_been_bound), 0, pods);
}

std::string_view Gang::part_of(const Labels& labels) const {
  return value_of(labels, name.scheduler == Scheduler::kai ? "kai.scheduler/subgroup-name" : "volcano.sh/task-spec");
}

const std::vector<const Pod*>& Gangs::members_of(const GroupName& name) const {
  if (!members_) {
    members_.emplace();
    for (const Pod& pod : observed_pods(cluster_.snapshot())) {
      GroupName its = group_named_by(pod);
      // Volcano counts a pod that has done its work.
      const bool counts = holds_resources(pod) || is_waiting(pod) ||
                          (its.scheduler == Scheduler::volcano && pod.phase == Pod::Phase::succeeded);
      if (!its.name.empty() && counts && !pod.terminating) (*members_)[std::move(its)].push_back(&pod);
    }
  }
  return (*members_)[name];
}

GroupName Gangs::group_of(const ObjectRef& workload) const {
  if (!by_owner_) {
    by_owner_.emplace();
    for (const Scheduler scheduler : {Scheduler::volcano, Scheduler::kai}) {
      for (const PodGroup& group : cluster_.snapshot().gangs.groups_of(scheduler)) {
        if (group.owner) by_owner_->emplace(*group.owner, GroupName{scheduler, group.ns, group.name});
      }
    }
  }
  const auto found = by_owner_->find({workload.kind, workload.ns, workload.name});
  return found == by_owner_->end() ? GroupName{} : found->second;
}

void Gangs::add_others(Gang& gang, std::span<const PodSet> sets) const {
  std::set<const Pod*> others;
  if (!gang.name.name.empty()) others.insert(members_of(gang.name).begin(), members_of(gang.name).end());
  for (const std::size_t set : gang.sets) {
    others.insert(sets[set].staying.begin(), sets[set].staying.end());
    for (const Pod* pod : sets[set].running) others.erase(pod);
    for (const Pod* pod : sets[set].superseded) others.erase(pod);
  }
  gang.others.assign(others.begin(), others.end());
}

std::vector<Gang> Gangs::among(std::span<const PodSet> sets) const {
  std::vector<Gang> gangs;
  std::map<std::pair<GroupName, ObjectRef>, std::size_t> places;
  for (std::size_t set = 0; set < sets.size(); ++set) {
    const PodSet& pods = sets[set];
    const std::string scheduler = scheduler_of(cluster_, pods);
    if (pods.origin != PodSet::Origin::input || (scheduler.empty() && pods.spec.group->empty())) continue;
    GroupName name = group_named_in(pods.ns(), {.scheduler = scheduler, .group = pods.spec.group}, pods.labels,
                                    pods.demand->pod_annotations);
    const PodGroup* group = find_group(cluster_, name);
    // KAI's pod grouper makes what is missing.
    if (name.scheduler == Scheduler::kai && group == nullptr) name.name.clear();
    if (name.name.empty() && name.scheduler != Scheduler::volcano && name.scheduler != Scheduler::kai) continue;
    const auto [place, is_new] =
        places.try_emplace({name, name.name.empty() ? pods.demand->workload : ObjectRef{}}, gangs.size());
    if (is_new) gangs.push_back({.name = std::move(name), .group = group});
    gangs[place->second].sets.push_back(set);
    gangs[place->second].pods += pods.replicas;
  }
  std::erase_if(gangs, [](const Gang& gang) { return gang.pods == 0; });
  for (Gang& gang : gangs) {
    add_others(gang, sets);
    gang.group != nullptr ? take_group(gang, *gang.group) : take_workload(gang, sets);
  }
  return gangs;
}

void check_gang(const ClusterState& cluster, const Gang& gang, std::span<const PodSet> sets, Findings& findings) {
  const Demand& first = *sets[gang.sets.front()].demand;
  doubt_gang_fields(cluster, gang, sets, findings);
  if (gang.group == nullptr && !gang.name.name.empty()) {
    if (!lists_kind(cluster.snapshot(), "PodGroup", api_group_of(gang.name.scheduler)))
      return findings.add_unchecked("PodGroup");
    // The coscheduling plugin takes such a pod for one without a group.
    if (gang.name.scheduler != Scheduler::extended)
      findings.add(first, cause::MissingObject{"PodGroup", gang.name.name});
    return;
  }
  check_kai_topology(cluster, gang, first, findings);
  check_gang_size(gang, sets, findings);
}

std::string label_of_level(const ClusterState& cluster, const std::string& topology, const std::string& level) {
  const NodeTopology* found = cluster.find(cluster.snapshot().gangs.kai_topologies, topology);
  return found != nullptr && found->levels.contains(level) ? found->levels.at(level) : level;
}

}  // namespace gpupool::rules
