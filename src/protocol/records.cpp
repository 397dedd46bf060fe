#include "protocol/records.hpp"

#include <array>

#include "base/text.hpp"
#include "model/names.hpp"

namespace gpupool::protocol {

std::string_view to_string(Phase phase) {
  constexpr std::array words{"claimed", "cutting", "ready", "draining", "reverting", "restored"};
  return words.at(static_cast<std::size_t>(phase));
}

bool names_our_map(const Policy& policy) { return policy.config.name == names::mig_config_map; }

ClaimRef reference_to(const ObservedNode& claimed) {
  return {.node = claimed.node.name, .token = claimed.claim->token, .flow = claimed.claim->flow};
}

std::vector<CardLayout> standing_layout(const ObservedNode& claimed) {
  const Claim& claim = *claimed.claim;
  const Node& node = claimed.node;
  const bool just_cut = claim.phase == Phase::cutting && !claim.recheck &&
                        value_of(node.labels, names::mig_config_state) == "success" && paused_operands(node).empty() &&
                        advertised_by(node) == geometry_of(claim.target);
  return just_cut ? claim.target : claim.standing;
}

std::vector<std::string> paused_operands(const Node& node) {
  std::vector<std::string> paused;
  for (const auto& [key, value] : node.labels) {
    if (key.starts_with(names::operand_prefix) && contains(value, "paused-for-mig-change")) paused.push_back(key);
  }
  return paused;
}

std::set<ClaimRef> orphans(const Observation& observed) {
  std::set<ClaimRef> found;
  if (observed.policy && observed.policy->record) found = observed.policy->record->members;
  if (observed.map) {
    for (const auto& [claim, publication] : observed.map->claims) found.insert(claim);
  }
  for (const auto& [name, node] : observed.nodes) {
    if (node.claim) found.erase(reference_to(node));
  }
  return found;
}

}  // namespace gpupool::protocol
