#pragma once

#include <random>
#include <set>

#include "support/control_plane.hpp"

namespace gpupool::test {

// Random changes to nodes, pods, their owners, quotas and DRA objects, the same for the same seed.
class Churn {
 public:
  Churn(const ControlPlane& cluster, unsigned seed);
  void change(int times);

 private:
  int pick(int count) { return std::uniform_int_distribution<int>(0, count - 1)(random_); }
  std::string any_node() { return "node-" + std::to_string(pick(12)); }
  // Makes the object, or removes it if it is there.
  void toggle(const std::string& path, const std::string& text);
  void change_pod();
  void change_node();
  void change_owner();
  void change_claim();

  const ControlPlane& cluster_;
  std::mt19937 random_;
  std::set<std::string> present_;  // paths
};

}  // namespace gpupool::test
