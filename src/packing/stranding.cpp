#include "packing/stranding.hpp"

#include <algorithm>
#include <unordered_set>

#include "packing/blocking.hpp"
#include "packing/bounds.hpp"
#include "packing/reduce.hpp"
#include "packing/search.hpp"
#include "packing/spare_ways.hpp"
#include "packing/state.hpp"

namespace gpupool::packing {
namespace {

// Plays the scheduler at its unluckiest.
class Adversary {
 public:
  Adversary(const Problem& problem, Budget& budget)
      : problem_(problem),
        budget_(budget),
        state_(problem),
        classes_(bin_classes(problem)),
        order_(hardest_first(problem)) {
    // Small pods block a node with the least waste.
    std::ranges::reverse(order_);
  }

  [[nodiscard]] const std::vector<std::pair<Index, Offer>>& moves() const { return moves_; }

  // One try in linear time: block the victim's bins one by one, each with the smallest pods that help.
  bool blocks_greedily(Index victim) {
    std::vector<Index> groups = order_;
    for (const Offer& target : offers_of(victim)) {
      for (const bool takes_its_gpu : {true, false}) {
        for (Index i = 0; i < groups.size() && state_.fits(victim, target) && budget_.spend(); ++i) {
          for (const Offer& offer : offers_at(offers_of(groups[i]), target.bin)) {
            if (share_a_resource(offer, target) != takes_its_gpu) continue;
            while (state_.fits(victim, target) && may_move(groups[i], offer, victim)) push(groups[i], offer);
          }
        }
      }
      if (state_.fits(victim, target)) break;
      std::erase_if(groups, [&](Index g) { return state_.left(g) == 0; });
    }
    if (!can_bind(victim) && (!depends_on_order(problem_) || plays_out(victim))) return true;
    while (!moves_.empty()) pop();
    return false;
  }

  // Exact where only the pods on a bin can block it: then the order of arrival does not matter, nor do other bins.
  bool blocks_bin_by_bin(Index victim) {
    visited_.clear();
    return block_from(victim, 0);
  }

  // Exact for any rules. Returns the stranded group.
  Index strands_in_some_order() {
    visited_.clear();
    return wander();
  }

 private:
  [[nodiscard]] const Option& offers_of(Index group) const {
    return problem_.options[problem_.groups[group].options[0]];
  }

  [[nodiscard]] bool share_a_resource(Offer a, Offer b) const {
    return std::ranges::any_of(problem_.ways[a.way].uses,
                               [&](const Use& use) { return amount_in(problem_.ways[b.way].uses, use.resource) > 0; });
  }
  [[nodiscard]] bool can_bind(Index group) const {
    return std::ranges::any_of(offers_of(group), [&](const Offer& offer) { return state_.fits(group, offer); });
  }
  // One pod of the victim is held back to be the stranded one.
  [[nodiscard]] bool may_move(Index group, Offer offer, Index victim = nowhere) const {
    if (state_.left(group) <= (group == victim ? 1 : 0) || !state_.fits(group, offer)) return false;
    const Index rank = problem_.ways[offer.way].rank;
    return rank == 0 || std::ranges::none_of(offers_at(offers_of(group), offer.bin), [&](const Offer& other) {
             return problem_.ways[other.way].rank < rank && state_.fits(group, other);
           });
  }
  void push(Index group, Offer offer) {
    state_.place(group, offer, 1);
    moves_.emplace_back(group, offer);
  }
  void pop() {
    state_.place(moves_.back().first, moves_.back().second, -1);
    moves_.pop_back();
  }

  // A waiting pod is tried again, and later pods can open a node for it. So let all the others come first.
  bool plays_out(Index victim) {
    for (Index before = nowhere; before != moves_.size() && budget_.spend(std::ssize(problem_.bins));) {
      before = moves_.size();
      for (const Index group : order_) {
        for (const Offer& offer : offers_of(group)) {
          while (!problem_.groups[group].rival && may_move(group, offer)) push(group, offer);
        }
      }
    }
    return !budget_.spent() && state_.left(victim) > 0;
  }

  bool block_from(Index victim, Index first) {
    const Option& offers = offers_of(victim);
    while (first < offers.size() && !state_.fits(victim, offers[first])) ++first;
    if (first == offers.size()) return true;
    std::uint64_t key = mixed(state_.bin_fingerprint(offers[first].bin, 0), first);
    for (Index g = 0; g < problem_.groups.size(); ++g) key = mixed(key, state_.left(g));
    if (!budget_.spend(std::ssize(problem_.groups)) || !visited_.insert(key).second) return false;
    for (const Index group : order_) {
      for (const Offer& offer : offers_at(offers_of(group), offers[first].bin)) {
        if (!may_move(group, offer, victim)) continue;
        push(group, offer);
        if (block_from(victim, first)) return true;
        pop();
      }
    }
    return false;
  }

  Index wander() {
    if (!budget_.spend(std::ssize(problem_.bins)) || !visited_.insert(state_.fingerprint(classes_)).second)
      return nowhere;
    const auto waits = [&](Index g) { return state_.left(g) > 0 && !problem_.groups[g].rival; };
    const auto waiting = std::ranges::find_if(order_, waits);
    if (waiting == order_.end()) return nowhere;
    if (std::ranges::none_of(order_, [&](Index g) { return waits(g) && can_bind(g); })) return *waiting;
    for (const Index group : order_) {
      for (const Offer& offer : offers_of(group)) {
        if (!budget_.spend() || !may_move(group, offer)) continue;
        push(group, offer);
        if (const Index stranded = wander(); stranded != nowhere) return stranded;
        pop();
      }
    }
    return nowhere;
  }

  const Problem& problem_;
  Budget& budget_;
  State state_;
  std::vector<Index> classes_;
  std::vector<Index> order_;
  std::vector<std::pair<Index, Offer>> moves_;
  std::unordered_set<std::uint64_t> visited_;
};

bool bins_are_independent(const Problem& problem) {
  return !depends_on_order(problem) && std::ranges::all_of(problem.topologies, &Topology::has_one_bin_a_domain);
}

// Names the original groups that a merged group's pods belong to.
Judgement witness(const Problem& original, const Reduced& reduced, const Adversary& adversary, Index stranded) {
  Judgement judgement{.stranded = reduced.members[stranded].back()};
  std::vector<Index> member(reduced.members.size());
  std::vector<std::int64_t> placed(original.groups.size());
  for (const auto& [merged, offer] : adversary.moves()) {
    const Index group = reduced.members[merged][member[merged]];
    if (++placed[group] == original.groups[group].pods) ++member[merged];
    auto& arrivals = judgement.arrivals;
    if (arrivals.empty() || arrivals.back().group != group || arrivals.back().bin != offer.bin) {
      arrivals.push_back({group, offer.bin});
    }
    ++arrivals.back().pods;
  }
  return judgement;
}

}  // namespace

Judgement judge(const Problem& original, Budget budget) {
  constexpr Index most_doubts_when_large = 4;
  const Reduced reduced = reduce(original);
  const Problem& problem = reduced.problem;
  const bool large = total_pods(problem) > most_pods_to_search;
  BlockingBound bound(problem);
  Adversary adversary(problem, budget);

  std::vector<Index> doubtful;
  for (const Index group : hardest_first(problem)) {
    if (problem.groups[group].rival || bound.is_safe(group) || has_ways_to_spare(problem, group, budget.share(4)))
      continue;
    if (adversary.blocks_greedily(group)) return witness(original, reduced, adversary, group);
    doubtful.push_back(group);
    if (budget.spent() || (large && doubtful.size() == most_doubts_when_large)) return {};
  }
  if (doubtful.empty() || large) return {.safe = doubtful.empty()};

  if (bins_are_independent(problem)) {
    for (const Index group : doubtful) {
      if (adversary.blocks_bin_by_bin(group)) return witness(original, reduced, adversary, group);
    }
  } else if (const Index group = adversary.strands_in_some_order(); group != nowhere) {
    return witness(original, reduced, adversary, group);
  }
  return {.safe = !budget.spent()};
}

}  // namespace gpupool::packing
