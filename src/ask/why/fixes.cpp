#include "ask/why/fixes.hpp"

#include <algorithm>

#include "rules/mig.hpp"
#include "rules/read_write_once_pod.hpp"

namespace gpupool::why {
namespace {

using Action = Remedy::Action;
using rules::Rule;

// The ways to mend a node differ in what they disturb, so the best of each is offered.
enum class Approach { open_a_node, stop_pods, recut };

Steps operator+(Steps steps, const Steps& more) {
  steps.insert(steps.end(), more.begin(), more.end());
  return steps;
}

// The gravest part first.
struct Cost {
  std::int64_t top_priority = INT64_MIN;  // of the working pods that are stopped
  std::int64_t working = 0;
  std::int64_t idle = 0;
  std::int64_t broken = 0;
  std::int64_t moved = 0;
  std::int64_t recuts = 0;
  std::int64_t gpus = 0;  // of all those pods
  std::int64_t steps = 0;
  auto operator<=>(const Cost&) const = default;
};

Cost cost_by(const Stopper& stopper, const Steps& steps) {
  using enum Harm::Kind;
  Cost cost{.steps = std::ssize(steps)};
  for (const rules::Step& step : steps) {
    if (step.remedy.action == Action::recut) ++cost.recuts;
    const std::optional<Harm> harm = stopper.harm_of(step);
    if (!harm || harm->kind == leaving) continue;
    ++(harm->kind == working  ? cost.working
       : harm->kind == idle   ? cost.idle
       : harm->kind == broken ? cost.broken
                              : cost.moved);
    if (harm->kind == working) cost.top_priority = std::max<std::int64_t>(cost.top_priority, harm->priority);
    cost.gpus += step.remedy.amount;
  }
  return cost;
}

// The rules whose last resorts answer a cause.
std::vector<const Rule*> rules_behind(const Cause& cause) {
  if (const auto* miss = std::get_if<cause::NearestMiss>(&cause.value)) {
    if (std::holds_alternative<obstacle::LacksResources>(miss->obstacle)) return {&rules::resources_rule};
    if (std::holds_alternative<obstacle::CardsFull>(miss->obstacle)) return {&rules::card_shares_rule};
    return {std::holds_alternative<obstacle::Tainted>(miss->obstacle) ? &rules::taints_rule : &rules::selectors_rule};
  }
  if (const auto* taken = std::get_if<cause::GpusTaken>(&cause.value))
    return taken->shortage.largest < taken->shortage.wanted.units ? std::vector{&rules::gpu_units_rule}
                                                                  : std::vector<const Rule*>{};
  if (std::holds_alternative<cause::NoRoom>(cause.value) || std::holds_alternative<cause::SearchCutShort>(cause.value))
    return {&rules::neighbours_rule, &rules::host_ports_rule};
  const bool about_the_name = std::holds_alternative<cause::ImpossibleRequest>(cause.value) ||
                              std::holds_alternative<cause::NotOffered>(cause.value) ||
                              std::holds_alternative<cause::OtherMigStrategy>(cause.value);
  return about_the_name ? std::vector{&rules::gpu_units_rule} : std::vector<const Rule*>{};
}

// Some steps, and what a new plan makes of them.
struct Tried {
  Steps steps;
  Outcome outcome;
};

class Mender {
 public:
  Mender(const Question& question, const Outcome& today, const Stopper& stopper)
      : question_(question), today_(today), stopper_(stopper) {}

  // Mends node after node until every pod has one. When that takes too many, the fix is the first mend alone.
  [[nodiscard]] std::optional<Tried> mend(Approach approach) const {
    constexpr int most_rounds = 8;
    std::optional<Tried> first = mend_one_node({}, today_, approach);
    if (!first || first->outcome.has_room()) return first;
    std::optional<Tried> so_far = first;
    for (int round = 1; round < most_rounds && so_far && !so_far->outcome.has_room(); ++round)
      so_far =
          mend_one_node(so_far->steps, so_far->outcome, approach == Approach::recut ? approach : Approach::stop_pods);
    return so_far && so_far->outcome.has_room() ? pruned(*so_far, 0, so_far->outcome.placed) : first;
  }

  [[nodiscard]] std::optional<Tried> release_volumes() const {
    Steps steps;
    std::set<const Pod*> seen;
    for (const PodSet& pods : today_.attempt.sets) {
      for (const Pod* holder : rules::volume_holders(question_.cluster, pods)) {
        if (seen.insert(holder).second && !stopper_.must_stay(*holder)) steps.push_back(stopper_.stop(*holder));
      }
    }
    return steps.empty() ? std::nullopt : if_better(std::move(steps), today_);
  }

  [[nodiscard]] std::optional<Tried> loosen(const std::vector<const Rule*>& blamed) const {
    if (blamed.empty()) return std::nullopt;
    const PodSet& pods = today_.attempt.sets[today_.attempt.first_left_over()];
    std::vector<NodeFit> fits = fits_of(question_.context(), pods, question_.near.nodes);
    std::ranges::stable_sort(fits, {}, [](const NodeFit& fit) { return std::tie(fit.gpus.lacking, lacking_on(fit)); });
    std::vector<Steps> too_little;
    for (const NodeFit& fit : fits) {
      for (const Rule* rule : blamed) {
        if (!fit.objections.empty() && fit.objections.front().rule->stage < rule->stage) continue;
        for (Steps& steps : rule->loosen(question_.context(), pods, fit.node)) {
          const auto is_the_same = [&](const Steps& other) {
            return std::ranges::equal(steps, other, {}, &rules::Step::remedy, &rules::Step::remedy);
          };
          if (steps.empty() || too_little.size() == most_tries || std::ranges::any_of(too_little, is_the_same))
            continue;
          if (auto tried = if_better(steps, today_)) return tried;
          too_little.push_back(std::move(steps));
        }
      }
    }
    // The nodes that a looser pod may use can be full or closed as well.
    for (const Steps& steps : blamed.front()->stage == Rule::Stage::selection ? too_little : std::vector<Steps>{}) {
      const Outcome looser = question_.plan_after(steps);
      for (const Approach approach : {Approach::open_a_node, Approach::stop_pods}) {
        if (auto tried = mend_one_node(steps, looser, approach); tried && tried->outcome.placed > today_.placed)
          return tried;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] Fix fix_from(const Tried& tried) const {
    const Attempt& attempt = tried.outcome.attempt;
    Fix fix{.pods = tried.outcome.placed,
            .certain = !tried.outcome.findings.has_doubt() && (attempt.packed() || attempt.refuted())};
    for (const rules::Step& step : tried.steps) fix.steps.push_back(stopper_.worded(step));
    std::map<std::size_t, std::int64_t> by_node;
    for (std::size_t set = 0; set < attempt.sets.size(); ++set) {
      for (const auto& [node, pods] : attempt.placed(set)) by_node[node] += pods;
    }
    for (const auto& [node, pods] : by_node) fix.placements.push_back({question_.cluster.node(node).name(), pods});
    return fix;
  }

 private:
  static constexpr std::size_t most_tries = 12;

  [[nodiscard]] Cost cost_of(const Steps& steps) const { return cost_by(stopper_, steps); }

  [[nodiscard]] std::optional<Tried> if_better(Steps steps, const Outcome& before) const {
    Outcome outcome = question_.plan_after(steps);
    return outcome.placed > before.placed ? std::optional(Tried{std::move(steps), std::move(outcome)}) : std::nullopt;
  }

  // Spares every pod that need not stop, from the step at `first` on. A recut needs all of a node's GPU pods gone.
  [[nodiscard]] Tried pruned(Tried tried, std::size_t first, std::int64_t pods) const {
    const Steps own(tried.steps.begin() + static_cast<std::ptrdiff_t>(first), tried.steps.end());
    if (cost_of(own).recuts > 0 || own.size() > 64) return tried;
    for (std::size_t i = tried.steps.size(); i-- > first && tried.steps.size() > first + 1;) {
      Steps fewer = tried.steps;
      fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(i));
      if (Outcome outcome = question_.plan_after(fewer); outcome.placed >= pods)
        tried = {std::move(fewer), std::move(outcome)};
    }
    return tried;
  }

  // The cheapest steps, after `done`, that place one more pod. `before` is the outcome of `done`.
  [[nodiscard]] std::optional<Tried> mend_one_node(const Steps& done, const Outcome& before, Approach approach) const {
    std::optional<Tried> best;
    for (const Steps& steps : cheapest_mends(done, before, approach)) {
      const std::optional<Tried> tried = if_better(done + steps, before);
      if (!tried) continue;
      Tried fewer = pruned(*tried, done.size(), before.placed + 1);
      const bool was_exact = fewer.steps.size() == tried->steps.size();
      if (!best || cost_of(fewer.steps) < cost_of(best->steps)) best = std::move(fewer);
      if (was_exact) break;
    }
    return best;
  }

  [[nodiscard]] std::vector<Steps> cheapest_mends(const Steps& done, const Outcome& before, Approach approach) const {
    const Trial trial(question_.cluster);
    (void)question_.apply(done);
    planning::place_pods(question_.cluster, as_it_stands(), before.attempt);
    const PodSet& pods = before.attempt.sets[before.attempt.first_left_over()];
    std::vector<std::size_t> nodes = question_.near.nodes;
    if (approach == Approach::recut)
      std::erase_if(nodes, [&](std::size_t node) {
        return !rules::stock_config_for(question_.cluster.node(node), *pods.resource);
      });
    std::vector<std::pair<Cost, Steps>> mends;
    for (const NodeFit& fit : fits_of(question_.context(), pods, nodes)) {
      if (approach != Approach::recut && fit.is_open() != (approach == Approach::stop_pods)) continue;
      if (auto steps = steps_on(fit, pods, approach == Approach::recut); steps && !steps->empty())
        mends.emplace_back(cost_of(*steps), std::move(*steps));
    }
    std::ranges::stable_sort(mends, {}, [](const auto& mend) { return mend.first; });
    std::vector<Steps> cheapest;
    for (std::size_t i = 0; i < std::min(mends.size(), most_tries); ++i) cheapest.push_back(std::move(mends[i].second));
    return cheapest;
  }

  // Each rule that objects says what would lift it.
  [[nodiscard]] std::optional<Steps> steps_on(const NodeFit& fit, const PodSet& pods, bool by_recut) const {
    const NodeState& node = question_.cluster.node(fit.node);
    rules::Lift lift;
    if (by_recut)
      lift = {.in_the_way = node.held.gpu_holders,
              .steps = {rules::recut_for(question_.cluster, fit.node, *pods.resource)}};
    for (auto objection = fit.objections.rbegin(); objection != fit.objections.rend(); ++objection) {
      const Rule& rule = *objection->rule;
      if (by_recut && &rule == &rules::gpu_units_rule) continue;
      if (rule.lift == nullptr || !rule.lift(question_.context(), pods, fit.node, objection->obstacle, lift))
        return std::nullopt;
    }
    std::optional<Steps> stops = stopper_.clear(node, lift, *pods.resource);
    return stops ? std::optional(std::move(*stops) + lift.steps) : std::nullopt;
  }

  const Question& question_;
  const Outcome& today_;
  const Stopper& stopper_;
};

}  // namespace

std::vector<Fix> fixes_for(const Question& question, const Outcome& today, const Cause& cause, const Stopper& stopper) {
  const Mender mender(question, today, stopper);
  std::vector<Tried> found;
  if (auto tried = mender.release_volumes()) found.push_back(std::move(*tried));
  for (const Approach approach : {Approach::open_a_node, Approach::stop_pods, Approach::recut}) {
    if (auto tried = mender.mend(approach)) found.push_back(std::move(*tried));
  }
  // A move restarts a pod that may be worth more than one that could be stopped, and it may place fewer.
  const auto moves = [&](const Tried& tried) { return cost_by(stopper, tried.steps).moved > 0; };
  if (std::ranges::any_of(found, moves)) {
    const Stopper only_stops = stopper.without_moves();
    if (auto tried = Mender(question, today, only_stops).mend(Approach::stop_pods)) found.push_back(std::move(*tried));
  }
  std::ranges::stable_sort(
      found, {}, [&](const Tried& tried) { return std::pair(-tried.outcome.placed, cost_by(stopper, tried.steps)); });
  if (auto tried = mender.loosen(rules_behind(cause))) found.push_back(std::move(*tried));
  std::vector<Fix> fixes;
  for (std::size_t i = 0; i < std::min<std::size_t>(found.size(), 3); ++i) fixes.push_back(mender.fix_from(found[i]));
  return fixes;
}

}  // namespace gpupool::why
