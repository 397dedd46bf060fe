#pragma once

#include <string>
#include <vector>

#include "cluster/machines.hpp"
#include "model/snapshot.hpp"

namespace gpupool {

// A kind of machine that Karpenter might launch.
struct InstanceType {
  std::string name;  // empty for one that we only assume
  Labels labels;     // a key that is missing may have any value
  Resources capacity;
};

[[nodiscard]] InstanceType instance_type_for(const Machine& machine);

// Of a machine of that type, what is left for pods once the kubelet and DaemonSets have their part.
[[nodiscard]] Resources allocatable_of(const InstanceType& type, Resources capacity);

// Karpenter learns its instance types from the cloud, and no object lists them. These are AWS's known types, other
// clouds' that the pool names, those of its nodes, and, where it names GPU machines that are none of these, one of each
// usual size. The last one has no GPU. NodeOverlays are applied; the pool's requirements are not.
[[nodiscard]] std::vector<InstanceType> instance_types_for(const Snapshot& cluster, const NodePool& pool);

}  // namespace gpupool
