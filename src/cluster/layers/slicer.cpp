// OpenShift's Dynamic Accelerator Slicer cuts a MIG slice when a pod asks for it. A node advertises every profile as
// often as its empty cards could hold it, so the counts are alternatives. An AllocationClaim says where a slice stands.
#include <algorithm>

#include "base/text.hpp"
#include "cluster/layers/layer.hpp"
#include "cluster/vendors/evidence.hpp"

namespace gpupool {
namespace slicer {
namespace {

constexpr std::string_view prefix = "mig.das.com/";

bool owns_resource(std::string_view name) { return name.starts_with(prefix); }

std::string profile_of(std::string_view resource) {
  std::string profile(resource.substr(prefix.size()));
  if (const auto plus = profile.find("-plus-"); plus != std::string::npos) profile.replace(plus, 6, "+");
  return profile;
}

bool manages(const Node& node) {
  return std::ranges::any_of(node.allocatable,
                             [](const auto& entry) { return entry.second > 0 && owns_resource(entry.first); });
}

std::optional<Unit> unit(const Node& /*node*/, std::string_view resource, const Cards& cards) {
  if (!owns_resource(resource)) return std::nullopt;
  return vendors::slice_unit(cards, profile_of(resource), {});
}

void list_cards(CardAccount& account, const LayeredNode& there) {
  account.model = there.cards.model;
  if (account.model == nullptr || !there.cards.count) {
    account.unreadable = "no label gives the number of its cards and a model whose slices are known";
    return;
  }
  account.add_cards(*there.cards.count, account.model->memory, 0);
  for (SharedCard& card : account.cards) card.total.positions = (1U << account.model->memory_slices) - 1;
}

CardAsk ask(std::span<const Container> containers, const Labels& /*annotations*/) {
  constexpr std::int64_t more_than_any_node_has = 257;
  CardAsk ask{.needs_the_layer = true};
  // An init container's slice stays for as long as its pod.
  for (const Container& container : containers) {
    for (const auto& [name, count] : container.requests) {
      if (!owns_resource(name) || count <= 0) continue;
      ask.shares.insert(ask.shares.end(), static_cast<std::size_t>(std::min(count, more_than_any_node_has)),
                        CardShare{.profile = profile_of(name)});
    }
  }
  return ask.shares.empty() ? whole_card_ask(containers) : ask;
}

bool read_grants(CardAccount& account, const LayeredNode& there, const Pod& pod) {
  std::vector<const SliceAllocation*> own;
  std::ranges::copy_if(there.slices, std::back_inserter(own),
                       [&](const SliceAllocation* slice) { return slice->pod == pod.name && slice->pod_ns == pod.ns; });
  if (account.model == nullptr || own.empty() || own.size() < ask(pod.spec.containers, {}).shares.size()) return false;
  for (const SliceAllocation* slice : own) {
    const MigProfile* profile = find_profile(*account.model, slice->profile);
    const std::int64_t positions = account.model->memory_slices;
    const bool is_on_a_card = slice->start >= 0 && slice->size > 0 && slice->size <= positions &&
                              slice->start <= positions - slice->size && !slice->card.empty();
    const auto card = is_on_a_card ? account.card_called(slice->card) : std::nullopt;
    if (!card) {
      account.unreadable = "the AllocationClaim " + slice->name + " names no place on its cards";
      break;
    }
    const CardAmounts amounts{.memory = profile != nullptr ? profile->usable.value : 0,
                              .slots = 1,
                              .positions = ((1U << slice->size) - 1) << slice->start};
    account.grants.push_back({&pod, {*card, amounts}});
  }
  return true;
}

std::string renames(std::string_view resource) {
  const auto profile = mig_profile_of(resource);
  return profile ? std::string(prefix) + *profile : "";
}

}  // namespace
}  // namespace slicer

const CardLayer slicer_layer{
    .name = "OpenShift's slicer",
    .id = "das",
    .manages = slicer::manages,
    .describe = [](const Node&) { return Cards{}; },
    .unit = slicer::unit,
    .list_cards = slicer::list_cards,
    .read_grants = slicer::read_grants,
    .ask = slicer::ask,
    .owns_resource = slicer::owns_resource,
    .is_reached_by = [](std::string_view name) { return is_default_scheduler_name(name) || contains(name, "das"); },
    .owns_pod = [](const Pod& pod) { return pod.ns == "das-operator"; },
    .renames = slicer::renames};

}  // namespace gpupool
