// Shared cards as a part of the packing problem.
//
// In general each card's memory, cores and slots are resources of its node, and a pod has a way for each set of cards
// that could serve it. That is exact, and hard to search. Where it cannot matter which cards a pod gets, the node has
// one resource instead: the places that are left.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "rules/card_shares.hpp"

namespace gpupool::rules {
namespace {

// An option of some sets that ask the same of a layer.
struct ShareOption {
  Index set = 0;
  Index plain = 0;
  packing::Option offers;
  std::string unknown_node;
  bool is_cut_short = false;
};

class CardOptions {
 public:
  explicit CardOptions(ProblemBuilder& builder) : builder_(builder), problem_(builder.built.problem) {}

  void add() {
    std::vector<std::vector<Index>> by_set(builder_.sets.size());
    for (Index set = 0; set < builder_.sets.size(); ++set) {
      for (const Index plain : builder_.group(set).options) by_set[set].push_back(option_for(set, plain));
    }
    for (Index bin = 0; bin < builder_.scope.nodes.size(); ++bin) add_offers(bin);

    std::vector<Index> numbers;
    numbers.reserve(options_.size());
    for (ShareOption& option : options_) {
      const bool is_plain = option.offers == problem_.options[option.plain];
      numbers.push_back(is_plain ? option.plain
                                 : builder_.add_option(builder_.built.choices[option.plain], std::move(option.offers)));
    }
    for (Index set = 0; set < by_set.size(); ++set) {
      for (Index at = 0; at < by_set[set].size(); ++at) {
        if (by_set[set][at] == packing::nowhere) continue;
        builder_.group(set).options[at] = numbers[by_set[set][at]];
        add_doubts(set, options_[by_set[set][at]]);
      }
    }
  }

 private:
  static constexpr std::size_t most_ways = 512;
  // A pod that asks for no cores takes one such part, since it gets no card whose cores are all given out.
  static constexpr std::int64_t parts_of_a_percent = 1000;

  // One distinct ask on the node at hand.
  struct Asker {
    CardAsk ask;
    std::vector<ShareOption*> options;
    std::vector<std::int64_t> places;  // by card, for its first share
  };

  Index option_for(Index set, Index plain) {
    const PodSet& pods = builder_.sets[set];
    if (pods.card_layer == nullptr && builder_.built.choices[plain].units == 0) return packing::nowhere;
    std::vector<Index>& alike = by_plain_[plain];
    const auto known = std::ranges::find_if(alike, [&](Index option) {
      const PodSet& other = builder_.sets[options_[option].set];
      return other.card_layer == pods.card_layer && other.card_request == pods.card_request;
    });
    if (known != alike.end()) return *known;
    options_.push_back({set, plain});
    return alike.emplace_back(options_.size() - 1);
  }

  void add_doubts(Index set, const ShareOption& option) {
    const PodSet& pods = builder_.sets[set];
    if (pods.origin == PodSet::Origin::rival || builder_.group(set).pods == 0) return;
    if (!option.unknown_node.empty()) builder_.built.unknown_cards[set] = option.unknown_node;
    if (option.is_cut_short) {
      builder_.findings.add(*pods.demand, cause::NotModelled{cause::NotModelled::What::too_many_device_sets});
    }
  }

  // Cards that may be cut are not also shared.
  [[nodiscard]] std::shared_ptr<const CardAccount> account_at(Index bin) const {
    const NodeState& node = builder_.node(bin);
    if (node.account || problem_.bins[bin].cutter != packing::nowhere) return node.account;
    for (const ShareOption& option : options_) {
      const CardLayer* needed = builder_.sets[option.set].card_layer;
      if (needed != nullptr && needed->manages == nullptr && !offers_at(problem_.options[option.plain], bin).empty())
        return account_for(needed, node);
    }
    return nullptr;
  }

  void add_offers(Index bin) {
    const NodeState& node = builder_.node(bin);
    const auto account = account_at(bin);
    std::vector<Asker> askers;
    for (ShareOption& option : options_) {
      const std::span<const packing::Offer> plain = offers_at(problem_.options[option.plain], bin);
      const PodSet& pods = builder_.sets[option.set];
      if (plain.empty()) continue;
      if (pods.card_layer != nullptr && (!account || account->layer != pods.card_layer)) {
        if (!account && account_for(pods.card_layer, node)) option.unknown_node = node.name();
        continue;
      }
      const Choice& choice = builder_.built.choices[option.plain];
      CardAsk ask = account ? ask_under(*account->layer, pods, choice.resource, choice.units) : CardAsk{};
      if (ask.shares.empty()) {
        option.offers.insert(option.offers.end(), plain.begin(), plain.end());
        continue;
      }
      if (option.unknown_node.empty() && account->might_have_room(ask)) option.unknown_node = node.name();
      if (!account->has_room(ask)) continue;
      auto same = std::ranges::find(askers, ask, &Asker::ask);
      if (same == askers.end()) same = askers.insert(same, {std::move(ask)});
      same->options.push_back(&option);
    }
    std::int64_t smallest = most_of_a_card;
    for (Asker& asker : askers) {
      for (const SharedCard& card : account->cards)
        smallest = std::clamp<std::int64_t>(account->amounts_of(card, asker.ask.shares.front()).memory, 1, smallest);
      for (std::size_t card = 0; card < account->cards.size(); ++card)
        asker.places.push_back(account->places_on(card, asker.ask, asker.ask.shares.front()));
    }
    const bool is_pooled = !askers.empty() && any_card_will_do(*account, askers);
    for (const Asker& asker : askers)
      offer(bin, asker, is_pooled ? std::vector{pooled_way(bin, asker)} : ways_by_card(bin, *account, asker, smallest));
  }

  // All ask for the same on one card each, or no two of them could share a card and all want the same cards.
  [[nodiscard]] static bool any_card_will_do(const CardAccount& account, const std::vector<Asker>& askers) {
    const auto is_simple = [](const Asker& one) { return one.ask.shares.size() == 1 && !one.ask.one_numa; };
    if (!std::ranges::all_of(askers, is_simple)) return false;
    if (askers.size() == 1) return askers[0].ask.shares[0].cards == 1 || std::ranges::max(askers[0].places) == 1;
    return std::ranges::all_of(askers, [&](const Asker& asker) {
      for (std::size_t card = 0; card < account.cards.size(); ++card) {
        const SharedCard& it = account.cards[card];
        for (const CardAmounts& take : account.takes_on(card, it.used, asker.ask, asker.ask.shares[0])) {
          if (take.memory * 2 <= it.left().memory) return false;
        }
      }
      return asker.places == askers[0].places;
    });
  }

  packing::Use use_of(Index bin, const std::string& name, std::int64_t left, std::int64_t amount) {
    const Index resource = builder_.own_resource(name, cause::Resource::Kind::card_part);
    builder_.set(bin, resource, left);
    return {resource, amount};
  }

  packing::Way pooled_way(Index bin, const Asker& asker) {
    const std::int64_t places = std::accumulate(asker.places.begin(), asker.places.end(), std::int64_t{0});
    return {.uses = {use_of(bin, "places on shared cards", places, asker.ask.shares[0].cards)}};
  }

  // Each pod has distinct cards, so none gives more places than there are pods.
  [[nodiscard]] static std::int64_t most_pods(const Asker& asker) {
    const std::int64_t cards = asker.ask.shares[0].cards;
    std::int64_t pods = std::accumulate(asker.places.begin(), asker.places.end(), std::int64_t{0}) / cards;
    for (std::int64_t before = pods + 1; pods < before;) {
      std::int64_t places = 0;
      for (const std::int64_t on_one : asker.places) places += std::min(on_one, pods);
      before = std::exchange(pods, places / cards);
    }
    return pods;
  }

  // `block` is about the least memory that any pod there asks of a card.
  std::vector<packing::Way> ways_by_card(Index bin, const CardAccount& account, const Asker& asker,
                                         std::int64_t block) {
    const bool needs_a_core = asker.ask.shares[0].needs_a_core;
    std::int64_t all_memory = 0;
    std::int64_t all_blocks = 0;
    for (const SharedCard& card : account.cards) {
      all_memory += card.is_open() ? card.left().memory : 0;
      all_blocks += card.is_open() ? card.left().memory / block : 0;
    }
    std::set<std::vector<packing::Use>> seen;
    std::vector<packing::Way> ways;
    const bool tried_all = account.for_each_way(asker.ask, [&](std::span<const CardTake> takes) {
      std::map<Index, std::int64_t> amounts;
      const auto take = [&](const std::string& name, std::int64_t left, std::int64_t amount) {
        if (amount > 0) amounts[use_of(bin, name, left, amount).resource] += amount;
      };
      for (const auto& [card, taken] : takes) {
        const CardAmounts left = account.cards[card].left();
        take(fmt::format("MiB of card {}", card), left.memory, taken.memory);
        take(fmt::format("cores of card {}", card), left.cores * parts_of_a_percent,
             taken.cores == 0 && needs_a_core && left.cores > 0 ? 1 : taken.cores * parts_of_a_percent);
        take(fmt::format("slots of card {}", card), left.slots, taken.slots);
        for (unsigned position = 0; (taken.positions >> position) != 0; ++position) {
          take(fmt::format("slice {} of card {}", position, card), (left.positions >> position) & 1U,
               (taken.positions >> position) & 1U);
        }
        // These three follow from the rest. They let a count show that there is no room.
        take("GPU memory (MiB) on shared cards", all_memory, taken.memory);
        take("the places of the smallest share on shared cards", all_blocks, taken.memory / block);
      }
      if (asker.ask.shares[0].cards > 1)
        take(fmt::format("places for pods of the kind {}", asker.options[0] - options_.data() + 1), most_pods(asker),
             1);
      // The slicer takes the first place that is free.
      packing::Way way{.rank = account.model != nullptr ? ways.size() : 0};
      for (const auto& [resource, amount] : amounts) way.uses.push_back({resource, amount});
      if (seen.insert(way.uses).second) ways.push_back(std::move(way));
      return ways.size() <= most_ways;
    });
    for (ShareOption* option : asker.options) option->is_cut_short = option->is_cut_short || !tried_all;
    return ways;
  }

  void offer(Index bin, const Asker& asker, const std::vector<packing::Way>& on_cards) {
    for (ShareOption* option : asker.options) {
      std::set<Index> ways;
      for (const packing::Offer& plain : offers_at(problem_.options[option->plain], bin)) {
        for (const packing::Way& cards : on_cards) {
          packing::Way way = problem_.ways[plain.way];
          way.uses.insert(way.uses.end(), cards.uses.begin(), cards.uses.end());
          way.rank = cards.rank;
          ways.insert(builder_.way(std::move(way)));
        }
      }
      for (const Index way : ways) option->offers.push_back({bin, way});
    }
  }

  ProblemBuilder& builder_;
  const packing::Problem& problem_;
  std::vector<ShareOption> options_;
  std::map<Index, std::vector<Index>> by_plain_;
};

}  // namespace

void add_card_shares(ProblemBuilder& builder) {
  const auto needs_a_layer = [](const PodSet& pods) { return pods.card_layer != nullptr; };
  if (builder.context.cluster.has_layers() || std::ranges::any_of(builder.sets, needs_a_layer))
    CardOptions(builder).add();
}

}  // namespace gpupool::rules
