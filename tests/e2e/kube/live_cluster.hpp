#pragma once

#include "support/control_plane.hpp"

namespace gpupool::test {

// No garbage collector, so that fixtures may name owners that do not exist.
class LiveCluster : public ControlPlaneTest {
 protected:
  [[nodiscard]] ControlPlaneOptions options() const override {
    return {.controllers = "deployment,replicaset",
            .feature_gates = "DRAConsumableCapacity=true,DRAExtendedResource=true",
            .admission_plugins = "ExtendedResourceToleration"};
  }
};

}  // namespace gpupool::test
