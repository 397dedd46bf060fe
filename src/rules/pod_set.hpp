#pragma once

#include <memory>

#include "causes/room.hpp"
#include "cluster/state.hpp"
#include "rules/options.hpp"

namespace gpupool::rules {

// What every rule may read.
struct Context {
  const ClusterState& cluster;
  const PlanOptions& options;
};

// Of a workload that is in the cluster, by the apply.
enum class TemplateChange { none, possible, certain };

// A claim that has no volume yet.
struct NewVolume {
  VolumeClaim claim;                    // with its class filled in
  const StorageClass* maker = nullptr;  // null where only a free volume will do
  bool is_own = false;                  // each pod has such a claim
  bool binds_at_once = false;           // without regard to the pod's node
  bool operator==(const NewVolume&) const = default;
};

// A claim that several pods name, and that gets its devices or its volume where the first of them goes.
struct SharedClaim {
  std::string name;
  ClaimSpec devices;                // of a ResourceClaim
  std::optional<NewVolume> volume;  // of a PersistentVolumeClaim
  bool pays = true;                 // the devices or the volume are counted with these pods
  bool operator==(const SharedClaim&) const = default;
};

// Pods of several sets that must share one value of a node label. One pod, the anchor, is a set of its own and picks
// the domain; the others join it, as the workers of a LeaderWorkerSet do their leader.
struct Tie {
  std::string level;
  std::size_t id = 0;
  bool is_anchor = false;
  bool exclusive = false;
  bool is_chosen_whole = false;  // whoever picks the domain looks at all the pods first
  bool is_led = true;            // or else any of the pods may come first
  std::string among;             // of an anchor: it excludes only the groups that have the same

  // That the anchor has.
  [[nodiscard]] std::string label() const { return "gpupool.dev/anchor-" + std::to_string(id); }
};

// Alike pods as the scheduler will see them: rendered, then admitted.
struct PodSet {
  enum class Origin {
    input,
    displaced,  // runs on a node that is taken away
    moved,      // runs on a node that compaction empties; a slice may be cut for it
    rival,      // waits in the cluster already
  };

  std::shared_ptr<const Demand> demand;  // as written
  Origin origin = Origin::input;
  std::int64_t replicas = 0;
  std::optional<std::int64_t> max_replicas;
  bool continues = false;               // more pods of the set before it, which differ in volumes, flavor or domain
  GpuDemand gpu;                        // with its resource named
  std::optional<std::string> resource;  // of its GPU limit, once that is settled; empty for none
  PodSpec spec;                         // without that limit
  Resources requests;                   // of the spec, and one of "pods"
  Labels labels;
  PodAdditions additions;
  std::vector<std::vector<NodeSelectorTerm>> volumes;  // the node affinity of each volume and allocated claim
  std::vector<NewVolume> new_volumes;
  std::vector<Attachment> attachments;  // without a handle, each pod has one of its own
  ClaimSpec claim;                      // the DRA requests that are still to be served, where they are for its GPUs
  ClaimSpec side_claim;                 // the same, beside a GPU limit or for other devices alone
  ClaimSpec limit_claim;                // what its limit and `side_claim` become on a node that lacks the resource
  std::vector<SharedClaim> shared_claims;
  Rare<CardRequest> card_request;                                    // where a sharing layer would read more than `gpu`
  const CardLayer* card_layer = nullptr;                             // that alone can serve it
  bool claim_is_rendered = false;                                    // dra mode has made it of `gpu`
  std::vector<const Pod*> running;                                   // the pods that it replaces, or stands for
  std::vector<std::pair<std::size_t, std::int64_t>> planned_before;  // pods by node, which the packing tries first
  std::vector<const Pod*> staying;     // its workload's pods that an apply leaves; not among `replicas`
  std::vector<const Pod*> superseded;  // its workload's waiting pods, whose share of a quota it takes over
  TemplateChange change = TemplateChange::possible;
  std::optional<RollingUpdate> update;
  std::vector<Tie> ties;       // the widest first
  std::int64_t elsewhere = 0;  // pods that Kueue sends to nodes that are not here; not among `replicas`

  [[nodiscard]] const std::string& ns() const { return demand->workload.ns; }
  [[nodiscard]] bool wants_gpu() const { return !std::holds_alternative<NoGpu>(gpu); }
  [[nodiscard]] bool has_claim() const { return !claim.requests.empty(); }
  [[nodiscard]] bool has_pod_rules() const {
    return !spec.affinity.empty() || !spec.anti_affinity.empty() || !spec.spread.empty() || !ties.empty();
  }
  // Whether DRA would serve its GPU limit there.
  [[nodiscard]] bool claims_its_limit_on(const NodeState& node) const {
    return !limit_claim.requests.empty() && !node.units.contains(resource.value_or(""));
  }
  // What the rules read of its volumes and claims.
  [[nodiscard]] auto holdings() const {
    return std::tie(volumes, new_volumes, attachments, spec.disks, claim, side_claim, limit_claim, shared_claims,
                    card_request, card_layer);
  }
  // Of its limit; 0 without one.
  [[nodiscard]] std::int64_t units() const;
  [[nodiscard]] cause::Wanted wanted() const;

  // Adds required node affinity both to what is rendered and to what is judged.
  void require(const std::vector<NodeSelectorTerm>& terms);
};

// The spec with a GPU limit.
[[nodiscard]] PodSpec with_limit(PodSpec spec, const std::string& resource, std::int64_t units);
[[nodiscard]] inline PodSpec rendered_spec(const PodSet& pods) {
  return with_limit(pods.spec, pods.resource.value_or(""), pods.units());
}

// The first GPU resource that the spec asks for, as the scheduler sees it.
[[nodiscard]] GpuDemand gpu_limit_of(const PodSpec& spec);

// So many of the pods, whose resource is settled, arrive on a node that has room for them.
[[nodiscard]] change::Place arrival(const Context& context, const PodSet& pods, std::size_t node, std::int64_t count);

}  // namespace gpupool::rules
