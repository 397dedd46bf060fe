#pragma once

#include "packing/solve.hpp"
#include "plan/plan.hpp"
#include "plan/pod_sets.hpp"
#include "rules/problem.hpp"

namespace gpupool::planning {

using packing::Index;

// Pod sets, their packing problem, and the best packing found.
struct Attempt {
  std::vector<PodSet> sets;
  rules::BuiltProblem built;
  packing::Solution solution;
  std::optional<std::pair<Index, cause::NoDomain>> no_domain;  // a tied set whose group found none

  [[nodiscard]] bool packed() const { return solution.outcome == packing::Solution::Outcome::packed; }
  [[nodiscard]] bool refuted() const { return solution.outcome == packing::Solution::Outcome::refuted; }

  // The choice that the packing made for a set; for one without pods, its first.
  [[nodiscard]] Index option_of(Index set) const;
  [[nodiscard]] const rules::Choice& choice_of(Index set) const { return built.choices[option_of(set)]; }

  // A set's pods, by the index of their node.
  [[nodiscard]] std::map<std::size_t, std::int64_t> placed(Index set) const;
  [[nodiscard]] std::int64_t unplaced(Index set) const;
  // The first set with a pod left over, or else the last.
  [[nodiscard]] Index first_left_over() const;

  // Gives each set the resource of its choice, and a DaemonSet its number of pods.
  void settle();
};

[[nodiscard]] packing::Budget budget_for(const PlanOptions& options, std::int64_t one_in = 1);

[[nodiscard]] Attempt attempt_packing(const Context& context, const rules::Scope& scope, std::vector<PodSet> sets,
                                      const packing::Budget& budget, Findings& findings);

// Of each node that has a card cut, and of each of `wiped` that is given whole-card pods.
[[nodiscard]] std::vector<NodeLayout> layouts_of(const ClusterState& cluster, const Attempt& attempt,
                                                 const std::set<std::size_t>& wiped = {});

// Whether the pods may fit once all others are evicted. Leaves the cluster as it was.
[[nodiscard]] bool fits_on_emptied_nodes(ClusterState& cluster, const PlanOptions& options,
                                         const std::vector<std::size_t>& nodes, std::vector<PodSet> sets);

// Puts the packed pods of a settled attempt, which cuts nothing any more, on their nodes.
void place_pods(ClusterState& cluster, const PlanOptions& options, const Attempt& attempt);

}  // namespace gpupool::planning
