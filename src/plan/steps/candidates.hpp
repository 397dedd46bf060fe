#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "plan/eligibility.hpp"
#include "plan/steps/setting.hpp"

namespace gpupool::planning {

// A workload's pods as the scheduler will see them: rendered, then admitted.
struct Candidate {
  enum class Origin {
    input,
    displaced,  // runs on a node that is taken away
    moved,      // runs on a node that compaction empties; a slice may be cut for it
    rival,      // waits in the cluster already
  };
  Demand demand;
  Origin origin = Origin::input;
  std::int64_t replicas = 0;
  bool continues = false;  // more pods of the candidate before it, which differ in their volumes
  GpuDemand gpu;           // with its resource named
  PodSpec pod;             // without the GPU limit that `gpu` stands for
  Labels labels;
  PodAdditions additions;
  VolumeTerms volumes;
  std::optional<ClaimSpec> own_claim;   // the DRA requests that its template makes
  std::optional<std::string> resource;  // once the plan has settled it
  std::vector<const Pod*> running;      // the pods that it replaces, or stands for

  [[nodiscard]] bool wants_gpu() const { return !std::holds_alternative<NoGpu>(gpu); }
  // Adds required node affinity both to what is rendered and to what is judged.
  void require(const std::vector<NodeSelectorTerm>& terms);
};

// What `render` adds to a template whatever the cluster holds. `pool` is the selector that its GPU pods get, if any.
[[nodiscard]] PodAdditions standard_additions(const Demand& demand, const std::optional<Selector>& pool,
                                              const PlanOptions& options);
[[nodiscard]] Selector pool_of(const PlanOptions& options);
[[nodiscard]] GpuDemand with_resource_named(GpuDemand gpu, const PlanOptions& options);
// By namespace, name, kind and role.
[[nodiscard]] std::vector<const Demand*> in_stable_order(std::span<const Demand> demands);

// A pod that exists, to be placed as it is.
[[nodiscard]] Candidate candidate_from_pod(const Setting& setting, const Pod& pod, const ObjectRef& owner,
                                           Candidate::Origin origin, Remarks& remarks);

// The input's workloads, then the pods of nodes that are taken away, then pods that wait already.
[[nodiscard]] std::vector<Candidate> make_candidates(const Setting& setting, std::span<const Demand> demands,
                                                     Remarks& remarks);

}  // namespace gpupool::planning
