#include "plan/shortage.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cluster/closure.hpp"
#include "packing/state.hpp"
#include "rules/card_shares.hpp"

namespace gpupool::planning {
namespace {

using packing::Shortfall;
using Limit = decltype(cause::NoRoom::limit);

// The solver's counts, in the terms of the workloads.
class Shortages {
 public:
  Shortages(const Context& context, const Attempt& attempt)
      : context_(context), attempt_(attempt), problem_(attempt.built.problem) {}

  [[nodiscard]] Limit limit_of(const Shortfall& shortfall) const {
    if (shortfall.kind == Shortfall::Kind::rules) return under_rules(shortfall);
    if (auto shares = by_shared_cards(shortfall.groups.front())) return *std::move(shares);
    return shortfall.kind == Shortfall::Kind::alone ? alone(shortfall.groups.front(), shortfall.available)
                                                    : together(shortfall);
  }

  [[nodiscard]] Limit no_arrangement(Index set) const {
    if (auto shares = by_shared_cards(set)) return *std::move(shares);
    cause::NoArrangement limit{attempt_.solution.packing.unplaced};
    const std::int64_t pods = problem_.groups[set].pods;
    if (auto shared = by_what_nodes_share(set, pods, pods - attempt_.unplaced(set))) return *std::move(shared);
    for (const Index bin : attempt_.built.feasible_for(set)) {
      const NodeState& here = node(bin);
      if (here.units.empty() && attempt_.sets[set].wants_gpu()) continue;
      Resources& free = limit.free.emplace_back(here.name(), Resources{}).second;
      for (const auto& entry : here.free) {
        if (here.units.contains(entry.first) || entry.first == "cpu" || entry.first == "memory")
          free[entry.first] = here.left(entry.first);
      }
    }
    return limit;
  }

  // By the first rule that keeps the pods off each.
  [[nodiscard]] std::vector<cause::Barred> barred_nodes(const PodSet& pods) const {
    std::vector<cause::Barred> barred;
    for (const rules::NodeFit& fit : fits_of(context_, pods, attempt_.built.nodes, rules::Rule::Stage::access)) {
      const NodeState& here = context_.cluster.node(fit.node);
      if (fit.is_open() || (pods.wants_gpu() && here.units.empty() && here.devices.devices.empty())) continue;
      Obstacle obstacle = fit.objections.front().obstacle;
      if (auto* tainted = std::get_if<obstacle::Tainted>(&obstacle))
        *tainted = {set_by(tainted->taints.front()), {tainted->taints.front()}};
      auto same = std::ranges::find(barred, obstacle, &cause::Barred::obstacle);
      if (same == barred.end()) same = barred.insert(same, {std::move(obstacle)});
      same->nodes.push_back(here.name());
    }
    std::ranges::stable_sort(barred, {}, [](const cause::Barred& one) {
      const auto* tainted = std::get_if<obstacle::Tainted>(&one.obstacle);
      return std::pair(one.obstacle.index(), tainted != nullptr ? to_string(tainted->taints.front()) : "");
    });
    return barred;
  }

 private:
  [[nodiscard]] const NodeState& node(Index bin) const { return context_.cluster.node(attempt_.built.nodes[bin]); }

  [[nodiscard]] cause::Wanted wanted(Index set, Index option) const {
    const rules::Choice& choice = attempt_.built.choices[option];
    return attempt_.sets[set].has_claim() ? attempt_.sets[set].wanted() : cause::Wanted{choice.resource, choice.units};
  }

  [[nodiscard]] std::optional<cause::TooFewShares> by_shared_cards(Index set) const {
    // A memory demand may have several names to choose from, and a message of its own.
    if (std::holds_alternative<GpuMemory>(attempt_.sets[set].gpu)) return std::nullopt;
    std::vector<std::size_t> nodes = attempt_.built.feasible_for(set);
    for (std::size_t& bin : nodes) bin = attempt_.built.nodes[bin];
    return share_shortage(context_, attempt_.sets[set], attempt_.choice_of(set), problem_.groups[set].pods, nodes);
  }

  [[nodiscard]] Limit nothing_offered(Index set) const {
    using Kind = cause::NotOffered::Kind;
    const PodSet& pods = attempt_.sets[set];
    const bool mix = context_.options.mode == GpuMode::mix;
    std::set<std::string> advertised;
    const Unit* largest = nullptr;
    const auto consider = [&](const Unit& unit) {
      if (unit.memory && (largest == nullptr || unit.memory > largest->memory)) largest = &unit;
    };
    Unit card{.kind = UnitKind::whole};  // the largest behind units of unknown size
    std::set<std::string> sizes;
    bool has_gpus = false;
    for (const Index bin : attempt_.built.feasible_for(set)) {
      const NodeState& here = node(bin);
      has_gpus = has_gpus || here.has_gpus();
      if (problem_.bins[bin].cutter != packing::nowhere)
        std::ranges::for_each(context_.cluster.cuttable_slices(here), consider);
      for (const auto& [resource, unit] : here.units) {
        advertised.insert(fmt::format("{} ({})", resource, here.is_changing ? "being recut" : to_string(unit.kind)));
        sizes.insert(fmt::format("{} units of {}", to_string(unit.kind),
                                 unit.memory ? to_string(*unit.memory) : "unknown size"));
        if (!mix || unit.kind == UnitKind::mig) consider(unit);
        if (!mix && !unit.memory && here.cards.memory > card.memory) {
          card.memory = here.cards.memory;
          consider(card);
        }
      }
    }
    if (pods.has_claim() && !context_.cluster.shared_devices().empty()) has_gpus = true;
    if (!has_gpus) return cause::NotOffered{Kind::no_node, {.units = pods.wants_gpu() ? 1 : 0}};
    if (pods.has_claim()) return cause::NotOffered{Kind::no_matching_device, pods.wanted()};
    if (!pods.limit_claim.requests.empty() && advertised.empty())
      return cause::NotOffered{Kind::no_matching_device,
                               {pods.limit_claim.requests[0][0].device_class, pods.units(), true}};
    if (const auto* whole = std::get_if<WholeDevices>(&pods.gpu); whole != nullptr && whole->least_memory.value > 0)
      return cause::NotOffered{Kind::small_cards, pods.wanted(), {sizes.begin(), sizes.end()}, whole->least_memory};
    const auto* memory = std::get_if<GpuMemory>(&pods.gpu);
    if (memory != nullptr && largest != nullptr && largest->memory < memory->size)
      return cause::MemoryTooLarge{memory->size,
                                   largest->profile.empty() ? std::string(to_string(largest->kind)) : largest->profile,
                                   *largest->memory};
    if (memory != nullptr && mix) return cause::NoNodeToCut{memory->size};
    return cause::NotOffered{
        Kind::other_resources, wanted(set, attempt_.option_of(set)), {advertised.begin(), advertised.end()}};
  }

  // Pods that the option's bins could hold if only these of their uses counted, and at most `each` a bin.
  [[nodiscard]] std::int64_t room_with(Index option, const std::vector<packing::Use>& uses, std::int64_t each) const {
    const packing::Problem narrowed{.resources = problem_.resources,
                                    .card_resource = problem_.card_resource,
                                    .cutters = problem_.cutters,
                                    .bins = problem_.bins,
                                    .ways = problem_.ways,
                                    .groups = {{.pods = each, .uses = uses}}};
    const packing::State state(narrowed);
    std::int64_t room = 0;
    for (const packing::Offer& offer : problem_.options[option]) room += state.room(0, offer, each);
    return room;
  }

  [[nodiscard]] std::vector<std::int64_t> free_under(Index option,
                                                     const std::function<std::int64_t(Index bin)>& free_on) const {
    std::vector<std::int64_t> free;
    for (const packing::Offer& offer : problem_.options[option])
      free.push_back(std::min(free_on(offer.bin), packing::plenty >> 16));
    std::ranges::sort(free, std::greater<>());
    return free;
  }

  // Claims and stocks are pod rules to the solver.
  [[nodiscard]] std::optional<Limit> by_what_nodes_share(Index set, std::int64_t pods, std::int64_t room) const {
    const rules::BuiltProblem& built = attempt_.built;
    if (attempt_.sets[set].has_pod_rules()) return std::nullopt;
    if (!attempt_.sets[set].shared_claims.empty() && !built.shared_claim_counts.empty())
      return cause::UnderPodRules{.shared_claim = true};
    for (const packing::PodRule& rule : problem_.groups[set].rules) {
      if (const auto lack = built.lacks_by_count.find(rule.count); lack != built.lacks_by_count.end())
        return cause::TooFewNodesWith{lack->second, pods, room};
    }
    return std::nullopt;
  }

  // Of a node that has the pods' GPUs.
  [[nodiscard]] std::optional<obstacle::Lacks> other_devices_lacking(const PodSet& pods) const {
    if (pods.claim.requests.size() + pods.limit_claim.requests.size() < 2 && pods.side_claim.requests.empty())
      return std::nullopt;
    for (const rules::NodeFit& fit : fits_of(context_, pods, attempt_.built.nodes, rules::Rule::Stage::room)) {
      const auto* lack = fit.find<obstacle::Lacks>();
      if (fit.is_open() && fit.gpus.lacking == 0 && lack != nullptr && lack->what == obstacle::Lacks::What::devices)
        return *lack;
    }
    return std::nullopt;
  }

  [[nodiscard]] Limit alone(Index set, std::int64_t room) const {
    const packing::Group& group = problem_.groups[set];
    const PodSet& pods = attempt_.sets[set];
    const auto room_under = [&](Index one) { return room_with(one, {}, group.pods); };
    Index option = *std::ranges::max_element(group.options, {}, room_under);
    if (room_under(option) < group.pods) {
      const auto plain = attempt_.built.without_side_claim.find(option);
      const bool has_side_claim = plain != attempt_.built.without_side_claim.end();
      const auto lack = has_side_claim || room == 0 ? other_devices_lacking(pods) : std::nullopt;
      if (has_side_claim) option = plain->second;
      if (has_side_claim ? room_under(option) >= group.pods : lack.has_value()) {
        return cause::TooFewNodesWith{
            lack ? *lack : obstacle::Lacks{.name = pods.side_claim.requests.front().front().device_class}, group.pods,
            room};
      }
    }
    if (problem_.options[option].empty()) return nothing_offered(set);
    if (attempt_.sets[set].demand->per_node && room_with(option, {}, 1) < group.pods)
      return cause::DaemonSetShort{group.pods, room};
    if (const std::int64_t by_gpu = room_with(option, {}, group.pods); by_gpu < group.pods) {
      const cause::Wanted gpus = wanted(set, option);
      return cause::TooFewGpus{gpus, group.pods, by_gpu,
                               gpus.units > 1
                                   ? free_under(option, [&](Index bin) { return node(bin).left(gpus.resource); })
                                   : std::vector<std::int64_t>{}};
    }
    std::vector<std::int64_t> rooms;
    for (const packing::Use& use : group.uses) rooms.push_back(room_with(option, {use}, group.pods));
    const auto least = std::ranges::min_element(rooms);
    const packing::Use& scarcest = group.uses[static_cast<Index>(least - rooms.begin())];
    const auto lack = attempt_.built.lacks_by_resource.find(scarcest.resource);
    if (lack != attempt_.built.lacks_by_resource.end()) return cause::TooFewNodesWith{lack->second, group.pods, room};
    return cause::TooLittle{attempt_.built.resources[scarcest.resource],
                            scarcest.amount,
                            group.pods,
                            room,
                            free_under(option, [&](Index bin) { return problem_.bins[bin].free[scarcest.resource]; }),
                            *least < group.pods};
  }

  [[nodiscard]] Limit together(const Shortfall& shortfall) const {
    using Count = cause::TooMuchTogether::Count;
    // Displaced pods are a set each, and many have one owner.
    std::set<const ObjectRef*, bool (*)(const ObjectRef*, const ObjectRef*)> named(
        [](const ObjectRef* a, const ObjectRef* b) { return *a < *b; });
    std::vector<std::string> others;
    for (const Index set : shortfall.groups) {
      const PodSet& pods = attempt_.sets[set];
      const bool is_new =
          named.insert(&pods.demand->workload).second || (!pods.demand->role.empty() && !pods.continues);
      if (is_new && set != shortfall.groups.front()) others.push_back(display_name(*pods.demand));
    }
    const Count count = shortfall.kind == Shortfall::Kind::cards   ? Count::cards
                        : shortfall.kind == Shortfall::Kind::total ? Count::total
                                                                   : Count::blocks;
    return cause::TooMuchTogether{
        count,          attempt_.built.resources[shortfall.resource], others, shortfall.needed, shortfall.available,
        shortfall.block};
  }

  [[nodiscard]] Limit under_rules(const Shortfall& shortfall) const {
    using Kind = packing::PodRule::Kind;
    if (auto shared = by_what_nodes_share(shortfall.groups.front(), shortfall.needed, shortfall.available))
      return *std::move(shared);
    const auto has = [&](Kind kind) {
      return std::ranges::count(problem_.groups[shortfall.groups.front()].rules, kind, &packing::PodRule::kind) > 0;
    };
    return cause::UnderPodRules{shortfall.needed, shortfall.available, has(Kind::join), has(Kind::avoid),
                                has(Kind::spread)};
  }

  const Context& context_;
  const Attempt& attempt_;
  const packing::Problem& problem_;
};

}  // namespace

void explain_failure(const Context& context, const Attempt& attempt, const std::vector<Exclusion>& excluded,
                     Findings& findings) {
  constexpr std::size_t most_reasons = 50;
  const Shortages shortages(context, attempt);
  const auto say = [&](Index set, Limit limit) {
    const PodSet& pods = attempt.sets[set];
    const bool by_memory = std::holds_alternative<GpuMemory>(pods.gpu);
    cause::NoRoom cause{.limit = std::move(limit),
                        .has_claims = pods.has_claim(),
                        .from_flow = pods.demand->from_flow,
                        .could_share_cards = by_memory && context.options.mode == GpuMode::exclusive,
                        .batch = pods.demand->batch};
    if (!std::holds_alternative<cause::UnderPodRules>(cause.limit)) {
      cause.barred = shortages.barred_nodes(pods);
      cause.node_selector = pods.spec.node_selector;
      for (const Exclusion& node : by_memory ? excluded : std::vector<Exclusion>{})
        cause.not_recut.emplace_back(node.node, node.reason);
    }
    findings.add(*pods.demand, std::move(cause));
  };

  const std::vector<Shortfall>& shortfalls = attempt.solution.shortfalls;
  if (attempt.no_domain && attempt.refuted()) {
    const auto& [set, no_domain] = *attempt.no_domain;
    // Unless no node at all takes one of its pods, which has a better reason.
    const auto has_no_node = [](const Shortfall& one) {
      return one.kind == Shortfall::Kind::alone && one.available == 0;
    };
    if (no_domain.domains == 0 || std::ranges::none_of(shortfalls, has_no_node))
      return findings.add(*attempt.sets[set].demand, no_domain);
  }
  for (std::size_t i = 0; i < std::min(shortfalls.size(), most_reasons); ++i)
    say(shortfalls[i].groups.front(), shortages.limit_of(shortfalls[i]));
  if (!shortfalls.empty()) return;
  const Index set = attempt.first_left_over();
  if (attempt.refuted()) return say(set, shortages.no_arrangement(set));
  findings.add(*attempt.sets[set].demand, cause::SearchCutShort{attempt.solution.packing.unplaced});
}

}  // namespace gpupool::planning
