#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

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

struct Device {
  std::string name;
  Labels attributes;  // as text; names in the driver's own domain are bare: "type", "profile"
  Resources capacity;
  std::map<std::string, Resources> consumes;  // by counter set
  bool shareable = false;                     // allowMultipleAllocations
  std::vector<Taint> taints;
  std::map<std::string, AttributeType, std::less<>> attribute_types;  // of those that are not strings
  std::map<std::string, CapacityPolicy, std::less<>> policies;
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
};

struct DeviceClass {
  std::string name;
  std::vector<std::string> selectors;  // CEL
  std::string extended_resource;
};

struct DeviceRequest {
  std::string device_class;
  std::int64_t count = 1;
  bool all = false;
  bool admin_access = false;
  std::vector<std::string> selectors;  // CEL
  Resources capacity;
  bool operator==(const DeviceRequest&) const = default;
};

struct ClaimSpec {
  // Each request as its alternatives in order of preference: one for `exactly`, several for `firstAvailable`.
  std::vector<std::vector<DeviceRequest>> requests;
  bool has_constraints = false;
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
};

}  // namespace gpupool
