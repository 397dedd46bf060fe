#pragma once

#include "rules/problem.hpp"

namespace gpupool::rules {

// The account that pods which need that layer, or none, are judged by there. Null where there is none.
[[nodiscard]] std::shared_ptr<const CardAccount> account_for(const CardLayer* needed, const NodeState& node);
// Of a pod whose limit is so many units of that resource. Without shares where the layer has no say in it.
[[nodiscard]] CardAsk ask_under(const CardLayer& layer, const PodSet& pods, const std::string& resource,
                                std::int64_t units);

// Corrects `fit.gpus`, which counts units, by what the cards allow.
void count_in_cards(NodeFit& fit, const PodSet& pods);
// Adds to an arrival what its pods take of the cards.
void serve_shares(const Context& context, const PodSet& pods, change::Place& place);

// These two give nothing where the node's cards have no say in the resource.
// The most of it, up to `most`, that one pod could get by asking for nothing else.
[[nodiscard]] std::optional<std::int64_t> largest_share_request(const NodeState& node, const std::string& resource,
                                                                std::int64_t most);
// How many of its units are on cards that could still serve them.
[[nodiscard]] std::optional<std::int64_t> units_on_open_cards(const NodeState& node, const std::string& resource);

// Nothing unless it is the cards that keep some of so many pods off these nodes.
[[nodiscard]] std::optional<cause::TooFewShares> share_shortage(const Context& context, const PodSet& pods,
                                                                const Choice& choice, std::int64_t count,
                                                                std::span<const std::size_t> nodes);

// The rule's part of the packing problem.
void add_card_shares(ProblemBuilder& builder);

}  // namespace gpupool::rules
