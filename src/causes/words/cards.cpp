// What a sharing layer holds against a pod.
#include <fmt/core.h>

#include "base/text.hpp"
#include "causes/words/words.hpp"

namespace gpupool::cause {
namespace {

std::string share_words(const CardShare& share) {
  if (!share.profile.empty()) return fmt::format("a {} slice", share.profile);
  if (share.millionths == all_millionths) return counted(share.cards, "whole card");
  std::string size = share.mebibytes > 0
                         ? fmt::format("{} MiB of memory", share.mebibytes)
                         : fmt::format("{:g}% of the memory", static_cast<double>(share.millionths) / 10'000);
  if (share.cores > 0) size += fmt::format(" and {}% of the cores", share.cores);
  return size + (share.cards == 1 ? " on one card" : fmt::format(" on each of {} cards", share.cards));
}

Words card_limit_words(const obstacle::CardsFull& lack) {
  const char* card = lack.open > 0 ? "the next" : lack.cards == 1 ? "the card" : "the emptiest card";
  const char* make_room = lack.is_too_large
                              ? "Ask for less, or add a node with larger cards."
                              : "Wait for a holder to finish, or ask for less; 'gpupool usage' lists each card.";
  using enum obstacle::CardsFull::Limit;
  switch (lack.limit) {
    case other_layer:
      return {fmt::format("{} has no card to give", lack.layer), "Run the layer on that node, or ask for whole cards."};
    case unknown:
      return {"it is not known what is left of each card", "'gpupool usage' says what is not known there."};
    case count:
      return {fmt::format("there {} only {}", lack.cards == 1 ? "is" : "are", counted(lack.cards, "card")),
              "Add a larger node, or split the work over several pods."};
    case together:
      return {"the cards that have room cannot serve all of the pod together", make_room};
    case choice:
      return {"its annotations rule out the other cards", "Loosen its annotations on the type, id or mode of a card."};
    case health:
      return {fmt::format("{} is unhealthy or cordoned", card), "Check the layer's device plugin on that node."};
    case memory:
      if (lack.has_size) return {fmt::format("{} has {} MiB of memory left", card, lack.left), make_room};
      if (lack.share.mebibytes > 0)
        return {"no label gives the cards' memory", "Install GPU Feature Discovery, or ask for a fraction."};
      return {fmt::format("{} has {}% of its memory left", card, lack.left), make_room};
    case cores:
      return {fmt::format("{} has {}% of its cores left", card, lack.left), make_room};
   case slots:
      return {fmt::format("{} has as many containers as it takes", card), make_room};
    case company:
      return {fmt::format("{} is in use", card), make_room};
    case position:
      break;
  }
  return {"no card has a free place for it", make_room};
}

}  // namespace

Words cards_full_words(const obstacle::CardsFull& lack, const std::string& node) {
  const Words limit = card_limit_words(lack);
  const bool some_do = lack.open > 0 && lack.limit > obstacle::CardsFull::Limit::together;
  return {fmt::format("needs {} from {}, and on {} {}{}", share_words(lack.share), lack.layer, node,
                      some_do ? fmt::format("only {} can give that; ", counted(lack.open, "card")) : "", limit.message),
          limit.remedy};
}

Words words(const LayerRefuses& cause) {
  return {fmt::format("{}, which {} refuses.", cause.what, cause.layer), "Correct its GPU limits or annotations."};
}

}  // namespace gpupool::cause
