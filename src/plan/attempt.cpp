#include "plan/attempt.hpp"

#include <algorithm>

#include "plan/domains.hpp"

namespace gpupool::planning {

Index Attempt::option_of(Index set) const {
  const Index option = solution.packing.assignments[set].option;
  return option != packing::nowhere ? option : built.problem.groups[set].options.front();
}

std::map<std::size_t, std::int64_t> Attempt::placed(Index set) const {
  std::map<std::size_t, std::int64_t> pods;
  for (const packing::Portion& portion : solution.packing.assignments[set].portions)
    pods[built.nodes[portion.offer.bin]] += portion.pods;
  return pods;
}

std::int64_t Attempt::unplaced(Index set) const {
  std::int64_t pods = built.problem.groups[set].pods;
  for (const packing::Portion& portion : solution.packing.assignments[set].portions) pods -= portion.pods;
  return pods;
}

Index Attempt::first_left_over() const {
  Index set = 0;
  while (set + 1 < sets.size() && unplaced(set) == 0) ++set;
  return set;
}

void Attempt::settle() {
  for (Index set = 0; set < sets.size(); ++set) {
    sets[set].resource = choice_of(set).resource;
    sets[set].replicas = built.problem.groups[set].pods;
  }
}

packing::Budget budget_for(const PlanOptions& options, std::int64_t one_in) {
  if (!options.search_time) return packing::Budget(options.search_steps / one_in);
  return packing::Budget(0, std::chrono::steady_clock::now() + *options.search_time / one_in);
}

Attempt attempt_packing(const Context& context, const rules::Scope& scope, std::vector<PodSet> sets,
                        const packing::Budget& budget, Findings& findings) {
  Attempt attempt{std::move(sets)};
  attempt.built = build_problem(context, scope, attempt.sets, findings);
  if (std::ranges::all_of(attempt.sets, [](const PodSet& pods) { return pods.ties.empty(); })) {
    attempt.solution = packing::solve(attempt.built.problem, budget);
  } else {
    solve_by_domain(context.cluster, attempt, budget);
  }
  return attempt;
}

std::vector<NodeLayout> layouts_of(const ClusterState& cluster, const Attempt& attempt,
                                   const std::set<std::size_t>& wiped) {
  const packing::Problem& problem = attempt.built.problem;
  std::map<Index, packing::SliceCounts> slices;
  for (const packing::Assignment& assignment : attempt.solution.packing.assignments) {
    for (const packing::Portion& portion : assignment.portions) {
      const packing::Way& way = problem.ways[portion.offer.way];
      if (way.cuts()) slices[portion.offer.bin][way.profile] += portion.pods;
      if (way.cards > 0 && wiped.contains(attempt.built.nodes[portion.offer.bin])) slices[portion.offer.bin];
    }
  }
  std::vector<NodeLayout> layouts;
  for (const auto& [bin, counts] : slices) {
    const packing::Cutter& cutter = problem.cutters[problem.bins[bin].cutter];
    NodeLayout& layout = layouts.emplace_back(
        NodeLayout{cluster.node(attempt.built.nodes[bin]).name(), cutter.model().id, cutter.cut(counts)});
    layout.cards.resize(static_cast<std::size_t>(problem.bins[bin].node_cards.front()));
  }
  return layouts;
}

bool fits_on_emptied_nodes(ClusterState& cluster, const PlanOptions& options, const std::vector<std::size_t>& nodes,
                           std::vector<PodSet> sets) {
  const Trial trial(cluster);
  for (const std::size_t node : nodes) {
    for (const Pod* pod : std::vector(cluster.node(node).held.pods)) {
      if (!comes_with_its_node(*pod)) cluster.apply(change::StopPod{pod});
    }
  }
  Findings said_already;
  return !attempt_packing({cluster, options}, {nodes}, std::move(sets), budget_for(options, 4), said_already).refuted();
}

void place_pods(ClusterState& cluster, const PlanOptions& options, const Attempt& attempt) {
  for (Index set = 0; set < attempt.sets.size(); ++set) {
    for (const auto& [node, pods] : attempt.placed(set))
      cluster.apply(rules::arrival({cluster, options}, attempt.sets[set], node, pods));
  }
}

}  // namespace gpupool::planning
