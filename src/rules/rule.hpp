// "Can this pod go on this node?" is answered here, and nowhere else.
//
// A rule has three parts, in one file: its check of one node, its part of the packing problem, and what would lift it.
// `usage` and `why` ask the checks, and `plan` the packing problem; a property test holds the two equal.
#pragma once

#include <functional>
#include <span>

#include "causes/obstacle.hpp"
#include "causes/remedy.hpp"
#include "rules/pod_set.hpp"

namespace gpupool::rules {

class ProblemBuilder;

// A remedy with what it does, so that it can be tried.
struct Step {
  Remedy remedy;
  std::optional<Change> change;
  std::function<void(PodSet&)> edit;
  Resources to_free;                     // that a pod is stopped for
  std::optional<change::Place> arrival;  // of the pod that takes a moved one's place
};
using Steps = std::vector<Step>;

// What it takes to get a pod, as it is, onto one node.
struct Lift {
  Resources to_free;                           // by stopping any pods that hold so much
  std::vector<const Pod*> in_the_way;          // pods that must stop
  std::vector<const Pod*> perhaps_in_the_way;  // a new plan says which of these can stay
  Steps steps;
  // Where room on shared cards lacks: who is on each card, and whether it would do to stop these pods.
  std::vector<std::vector<const Pod*>> on_each_card;
  std::function<bool(std::span<const Pod* const>)> makes_card_room;
};

// What stands in the way of one more pod on the node at that index. Empty where the rule has no bearing on the pods.
using Check = std::function<std::optional<Obstacle>(std::size_t node)>;

struct Rule {
  enum class Stage {
    selection,   // the nodes that the pod asks for
    access,      // those of them that let it in
    room,        // what they have left
    neighbours,  // who is there
  };
  Stage stage = Stage::selection;

  // Both arguments must outlive the check, which is good until the cluster changes.
  Check (*check)(const Context&, const PodSet&) = nullptr;

  // Its part of the packing problem is one of these. A rule of the first two stages only narrows a pod's nodes, by its
  // check; it appends all that the check reads of the pods to a key, so that alike pods are checked once.
  void (*add_to_key)(const PodSet&, std::string& key) = nullptr;
  void (*add_to_problem)(ProblemBuilder&) = nullptr;

  // Adds what would remove an obstacle that the check has found. False, or null, when nothing would.
  bool (*lift)(const Context&, const PodSet&, std::size_t node, const Obstacle&, Lift&) = nullptr;
  // Last resorts for a node, as alternatives: mostly to ask for less.
  std::vector<Steps> (*loosen)(const Context&, const PodSet&, std::size_t node) = nullptr;
};

extern const Rule selectors_rule;
extern const Rule volumes_rule;
extern const Rule cordon_rule;
extern const Rule taints_rule;
extern const Rule gpu_units_rule;
extern const Rule card_shares_rule;
extern const Rule devices_rule;
extern const Rule resources_rule;
extern const Rule nominees_rule;
extern const Rule new_volumes_rule;
extern const Rule attach_limits_rule;
extern const Rule inline_disks_rule;
extern const Rule shared_claims_rule;
extern const Rule host_ports_rule;
extern const Rule neighbours_rule;

// In the order in which obstacles are reported.
// clang-format off
inline constexpr const Rule* all_rules[] = {
    &selectors_rule,
    &volumes_rule,
    &cordon_rule,
    &taints_rule,
    &gpu_units_rule,
    &card_shares_rule,
    &devices_rule,
    &resources_rule,
    &nominees_rule,
    &new_volumes_rule,
    &attach_limits_rule,
    &inline_disks_rule,
    &host_ports_rule,
    &neighbours_rule,
    &shared_claims_rule,
};
// clang-format on

// A node's GPUs, as far as one pod could use them.
struct GpuRoom {
  std::int64_t offered = 0;  // held or not
  std::int64_t free = 0;
  std::int64_t lacking = 0;
};

// Every rule's word on one more pod on one node.
struct NodeFit {
  struct Objection {
    const Rule* rule = nullptr;
    Obstacle obstacle;
  };

  std::size_t node = 0;
  GpuRoom gpus;
  std::vector<Objection> objections;  // in the rules' order

  [[nodiscard]] bool passes(Rule::Stage and_earlier) const {
    return objections.empty() || objections.front().rule->stage > and_earlier;
  }
  [[nodiscard]] bool is_selected() const { return passes(Rule::Stage::selection); }
  [[nodiscard]] bool is_open() const { return passes(Rule::Stage::access); }

  template <class Kind>
  [[nodiscard]] const Kind* find() const {
    for (const Objection& objection : objections) {
      if (const auto* found = std::get_if<Kind>(&objection.obstacle)) return found;
    }
    return nullptr;
  }
};

// Asks the rules up to and including `last`.
[[nodiscard]] std::vector<NodeFit> fits_of(const Context& context, const PodSet& pods,
                                           std::span<const std::size_t> nodes,
                                           Rule::Stage last = Rule::Stage::neighbours);

// Parts of single rules that others need too.

[[nodiscard]] bool has_labels(const Node& node, const Labels& labels);
void append_terms(std::string& key, const std::vector<NodeSelectorTerm>& terms);
// nodeSelector and required node affinity alone.
[[nodiscard]] bool selects(const PodSpec& pod, const Node& node);
// The node's own taints, and the one that the control plane gives a node that is not ready.
[[nodiscard]] std::vector<Taint> taints_of(const Node& node);
// For a reason that we can see: a fault, or a repartition under way.
[[nodiscard]] bool is_cordoned_for_cause(const NodeState& node);
[[nodiscard]] bool ports_clash(const HostPort& a, const HostPort& b);
// Whether a pod that outranks a nominated one could take the room that is left beside it for another of the sets.
[[nodiscard]] bool may_crowd_nominees(const Context& context, std::span<const PodSet> sets,
                                      std::span<const PodSet> rivals);
// Whether pod affinity, anti-affinity or spread bears on the pods: their own, or a running pod's.
[[nodiscard]] bool has_neighbour_rules(const Context& context, const PodSet& pods);

}  // namespace gpupool::rules
