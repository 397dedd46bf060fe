// Room on the cards that a sharing layer hands out in parts. The units that a pod holds beside are gpu_units.cpp's.
#include "rules/card_shares.hpp"

#include <algorithm>

namespace gpupool::rules {
namespace {

CardAsk settled_ask(const CardLayer& layer, const PodSet& pods, const Context& context) {
  return ask_under(layer, pods, pods.resource.value_or(context.options.resource_name), pods.units());
}

CardAsk bare_ask(const CardAccount& account, const std::string& resource, std::int64_t units) {
  const Container container{.requests = {{resource, units}}};
  return account.layer->ask({&container, 1}, {});
}

obstacle::CardsFull not_the_layers(const CardLayer& layer, const CardAsk& ask) {
  return {.layer = layer.name, .share = ask.shares.empty() ? CardShare{} : ask.shares.front()};
}

Check check_card_shares(const Context& context, const PodSet& pods) {
  if (pods.card_layer == nullptr && (!context.cluster.has_layers() || pods.units() == 0)) return {};
  return [&context, &pods](std::size_t index) -> std::optional<Obstacle> {
    const NodeState& node = context.cluster.node(index);
    const auto account = account_for(pods.card_layer, node);
    if (!account && pods.card_layer == nullptr) return std::nullopt;
    if (!account && node.units.empty()) return obstacle::LacksGpus{};
    if (!account) return not_the_layers(*pods.card_layer, settled_ask(*pods.card_layer, pods, context));
    const CardAsk ask = settled_ask(*account->layer, pods, context);
    if (ask.shares.empty() || account->has_room(ask)) return std::nullopt;
    return account->lack_for(ask);
  };
}

bool lift_card_shares(const Context& context, const PodSet& pods, std::size_t node, const Obstacle& obstacle,
                      Lift& lift) {
  const auto* full = std::get_if<obstacle::CardsFull>(&obstacle);
  const auto account = account_for(pods.card_layer, context.cluster.node(node));
  if (full == nullptr || full->is_too_large || !account) return false;
  lift.on_each_card.resize(account->cards.size());
  for (const CardGrant& grant : account->grants) {
    std::vector<const Pod*>& there = lift.on_each_card[grant.take.card];
    if (std::ranges::count(there, grant.pod) == 0) there.push_back(grant.pod);
  }
  lift.makes_card_room = [account,
                          ask = settled_ask(*account->layer, pods, context)](std::span<const Pod* const> gone) {
    CardAccount after = *account;
    for (const Pod* pod : gone) after.release(*pod);
    return after.has_room(ask);
  };
  return true;
}

// For each size that its one container states, the most that the node has room for.
std::vector<Steps> ask_for_a_smaller_share(const Context& context, const PodSet& pods, std::size_t node) {
  const auto account = account_for(pods.card_layer, context.cluster.node(node));
  if (!account || pods.card_request->containers.size() != 1) return {};
  std::vector<Steps> ways;
  for (const auto& size : pods.card_request->containers.front().requests) {
    if (!is_gpu_share_size(size.first)) continue;
    const auto asking_for = [&](std::int64_t amount) {
      CardRequest request = *pods.card_request;
      request.containers.front().requests[size.first] = amount;
      return request;
    };
    std::int64_t fitting = 0;
    for (std::int64_t too_much = size.second; too_much - fitting > 1;) {
      const std::int64_t middle = fitting + (too_much - fitting) / 2;
      const CardRequest request = asking_for(middle);
      const CardAsk ask = account->layer->ask(request.containers, request.annotations);
      (ask.refusal.empty() && account->has_room(ask) ? fitting : too_much) = middle;
    }
    // A small part of what was asked for is another workload.
    if (fitting == 0 || fitting < size.second / 2) continue;
    const auto lower = [before = pods.card_request, after = Rare(asking_for(fitting))](PodSet& edited) {
      if (edited.card_request == before) edited.card_request = after;
    };
    ways.push_back({{.remedy = remedy::set_request(size.first, fitting), .edit = lower}});
  }
  return ways;
}

}  // namespace

const Rule card_shares_rule{.stage = Rule::Stage::room,
                            .check = check_card_shares,
                            .add_to_problem = add_card_shares,
                            .lift = lift_card_shares,
                            .loosen = ask_for_a_smaller_share};

std::shared_ptr<const CardAccount> account_for(const CardLayer* needed, const NodeState& node) {
  if (node.account) return needed == nullptr || needed == node.account->layer ? node.account : nullptr;
  if (needed == nullptr || needed->manages != nullptr || node.units.empty() || node.is_changing) return nullptr;
  CardAccount account = node.account_under(*needed);
  return account.cards.empty() ? nullptr : std::make_shared<const CardAccount>(std::move(account));
}

CardAsk ask_under(const CardLayer& layer, const PodSet& pods, const std::string& resource, std::int64_t units) {
  const CardRequest& request = *pods.card_request;
  // Without its limit, a pod goes past the layer.
  if (pods.wants_gpu() && units == 0) return {};
  if (!request.containers.empty()) return layer.ask(request.containers, request.annotations);
  const Container container{.requests = {{resource, units}}};
  return layer.ask({&container, 1}, request.annotations);
}

void count_in_cards(NodeFit& fit, const PodSet& pods) {
  const auto* full = fit.find<obstacle::CardsFull>();
  const bool has_no_cards = full != nullptr ? full->limit == obstacle::CardsFull::Limit::other_layer
                                            : !pods.wants_gpu() && fit.find<obstacle::LacksGpus>() != nullptr;
  constexpr std::int64_t further_than_any = 1 << 20;
  if (has_no_cards) {
    fit.gpus = {.lacking = further_than_any};
    return;
  }
  if (pods.card_layer != nullptr && !pods.wants_gpu()) fit.gpus = {1, 1, 0};
  if (full == nullptr) return;
  const std::int64_t lacking = std::max<std::int64_t>(full->share.cards - full->open, 1);
  fit.gpus.lacking = std::max(fit.gpus.lacking, full->is_too_large ? lacking + full->share.cards : lacking);
  fit.gpus.free = std::min(fit.gpus.free, full->open);
}

void serve_shares(const Context& context, const PodSet& pods, change::Place& place) {
  const auto account = account_for(pods.card_layer, context.cluster.node(place.node));
  if (!account) return;
  place.cards = settled_ask(*account->layer, pods, context);
  if (!place.cards.shares.empty()) place.layer = account->layer;
}

std::optional<std::int64_t> largest_share_request(const NodeState& node, const std::string& resource,
                                                  std::int64_t most) {
  if (!node.account) return std::nullopt;
  const CardAsk one = bare_ask(*node.account, resource, 1);
  if (one.shares.empty()) return std::nullopt;
  const auto is_served = [&](std::int64_t units) {
    const CardAsk ask = bare_ask(*node.account, resource, units);
    return units <= most && ask.refusal.empty() && node.account->has_room(ask);
  };
  // Slices do not add up to a larger device.
  if (!one.shares.front().profile.empty()) return is_served(1) ? 1 : 0;
  const std::int64_t to_a_card = all_millionths / std::max<std::int64_t>(one.shares.front().millionths, 10'000);
  for (std::int64_t units = std::ssize(node.account->cards) * to_a_card; units > 0;
       units -= units > to_a_card ? to_a_card : 1) {
    if (is_served(units)) return units;
  }
  return 0;
}

std::optional<std::int64_t> units_on_open_cards(const NodeState& node, const std::string& resource) {
  if (!node.account) return std::nullopt;
  const CardAsk one = bare_ask(*node.account, resource, 1);
  if (one.shares.empty()) return std::nullopt;
  // Where the unit leaves the size open, the least will do.
  const CardShare share =
      one.shares.front().needs_a_core || !one.refusal.empty() ? CardShare{.needs_a_core = true} : one.shares.front();
  std::int64_t units = 0;
  for (std::size_t card = 0; card < node.account->cards.size(); ++card) {
    if (node.account->cards[card].left().memory > 0) units += node.account->places_on(card, one, share);
  }
  return units;
}

std::optional<cause::TooFewShares> share_shortage(const Context& context, const PodSet& pods, const Choice& choice,
                                                  std::int64_t count, std::span<const std::size_t> nodes) {
  if (pods.card_layer == nullptr && (!context.cluster.has_layers() || choice.units == 0)) return std::nullopt;
  const auto distance = [](const obstacle::CardsFull& lack) {
    return std::tuple(lack.limit == obstacle::CardsFull::Limit::other_layer, lack.is_too_large, -lack.open, -lack.left);
  };
  static const Pod nobody;
  cause::TooFewShares shortage{count};
  for (const std::size_t index : nodes) {
    const NodeState& node = context.cluster.node(index);
    const std::int64_t by_units = choice.units > 0 ? node.left(choice.resource) / choice.units : count;
    const auto found = account_for(pods.card_layer, node);
    const CardLayer* layer = found ? found->layer : pods.card_layer;
    const CardAsk ask = layer != nullptr ? ask_under(*layer, pods, choice.resource, choice.units) : CardAsk{};
    if (ask.shares.empty() || node.units.empty()) {
      shortage.room += pods.card_layer == nullptr ? by_units : 0;
      continue;
    }
    obstacle::CardsFull lack = not_the_layers(*layer, ask);
    if (found) {
      CardAccount account = *found;
      std::int64_t room = 0;
      for (; room < by_units && shortage.room + room < count && account.has_room(ask); ++room)
        account.place(nobody, ask);
      shortage.room += room;
      if (account.has_room(ask) || (room == by_units && pods.card_layer == nullptr && layer->leaves_whole_cards))
        continue;
      lack = account.lack_for(ask);
    }
    if (!shortage.node.empty() && distance(shortage.lack) <= distance(lack)) continue;
    shortage.node = node.name();
    shortage.lack = std::move(lack);
  }
  return shortage.room < count && !shortage.node.empty() ? std::optional(std::move(shortage)) : std::nullopt;
}

}  // namespace gpupool::rules
