#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "model/node.hpp"
#include "model/rare.hpp"
#include "model/server.hpp"
#include "model/trouble.hpp"
#include "model/volumes.hpp"

namespace gpupool {

struct Container {
  enum class Role { app, init, sidecar };
  std::string name;
  Role role = Role::app;
  // A limit without a request counts as one, as the API server has it. During a resize, what the scheduler counts.
  Resources requests;
  Resources limits;
  bool operator==(const Container&) const = default;
};

struct PodAffinityTerm {
  std::optional<Selector> pods;                // nothing matches no pod
  std::vector<std::string> namespaces;         // with no namespace selector either: the pod's own
  std::optional<Selector> namespace_selector;  // empty matches every namespace
  std::string topology_key;
  std::vector<std::string> match_label_keys;
  std::vector<std::string> mismatch_label_keys;
  bool operator==(const PodAffinityTerm&) const = default;
};

// Only DoNotSchedule constraints; the others never keep a pod waiting.
struct TopologySpread {
  std::optional<Selector> pods;
  std::string topology_key;
  int max_skew = 1;
  int min_domains = 1;
  bool honour_node_affinity = true;
  bool honour_taints = false;
  std::vector<std::string> match_label_keys;
  bool operator==(const TopologySpread&) const = default;
};

struct HostPort {
  int port = 0;
  std::string protocol = "TCP";
  std::string address;  // empty for every address
  bool operator==(const HostPort&) const = default;
};

// An entry of spec.resourceClaims; one of `claim` and `claim_template` is set.
struct PodClaim {
  std::string name;
  std::string claim;
  std::string claim_template;
  bool operator==(const PodClaim&) const = default;
};

// All that decides where a pod may go. Preferences are left out.
struct PodSpec {
  std::string node_name;
  std::vector<Container> containers;  // init containers and sidecars first, in their order
  Resources pod_requests;             // spec.resources, which replaces the containers' sum
  Rare<Resources> pod_limits;
  Resources overhead;
  Labels node_selector;
  std::vector<NodeSelectorTerm> node_affinity;
  std::vector<Toleration> tolerations;
  std::vector<PodAffinityTerm> affinity;
  std::vector<PodAffinityTerm> anti_affinity;
  std::vector<TopologySpread> spread;
  std::vector<HostPort> host_ports;  // under hostNetwork, every container port
  std::vector<std::string> volume_claims;
  std::vector<VolumeClaim> ephemeral_volumes;  // by the volume's name; a pod's claim is "POD-NAME"
  std::vector<InlineDisk> disks;
  std::vector<PodClaim> device_claims;
  std::vector<std::string> scheduling_gates;
  std::string scheduler;    // empty for the default one
  Rare<std::string> group;  // spec.schedulingGroup: one of Kubernetes' own PodGroups
  std::string runtime_class;
  std::string priority_class;
  std::optional<std::int32_t> priority;  // nothing before admission, and in older snapshots
  bool never_preempts = false;
  bool has_deadline = false;  // activeDeadlineSeconds, which a quota's scope can test
  bool operator==(const PodSpec&) const = default;
};

// What the scheduler reserves: the larger of the apps with all sidecars and of each init container with the sidecars
// before it, plus overhead.
[[nodiscard]] Resources requests_of(const PodSpec& spec);
// The same, and one of "pods".
[[nodiscard]] Resources room_taken_by(const PodSpec& spec);

// The limits, added up in the same way, without overhead.
[[nodiscard]] Resources limits_of(const PodSpec& spec);
// The QoS class of a pod that states no CPU and no memory.
[[nodiscard]] bool is_best_effort(const PodSpec& spec);

struct ObjectRef {
  std::string kind;
  std::string ns;
  std::string name;
  std::string group;  // empty, unless a better known kind has the same name: see `namesake_group`
  auto operator<=>(const ObjectRef&) const = default;
};
// "apps" for "apps/v1", and empty for "v1".
[[nodiscard]] std::string_view api_group(std::string_view api_version);
// The group of a kind such as Volcano's Job, which must not be taken for Kubernetes' own. Empty for any other.
[[nodiscard]] std::string namesake_group(std::string_view group, std::string_view kind);
// "Job", or "Job.batch.volcano.sh" for a namesake.
[[nodiscard]] std::string full_kind(const ObjectRef& ref);
// "Deployment ml/train".
[[nodiscard]] std::string to_string(const ObjectRef& ref);

struct Pod {
  enum class Phase { pending, running, succeeded, failed, unknown };
  std::string ns;
  std::string name;
  Labels labels;
  Labels annotations;  // only those that we read: ours, and those of GPU sharing layers
  std::optional<ObjectRef> controller;
  std::optional<Time> created;
  bool terminating = false;
  Phase phase = Phase::pending;
  std::string unscheduled_message;  // the scheduler's, from a false PodScheduled condition
  std::string failure_reason;       // status.reason, such as UnexpectedAdmissionError
  std::string nominated_node;
  std::vector<ContainerTrouble> troubles;
  PodSpec spec;  // a claim made from a template has its name filled in from the status
  // For GPU pods, what tells how a server sizes its memory: images, and a few known arguments and variables as
  // "image=…", "--flag=value" and "NAME=value".
  std::vector<std::string> sizing_hints;
  std::vector<LlmServer> servers;  // likewise
  bool operator==(const Pod&) const = default;
};

// Bound and not finished: Terminating and bound Pending pods hold what they asked for.
[[nodiscard]] bool holds_resources(const Pod& pod);
// A DaemonSet's pod or a static one: it is made for its node, and never moves.
[[nodiscard]] bool comes_with_its_node(const Pod& pod);
// What keeps one of its containers from running, or null. One that runs and is not ready may only be warming up.
[[nodiscard]] const ContainerTrouble* breakage_of(const Pod& pod);
// Not bound, finished or being deleted.
[[nodiscard]] bool is_waiting(const Pod& pod);

}  // namespace gpupool
