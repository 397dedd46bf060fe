// Koordinator counts in hundredths of a card. NVIDIA's plugin goes on offering the same cards as nvidia.com/gpu, and
// Koordinator's scheduler takes one of those for a hundred.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "cluster/layers/layer.hpp"
#include "cluster/vendors/evidence.hpp"
#include "doc/value.hpp"
#include "model/names.hpp"

namespace gpupool {
namespace koordinator {
namespace {

// Its first releases had their names under kubernetes.io.
constexpr std::string_view domains[] = {"koordinator.sh/", "kubernetes.io/"};

bool owns_resource(std::string_view name) {
  return name.starts_with("koordinator.sh/gpu") || name.starts_with("kubernetes.io/gpu");
}

std::int64_t amount_under(const Resources& resources, std::string_view name) {
  std::int64_t most = 0;
  for (const std::string_view domain : domains)
    most = std::max(most, amount_of(resources, std::string(domain).append(name)));
  return most;
}

std::int64_t card_count(const Resources& resources) {
  return std::max({amount_under(resources, "gpu"), amount_under(resources, "gpu-core"),
                   amount_under(resources, "gpu-memory-ratio")}) /
         100;
}

bool manages(const Node& node) {
  return std::ranges::any_of(node.allocatable, [](const auto& entry) { return owns_resource(entry.first); }) &&
         card_count(node.allocatable) > 0;
}

Cards describe(const Node& node) {
  const std::int64_t count = card_count(node.allocatable);
  const std::int64_t memory = amount_under(node.allocatable, "gpu-memory") / count / bytes_per_mebibyte;
  return {.product = std::string(value_of(node.labels, "node.koordinator.sh/gpu-model")),
          .count = std::min(count, most_of_a_card),
          .memory = memory > 0 ? std::optional(Mebibytes{std::min(memory, most_of_a_card)}) : std::nullopt};
}

std::optional<Unit> unit(const Node& node, std::string_view resource, const Cards& /*cards*/) {
  if (owns_resource(resource)) return Unit{.kind = UnitKind::shared, .replicas = 100};
  const Cards cards = describe(node);
  if (resource != names::nvidia_gpu || vendors::advertised_units(node, resource) != cards.count) return std::nullopt;
  return Unit{.kind = UnitKind::whole, .memory = cards.memory};
}

void list_cards(CardAccount& account, const LayeredNode& there) {
  const Cards cards = describe(there.node);
  account.add_cards(*cards.count, cards.memory ? cards.memory : there.cards.memory, 100);
  for (std::size_t minor = 0; minor < account.cards.size(); ++minor) account.cards[minor].id = std::to_string(minor);
}

Resources recorded_resources(doc::Value map) {
  Resources resources;
  for (const doc::Member& member : map.members()) {
    const auto quantity = parse_quantity(member.value.view());
    if (!quantity || quantity->units < 0) throw member.value.error("is no quantity", "");
    resources.emplace(member.key, quantity->units);
  }
  return resources;
}

// {"gpu": [{"minor": 0, "resources": {"koordinator.sh/gpu-core": "50", …}}], "rdma": …}
bool read_grants(CardAccount& account, const LayeredNode& /*there*/, const Pod& pod) try {
  const std::string_view text = value_of(pod.annotations, names::koordinator_grants);
  if (text.empty()) return false;
  const doc::Stream record = doc::parse_reply(text, "annotation");
  const std::vector<doc::Value> cards = record.root()["gpu"].items();
  for (const doc::Value entry : cards) {
    const Resources taken = recorded_resources(entry["resources"]);
    const auto card = account.card_called(std::to_string(entry["minor"].integer()));
    if (!card) continue;  // unhealthy, and so no longer counted
    const SharedCard& it = account.cards[*card];
    const auto amount = [&](std::string_view name) { return std::min(amount_under(taken, name), most_of_a_card); };
    const std::int64_t by_ratio = it.total.memory * amount("gpu-memory-ratio") / 100;
    const std::int64_t by_size = std::min(amount_under(taken, "gpu-memory") / bytes_per_mebibyte, most_of_a_card);
    account.grants.push_back({&pod, {*card, {std::max(by_ratio, it.has_size ? by_size : 0), amount("gpu-core"), 1}}});
  }
  return !cards.empty();
} catch (const Error&) {
  account.unreadable = fmt::format("the annotation {} of its pod {}/{} is no list of devices",
                                   names::koordinator_grants, pod.ns, pod.name);
  return true;
}

// The amounts are the whole pod's, for all of its cards together.
CardAsk ask(std::span<const Container> containers, const Labels& annotations) {
  const Resources asked = requests_of({.containers = {containers.begin(), containers.end()}});
  const auto amount = [&](std::string_view name) { return std::min(amount_under(asked, name), most_of_a_card); };
  const std::int64_t both = amount("gpu");
  const std::int64_t cores = std::max(both, amount("gpu-core"));
  const std::int64_t ratio = std::max(both, amount("gpu-memory-ratio"));
  const std::int64_t bytes = amount_under(asked, "gpu-memory");
  const std::int64_t stated = amount("gpu.shared");
  CardAsk ask = whole_card_ask(containers);
  for (const std::string_view key : {names::koordinator_hint, names::koordinator_joint, names::koordinator_partition}) {
    if (annotations.contains(key)) ask.unmodelled = key;
  }
  if (cores == 0 && ratio == 0 && bytes == 0 && stated == 0) return ask;

  const std::int64_t cards = stated > 0 ? stated : std::max<std::int64_t>(ratio / 100, 1);
  const auto divides = [&](std::int64_t hundredths) {
    return stated > 0 ? hundredths % cards == 0 && hundredths / cards <= 100
                      : hundredths <= 100 || hundredths % 100 == 0;
  };
  const bool mixes_names = !ask.shares.empty() || (ratio > 0) == (bytes > 0) ||
                           (both > 0 && amount("gpu-core") + amount("gpu-memory-ratio") + stated > 0);
  if (!divides(cores) || !divides(ratio)) ask.refusal = "asks for hundredths that do not divide evenly among its cards";
  if (mixes_names) ask.refusal = "asks for GPU resources that do not go together, or for no GPU memory";
  ask.needs_the_layer = true;
  ask.shares = {{.cards = cards,
                 .mebibytes = std::min(divide_up(bytes / cards, bytes_per_mebibyte), most_of_a_card),
                 .millionths = ratio / cards * 10'000,
                 .cores = cores / cards}};
  return ask;
}

}  // namespace
}  // namespace koordinator

const CardLayer koordinator_layer{.name = "Koordinator",
                                  .id = "koordinator",
                                  .leaves_whole_cards = true,
                                  .manages = koordinator::manages,
                                  .describe = koordinator::describe,
                                  .unit = koordinator::unit,
                                  .list_cards = koordinator::list_cards,
                                  .read_grants = koordinator::read_grants,
                                  .ask = koordinator::ask,
                                  .owns_resource = koordinator::owns_resource,
                                  .is_reached_by = [](std::string_view name) { return contains(name, "koord"); },
                                  .owns_pod = [](const Pod& pod) { return pod.ns == "koordinator-system"; }};

}  // namespace gpupool
