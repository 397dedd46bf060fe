// The queues of Volcano and KAI, which hold a gang back once its pods exist.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "rules/gangs.hpp"

namespace gpupool::rules {

class SchedulerQueues {
 public:
  // The pods that `planned` replaces give their share back.
  SchedulerQueues(const ClusterState& cluster, std::span<const PodSet> planned);

  // Adds every reason for which its queue would hold the gang. The sets' resources must be settled.
  void check(const Gang& gang, std::span<const PodSet> sets, Findings& findings) const;
  // So that the next gang gets what this one leaves.
  void book(const Gang& gang, std::span<const PodSet> sets);

  struct Victim {
    const Pod* pod = nullptr;
    std::string queue;
    std::int32_t priority = 0;
  };
  // Pods of lower priority in its own queue and, while that stays within its quota, pods of queues that are over
  // theirs.
  [[nodiscard]] std::vector<Victim> victims_for(const Gang& gang, std::span<const PodSet> sets) const;
  // Empty where it cannot be told.
  [[nodiscard]] std::string queue_of(const Gang& gang, std::span<const PodSet> sets) const;

 private:
  struct Standing {
    Scheduler scheduler = Scheduler::volcano;
    std::string queue;
    std::int32_t priority = 0;
    bool preemptible = true;
  };
  struct Usage {
    Resources all;
    Resources for_good;
  };

  [[nodiscard]] Standing standing_of(Scheduler scheduler, const PodGroup* group, const Demand& demand) const;
  [[nodiscard]] Standing standing_of(const Pod& pod) const;
  [[nodiscard]] Standing standing_of(const Gang& gang, std::span<const PodSet> sets) const;
  [[nodiscard]] Resources charge_of(Scheduler scheduler, const PodSpec& spec, const Labels& annotations) const;
  [[nodiscard]] Resources charge_of(const Gang& gang, std::span<const PodSet> sets) const;
  // The queue, and those above it.
  [[nodiscard]] std::vector<const SchedulerQueue*> line_of(const Standing& standing) const;
  [[nodiscard]] const Usage& usage_of(const SchedulerQueue* queue) const;
  void add_usage(const Standing& standing, const Resources& charge, std::int64_t times);
  void check_guarantees(const SchedulerQueue& queue, const Resources& need, const Demand& demand,
                        Findings& findings) const;

  const ClusterState& cluster_;
  std::map<const SchedulerQueue*, Usage> usage_;
  std::vector<std::pair<const Pod*, Standing>> running_;
  std::set<std::pair<Scheduler, std::string>> parents_;
  Resources allocatable_;
  Resources guaranteed_;
  Mebibytes largest_card_;
};

}  // namespace gpupool::rules
