#pragma once

#include <string>

#include "cli/command.hpp"
#include "kube/client.hpp"
#include "model/snapshot.hpp"

namespace gpupool::objects {
class SnapshotWriter;
}

namespace gpupool::cli {

// kubectl's own: --kubeconfig, --context, -n, --as, --request-timeout and the like.
[[nodiscard]] Flags connection_flags();
// Those, with --snapshot, --assume-idle, --demo and --workload-kinds.
[[nodiscard]] Flags cluster_flags();

// How much of a live cluster to read; a file is always read whole.
enum class Reading {
  usage,     // nodes, pods, DRA objects and the owners of GPU pods; may come from the server's cache
  planning,  // everything that bears on a verdict, read consistently
  placing,   // the same for new pods alone, which takes less memory: not for a drain, or anything else that moves pods
  asking,    // as `planning`, or as much of it as the user may read in their own namespace
};

// From --demo, --snapshot or the API server. A refused pod list gives unobservable pods, not an error.
// `writer` is also given every object. `wanted` are workloads that the input refers to.
[[nodiscard]] Snapshot load_cluster(const Arguments& arguments, Reading reading,
                                    objects::SnapshotWriter* writer = nullptr, const std::set<ObjectRef>& wanted = {});
// For a command that can do with metrics alone: no pods under --metrics-only, or without a cluster.
[[nodiscard]] Snapshot load_cluster_beside_metrics(const Arguments& arguments, Reading reading);
// Of a live cluster: see kube/by_namespace.hpp.
void load_refused_by_namespace(const Arguments& arguments, Snapshot& cluster, const std::set<std::string>& namespaces);
// Whether --demo or --snapshot stands in for the API server.
[[nodiscard]] bool is_offline(const Arguments& arguments);
// The API server that the flags and the environment name. Calls share one client, so a login plugin runs once.
[[nodiscard]] kube::Client connect(const Arguments& arguments);
// Whether the flags or the environment name a cluster at all.
[[nodiscard]] bool has_cluster(const Arguments& arguments);
// No quota or pod is in a namespace that cannot exist, so all would seem to fit there.
[[nodiscard]] std::string checked_namespace(const std::string& name);
// -n, else the live context's namespace, else "default".
[[nodiscard]] std::string namespace_of(const Arguments& arguments);

}  // namespace gpupool::cli
