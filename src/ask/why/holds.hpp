// What holds pods before the scheduler sees them: Kueue, a suspension, a scheduling gate, a quota.
#pragma once

#include "ask/why/question.hpp"
#include "ask/why/waiters.hpp"
#include "rules/kueue.hpp"

namespace gpupool::why {

class Holds {
 public:
  explicit Holds(ClusterState& cluster);

  // Kueue has yet to admit it.
  [[nodiscard]] bool is_queued(const Waiter& waiter) const;

  // `sets` are the waiter's, as admitted. They get the flavors that Kueue would give them.
  void add_holds(Diagnosis& diagnosis, const Waiter& waiter, std::vector<PodSet>& sets);

  // To another cluster, or to nodes that are yet to be made, so that the nodes here say nothing.
  [[nodiscard]] std::optional<cause::KueueHold> sent_elsewhere(const Waiter& waiter,
                                                               const std::vector<PodSet>& sets) const;
  // For pods that are still to be made.
  void add_quota_blocks(Diagnosis& diagnosis, const std::vector<PodSet>& sets) const;

 private:
  [[nodiscard]] const QueuedWorkload* record_of(const Waiter& waiter) const;
  [[nodiscard]] Block kueue_block(const QueuedWorkload* record, std::vector<PodSet>& sets);
  // The first thing that keeps Kueue from admitting them, or from being judged.
  [[nodiscard]] std::optional<AnyCause> try_to_admit(std::vector<PodSet>& sets) const;

  ClusterState& cluster_;
  std::optional<rules::Kueue> kueue_;
  std::map<ObjectRef, const QueuedWorkload*> records_;  // by owner
};

}  // namespace gpupool::why
