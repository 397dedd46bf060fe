#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/card_share.hpp"
#include "model/pod.hpp"

namespace gpupool {

// Dynamic Resource Allocation, as far as accounting needs it.

enum class AttributeType { integer, boolean, version };

// What a claim on a shareable device takes of one capacity.
struct CapacityPolicy {
  std::optional<std::int64_t> fallback;  // when it names no amount; nothing takes it all
  std::vector<std::int64_t> valid_values;
  std::int64_t min = 0;
  std::optional<std::int64_t> max;
  std::int64_t step = 0;
};

// The nodes from which a device can be used: one by name, those that the terms match, or with neither, all.
struct DeviceReach {
  std::string node;
  std::vector<NodeSelectorTerm> terms;
  bool operator==(const DeviceReach&) const = default;
};

struct Device {
  std::string name;
  Labels attributes;  // as text; names in the driver's own domain are bare: "type", "profile"
  Resources capacity;
  std::map<std::string, Resources> consumes;  // by counter set
  bool shareable = false;                     // allowMultipleAllocations
  std::vector<Taint> taints;
  std::map<std::string, AttributeType, std::less<>> attribute_types;  // of those that are not strings
  std::map<std::string, CapacityPolicy, std::less<>> policies;
  std::optional<DeviceReach> reach;  // under perDeviceNodeSelection
};

struct ResourceSlice {
  std::string driver;
  std::string node;  // empty for devices that are not local to one node
  std::string pool;
  std::int64_t generation = 0;
  std::int64_t slice_count = 1;
  std::vector<Device> devices;
  std::map<std::string, Resources> counter_sets;
  std::string name;
  std::vector<NodeSelectorTerm> node_selector;
};

struct DeviceClass {
  std::string name;
  std::vector<std::string> selectors;  // CEL
  std::string extended_resource;
  std::optional<Time> created;
};

// Taints the devices that all its non-empty fields match.
struct DeviceTaintRule {
  std::string name;
  std::string driver;
  std::string pool;
  std::string device;
  std::string device_class;  // this and `selectors` only up to Kubernetes 1.34
  std::vector<std::string> selectors;
  Taint taint;
};

struct DeviceRequest {
  std::string device_class;
  std::int64_t count = 1;
  bool all = false;
  bool admin_access = false;
  std::vector<std::string> selectors;  // CEL
  Resources capacity;
  std::vector<Toleration> tolerations;
  std::vector<std::size_t> constraints;  // those of its `ClaimSpec` that its devices are under
  std::size_t claim = 0;                 // in a pod's joined claims: its entry of resourceClaims, from 1
  bool operator==(const DeviceRequest&) const = default;
};

// The devices under it all have the attribute, with one value or each with another.
struct DeviceConstraint {
  std::string attribute;  // with its domain
  bool distinct = false;
  bool operator==(const DeviceConstraint&) const = default;
};

struct ClaimSpec {
  // Each request as its alternatives in order of preference: one for `exactly`, several for `firstAvailable`.
  std::vector<std::vector<DeviceRequest>> requests;
  std::vector<DeviceConstraint> constraints;
  bool operator==(const ClaimSpec&) const = default;
};

struct AllocatedDevice {
  std::string driver;
  std::string pool;
  std::string device;
  bool admin_access = false;
  Resources consumed;  // of a shareable device
};

struct ResourceClaim {
  std::string ns;
  std::string name;
  ClaimSpec spec;
  std::optional<std::vector<AllocatedDevice>> allocation;
  std::vector<std::string> reserved_for;  // pod names
  std::vector<NodeSelectorTerm> nodes;    // from which its allocation can be used, where it says so
  bool terminating = false;
};

struct ClaimTemplate {
  std::string ns;
  std::string name;
  ClaimSpec spec;
};

struct DeviceObjects {
  std::vector<ResourceSlice> slices;
  std::vector<DeviceClass> classes;
  std::vector<ResourceClaim> claims;
  std::vector<ClaimTemplate> templates;
  std::vector<DeviceTaintRule> taint_rules;
  std::vector<SliceAllocation> slice_allocations;
};

}  // namespace gpupool
