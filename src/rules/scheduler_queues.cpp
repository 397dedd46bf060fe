#include "rules/scheduler_queues.hpp"

#include <algorithm>
#include <cmath>

#include "rules/priority.hpp"

namespace gpupool::rules {
namespace {

constexpr std::int32_t kai_least_for_good = 100;
constexpr std::string_view kai_default_queue = "default-queue";

bool has_queues(Scheduler scheduler) { return scheduler == Scheduler::volcano || scheduler == Scheduler::kai; }

std::string first_given(std::initializer_list<std::string_view> values) {
  const auto* given = std::ranges::find_if(values, [](std::string_view value) { return !value.empty(); });
  return std::string(given == values.end() ? "" : *given);
}

// The workload's label goes before the pod's.
std::string label_on(const Demand& demand, std::string_view key) {
  return first_given({value_of(demand.labels, key), value_of(demand.pod_labels, key)});
}

// What KAI's pod grouper picks for each kind of owner.
std::string_view kai_class_for(const std::string& kind) {
  if (kind == "Deployment" || kind == "ReplicaSet" || kind == "Service" || kind == "InferenceService")
    return "inference";
  return kind == "Notebook" ? "build" : "train";
}

std::int32_t kai_priority(const ClusterState& cluster, const std::string& name, std::string_view fallback) {
  const std::map<std::string_view, std::int32_t> of_its_chart{
      {"train", 50}, {"build-preemptible", 75}, {"build", 100}, {"inference", 125}};
  const PriorityClass* found = cluster.find(cluster.snapshot().policies.priority_classes, name);
  if (found != nullptr && found->value) return *found->value;
  return of_its_chart.at(of_its_chart.contains(name) ? name : fallback);
}

}  // namespace

SchedulerQueues::SchedulerQueues(const ClusterState& cluster, std::span<const PodSet> planned) : cluster_(cluster) {
  const GangObjects& objects = cluster.snapshot().gangs;
  for (const std::size_t node : cluster.present_nodes()) {
    add_to(allocatable_, cluster.node(node).node->allocatable);
    largest_card_ = std::max(largest_card_, cluster.node(node).cards.memory.value_or(Mebibytes{}));
  }
  std::set<const Pod*> replaced;
  for (const PodSet& pods : planned) {
    if (pods.origin == PodSet::Origin::input) replaced.insert(pods.running.begin(), pods.running.end());
  }
  for (const Pod& pod : observed_pods(cluster.snapshot())) {
    if (!holds_resources(pod) || !has_queues(scheduler_named(pod.spec.scheduler))) continue;
    const Standing& standing = running_.emplace_back(&pod, standing_of(pod)).second;
    add_usage(standing, charge_of(standing.scheduler, pod.spec, pod.annotations), 1);
  }
  // A status can be behind the pods, and a file can lack some of them.
  for (const Scheduler scheduler : {Scheduler::volcano, Scheduler::kai}) {
    for (const SchedulerQueue& queue : objects.queues_of(scheduler)) {
      raise_to(usage_[&queue].all, queue.allocated.value_or(Resources{}));
      raise_to(usage_[&queue].for_good, queue.allocated_for_good);
      parents_.emplace(scheduler, queue.parent);
    }
  }
  for (const SchedulerQueue& queue : objects.volcano_queues) {
    if (!parents_.contains({Scheduler::volcano, queue.name})) add_to(guaranteed_, queue.guarantee);
  }
  std::erase_if(running_, [&](const auto& entry) {
    const Pod& pod = *entry.first;
    if (replaced.contains(&pod))
      add_usage(entry.second, charge_of(entry.second.scheduler, pod.spec, pod.annotations), -1);
    return replaced.contains(&pod);
  });
}

SchedulerQueues::Standing SchedulerQueues::standing_of(Scheduler scheduler, const PodGroup* group,
                                                       const Demand& demand) const {
  static const PodGroup none;
  const PodGroup& own = group != nullptr ? *group : none;
  const Grouping& grouping = *demand.grouping;
  if (scheduler == Scheduler::volcano) {
    const PodSpec of_group{.priority_class = own.priority_class};
    return {scheduler,
            group != nullptr ? first_given({own.queue, "default"})
                             : first_given({grouping.queue, value_of(demand.labels, "volcano.sh/queue-name"),
                                            value_of(demand.pod_annotations, names::volcano_queue),
                                            value_of(grouping.annotations, names::volcano_queue), "default"}),
            priority_of(cluster_, own.priority_class.empty() ? demand.pod : of_group).value_or(0)};
  }
  // Run:ai finds the queue from the namespace's project, in objects that are not public.
  const bool is_runai = demand.pod.scheduler == names::runai_scheduler;
  const std::int32_t priority = kai_priority(
      cluster_, first_given({own.priority_class, label_on(demand, "priorityClassName"), demand.pod.priority_class}),
      kai_class_for(demand.workload.kind));
  const std::string stated = first_given({own.preemptibility, label_on(demand, "kai.scheduler/preemptibility")});
  return {scheduler,
          first_given({own.queue, label_on(demand, "kai.scheduler/queue"), label_on(demand, "runai/queue"),
                       label_on(demand, "project"), is_runai ? "" : kai_default_queue}),
          priority, stated == "preemptible" || (stated != "non-preemptible" && priority < kai_least_for_good)};
}

SchedulerQueues::Standing SchedulerQueues::standing_of(const Pod& pod) const {
  const GroupName name = group_named_by(pod);
  Demand demand{
      .workload = cluster_.owners().chain(pod).back(),
      .pod_labels = pod.labels,
      .pod_annotations = pod.annotations,
      .pod = {
          .scheduler = pod.spec.scheduler, .priority_class = pod.spec.priority_class, .priority = pod.spec.priority}};
  if (const Controller* owner = cluster_.controller(demand.workload); owner != nullptr && !owner->demands.empty())
    std::tie(demand.labels, demand.grouping) = std::tie(owner->demands[0].labels, owner->demands[0].grouping);
  return standing_of(name.scheduler, find_group(cluster_, name), demand);
}

SchedulerQueues::Standing SchedulerQueues::standing_of(const Gang& gang, std::span<const PodSet> sets) const {
  const PodSet& first = sets[gang.sets.front()];
  Standing standing = first.superseded.empty() || first.demand->facts->maker != TemplateFacts::Maker::unknown
                          ? standing_of(gang.name.scheduler, gang.group, *first.demand)
                          : standing_of(*first.superseded.front());
  // The PodGroup that we were not shown has the queue.
  if (gang.group == nullptr && !gang.name.name.empty() && !first.demand->pod_annotations.contains(names::volcano_queue))
    standing.queue.clear();
  return standing;
}

std::string SchedulerQueues::queue_of(const Gang& gang, std::span<const PodSet> sets) const {
  return has_queues(gang.name.scheduler) ? standing_of(gang, sets).queue : "";
}

Resources SchedulerQueues::charge_of(Scheduler scheduler, const PodSpec& spec, const Labels& annotations) const {
  Resources requests = requests_of(spec);
  if (scheduler == Scheduler::volcano) {
    requests["pods"] = 1;
    return requests;
  }
  Resources charge{{"cpu", amount_of(requests, "cpu")}, {"memory", amount_of(requests, "memory")}};
  const auto add_cards = [&](std::int64_t thousandths, std::int64_t times) {
    add_to(charge, {{std::string(kai_gpu), thousandths}}, times);
  };
  if (const auto part = card_part_of(annotations)) {
    const std::int64_t of_memory = largest_card_.value > 0 ? part->memory.value * 1000 / largest_card_.value : 0;
    add_cards(std::llround(part->fraction * 1000) + of_memory, part->devices);
    return charge;
  }
  for (const auto& [resource, units] : requests) {
    if (resource.ends_with("/gpu")) add_cards(1000, units);
    // A MIG slice counts as many cards as it has sevenths of one.
    const std::string profile = mig_profile_of(resource).value_or("");
    if (!profile.empty() && profile[0] >= '1' && profile[0] <= '9')
      add_cards(std::int64_t{1000} * (profile[0] - '0'), units);
  }
  return charge;
}

Resources SchedulerQueues::charge_of(const Gang& gang, std::span<const PodSet> sets) const {
  Resources total;
  for (const std::size_t set : gang.sets) {
    add_to(total, charge_of(gang.name.scheduler, rendered_spec(sets[set]), sets[set].demand->pod_annotations),
           sets[set].replicas);
    if (gang.name.scheduler == Scheduler::kai && sets[set].has_claim())
      add_to(total, {{std::string(kai_gpu), 1000 * sets[set].wanted().units}}, sets[set].replicas);
  }
  if (gang.group != nullptr && std::ranges::all_of(gang.others, [](const Pod* pod) { return is_waiting(*pod); }))
    raise_to(total, gang.group->min_resources);
  std::erase_if(total, [](const auto& line) { return line.second <= 0; });
  for (auto& line : total) line.second = std::min(line.second, std::int64_t{1} << 60);
  return total;
}

std::vector<const SchedulerQueue*> SchedulerQueues::line_of(const Standing& standing) const {
  const std::vector<SchedulerQueue>& all = cluster_.snapshot().gangs.queues_of(standing.scheduler);
  std::vector<const SchedulerQueue*> line;
  for (const SchedulerQueue* queue = cluster_.find(all, standing.queue);
       queue != nullptr && std::ranges::count(line, queue) == 0; queue = cluster_.find(all, queue->parent))
    line.push_back(queue);
  return line;
}

const SchedulerQueues::Usage& SchedulerQueues::usage_of(const SchedulerQueue* queue) const { return usage_.at(queue); }

void SchedulerQueues::add_usage(const Standing& standing, const Resources& charge, std::int64_t times) {
  for (const SchedulerQueue* queue : line_of(standing)) {
    add_to(usage_[queue].all, charge, times);
    if (!standing.preemptible) add_to(usage_[queue].for_good, charge, times);
  }
}

void SchedulerQueues::check_guarantees(const SchedulerQueue& queue, const Resources& need, const Demand& demand,
                                       Findings& findings) const {
  for (const auto& [resource, amount] : need) {
    const std::int64_t of_others = amount_of(guaranteed_, resource) - amount_of(queue.guarantee, resource);
    const std::int64_t left = std::max<std::int64_t>(amount_of(allocatable_, resource) - of_others, 0);
    const std::int64_t used = amount_of(usage_of(&queue).all, resource);
    if (of_others <= 0 || amount <= left - used) continue;
    findings.add(demand, cause::QueueLimit{cause::QueueLimit::Bound::left_by_guarantees, Scheduler::volcano, queue.name,
                                           resource, left, used, amount});
  }
}

void SchedulerQueues::check(const Gang& gang, std::span<const PodSet> sets, Findings& findings) const {
  using Closed = cause::QueueClosed::Kind;
  using Bound = cause::QueueLimit::Bound;
  const Scheduler scheduler = gang.name.scheduler;
  if (!has_queues(scheduler)) return;
  const Demand& demand = *sets[gang.sets.front()].demand;
  const Standing standing = standing_of(gang, sets);
  const std::vector<const SchedulerQueue*> line = line_of(standing);
  const bool is_listed = lists_kind(cluster_.snapshot(), "Queue", api_group_of(scheduler));
  // Volcano makes its default queue itself and lets nobody delete it, so a list without it has been cut down.
  const bool is_left_out = scheduler == Scheduler::volcano && standing.queue == "default" &&
                           !cluster_.snapshot().gangs.volcano_queues.empty();
  if (line.empty() && (standing.queue.empty() || !is_listed || is_left_out)) return findings.add_unchecked("Queue");
  if (line.empty()) {
    return findings.add(demand, cause::QueueClosed{Closed::missing, scheduler, standing.queue, "",
                                                   cluster_.snapshot().gangs.queues_of(scheduler).empty()});
  }
  const SchedulerQueue& own = *line.front();
  if (!own.closed.empty())
    return findings.add(demand, cause::QueueClosed{Closed::not_open, scheduler, own.name, own.closed});
  if (parents_.contains({scheduler, own.name}))
    return findings.add(demand, cause::QueueClosed{Closed::has_children, scheduler, own.name});
  if (own.has_node_groups) {
    findings.add(demand,
                 cause::NotModelled{cause::NotModelled::What::gang_field, "the node groups of its queue " + own.name});
  }

  const Resources need = charge_of(gang, sets);
  const auto hold_to = [&](Bound bound, const SchedulerQueue& queue, const Resources& allowed, const Resources& used) {
    for (const auto& [resource, amount] : need) {
      const auto most = allowed.find(resource);
      const std::int64_t held = std::clamp<std::int64_t>(amount_of(used, resource), 0, std::int64_t{1} << 60);
      if (most != allowed.end() && amount > most->second - held)
        findings.add(demand, cause::QueueLimit{bound, scheduler, queue.name, resource, most->second, held, amount});
    }
  };
  for (const SchedulerQueue* queue : line) {
    hold_to(Bound::limit, *queue, queue->limit, usage_of(queue).all);
    if (!standing.preemptible) hold_to(Bound::quota, *queue, queue->quota, usage_of(queue).for_good);
  }
  if (scheduler == Scheduler::volcano) check_guarantees(own, need, demand, findings);
}

void SchedulerQueues::book(const Gang& gang, std::span<const PodSet> sets) {
  if (has_queues(gang.name.scheduler)) add_usage(standing_of(gang, sets), charge_of(gang, sets), 1);
}

std::vector<SchedulerQueues::Victim> SchedulerQueues::victims_for(const Gang& gang,
                                                                  std::span<const PodSet> sets) const {
  const Scheduler scheduler = gang.name.scheduler;
  if (!has_queues(scheduler)) return {};
  const Standing ours = standing_of(gang, sets);
  const Resources need = charge_of(gang, sets);
  const auto is_over = [&](const Standing& standing, const Resources& more) {
    const std::vector<const SchedulerQueue*> line = line_of(standing);
    return !line.empty() && std::ranges::any_of(line[0]->quota, [&](const auto& quota) {
      return need.contains(quota.first) &&
             amount_of(usage_of(line[0]).all, quota.first) > quota.second - amount_of(more, quota.first);
    });
  };
  const std::vector<const SchedulerQueue*> line = line_of(ours);
  // Two workloads of which no object gives the queue need not be in the same one.
  if (line.empty() && (ours.queue.empty() || ours.queue == kai_default_queue)) return {};
  const bool reclaims =
      !line.empty() && !is_over(ours, need) && (scheduler == Scheduler::kai || !line[0]->quota.empty());

  std::vector<Victim> victims;
  for (const auto& [pod, theirs] : running_) {
    if (theirs.scheduler != scheduler || !theirs.preemptible || !cluster_.is_running(*pod)) continue;
    if (theirs.queue == ours.queue ? theirs.priority < ours.priority
                                   : reclaims && is_over(theirs, {}) && line_of(theirs)[0]->reclaimable)
      victims.push_back({pod, theirs.queue, theirs.priority});
  }
  return victims;
}

}  // namespace gpupool::rules
