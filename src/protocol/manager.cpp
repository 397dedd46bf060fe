#include "protocol/manager.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "model/names.hpp"

namespace gpupool::protocol {
namespace {

// The kubelet refreshes a mounted ConfigMap about once a minute.
constexpr std::chrono::seconds longest_map_sync{150};
constexpr int attempts_on_a_fresh_mount = 3;
constexpr int longest_retry_pause_seconds = 5;
// The manager lifts its pauses before it says `success`, so this only allows for a slow label update.
constexpr Duration patience_with_pauses = std::chrono::seconds(15);

std::string manager_logs(const Observation& observed, const std::string& node) {
  return fmt::format(
      "Read the log of its MIG manager, which this finds: kubectl get pods -n {} "
      "-l app=nvidia-mig-manager --field-selector spec.nodeName={}",
      shell_word(observed.policy ? observed.policy->operator_namespace : "gpu-operator"), shell_word(node));
}

bool mount_was_fresh(const ObservedNode& node, const Observation& observed) {
  if (!observed.map) return true;
  const auto published = observed.map->claims.find(reference_to(node));
  return published == observed.map->claims.end() || published->second.manager != manager_id(observed, node.node.name) ||
         node.claim->since - published->second.at > longest_map_sync;
}

}  // namespace

EntryNames target_names(const ObservedNode& claimed) {
  const auto name = [&](const char* turn) { return entry_name(claimed.node.name, claimed.claim->nonce + turn); };
  return {name("a"), name("b"), name("c")};
}

EntryNames revert_names(const ObservedNode& claimed) {
  const auto name = [&](const char* turn) { return entry_name(claimed.node.name, claimed.claim->token + turn); };
  return {name("r"), name("s"), claimed.claim->original.entry};
}

std::string next_name(const EntryNames& entries, const Node& node) {
  const std::string_view label = value_of(node.labels, names::mig_config);
  return label == entries[0] ? entries[1] : label == entries[1] ? entries[2] : entries[0];
}

bool has_manager(const Observation& observed, const Node& node) {
  if (!observed.policy || !observed.policy->manager_enabled) return false;
  if (observed.managers.contains(node.name)) return true;
  const std::string_view deployed = value_of(node.labels, std::string(names::operand_prefix) + "mig-manager");
  // Without a pod there now, one may be restarting.
  return (observed.daemon_set || !observed.managers.empty()) && deployed != "false";
}

std::string manager_id(const Observation& observed, const std::string& node) {
  const auto pod = observed.managers.find(node);
  if (pod != observed.managers.end()) return pod->second.id;
  return observed.daemon_set ? observed.daemon_set->id : "";
}

std::optional<Holdup> awaiting_remount(const Observation& observed, const std::string& node) {
  const auto mounts_ours = [](const Manager& manager) {
    return manager.ready && manager.mounts == names::mig_config_map;
  };
  const auto pod = observed.managers.find(node);
  const bool has_pod = pod != observed.managers.end();
  // A pod from before the last flow left still mounts our map, but is about to be replaced by one that does not.
  const bool will_stay = !observed.daemon_set || observed.daemon_set->mounts == names::mig_config_map;
  if (has_pod && mounts_ours(pod->second) && will_stay) return std::nullopt;
  const bool mounts_another = has_pod && pod->second.mounts && pod->second.mounts != names::mig_config_map;
  if (!mounts_another && (observed.daemon_set ? mounts_ours(*observed.daemon_set) : has_pod && !pod->second.mounts)) {
    return std::nullopt;
  }
  return Holdup{.subject = node,
                .cause = fmt::format("waiting for its MIG manager to restart and mount {}", names::mig_config_map),
                .remedy = fmt::format("Check the rollout: kubectl rollout status -n {} daemonset/nvidia-mig-manager",
                                      shell_word(observed.policy->operator_namespace))};
}

Write write_claim(const ObservedNode& node, Claim claim, const Observation& observed, const std::string& action,
                  LabelChanges labels) {
  claim.since = observed.now;
  NodeChange change{.node = node.node.name, .if_version = node.node.version, .labels = std::move(labels)};
  if (claim.cordoned && !node.node.cordoned) change.cordon = true;
  if (!claim.cordoned && node.node.cordoned && node.claim && node.claim->cordoned) change.cordon = false;
  change.claim = std::move(claim);
  const std::string_view cordon = !change.cordon ? "" : *change.cordon ? "; cordon" : "; uncordon";
  return {.change = change, .description = fmt::format("node {}: {}{}", node.node.name, action, cordon)};
}

Claim with_cordon(const Node& node, Claim claim) {
  claim.cordoned = claim.cordoned || !node.cordoned;
  return claim;
}

Step set_geometry(const ObservedNode& node, Phase phase, const std::string& entry, const Observation& observed) {
  const std::string& name = node.node.name;
  const auto holders = observed.holders.find(name);
  if (holders == observed.holders.end()) return Look{{name}};
  if (!holders->second.empty()) {
    return Wait{
        {{.subject = name,
          .cause = "GPUs there are still held by " + abridged(holders->second),
          .remedy = "gpupool never evicts: those pods must end first. A Terminating pod still holds its GPUs."}}};
  }
  Claim claim = with_cordon(node.node, *node.claim);
  if (!node.node.cordoned) return write_claim(node, claim, observed, "keep new pods off");

  const std::string_view state = value_of(node.node.labels, names::mig_config_state);
  const bool again = claim.phase == phase;
  if (phase == Phase::reverting) claim.recheck = true;
  // A run ended after our last label, so the next one to end started from that label or this one.
  if (again && (state == "success" || state == "failed")) claim.recheck = false;
  claim.attempts = again ? claim.attempts + 1 : 1;
  claim.phase = phase;
  claim.touched = true;
  claim.standing.clear();
  // Without its state label, the next state that the node shows is a new one.
  return write_claim(node, claim, observed, fmt::format("set {}={}", names::mig_config, entry),
                     {{std::string(names::mig_config), entry}, {std::string(names::mig_config_state), std::nullopt}});
}

std::optional<Holdup> after_failure(const ObservedNode& node, const Observation& observed, const Witnessed& witnessed) {
  const Claim& claim = *node.claim;
  const std::string label(value_of(node.node.labels, names::mig_config));
  Holdup holdup{.subject = node.node.name, .remedy = manager_logs(observed, node.node.name), .kind = ErrorKind::failed};
  // A manager that cannot find the entry fails without saying `pending` first.
  const bool tried = !claim.recheck && witnessed.acted_on.contains(label);
  if (tried || (claim.attempts >= attempts_on_a_fresh_mount && mount_was_fresh(node, observed))) {
    holdup.cause = fmt::format("the MIG manager failed to apply {} (mig.config.state=failed)", label);
    if (!paused_operands(node.node).empty()) holdup.cause += ", and left the node's GPU operands paused";
    holdup.patience = Duration::zero();
    return holdup;
  }
  const std::chrono::seconds pause(std::min(claim.attempts, longest_retry_pause_seconds));
  if (std::chrono::abs(observed.now - claim.since) >= pause) return std::nullopt;
  holdup.cause = "the MIG manager reports failed; trying again, since its mount of the config may be stale";
  return holdup;
}

Holdup awaiting_geometry(const Node& node, const Geometry& wanted, const Observation& observed) {
  const std::string_view state = value_of(node.labels, names::mig_config_state);
  const std::vector<std::string> paused = paused_operands(node);
  Holdup holdup{.subject = node.name, .remedy = manager_logs(observed, node.name)};
  if (state == "rebooting") {
    holdup.cause = "the node is rebooting to change its MIG mode (mig.config.state=rebooting)";
    holdup.remedy = "Let the node come back. A reboot can need a longer --timeout.";
  } else if (state == "pending") {
    holdup.cause = "the MIG manager is at work (mig.config.state=pending)";
    holdup.remedy += "\nA manager that gave up waiting for an operand stays pending until its pod is deleted.";
  } else if (state != "success") {
    holdup.cause = "the MIG manager has not answered the new label yet";
  } else if (!paused.empty()) {
    holdup.cause = "the MIG manager reports success but left operands paused-for-mig-change: " + abridged(paused);
    holdup.remedy = fmt::format("Resume them: kubectl label node {} --overwrite {}=true", shell_word(node.name),
                                join(paused, "=true "));
    holdup.patience = patience_with_pauses;
  } else {
    holdup.cause = fmt::format("the MIG manager reports success, but the node advertises {} as allocatable, not {}",
                               to_string(advertised_by(node)), to_string(wanted));
    holdup.remedy = "Check the NVIDIA device plugin's pod on that node.";
  }
  return holdup;
}

}  // namespace gpupool::protocol
