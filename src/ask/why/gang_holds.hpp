// What holds a waiter's pods as a gang: its size, and its scheduler's queue.
#pragma once

#include <optional>
#include <vector>

#include "ask/why/placement.hpp"
#include "rules/scheduler_queues.hpp"

namespace gpupool::why {

class GangHolds {
 public:
  explicit GangHolds(const ClusterState& cluster) : cluster_(cluster), gangs_(cluster) {}

  struct Standing {
    std::string group;
    std::int64_t least = 0;         // of the waiter's pods, that must bind at once
    bool awaits_its_group = false;  // its controller makes no pod until Volcano has let the PodGroup in
  };
  // Adds the blocks, and what the PodGroup reports. `sets` are the waiter's, and get their ties. Doubts go to `doubts`.
  Standing add_holds(Diagnosis& diagnosis, const Waiter& waiter, std::vector<PodSet>& sets, Findings& doubts);
  // A gang that is left with less than its minimum cannot go on.
  void name_broken_gangs(Fix& fix) const;

 private:
  const ClusterState& cluster_;
  rules::Gangs gangs_;
  std::optional<rules::SchedulerQueues> queues_;
};

// Room for fewer pods than the gang needs is no room, and a step that makes only that much is no fix.
void judge_whole(Placing& placing, const GangHolds::Standing& gang);

}  // namespace gpupool::why
