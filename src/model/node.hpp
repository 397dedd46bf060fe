#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/resources.hpp"
#include "model/selector.hpp"

namespace gpupool {

struct Taint {
  std::string key;
  std::string value;
  std::string effect;
  bool operator==(const Taint&) const = default;
};

struct Toleration {
  std::string key;         // empty matches every key
  bool any_value = false;  // operator: Exists
  std::string value;
  std::string effect;  // empty matches every effect
  bool operator==(const Toleration&) const = default;
};

// The first NoSchedule or NoExecute taint that none of `tolerations` covers, or null.
[[nodiscard]] const Taint* untolerated(const std::vector<Taint>& taints, const std::vector<Toleration>& tolerations);
[[nodiscard]] std::string to_string(const Taint& taint);

struct Node {
  std::string name;
  std::string version;  // metadata.resourceVersion
  Labels labels;
  Labels annotations;  // only those that we read: ours, and those of GPU sharing layers
  std::vector<Taint> taints;
  bool cordoned = false;
  std::optional<bool> ready;  // nothing without a Ready condition
  Resources capacity;
  Resources allocatable;
  bool operator==(const Node&) const = default;
};

// Also takes off the taint that the control plane gives a cordoned node.
void uncordon(Node& node);

}  // namespace gpupool
