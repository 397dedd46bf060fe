#include "protocol/shared.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "model/names.hpp"
#include "protocol/carry_over.hpp"
#include "protocol/manager.hpp"

namespace gpupool::protocol {
namespace {

MigConfig without_claims(const SharedMap& map) {
  MigConfig config = map.config;
  for (const auto& [claim, publication] : map.claims) {
    for (const std::string& name : publication.entries) config.erase(name);
  }
  return config;
}

// While the managers read our map, the operator's entries in it stay as they are.
std::variant<CarriedOver, Step> base_of_the_map(const Observation& observed) {
  if (observed.map && names_our_map(*observed.policy)) {
    CarriedOver kept{.config = without_claims(*observed.map), .from_generated = observed.map->from_generated};
    kept.config.try_emplace(std::string(all_disabled), disabled_entry());
    return kept;
  }
  return std::visit([](const auto& result) -> std::variant<CarriedOver, Step> { return result; }, carry_over(observed));
}

// Every name that the claim may need is published at once. A name added for a retry would be as late in reaching the
// manager's mount as the one that failed.
MigConfig entries_of_claim(const ObservedNode& claimed, const MigConfig& base) {
  const Claim& claim = *claimed.claim;
  const auto original = base.find(claim.original.entry);
  MigConfig entries;
  for (const std::string& name : revert_names(claimed)) {
    if (name != claim.original.entry) entries[name] = original == base.end() ? disabled_entry() : original->second;
  }
  if (claim.target.empty()) return entries;
  for (const std::string& name : target_names(claimed)) entries[name] = entry_for(claim.target);
  return entries;
}

void add_claim(SharedMap& map, const ObservedNode& claimed, const MigConfig& base, const Observation& observed) {
  Publication& publication = map.claims[reference_to(claimed)];
  const MigConfig wanted = entries_of_claim(claimed, base);
  // An earlier target's entry stays while the node is labelled with it, or may go back to it.
  const std::string_view label = value_of(claimed.node.labels, names::mig_config);
  const auto is_new = [&](const auto& entry) { return !publication.entries.contains(entry.first); };
  if (std::ranges::any_of(wanted, is_new)) {
    for (const std::string& name : std::set(publication.entries)) {
      if (name == label || wanted.contains(name)) continue;
      publication.entries.erase(name);
      map.config.erase(name);
    }
    publication.at = observed.now;
    publication.manager = manager_id(observed, claimed.node.name);
  }
  for (const auto& [name, entry] : wanted) {
    publication.entries.insert(name);
    map.config.try_emplace(name, entry);
  }
}

std::string nodes_named_in(const std::set<ClaimRef>& claims) {
  std::vector<std::string> nodes;
  nodes.reserve(claims.size());
  for (const ClaimRef& claim : claims) nodes.push_back(claim.node);
  return abridged(nodes);
}

std::set<ClaimRef> references_to(const std::vector<const ObservedNode*>& claimed) {
  std::set<ClaimRef> references;
  for (const ObservedNode* node : claimed) references.insert(reference_to(*node));
  return references;
}

std::optional<Step> leave_policy(const Observation& observed, const std::set<ClaimRef>& leaving) {
  if (!observed.policy || !observed.policy->record) return std::nullopt;
  const Policy& policy = *observed.policy;
  PolicyRecord record = *policy.record;
  if (std::erase_if(record.members, [&](const ClaimRef& member) { return leaving.contains(member); }) == 0) {
    return std::nullopt;
  }
  PolicyChange change{.if_version = policy.version, .config = policy.config};
  std::string action = "drop " + nodes_named_in(leaving) + " from our record";
  if (!record.members.empty()) {
    change.record = record;
  } else if (names_our_map(policy)) {
    if (const auto harm = harm_in_restoring(observed)) return Wait{{*harm}};
    change.config = record.original;
    action = record.original.name ? fmt::format("restore migManager.config.name to \"{}\"", *record.original.name)
                                  : "remove migManager.config.name, as it was";
  }
  return Write{.change = change, .description = fmt::format("ClusterPolicy {}: {}", policy.name, action)};
}

std::optional<Step> strip_map(const Observation& observed, const std::set<ClaimRef>& leaving) {
  if (!observed.map) return std::nullopt;
  SharedMap map = *observed.map;
  for (const ClaimRef& claim : leaving) {
    const auto published = map.claims.extract(claim);
    if (published.empty()) continue;
    for (const std::string& name : published.mapped().entries) map.config.erase(name);
  }
  if (map == *observed.map) return std::nullopt;
  // The map is never deleted: a manager that has not restarted yet still mounts it.
  const bool in_use = observed.policy && names_our_map(*observed.policy) && !observed.policy->record;
  if (map.claims.empty() && !in_use) map.tombstone = observed.now;
  return Write{.change = map,
               .description = fmt::format("ConfigMap {}: remove the entries of {}{}", names::mig_config_map,
                                          nodes_named_in(leaving), map.tombstone ? ", and leave a tombstone" : "")};
}

}  // namespace

std::variant<MigConfig, Step> operator_entries(const Observation& observed) {
  const auto base = base_of_the_map(observed);
  if (const auto* step = std::get_if<Step>(&base)) return *step;
  return std::get<CarriedOver>(base).config;
}

std::optional<Step> publish(const Observation& observed, const std::vector<const ObservedNode*>& claimed) {
  const auto found = base_of_the_map(observed);
  if (const auto* step = std::get_if<Step>(&found)) return *step;
  const auto& base = std::get<CarriedOver>(found);
  SharedMap map = observed.map.value_or(SharedMap{});
  for (const auto& [name, entry] : without_claims(map)) map.config.erase(name);
  map.config.insert(base.config.begin(), base.config.end());
  map.from_generated = base.from_generated;
  map.tombstone.reset();
  for (const ObservedNode* node : claimed) add_claim(map, *node, base.config, observed);
  if (map == observed.map) return std::nullopt;
  return Write{.change = map,
               .description = fmt::format("ConfigMap {}: {} entries for {} beside the operator's {}",
                                          names::mig_config_map, observed.map ? "merge in" : "create it, with",
                                          nodes_named_in(references_to(claimed)), base.config.size())};
}

std::optional<Step> join_policy(const Observation& observed, const std::vector<const ObservedNode*>& claimed) {
  const Policy& policy = *observed.policy;
  const bool pointed = names_our_map(policy);
  PolicyRecord record = policy.record.value_or(PolicyRecord{.original = policy.config});
  // Whoever changed the name under an older record has said what it should go back to.
  if (!pointed) record.original = policy.config;
  record.members.merge(references_to(claimed));
  if (pointed && record == policy.record) return std::nullopt;
  const std::string action =
      pointed ? "add " + nodes_named_in(references_to(claimed)) + " to our record"
              : fmt::format("set migManager.config.name to {}, which restarts the MIG managers", names::mig_config_map);
  return Write{.change = PolicyChange{.if_version = policy.version,
                                      .config = {.name = std::string(names::mig_config_map)},
                                      .record = record},
               .description = fmt::format("ClusterPolicy {}: {}", policy.name, action)};
}

std::optional<Step> retract(const Observation& observed, const std::set<ClaimRef>& leaving) {
  if (auto step = leave_policy(observed, leaving)) return step;
  return strip_map(observed, leaving);
}

}  // namespace gpupool::protocol
