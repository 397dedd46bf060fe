#include "ask/why/gang_holds.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "plan/ties.hpp"

namespace gpupool::why {
namespace {

void name_group(PodSet& pods, const rules::GroupName& group) {
  if (scheduler_named(pods.spec.scheduler) != group.scheduler) return;
  Demand demand = *pods.demand;
  demand.pod_annotations.emplace(group.scheduler == Scheduler::kai ? names::kai_group : names::volcano_group,
                                 group.name);
  pods.demand = std::make_shared<const Demand>(std::move(demand));
}

// Its queue may be short in several ways, which are one block with one fix.
void add_gang_blocks(Diagnosis& diagnosis, const Findings& findings, Findings& doubts) {
  std::optional<Block> limits;
  Fix fix;
  bool can_be_raised = true;
  for (const Findings::Entry& entry : findings.entries()) {
    const auto* limit = std::get_if<cause::QueueLimit>(&entry.cause->value);
    if (is_doubt(entry.traits.effect)) {
      doubts.add(entry.cause->value, entry.subject, entry.where);
    } else if (limit == nullptr) {
      diagnosis.blocks.push_back(block_of(entry.cause));
    } else {
      if (limits) limits->message += ". " + block_of(entry.cause).message;
      if (!limits) limits = block_of(entry.cause);
      can_be_raised = can_be_raised && limit->bound != cause::QueueLimit::Bound::left_by_guarantees;
      fix.steps.push_back(remedy::raise(*limit));
    }
  }
  if (!limits) return;
  if (can_be_raised) limits->fixes = {fix};
  diagnosis.blocks.push_back(std::move(*limits));
}

}  // namespace

GangHolds::Standing GangHolds::add_holds(Diagnosis& diagnosis, const Waiter& waiter, std::vector<PodSet>& sets,
                                         Findings& doubts) {
  if (sets.empty()) return {};
  sets.front().superseded = waiter.pods;
  diagnosis.has_own_scheduler = !sets.front().spec.scheduler.empty() || !sets.front().spec.group->empty();
  if (waiter.maker != nullptr) {
    const rules::GroupName group = gangs_.group_of(waiter.maker->ref);
    for (PodSet& pods : sets) {
      if (!group.name.empty()) name_group(pods, group);
    }
  }
  Standing standing;
  Findings findings;
  for (const rules::Gang& gang : gangs_.among(sets)) {
    if (gang.group != nullptr && !gang.group->message.empty()) {
      diagnosis.reported += fmt::format("{}{}: {}", diagnosis.reported.empty() ? "" : " / ",
                                        to_string(gang.name.scheduler), gang.group->message);
    }
    standing = {gang.name.name, gang.least_of_sets(),
                waiter.maker != nullptr && gang.group != nullptr && gang.group->is_pending};
    // Without its PodGroup, a Volcano Job that has made no pod is taken to wait for it.
    if (waiter.maker != nullptr && gang.group == nullptr && waiter.made.empty())
      standing.awaits_its_group = waiter.maker->ref.group == "batch.volcano.sh";
    // The rest of a gang whose controller has made some of its pods is a waiter of its own.
    if (gang.group != nullptr || waiter.made.empty()) rules::check_gang(cluster_, gang, sets, findings);
    if (!queues_) queues_.emplace(cluster_, std::span<const PodSet>());
    queues_->check(gang, sets, findings);
  }
  add_gang_blocks(diagnosis, findings, doubts);
  planning::tie_to_domains(cluster_, gangs_, sets, doubts);
  return standing;
}

void GangHolds::name_broken_gangs(Fix& fix) const {
  std::map<rules::GroupName, std::vector<Remedy*>> stops;
  for (Remedy& step : fix.steps) {
    if (step.action != Remedy::Action::stop_pod) continue;
    const std::span<const Pod> pods = cluster_.pods_in(step.object.ns);
    const auto pod = std::ranges::lower_bound(pods, step.object.name, {}, &Pod::name);
    if (pod != pods.end() && pod->name == step.object.name) stops[rules::group_named_by(*pod)].push_back(&step);
  }
  for (const auto& [name, steps] : stops) {
    const PodGroup* group = rules::find_group(cluster_, name);
    if (group == nullptr) continue;
    std::vector<std::string> rest;
    for (const Pod* pod : gangs_.members_of(name)) {
      const auto stops_it = [&](const Remedy* step) { return step->object.name == pod->name; };
      if (holds_resources(*pod) && std::ranges::none_of(steps, stops_it)) rest.push_back(pod->ns + "/" + pod->name);
    }
    if (!rest.empty() && std::ssize(rest) < group->min_pods)
      steps.back()->text += fmt::format(", which breaks the gang {} and with it {}", name.name, abridged(rest));
  }
}

void judge_whole(Placing& placing, const GangHolds::Standing& gang) {
  if (!placing.block || gang.least < 2) return;
  Block& block = *placing.block;
  block.message = block_of(cause::GangSize{cause::GangSize::Kind::lacks_room, gang.group, "", gang.least}).message +
                  ", and " + block.message;
  std::erase_if(block.fixes, [&](const Fix& fix) { return fix.pods < gang.least; });
}

}  // namespace gpupool::why
