#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "model/budgets.hpp"
#include "model/demand.hpp"
#include "model/devices.hpp"
#include "model/events.hpp"
#include "model/finding.hpp"
#include "model/gpu_setup.hpp"
#include "model/node_groups.hpp"
#include "model/policy.hpp"

namespace gpupool {

// A workload object that is in the cluster now: a Deployment, a ReplicaSet, a Job, a RayCluster.
struct Controller {
  ObjectRef ref;
  std::optional<ObjectRef> controller;
  std::string api_version;
  Labels annotations;  // only those that we read, as on a pod
  std::vector<Demand> demands;
  bool finished = false;  // a job that has completed or failed, or anything else that owes no pods at present
  // The JSON pointer to the one container that has its GPUs, where the object has such a field of its own.
  std::string gpu_container;
  std::string failure;  // why it cannot make what it should, in the words of its own conditions
  bool paused = false;
};

// An object that pods are put together from, such as a ServingRuntime, or a workload that refers to one.
struct Definition {
  std::string api_version;
  ObjectRef ref;
  std::string json;  // cut down as in a saved snapshot
};

// A cluster at one moment. A live cluster and a file give the same value.
struct Snapshot {
  std::optional<Time> taken_at;
  std::string kube_version;         // "1.34", or empty
  std::vector<Node> nodes;          // by name
  Observed<std::vector<Pod>> pods;  // by namespace and name
  std::vector<Controller> controllers;
  std::vector<Definition> definitions;
  Policies policies;
  Budgets budgets;
  GangObjects gangs;
  DeviceObjects devices;
  StorageObjects storage;
  GpuSetup gpu_setup;
  NodeGroups node_groups;
  std::vector<Event> events;                         // sorted
  std::set<std::string> listed_kinds;                // kinds of which we hold every object, even if that is none
  std::map<std::string, std::string> refused_kinds;  // kinds that we tried to list, and why we could not
  std::optional<bool> extended_resource_toleration;  // whether that admission plugin is on, where known
  // Of a refused kind, the namespaces in which it could be listed all the same.
  std::map<std::string, std::set<std::string>> listed_in;
  // Only for `why`: the user may read this namespace and not the cluster, so there are no nodes and no other pods.
  std::string only_namespace;
  std::vector<Finding> findings;  // signs that this is not the whole cluster; every answer repeats them
};

// Throws `UnobservableGpus` when the pods could not be read.
[[nodiscard]] const std::vector<Pod>& observed_pods(const Snapshot& cluster);
[[nodiscard]] const Node* find_node(const Snapshot& cluster, std::string_view name);

// Why the objects of that kind in that namespace could not be listed, or null.
[[nodiscard]] const std::string* refusal_in(const Snapshot& cluster, const std::string& kind, const std::string& ns);

// The object of that name in a list of policies, budgets or DRA objects, or null.
template <class Object>
[[nodiscard]] const Object* find_named(const std::vector<Object>& objects, std::string_view name,
                                       [[maybe_unused]] std::string_view ns = {}) {
  for (const Object& object : objects) {
    if constexpr (requires { object.ns; }) {
      if (object.ns != ns) continue;
    }
    if (object.name == name) return &object;
  }
  return nullptr;
}

// Follows controllers up from a pod, through the snapshot where it has them and by Kubernetes' naming where not.
class Owners {
 public:
  // `cluster` must outlive it.
  explicit Owners(const Snapshot& cluster);
  // The pod itself first, the topmost owner last.
  [[nodiscard]] std::vector<ObjectRef> chain(const Pod& pod) const;

 private:
  [[nodiscard]] std::optional<ObjectRef> owner_of(const ObjectRef& child, const Pod& pod) const;

  const std::vector<Pod>* pods_ = nullptr;
  std::map<ObjectRef, std::optional<ObjectRef>> parents_;
};

}  // namespace gpupool
