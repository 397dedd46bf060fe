#include "ask/usage_layers.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "cluster/vendors/evidence.hpp"
#include "rules/card_shares.hpp"

namespace gpupool {
namespace {

using CardState = CardUsage::State;

double ratio_of(std::int64_t part, std::int64_t whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

std::optional<Mebibytes> sized(const SharedCard& card, std::int64_t memory) {
  return card.has_size ? std::optional(Mebibytes{memory}) : std::nullopt;
}

CardState state_of(const SharedCard& card) {
  const CardAmounts left = card.left();
  if (card.is_in_doubt) return CardState::unknown;
  if (!card.is_usable) return CardState::unusable;
  if (card.used == CardAmounts{}) return CardState::free;
  const bool is_full = left.memory == 0 || left.slots == 0 || (card.total.cores > 0 && left.cores == 0) ||
                       (card.total.positions != 0 && left.positions == 0);
  return is_full ? CardState::full : CardState::shared;
}

std::vector<CardUsage> cards_in(const CardAccount& account) {
  std::vector<CardUsage> cards;
  cards.reserve(account.cards.size());
  for (const SharedCard& card : account.cards) {
    cards.push_back({card.id, state_of(card), sized(card, card.total.memory), sized(card, card.used.memory),
                     ratio_of(card.used.memory, card.total.memory), card.total.cores, card.used.cores});
  }
  for (const CardGrant& grant : account.grants) {
    if (grant.basis == CardGrant::Basis::guessed) continue;
    const SharedCard& card = account.cards[grant.take.card];
    const CardAmounts& taken = grant.take.amounts;
    cards[grant.take.card].holders.push_back({grant.pod->ns, grant.pod->name, sized(card, taken.memory),
                                              ratio_of(taken.memory, card.total.memory), taken.cores,
                                              grant.basis == CardGrant::Basis::reservation});
  }
  return cards;
}

// A reservation's card counts for those who share it.
void describe_sharer(Holder& holder, const CardAccount& account) {
  double cards = 0;
  std::int64_t memory = 0;
  bool is_found = false;
  bool is_a_part = false;
  for (const CardGrant& grant : account.grants) {
    if (grant.pod->name != holder.pod || grant.pod->ns != holder.ns) continue;
    const SharedCard& card = account.cards[grant.take.card];
    const CardAmounts& taken = grant.take.amounts;
    const bool is_reservation = grant.basis == CardGrant::Basis::reservation;
    is_found = true;
    is_a_part = is_a_part || (card.has_size && !is_reservation && taken.memory < card.total.memory);
    memory += taken.memory;
    cards += is_reservation && card.used == card.total ? 1 : ratio_of(taken.memory, card.total.memory);
    const bool is_known = is_reservation || grant.basis == CardGrant::Basis::recorded || account.cards.size() == 1;
    if (is_known && !card.id.empty() && std::ranges::count(holder.devices, card.id) == 0)
      holder.devices.push_back(card.id);
  }
  // A slice goes by its name and its compute.
  if (account.model != nullptr) return;
  holder.cards = is_found ? std::optional(cards) : std::nullopt;
  if (is_a_part) holder.memory = {memory};
}

CardTally tally_of(const CardAccount& account, const NodeState& node, bool takes_pods) {
  CardTally tally;
  std::vector<std::int64_t> holders(account.cards.size());
  for (const CardGrant& grant : account.grants) ++holders[grant.take.card];
  for (std::size_t index = 0; index < account.cards.size(); ++index) {
    const SharedCard& card = account.cards[index];
    if (!account.unreadable.empty() ||
        (card.is_in_doubt && account.layer->leaves_whole_cards && card.used.slots == 0)) {
      ++tally.unknown;
    } else if (holders[index] == 0 && (!card.is_usable || (account.layer->leaves_whole_cards && !takes_pods))) {
      ++tally.stranded;
    } else if (account.model != nullptr || card.is_opaque) {
      ++tally.sliced;
    } else if (account.layer->leaves_whole_cards && holders[index] == 0) {
      ++tally.free;
    } else {
      ++(account.layer->leaves_whole_cards && holders[index] == 1 && card.left().memory == 0 ? tally.held
                                                                                             : tally.shared);
    }
  }
  const std::int64_t rest = std::max<std::int64_t>(node.cards.count.value_or(0) - tally.total(), 0);
  (account.unreadable.empty() ? tally.stranded : tally.unknown) += rest;
  tally.uncounted_nodes = tally.total() == 0 ? 1 : 0;
  return tally;
}

void add_account_findings(const CardAccount& account, const std::string& node, std::vector<Finding>& findings) {
  if (!account.unreadable.empty()) {
    findings.push_back({.code = "sharing-unreadable",
                        .severity = Severity::warning,
                        .message = fmt::format("it is not known what {} has left on {}: {}", account.layer->name, node,
                                               account.unreadable),
                        .remedy = "Check the layer's version, and its device plugin on that node.",
                        .subject = node});
    return;
  }
  const auto is_guess = [](const CardGrant& grant) { return grant.basis == CardGrant::Basis::guessed; };
  if (std::ranges::any_of(account.cards, &SharedCard::is_in_doubt)) {
    findings.push_back({.code = "card-unknown",
                        .message = fmt::format("on {}, {}; such a card is not counted as free", node,
                                               std::ranges::any_of(account.grants, is_guess)
                                                   ? "nothing records where on its cards some pods are"
                                                   : "the layer cuts cards with MIG, by tables that are not read"),
                        .subject = node});
  }
  for (const SharedCard& card : account.cards) {
    if (!card.is_usable) {
      findings.push_back({.code = "card-unusable",
                          .severity = Severity::warning,
                          .message = fmt::format("{} has the card {} of {} as unhealthy or cordoned",
                                                 account.layer->name, card.id, node),
                          .remedy = "Check the layer's device plugin on that node.",
                          .subject = node});
    }
    if (card.used.memory <= card.total.memory) continue;
    findings.push_back({.code = "card-overcommitted",
                        .severity = Severity::warning,
                        .message = fmt::format("the pods on a card of {} hold {:.0f}% of its memory", node,
                                               100 * ratio_of(card.used.memory, card.total.memory)),
                        .remedy = "Send every GPU pod of that node through the layer's scheduler.",
                        .subject = node});
  }
}

// A DRA driver's devices that claims take parts of, as HAMi's.
void add_claimed_cards(NodeUsage& usage, const NodeState& node) {
  for (const GpuDevice& gpu : node.devices.devices) {
    const std::int64_t bytes = amount_of(gpu.device->capacity, "memory");
    if (!gpu.device->shareable || bytes <= 0) continue;
    const std::int64_t cores = amount_of(gpu.device->capacity, "cores");
    const auto given = [&](std::int64_t all, const char* name) { return all - amount_of(gpu.capacity_left, name); };
    const SharedCard card{
        .total = {bytes / bytes_per_mebibyte, cores, unlimited_slots},
        .is_usable = gpu.is_usable(),
        .used = {given(bytes, "memory") / bytes_per_mebibyte, given(cores, "cores"), gpu.allocations}};
    CardUsage& view = usage.shared_cards.emplace_back(
        CardUsage{gpu.device->name, state_of(card), sized(card, card.total.memory), sized(card, card.used.memory),
                  ratio_of(card.used.memory, card.total.memory), cores, card.used.cores});
    usage.layer = "dra";
    for (const ResourceClaim* claim : gpu.claims) {
      CardHolder holder{.ns = claim->ns, .pod = claim->reserved_for.empty() ? "" : claim->reserved_for.front()};
      std::int64_t taken = 0;
      for (const AllocatedDevice& held : *claim->allocation) {
        if (held.device != gpu.device->name) continue;
        taken += std::clamp<std::int64_t>(amount_of(held.consumed, "memory"), 0, bytes) / bytes_per_mebibyte;
        holder.cores += std::clamp<std::int64_t>(amount_of(held.consumed, "cores"), 0, most_of_a_card);
      }
      holder.memory = {taken};
      holder.part = ratio_of(taken, card.total.memory);
      view.holders.push_back(std::move(holder));
    }
  }
}

}  // namespace

std::string_view to_string(CardUsage::State state) {
  constexpr std::string_view words[] = {"free", "shared", "full", "unusable", "unknown"};
  return words[static_cast<std::size_t>(state)];
}

void add_shared_cards(NodeUsage& usage, const NodeState& node, std::vector<Finding>& findings) {
  if (!node.account) return add_claimed_cards(usage, node);
  const CardAccount& account = *node.account;
  usage.layer = account.layer->id;
  usage.shared_cards = cards_in(account);
  bool units_are_known = true;
  std::set<std::pair<std::string, std::string>> described;
  for (UsageRow& row : usage.rows) {
    const auto open = row.dra ? std::nullopt : rules::units_on_open_cards(node, row.resource);
    if (!open) continue;
    row.free = std::min(row.free, *open);
    units_are_known = units_are_known && (row.unit.kind != UnitKind::unknown || row.allocatable == 0);
    if (!account.unreadable.empty()) row.unit = vendors::doubtful_unit(account.unreadable);
    for (Holder& holder : row.holders) {
      if (described.emplace(holder.ns, holder.pod).second) describe_sharer(holder, account);
    }
  }
  for (Holder& holder : usage.uncounted) describe_sharer(holder, account);
  if (units_are_known || !account.unreadable.empty())
    usage.cards = tally_of(account, node, usage.takes_pods && !node.is_changing);
  add_account_findings(account, node.name(), findings);
}

}  // namespace gpupool
