#include "cluster/inventory.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/text.hpp"
#include "cluster/machines.hpp"
#include "model/names.hpp"

namespace gpupool {
namespace {

bool label_shows_gpu(std::string_view key, std::string_view value) {
  if (key == names::gpu_present) return value == "true";
  if (key == names::aks_accelerator || key == names::aws_accelerator || key == names::gke_tpu ||
      key == names::coreweave_class)
    return !value.empty();
  if (key == names::coreweave_count) return value != "0";
  if (key == names::nvidia_gpu) return value == "true" || value == "present";
  if (key == "accelerator") return value.starts_with("nvidia");
  if (key == "feature.node.kubernetes.io/amd-gpu" || key == "intel.feature.node.kubernetes.io/gpu")
    return value == "true";
  if (key.starts_with("feature.node.kubernetes.io/pci-")) {
    return value == "true" && (key.ends_with("/pci-10de.present") || key.ends_with("-0302_10de.present") ||
                               key.ends_with("-0300_10de.present"));
  }
  for (const std::string_view prefix : names::instance_gpu_prefixes) {
    if (key.starts_with(prefix)) return !value.empty() && value != "0";
  }
  return key == names::gpu_product || key == names::gpu_count || key == names::gke_accelerator ||
         key == names::amd_product || key.starts_with(names::intel_prefix);
}

bool asks_for_any(const Resources& requests, bool (*is_wanted)(std::string_view)) {
  return std::ranges::any_of(requests, [&](const auto& entry) { return entry.second > 0 && is_wanted(entry.first); });
}

// Tells which pods are on a GPU through a DRA claim.
class GpuClaimIndex {
 public:
  explicit GpuClaimIndex(const std::vector<ResourceClaim>& claims) {
    const auto occupies = [](const AllocatedDevice& device) {
      return is_gpu_driver(device.driver) && !device.admin_access;
    };
    for (const ResourceClaim& claim : claims) {
      const bool on_gpu = claim.allocation && std::ranges::any_of(*claim.allocation, occupies);
      if (claim.allocation) allocated_[{claim.ns, claim.name}] = on_gpu;
      if (!on_gpu) continue;
      for (const std::string& pod : claim.reserved_for) reserved_.emplace(claim.ns, pod);
    }
  }

  // A bound pod's claim is allocated. One whose allocation we cannot see may well be a GPU.
  [[nodiscard]] bool holds_gpu(const Pod& pod) const {
    return reserved_.contains({pod.ns, pod.name}) ||
           std::ranges::any_of(pod.spec.device_claims, [&](const PodClaim& claim) {
             const auto found = allocated_.find({pod.ns, claim.claim});
             return found == allocated_.end() || found->second;
           });
  }

 private:
  using Name = std::pair<std::string_view, std::string_view>;
  std::map<Name, bool> allocated_;
  std::set<Name> reserved_;
};

}  // namespace

std::string_view to_string(UnitKind kind) {
  constexpr std::string_view words[] = {"whole", "mig", "time-sliced", "mps", "shared", "unknown"};
  return words[static_cast<std::size_t>(kind)];
}

bool is_gpu_node(const Node& node) {
  const auto names_gpu = [](const auto& entry) { return is_gpu_resource(entry.first); };
  return std::ranges::any_of(node.capacity, names_gpu) || std::ranges::any_of(node.allocatable, names_gpu) ||
         std::ranges::any_of(node.labels,
                             [](const auto& label) { return label_shows_gpu(label.first, label.second); }) ||
         machine_of(node) != nullptr;
}

bool shares_through_layer(const Pod& pod) {
  if (value_of(pod.annotations, "gpupool.dev/gpu-mode") == "shared") return true;
  return std::ranges::any_of(names::pod_sharing_annotations,
                             [&](std::string_view key) { return !value_of(pod.annotations, key).empty(); }) ||
         std::ranges::any_of(pod.spec.containers, [](const Container& container) {
           return asks_for_any(container.requests, is_gpu_share_size);
         });
}

std::vector<Occupancy> occupancy_of(const Snapshot& cluster) {
  const std::vector<Pod>& pods = observed_pods(cluster);
  std::vector<Occupancy> nodes(cluster.nodes.size());
  std::unordered_map<std::string_view, Occupancy*> by_name;
  for (std::size_t i = 0; i < nodes.size(); ++i) by_name[cluster.nodes[i].name] = &nodes[i];
  const GpuClaimIndex claims(cluster.devices.claims);
  for (const Pod& pod : pods) {
    const auto found = holds_resources(pod) ? by_name.find(pod.spec.node_name) : by_name.end();
    if (found == by_name.end()) continue;
    Occupancy& node = *found->second;
    const Resources requests = requests_of(pod.spec);
    add_to(node.requested, requests);
    node.pods.push_back(&pod);
    if (asks_for_any(requests, is_gpu_resource) || shares_through_layer(pod) || claims.holds_gpu(pod)) {
      node.gpu_holders.push_back(&pod);
    }
  }
  for (Occupancy& node : nodes) node.requested["pods"] = static_cast<std::int64_t>(node.pods.size());
  return nodes;
}

}  // namespace gpupool
