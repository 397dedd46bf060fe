#include "ask/why/holds.hpp"

#include <algorithm>

#include "rules/quota.hpp"

namespace gpupool::why {

namespace {

bool is_a_hold(const AnyCause& cause) {
  const Effect effect = traits_of({cause}).effect;
  return effect == Effect::held || effect == Effect::doubt;
}

}  // namespace

Holds::Holds(ClusterState& cluster) : cluster_(cluster) {
  for (const QueuedWorkload& record : cluster.snapshot().budgets.queued_workloads) {
    if (!record.finished && record.owner)
      records_.emplace(ObjectRef{record.owner->kind, record.ns, record.owner->name}, &record);
  }
}

const QueuedWorkload* Holds::record_of(const Waiter& waiter) const {
  const auto found = records_.find(waiter.maker != nullptr
                                       ? ObjectRef{waiter.maker->ref.kind, waiter.maker->ref.ns, waiter.maker->ref.name}
                                       : ObjectRef{"Pod", waiter.workload.ns, waiter.pods.front()->name});
  return found == records_.end() ? nullptr : found->second;
}

bool Holds::is_queued(const Waiter& waiter) const {
  const Demand& demand = waiter.demands.front();
  if (waiter.maker == nullptr) return std::ranges::any_of(demand.pod.scheduling_gates, rules::is_kueue_gate);
  return demand.suspended && (!rules::local_queue_of(cluster_, demand).empty() || record_of(waiter) != nullptr);
}

std::optional<AnyCause> Holds::try_to_admit(std::vector<PodSet>& sets) const {
  const Trial trial(cluster_);
  for (PodSet& pods : sets) {
    rules::KueueAdmission admission = kueue_->admit(pods, pods.replicas);
    if (admission.cause && is_a_hold(*admission.cause)) return std::move(admission.cause);
    if (admission.shares.size() == 1 && !admission.shares[0].chosen.empty())
      add_flavors(cluster_, admission.shares[0], pods);
  }
  return std::nullopt;
}

Block Holds::kueue_block(const QueuedWorkload* record, std::vector<PodSet>& sets) {
  using enum cause::KueueHold::Kind;
  if (record != nullptr && !record->active) return block_of(cause::KueueHold{deactivated, record->name});
  // A workload that has its quota is in the queue's count already.
  if (record != nullptr && record->has_quota)
    return block_of(
        cause::KueueHold{record->admitted ? not_admitted_yet : awaits_admission_checks, record->name, record->ns});
  if (!kueue_) kueue_.emplace(cluster_, std::span<const PodSet>());
  std::optional<AnyCause> hold = try_to_admit(sets);
  Block block = block_of(hold.value_or(cause::KueueHold{not_admitted_yet}));

  // One resource after another may be short.
  constexpr int most_rounds = 16;
  const Trial trial(cluster_);
  Fix fix;
  for (int round = 0; round < most_rounds && hold && std::holds_alternative<cause::KueueQuotaExceeded>(*hold);
       ++round) {
    const rules::Step step = rules::raise_nominal_quota(std::get<cause::KueueQuotaExceeded>(*hold));
    cluster_.apply(*step.change);
    std::erase_if(fix.steps, [&](const Remedy& earlier) {
      return earlier.key == step.remedy.key && earlier.value == step.remedy.value;
    });
    fix.steps.push_back(step.remedy);
    std::vector<PodSet> after_the_raise = sets;
    hold = try_to_admit(after_the_raise);
    if (!hold) block.fixes = {fix};
  }
  return block;
}

void Holds::add_holds(Diagnosis& diagnosis, const Waiter& waiter, std::vector<PodSet>& sets) {
  const Demand& demand = waiter.demands.front();
  if (is_queued(waiter)) {
    const QueuedWorkload* record = record_of(waiter);
    if (record != nullptr && !record->message.empty()) diagnosis.reported = "Kueue: " + record->message;
    diagnosis.blocks.push_back(kueue_block(record, sets));
  } else if (waiter.maker != nullptr && demand.suspended) {
    diagnosis.blocks.emplace_back(block_of(cause::Suspended{})).fixes = {
        {.steps = {remedy::resume(waiter.maker->ref)}}};
  }
  for (const std::string& gate : demand.pod.scheduling_gates) {
    if (!rules::is_kueue_gate(gate))
      diagnosis.blocks.emplace_back(block_of(cause::SchedulingGate{gate})).fixes = {
          {.steps = {remedy::lift_gate(gate)}}};
  }
}

std::optional<cause::KueueHold> Holds::sent_elsewhere(const Waiter& waiter, const std::vector<PodSet>& sets) const {
  using enum rules::FlavorShare::Runs;
  const QueuedWorkload* record = record_of(waiter);
  std::vector<std::string> flavors;
  if (record != nullptr) {
    for (const auto& entry : record->reserved) flavors.push_back(entry.first);
  }
  for (const PodSet& pods : sets) {
    const auto [runs, check] = rules::destination_of(cluster_, pods, flavors);
    // Once it is admitted, its new nodes are here.
    if (runs == here || (!is_queued(waiter) && (runs == on_new_nodes || waiter.maker == nullptr))) continue;
    return {{runs == on_new_nodes ? cause::KueueHold::Kind::gets_new_nodes : cause::KueueHold::Kind::runs_elsewhere,
             rules::cluster_queue_of(cluster_, *pods.demand)->name, check}};
  }
  return std::nullopt;
}

void Holds::add_quota_blocks(Diagnosis& diagnosis, const std::vector<PodSet>& sets) const {
  const auto is_exceeded = [](const rules::QuotaRefusal& refusal) {
    return std::holds_alternative<cause::QuotaExceeded>(refusal.cause);
  };
  const Trial trial(cluster_);
  std::optional<Block> exceeded;
  Fix fix;
  for (const rules::QuotaRefusal& refusal : rules::quota_refusals(cluster_, sets)) {
    Block block = block_of(refusal.cause);
    if (!is_exceeded(refusal)) {
      diagnosis.blocks.push_back(std::move(block));
      continue;
    }
    if (exceeded) block.message = exceeded->message + ". " + block.message;
    exceeded = std::move(block);
    const rules::Step step = rules::raise_quota(refusal);
    cluster_.apply(*step.change);
    fix.steps.push_back(step.remedy);
  }
  if (!exceeded) return;
  if (std::ranges::none_of(rules::quota_refusals(cluster_, sets), is_exceeded)) exceeded->fixes = {fix};
  diagnosis.blocks.push_back(std::move(*exceeded));
}

}  // namespace gpupool::why
