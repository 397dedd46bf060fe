#pragma once

#include <string>
#include <vector>

#include "model/pod.hpp"

namespace gpupool {

// What can hold a workload back, or add nodes for it, before the scheduler has a say.

struct ResourceQuota {
  std::string ns;
  std::string name;
  Resources hard;  // every name that ends in "cpu" is in thousandths
  std::optional<Resources> used;
  Selector scopes;  // keyed by scope name
};

struct Budgets {
  std::vector<ResourceQuota> quotas;
};

}  // namespace gpupool
