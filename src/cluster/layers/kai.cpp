// KAI and Run:ai share a whole card without the node's knowing. A reservation pod holds its nvidia.com/gpu, and the
// pods on it, which hold no unit, carry the same group label. The reservation goes with the last of them, and they all
// are deleted if it goes first.
#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.hpp"
#include "cluster/layers/layer.hpp"
#include "cluster/vendors/evidence.hpp"
#include "model/names.hpp"

namespace gpupool {
namespace kai_fractions {
namespace {

constexpr std::string_view group_label = "runai-gpu-group";

bool is_reservation(const Pod& pod) {
  const bool has_a_group = pod.labels.contains(group_label) && !card_part_of(pod.annotations);
  return pod.ns == "kai-resource-reservation" || pod.ns == "runai-reservation" ||
         (pod.name.starts_with("gpu-reservation") && (has_a_group || !pod.controller));
}

// It rounds a card's size down to a hundred MiB, and knows it only by feature discovery's label.
void list_cards(CardAccount& account, const LayeredNode& there) {
  if (!counts_as_card(classify_unit(there.node, names::nvidia_gpu, there.cards).kind)) return;
  auto size = vendors::label_mebibytes(value_of(there.node.labels, names::card_memory));
  if (size) size->value -= size->value % 100;
  account.add_cards(amount_of(there.node.allocatable, names::nvidia_gpu), size, 0);
}

CardAsk ask(std::span<const Container> containers, const Labels& annotations) {
  CardAsk ask = whole_card_ask(containers);
  const std::optional<CardPart> part = card_part_of(annotations);
  if (!part) return ask;
  if (!ask.shares.empty()) ask.refusal = "asks both for part of a card and for whole ones";
  if (part->fraction <= 0 && part->memory.value <= 0)
    ask.refusal = "has a gpu-fraction or gpu-memory that is no part of a card";
  ask.needs_the_layer = true;
  ask.shares = {{.cards = part->devices,
                 .mebibytes = part->memory.value,
                 .millionths = std::llround(part->fraction * all_millionths)}};
  return ask;
}

bool read_grants(CardAccount& account, const LayeredNode& /*there*/, const Pod& pod) {
  std::set<std::string> groups;
  for (const auto& [key, value] : pod.labels) {
    if (key == group_label || key.starts_with("runai-gpu-group/")) groups.insert(value);
  }
  if (is_reservation(pod)) {
    const auto card = account.card_called(groups.empty() ? pod.name : *groups.begin());
    if (card) account.grants.push_back({&pod, {*card, {}}, CardGrant::Basis::reservation});
    return card.has_value();
  }
  const CardAsk asked = ask(pod.spec.containers, pod.annotations);
  if (groups.empty() || !asked.needs_the_layer || !asked.refusal.empty()) return false;
  const CardShare& share = asked.shares.front();
  for (const std::string& group : groups) {
    const auto card = account.card_called(group);
    if (!card) {
      account.unreadable = "its pods are in more GPU groups than it has cards";
      break;
    }
    const std::int64_t by_fraction = account.cards[*card].total.memory * share.millionths / all_millionths;
    account.grants.push_back(
        {&pod, {*card, {.memory = share.mebibytes > 0 ? share.mebibytes : by_fraction, .slots = 1}}});
  }
  return true;
}

bool owns_pod(const Pod& pod) {
  constexpr std::string_view namespaces[] = {"kai-scheduler", "kai-scale-adjust", "runai", "runai-scale-adjust"};
  return is_reservation(pod) || std::ranges::count(namespaces, pod.ns) > 0;
}

}  // namespace
}  // namespace kai_fractions

const CardLayer kai_layer{
    .name = "KAI",
    .id = "kai",
    .leaves_whole_cards = true,
    .list_cards = kai_fractions::list_cards,
    .read_grants = kai_fractions::read_grants,
    .ask = kai_fractions::ask,
    .owns_resource = [](std::string_view) { return false; },
    .is_reached_by = [](std::string_view name) { return contains(name, "kai") || contains(name, "runai"); },
    .owns_pod = kai_fractions::owns_pod};

}  // namespace gpupool
