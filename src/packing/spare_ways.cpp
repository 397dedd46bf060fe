#include "packing/spare_ways.hpp"

namespace gpupool::packing {
namespace {

using AmountsByResource = std::map<Index, std::int64_t>;

AmountsByResource all_uses_of(const Problem& problem, Index group, Index way) {
  AmountsByResource amounts;
  for (const auto* uses : {&problem.groups[group].uses, &problem.ways[way].uses}) {
    for (const Use& use : *uses) amounts[use.resource] = capped_sum(amounts[use.resource], use.amount);
  }
  return amounts;
}

struct SeparateWays {
  struct Slack {
    Index way = nowhere;  // by their order here; nowhere for a resource that all need
    std::int64_t amount = 0;
  };
  Index count = 0;
  std::map<Index, Slack> slacks;  // by resource

  [[nodiscard]] double harm_of(const AmountsByResource& taken) const {
    double to_all = 0;
    std::vector<double> to_each(count);
    for (const auto& [resource, amount] : taken) {
      const auto slack = slacks.find(resource);
      if (slack == slacks.end()) continue;
      double& harm = slack->second.way == nowhere ? to_all : to_each[slack->second.way];
      harm = std::max(harm, std::min(1.0, static_cast<double>(amount) / static_cast<double>(slack->second.amount)));
    }
    double sum = 0;
    for (const double harm : to_each) sum += std::max(harm, to_all);
    return sum;
  }
};

SeparateWays separate_ways(const Problem& problem, Index victim, std::span<const Offer> offers) {
  const std::vector<std::int64_t>& free = problem.bins[offers.front().bin].free;
  std::vector<AmountsByResource> open;
  std::map<Index, Index> users;
  for (const Offer& offer : offers) {
    AmountsByResource uses = all_uses_of(problem, victim, offer.way);
    if (std::ranges::any_of(uses, [&](const auto& use) { return use.second > free[use.first]; })) continue;
    for (const auto& use : uses) ++users[use.first];
    open.push_back(std::move(uses));
  }
  SeparateWays ways;
  for (const AmountsByResource& uses : open) {
    const auto is_taken = [&](const auto& use) {
      return users[use.first] < open.size() && ways.slacks.contains(use.first);
    };
    if (std::ranges::any_of(uses, is_taken)) continue;
    for (const auto& [resource, amount] : uses) {
      const SeparateWays::Slack slack{users[resource] < open.size() ? ways.count : nowhere,
                                      free[resource] - amount + 1};
      std::int64_t& least = ways.slacks.try_emplace(resource, slack).first->second.amount;
      least = std::min(least, slack.amount);
    }
    ++ways.count;
  }
  return ways;
}

}  // namespace

bool has_ways_to_spare(const Problem& problem, Index victim, Budget budget) {
  const Option& offers = problem.options[problem.groups[victim].options[0]];
  if (!problem.groups[victim].rules.empty() || std::ranges::adjacent_find(offers, {}, &Offer::bin) == offers.end())
    return false;
  double ways = 0;
  std::vector<double> worst(problem.groups.size());
  for (Index first = 0; first < offers.size();) {
    const Index bin = offers[first].bin;
    const std::span<const Offer> here = offers_at(offers, bin);
    first += here.size();
    const SeparateWays separate = separate_ways(problem, victim, here);
    ways += static_cast<double>(separate.count);
    for (Index group = 0; group < problem.groups.size() && separate.count > 0; ++group) {
      if (!budget.spend()) return false;
      for (const Offer& offer : offers_at(problem.options[problem.groups[group].options[0]], bin))
        worst[group] = std::max(worst[group], separate.harm_of(all_uses_of(problem, group, offer.way)));
    }
  }
  double harm = 0;
  for (Index group = 0; group < problem.groups.size(); ++group)
    harm += worst[group] * static_cast<double>(problem.groups[group].pods - (group == victim ? 1 : 0));
  constexpr double beyond_rounding = 1 + 1e-9;
  return harm * beyond_rounding < ways;
}

}  // namespace gpupool::packing
