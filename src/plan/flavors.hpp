// Kueue picks its flavors before the scheduler sees a pod, so a plan does too.
#pragma once

#include "plan/attempt.hpp"
#include "rules/kueue.hpp"

namespace gpupool::planning {

[[nodiscard]] bool has_queued_pods(const ClusterState& cluster, std::span<const PodSet> sets);

class FlavorChoice {
 public:
  // Admits the workloads in their order. The resource of each that goes to a queue must be settled.
  FlavorChoice(ClusterState& cluster, std::vector<PodSet> sets, Findings& findings);

  // Without a flavor but the certain ones.
  [[nodiscard]] const std::vector<PodSet>& unflavored() const { return sets_; }
  [[nodiscard]] std::vector<PodSet> flavored() const { return with_flavors(shares_); }

  // Whether some workload would have been suited by another flavor than it got.
  [[nodiscard]] bool had_a_choice() const;
  // Adds a finding for each such workload with pods left over, in an attempt on `flavored()`. False if there is none.
  bool report_full_flavors(const Attempt& attempt, Findings& findings) const;

  // The other results that some order of arrival gives, as sets. Nothing when the orders are too many to try, or one
  // of them leaves a workload without quota. Workloads that are `pinned` cannot stand in for each other.
  [[nodiscard]] std::optional<std::vector<std::vector<PodSet>>> other_orders(bool pinned) const;
  // For what Kueue does beside admitting: it evicts others, or has nodes made.
  void settle_verdict(const PlanOptions& options, const Attempt& attempt, Plan& plan) const;

 private:
  using Shares = std::map<std::size_t, std::vector<rules::FlavorShare>>;  // by a workload's first set

  // Changes the cluster.
  void evict_for_shortages(Findings& findings);
  [[nodiscard]] Shares admit_in(const std::vector<std::size_t>& order, Findings& findings) const;
  [[nodiscard]] std::vector<PodSet> with_flavors(const Shares& shares) const;

  ClusterState& cluster_;
  std::vector<PodSet> sets_;
  rules::Kueue kueue_;
  std::vector<std::size_t> queued_;
  Shares shares_;
  bool evicts_ = false;
  std::vector<EvictionCandidate> evicted_;
};

}  // namespace gpupool::planning
