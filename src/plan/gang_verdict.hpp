// What gangs, and schedulers other than Kubernetes' own, do to a verdict.
#pragma once

#include <optional>
#include <vector>

#include "plan/attempt.hpp"
#include "rules/scheduler_queues.hpp"

namespace gpupool::planning {

class GangVerdict {
 public:
  // Adds what keeps a gang from forming. The attempt is settled, and the pods that it replaces have stopped.
  GangVerdict(ClusterState& cluster, const PlanOptions& options, const Attempt& attempt, Findings& findings);

  // Whether Volcano or KAI has the say on evicting for some pod that is left over.
  [[nodiscard]] bool evicts_by_queue() const;
  // As `eviction_candidates`, by those schedulers' rules.
  [[nodiscard]] std::vector<EvictionCandidate> eviction_candidates(Findings& findings) const;
  // To come last, when room, evictions and autoscalers have had their say.
  void settle(Plan& plan, Findings& findings) const;

 private:
  [[nodiscard]] Attempt pack(std::vector<PodSet> sets) const;
  [[nodiscard]] bool starts_smaller(Findings& findings) const;
  [[nodiscard]] bool lacks_room(const rules::Gang& gang) const;

  ClusterState& cluster_;
  const PlanOptions& options_;
  const Attempt& attempt_;
  std::vector<rules::Gang> gangs_;
  std::optional<rules::SchedulerQueues> queues_;  // without the gangs
  Findings holds_;
};

}  // namespace gpupool::planning
