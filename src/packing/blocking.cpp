#include "packing/blocking.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <set>

#include "base/units.hpp"

namespace gpupool::packing {
namespace {

// What a crowd can take of one resource.
class Supply {
 public:
  // Largest first.
  void add(std::int64_t amount, std::int64_t pods) {
    runs_.push_back({amount, total_, pods_});
    total_ = capped_sum(total_, capped_product(amount, pods));
    pods_ += pods;
    grain_ = std::gcd(grain_, amount);
  }
  [[nodiscard]] std::int64_t total() const { return total_; }
  // What taking at least `amount` really takes.
  [[nodiscard]] std::int64_t rounded(std::int64_t amount) const { return divide_up(amount, grain_) * grain_; }
  // The fewest pods that take `amount`, which is at most the total.
  [[nodiscard]] std::int64_t pods_for(std::int64_t amount) const {
    const Run& run = *(std::ranges::lower_bound(runs_, amount, {}, &Run::total_before) - 1);
    return run.pods_before + divide_up(amount - run.total_before, run.amount);
  }

 private:
  struct Run {
    std::int64_t amount;
    std::int64_t total_before;
    std::int64_t pods_before;
  };
  std::vector<Run> runs_;
  std::int64_t total_ = 0;
  std::int64_t pods_ = 0;
  std::int64_t grain_ = 0;
};

std::vector<Use> uses_with(const Group& group, const Way& way) {
  std::vector<Use> uses = group.uses;
  uses.insert(uses.end(), way.uses.begin(), way.uses.end());
  return uses;
}

std::vector<PodRule> rules_of_kind(const Group& group, PodRule::Kind kind) {
  std::vector<PodRule> rules = group.rules;
  std::erase_if(rules, [&](const PodRule& rule) { return rule.kind != kind; });
  return rules;
}

std::map<Index, Option> offers_by_domain(const Topology& topology, const Option& offers) {
  std::map<Index, Option> by_domain;
  for (const Offer& offer : offers) by_domain[topology.domain_of[offer.bin]].push_back(offer);
  return by_domain;
}

// How many of the things that cost so much each can be had for `funds`.
std::int64_t affordable(std::vector<std::int64_t>& costs, std::int64_t funds) {
  std::ranges::sort(costs);
  std::int64_t things = 0;
  for (const std::int64_t cost : costs) {
    if ((funds -= cost) < 0) break;
    ++things;
  }
  return things;
}

}  // namespace

BlockingBound::BlockingBound(const Problem& problem)
    : problem_(problem),
      blockers_(problem.resources),
      all_asks_(problem.bins.size(), std::vector<std::int64_t>(problem.resources)),
      options_at_(problem.bins.size()),
      counted_groups_(problem.counts.size()) {
  const auto ways = ways_by_option(problem);
  std::vector asks(problem.options.size(), std::vector<std::int64_t>(problem.resources));
  for (Index g = 0; g < problem.groups.size(); ++g) {
    const Group& group = problem.groups[g];
    std::map<Index, std::int64_t> most;
    for (const Index way : ways[group.options[0]]) {
      for (const Use& use : uses_with(group, problem.ways[way]))
        most[use.resource] = std::max(most[use.resource], use.amount);
    }
    for (const auto& [resource, amount] : most) {
      blockers_[resource].push_back({g, amount});
      asks[group.options[0]][resource] =
          capped_sum(asks[group.options[0]][resource], capped_product(amount, group.pods));
    }
  }
  for (auto& blockers : blockers_) std::ranges::stable_sort(blockers, std::greater<>(), &Blocker::amount);
  for (Index option = 0; option < problem.options.size(); ++option) {
    for (const Offer& offer : problem.options[option]) {
      if (!options_at_[offer.bin].empty() && options_at_[offer.bin].back() == option) continue;
      options_at_[offer.bin].push_back(option);
      auto& total = all_asks_[offer.bin];
      for (Index resource = 0; resource < problem.resources; ++resource)
        total[resource] = capped_sum(total[resource], asks[option][resource]);
    }
  }

  for (Index g = 0; g < problem.groups.size(); ++g) {
    for (const Index count : problem.groups[g].counted_by) counted_groups_[count].push_back(g);
  }
  for (const Group& group : problem.groups) {
    std::vector<std::int64_t>& caps = caps_.emplace_back();
    for (const PodRule& rule : group.rules) caps.push_back(most_newcomers(rule));
  }
  for (const Topology& topology : problem.topologies) {
    std::vector<std::int64_t> bins(topology.domains + 1);
    for (const Index domain : topology.domain_of) ++bins[std::min(domain, topology.domains)];
    bins_outside_.push_back(std::exchange(bins.back(), 0));
    largest_domain_.push_back(std::ranges::max(bins));
  }
}

const Option& BlockingBound::offers_of(Index group) const {
  return problem_.options[problem_.groups[group].options[0]];
}

std::int64_t BlockingBound::least_in_a_domain(Index count) const {
  const auto& pods = problem_.counts[count].pods;
  if (pods.empty() || pods.size() < problem_.topology_under(count).domains) return 0;
  return std::ranges::min_element(pods, {}, [](const auto& entry) { return entry.second; })->second;
}

std::int64_t BlockingBound::pods_counted_by(Index count) const {
  std::int64_t pods = 0;
  for (const Index group : counted_groups_[count]) pods += problem_.groups[group].pods;
  return pods;
}

// The most pods of a group that its own rule lets into one domain. When a spread lets in the last of x, each of the
// other domains has x - maxSkew at least, and the pods must go round.
std::int64_t BlockingBound::most_newcomers(const PodRule& rule) const {
  if (!rule.counts_itself || rule.kind == PodRule::Kind::join) return plenty;
  if (rule.kind == PodRule::Kind::avoid) return 1;
  const auto domains = static_cast<std::int64_t>(problem_.topology_under(rule.count).domains);
  if (rule.too_few_domains || domains == 0) return rule.max_skew;
  const std::int64_t pods = problem_.counts[rule.count].total() + pods_counted_by(rule.count);
  return std::max<std::int64_t>((pods + (domains - 1) * rule.max_skew) / domains - least_in_a_domain(rule.count), 0);
}

// The fewest counted pods that must arrive in the bin's domain before the rule keeps the victim out. For a spread, as
// if its emptiest domain stayed empty.
std::int64_t BlockingBound::pods_to_close(const PodRule& rule, Index bin) const {
  const Topology& topology = problem_.topology_under(rule.count);
  const Index domain = topology.domain_of[bin];
  if (domain == nowhere) return rule.kind == PodRule::Kind::avoid ? plenty : 0;
  const std::int64_t here = problem_.counts[rule.count].in(domain);
  if (rule.kind == PodRule::Kind::avoid) return 1 - here;
  if (topology.domains == 1 && !rule.too_few_domains) return plenty;
  return rule.max_skew + (rule.counts_itself ? 0 : 1) - here;
}

BlockingBound::Crowd BlockingBound::crowd_on(const Option& offers, Index victim) const {
  std::vector<bool> comes_here(problem_.options.size());
  for (const Offer& offer : offers) {
    for (const Index option : options_at_[offer.bin]) comes_here[option] = true;
  }
  // By topology. A bin outside it is in no domain, and so under no limit.
  std::vector<std::optional<std::int64_t>> domains(problem_.topologies.size());
  const auto domains_here = [&](Index number) {
    if (domains[number]) return *domains[number];
    const Topology& topology = problem_.topologies[number];
    std::vector<bool> seen(topology.domains + 1);
    for (const Offer& offer : offers) seen[std::min(topology.domain_of[offer.bin], topology.domains)] = true;
    return domains[number].emplace(seen.back() ? plenty : std::count(seen.begin(), seen.end(), true));
  };

  Crowd crowd{std::vector<std::int64_t>(problem_.groups.size()), std::vector<std::int64_t>(problem_.groups.size())};
  for (Index g = 0; g < problem_.groups.size(); ++g) {
    const Group& group = problem_.groups[g];
    if (!comes_here[group.options[0]]) continue;
    crowd.in_all[g] = crowd.on_one_bin[g] = group.pods - (g == victim ? 1 : 0);
    for (Index r = 0; r < group.rules.size(); ++r) {
      const std::int64_t here = domains_here(problem_.counts[group.rules[r].count].topology);
      if (here == plenty) continue;
      crowd.in_all[g] = std::min(crowd.in_all[g], capped_product(caps_[g][r], here));
      crowd.on_one_bin[g] = std::min(crowd.on_one_bin[g], caps_[g][r]);
    }
  }
  return crowd;
}

std::int64_t BlockingBound::bins_never_filled(Index victim, const Option& offers, const Crowd& crowd) const {
  struct Threat {
    Supply in_all;
    Supply on_one_bin;
    std::vector<std::int64_t> amounts_to_fill;  // one for each bin that this resource could fill
  };
  std::map<Index, Threat> threats;  // by resource
  const auto threat_to = [&](Index resource) -> Threat& {
    const auto [entry, is_new] = threats.try_emplace(resource);
    for (Index b = 0; is_new && b < blockers_[resource].size(); ++b) {
      const Blocker& blocker = blockers_[resource][b];
      const std::int64_t pods = crowd.in_all[blocker.group];
      if (pods == 0) continue;
      entry->second.in_all.add(blocker.amount, pods);
      entry->second.on_one_bin.add(blocker.amount, std::min(pods, crowd.on_one_bin[blocker.group]));
    }
    return entry->second;
  };

  // One open offer for each bin: filling the bin means blocking that one too.
  std::vector<std::int64_t> pods_to_fill;
  std::vector<Use> uses;
  Index way = nowhere;
  Index bin = nowhere;
  for (const Offer& offer : offers) {
    if (std::exchange(way, offer.way) != offer.way) uses = uses_with(problem_.groups[victim], problem_.ways[way]);
    const std::vector<std::int64_t>& free = problem_.bins[offer.bin].free;
    if (offer.bin == bin || std::ranges::any_of(uses, [&](Use use) { return use.amount > free[use.resource]; }))
      continue;
    bin = offer.bin;
    std::int64_t& fewest = pods_to_fill.emplace_back(plenty);
    for (const Use& use : uses) {
      Threat& threat = threat_to(use.resource);
      const std::int64_t amount = free[use.resource] - use.amount + 1;
      if (amount > threat.on_one_bin.total()) continue;
      threat.amounts_to_fill.push_back(threat.in_all.rounded(amount));
      fewest = std::min(fewest, threat.on_one_bin.pods_for(amount));
    }
  }

  // First count: each resource's supply, spent on its cheapest bins, fills only so many.
  std::int64_t by_amounts = 0;
  std::vector<bool> is_dangerous(problem_.groups.size());
  for (auto& [resource, threat] : threats) {
    if (threat.amounts_to_fill.empty()) continue;
    by_amounts += affordable(threat.amounts_to_fill, threat.in_all.total());
    for (const Blocker& blocker : blockers_[resource]) is_dangerous[blocker.group] = true;
  }
  // Second count: a pod stands on one bin, whichever resource it exhausts there.
  std::int64_t pods = 0;
  for (Index g = 0; g < is_dangerous.size(); ++g) pods += is_dangerous[g] ? crowd.in_all[g] : 0;
  return std::ssize(pods_to_fill) - std::min(by_amounts, affordable(pods_to_fill, pods));
}

// At worst the pods go to the domains that close soonest, and those are the largest.
std::int64_t BlockingBound::bins_closed(Index victim, const std::vector<PodRule>& rules, const Option& offers,
                                        const Emptiest& emptiest, const Crowd& crowd, std::set<Index>& spent) const {
  const Topology& topology = problem_.topology_under(rules.front().count);
  std::vector<std::int64_t> sizes(topology.domains + 1);
  std::vector<std::int64_t> costs;
  for (const Offer& offer : offers) {
    if (sizes[std::min(topology.domain_of[offer.bin], topology.domains)]++ > 0) continue;
    std::int64_t& cost = costs.emplace_back(plenty);
    for (const PodRule& rule : rules) cost = std::min(cost, pods_to_close(rule, offer.bin));
  }
  sizes.pop_back();
  const bool one_pod_closes_any = std::ranges::all_of(offers, [&](const Offer& offer) {
    return std::ranges::all_of(rules, [&](const PodRule& rule) { return pods_to_close(rule, offer.bin) == 1; });
  });

  // Two rules over one topology lose the same domain to the same pod.
  std::set<Index> closers;
  for (const PodRule& rule : rules)
    closers.insert(counted_groups_[rule.count].begin(), counted_groups_[rule.count].end());
  std::int64_t pods = 0;
  std::int64_t within_the_share = 0;
  for (const Index g : closers) {
    // A domain of one bin is closed only from that bin, and a larger one from elsewhere too.
    if (!topology.has_one_bin_a_domain) {
      pods += problem_.groups[g].pods - (g == victim ? 1 : 0);
    } else if (emptiest.spread != nullptr &&
               std::ranges::count(problem_.groups[g].counted_by, emptiest.spread->count) > 0) {
      within_the_share += crowd.in_all[g];
    } else {
      pods += crowd.in_all[g];
    }
  }
  // Wherever such a pod stands is closed already, so it need not be counted as filling too.
  if (one_pod_closes_any) spent.insert(closers.begin(), closers.end());

  const auto closed = std::min<std::int64_t>(affordable(costs, pods + std::min(within_the_share, emptiest.newcomers)),
                                             std::ssize(sizes));
  std::partial_sort(sizes.begin(), sizes.begin() + closed, sizes.end(), std::greater<>());
  return std::accumulate(sizes.begin(), sizes.begin() + closed, std::int64_t{0});
}

bool BlockingBound::has_untouchable_bin(Index victim) const {
  return std::ranges::any_of(offers_of(victim), [&](const Offer& offer) {
    const auto ample = [&](const Use& use) {
      return all_asks_[offer.bin][use.resource] <= problem_.bins[offer.bin].free[use.resource];
    };
    return std::ranges::all_of(problem_.ways[offer.way].uses, ample) &&
           std::ranges::all_of(problem_.groups[victim].uses, ample);
  });
}

// A rough count that thousands of alike groups share, since it leaves the victim's own pod in the crowd.
bool BlockingBound::has_bins_to_spare(Index victim) {
  const Group& group = problem_.groups[victim];
  const auto [spare, is_new] = never_filled_.try_emplace({group.options[0], group.uses});
  if (is_new) spare->second = bins_never_filled(victim, offers_of(victim), crowd_on(offers_of(victim), nowhere));
  std::int64_t closed = 0;
  for (const PodRule& rule : group.rules) {
    const TopologyCount& count = problem_.counts[rule.count];
    closed += (std::ssize(count.pods) + pods_counted_by(rule.count)) * largest_domain_[count.topology];
    if (rule.kind == PodRule::Kind::spread) closed += bins_outside_[count.topology];
  }
  return spare->second > closed;
}

bool BlockingBound::safe_among(Index victim, Option offers, const Emptiest& emptiest) const {
  std::map<Index, std::vector<PodRule>> by_topology;
  for (PodRule rule : problem_.groups[victim].rules) {
    const bool is_the_emptiest = emptiest.spread != nullptr && rule.kind == PodRule::Kind::spread &&
                                 rule.count == emptiest.spread->count && !rule.too_few_domains;
    if (rule.kind == PodRule::Kind::join || is_the_emptiest) continue;
    // No domain ever gets emptier.
    if (!rule.too_few_domains) rule.max_skew += least_in_a_domain(rule.count);
    std::erase_if(offers, [&](const Offer& offer) { return pods_to_close(rule, offer.bin) <= 0; });
    by_topology[problem_.counts[rule.count].topology].push_back(rule);
  }

  Crowd crowd = crowd_on(offers, victim);
  if (emptiest.spread != nullptr) {
    for (const Index g : counted_groups_[emptiest.spread->count])
      crowd.in_all[g] = std::min(crowd.in_all[g], emptiest.newcomers);
  }
  std::int64_t closed = 0;
  std::set<Index> spent;
  for (const auto& entry : by_topology) closed += bins_closed(victim, entry.second, offers, emptiest, crowd, spent);
  for (const Index g : spent) crowd.in_all[g] = 0;
  return bins_never_filled(victim, offers, crowd) > closed;
}

bool BlockingBound::safe_in_emptiest_domain(Index victim, const PodRule& spread, const Option& offers) const {
  const TopologyCount& count = problem_.counts[spread.count];
  const Topology& topology = problem_.topology_under(spread.count);
  if (spread.too_few_domains || topology.domains == 0) return false;
  const std::int64_t pods = count.total() + pods_counted_by(spread.count) - (spread.counts_itself ? 1 : 0);
  std::map<Index, Option> by_domain = offers_by_domain(topology, offers);
  for (Index domain = 0; domain < topology.domains; ++domain) {
    const std::int64_t newcomers = pods / static_cast<std::int64_t>(topology.domains) - count.in(domain);
    if (newcomers >= 0 && !safe_among(victim, by_domain[domain], {&spread, newcomers})) return false;
  }
  return true;
}

// More replicas than nodes, spread by host and over zones of equal size. If every host of the emptiest zone were
// closed, each would hold the most that a host may, and no other zone could have as many without its hosts being so
// too. But some host is the emptiest. So the emptiest zone has an open host, and it is enough that none can be filled.
bool BlockingBound::safe_on_even_zones(Index victim, const Option& offers) const {
  const std::vector<PodRule>& rules = problem_.groups[victim].rules;
  const auto is_plain_spread = [&](const PodRule& rule) {
    return rule.kind == PodRule::Kind::spread && !rule.too_few_domains && problem_.counts[rule.count].pods.empty() &&
           counted_groups_[rule.count] == std::vector{victim};
  };
  if (rules.size() != 2 || !std::ranges::all_of(rules, is_plain_spread)) return false;
  const Topology* zones = &problem_.topology_under(rules[0].count);
  const Topology* hosts = &problem_.topology_under(rules[1].count);
  if (zones->domains > hosts->domains) std::swap(zones, hosts);

  Option inside = offers;
  std::erase_if(inside, [&](const Offer& offer) {
    return zones->domain_of[offer.bin] == nowhere || hosts->domain_of[offer.bin] == nowhere;
  });
  const std::map<Index, Option> by_zone = offers_by_domain(*zones, inside);
  const auto is_even = [&](const auto& zone) { return zone.second.size() * zones->domains == hosts->domains; };
  return hosts->has_one_bin_a_domain && !by_zone.empty() && by_zone.size() == zones->domains &&
         std::ranges::all_of(by_zone, is_even) &&
         bins_never_filled(victim, inside, crowd_on(inside, victim)) == static_cast<std::int64_t>(hosts->domains);
}

bool BlockingBound::safe_on(Index victim, const Option& offers) const {
  const auto in_emptiest_domain = [&](const PodRule& rule) {
    return rule.kind == PodRule::Kind::spread && safe_in_emptiest_domain(victim, rule, offers);
  };
  return safe_among(victim, offers, {}) || std::ranges::any_of(problem_.groups[victim].rules, in_emptiest_domain) ||
         safe_on_even_zones(victim, offers);
}

// A pod that must join others is safe if it is so beside those that run now, or wherever a partner may land.
bool BlockingBound::safe_beside_partners(Index victim) const {
  const std::vector<PodRule> joins = rules_of_kind(problem_.groups[victim], PodRule::Kind::join);
  Option beside_running = offers_of(victim);
  std::erase_if(beside_running, [&](const Offer& offer) {
    return std::ranges::any_of(joins, [&](const PodRule& rule) {
      return problem_.counts[rule.count].in(problem_.topology_under(rule.count).domain_of[offer.bin]) == 0;
    });
  });
  if (safe_on(victim, beside_running)) return true;
  if (joins.size() > 1 || !problem_.counts[joins[0].count].pods.empty()) return false;

  const Topology& topology = problem_.topology_under(joins[0].count);
  bool one_will_come = joins[0].counts_itself;
  std::set<Index> landings;
  for (const Index g : counted_groups_[joins[0].count]) {
    const Group& partner = problem_.groups[g];
    one_will_come = one_will_come || (!partner.rival && rules_of_kind(partner, PodRule::Kind::join).empty());
    for (const Offer& offer : offers_of(g)) landings.insert(topology.domain_of[offer.bin]);
  }
  std::map<Index, Option> by_domain = offers_by_domain(topology, offers_of(victim));
  return one_will_come && !landings.empty() && !landings.contains(nowhere) &&
         std::ranges::all_of(landings, [&](Index domain) { return safe_on(victim, by_domain[domain]); });
}

bool BlockingBound::is_safe(Index victim) {
  const Group& group = problem_.groups[victim];
  if (group.rules.empty() && has_untouchable_bin(victim)) return true;
  if (!rules_of_kind(group, PodRule::Kind::join).empty()) return safe_beside_partners(victim);
  return has_bins_to_spare(victim) || safe_on(victim, offers_of(victim));
}

}  // namespace gpupool::packing
