#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "model/names.hpp"
#include "protocol/manager.hpp"
#include "protocol/phases.hpp"
#include "protocol/shared.hpp"

namespace gpupool::protocol {
namespace {

Refuse lost_node(const std::string& node, const std::string& cause) {
  return {.message = fmt::format("OwnershipConflict: node {} {}", node, cause),
          .remedy = "Deploy again, to plan on the pool as it is now."};
}

bool claimed_by_this_run(const ObservedNode& node, const Intent& intent) {
  return node.claim && node.claim->flow == intent.flow && node.claim->epoch == intent.epoch;
}

// What has happened to the node since the plan was made, if it is no longer ours to cut.
std::optional<std::string> change_of_hands(const ObservedNode& node, const Intent& intent, const Witnessed& witnessed) {
  const Labels& labels = node.node.labels;
  if (claimed_by_this_run(node, intent)) {
    if (node.claim->phase >= Phase::draining) return "is being torn down by another run";
    return std::nullopt;
  }
  if (labels.contains(names::videoflow_owner)) {
    return fmt::format("was claimed by Videoflow's flow {}", value_of(labels, names::videoflow_owner));
  }
  if (node.claim && node.claim->flow != intent.flow) return "was claimed by flow " + node.claim->flow;
  if (node.claim) {
    const auto known = intent.known.find(node.node.name);
    if (known != intent.known.end() && known->second == node.claim->epoch) return std::nullopt;
    return "was claimed by another deploy of this flow";
  }
  if (witnessed.held.contains(node.node.name)) return "was released by another run";
  if (node.node.cordoned) return "was cordoned after the plan was made";
  if (node.node.annotations.contains(sharing_annotation)) return "is shared by time-slicing or MPS";
  return std::nullopt;
}

std::optional<Refuse> operator_unfit(const Observation& observed, const std::vector<const ObservedNode*>& nodes) {
  if (!observed.policy) {
    return Refuse{.reason = Refuse::Reason::no_operator, .message = "the cluster has no GPU Operator ClusterPolicy"};
  }
  for (const ObservedNode* node : nodes) {
    if (has_manager(observed, node->node)) continue;
    return Refuse{.reason = Refuse::Reason::no_operator,
                  .message = "the GPU Operator runs no MIG manager on node " + node->node.name};
  }
  const Policy& policy = *observed.policy;
  if (policy.strategy.empty() || policy.strategy == "mixed") return std::nullopt;
  return Refuse{.reason = Refuse::Reason::unsafe,
                .message = fmt::format("ClusterPolicy {} has mig.strategy {}, under which a mixed layout takes a "
                                       "node's GPUs offline",
                                       policy.name, policy.strategy),
                .remedy = "Set mig.strategy to mixed in the operator's values. It applies to the whole cluster."};
}

Refuse policy_reverted(const Policy& policy) {
  return {.reason = Refuse::Reason::reverted,
          .message = fmt::format("our change to ClusterPolicy {} was reverted{}: migManager.config.name no longer "
                                 "names {}",
                                 policy.name, policy.reconciler.empty() ? "" : ", presumably by " + policy.reconciler,
                                 names::mig_config_map),
          .remedy =
              "Have Argo CD or Flux ignore spec.migManager.config.name, or pause the sync, and deploy again. "
              "Or commit what `gpupool render` prints."};
}

// A label is no lock against the scheduler, so the nodes that are still to be cut are checked before every write.
std::optional<Step> occupied(const std::vector<const ObservedNode*>& uncut, const Observation& observed) {
  Look look;
  for (const ObservedNode* node : uncut) {
    const auto holders = observed.holders.find(node->node.name);
    if (holders == observed.holders.end()) {
      look.nodes.push_back(node->node.name);
    } else if (!holders->second.empty()) {
      return lost_node(node->node.name, fmt::format("is no longer idle: {} took a GPU there, and is left alone",
                                                    abridged(holders->second)));
    }
  }
  if (look.nodes.empty()) return std::nullopt;
  return look;
}

std::optional<std::string> label_if_present(const Node& node, std::string_view key) {
  const auto found = node.labels.find(key);
  return found == node.labels.end() ? std::nullopt : std::optional(found->second);
}

std::variant<Original, Refuse> original_of(const Node& node, const MigConfig& entries) {
  Original original{.config = label_if_present(node, names::mig_config),
                    .state = label_if_present(node, names::mig_config_state),
                    .entry = std::string(all_disabled),
                    .geometry = advertised_by(node)};
  if (original.state == "pending" || original.state == "rebooting") {
    return lost_node(node.name, "is being recut by someone else");
  }
  if (original.config && original.state != "failed" && entries.contains(*original.config)) {
    original.entry = *original.config;
  } else if (!original.geometry.slices.empty()) {
    return Refuse{.reason = Refuse::Reason::unsafe,
                  .message = fmt::format("node {} has slices that no MIG config describes, so they could not be "
                                         "restored",
                                         node.name),
                  .remedy = "Label it nvidia.com/mig.config=all-disabled, or take it out of the pool."};
  }
  return original;
}

// Owner, epoch, restore record, target and cordon share one write: a crash between two would leave a node that is
// ours with nothing to restore it from.
Step claim_node(const ObservedNode& node, const NodeLayout& layout, const Intent& intent, const Observation& observed) {
  const auto entries = operator_entries(observed);
  if (const auto* step = std::get_if<Step>(&entries)) return *step;
  Claim claim{.flow = intent.flow, .token = intent.epoch, .nonce = intent.epoch};
  // A teardown that has seen `restored` may be taking that token out of the policy at this moment, so it is not reused.
  if (node.claim && node.claim->phase != Phase::restored) {
    claim = *node.claim;
    claim.standing = standing_layout(node);
    claim.recheck = claim.touched && claim.standing.empty();
    // Names that the manager has mounted already spare a resumed run the wait for new ones. But from elsewhere
    // back to one of them is a change that a busy manager never notices.
    const bool elsewhere = std::ranges::count(target_names(node), value_of(node.node.labels, names::mig_config)) == 0;
    const bool failed = value_of(node.node.labels, names::mig_config_state) == "failed";
    if (claim.target != layout.cards || failed || elsewhere) claim.nonce = intent.epoch;
  } else {
    const auto original = original_of(node.node, std::get<MigConfig>(entries));
    if (const auto* refusal = std::get_if<Refuse>(&original)) return *refusal;
    claim.original = std::get<Original>(original);
  }
  claim.epoch = intent.epoch;
  claim.phase = Phase::claimed;
  claim.target = layout.cards;
  claim.attempts = 0;
  return write_claim(node, with_cordon(node.node, claim), observed,
                     fmt::format("claim for flow {}, to become {}", intent.flow, to_string(geometry_of(layout.cards))));
}

Step next_cut_step(const ObservedNode& node, const Intent& intent, const Observation& observed,
                   const Witnessed& witnessed) {
  const Claim& claim = *node.claim;
  const std::string_view label = value_of(node.node.labels, names::mig_config);
  const std::string_view state = value_of(node.node.labels, names::mig_config_state);
  const auto entries = target_names(node);
  const auto relabel = [&]() -> Step {
    if (const auto holdup = awaiting_remount(observed, node.node.name)) return Wait{{*holdup}};
    return set_geometry(node, Phase::cutting, next_name(entries, node.node), observed);
  };
  if (claim.phase == Phase::claimed) {
    const bool relabelled = !claim.touched && label != claim.original.config.value_or("") && label != all_disabled;
    return relabelled ? lost_node(node.node.name, "was given another mig.config by someone else") : relabel();
  }
  if (std::ranges::count(entries, label) == 0) {
    return lost_node(node.node.name, "was given another mig.config by someone else");
  }
  if (state == "failed") {
    const auto holdup = after_failure(node, observed, witnessed);
    return holdup ? Wait{{*holdup}} : relabel();
  }
  if (state == "success" && claim.recheck) return relabel();
  if (!standing_layout(node).empty()) return keep_standing(node, intent, observed);
  return Wait{{awaiting_geometry(node.node, geometry_of(claim.target), observed)}};
}

}  // namespace

Step next_to_acquire(const Intent& intent, const Observation& observed, const Witnessed& witnessed) {
  std::vector<const ObservedNode*> unfinished;
  std::vector<const ObservedNode*> uncut;
  for (const NodeLayout& layout : intent.layouts) {
    const auto found = observed.nodes.find(layout.node);
    if (found == observed.nodes.end()) return lost_node(layout.node, "has left the cluster");
    const ObservedNode& node = found->second;
    if (const auto change = change_of_hands(node, intent, witnessed)) return lost_node(layout.node, *change);
    const bool ours = claimed_by_this_run(node, intent);
    if (!ours || node.claim->phase != Phase::ready) unfinished.push_back(&node);
    if (!ours || node.claim->phase == Phase::claimed) uncut.push_back(&node);
  }
  if (unfinished.empty()) return Done{};
  if (const auto refusal = operator_unfit(observed, unfinished)) return *refusal;
  if (witnessed.joined && !names_our_map(*observed.policy)) return policy_reverted(*observed.policy);
  if (auto step = occupied(uncut, observed)) return *step;

  // In the plan's order, which is by name, so that of two runs that want the same nodes one gets them all.
  for (const NodeLayout& layout : intent.layouts) {
    const ObservedNode& node = observed.nodes.at(layout.node);
    if (!claimed_by_this_run(node, intent)) return claim_node(node, layout, intent, observed);
  }
  if (auto step = publish(observed, unfinished)) return *step;
  if (auto step = join_policy(observed, unfinished)) return *step;
  std::vector<Step> steps;
  steps.reserve(unfinished.size());
  for (const ObservedNode* node : unfinished) steps.push_back(next_cut_step(*node, intent, observed, witnessed));
  return first_of(steps);
}

}  // namespace gpupool::protocol
