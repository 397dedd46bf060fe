// Kueue admits a workload, and picks its flavors, by quota alone. It then ties the pods to those flavors' nodes.
#pragma once

#include <span>

#include "causes/cause.hpp"
#include "rules/rule.hpp"

namespace gpupool::rules {

[[nodiscard]] bool is_kueue_gate(const std::string& gate);

// The LocalQueue that the workload is submitted to, or empty.
[[nodiscard]] std::string local_queue_of(const ClusterState& cluster, const Demand& demand);

// So many of a workload's pods, with a flavor for each group of resources.
struct FlavorShare {
  enum class Runs { here, on_another_cluster, on_new_nodes };

  std::int64_t pods = 0;
  std::vector<std::string> flavors;
  std::vector<std::string> chosen;  // those for which another would have suited the pod too
  Runs runs = Runs::here;

  bool operator==(const FlavorShare&) const = default;
};

struct KueueAdmission {
  std::optional<AnyCause> cause;    // where Kueue does not simply admit it
  std::vector<FlavorShare> shares;  // none where it gets no quota, or is in no queue
};

// Whom Kueue would evict to admit a workload.
struct KueueEvictions {
  cause::QueueEvicts cause;
  std::vector<std::pair<const Pod*, std::int32_t>> pods;  // with the priorities of their workloads
};

class Kueue {
 public:
  // Books the running pods of queues that have no status, and gives back the quota of those that `planned` replaces.
  Kueue(ClusterState& cluster, std::span<const PodSet> planned);

  // Reserves the quota in the cluster, so that the next workload gets what this one leaves. The pods' resource must be
  // settled.
  [[nodiscard]] KueueAdmission admit(const PodSet& pods, std::int64_t replicas) const;
  // Ends the shortage in the cluster by evicting, where the queue's policy allows that and it is enough.
  [[nodiscard]] std::optional<KueueEvictions> evict_for(const PodSet& pods, const cause::KueueQuotaExceeded& shortage);

 private:
  [[nodiscard]] const ClusterQueue* queue_of(const Pod& pod) const;
  void book(const ClusterQueue& queue, const Pod& pod, int sign);

  struct Admitted {
    const ClusterQueue* queue = nullptr;
    std::int32_t priority = 0;
    std::vector<const Pod*> pods;
  };
  // The workloads that hold some of what is short, the lowest priority first.
  [[nodiscard]] std::vector<Admitted> holders_of(const cause::KueueQuotaExceeded& shortage) const;
  // False when that is not enough.
  bool evict(const PodSet& pods, const cause::KueueQuotaExceeded& shortage, KueueEvictions& evictions);

  ClusterState& cluster_;
  std::map<ObjectRef, std::string> known_queues_;  // of workloads in the input, or with a record
  std::map<const ClusterQueue*, std::int64_t> waiting_;
};

// These add a flavor's node labels and tolerations to the pod: of each that is the only one to suit it, or of a share.
void add_certain_flavors(const ClusterState& cluster, PodSet& pods);
void add_flavors(const ClusterState& cluster, const FlavorShare& share, PodSet& pods);

// Where the admission checks of its queue send a workload that has these flavors, and the check that does.
[[nodiscard]] std::pair<FlavorShare::Runs, std::string> destination_of(const ClusterState& cluster, const PodSet& pods,
                                                                       const std::vector<std::string>& flavors);
[[nodiscard]] const ClusterQueue* cluster_queue_of(const ClusterState& cluster, const Demand& demand);

[[nodiscard]] Step raise_nominal_quota(const cause::KueueQuotaExceeded& shortage);

}  // namespace gpupool::rules
