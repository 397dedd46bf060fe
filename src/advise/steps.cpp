// The commands name the files that `render` writes under --out.

#include <fmt/core.h>

#include <algorithm>

#include "advise/proposal.hpp"
#include "base/text.hpp"
#include "model/names.hpp"

namespace gpupool::advise {
namespace {

std::string shell_words(const std::vector<std::string>& words) {
  std::vector<std::string> quoted;
  quoted.reserve(words.size());
  // A name that starts with a dash would be read as a flag.
  for (const std::string& word : words) quoted.push_back(shell_word(word.starts_with('-') ? "node/" + word : word));
  return join(quoted, " ");
}

std::vector<std::string> relabelled_nodes(const Proposal& proposal) {
  std::vector<std::string> nodes;
  for (const NodeChange& node : proposal.nodes) {
    if (!node.labels.empty()) nodes.push_back(node.name);
  }
  return nodes;
}

std::string drain_command(const std::vector<std::string>& nodes) {
  return "kubectl drain --ignore-daemonsets --delete-emptydir-data " + shell_words(nodes);
}

std::string helm_command(const OperatorChange& change, std::string_view values) {
  return fmt::format(
      "helm upgrade gpu-operator nvidia/gpu-operator -n {} --version \"$INSTALLED_VERSION\" --reuse-values -f {}",
      shell_word(change.ns), values);
}

std::vector<std::string> label_commands(const Proposal& proposal, bool back) {
  std::map<std::string, std::vector<std::string>> nodes_by_labels;
  for (const NodeChange& node : proposal.nodes) {
    std::vector<std::string> labels;
    for (const auto& [key, value] : node.labels) {
      // Taking nvidia.com/mig.config away leaves the slices as they are.
      const std::string_view unset = key == names::mig_config ? "all-disabled" : "";
      const std::string_view before = node.labels_before.contains(key) ? value_of(node.labels_before, key) : unset;
      const std::string_view wanted = back ? before : value;
      labels.push_back(wanted.empty() ? key + "-" : fmt::format("{}={}", key, wanted));
    }
    if (!labels.empty()) nodes_by_labels[shell_words(labels)].push_back(node.name);
  }
  std::vector<std::string> commands;
  commands.reserve(nodes_by_labels.size());
  for (const auto& [labels, nodes] : nodes_by_labels) {
    commands.push_back(fmt::format("kubectl label node {} {} --overwrite", shell_words(nodes), labels));
  }
  return commands;
}

// The manager's state can be stale, and turns to success before the units are there, so only the units tell.
std::vector<std::string> wait_commands(const Proposal& proposal, bool back) {
  std::map<std::pair<std::string, std::int64_t>, std::vector<std::string>> nodes_by_offer;
  for (const NodeChange& node : proposal.nodes) {
    if (node.labels.empty()) continue;
    const Resources whole{{std::string(names::nvidia_gpu), std::ssize(node.before)}};
    for (const auto& offer : back ? whole : node.advertises) nodes_by_offer[offer].push_back(node.name);
  }
  std::vector<std::string> commands;
  commands.reserve(nodes_by_offer.size());
  for (const auto& [offer, nodes] : nodes_by_offer) {
    const std::string condition =
        fmt::format("--for=jsonpath={{.status.allocatable.{}}}={}", join(split(offer.first, '.'), "\\."), offer.second);
    commands.push_back(fmt::format("kubectl wait --timeout=15m {} node {}", shell_word(condition), shell_words(nodes)));
  }
  return commands;
}

Step operator_step(const Advice& advice) {
  const OperatorChange& change = advice.operator_change;
  std::string text = "Once for all proposals: give the GPU Operator the new configuration, through its Helm values.";
  if (!change.entries_to_copy.empty()) {
    text += fmt::format(
        " First copy what other nodes use into the new ConfigMaps ({}), or those nodes will fail. Each entry is in the "
        "ConfigMap that ClusterPolicy names now; where it names no MIG config, in the ConfigMap NODE-mig-config.",
        join(change.entries_to_copy, ", "));
  }
  if (!change.mig_configs.empty() && change.strategy_before != "mixed") {
    text += " This sets the MIG strategy to mixed for the whole cluster.";
  }
  return {text, {"kubectl apply -k operator", helm_command(change, "operator/values.yaml")}};
}

bool has_karpenter_nodes(const Proposal& proposal) {
  return std::ranges::any_of(proposal.nodes, [](const NodeChange& node) { return !node.karpenter_pool.empty(); });
}

std::vector<std::string> stopped_by_hand(const Proposal& proposal) {
  std::vector<std::string> workloads;
  for (const WorkloadChange& change : proposal.workloads) {
    const PatchTarget* target = patch_target(change.workload);
    // A suspended CronJob starts no more Jobs, and lets the one that runs go on.
    const bool patched = target != nullptr && !target->stopped_by.empty() && target->kind != "CronJob";
    if (change.action == Action::reclaim && !patched) workloads.push_back(to_string(change.workload));
  }
  return workloads;
}

std::vector<std::string> moved_off_unchanged_nodes(const Proposal& proposal) {
  const auto unchanged = proposal.nodes_with(NodeChange::Fate::unchanged);
  std::vector<std::string> commands;
  for (const Move& move : proposal.moves) {
    if (!move.unchanged_gpu_pod || !std::ranges::binary_search(unchanged, move.node)) continue;
    commands.push_back(
        fmt::format("kubectl delete --namespace={} {}", shell_word(move.ns), shell_word("pod/" + move.pod)));
  }
  return commands;
}

}  // namespace

std::vector<Step> rollout_steps(const Proposal& proposal, const Advice& advice) {
  const auto changed = relabelled_nodes(proposal);
  const auto going = proposal.nodes_with(NodeChange::Fate::removed);
  std::vector<Step> steps;
  if (!changed.empty()) steps.push_back(operator_step(advice));
  if (!changed.empty() && !advice.quotas.empty()) {
    steps.push_back({"Once for all proposals: add the new resources to Kueue's quota, with the component in kueue/."});
  }
  std::vector<std::string> closed = changed;
  closed.insert(closed.end(), going.begin(), going.end());
  if (!closed.empty())
    steps.push_back({"Cordon the nodes that change or go.", {"kubectl cordon " + shell_words(closed)}});
  steps.push_back(
      {fmt::format("Add the component workloads/{} to the kustomization of these workloads, and let your "
                   "pipeline apply it.{}",
                   proposal.id, changed.empty() ? "" : " Their new pods wait until the nodes reopen.")});
  if (!changed.empty()) {
    steps.push_back({fmt::format(
        "Before you drain, check in 'gpupool usage' that no waiting pod wants nvidia.com/gpu beside its new "
        "resource. An apply removes only what the same tool has set; where the old limit is left, give "
        "the workload's file in workloads/{} to 'kubectl patch --patch-file'.",
        proposal.id)});
  }
  if (const auto by_hand = stopped_by_hand(proposal); !by_hand.empty()) {
    steps.push_back({"No patch stops these idle workloads, so stop them yourself: " + join(by_hand, ", ") + "."});
  }
  if (!changed.empty()) {
    steps.push_back(
        {"Drain the nodes that change; the MIG manager and the device plugin do not. A workload whose pods "
         "are all there is down until they reopen, and a disruption budget will hold the drain.",
         {drain_command(changed)}});
    steps.push_back({has_karpenter_nodes(proposal)
                         ? "Label them. Karpenter's replacements would lack the labels, so also make the NodePools in "
                           "karpenter/."
                         : "Label them. If your cloud replaces nodes, give the labels to a node pool of their own too.",
                     label_commands(proposal, false)});
    steps.push_back({"Wait until they advertise the new units, and reopen them. Turning MIG on may need a reboot.",
                     wait_commands(proposal, false)});
    if (!proposal.uses(Action::mig)) steps.back().text = "Wait until they advertise the new units, and reopen them.";
    steps.back().commands.push_back("kubectl uncordon " + shell_words(changed));
  }
  if (auto commands = moved_off_unchanged_nodes(proposal); !commands.empty()) {
    steps.push_back({"Only if a pod is left waiting: restart these, which stand in its way.", std::move(commands)});
  }
  if (!going.empty()) {
    steps.push_back({"Drain the nodes that can go, then shrink the pool by exactly these. The bill falls only then.",
                     {drain_command(going)}});
  }
  return steps;
}

std::vector<Step> rollback_steps(const Proposal& proposal, const Advice& advice) {
  const auto changed = relabelled_nodes(proposal);
  const auto going = proposal.nodes_with(NodeChange::Fate::removed);
  std::vector<Step> steps;
  if (!going.empty()) {
    steps.push_back({fmt::format("Grow the pool by {} again, or reopen those that are still there. A cloud may have no "
                                 "such node to give.",
                                 counted(std::ssize(going), "node")),
                     {"kubectl uncordon " + shell_words(going)}});
  }
  steps.push_back(
      {fmt::format("Take the component workloads/{0} out again. If its patches were merged into your "
                   "manifests, apply the component rollback/{0}.",
                   proposal.id)});
  if (changed.empty()) return steps;
  steps.push_back({"Drain the changed nodes and give them whole cards again.", {drain_command(changed)}});
  for (const auto& more : {label_commands(proposal, true), wait_commands(proposal, true)}) {
    steps.back().commands.insert(steps.back().commands.end(), more.begin(), more.end());
  }
  steps.back().commands.push_back("kubectl uncordon " + shell_words(changed));
  if (has_karpenter_nodes(proposal)) steps.push_back({"Delete the NodePools and NodeOverlays made from karpenter/."});
  steps.push_back(
      {fmt::format("After the last proposal: restore the operator's values{}. If they named a ConfigMap of "
                   "your own, put its name in this file first.",
                   advice.quotas.empty() ? "" : ", and take the component kueue/ out"),
       {helm_command(advice.operator_change, "rollback/operator-values.yaml"), "kubectl delete -k operator"}});
  return steps;
}

}  // namespace gpupool::advise
