#include "cluster/layers/layer.hpp"

#include <algorithm>

#include "model/names.hpp"

namespace gpupool {

const CardLayer* layer_on(const Node& node) {
  const auto* found = std::ranges::find_if(
      all_layers, [&](const CardLayer* layer) { return layer->manages != nullptr && layer->manages(node); });
  return found == std::end(all_layers) ? nullptr : *found;
}

Labels card_annotations_in(const Labels& annotations) {
  Labels kept;
  for (const auto& [key, value] : annotations) {
    if (key == "gpu-fraction" || key == "gpu-memory" || key == card_part_devices ||
        std::ranges::count(names::card_choice_annotations, key) > 0)
      kept.emplace(key, value);
  }
  return kept;
}

bool is_layer_resource(std::string_view resource) {
  return std::ranges::any_of(all_layers, [&](const CardLayer* layer) { return layer->owns_resource(resource); });
}

const CardLayer* layer_needed_by(std::span<const Container> containers, const Labels& annotations) {
  const auto names_a_layer = [](const Container& container) {
    return std::ranges::any_of(container.requests, [](const auto& entry) { return is_layer_resource(entry.first); });
  };
  if (annotations.empty() && std::ranges::none_of(containers, names_a_layer)) return nullptr;
  const auto* found = std::ranges::find_if(
      all_layers, [&](const CardLayer* layer) { return layer->ask(containers, annotations).needs_the_layer; });
  return found == std::end(all_layers) ? nullptr : *found;
}

bool is_a_layers_own(const Pod& pod) {
  return std::ranges::any_of(all_layers, [&](const CardLayer* layer) { return layer->owns_pod(pod); });
}

CardAccount account_under(const CardLayer& layer, const LayeredNode& node, std::span<const Pod* const> holders) {
  CardAccount account;
  account.layer = &layer;
  layer.list_cards(account, node);
  for (const Pod* pod : holders) {
    if (layer.read_grants(account, node, *pod)) continue;
    CardAsk ask = layer.ask(pod->spec.containers, pod->annotations);
    if (!ask.refusal.empty() && account.unreadable.empty())
      account.unreadable = "its pod " + pod->ns + "/" + pod->name + " " + ask.refusal;
    if (!ask.shares.empty()) account.add_unplaced(*pod, std::move(ask));
  }
  account.settle();
  return account;
}

std::optional<CardAccount> account_of(const LayeredNode& node, std::span<const Pod* const> holders) {
  if (const CardLayer* layer = layer_on(node.node)) return account_under(*layer, node, holders);
  for (const CardLayer* layer : all_layers) {
    const auto was_served = [&](const Pod* pod) { return layer->has_served(node.node, *pod); };
    if (layer->has_served != nullptr && std::ranges::any_of(holders, was_served))
      return account_under(*layer, node, holders);
    const auto shows_it = [&](const Pod* pod) {
      return layer->owns_pod(*pod) || layer_needed_by(pod->spec.containers, pod->annotations) == layer;
    };
    if (layer->manages != nullptr || std::ranges::none_of(holders, shows_it)) continue;
    if (CardAccount account = account_under(*layer, node, holders); !account.cards.empty()) return account;
  }
  return std::nullopt;
}

std::int64_t asked_of(const Container& container, std::string_view resource) {
  return std::clamp<std::int64_t>(amount_of(container.requests, resource), 0, most_of_a_card);
}

CardAsk whole_card_ask(std::span<const Container> containers) {
  const PodSpec spec{.containers = {containers.begin(), containers.end()}};
  const std::int64_t cards = std::min(amount_of(requests_of(spec), names::nvidia_gpu), most_of_a_card);
  return cards > 0 ? CardAsk{.shares = {whole_cards(cards)}} : CardAsk{};
}

bool is_default_scheduler_name(std::string_view scheduler) {
  return scheduler.empty() || scheduler == names::default_scheduler;
}

}  // namespace gpupool
