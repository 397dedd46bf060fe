#include "cluster/node_health.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cluster/closure.hpp"
#include "cluster/machines.hpp"

namespace gpupool {
namespace {

using cause::NodeFault;
using Fault = NodeFault::Kind;

// The pod of one of the GPU Operator's DaemonSets, or of the same thing installed by hand.
const Pod* agent_pod(const Occupancy& occupancy, std::string_view role) {
  const auto found = std::ranges::find_if(occupancy.pods, [&](const Pod* pod) { return names_agent(pod->name, role); });
  return found == occupancy.pods.end() ? nullptr : *found;
}

bool is_up(const Pod& pod) { return pod.phase == Pod::Phase::running && breakage_of(pod) == nullptr; }

bool is_gpu_taint(const Taint& taint) {
  return taint.value != "false" &&
         (is_gpu_resource(taint.key) || taint.key == "gpu" || lower_case(taint.value) == "gpu");
}

std::optional<NodeFault> driver_upgrade_fault(const Node& node) {
  const std::string state(value_of(node.labels, names::driver_upgrade_state));
  // One that is required has not begun.
  if (state.empty() || state == "upgrade-done" || state == "upgrade-required") return std::nullopt;
  return NodeFault{state == "upgrade-failed" ? Fault::driver_upgrade_failed : Fault::driver_upgrading, "", state};
}

std::optional<NodeFault> mig_manager_fault(const NodeState& node) {
  const std::string state(value_of(node.node->labels, names::mig_config_state));
  if (state != "failed" && !node.is_changing) return std::nullopt;
  return NodeFault{node.is_changing ? Fault::mig_config_pending : Fault::mig_config_failed,
                   std::string(value_of(node.node->labels, names::mig_config)), state};
}

NodeFault first_broken_link(const NodeState& node) {
  const Labels& labels = node.node->labels;
  const bool mixed = value_of(labels, names::mig_strategy) == "mixed";
  if (value_of(labels, names::gpu_product).ends_with("-MIG-INVALID")) return {Fault::mig_layout_invalid};
  if (mixed && value_of(labels, names::mps_capable) == "true") return {Fault::mps_under_mixed_strategy};
  if (mixed && value_of(labels, names::mig_config) == "all-enabled") return {Fault::mig_without_slices};
  if (auto fault = mig_manager_fault(node)) return *fault;
  for (const char* operand : {"operands", "device-plugin"}) {
    const std::string label = std::string(names::operand_prefix) + operand;
    const std::string value(value_of(labels, label));
    if (!value.empty() && value != "true") return {Fault::plugin_paused, label, value};
  }
  if (const Pod* driver = agent_pod(node.held, "driver"); driver != nullptr && !is_up(*driver))
    return {Fault::driver_not_running, driver->ns + "/" + driver->name};
  return plugin_fault(node);
}

void add_resource_faults(const NodeState& state, std::vector<NodeFault>& faults) {
  const Node& node = *state.node;
  std::int64_t whole = 0;
  bool only_whole = true;
  // One that was withdrawn lingers at zero, and is not among the units.
  for (const auto& [resource, unit] : state.units) {
    const std::int64_t capacity = amount_of(node.capacity, resource);
    const std::int64_t allocatable = amount_of(node.allocatable, resource);
    if (allocatable < capacity) faults.push_back({Fault::devices_unhealthy, resource, "", capacity, allocatable});
    only_whole = only_whole && unit.kind == UnitKind::whole;
    whole = std::max(whole, capacity);
  }
  if (only_whole && state.cards.count > whole && whole > 0)
    faults.push_back({Fault::cards_missing, "", "", *state.cards.count, whole});
  for (const auto& [resource, used] : state.held.requested) {
    const std::int64_t allocatable = amount_of(node.allocatable, resource);
    if (used > allocatable && is_gpu_resource(resource) && node.capacity.contains(resource))
      faults.push_back({Fault::overcommitted, resource, "", used, allocatable});
  }
}

}  // namespace

bool names_agent(std::string_view name, std::string_view role) {
  constexpr std::string_view vendors[] = {"nvidia", "gpu", "nvdp", "neuron", "habana", "gaudi", "tpu"};
  return contains(name, role) && !contains(name, "validator") &&
         std::ranges::any_of(vendors, [&](std::string_view vendor) { return contains(name, vendor); });
}

bool should_offer_gpus(const NodeState& node) {
  return node.has_gpus() ||
         (std::ranges::any_of(node.node->taints, is_gpu_taint) && !is_machine_without_gpus(*node.node));
}

NodeFault plugin_fault(const NodeState& node) {
  NodeFault fault{.kind = Fault::plugin_missing, .node = node.name(), .shows_gpus = node.has_gpus()};
  if (const Pod* plugin = agent_pod(node.held, "device-plugin")) {
    fault.kind = is_up(*plugin) ? Fault::plugin_has_no_device : Fault::plugin_not_running;
    fault.name = plugin->ns + "/" + plugin->name;
  } else if (const Taint* taint = barring_taint(*node.node, {})) {
    fault.name = to_string(*taint);
  }
  return fault;
}

const Taint* barring_taint(const Node& node, const std::vector<Toleration>& tolerations) {
  const auto found = std::ranges::find_if(node.taints, [&](const Taint& taint) {
    return set_by(taint) == obstacle::Tainted::By::administrator && untolerated({taint}, tolerations) != nullptr;
  });
  return found == node.taints.end() ? nullptr : &*found;
}

std::string driver_version_of(const NodeState& node) {
  const Labels& labels = node.node->labels;
  for (const char* label : {"nvidia.com/cuda.driver-version.full", "amd.com/gpu.driver-version"}) {
    if (const std::string_view version = value_of(labels, label); !version.empty()) return std::string(version);
  }
  std::vector<std::string> numbers;
  for (const char* label :
       {"nvidia.com/cuda.driver.major", "nvidia.com/cuda.driver.minor", "nvidia.com/cuda.driver.rev"}) {
    if (const std::string_view number = value_of(labels, label); !number.empty()) numbers.emplace_back(number);
  }
  if (!numbers.empty() || node.devices.devices.empty()) return join(numbers, ".");
  return std::string(value_of(node.devices.devices.front().device->attributes, "driverVersion"));
}

std::vector<NodeFault> gpu_faults(const NodeState& node) {
  std::vector<NodeFault> faults;
  if (!should_offer_gpus(node)) return faults;
  if (node.node->ready == false) faults.push_back({Fault::not_ready});
  if (auto fault = driver_upgrade_fault(*node.node)) faults.push_back(*fault);
  if (node.units.empty() && node.devices.devices.empty()) {
    faults.push_back(first_broken_link(node));
  } else {
    if (auto fault = mig_manager_fault(node)) faults.push_back(*fault);
    add_resource_faults(node, faults);
    if (node.devices.incomplete) faults.push_back({Fault::device_pool_incomplete});
    for (const ResourceClaim* claim : node.devices.stray_claims)
      faults.push_back({Fault::claimed_device_gone, claim->ns + "/" + claim->name});
    if (!node.units.empty() && !node.devices.devices.empty()) faults.push_back({Fault::two_allocators});
  }
  for (NodeFault& fault : faults) fault.node = node.name();
  return faults;
}

std::optional<cause::RefusedByKubelet> kubelet_refusal(const ClusterState& cluster, const Pod& pod) {
  const bool refused = pod.failure_reason == "UnexpectedAdmissionError" || pod.failure_reason.starts_with("OutOf");
  if (pod.phase != Pod::Phase::failed || !refused) return std::nullopt;
  const Node* node = find_node(cluster.snapshot(), pod.spec.node_name);
  for (const auto& [resource, units] : requests_of(pod.spec)) {
    if (units <= 0 || !is_gpu_resource(resource)) continue;
    const UnitKind kind = node == nullptr ? UnitKind::unknown : classify_unit(*node, resource, cluster.catalog()).kind;
    const bool several_shares = units > 1 && (kind == UnitKind::mps || kind == UnitKind::time_sliced);
    return cause::RefusedByKubelet{pod.spec.node_name, pod.failure_reason, several_shares ? units : 0, to_string(kind)};
  }
  return std::nullopt;
}

}  // namespace gpupool
