#include "ask/unknown_devices.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace gpupool {

std::vector<Finding> unknown_devices_held(const ClusterState& cluster, const Selector& nodes) {
  struct Held {
    Resources units;  // under its name, so that the sum saturates
    std::vector<std::string> nodes;
  };
  std::map<std::string, Held> by_name;
  for (const NodeState& node : cluster.nodes()) {
    if (!matches(nodes, node.node->labels)) continue;
    Resources here;
    for (const auto& [resource, units] : node.held.requested) {
      if (units > 0 && is_unknown_device(resource)) here[resource] = units;
    }
    for (const GpuDevice& device : node.other_devices.devices) {
      // A compute domain's channels are no hardware.
      if (device.allocations > 0 && !device.driver.starts_with("compute-domain.")) ++here[std::string(device.driver)];
    }
    for (const auto& entry : here) {
      Held& held = by_name[entry.first];
      add_to(held.units, {entry});
      held.nodes.push_back(node.name());
    }
  }
  std::vector<Finding> findings;
  findings.reserve(by_name.size());
  for (const auto& [name, held] : by_name) {
    findings.push_back(
        {.code = "unknown-device",
         .message = fmt::format("pods hold {} {} on {}. That is no accelerator that gpupool knows, so it "
                                "is in no row and no total",
                                amount_of(held.units, name), name, abridged(held.nodes)),
         .subject = name});
  }
  return findings;
}

}  // namespace gpupool
