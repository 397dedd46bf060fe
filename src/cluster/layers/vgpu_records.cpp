#include "cluster/layers/vgpu_records.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "cluster/vendors/evidence.hpp"
#include "doc/value.hpp"

namespace gpupool::vgpu {
namespace {

std::optional<std::int64_t> recorded_amount(std::string_view text) {
  const auto number = parse_integer(trim(text));
  return number && *number >= 0 && *number <= most_of_a_card ? number : std::nullopt;
}

std::optional<bool> recorded_switch(std::string_view text) {
  const std::string word = lower_case(trim(text));
  return word == "true" || word == "false" ? std::optional(word == "true") : std::nullopt;
}

// "id,slots,MiB,cores,type,numa,health,index,mode". Volcano and early HAMi have no cores, no numa and no index.
std::optional<SharedCard> card_in_text(std::string_view record) {
  std::vector<std::string> fields = split(record, ',');
  if (fields.size() < 5) return std::nullopt;
  fields.resize(9);
  std::size_t next = 3;
  const auto take_number = [&] {
    const auto number = parse_integer(trim(fields[next]));
    next += number ? 1 : 0;
    return number;
  };
  const auto slots = recorded_amount(fields[1]);
  const auto memory = recorded_amount(fields[2]);
  const std::int64_t cores = take_number().value_or(100);
  SharedCard card{.id = std::string(trim(fields[0])), .product = fields[next++]};
  card.numa = take_number().value_or(0);
  const auto health = recorded_switch(fields[next++]);
  take_number();
  if (!slots || !memory || !health) return std::nullopt;
  card.total = {*memory, cores, *slots};
  card.mode = trim(fields[next]);
  card.is_usable = *health;
  return card;
}

std::optional<std::vector<SharedCard>> cards_in_text(std::string_view text) {
  std::vector<SharedCard> cards;
  for (const std::string& record : split(text, ':')) {
    if (trim(record).empty()) continue;
    auto card = card_in_text(record);
    if (!card) return std::nullopt;
    cards.push_back(*std::move(card));
  }
  return cards;
}

// Zero and false are left out when it is written.
std::optional<std::vector<SharedCard>> cards_in_json(std::string_view text) try {
  const doc::Stream list = doc::parse_reply(text, "annotation");
  std::vector<SharedCard> cards;
  for (const doc::Value card : list.root().items()) {
    cards.push_back({.id = card["id"].text(),
                     .product = card["type"].text(),
                     .total = {card["devmem"].integer(), card["devcore"].integer(), card["count"].integer()},
                     .numa = card["numa"].integer(),
                     .mode = card["mode"].text(),
                     .is_usable = card["health"].boolean()});
  }
  return cards;
} catch (const Error&) {
  return std::nullopt;
}

bool is_sound(const std::vector<SharedCard>& cards) {
  constexpr std::size_t most_cards = 256;
  std::set<std::string_view> ids;
  const auto in_range = [](std::int64_t amount) { return amount >= 0 && amount <= most_of_a_card; };
  return !cards.empty() && cards.size() <= most_cards && std::ranges::all_of(cards, [&](const SharedCard& card) {
    return !card.id.empty() && ids.insert(card.id).second && in_range(card.total.memory) &&
           in_range(card.total.cores) && in_range(card.total.slots);
  });
}

// Init containers run one after another and before the rest, so a card gives the larger of the two.
CardAmounts peak_of(const CardAmounts& one, const CardAmounts& other) {
  return {std::max(one.memory, other.memory), std::max(one.cores, other.cores), std::max(one.slots, other.slots)};
}

}  // namespace

void read_register(CardAccount& account, const Node& node, std::string_view key) {
  const std::string_view text = trim(value_of(node.annotations, key));
  auto cards = text.starts_with('[') ? cards_in_json(text) : cards_in_text(text);
  if (!cards || !is_sound(*cards)) {
    account.unreadable = node.annotations.contains(key)
                             ? fmt::format("its annotation {} is no list of cards", key)
                             : fmt::format("its pods hold shares, and it has no annotation {}", key);
    return;
  }
  account.cards = *std::move(cards);
  for (SharedCard& card : account.cards) {
    if (card.mode.empty()) card.mode = "hami-core";
    card.is_opaque = card.mode == "mig";
  }
}

Cards described_by(const CardAccount& account) {
  if (account.cards.empty()) return {};
  // The vendor's name used to stand before the driver's name for the card.
  std::string product = account.cards.front().product;
  if (product.starts_with("NVIDIA-") && contains(product, " ")) product.erase(0, 7);
  std::ranges::replace(product, ' ', '-');
  const std::int64_t memory =
      std::ranges::min(account.cards, {}, [](const SharedCard& card) { return card.total.memory; }).total.memory;
  return {.product = product,
          .count = std::ssize(account.cards),
          .memory = memory > 0 ? std::optional(Mebibytes{memory}) : std::nullopt};
}

Unit unit_of(const CardAccount& account, std::int64_t units) {
  const Cards cards = described_by(account);
  Unit unit =
      account.unreadable.empty() ? vendors::even_share(units, cards) : vendors::doubtful_unit(account.unreadable);
  // A unit that is asked for without a size gets all of its card.
  unit.memory = cards.memory;
  return unit;
}

// "id,type,MiB,cores:" for each card of a container, with ";" between containers.
bool read_grants(CardAccount& account, const Pod& pod, std::string_view key) {
  const std::vector<std::string> containers = split(value_of(pod.annotations, key), ';');
  // Releases that leave the init containers out write fewer entries.
  const bool has_inits = containers.size() > pod.spec.containers.size();
  std::map<std::size_t, std::pair<CardAmounts, CardAmounts>> by_card;  // the init containers' peak, and the others' sum
  bool all_registered = true;
  for (std::size_t index = 0; index < containers.size(); ++index) {
    const bool is_init =
        has_inits && index < pod.spec.containers.size() && pod.spec.containers[index].role == Container::Role::init;
    for (const std::string& record : split(containers[index], ':')) {
      const std::vector<std::string> fields = split(trim(record), ',');
      // Early releases write ",,0,0" for a container without a card.
      if (fields.empty() || (fields.size() >= 4 && fields[0].empty())) continue;
      const auto memory = fields.size() >= 4 ? recorded_amount(fields[2]) : std::nullopt;
      const auto cores = fields.size() >= 4 ? recorded_amount(fields[3]) : std::nullopt;
      if (!memory || !cores) {
        account.unreadable =
            fmt::format("the annotation {} of its pod {}/{} is no list of shares", key, pod.ns, pod.name);
        return true;
      }
      // A slice's id is its card's, with its place in brackets.
      const auto card = std::ranges::find(account.cards, fields[0].substr(0, fields[0].find('[')), &SharedCard::id);
      all_registered = all_registered && card != account.cards.end();
      if (card == account.cards.end()) continue;
      auto& [peak, sum] = by_card[static_cast<std::size_t>(card - account.cards.begin())];
      const CardAmounts one{*memory * account.memory_factor, *cores, 1};
      if (is_init) {
        peak = peak_of(peak, one);
      } else {
        sum = {sum.memory + one.memory, sum.cores + one.cores, sum.slots + 1};
      }
    }
  }
  if (!all_registered || by_card.empty()) return false;
  for (const auto& [card, amounts] : by_card)
    account.grants.push_back({&pod, {card, peak_of(amounts.first, amounts.second)}});
  return true;
}

std::vector<std::string> listed_in(const Labels& annotations, std::string_view key) {
  std::vector<std::string> words;
  for (const std::string& word : split(value_of(annotations, key), ',')) {
    if (!trim(word).empty()) words.emplace_back(trim(word));
  }
  return words;
}

}  // namespace gpupool::vgpu
