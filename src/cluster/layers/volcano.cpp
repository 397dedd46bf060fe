// Volcano's vGPU is HAMi's scheme under Volcano's own names.
#include <algorithm>

#include "base/text.hpp"
#include "cluster/layers/vgpu_records.hpp"
#include "cluster/vendors/evidence.hpp"
#include "model/names.hpp"

namespace gpupool {
namespace volcano_vgpu {
namespace {

constexpr std::string_view number_name = "volcano.sh/vgpu-number";
constexpr std::string_view memory_name = "volcano.sh/vgpu-memory";
constexpr std::string_view percentage_name = "volcano.sh/vgpu-memory-percentage";
constexpr std::string_view cores_name = "volcano.sh/vgpu-cores";

bool manages(const Node& node) {
  return node.annotations.contains(names::volcano_register) && vendors::advertised_units(node, number_name) > 0;
}

// With the plugin's --gpu-memory-factor, sizes are in blocks of so many MiB. Only the card's true size tells.
void add_registered(CardAccount& account, const Node& node) {
  vgpu::read_register(account, node, names::volcano_register);
  const auto size = vendors::label_count(value_of(node.labels, names::card_memory));
  const std::int64_t blocks = account.cards.empty() ? 0 : account.cards.front().total.memory;
  if (size && blocks > 0) account.memory_factor = std::max<std::int64_t>(*size / blocks, 1);
  for (SharedCard& card : account.cards) card.total.memory *= account.memory_factor;
}

CardAccount registered(const Node& node) {
  CardAccount account;
  add_registered(account, node);
  return account;
}

std::optional<Unit> unit(const Node& node, std::string_view resource, const Cards& /*cards*/) {
  if (resource != number_name) return std::nullopt;
  return vgpu::unit_of(registered(node), vendors::advertised_units(node, resource));
}

CardAsk ask(std::span<const Container> containers, const Labels& annotations) {
  CardAsk ask{.types = vgpu::listed_in(annotations, names::use_card_types),
              .ids = vgpu::listed_in(annotations, names::volcano_use_cards),
              .not_ids = vgpu::listed_in(annotations, names::volcano_shun_cards),
              .modes = std::string(value_of(annotations, names::volcano_mode)),
              .needs_the_layer = true};
  if (ask.types.empty()) ask.not_types = vgpu::listed_in(annotations, names::shun_card_types);
  if (annotations.contains(names::volcano_group_policy)) ask.unmodelled = names::volcano_group_policy;
  for (const Container& container : containers) {
    const Resources& asked = container.requests;
    CardShare share{.cards = asked.contains(number_name)   ? asked_of(container, number_name)
                             : asked.contains(memory_name) ? 1
                                                           : 0,
                    .cores = asked_of(container, cores_name),
                    .needs_a_core = true};
    // Unlike in HAMi, a percentage goes before a size.
    if (asked.contains(percentage_name)) {
      share.millionths = std::min<std::int64_t>(asked_of(container, percentage_name), 1000) * 10'000;
    } else {
      share.mebibytes = asked_of(container, memory_name);
      share.millionths = share.mebibytes == 0 ? all_millionths : 0;
    }
    if (share.cards > 0 && container.role == Container::Role::app) ask.shares.push_back(std::move(share));
  }
  // NVIDIA's own plugin may offer the same cards.
  return ask.shares.empty() ? whole_card_ask(containers) : ask;
}

}  // namespace
}  // namespace volcano_vgpu

const CardLayer volcano_layer{
    .name = "Volcano",
    .id = "volcano",
    .manages = volcano_vgpu::manages,
    .describe = [](const Node& node) { return vgpu::described_by(volcano_vgpu::registered(node)); },
    .unit = volcano_vgpu::unit,
    .list_cards = [](CardAccount& account,
                     const LayeredNode& there) { volcano_vgpu::add_registered(account, there.node); },
    .read_grants = [](CardAccount& account, const LayeredNode&,
                      const Pod& pod) { return vgpu::read_grants(account, pod, names::volcano_grants); },
    .has_served =
        [](const Node& node, const Pod& pod) {
          return pod.annotations.contains(names::volcano_grants) && !node.annotations.contains(names::volcano_register);
        },
    .ask = volcano_vgpu::ask,
    .owns_resource = [](std::string_view name) { return name.starts_with("volcano.sh/vgpu-"); },
    .is_reached_by = [](std::string_view scheduler) { return contains(scheduler, "volcano"); },
    .owns_pod = [](const Pod& pod) { return pod.ns == "volcano-system"; }};

}  // namespace gpupool
