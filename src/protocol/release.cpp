#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "model/names.hpp"
#include "protocol/manager.hpp"
#include "protocol/phases.hpp"
#include "protocol/shared.hpp"

namespace gpupool::protocol {
namespace {

bool our_map_is_read(const Observation& observed) { return observed.policy && names_our_map(*observed.policy); }

bool is_back(const Node& node, const Geometry& original) {
  const Geometry advertised = advertised_by(node);
  return advertised.slices == original.slices && advertised.whole >= original.whole;
}

// Removing mig.config reverts nothing, so the label goes back only after the cards have.
Write restore_labels(const ObservedNode& node, const Observation& observed) {
  Claim claim = *node.claim;
  LabelChanges labels;
  if (claim.touched && claim.original.config != claim.original.entry) {
    labels = {{std::string(names::mig_config), claim.original.config},
              {std::string(names::mig_config_state), claim.original.state}};
  }
  claim.phase = Phase::restored;
  claim.cordoned = false;
  claim.recheck = false;
  return write_claim(node, claim, observed, labels.empty() ? "is as it was found" : "restore its MIG labels", labels);
}

// After a failed run the manager leaves its pauses in place, and a run that has nothing to change does not lift them.
Write resume_operands(const ObservedNode& node, const Observation& observed) {
  LabelChanges labels;
  for (const std::string& key : paused_operands(node.node)) labels[key] = "true";
  return write_claim(node, *node.claim, observed, "resume the operands that the MIG manager left paused", labels);
}

Write start_draining(const ObservedNode& node, const Intent& intent, const Observation& observed) {
  Claim claim = *node.claim;
  claim.standing = standing_layout(node);
  claim.phase = Phase::draining;
  claim.attempts = 0;
  return write_claim(
      node, claim, observed,
      intent.goal == Intent::Goal::teardown ? "record the teardown" : "record that it is to be given back");
}

Holdup nobody_to_revert(const ObservedNode& node) {
  return {.subject = node.node.name,
          .cause = "no MIG manager is there to revert its cards",
          .remedy = fmt::format("Bring the GPU Operator's MIG manager back, or restore the cards by hand to {}.",
                                to_string(node.claim->original.geometry)),
          .kind = ErrorKind::environment,
          .patience = std::chrono::seconds(10)};
}

// Someone has pointed the policy elsewhere, so only the operator's own name for the geometry will do. With one name
// there is no second run to confirm the first, and the label must wait until no run can be under way.
Step revert_without_our_map(const ObservedNode& node, const Observation& observed) {
  const Claim& claim = *node.claim;
  const std::string_view state = value_of(node.node.labels, names::mig_config_state);
  if (state != "success" && state != "failed") {
    return Wait{{awaiting_geometry(node.node, claim.original.geometry, observed)}};
  }
  if (value_of(node.node.labels, names::mig_config) != claim.original.entry) {
    return set_geometry(node, Phase::reverting, claim.original.entry, observed);
  }
  if (state == "success") return Wait{{awaiting_geometry(node.node, claim.original.geometry, observed)}};
  return Wait{{{.subject = node.node.name,
                .cause = fmt::format("the MIG manager failed to apply {}", claim.original.entry),
                .remedy = "See that ClusterPolicy's MIG config has that entry, and delete the manager's pod on the "
                          "node to make it try again.",
                .kind = ErrorKind::failed,
                .patience = std::chrono::seconds(30)}}};
}

// First under our own names and then under the operator's. The first `success` may be that of a cut which was still
// running, with the old allocatable not yet withdrawn; the last cannot be.
Step revert_through_our_map(const ObservedNode& node, const Observation& observed, const Witnessed& witnessed) {
  const Claim& claim = *node.claim;
  const std::string_view label = value_of(node.node.labels, names::mig_config);
  const std::string_view state = value_of(node.node.labels, names::mig_config_state);
  const EntryNames entries = revert_names(node);
  const auto relabel = [&] { return set_geometry(node, Phase::reverting, next_name(entries, node.node), observed); };
  if (claim.phase == Phase::draining || std::ranges::count(entries, label) == 0) return relabel();
  if (state == "failed") {
    // Our own names may not have reached the manager's mount, but the operator's has, so that is the one to judge by.
    const auto holdup = label == claim.original.entry ? after_failure(node, observed, witnessed) : std::nullopt;
    return holdup ? Wait{{*holdup}} : relabel();
  }
  if (state == "success" && (label != claim.original.entry || claim.recheck)) return relabel();
  return Wait{{awaiting_geometry(node.node, claim.original.geometry, observed)}};
}

Step next_revert_step(const ObservedNode& node, const Intent& intent, const Observation& observed,
                      const Witnessed& witnessed) {
  const Claim& claim = *node.claim;
  if (claim.phase == Phase::restored) return Done{};
  if (!claim.touched) return restore_labels(node, observed);
  if (claim.phase < Phase::draining) return start_draining(node, intent, observed);
  const bool back = is_back(node.node, claim.original.geometry);
  if (!has_manager(observed, node.node)) {
    return back ? Step(restore_labels(node, observed)) : Wait{{nobody_to_revert(node)}};
  }
  const std::string_view state = value_of(node.node.labels, names::mig_config_state);
  const bool ours = our_map_is_read(observed);
  if (state == "success" && value_of(node.node.labels, names::mig_config) == claim.original.entry &&
      (!ours || (claim.phase == Phase::reverting && !claim.recheck))) {
    if (!paused_operands(node.node).empty()) return resume_operands(node, observed);
    if (back) return restore_labels(node, observed);
  }
  if (!ours) return revert_without_our_map(node, observed);
  // An earlier run gave up here, or died. A new label is the only way to make the manager try again.
  const bool inherited = claim.phase == Phase::reverting && !witnessed.held.contains(node.node.name);
  if (inherited && !state.empty() && state != "success") return start_draining(node, intent, observed);
  return revert_through_our_map(node, observed, witnessed);
}

Write remove_claim(const ObservedNode& node) {
  return {.change = NodeChange{.node = node.node.name, .if_version = node.node.version},
          .description = fmt::format("node {}: release the claim of flow {}", node.node.name, node.claim->flow)};
}

}  // namespace

Step next_to_release(const std::vector<const ObservedNode*>& nodes, const Intent& intent, const Observation& observed,
                     const Witnessed& witnessed) {
  std::vector<Step> steps;
  steps.reserve(nodes.size());
  for (const ObservedNode* node : nodes) steps.push_back(next_revert_step(*node, intent, observed, witnessed));
  if (Step step = first_of(steps); !std::holds_alternative<Done>(step)) return step;

  std::set<ClaimRef> leaving = orphans(observed);
  std::erase_if(leaving, [&](const ClaimRef& claim) { return !intent.flow.empty() && claim.flow != intent.flow; });
  for (const ObservedNode* node : nodes) leaving.insert(reference_to(*node));
  if (auto step = retract(observed, leaving)) return *step;
  return nodes.empty() ? Step(Done{}) : remove_claim(*nodes.front());
}

}  // namespace gpupool::protocol
