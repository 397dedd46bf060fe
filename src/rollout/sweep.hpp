#pragma once

#include <set>
#include <string>
#include <vector>

#include "model/pod.hpp"
#include "rollout/pace.hpp"

namespace gpupool::rollout {

// Finding a flow's objects by their label, so that nothing is needed from the machine that deployed them.

struct FlowObject {
  std::string flow;
  ObjectRef ref;
  kube::Resource resource;
  std::string uid;
  bool deployed = false;  // by `deploy`, as opposed to rendered and applied by something else
};

struct FlowObjects {
  std::vector<FlowObject> found;        // those that no controller owns, by flow and name
  std::vector<std::string> unsearched;  // kinds that may not be listed
};

struct Search {
  enum class Kinds { workloads, all };
  Kinds kinds = Kinds::all;
  std::string flow;           // empty: every flow
  std::string own_namespace;  // where to look for a kind that may not be listed everywhere
};
[[nodiscard]] FlowObjects find_flow_objects(const kube::Client& client, const Search& search);

// Deleting these would take data or other people's objects with them.
[[nodiscard]] bool outlives_its_flow(const FlowObject& object);
void delete_object(const kube::Client& client, const FlowObject& object);

// The pods of these flows that still hold resources, as "ns/name".
[[nodiscard]] std::vector<std::string> remaining_pods(const kube::Client& client,
                                                      const std::vector<FlowObject>& deleted);

}  // namespace gpupool::rollout
