#include "plan/autoscaling.hpp"

#include <algorithm>

namespace gpupool::planning {
namespace {

std::int64_t pods_of_workload(std::span<const PodSet> sets, Index first) {
  std::int64_t pods = 0;
  for (Index set = first, end = end_of_workload(sets, first); set < end; ++set) pods += sets[set].replicas;
  return pods;
}

std::int64_t room_to_grow(std::span<const PodSet> sets, Index set) {
  const PodSet& pods = sets[set];
  // More replicas would be more groups, each with a domain of its own.
  if (pods.continues || !pods.max_replicas || !pods.ties.empty()) return 0;
  return std::max<std::int64_t>(
      *pods.max_replicas - std::max(pods_of_workload(sets, set) + std::ssize(pods.staying), pods.demand->replicas), 0);
}

}  // namespace

void check_autoscaling(const Context& context, const Attempt& attempt, Findings& findings) {
  std::vector<Index> growing;
  for (Index set = 0; set < attempt.sets.size(); ++set) {
    if (room_to_grow(attempt.sets, set) > 0) growing.push_back(set);
  }
  if (growing.empty()) return;
  std::vector<PodSet> sets = attempt.sets;
  for (const Index set : growing) {
    const Index grows = sets[set].shared_claims.empty() ? set : end_of_workload(sets, set) - 1;
    sets[grows].replicas += room_to_grow(attempt.sets, set);
  }
  Findings said_already;
  const Attempt grown =
      attempt_packing(context, {attempt.built.nodes}, std::move(sets), budget_for(context.options, 10), said_already);
  for (const Index set : growing) {
    const PodSet& pods = attempt.sets[set];
    const rules::Choice& choice = attempt.choice_of(set);
    findings.add(*pods.demand,
                 cause::AutoscalingMaximum{*pods.max_replicas, *pods.max_replicas * choice.units, choice.resource,
                                           grown.solution.packing.unplaced, grown.refuted()});
  }
}

}  // namespace gpupool::planning
