#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/units.hpp"
#include "local/device.hpp"
#include "model/finding.hpp"
#include "model/flow.hpp"

// Who gets which device. Pure: the host and the other launchers' grants come in as values.
namespace gpupool::local {

enum class Policy { shared, strict };
[[nodiscard]] std::string to_string(Policy policy);
using gpupool::to_string;

struct Request {
  std::string worker;               // "detector-0"
  std::int64_t devices = 0;         // 1 with `memory`
  std::optional<Mebibytes> memory;  // makes it a sharer
  Component::Fallback fallback = Component::Fallback::cpu;
  Mebibytes least_card;  // of each whole card; zero for any
};

struct Grant {
  Request request;
  Devices devices;
  Policy policy = Policy::shared;
  bool shared = false;  // another worker or process is on one of the devices
  bool host_observed = false;

  // Only the strict policy keeps later workers off a card.
  [[nodiscard]] bool exclusive() const {
    return policy == Policy::strict && !devices.empty() && !request.memory && !shared;
  }
};

// A device, or part of one, that another launcher has granted.
struct Hold {
  std::string device;
  std::optional<Mebibytes> memory;  // nothing: the whole device
  Policy policy = Policy::strict;
  int launcher = 0;
  int worker = 0;               // its process, once started
  std::int64_t used_bytes = 0;  // by that worker already, so part of the device's own figure
};

struct Refusal {
  bool proven = true;  // false: what could not be read or searched might have changed the answer
  std::string reason;
  std::string remedy;
};

struct Allocation {
  std::vector<Grant> grants;  // one for each request, in their order; none when refused
  std::vector<Finding> findings;
  std::optional<Refusal> refusal;
};

struct AllocationRules {
  Policy policy = Policy::shared;
  std::int64_t headroom_bytes = std::int64_t{1} << 30;
};

[[nodiscard]] Allocation allocate(const std::vector<Request>& requests, const Observed<Devices>& pool,
                                  const std::vector<Hold>& holds, const AllocationRules& rules);

// Why no worker can be given it, if so.
[[nodiscard]] std::optional<Finding> why_unusable(const Device& device);

// "GPU 0", "slice MIG-1f3a… of GPU 0".
[[nodiscard]] std::string label_of(const Device& device);

}  // namespace gpupool::local
