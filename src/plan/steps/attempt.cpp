#include "plan/steps/attempt.hpp"

#include <algorithm>

namespace gpupool::planning {

Index Attempt::option_of(Index candidate) const {
  const Index option = solution.packing.assignments[candidate].option;
  return option != packing::nowhere ? option : posed.problem.groups[candidate].options.front();
}

packing::Budget budget_for(const PlanOptions& options, std::int64_t one_in) {
  if (!options.search_time) return packing::Budget(options.search_steps / one_in);
  return packing::Budget(0, std::chrono::steady_clock::now() + *options.search_time / one_in);
}

Attempt attempt_packing(const Setting& setting, std::vector<Candidate> candidates, const packing::Budget& budget,
                        Remarks& remarks) {
  Attempt best{.candidates = std::move(candidates)};
  best.pool = survey(setting, best.candidates, OwnSlices::keep);
  best.posed = pose(setting, best.pool.sites, best.candidates, Profiles::smallest, remarks);
  best.solution = packing::solve(best.posed.problem, budget);

  const auto try_instead = [&](const Pool& pool, Profiles profiles) {
    if (best.packed()) return;
    Remarks said_already;
    Posed posed = pose(setting, pool.sites, best.candidates, profiles, said_already);
    if (&pool == &best.pool && posed.problem.options == best.posed.problem.options) return;
    best.solution = packing::solve(posed.problem, budget.share(2));
    best.posed = std::move(posed);
    if (&pool != &best.pool) best.pool = pool;
  };
  if (!best.packed() && best.pool.has_own_idle_slices)
    try_instead(survey(setting, best.candidates, OwnSlices::recut), Profiles::smallest);
  if (setting.options.mode == GpuMode::mix) try_instead(best.pool, Profiles::any_fitting);
  return best;
}

std::vector<NodeLayout> layouts_of(const Attempt& attempt) {
  const packing::Problem& problem = attempt.posed.problem;
  std::map<Index, packing::SliceCounts> slices;
  for (const packing::Assignment& assignment : attempt.solution.packing.assignments) {
    for (const packing::Portion& portion : assignment.portions) {
      const packing::Way& way = problem.ways[portion.offer.way];
      if (way.cuts()) slices[portion.offer.bin][way.profile] += portion.pods;
      if (way.cards > 0 && attempt.pool.sites[portion.offer.bin].must_be_relaid) slices[portion.offer.bin];
    }
  }
  std::vector<NodeLayout> layouts;
  for (const auto& [bin, counts] : slices) {
    const packing::Cutter& cutter = problem.cutters[problem.bins[bin].cutter];
    NodeLayout& layout =
        layouts.emplace_back(NodeLayout{attempt.pool.sites[bin].node->name, cutter.model().id, cutter.cut(counts)});
    layout.cards.resize(static_cast<std::size_t>(problem.bins[bin].node_cards.front()));
  }
  return layouts;
}

std::vector<Site> sites_after(const Attempt& attempt, const std::vector<NodeLayout>& layouts) {
  std::vector<Site> sites = attempt.pool.sites;
  auto layout = layouts.begin();
  for (Site& site : sites) {
    if (layout != layouts.end() && layout->node == site.node->name) {
      apply_layout(site, *layout++);
    } else if (site.must_be_relaid) {
      // It keeps its old slices after all. Pods are steered away, since the plan did not count on them.
      site.is_changing = true;
      for (const auto& [resource, units] : site.node->allocatable) {
        if (units > 0 && is_gpu_resource(resource)) site.units.try_emplace(resource);
      }
    }
    site.cuttable.clear();
  }
  return sites;
}

}  // namespace gpupool::planning
