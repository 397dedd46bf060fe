#include "protocol/step.hpp"

#include <algorithm>

#include "model/names.hpp"
#include "protocol/manager.hpp"
#include "protocol/phases.hpp"

namespace gpupool::protocol {
namespace {

bool was_shown(const ObservedNode& node, const Intent& intent) {
  const auto known = intent.known.find(node.node.name);
  return known != intent.known.end() && known->second == node.claim->epoch;
}

enum class Fate { leave, keep, release };

Fate fate_of(const ObservedNode& node, const Intent& intent) {
  if (!node.claim || (!intent.flow.empty() && node.claim->flow != intent.flow)) return Fate::leave;
  const Claim& claim = *node.claim;
  if (intent.goal == Intent::Goal::teardown) return was_shown(node, intent) ? Fate::release : Fate::leave;
  if (intent.goal == Intent::Goal::withdraw) {
    if (claim.epoch != intent.epoch) return Fate::leave;
    if (claim.token == intent.epoch || claim.phase >= Phase::draining) return Fate::release;
  } else if (!was_shown(node, intent)) {
    return Fate::leave;
  }
  // The flow had this node before the run began, and keeps it if its slices stand.
  if (claim.phase == Phase::ready) return Fate::leave;
  return standing_layout(node).empty() ? Fate::release : Fate::keep;
}

}  // namespace

Write keep_standing(const ObservedNode& node, const Intent& intent, const Observation& observed) {
  Claim claim = *node.claim;
  claim.standing = standing_layout(node);
  // The entries under this nonce are of a target that was never cut; no later target may reuse them.
  claim.target = claim.standing == claim.target ? claim.target : std::vector<CardLayout>{};
  claim.epoch = intent.epoch;
  claim.phase = Phase::ready;
  claim.cordoned = false;
  claim.attempts = 0;
  return write_claim(node, claim, observed, "ready with " + to_string(geometry_of(claim.standing)));
}

Step first_of(const std::vector<Step>& steps) {
  Wait all;
  for (const Step& step : steps) {
    if (const auto* wait = std::get_if<Wait>(&step)) {
      all.holdups.insert(all.holdups.end(), wait->holdups.begin(), wait->holdups.end());
    } else if (!std::holds_alternative<Done>(step)) {
      return step;
    }
  }
  return all.holdups.empty() ? Step(Done{}) : all;
}

Step next_step(const Intent& intent, const Observation& observed, const Witnessed& witnessed) {
  if (intent.goal == Intent::Goal::deploy) {
    if (Step step = next_to_acquire(intent, observed, witnessed); !std::holds_alternative<Done>(step)) return step;
  }
  std::vector<const ObservedNode*> leaving;
  for (const auto& [name, node] : observed.nodes) {
    const Fate fate = fate_of(node, intent);
    if (fate == Fate::keep) return keep_standing(node, intent, observed);
    if (fate == Fate::release) leaving.push_back(&node);
  }
  return next_to_release(leaving, intent, observed, witnessed);
}

void witness(Witnessed& witnessed, const Intent& intent, const Observation& observed) {
  const Policy* policy = observed.policy ? &*observed.policy : nullptr;
  for (const auto& [name, node] : observed.nodes) {
    if (!node.claim) continue;
    if (witnessed.held.contains(name) && value_of(node.node.labels, names::mig_config_state) == "pending") {
      witnessed.acted_on.emplace(value_of(node.node.labels, names::mig_config));
    }
    if (node.claim->epoch != intent.epoch) continue;
    witnessed.held.insert(name);
    if (policy != nullptr && names_our_map(*policy) && policy->record) {
      witnessed.joined = witnessed.joined || policy->record->members.contains(reference_to(node));
    }
  }
}

void witness(Witnessed& witnessed, const Intent& intent, const Write& write) {
  if (const auto* change = std::get_if<NodeChange>(&write.change)) witnessed.held.insert(change->node);
  const auto* change = std::get_if<PolicyChange>(&write.change);
  if (change != nullptr && intent.goal == Intent::Goal::deploy) {
    witnessed.joined = witnessed.joined || change->config.name == names::mig_config_map;
  }
}

std::map<std::string, std::string> claims_of(const Observation& observed, const std::string& flow) {
  std::map<std::string, std::string> epochs;
  for (const auto& [name, node] : observed.nodes) {
    if (node.claim && (flow.empty() || node.claim->flow == flow)) epochs[name] = node.claim->epoch;
  }
  return epochs;
}

}  // namespace gpupool::protocol
