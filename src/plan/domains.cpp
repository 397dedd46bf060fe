#include "plan/domains.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "packing/bounds.hpp"
#include "packing/state.hpp"

namespace gpupool::planning {
namespace {

using Bins = std::vector<Index>;
using Members = std::vector<Index>;  // sets

std::vector<Bins> bins_by_domain(const ClusterState& cluster, const rules::BuiltProblem& built,
                                 const std::string& level, const Bins& bins) {
  std::map<std::size_t, Bins> found;
  const Domains& domains = cluster.domains(level);
  for (const Index bin : bins) {
    if (const std::size_t domain = domains.of_node[built.nodes[bin]]; domain != no_node) found[domain].push_back(bin);
  }
  std::vector<Bins> all;
  all.reserve(found.size());
  for (auto& entry : found) all.push_back(std::move(entry.second));
  return all;
}

// The sets of each tie at that depth, in the order of their first. A set with no such tie stands alone.
std::vector<Members> members_by_tie(const std::vector<PodSet>& sets, const Members& members, std::size_t depth) {
  std::vector<Members> groups;
  std::map<std::size_t, std::size_t> places;
  for (const Index set : members) {
    const std::vector<rules::Tie>& ties = sets[set].ties;
    const std::size_t place =
        depth < ties.size() ? places.try_emplace(ties[depth].id, groups.size()).first->second : groups.size();
    if (place == groups.size()) groups.emplace_back();
    groups[place].push_back(set);
  }
  return groups;
}

// Groups that need the same of a domain.
struct AlikeGroups {
  std::vector<Members> groups;
  std::int64_t pods = 0;  // of each
};

class DomainSolver {
 public:
  DomainSolver(const ClusterState& cluster, Attempt& attempt)
      : cluster_(cluster), attempt_(attempt), problem_(attempt.built.problem), state_(problem_) {
    Members tied;
    for (Index set = 0; set < attempt.sets.size(); ++set) {
      if (!attempt.sets[set].ties.empty() && problem_.groups[set].pods > 0) tied.push_back(set);
    }
    using Need = std::tuple<std::vector<Index>, std::vector<packing::Use>, std::int64_t>;
    std::map<std::tuple<std::string, bool, std::string, std::string, std::vector<Need>>, std::size_t> places;
    for (Members& group : members_by_tie(attempt.sets, tied, 0)) {
      std::vector<Need> needs;
      std::int64_t pods = 0;
      for (const Index set : group) {
        needs.emplace_back(problem_.groups[set].options, problem_.groups[set].uses, problem_.groups[set].pods);
        pods += problem_.groups[set].pods;
      }
      const PodSet& first = attempt.sets[group.front()];
      const auto [place, is_new] = places.try_emplace(
          {first.ties[0].level, first.ties[0].exclusive, first.ties[0].among, first.ns(), needs}, alike_.size());
      if (is_new) alike_.push_back({.pods = pods});
      alike_[place->second].groups.push_back(std::move(group));
    }
    std::ranges::stable_sort(alike_, std::greater<>(), &AlikeGroups::pods);
  }

  void solve(const packing::Budget& budget) {
    using Outcome = packing::Solution::Outcome;
    const AlikeGroups* stuck = nullptr;
    for (const AlikeGroups& alike : alike_) {
      if (!place_all(alike) && stuck == nullptr) stuck = &alike;
    }
    packing::Solution& solution = attempt_.solution =
        solve_as_placed(stuck == nullptr ? budget.share(2) : packing::Budget(0));
    solution.least_cards = packing::CostFloor(problem_).overall().cards;
    if (solution.outcome == Outcome::packed) return attempt_.no_domain.reset();

    solution.outcome = Outcome::refuted;
    solution.shortfalls.clear();
    const bool is_refuted = stuck != nullptr && has_too_few_domains(*stuck);
    // Where a domain takes some of the pods, that is the whole reason.
    if (is_refuted && attempt_.no_domain->second.room + attempt_.no_domain->second.groups_placed > 0) return;
    solution.shortfalls = packing::find_shortfalls(problem_);
    if (is_refuted || !solution.shortfalls.empty()) return;
    packing::Solution searched = packing::solve(problem_, budget.share(2));
    if (searched.outcome == Outcome::packed) attempt_.no_domain.reset();
    if (!searched.packing.better_than(solution.packing)) searched.packing = std::move(solution.packing);
    solution = std::move(searched);
  }

 private:
  struct Move {
    Index set = 0;
    Index option = 0;
    packing::Portion portion;
  };

  const std::vector<Bins>& domains_of(const std::string& level) {
    const auto [entry, is_new] = domains_.try_emplace(level);
    if (is_new) {
      Bins all(problem_.bins.size());
      std::iota(all.begin(), all.end(), Index{0});
      entry->second = bins_by_domain(cluster_, attempt_.built, level, all);
    }
    return entry->second;
  }

  // Gives the pods that it takes back.
  std::int64_t undo_to(std::size_t moves) {
    std::int64_t pods = 0;
    for (; moves_.size() > moves; moves_.pop_back()) {
      state_.place(moves_.back().set, moves_.back().portion.offer, -moves_.back().portion.pods);
      pods += moves_.back().portion.pods;
    }
    return pods;
  }

  // These two leave the pods that did find room where they are.
  bool fill(Index set, const Bins& bins) {
    const std::size_t before = moves_.size();
    for (const Index option : problem_.groups[set].options) {
      undo_to(before);
      for (const Index bin : bins) {
        for (const packing::Offer& offer : packing::offers_at(problem_.options[option], bin)) {
          const std::int64_t pods = state_.room(set, offer, state_.left(set));
          if (pods <= 0) continue;
          state_.place(set, offer, pods);
          moves_.push_back({set, option, {offer, pods}});
          if (state_.left(set) == 0) return true;
        }
      }
    }
    return false;
  }

  bool place_within(const Members& members, std::size_t depth, const Bins& bins) {
    for (const Members& inner : members_by_tie(attempt_.sets, members, depth)) {
      const std::vector<rules::Tie>& ties = attempt_.sets[inner.front()].ties;
      const std::size_t before = moves_.size();
      const auto takes_them = [&](const Bins& domain) {
        undo_to(before);
        return place_within(inner, depth + 1, domain);
      };
      if (depth >= ties.size()
              ? !fill(inner.front(), bins)
              : std::ranges::none_of(bins_by_domain(cluster_, attempt_.built, ties[depth].level, bins), takes_them))
        return false;
    }
    return true;
  }

  // Free or not.
  [[nodiscard]] bool has_the_gpus(const Members& group, const Bins& domain) const {
    Resources lacking;
    for (const Index set : group) {
      const rules::Choice& choice = attempt_.built.choices[problem_.groups[set].options.front()];
      add_to(lacking, {{choice.resource, choice.units}}, problem_.groups[set].pods);
    }
    for (auto& [resource, units] : lacking) {
      for (const Index bin : domain)
        units -= amount_of(cluster_.node(attempt_.built.nodes[bin]).node->allocatable, resource);
    }
    return std::ranges::all_of(lacking, [](const auto& line) { return line.second <= 0; });
  }

  // The group that finds no domain is left in the one where least must be freed, for `why` to go on from.
  bool place_all(const AlikeGroups& alike) {
    const rules::Tie& tie = attempt_.sets[alike.groups[0][0]].ties[0];
    const std::vector<Bins>& domains = domains_of(tie.level);
    auto next = domains.begin();
    std::int64_t placed = 0;
    for (const Members& group : alike.groups) {
      const std::size_t before = moves_.size();
      for (; next != domains.end() && !place_within(group, 1, *next); ++next) undo_to(before);
      if (next != domains.end()) {
        ++placed;
        continue;
      }
      cause::NoDomain cause{.level = tie.level,
                            .pods = alike.pods,
                            .groups = std::ssize(alike.groups),
                            .groups_placed = placed,
                            .domains = std::ssize(domains),
                            .exclusive = tie.exclusive};
      std::pair<bool, std::int64_t> nearest{false, 0};
      const Bins* nearest_domain = nullptr;
      for (const Bins& domain : domains) {
        place_within(group, 1, domain);
        const std::int64_t room = undo_to(before);
        if (room > cause.room) {
          cause.room = room;
          cause.best = value_of(cluster_.node(attempt_.built.nodes[domain.front()]).node->labels, tie.level);
        }
        if (const std::pair rank(has_the_gpus(group, domain), room); rank > nearest)
          std::tie(nearest, nearest_domain) = std::pair(rank, &domain);
      }
      if (nearest_domain != nullptr) place_within(group, 1, *nearest_domain);
      if (!attempt_.no_domain) attempt_.no_domain.emplace(group.front(), std::move(cause));
      return false;
    }
    return true;
  }

  // With each tied set kept to the nodes that it has got, and the other sets free.
  [[nodiscard]] packing::Solution solve_as_placed(const packing::Budget& budget) const {
    packing::Problem narrowed = problem_;
    std::map<Index, Index> wider;  // by set: the option that its own is a part of
    for (Index set = 0; set < attempt_.sets.size(); ++set) {
      if (attempt_.sets[set].ties.empty()) continue;
      wider[set] = problem_.groups[set].options.front();
      narrowed.groups[set].options = {narrowed.options.size()};
      narrowed.groups[set].present = {narrowed.options.size()};
      narrowed.options.emplace_back();
    }
    for (const Move& move : moves_) {
      wider[move.set] = move.option;
      packing::Assignment& present = narrowed.groups[move.set].present;
      present.portions.push_back(move.portion);
      narrowed.options[present.option].push_back(move.portion.offer);
    }
    packing::Solution solution = packing::solve(narrowed, budget);
    for (const auto& [set, option] : wider) solution.packing.assignments[set].option = option;
    return solution;
  }

  // Counts each domain as if it were there for these groups alone.
  [[nodiscard]] bool has_too_few_domains(const AlikeGroups& alike) {
    const Members& members = alike.groups.front();
    // Pods with the same options compete for those GPUs, whatever else they ask for.
    std::map<std::pair<std::vector<Index>, std::vector<packing::Use>>, std::int64_t> pools;
    for (const Index set : members) {
      const packing::Group& group = problem_.groups[set];
      pools[{group.options, {}}] += group.pods;
      if (!group.uses.empty()) pools[{group.options, group.uses}] += group.pods;
    }
    packing::Problem plain = problem_;
    const Index first_pool = plain.groups.size();
    for (const auto& [need, pods] : pools)
      plain.groups.push_back({.pods = pods, .uses = need.second, .options = need.first});
    std::erase_if(plain.groups[members.front()].rules,
                  [](const packing::PodRule& rule) { return rule.kind != packing::PodRule::Kind::avoid; });
    const packing::State state(plain);
    const std::int64_t groups = std::ssize(alike.groups);
    const auto room_for = [&](Index group, const Bins& bins) {
      std::int64_t room = 0;
      for (const Index option : plain.groups[group].options) {
        for (const Index bin : bins) {
          for (const packing::Offer& offer : packing::offers_at(plain.options[option], bin))
            room += state.room(group, offer, groups * alike.pods);
        }
      }
      return room;
    };

    const PodSet& anchor = attempt_.sets[members.front()];
    // What keeps one anchor away keeps the others away only if they are of one template.
    const bool share_their_rules = std::ranges::all_of(
        alike.groups, [&](const Members& group) { return attempt_.sets[group.front()].demand == anchor.demand; });
    std::int64_t room = 0;
    for (const Bins& domain : domains_of(anchor.ties[0].level)) {
      if (share_their_rules && room_for(members.front(), domain) == 0) continue;
      std::int64_t here = anchor.ties[0].exclusive ? 1 : groups;
      for (Index pool = first_pool; pool < plain.groups.size(); ++pool)
        here = std::min(here, room_for(pool, domain) / plain.groups[pool].pods);
      room += here;
    }
    return room < groups;
  }

  const ClusterState& cluster_;
  Attempt& attempt_;
  const packing::Problem& problem_;
  packing::State state_;
  std::vector<Move> moves_;
  std::vector<AlikeGroups> alike_;
  std::map<std::string, std::vector<Bins>> domains_;
};

}  // namespace

void solve_by_domain(const ClusterState& cluster, Attempt& attempt, const packing::Budget& budget) {
  DomainSolver(cluster, attempt).solve(budget);
}

bool is_placed_whole(const Attempt& attempt) {
  const auto first = std::ranges::find_if(attempt.sets, [](const PodSet& pods) { return pods.replicas > 0; });
  return first != attempt.sets.end() && std::ranges::all_of(attempt.sets, [&](const PodSet& pods) {
           const PodSpec& spec = pods.spec;
           // Kueue counts only what pods request, and leaves the rest to the scheduler.
           const bool is_plain = spec.affinity.empty() && spec.anti_affinity.empty() && spec.spread.empty() &&
                                 spec.host_ports.empty() && pods.holdings() == PodSet{}.holdings();
           return pods.replicas == 0 || (pods.demand == first->demand && is_plain && pods.ties.size() == 1 &&
                                         pods.ties[0].is_chosen_whole && pods.ties[0].id == first->ties[0].id);
         });
}

}  // namespace gpupool::planning
