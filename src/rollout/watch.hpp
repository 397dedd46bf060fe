#pragma once

#include <vector>

#include "rollout/health.hpp"
#include "rollout/run.hpp"

namespace gpupool::rollout {

struct Watched {
  ObjectRef ref;
  kube::Resource resource;
  bool batch = false;
  bool fits_an_empty_node = true;
  std::optional<std::int64_t> planned_pods;  // where the plan knows
};

struct WatchOptions {
  std::string flow;
  Milestone milestone = Milestone::started;
  bool queueing_foreseen = false;  // the plan said that batch work would have to wait
  // How long the scheduler may refuse a pod before that counts as a failure.
  Duration placement_patience = std::chrono::seconds(10);
};

// Returns when every workload has reached the milestone. Throws with the cause and the pod's log when one is in
// trouble, or when time runs out; nothing is removed.
void watch_rollout(const kube::Client& client, const std::vector<Watched>& workloads, const WatchOptions& options,
                   const Pacing& pacing);

}  // namespace gpupool::rollout
