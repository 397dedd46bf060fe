#include "cluster/card_account.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "base/text.hpp"
#include "cluster/layers/layer.hpp"

namespace gpupool {
namespace {

using Basis = CardGrant::Basis;
using CardLimit = obstacle::CardsFull::Limit;

void add_amounts(CardAmounts& sum, const CardAmounts& more) {
  sum = {sum.memory + more.memory, sum.cores + more.cores, sum.slots + more.slots, sum.positions | more.positions};
}

bool may_have_card(const CardAsk& ask, const SharedCard& card) {
  const auto names_its_type = [&](const std::string& type) {
    return contains(lower_case(card.product), lower_case(type));
  };
  return (ask.types.empty() || std::ranges::any_of(ask.types, names_its_type)) &&
         std::ranges::none_of(ask.not_types, names_its_type) &&
         (ask.ids.empty() || std::ranges::count(ask.ids, card.id) > 0) &&
         std::ranges::count(ask.not_ids, card.id) == 0 && (ask.modes.empty() || contains(ask.modes, card.mode));
}

std::optional<CardLimit> first_lack(const CardAmounts& total, const CardAmounts& used, const CardAmounts& take,
                                    bool needs_a_core) {
  if (take.memory > total.memory - used.memory) return CardLimit::memory;
  if (take.cores > total.cores - used.cores || (needs_a_core && total.cores > 0 && used.cores >= total.cores))
    return CardLimit::cores;
  if (take.slots > total.slots - used.slots) return take.slots > 1 ? CardLimit::company : CardLimit::slots;
  return std::nullopt;
}

// Tries the cards in the given order, one share after the other.
class WaySearch {
 public:
  using Visit = std::function<bool(std::span<const CardTake>)>;

  WaySearch(const CardAccount& account, const CardAsk& ask, std::vector<std::size_t> order, const Visit& visit)
      : account_(account), ask_(ask), order_(std::move(order)), visit_(visit) {
    used_.reserve(account.cards.size());
    for (const SharedCard& card : account.cards) used_.push_back(card.used);
  }

  bool run() { return go_on(0, 0, 0); }

 private:
  // The share at `index` has `got` cards so far, all before `from` in the order.
  bool go_on(std::size_t index, std::int64_t got, std::size_t from) {
    if (index == ask_.shares.size()) return visit_(takes_);
    const CardShare& share = ask_.shares[index];
    if (got == share.cards) return go_on(index + 1, 0, 0);
    std::vector<std::pair<std::size_t, std::vector<CardAmounts>>> open;
    for (std::size_t at = from; at < order_.size(); ++at) {
      const std::size_t card = order_[at];
      if (ask_.one_numa && got > 0 && account_.cards[card].numa != account_.cards[takes_.back().card].numa) continue;
      if (auto takes = account_.takes_on(card, used_[card], ask_, share); !takes.empty())
        open.emplace_back(at, std::move(takes));
    }
    for (std::size_t i = 0; std::ssize(open) - static_cast<std::int64_t>(i) >= share.cards - got; ++i) {
      const std::size_t card = order_[open[i].first];
      const CardAmounts before = used_[card];
      for (const CardAmounts& take : open[i].second) {
        add_amounts(used_[card], take);
        takes_.push_back({card, take});
        if (--steps_ < 0 || !go_on(index, got + 1, open[i].first + 1)) return false;
        takes_.pop_back();
        used_[card] = before;
      }
    }
    return true;
  }

  const CardAccount& account_;
  const CardAsk& ask_;
  std::vector<std::size_t> order_;
  const Visit& visit_;
  std::vector<CardAmounts> used_;
  std::vector<CardTake> takes_;
  int steps_ = 20'000;
};

std::vector<std::size_t> in_listed_order(const CardAccount& account) {
  std::vector<std::size_t> order(account.cards.size());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

}  // namespace

CardAmounts SharedCard::left() const {
  const auto rest = [](std::int64_t all, std::int64_t gone) { return std::max<std::int64_t>(all - gone, 0); };
  return {rest(total.memory, used.memory), rest(total.cores, used.cores), rest(total.slots, used.slots),
          total.positions & ~used.positions};
}

void CardAccount::add_cards(std::int64_t count, std::optional<Mebibytes> size, std::int64_t cores) {
  constexpr std::int64_t most_cards = 256;
  if (count > most_cards) {
    unreadable = "it advertises more cards than a machine has";
    return;
  }
  const SharedCard card{.total = {size ? size->value : 100, cores, unlimited_slots}, .has_size = size.has_value()};
  cards.assign(static_cast<std::size_t>(std::max<std::int64_t>(count, 0)), card);
}

std::optional<std::size_t> CardAccount::card_called(const std::string& id) {
  if (const auto named = std::ranges::find(cards, id, &SharedCard::id); named != cards.end())
    return static_cast<std::size_t>(named - cards.begin());
  for (std::size_t card = 0; card < cards.size(); ++card) {
    if (std::ranges::any_of(grants, [&](const CardGrant& grant) { return grant.take.card == card; })) continue;
    cards[card].id = id;
    return card;
  }
  return std::nullopt;
}

void CardAccount::add_unplaced(const Pod& pod, CardAsk ask) { unplaced_.emplace_back(&pod, std::move(ask)); }

CardAmounts CardAccount::amounts_of(const SharedCard& card, const CardShare& share) const {
  if (!share.profile.empty()) {
    const MigProfile* profile = model != nullptr ? find_profile(*model, share.profile) : nullptr;
    return {.memory = profile != nullptr ? profile->usable.value : 0, .slots = 1};
  }
  const bool is_alone = share.is_exclusive || (share.cores == 100 && card.total.cores == 100);
  return {share.mebibytes > 0 ? share.mebibytes * memory_factor : card.total.memory * share.millionths / all_millionths,
          share.is_exclusive && share.millionths == all_millionths ? card.total.cores : share.cores,
          is_alone ? std::max<std::int64_t>(card.total.slots, 1) : 1, card.total.positions};
}

void CardAccount::infer(const Pod& pod, const CardShare& share) {
  std::vector<std::size_t> possible = in_listed_order(*this);
  const auto narrow_to = [&](const auto& test) {
    if (std::ranges::count_if(possible, test) >= share.cards) std::erase_if(possible, std::not_fn(test));
  };
  const bool takes_whole = share.millionths == all_millionths;
  narrow_to([&](std::size_t card) {
    return takes_whole != std::ranges::any_of(grants, [&](const CardGrant& grant) {
             return grant.take.card == card && grant.basis == Basis::reservation;
           });
  });
  narrow_to([&](std::size_t card) {
    return !first_lack(cards[card].total, cards[card].used, amounts_of(cards[card], share), false);
  });
  std::ranges::stable_sort(
      possible, {}, [&](std::size_t card) { return std::pair(cards[card].is_in_doubt, -cards[card].left().memory); });
  const bool is_certain = share.profile.empty() && (takes_whole || std::ssize(possible) <= share.cards);
  possible.resize(std::min(possible.size(), static_cast<std::size_t>(share.cards)));
  for (const std::size_t card : possible) {
    const CardAmounts amounts = amounts_of(cards[card], share);
    grants.push_back({&pod, {card, amounts}, is_certain ? Basis::inferred : Basis::guessed});
    if (is_certain) add_amounts(cards[card].used, amounts);
    cards[card].is_in_doubt = cards[card].is_in_doubt || !is_certain;
  }
}

void CardAccount::settle() {
  std::erase_if(grants,
                [](const CardGrant& one) { return one.basis == Basis::inferred || one.basis == Basis::guessed; });
  for (SharedCard& card : cards) {
    card.used = {};
    card.is_in_doubt = card.is_opaque || !unreadable.empty();
  }
  for (const CardGrant& grant : grants) add_amounts(cards[grant.take.card].used, grant.take.amounts);
  for (const bool whole : {true, false}) {
    for (const auto& [pod, ask] : unplaced_) {
      for (const CardShare& share : ask.shares) {
        if ((share.millionths == all_millionths) == whole) infer(*pod, share);
      }
    }
  }
  // Until the layer deletes it, a reservation that nobody shares keeps its card from everybody.
  for (const CardGrant& grant : grants) {
    SharedCard& card = cards[grant.take.card];
    if (grant.basis == Basis::reservation && card.used.slots == 0 && !card.is_in_doubt) card.used = card.total;
  }
}

std::vector<const Pod*> CardAccount::release(const Pod& pod) {
  std::vector<std::size_t> left;
  std::erase_if(grants, [&](const CardGrant& grant) {
    if (grant.pod == &pod && grant.basis != Basis::guessed) left.push_back(grant.take.card);
    return grant.pod == &pod;
  });
  std::erase_if(unplaced_, [&](const auto& holder) { return holder.first == &pod; });
  std::vector<const Pod*> reservations;
  for (const CardGrant& grant : grants) {
    const auto shares_it = [&](const CardGrant& other) {
      return other.basis == Basis::guessed || (other.take.card == grant.take.card && other.basis != Basis::reservation);
    };
    if (grant.basis == Basis::reservation && std::ranges::count(left, grant.take.card) > 0 &&
        std::ranges::none_of(grants, shares_it))
      reservations.push_back(grant.pod);
  }
  std::erase_if(grants, [&](const CardGrant& grant) { return std::ranges::count(reservations, grant.pod) > 0; });
  settle();
  return reservations;
}

void CardAccount::place(const Pod& pod, const CardAsk& ask) {
  // A lone share goes where it leaves least. A pod of several cards needs others with room, so it takes the emptiest.
  const bool spans = std::ranges::any_of(ask.shares, [](const CardShare& share) { return share.cards > 1; });
  std::vector<std::size_t> order = in_listed_order(*this);
  if (model == nullptr) {
    std::ranges::stable_sort(order, {}, [&](std::size_t card) { return cards[card].left().memory * (spans ? -1 : 1); });
  }
  std::vector<CardTake> way;
  const WaySearch::Visit keep = [&](std::span<const CardTake> takes) {
    way.assign(takes.begin(), takes.end());
    return false;
  };
  WaySearch(*this, ask, std::move(order), keep).run();
  for (const CardTake& take : way) {
    grants.push_back({&pod, take});
    add_amounts(cards[take.card].used, take.amounts);
  }
  if (!way.empty()) return;
  ++forced;
  for (const CardShare& share : ask.shares) infer(pod, share);
  add_unplaced(pod, ask);
}

std::vector<CardAmounts> CardAccount::takes_on(std::size_t card, const CardAmounts& used, const CardAsk& ask,
                                               const CardShare& share) const {
  const SharedCard& it = cards[card];
  CardAmounts take = amounts_of(it, share);
  if (!it.is_open() || !may_have_card(ask, it) || first_lack(it.total, used, take, share.needs_a_core)) return {};
  if (share.profile.empty()) return {take};
  const MigProfile* profile = model != nullptr ? find_profile(*model, share.profile) : nullptr;
  if (profile == nullptr) return {};
  std::vector<CardAmounts> takes;
  for (const int start : profile->placement_starts) {
    take.positions = ((1U << profile->placement_size) - 1) << start;
    if ((take.positions & used.positions) == 0) takes.push_back(take);
  }
  return takes;
}

std::int64_t CardAccount::places_on(std::size_t card, const CardAsk& ask, const CardShare& share) const {
  CardAmounts used = cards[card].used;
  std::vector<CardAmounts> takes = takes_on(card, used, ask, share);
  std::int64_t places = 0;
  for (; !share.profile.empty() && !takes.empty(); takes = takes_on(card, used, ask, share), ++places)
    add_amounts(used, takes.front());
  if (takes.empty()) return places;
  const CardAmounts left = cards[card].left();
  const CardAmounts& take = takes.front();
  places = left.slots / take.slots;
  if (take.memory > 0) places = std::min(places, left.memory / take.memory);
  return take.cores > 0 ? std::min(places, left.cores / take.cores) : places;
}

bool CardAccount::for_each_way(const CardAsk& ask, const std::function<bool(std::span<const CardTake>)>& visit) const {
  return WaySearch(*this, ask, in_listed_order(*this), visit).run();
}

bool CardAccount::has_room(const CardAsk& ask) const {
  bool found = false;
  for_each_way(ask, [&](std::span<const CardTake>) { return !(found = true); });
  return found;
}

bool CardAccount::might_have_room(const CardAsk& ask) const {
  if (!unreadable.empty()) return true;
  if (std::ranges::none_of(cards, &SharedCard::is_in_doubt)) return false;
  CardAccount at_best = *this;
  std::int64_t memory = 0;
  for (SharedCard& card : at_best.cards) {
    card.is_in_doubt = false;
    memory += card.left().memory;
  }
  for (const CardGrant& grant : grants) memory -= grant.basis == Basis::guessed ? grant.take.amounts.memory : 0;
  // One card that is cut with MIG can serve several devices of a pod.
  CardAsk least = ask;
  if (std::ranges::any_of(cards, &SharedCard::is_opaque)) {
    for (CardShare& share : least.shares) share.cards = 1;
  }
  bool found = false;
  at_best.for_each_way(least, [&](std::span<const CardTake> takes) {
    std::int64_t needed = 0;
    for (const CardTake& take : takes) needed += take.amounts.memory;
    return !(found = needed <= memory);
  });
  return found;
}

obstacle::CardsFull CardAccount::lack_for(const CardAsk& ask) const {
  const auto open_to = [&](const CardShare& share) {
    return std::ranges::count_if(in_listed_order(*this),
                                 [&](std::size_t card) { return places_on(card, ask, share) > 0; });
  };
  const auto worst =
      std::ranges::min_element(ask.shares, {}, [&](const CardShare& one) { return open_to(one) - one.cards; });
  obstacle::CardsFull lack{.layer = layer->name, .share = *worst, .open = open_to(*worst), .cards = std::ssize(cards)};
  lack.share.mebibytes *= memory_factor;
  CardAccount emptied{*this};
  for (SharedCard& card : emptied.cards) {
    card.used = {};
    card.is_in_doubt = false;
    card.is_usable = true;
  }
  lack.is_too_large = unreadable.empty() && !emptied.has_room(ask);
  if (might_have_room(ask)) {
    lack.limit = CardLimit::unknown;
  } else if (lack.open >= worst->cards) {
    lack.limit = CardLimit::together;
  } else if (lack.cards < worst->cards) {
    lack.limit = CardLimit::count;
  } else {
    // Of the cards that cannot serve it, the one that comes nearest.
    const auto nearness = [&](std::size_t card) {
      const SharedCard& it = cards[card];
      return std::tuple(places_on(card, ask, *worst) == 0, may_have_card(ask, it), it.is_usable, it.left().memory);
    };
    const SharedCard& card = cards[std::ranges::max(in_listed_order(*this), {}, nearness)];
    const auto short_of = first_lack(card.total, card.used, amounts_of(card, *worst), worst->needs_a_core);
    lack.limit = !may_have_card(ask, card) ? CardLimit::choice
                 : !card.is_usable         ? CardLimit::health
                 : !worst->profile.empty() ? CardLimit::position
                                           : short_of.value_or(CardLimit::company);
    lack.left = lack.limit == CardLimit::cores ? card.left().cores : card.left().memory;
    lack.has_size = card.has_size;
  }
  return lack;
}

}  // namespace gpupool
