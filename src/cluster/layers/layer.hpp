// A sharing layer hands out parts of cards. Each has one file here, which says what its units are, what a pod asks of
// it, and which card each holder is on. What is left follows from that, in `CardAccount`.
#pragma once

#include "cluster/card_account.hpp"
#include "cluster/inventory.hpp"

namespace gpupool {

// What the layers read of a pod.
struct CardRequest {
  std::vector<Container> containers;
  Labels annotations;
  bool operator==(const CardRequest&) const = default;
};

// The node as a layer finds it.
struct LayeredNode {
  const Node& node;
  const Cards& cards;
  std::span<const SliceAllocation* const> slices;  // of this node
};

struct CardLayer {
  std::string_view name;  // for people
  std::string_view id;    // for scripts
  // A unit of nvidia.com/gpu is a whole card, which any scheduler may give out.
  bool leaves_whole_cards = false;

  // Null for a layer that leaves no mark on a node, and may share any whole card.
  bool (*manages)(const Node&) = nullptr;
  // The rest of these are asked only of a node that it manages.
  Cards (*describe)(const Node&) = nullptr;
  std::optional<Unit> (*unit)(const Node&, std::string_view resource, const Cards&) = nullptr;
  // Adds the cards, all empty.
  void (*list_cards)(CardAccount&, const LayeredNode&) = nullptr;
  // Adds what the layer has recorded for a holder. False where there is no record.
  bool (*read_grants)(CardAccount&, const LayeredNode&, const Pod&) = nullptr;

  // Whether a holder shows that the layer is at work on a node which has lost its mark.
  bool (*has_served)(const Node&, const Pod&) = nullptr;

  // Without shares for a pod that asks nothing of it.
  CardAsk (*ask)(std::span<const Container>, const Labels& annotations) = nullptr;
  // A name that only this layer gives a meaning to.
  bool (*owns_resource)(std::string_view) = nullptr;
  // Whether a pod with this schedulerName comes before the layer.
  bool (*is_reached_by)(std::string_view scheduler) = nullptr;
  bool (*owns_pod)(const Pod&) = nullptr;
  // What its webhook makes of a limit's name. Null, or empty, where it stays.
  std::string (*renames)(std::string_view resource) = nullptr;
};

inline constexpr std::string_view hami_scheduler = "hami-scheduler";

extern const CardLayer hami_layer;
extern const CardLayer volcano_layer;
extern const CardLayer koordinator_layer;
extern const CardLayer slicer_layer;
extern const CardLayer gpushare_layer;
extern const CardLayer kai_layer;
// Of two that mark one node, the earlier has it.
inline constexpr const CardLayer* all_layers[] = {&hami_layer,   &volcano_layer,  &koordinator_layer,
                                                  &slicer_layer, &gpushare_layer, &kai_layer};

// By the node alone. Null for most.
[[nodiscard]] const CardLayer* layer_on(const Node& node);
// The layer that alone can serve such a pod, or null.
[[nodiscard]] const CardLayer* layer_needed_by(std::span<const Container> containers, const Labels& annotations);
// Those of a pod's annotations that bear on what it asks of a layer.
[[nodiscard]] Labels card_annotations_in(const Labels& annotations);
[[nodiscard]] bool is_layer_resource(std::string_view resource);
// A reservation pod, or a part of a layer itself. Others depend on it, so nothing proposes to stop or move it.
[[nodiscard]] bool is_a_layers_own(const Pod& pod);

// Nothing where no layer has a hand in the node's cards.
[[nodiscard]] std::optional<CardAccount> account_of(const LayeredNode& node, std::span<const Pod* const> holders);
// As that layer would find the node. Without cards where it could use none.
[[nodiscard]] CardAccount account_under(const CardLayer& layer, const LayeredNode& node,
                                        std::span<const Pod* const> holders);

// For the layers' files.

// At most so much of anything is asked for or recorded, so that sums cannot overflow.
inline constexpr std::int64_t most_of_a_card = std::int64_t{1} << 31;
[[nodiscard]] std::int64_t asked_of(const Container& container, std::string_view resource);
// A plain count of nvidia.com/gpu.
[[nodiscard]] CardAsk whole_card_ask(std::span<const Container> containers);
[[nodiscard]] bool is_default_scheduler_name(std::string_view scheduler);

}  // namespace gpupool
