// HAMi advertises each card as several nvidia.com/gpu. A container's count of them is a count of distinct cards, and
// its other limits say how much it gets of each.
#include <algorithm>

#include "base/text.hpp"
#include "cluster/layers/vgpu_records.hpp"
#include "cluster/vendors/evidence.hpp"
#include "model/names.hpp"

namespace gpupool {
namespace hami {
namespace {

constexpr std::string_view memory_name = "nvidia.com/gpumem";
constexpr std::string_view percentage_name = "nvidia.com/gpumem-percentage";
constexpr std::string_view cores_name = "nvidia.com/gpucores";
// The name that it is usually given where NVIDIA's own plugin keeps nvidia.com/gpu.
constexpr std::string_view other_count_name = "nvidia.com/vgpu";

std::string_view count_name_in(const Resources& resources) {
  return amount_of(resources, other_count_name) > 0 ? other_count_name : names::nvidia_gpu;
}

bool has_a_register(const Node& node) {
  return node.annotations.contains(names::hami_register) || node.annotations.contains(names::older_hami_register);
}

// Its annotations stay behind when it is uninstalled.
bool manages(const Node& node) {
  if (!has_a_register(node)) return false;
  const std::int64_t units = vendors::advertised_units(node, count_name_in(node.allocatable));
  return units > 0 && !(value_of(node.annotations, names::hami_handshake).starts_with("Deleted") &&
                        vendors::label_count(value_of(node.labels, names::gpu_count)) >= units);
}

void add_registered(CardAccount& account, const Node& node) {
  vgpu::read_register(
      account, node,
      node.annotations.contains(names::older_hami_register) && !node.annotations.contains(names::hami_register)
          ? names::older_hami_register
          : names::hami_register);
}

CardAccount registered(const Node& node) {
  CardAccount account;
  add_registered(account, node);
  return account;
}

std::optional<Unit> unit(const Node& node, std::string_view resource, const Cards& /*cards*/) {
  if (resource != count_name_in(node.allocatable)) return std::nullopt;
  return vgpu::unit_of(registered(node), vendors::advertised_units(node, resource));
}

void list_cards(CardAccount& account, const LayeredNode& there) {
  add_registered(account, there.node);
  const std::vector<std::string> cordoned = vgpu::listed_in(there.node.annotations, names::hami_cordon);
  for (SharedCard& card : account.cards) card.is_usable = card.is_usable && std::ranges::count(cordoned, card.id) == 0;
}

bool read_grants(CardAccount& account, const LayeredNode& /*there*/, const Pod& pod) {
  return vgpu::read_grants(
      account, pod, pod.annotations.contains(names::hami_grants) ? names::hami_grants : names::older_hami_grants);
}

bool states_a_size(const Container& container) {
  return container.requests.contains(memory_name) || container.requests.contains(percentage_name) ||
         container.requests.contains(cores_name);
}

// With the chart's defaults: one card, all of its memory, and then all of its cores too.
CardShare share_of(const Container& container) {
  const Resources& asked = container.requests;
  const std::string_view count_name = count_name_in(asked);
  CardShare share{.cards = asked.contains(count_name) ? asked_of(container, count_name)
                           : states_a_size(container) ? 1
                                                      : 0,
                  .mebibytes = asked_of(container, memory_name),
                  .cores = std::min<std::int64_t>(asked_of(container, cores_name), 100),
                  .needs_a_core = true};
  const std::int64_t percent = std::min<std::int64_t>(asked_of(container, percentage_name), 100);
  if (share.mebibytes == 0) share.millionths = percent > 0 ? percent * 10'000 : all_millionths;
  if (!asked.contains(cores_name) && (asked.contains(percentage_name) ? percent == 100 : !asked.contains(memory_name)))
    share.cores = 100;
  return share;
}

CardAsk ask(std::span<const Container> containers, const Labels& annotations) {
  CardAsk ask{.types = vgpu::listed_in(annotations, names::use_card_types),
              .not_types = vgpu::listed_in(annotations, names::shun_card_types),
              .ids = vgpu::listed_in(annotations, names::hami_use_cards),
              .not_ids = vgpu::listed_in(annotations, names::hami_shun_cards),
              .modes = std::string(value_of(annotations, names::hami_mode)),
              .one_numa = lower_case(value_of(annotations, names::hami_one_numa)) == "true"};
  // From the last, so that an init container finds the others' shares: it can use one that is as its own.
  for (auto container = containers.rbegin(); container != containers.rend(); ++container) {
    CardShare share = share_of(*container);
    share.is_exclusive = contains(value_of(annotations, names::hami_card_policy), "mutex");
    if (asked_of(*container, percentage_name) > 100) ask.refusal = "asks for over 100 of nvidia.com/gpumem-percentage";
    if (share.cards == 0) continue;
    ask.needs_the_layer = ask.needs_the_layer || states_a_size(*container);
    if (container->role != Container::Role::init || std::ranges::count(ask.shares, share) == 0)
      ask.shares.insert(ask.shares.begin(), std::move(share));
  }
  return ask;
}

}  // namespace
}  // namespace hami

const CardLayer hami_layer{
    .name = "HAMi",
    .id = "hami",
    .manages = hami::manages,
    .describe = [](const Node& node) { return vgpu::described_by(hami::registered(node)); },
    .unit = hami::unit,
    .list_cards = hami::list_cards,
    .read_grants = hami::read_grants,
    .has_served =
        [](const Node& node, const Pod& pod) {
          return (pod.annotations.contains(names::hami_grants) || pod.annotations.contains(names::older_hami_grants)) &&
                 !hami::has_a_register(node);
        },
    .ask = hami::ask,
    .owns_resource =
        [](std::string_view name) {
          return name == hami::memory_name || name == hami::percentage_name || name == hami::cores_name ||
                 name == "nvidia.com/priority";
        },
    // Its webhook gives it the default scheduler's GPU pods.
    .is_reached_by =
        [](std::string_view scheduler) {
          return is_default_scheduler_name(scheduler) || contains(scheduler, "hami") || contains(scheduler, "4pd");
        },
    .owns_pod = [](const Pod& pod) { return pod.ns == "hami-system" || pod.name.starts_with("hami-scheduler-"); }};

}  // namespace gpupool
