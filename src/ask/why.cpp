#include "ask/why.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ask/why/gang_holds.hpp"
#include "ask/why/holds.hpp"
#include "ask/why/placement.hpp"
#include "ask/why/stuck.hpp"
#include "base/text.hpp"
#include "cluster/node_health.hpp"
#include "rules/admission.hpp"

namespace gpupool::why {
namespace {

Diagnosis about_stuck(const ClusterState& cluster, const Waiter& waiter) {
  Diagnosis diagnosis{.workload = waiter.workload};
  std::set<std::size_t> nodes;
  for (const Pod* pod : waiter.pods) {
    diagnosis.pods.push_back(pod->name);
    nodes.insert(cluster.index_of(pod->spec.node_name));
  }
  for (const AnyCause& fault : waiter.faults) diagnosis.blocks.push_back(block_of(fault));
  nodes.erase(no_node);
  for (const std::size_t node : nodes) {
    for (const cause::NodeFault& fault : gpu_faults(cluster.node(node)))
      diagnosis.notes.push_back(finding_of(fault, fault.node));
  }
  return diagnosis;
}

std::string state_of_finished(const std::vector<const Pod*>& pods) {
  if (pods.empty()) return "does not wait: it wants no pod now";
  const Pod& last = **std::ranges::max_element(pods, {}, &Pod::created);
  if (last.phase != Pod::Phase::failed) return "does not wait: it has finished";
  const ContainerTrouble* trouble = breakage_of(last);
  const std::string how = trouble != nullptr ? fmt::format("exit code {}", trouble->exit_code) : last.failure_reason;
  return fmt::format("does not wait: it has finished, and {} failed{}", last.name, how.empty() ? "" : " (" + how + ")");
}

Diagnosis about_settled(const ClusterState& cluster, const Waiter& waiter) {
  Diagnosis diagnosis{.workload = waiter.workload};
  std::set<std::string> running;
  std::set<std::string> starting;
  for (const Pod* pod : waiter.settled) {
    if (holds_resources(*pod)) (pod->phase == Pod::Phase::pending ? starting : running).insert(pod->spec.node_name);
  }
  for (const Pod* pod : waiter.settled) {
    const auto refusal = kubelet_refusal(cluster, *pod);
    if (!refusal || !diagnosis.blocks.empty() || !running.empty()) continue;
    diagnosis.pods = {pod->name};
    diagnosis.blocks.push_back(block_of(*refusal));
  }
  if (!starting.empty()) {
    diagnosis.state = fmt::format(
        "is bound to {} and has all it asked for; if it does not start, 'kubectl describe pod' has the kubelet's "
        "reason",
        abridged({starting.begin(), starting.end()}));
  } else if (!running.empty()) {
    diagnosis.state = "does not wait: it runs on " + abridged({running.begin(), running.end()});
    const auto warms_up = [](const Pod* pod) { return holds_resources(*pod) && !pod->troubles.empty(); };
    if (std::ranges::any_of(waiter.settled, warms_up)) diagnosis.state += ", and is not ready yet";
  } else if (diagnosis.blocks.empty()) {
    diagnosis.state = state_of_finished(waiter.settled);
  }
  for (const std::string& name : starting) {
    const std::size_t node = cluster.index_of(name);
    for (const cause::NodeFault& fault :
         node == no_node ? std::vector<cause::NodeFault>{} : gpu_faults(cluster.node(node)))
      diagnosis.notes.push_back(finding_of(fault, name));
  }
  return diagnosis;
}

// There is room by all that we model, and the pod still waits. Only the scheduler's own words can say more.
std::optional<cause::WaitsDespiteRoom> despite_room(const Pod& pod, const Findings& findings) {
  using enum cause::WaitsDespiteRoom::For;
  const bool unbound = std::ranges::any_of(findings.entries(), [](const Findings::Entry& entry) {
    return std::holds_alternative<cause::VolumeNotBound>(entry.cause->value);
  });
  if (unbound && (pod.unscheduled_message.empty() || contains(lower_case(pod.unscheduled_message), "volume")))
    return {{volume}};
  if (!pod.spec.scheduler.empty()) return {{other_scheduler, pod.spec.scheduler}};
  if (pod.unscheduled_message.empty() && !findings.has_doubt()) return std::nullopt;
  return {{unknown}};
}

// A working scheduler gives a pod its condition within seconds.
std::optional<cause::Stalled> unseen_by_scheduler(const Snapshot& cluster, const Pod& pod) {
  const std::optional<Duration> age = age_in(cluster, pod.created);
  if (age < std::chrono::minutes(5) || !pod.spec.scheduling_gates.empty()) return std::nullopt;
  return {{cause::Stalled::Kind::scheduler_silent, {"Pod", pod.ns, pod.name}, format_age(*age)}};
}

// `room` is what is known of that: "a100-1 has room, and ".
void add_wait_for_its_turn(Diagnosis& diagnosis, const Snapshot& cluster, const Waiter& waiter,
                           const std::string& room) {
  if (waiter.maker == nullptr) {
    if (const auto silence = unseen_by_scheduler(cluster, *waiter.pods.front())) {
      diagnosis.blocks.push_back(block_of(*silence));
    } else {
      diagnosis.state =
          fmt::format("{}{}the scheduler has not got to it yet", room.empty() ? "waits: " : "is not blocked: ", room);
    }
  } else if (const std::string* refusal = refusal_in(cluster, "Event", waiter.workload.ns)) {
    diagnosis.state = fmt::format(
        "may be stuck: {}its controller has not made the pods. Its events, which would say why, could not be read: {}",
        room, *refusal);
  } else {
    diagnosis.state = fmt::format("{}{}its controller has not made the pods yet",
                                  room.empty() ? "waits: " : "is not blocked: ", room);
  }
}

// For a user who can see neither nodes nor other pods.
void add_reports_alone(Diagnosis& diagnosis, const Snapshot& cluster, const Waiter& waiter) {
  if (!diagnosis.blocks.empty()) return;
  const Pod* pod = waiter.maker == nullptr ? waiter.pods.front() : nullptr;
  if (pod == nullptr || pod->unscheduled_message.empty()) return add_wait_for_its_turn(diagnosis, cluster, waiter, "");
  diagnosis.blocks.push_back(block_of(
      cause::Stalled{cause::Stalled::Kind::unschedulable, {"Pod", pod->ns, pod->name}, pod->unscheduled_message}));
  diagnosis.reported.clear();
}

// Its status does not say for which pods a group grows, so these are taken to be among them.
std::optional<cause::AutoscalerSaid> group_that_grows_for(const Diagnosis& diagnosis) {
  std::vector<const Cause*> causes{diagnosis.blocks.front().cause.get()};
  for (const Finding& note : diagnosis.notes) causes.push_back(note.cause.get());
  for (const Cause* cause : causes) {
    const auto* scale_up = std::get_if<cause::ScaleUp>(&cause->value);
    if (scale_up == nullptr || !scale_up->helps) continue;
    for (const cause::NodePoolOutcome& outcome : scale_up->pools) {
      if (outcome.is_growing && outcome.took_some)
        return {{Event::Kind::scale_up_begun, "Cluster Autoscaler is adding to the node group " + outcome.pool}};
    }
  }
  return std::nullopt;
}

// What the autoscaler says itself goes before what we work out of it.
void add_autoscalers_word(Diagnosis& diagnosis, const Snapshot& cluster, const Waiter& waiter) {
  std::vector<Block>& blocks = diagnosis.blocks;
  if (waiter.maker != nullptr) return;
  std::optional<cause::AutoscalerSaid> word = autoscalers_word(cluster, waiter.pods);
  if (!word && !blocks.empty()) word = group_that_grows_for(diagnosis);
  if (!word) return;
  const bool is_refused = !blocks.empty() && (blocks.front().layer < Layer::scheduler ||
                                              traits_of(*blocks.front().cause).effect == Effect::refused);
  const bool replaces_ours = !blocks.empty() && blocks.front().layer == Layer::autoscaler;
  std::erase_if(diagnosis.notes, [](const Finding& note) { return traits_of(*note.cause).layer == Layer::autoscaler; });
  if (blocks.empty() || is_refused || (word->kind == Event::Kind::scale_up_declined && !replaces_ours)) {
    diagnosis.notes.push_back(finding_of(*word));
    return;
  }
  if (replaces_ours) blocks.erase(blocks.begin());
  // Nobody should stop a pod, or settle for a smaller card, while the node is on its way.
  if (word->kind == Event::Kind::scale_up_begun) {
    for (Block& block : blocks) {
      block.fixes.clear();
      block.advice.clear();
    }
  }
  blocks.insert(blocks.begin(), block_of(*word));
}

// A cause that we have worked out has its numbers and a fix, so the controller's own words then only add to it.
void add_creation_fault(Diagnosis& diagnosis, const ClusterState& cluster, const Waiter& waiter) {
  std::optional<cause::CreateFailed> fault = creation_fault(cluster, *waiter.maker, waiter.made);
  if (!fault && waiter.maker->paused) fault = {waiter.maker->ref, "it is paused"};
  if (fault && diagnosis.blocks.empty()) {
    diagnosis.blocks.push_back(block_of(*fault));
  } else if (fault) {
    diagnosis.notes.push_back(finding_of(*fault));
  }
}

void add_placing(Diagnosis& diagnosis, const Snapshot& cluster, const Waiter& waiter, Placing placing) {
  for (Finding& note : placing.findings.worded()) {
    const Traits traits = traits_of(*note.cause);
    if (is_doubt(traits.effect)) note.severity = Severity::warning;
    if (is_doubt(traits.effect) || traits.layer == Layer::autoscaler) diagnosis.notes.push_back(std::move(note));
  }
  const Pod* pod = waiter.maker == nullptr ? waiter.pods.front() : nullptr;
  if (placing.block) {
    if (pod != nullptr && !pod->nominated_node.empty())
      placing.block->message += fmt::format(". The scheduler is evicting pods from {} for it", pod->nominated_node);
    diagnosis.blocks.push_back(std::move(*placing.block));
  }
  if (!diagnosis.blocks.empty()) return;
  if (const auto cause = pod != nullptr ? despite_room(*pod, placing.findings) : std::nullopt) {
    diagnosis.blocks.push_back(block_of(*cause));
    return;
  }
  add_wait_for_its_turn(diagnosis, cluster, waiter,
                        (placing.node_with_room.empty() ? "a node" : placing.node_with_room) + " has room, and ");
}

// Kueue reserves quota for pods with a topology only once a domain has room for them.
void put_domain_before_quota(Diagnosis& diagnosis, const Block& next) {
  if (!std::holds_alternative<cause::NoDomain>(next.cause->value)) return;
  std::erase_if(diagnosis.blocks, [](const Block& block) {
    const auto* hold = std::get_if<cause::KueueHold>(&block.cause->value);
    return hold != nullptr && hold->kind == cause::KueueHold::Kind::not_admitted_yet;
  });
}

// Nothing for pods that are merely missing, unless they were asked about: the controller may want none.
std::optional<Diagnosis> about_waiting(const ClusterState& cluster, Holds& holds, GangHolds& gangs, Placer& placer,
                                       const Waiter& waiter, bool asked) {
  Diagnosis diagnosis{.workload = waiter.workload};
  for (const Pod* pod : waiter.pods) diagnosis.pods.push_back(pod->name);
  if (!waiter.pods.empty() && !waiter.pods.front()->unscheduled_message.empty())
    diagnosis.reported = "Scheduler: " + waiter.pods.front()->unscheduled_message;

  const rules::Context context{cluster, as_it_stands()};
  Findings at_admission;
  Findings standing;
  std::vector<PodSet> sets;
  for (const Demand* demand : planning::in_stable_order(waiter.demands)) {
    diagnosis.waiting += demand->replicas;
    PodSet pods = planning::as_written(*demand, context.options);
    // A gate is a block of its own.
    pods.spec.scheduling_gates.clear();
    if (waiter.maker != nullptr) admit(context, pods, at_admission);
    if (holds.is_queued(waiter)) add_certain_flavors(cluster, pods);
    prepare_for_scheduling(context, pods, standing);
    add_by_own_volumes(context, std::move(pods), sets, standing);
  }
  bind_lone_claims(context, sets);
  share_claims(context, sets, standing);

  holds.add_holds(diagnosis, waiter, sets);
  for (const Findings::Entry& entry : at_admission.entries()) {
    if (entry.traits.effect == Effect::refused) diagnosis.blocks.push_back(block_of(entry.cause));
    if (is_doubt(entry.traits.effect)) standing.add(entry.cause->value, entry.subject, entry.where);
  }
  if (waiter.maker != nullptr) holds.add_quota_blocks(diagnosis, sets);
  const GangHolds::Standing gang = gangs.add_holds(diagnosis, waiter, sets, standing);
  if (waiter.maker != nullptr) add_creation_fault(diagnosis, cluster, waiter);
  const Snapshot& snapshot = cluster.snapshot();
  const bool could_hide_a_refusal = refusal_in(snapshot, "Event", waiter.workload.ns) != nullptr;
  if (waiter.maker != nullptr && diagnosis.blocks.empty() && !asked && !could_hide_a_refusal && !gang.awaits_its_group)
    return std::nullopt;
  if (const auto elsewhere = holds.sent_elsewhere(waiter, sets)) {
    diagnosis.notes.push_back(finding_of(*elsewhere));
    if (diagnosis.blocks.empty()) diagnosis.state = "is not blocked here: Kueue has sent it on";
  } else if (snapshot.only_namespace.empty()) {
    const std::string scheduler = sets.empty() ? "" : sets.front().spec.scheduler;
    Placing placing = placer.place(waiter, std::move(sets), std::move(standing));
    judge_whole(placing, gang);
    if (placing.block) {
      for (Fix& fix : placing.block->fixes) {
        fix.certain = fix.certain && scheduler_named(scheduler) == Scheduler::kubernetes;
        gangs.name_broken_gangs(fix);
      }
      put_domain_before_quota(diagnosis, *placing.block);
    }
    if (gang.awaits_its_group && !placing.block && diagnosis.blocks.empty())
      diagnosis.blocks.push_back(
          block_of(cause::WaitsDespiteRoom{cause::WaitsDespiteRoom::For::other_scheduler, scheduler}));
    add_placing(diagnosis, snapshot, waiter, std::move(placing));
  } else {
    add_reports_alone(diagnosis, snapshot, waiter);
  }
  add_autoscalers_word(diagnosis, snapshot, waiter);
  if (const std::string* refusal = refusal_in(snapshot, "ResourceQuota", waiter.workload.ns);
      refusal != nullptr && waiter.maker != nullptr)
    diagnosis.notes.push_back(finding_of(cause::KindNotRead{cause::KindNotRead::Kind::quotas, *refusal}));
  return diagnosis;
}

}  // namespace
}  // namespace gpupool::why

namespace gpupool {

std::vector<Diagnosis> diagnose(const Snapshot& snapshot, const MigCatalog& catalog, const WhyQuery& query,
                                const Activities& activities) {
  ClusterState cluster(snapshot, catalog);
  const std::vector<why::Waiter> waiters = why::find_waiters(cluster, query);
  const bool by_claims = std::ranges::any_of(waiters, [](const why::Waiter& waiter) {
    return std::ranges::any_of(waiter.demands, [](const Demand& demand) { return !demand.pod.device_claims.empty(); });
  });
  if (by_claims && snapshot.only_namespace.empty()) require_observable_claims(snapshot);
  why::Holds holds(cluster);
  why::GangHolds gangs(cluster);
  why::Placer placer(cluster, activities);
  std::vector<Diagnosis> diagnoses;
  for (const why::Waiter& waiter : waiters) {
    if (!waiter.faults.empty()) {
      diagnoses.push_back(why::about_stuck(cluster, waiter));
    } else if (waiter.demands.empty()) {
      diagnoses.push_back(why::about_settled(cluster, waiter));
    } else if (auto diagnosis = why::about_waiting(cluster, holds, gangs, placer, waiter, !query.name.empty())) {
      diagnoses.push_back(std::move(*diagnosis));
    }
  }
  // As a StatefulSet makes no next pod while one is stuck.
  std::set<ObjectRef> blocked;
  for (const Diagnosis& diagnosis : diagnoses) {
    if (!diagnosis.blocks.empty()) blocked.insert(diagnosis.workload);
  }
  std::erase_if(diagnoses, [&](const Diagnosis& one) { return one.blocks.empty() && blocked.contains(one.workload); });
  return diagnoses;
}

}  // namespace gpupool
