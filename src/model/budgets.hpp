#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/gangs.hpp"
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

// Kueue.

struct ResourceFlavor {
  std::string name;
  Labels node_labels;
  std::vector<Taint> node_taints;
  std::vector<Toleration> tolerations;  // added to the pods that get the flavor
  std::string topology;
};

struct FlavorQuota {
  std::string flavor;
  Resources nominal;
  Resources borrowing_limit;  // a resource that is not named has no limit
  Resources lending_limit;
};

// A pod takes all of a group's resources from one flavor, the first that has room.
struct QuotaGroup {
  std::vector<std::string> resources;
  std::vector<FlavorQuota> flavors;
};

struct ClusterQueue {
  // Whom it may evict to admit a workload.
  enum class Evicts { nobody, lower_priority, anybody };
  struct Check {
    std::string name;
    std::vector<std::string> flavors;  // none for all
  };

  std::string name;
  std::string cohort;
  std::optional<Selector> namespaces;  // nothing admits no namespace
  std::vector<QuotaGroup> groups;
  std::string stop_policy;  // empty while it runs
  std::string inactive;     // Kueue's reason, when it reports the queue as not active
  bool strict_order = false;
  Evicts own_workloads = Evicts::nobody;
  Evicts borrowers = Evicts::nobody;
  std::vector<Check> admission_checks;
  std::int64_t pending_workloads = 0;
  std::optional<std::map<std::string, Resources>> reserved;  // by flavor; nothing when the object has no status
};

struct AdmissionCheck {
  enum class Kind { other, multikueue, provisioning };

  std::string name;
  Kind kind = Kind::other;
  std::string config;
};

struct ProvisioningConfig {
  std::string name;
  bool makes_nodes = true;             // or else it only looks for room
  std::vector<std::string> resources;  // it is for pods that ask for one of these; none for all
};

struct WorkloadPriorityClass {
  std::string name;
  std::int32_t value = 0;
};

struct Cohort {
  std::string name;
  std::string parent;
  std::vector<QuotaGroup> groups;
};

struct LocalQueue {
  std::string ns;
  std::string name;
  std::string cluster_queue;
  std::string stop_policy;
};

// Kueue's own record of a job.
struct QueuedWorkload {
  std::string ns;
  std::string name;
  std::optional<ObjectRef> owner;
  bool active = true;
  bool has_quota = false;
  bool admitted = false;
  bool finished = false;
  std::string message;  // why it has no quota, or what a check waits for, in Kueue's words
  std::string local_queue;
  std::string cluster_queue;                  // that gave it its quota
  std::map<std::string, Resources> reserved;  // by flavor; at least this much, while it has its quota
};

// Karpenter.

struct NodePool {
  std::string name;
  Labels labels;  // of its nodes
  Selector requirements;
  std::vector<Taint> taints;
  Resources limits;
  std::optional<Resources> provisioned;
  bool ready = true;
  bool fixed_size = false;  // spec.replicas: it does not grow for waiting pods
  std::string node_class;   // its kind, which tells the cloud: "EC2NodeClass"
};

// Tells Karpenter of resources that an instance type's description lacks, such as MIG slices.
struct NodeOverlay {
  std::string name;
  Selector requirements;
  Resources capacity;
};

struct Budgets {
  std::vector<ResourceQuota> quotas;
  std::vector<ResourceFlavor> flavors;
  std::vector<ClusterQueue> cluster_queues;
  std::vector<Cohort> cohorts;
  std::vector<LocalQueue> local_queues;
  std::vector<QueuedWorkload> queued_workloads;
  std::vector<NodeTopology> topologies;
  std::vector<AdmissionCheck> admission_checks;
  std::vector<ProvisioningConfig> provisioning_configs;
  std::vector<WorkloadPriorityClass> workload_priorities;
  std::vector<NodePool> node_pools;
  std::vector<NodeOverlay> node_overlays;
};

}  // namespace gpupool
