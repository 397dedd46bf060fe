#include "ask/why/question.hpp"

#include <algorithm>

#include "plan/cautions.hpp"
#include "rules/mig.hpp"
#include "rules/read_write_once_pod.hpp"

namespace gpupool::why {
namespace {

using Stage = rules::Rule::Stage;

constexpr std::int64_t few_nodes = 24;

template <class Test, class Rank>
void choose_best(std::set<std::size_t>& chosen, const std::vector<NodeFit>& fits, std::int64_t most, const Test& test,
                 const Rank& rank) {
  std::vector<std::pair<std::invoke_result_t<Rank, const NodeFit&>, std::size_t>> ranked;
  for (const NodeFit& fit : fits) {
    if (test(fit)) ranked.emplace_back(rank(fit), fit.node);
  }
  const auto end = ranked.begin() + std::min<std::int64_t>(most, std::ssize(ranked));
  std::nth_element(ranked.begin(), end, ranked.end());
  for (auto one = ranked.begin(); one != end; ++one) chosen.insert(one->second);
}

void choose_near_nodes(const Question& question, const PodSet& pods, const std::vector<NodeFit>& fits,
                       std::int64_t all_pods, std::set<std::size_t>& chosen) {
  const ClusterState& cluster = question.cluster;
  const cause::Wanted wanted = pods.wanted();
  const auto holders = [&](const NodeFit& fit) { return cluster.node(fit.node).held.gpu_holders.size(); };
  const auto harm = [&](const NodeFit& fit) { return question.holders.harm_of_freeing(fit.node, fit.gpus.lacking); };
  const auto nearness = [&](const NodeFit& fit) {
    return std::tuple(fit.gpus.offered < wanted.units, fit.gpus.offered == 0, fit.gpus.lacking, lacking_on(fit).size(),
                      is_down(fit), taints_on(fit));
  };
  const auto is_large_enough = [&](const NodeFit& fit) { return fit.is_open() && fit.gpus.offered >= wanted.units; };
  const auto could_be_recut = [&](const NodeFit& fit) {
    return fit.is_selected() && rules::stock_config_for(cluster.node(fit.node), wanted.resource);
  };

  // Under pod rules, where one pod goes decides where the next may.
  const bool any_may_matter = all_pods > 1 && rules::has_neighbour_rules(question.context(), pods);
  const auto takes_it = [&](const NodeFit& fit) {
    return fit.passes(any_may_matter ? Stage::room : Stage::neighbours);
  };
  choose_best(chosen, fits, any_may_matter ? std::ssize(fits) : all_pods + few_nodes, takes_it, nearness);
  choose_best(chosen, fits, few_nodes, std::mem_fn(&NodeFit::is_open), nearness);
  choose_best(chosen, fits, few_nodes, is_large_enough, holders);
  choose_best(chosen, fits, few_nodes / 2, is_large_enough, harm);
  if (!std::ranges::all_of(fits, &NodeFit::is_open)) {
    choose_best(chosen, fits, few_nodes, std::mem_fn(&NodeFit::is_selected), nearness);
    choose_best(chosen, fits, few_nodes, std::not_fn(&NodeFit::is_selected), nearness);
  }
  choose_best(chosen, fits, few_nodes, could_be_recut, holders);
}

}  // namespace

const PlanOptions& as_it_stands() {
  static const PlanOptions options{.search_steps = 100'000};
  return options;
}

Block block_of(const std::shared_ptr<const Cause>& cause) {
  Traits traits = traits_of(*cause);
  Words words = words_of(*cause);
  if (words.message.ends_with('.')) words.message.pop_back();
  return {traits.layer, std::move(traits.code), std::move(words.message), std::move(words.remedy), {}, cause};
}

Block block_of(AnyCause cause) { return block_of(std::make_shared<const Cause>(Cause{std::move(cause)})); }

const Resources& lacking_on(const NodeFit& fit) {
  static const Resources nothing;
  const auto* room = fit.find<obstacle::LacksResources>();
  return room == nullptr ? nothing : room->lacking;
}

bool is_down(const NodeFit& fit) {
  const auto* tainted = fit.find<obstacle::Tainted>();
  return tainted != nullptr && tainted->by != obstacle::Tainted::By::administrator;
}

std::size_t taints_on(const NodeFit& fit) {
  const auto* tainted = fit.find<obstacle::Tainted>();
  return tainted == nullptr ? 0 : tainted->taints.size();
}

Question::Question(ClusterState& cluster, Holders& holders, std::vector<PodSet> sets, Findings standing)
    : cluster(cluster),
      holders(holders),
      all_nodes(cluster.present_nodes()),
      sets_(std::move(sets)),
      standing_(std::move(standing)) {
  std::int64_t all_pods = 0;
  for (const PodSet& pods : sets_) all_pods += pods.replicas;
  std::set<std::size_t> chosen;
  for (const PodSet& pods : sets_) {
    std::vector<NodeFit> fits = fits_of(context(), pods, all_nodes);
    choose_near_nodes(*this, pods, fits, all_pods, chosen);
    if (&pods == &sets_.front()) first_fits = std::move(fits);
  }
  near.nodes.assign(chosen.begin(), chosen.end());
}

std::vector<PodSet> Question::apply(const Steps& steps) const {
  std::vector<PodSet> sets = sets_;
  for (const rules::Step& step : steps) {
    if (step.change) cluster.apply(*step.change);
    if (step.arrival) cluster.apply(*step.arrival);
    if (step.edit) std::ranges::for_each(sets, step.edit);
  }
  return sets;
}

Outcome Question::plan(std::vector<PodSet> sets) const {
  Outcome outcome{.findings = standing_};
  rules::check_read_write_once_pod(cluster, sets, {}, outcome.findings);
  planning::check_requests(context(), sets, outcome.findings);
  Attempt& attempt = outcome.attempt = planning::attempt_packing(
      context(), near, std::move(sets), planning::budget_for(as_it_stands()), outcome.findings);
  attempt.settle();
  planning::add_packing_doubts(cluster.snapshot(), attempt, false, outcome.findings);
  for (std::size_t set = 0; set < attempt.sets.size() && outcome.findings.refusal() == nullptr; ++set)
    outcome.placed += attempt.sets[set].replicas - attempt.unplaced(set);
  return outcome;
}

Outcome Question::plan_after(const Steps& steps) const {
  const Trial trial(cluster);
  std::vector<PodSet> sets = apply(steps);
  // A pod may have been moved to room that a step made which has been dropped since.
  const bool overfills = std::ranges::any_of(steps, [&](const rules::Step& step) {
    const auto account = step.arrival ? cluster.node(step.arrival->node).account : nullptr;
    if (account && account->forced > 0) return true;
    return step.arrival && std::ranges::any_of(requests_of(step.arrival->pod->spec), [&](const auto& request) {
             return request.second > 0 && amount_of(cluster.node(step.arrival->node).free, request.first) < 0;
           });
  });
  Outcome outcome = plan(std::move(sets));
  if (overfills) outcome.placed = 0;
  return outcome;
}

}  // namespace gpupool::why
