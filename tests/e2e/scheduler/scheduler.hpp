#pragma once

#include <string>
#include <vector>

#include "plan/plan.hpp"
#include "support/control_plane.hpp"

namespace gpupool::test {

// Lets the real scheduler judge what we rendered.
class RealScheduler {
 public:
  explicit RealScheduler(const ControlPlane& cluster) : cluster_(cluster) {}

  struct Pods {
    int bound = 0;
    int refused = 0;  // the scheduler has tried them and found no node
    int untried = 0;
  };
  // Those of namespace default that a ReplicaSet or a Job made.
  [[nodiscard]] Pods pods() const;
  // Waits until that many pods exist and each is bound or refused.
  [[nodiscard]] Pods settle(int expected) const;
  [[nodiscard]] bool binds(int expected) const;
  // Stands in for the MIG manager and the device plugin.
  void advertise(const std::vector<NodeLayout>& layouts) const;
  // `render`'s documents, without the ConfigMap for the MIG manager. Throws unless it exits with 0.
  [[nodiscard]] std::vector<Json> render(const std::string& manifests, std::vector<std::string> flags) const;
  [[nodiscard]] Json plan(const std::string& manifests, std::vector<std::string> flags = {}) const;

 private:
  const ControlPlane& cluster_;
};

}  // namespace gpupool::test
