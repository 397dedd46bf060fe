#include <fmt/core.h>

#include "base/text.hpp"
#include "causes/words/words.hpp"

namespace gpupool::cause {

Words words(const UnitSize& cause) {
  const std::string declared = to_string(cause.declared);
  using enum UnitSize::Kind;
  switch (cause.kind) {
    case not_known:
      return {fmt::format("declares {}, and neither a label nor an instance type says how much a unit of {} holds.",
                          declared, cause.resource),
              "Install GPU Feature Discovery, or keep it off such nodes with --pool."};
    case slice_is_smaller:
    case card_is_smaller:
      return {fmt::format("declares {}, and {} holds {} MiB.", declared,
                          cause.kind == slice_is_smaller ? "a " + cause.profile + " slice" : "the card",
                          cause.usable.value),
              "If it needs every byte, use --exact-memory."};
    case estimated:
      return {fmt::format("rests on an estimated size for {}: {} MiB.", cause.profile, cause.usable.value),
              "Check it with 'nvidia-smi mig -lgip', and correct it with --mig-catalog."};
    case whole_device:
      break;
  }
  return {fmt::format("declares {} and gets a whole device, as too few free slices fit it.", declared),
          "With --gpu-mode mix it gets a MIG slice."};
}

Words words(const NotAWholeCard& cause) {
  return {fmt::format("may run on {}, where a unit of {} is a part of a card ({}).", cause.node, cause.resource,
                      cause.unit_kind),
          "Keep it off such nodes with --pool if it needs a card to itself."};
}

Words words(const UnknownUnits& cause) {
  return {fmt::format("may run on {}, where nothing proves that a unit is a whole card: {}.", cause.node, cause.doubt),
          "Install GPU Feature Discovery."};
}

Words words(const SharedMode& /*cause*/) {
  return {
      "Shared mode is for development clusters only: pods have no GPU limit, so nothing counts or isolates them, and "
      "each sees every card of its node.",
      "In production use exclusive or mix."};
}

Words words(const ServerChecked& cause) { return {cause.message, cause.remedy, Words::Lead::none}; }

Words words(const KeptToCard& cause) {
  return {fmt::format("is planned only on nodes with the card {}, which it names.", cause.card)};
}

Words words(const KeptOffNodes& cause) {
  return {
      fmt::format("gets node affinity in render that keeps it off {}: the scheduler would use them, and their GPUs "
                  "cannot serve it.",
                  cause.nodes)};
}

Words words(const NotPinned& /*cause*/) {
  return {"is not pinned: as it is, its pods are proven to bind in any order, and with a pin they are not."};
}

Words words(const NoController& /*cause*/) {
  return {"is a bare pod: nothing will make it again.", "Create it again yourself after the drain."};
}

Words words(const NotPlacedAgain& cause) {
  return {fmt::format("{} would not be placed again: {}.", counted(std::ssize(cause.pods), "pod"),
                      abridged(cause.pods, 20)),
          "Make room elsewhere before you drain."};
}

Words words(const MayStrand& cause) {
  const std::string but =
      cause.stranded.empty()
          ? "we could not prove that the scheduler finds one in every order"
          : fmt::format("the scheduler places one pod at a time, and some orders leave {} with no node",
                        cause.stranded);
  return {"A packing exists, but " + but + ".",
          cause.pinned ? "Affinity cannot set the replicas on each node. Create the largest pods first, and let each "
                         "workload bind before the next."
                       : "Use --pin to render node affinity for this packing, or create the largest pods first."};
}

Words words(const FlavorsDependOnOrder& /*cause*/) {
  return {
      "A packing exists, but which flavor Kueue gives each workload depends on the order in which they arrive, and not "
      "every order is proven to fit.",
      "Give each workload a node selector for the flavor that you mean."};
}

Words words(const NotProvenMinimal& cause) {
  return {fmt::format("The search was cut short: the plan uses {}, at most {} more than the fewest possible.",
                      counted(cause.cards, "card"), cause.cards - cause.lower_bound),
          "Give it longer with --search-time."};
}

Words words(const UnsettledPlacement& cause) {
  return {fmt::format("The layout of {} is legal, but the driver makes it only if it puts the double-memory 1g slice "
                      "last, which is unsettled. No other layout was found on as few cards.",
                      abridged(cause.cards)),
          "Try it on one node first. If the MIG manager fails there, ask for one small slice less."};
}

Words words(const AutoscalingMaximum& cause) {
  const std::string units =
      cause.units == 0 ? ""
                       : fmt::format(" and {} {}", cause.units, cause.resource.empty() ? "devices" : cause.resource);
  const std::string outcome = cause.unplaced == 0 ? "there is room"
                                                  : fmt::format("{} {} find no node", counted(cause.unplaced, "pod"),
                                                                cause.is_proven ? "would" : "may");
  return {fmt::format("needs {}{} at its autoscaler's maximum. With every autoscaler at its maximum, {}.",
                      counted(cause.pods, "pod"), units, outcome),
          cause.unplaced == 0 ? "" : "Lower the maximum, or add GPUs."};
}

Words words(const BudgetInTheWay& cause) {
  const bool blocks = cause.allowed <= 0;
  return {
      fmt::format("PodDisruptionBudget {} allows {} now, and {} of its pods would have to move: {}.", cause.budget,
                  blocks ? "no eviction" : counted(cause.allowed, "eviction"), cause.pods.size(), abridged(cause.pods)),
      blocks ? "A drain waits until it allows one. Add a replica, or loosen the budget."
             : "A drain moves them in turns, and waits for each replacement to be ready.",
      Words::Lead::none};
}

}  // namespace gpupool::cause
