#include "plan/gang_verdict.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace gpupool::planning {
namespace {

// Leaves the gang only the pods that it needs to start, those of its parts first.
void cut_to_minimum(const rules::Gang& gang, std::vector<PodSet>& sets) {
  std::map<std::string_view, std::int64_t> of_part;
  for (const PodGroup::Part& part : gang.parts) of_part[part.name] = part.min_pods;
  std::int64_t wanted = gang.least_of_sets();
  std::map<std::size_t, std::int64_t> kept;
  for (const std::size_t set : gang.sets) {
    std::int64_t& needed = of_part[gang.part_of(sets[set].labels)];
    kept[set] = std::min(needed, sets[set].replicas);
    needed -= kept[set];
    wanted -= kept[set];
  }
  for (auto& [set, pods] : kept) {
    const std::int64_t more = std::clamp<std::int64_t>(wanted, 0, sets[set].replicas - pods);
    wanted -= more;
    sets[set].replicas = pods + more;
  }
}

}  // namespace

GangVerdict::GangVerdict(ClusterState& cluster, const PlanOptions& options, const Attempt& attempt, Findings& findings)
    : cluster_(cluster), options_(options), attempt_(attempt), gangs_(rules::Gangs(cluster).among(attempt.sets)) {
  if (gangs_.empty()) return;
  rules::SchedulerQueues queues = queues_.emplace(cluster, attempt.sets);
  for (const rules::Gang& gang : gangs_) {
    rules::check_gang(cluster, gang, attempt.sets, findings);
    Findings own;
    queues.check(gang, attempt.sets, own);
    if (!own.has(Effect::held)) queues.book(gang, attempt.sets);
    holds_.add(own);
  }
}

Attempt GangVerdict::pack(std::vector<PodSet> sets) const {
  Findings said_already;
  return attempt_packing({cluster_, options_}, {attempt_.built.nodes}, std::move(sets), budget_for(options_, 4),
                         said_already);
}

bool GangVerdict::lacks_room(const rules::Gang& gang) const {
  return std::ranges::any_of(gang.sets, [&](std::size_t set) { return attempt_.unplaced(set) > 0; });
}

bool GangVerdict::evicts_by_queue() const {
  return std::ranges::any_of(gangs_, [&](const rules::Gang& gang) {
    return (gang.name.scheduler == Scheduler::volcano || gang.name.scheduler == Scheduler::kai) && lacks_room(gang);
  });
}

std::vector<EvictionCandidate> GangVerdict::eviction_candidates(Findings& findings) const {
  using Victim = rules::SchedulerQueues::Victim;
  // Each costs a pass over the running pods.
  constexpr std::size_t most_gangs = 50;
  const Trial trial(cluster_);
  std::vector<std::pair<const rules::Gang*, std::vector<Victim>>> victims;
  bool any = false;
  for (const rules::Gang& gang : gangs_) {
    if (!lacks_room(gang) || victims.size() == most_gangs) continue;
    for (const Victim& victim : victims.emplace_back(&gang, queues_->victims_for(gang, attempt_.sets)).second) {
      cluster_.apply(change::StopPod{victim.pod});
      any = true;
    }
  }
  if (!any) return {};
  const Attempt after = pack(attempt_.sets);
  if (!after.packed()) return {};

  // The scheduler may pick any node that the pods can use.
  std::vector<EvictionCandidate> candidates;
  for (const auto& [gang, of_gang] : victims) {
    std::set<std::size_t> usable;
    std::set<Index> options;
    for (const std::size_t set : gang->sets) options.insert(after.option_of(set));
    for (const Index option : options) {
      for (const packing::Offer& offer : after.built.problem.options[option])
        usable.insert(after.built.nodes[offer.bin]);
    }
    cause::QueueEvicts cause{std::string(to_string(gang->name.scheduler)), queues_->queue_of(*gang, attempt_.sets)};
    std::set<std::string> from;
    for (const Victim& victim : of_gang) {
      const Pod& pod = *victim.pod;
      if (!usable.contains(cluster_.index_of(pod.spec.node_name))) continue;
      from.insert(victim.queue);
      cause.candidates.push_back(pod.ns + "/" + pod.name);
      candidates.push_back({pod.ns, pod.name, pod.spec.node_name, victim.priority});
    }
    cause.from.assign(from.begin(), from.end());
    if (!from.empty()) findings.add(*attempt_.sets[gang->sets.front()].demand, std::move(cause));
  }
  return candidates;
}

bool GangVerdict::starts_smaller(Findings& findings) const {
  std::vector<const rules::Gang*> elastic;
  for (const rules::Gang& gang : gangs_) {
    if (gang.states_least && gang.least_of_sets() < gang.pods) elastic.push_back(&gang);
  }
  if (elastic.empty()) return false;
  std::vector<PodSet> fewer = attempt_.sets;
  for (const rules::Gang* gang : elastic) cut_to_minimum(*gang, fewer);
  if (!pack(fewer).packed()) return false;
  // A pod that no node could ever hold is no mere wait.
  for (Index set = 0; set < fewer.size(); ++set) {
    if (fewer[set].replicas > 0 || attempt_.unplaced(set) == 0 || fewer[set].continues) continue;
    PodSet one = fewer[set];
    one.replicas = 1;
    one.ties.clear();
    if (!fits_on_emptied_nodes(cluster_, options_, attempt_.built.nodes, {one})) return false;
  }
  for (const rules::Gang* gang : elastic) {
    findings.add(*attempt_.sets[gang->sets.front()].demand,
                 cause::GangSize{cause::GangSize::Kind::starts_smaller, gang->name.name, "", gang->least,
                                 gang->pods + std::ssize(gang->others)});
  }
  return true;
}

void GangVerdict::settle(Plan& plan, Findings& findings) const {
  const bool lacks_only_room = plan.verdict == Verdict::does_not_fit && plan.lacks_only_room;
  const auto is_unknown = [](const PodSet& pods) { return scheduler_named(pods.spec.scheduler) == Scheduler::unknown; };
  const auto unknown = std::ranges::find_if(attempt_.sets, is_unknown);
  const bool is_held = holds_.has(Effect::held);
  // What no node could hold stays a no, whatever a queue or a scheduler does.
  const bool could_get_room = lacks_only_room && (is_held || unknown != attempt_.sets.end()) &&
                              fits_on_emptied_nodes(cluster_, options_, attempt_.built.nodes, attempt_.sets);
  if (could_get_room && unknown != attempt_.sets.end())
    findings.add(*unknown->demand,
                 cause::NotModelled{cause::NotModelled::What::scheduler_evicts, unknown->spec.scheduler});

  findings.add(holds_);
  if (is_held && (plan.verdict != Verdict::does_not_fit || could_get_room)) {
    plan.verdict = Verdict::queues;
    plan.lacks_only_room = false;
  } else if (lacks_only_room && starts_smaller(findings)) {
    plan.verdict = Verdict::queues;
  } else if (lacks_only_room) {
    for (const rules::Gang& gang : gangs_) {
      if (gang.least < 2 || !lacks_room(gang)) continue;
      findings.add(*attempt_.sets[gang.sets.front()].demand,
                   cause::GangSize{cause::GangSize::Kind::lacks_room, gang.name.name, "", gang.least});
    }
  }

  if (!is_yes(plan.verdict)) return;
  std::set<ObjectRef> said;
  for (const PodSet& pods : attempt_.sets) {
    const std::string name = rules::scheduler_of(cluster_, pods);
    const Scheduler scheduler = scheduler_named(name);
    if (pods.replicas == 0 || scheduler == Scheduler::kubernetes || scheduler == Scheduler::unknown) continue;
    plan.verdict = Verdict::fits_if_packed;
    if (said.insert(pods.demand->workload).second) findings.add(*pods.demand, cause::OtherScheduler{name});
  }
}

}  // namespace gpupool::planning
