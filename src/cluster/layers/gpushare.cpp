// Alibaba's gpushare advertises each GiB of a node's cards as one unit, or each MiB. A pod gets all its units of one
// card, so a node's sum does not say what fits.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "cluster/layers/layer.hpp"
#include "cluster/vendors/evidence.hpp"

namespace gpupool {
namespace gpushare {
namespace {

constexpr std::string_view memory_name = "aliyun.com/gpu-mem";
constexpr std::string_view count_name = "aliyun.com/gpu-count";
constexpr std::string_view card_annotation = "ALIYUN_COM_GPU_MEM_IDX";

std::int64_t card_count(const Node& node) {
  return std::min(vendors::advertised_units(node, count_name), most_of_a_card);
}

std::int64_t units_per_card(const Node& node) {
  const std::int64_t cards = card_count(node);
  return cards > 0 ? std::min(vendors::advertised_units(node, memory_name) / cards, most_of_a_card) : 0;
}

// No card has a thousand GiB, and none has as few MiB.
std::int64_t mebibytes_per_unit(const Node& node) { return units_per_card(node) < 1000 ? 1024 : 1; }

Cards describe(const Node& node) {
  return {.count = card_count(node), .memory = Mebibytes{units_per_card(node) * mebibytes_per_unit(node)}};
}

std::optional<Unit> unit(const Node& node, std::string_view resource, const Cards& /*cards*/) {
  if (resource != memory_name) return std::nullopt;
  return Unit{.kind = UnitKind::shared, .replicas = units_per_card(node)};
}

void list_cards(CardAccount& account, const LayeredNode& there) {
  account.memory_factor = mebibytes_per_unit(there.node);
  account.add_cards(card_count(there.node), describe(there.node).memory, 0);
  for (std::size_t index = 0; index < account.cards.size(); ++index) account.cards[index].id = std::to_string(index);
}

CardAsk ask(std::span<const Container> containers, const Labels& /*annotations*/) {
  std::int64_t units = 0;
  for (const Container& container : containers) {
    if (container.role == Container::Role::app) units += asked_of(container, memory_name);
  }
  if (units == 0) return whole_card_ask(containers);
  return {.shares = {{.mebibytes = std::min(units, most_of_a_card)}}, .needs_the_layer = true};
}

bool read_grants(CardAccount& account, const LayeredNode& /*there*/, const Pod& pod) {
  const CardAsk asked = ask(pod.spec.containers, {});
  const std::string_view text = value_of(pod.annotations, card_annotation);
  if (text.empty() || !asked.needs_the_layer) return false;
  const std::int64_t index = parse_integer(text).value_or(-1);
  if (index < 0 || index >= std::ssize(account.cards)) {
    account.unreadable =
        fmt::format("the annotation {} of its pod {}/{} names none of its cards", card_annotation, pod.ns, pod.name);
    return true;
  }
  const auto card = static_cast<std::size_t>(index);
  account.grants.push_back({&pod, {card, account.amounts_of(account.cards[card], asked.shares.front())}});
  return true;
}

}  // namespace
}  // namespace gpushare

const CardLayer gpushare_layer{
    .name = "gpushare",
    .id = "gpushare",
    .manages = [](const Node& node) { return gpushare::units_per_card(node) > 0; },
    .describe = gpushare::describe,
    .unit = gpushare::unit,
    .list_cards = gpushare::list_cards,
    .read_grants = gpushare::read_grants,
    .ask = gpushare::ask,
    .owns_resource = [](std::string_view name) { return name == gpushare::memory_name; },
    // It is an extender of the default scheduler.
    .is_reached_by = is_default_scheduler_name,
    .owns_pod = [](const Pod& pod) { return pod.ns == "kube-system" && pod.name.starts_with("gpushare-"); }};

}  // namespace gpupool
