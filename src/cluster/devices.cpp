#include "cluster/devices.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "model/names.hpp"

namespace gpupool {
namespace {

bool amounts_within(const Resources& wanted, const Resources& left) {
  return std::ranges::all_of(wanted, [&](const auto& entry) { return entry.second <= amount_of(left, entry.first); });
}

std::optional<std::int64_t> rounded_by_policy(std::int64_t amount, const CapacityPolicy& policy) {
  if (!policy.valid_values.empty()) {
    const auto next = std::ranges::lower_bound(policy.valid_values, amount);
    return next == policy.valid_values.end() ? std::nullopt : std::optional(*next);
  }
  amount = std::max(amount, policy.min);
  const std::int64_t over = policy.step > 0 ? (amount - policy.min) % policy.step : 0;
  if (over > 0 && __builtin_add_overflow(amount, policy.step - over, &amount)) return std::nullopt;
  return policy.max && amount > *policy.max ? std::nullopt : std::optional(amount);
}

void occupy_device(NodeDevices& node, GpuDevice& gpu, const Resources& consumed) {
  if (gpu.allocations++ == 0) add_to(node.counters_left, gpu.draws, -1);
  if (gpu.device->shareable) add_to(gpu.capacity_left, consumed, -1);
}

// An allocation from before the device became shareable has all of it.
const Resources& consumed_by(const AllocatedDevice& held, const Device& device) {
  return held.consumed.empty() ? device.capacity : held.consumed;
}

}  // namespace

std::optional<Resources> consumption_of(const Device& device, const Resources& wanted) {
  if (!amounts_within(wanted, device.capacity)) return std::nullopt;
  Resources taken;
  for (const auto& [name, total] : device.capacity) {
    const auto found = device.policies.find(name);
    const CapacityPolicy policy = found == device.policies.end() ? CapacityPolicy{} : found->second;
    const auto amount = wanted.contains(name) ? rounded_by_policy(amount_of(wanted, name), policy)
                                              : std::optional(policy.fallback.value_or(total));
    if (!amount) return std::nullopt;
    taken[name] = *amount;
  }
  return taken;
}

bool NodeDevices::can_take(std::size_t index, const Resources& wanted) const {
  return devices.at(index).is_usable() && has_room(index, wanted);
}

bool NodeDevices::has_room(std::size_t index, const Resources& wanted) const {
  const GpuDevice& gpu = devices.at(index);
  if (gpu.allocations == 0 && !amounts_within(gpu.draws, counters_left)) return false;
  if (!gpu.device->shareable) return gpu.allocations == 0 && amounts_within(wanted, gpu.device->capacity);
  const auto taken = consumption_of(*gpu.device, wanted);
  return taken && amounts_within(*taken, gpu.capacity_left);
}

void NodeDevices::take(std::size_t index, const Resources& wanted) {
  GpuDevice& gpu = devices.at(index);
  occupy_device(*this, gpu, consumption_of(*gpu.device, wanted).value_or(gpu.device->capacity));
}

void NodeDevices::release_if(const std::function<bool(const ResourceClaim&)>& is_released) {
  for (GpuDevice& gpu : devices) {
    std::erase_if(gpu.claims, [&](const ResourceClaim* claim) {
      if (!is_released(*claim)) return false;
      const auto held = std::ranges::find_if(*claim->allocation, [&](const AllocatedDevice& one) {
        return one.device == gpu.device->name && one.pool == gpu.pool && !one.admin_access;
      });
      if (--gpu.allocations == 0) add_to(counters_left, gpu.draws);
      if (gpu.device->shareable) add_to(gpu.capacity_left, consumed_by(*held, *gpu.device));
      return true;
    });
  }
}

bool NodeDevices::record(const ResourceClaim& claim, const AllocatedDevice& held) {
  const auto gpu = std::ranges::find_if(devices, [&](const GpuDevice& candidate) {
    return candidate.device->name == held.device && candidate.pool == held.pool && candidate.driver == held.driver;
  });
  if (gpu == devices.end()) return false;
  gpu->claims.push_back(&claim);
  occupy_device(*this, *gpu, consumed_by(held, *gpu->device));
  return true;
}

std::optional<std::string> unobservable_claims(const Snapshot& cluster) {
  std::set<std::string_view> publishers;
  for (const ResourceSlice& slice : cluster.devices.slices) {
    if (is_gpu_driver(slice.driver)) publishers.insert(slice.node);
  }
  if (publishers.empty()) return std::nullopt;
  if (const auto refused = cluster.refused_kinds.find("ResourceClaim"); refused != cluster.refused_kinds.end()) {
    return "the ResourceClaims could not be listed: " + refused->second;
  }
  if (cluster.listed_kinds.contains("ResourceClaim") || !cluster.devices.claims.empty()) return std::nullopt;
  for (const Pod& pod : observed_pods(cluster)) {
    if (pod.spec.device_claims.empty() || !holds_resources(pod)) continue;
    if (!publishers.contains(pod.spec.node_name) && !publishers.contains("")) continue;
    return fmt::format("{}/{} runs with a ResourceClaim, and the snapshot holds no claims", pod.ns, pod.name);
  }
  return std::nullopt;
}

void require_observable_claims(const Snapshot& cluster) {
  if (const auto reason = unobservable_claims(cluster)) {
    throw UnobservableGpus(*reason,
                           "Allow this account to list resourceclaims in all namespaces, or add them to the snapshot.");
  }
}

std::vector<DeviceClass> device_classes_of(const Snapshot& cluster) {
  if (cluster.listed_kinds.contains("DeviceClass") || !cluster.devices.classes.empty()) return cluster.devices.classes;
  std::vector<DeviceClass> classes;
  for (const std::string_view name : {names::dra_gpu_class, names::dra_mig_class}) {
    classes.push_back({std::string(name),
                       {fmt::format("device.driver == '{0}' && device.attributes['{0}'].type == '{1}'",
                                    names::dra_driver, name.substr(0, 3))}});
  }
  return classes;
}

RequestMatcher::RequestMatcher(const DeviceRequest& request, const std::vector<DeviceClass>& classes) {
  const DeviceClass* device_class = find_named(classes, request.device_class);
  if (device_class == nullptr) return;
  has_class_ = true;
  for (const std::string& expression : device_class->selectors) selectors_.emplace_back(expression);
  for (const std::string& expression : request.selectors) selectors_.emplace_back(expression);
}

DeviceMatch RequestMatcher::match(std::string_view driver, const Device& device) const {
  if (!has_class_) return DeviceMatch::no;
  const auto [known, is_new] = known_.try_emplace(&device, DeviceMatch::yes);
  // As the scheduler does: in order, stopping at the first that is not a yes.
  for (std::size_t i = 0; is_new && i < selectors_.size() && known->second == DeviceMatch::yes; ++i)
    known->second = selectors_[i].match(driver, device);
  has_failed_ = has_failed_ || known->second > DeviceMatch::no;
  return known->second;
}

bool RequestMatcher::finds_gpus(const std::vector<ResourceSlice>& slices) const {
  const auto has_one = [&](const ResourceSlice& slice) {
    return is_gpu_driver(slice.driver) && std::ranges::any_of(slice.devices, [&](const Device& device) {
             return match(slice.driver, device) != DeviceMatch::no;
           });
  };
  if (!finds_gpus_) finds_gpus_ = std::ranges::any_of(slices, has_one);
  return *finds_gpus_;
}

}  // namespace gpupool
