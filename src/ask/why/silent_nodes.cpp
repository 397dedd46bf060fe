#include "ask/why/silent_nodes.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cluster/machines.hpp"
#include "cluster/node_health.hpp"

namespace gpupool::why {
namespace {

using cause::NodeFault;

struct InstalledPlugin {
  std::string name;
  const PodSpec* spec = nullptr;
};

// Their DaemonSets, or a pod of each where the snapshot has only those.
std::vector<InstalledPlugin> installed_plugins(const Snapshot& cluster) {
  std::map<std::string, const PodSpec*> specs;
  for (const Controller& owner : cluster.controllers) {
    if (owner.ref.kind == "DaemonSet" && !owner.demands.empty() && names_agent(owner.ref.name, "device-plugin"))
      specs.emplace(owner.ref.ns + "/" + owner.ref.name, &owner.demands.front().pod);
  }
  for (const Pod& pod : observed_pods(cluster)) {
    if (names_agent(pod.name, "device-plugin"))
      specs.emplace(pod.ns + "/" + (pod.controller ? pod.controller->name : pod.name), &pod.spec);
  }
  std::vector<InstalledPlugin> plugins;
  plugins.reserve(specs.size());
  for (const auto& [name, spec] : specs) plugins.push_back({name, spec});
  return plugins;
}

// A plugin that tolerates the taints is kept off by something else.
void blame_taint(NodeFault& fault, const Node& node, const std::vector<InstalledPlugin>& plugins) {
  if (fault.kind != NodeFault::Kind::plugin_missing || plugins.empty()) return;
  const auto is_barred = [&](const InstalledPlugin& one) {
    return barring_taint(node, one.spec->tolerations) != nullptr;
  };
  if (!std::ranges::all_of(plugins, is_barred)) return;
  fault.name = to_string(*barring_taint(node, plugins.front().spec->tolerations));
  fault.value = plugins.front().name;
}

// As its name, its pool's or its instance type's often does.
bool mentions_gpus(const Node& node) {
  const auto mentions = [](std::string_view text) {
    const std::string words = lower_case(text);
    return (contains(words, "gpu") && !contains(words, "nogpu") && !contains(words, "no-gpu") &&
            !contains(words, "non-gpu")) ||
           words.starts_with("standard_n");
  };
  // AWS's GPU families that are older or newer than our table.
  const std::string_view type = instance_type_of(node);
  if ((type.starts_with('g') || type.starts_with('p')) && type.ends_with("xlarge")) return true;
  return mentions(node.name) || std::ranges::any_of(node.labels, [&](const auto& label) {
           return mentions(label.second) || (mentions(label.first) && label.second != "false" && label.second != "0");
         });
}

}  // namespace

bool could_offer(const NodeState& node, std::string_view resource) {
  const Machine* machine = machine_of(*node.node);
  if (machine == nullptr) return true;
  const std::string& own = machine->card->resource;
  // A GPU may be offered under any name, as a sharing layer's.
  if (!is_other_accelerator(own) && !is_other_accelerator(resource))
    return own.starts_with("amd.com/") == resource.starts_with("amd.com/");
  return resource.starts_with(own);
}

NodeFault with_barred_plugin(const ClusterState& cluster, NodeFault fault) {
  if (fault.kind == NodeFault::Kind::plugin_missing && !fault.name.empty())
    blame_taint(fault, *cluster.node(cluster.index_of(fault.node)).node, installed_plugins(cluster.snapshot()));
  return fault;
}

std::optional<NodeFault> likeliest_silent_node(const ClusterState& cluster, const std::vector<rules::NodeFit>& fits) {
  const std::vector<InstalledPlugin> plugins = installed_plugins(cluster.snapshot());
  std::optional<NodeFault> likeliest;
  std::array<bool, 5> best{};
  for (const rules::NodeFit& fit : fits) {
    const NodeState& node = cluster.node(fit.node);
    if (!fit.is_selected() || node.has_gpus() || is_machine_without_gpus(*node.node)) continue;
    NodeFault fault = plugin_fault(node);
    blame_taint(fault, *node.node, plugins);
    const bool is_master = node.node->labels.contains("node-role.kubernetes.io/control-plane");
    const bool is_barred = !fault.value.empty() && (!is_master || fit.is_open());
    const bool has_plugin = fault.kind != NodeFault::Kind::plugin_missing;
    const bool is_named_so = mentions_gpus(*node.node);
    // The plain DaemonSet runs on every node that it tolerates, and finds nothing on most, so that is the least sign.
    const std::array signs{is_named_so, is_barred, fault.kind == NodeFault::Kind::plugin_not_running,
                           has_plugin && !is_master, has_plugin};
    if (signs <= best) continue;
    best = signs;
    likeliest = std::move(fault);
  }
  return likeliest;
}

}  // namespace gpupool::why
