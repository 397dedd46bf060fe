// What happens to a pod on its way to the scheduler. Each step has a file of its own.
#pragma once

#include <span>

#include "causes/findings.hpp"
#include "rules/pod_set.hpp"

namespace gpupool::rules {

// Does to the spec, whose GPU limit is still in it, what the API server's admission plugins would.
void admit(const Context& context, PodSet& pods, Findings& findings);

// Makes the spec the one that a dry run gave back, where there was one. To come before anything is added to it.
void take_dry_run(PodSet& pods);

// Takes the GPU limit out of the spec, looks up its volumes and DRA claims, and names what we do not model.
void prepare_for_scheduling(const Context& context, PodSet& pods, Findings& findings);

// A pod that exists, to be placed as it is.
[[nodiscard]] PodSet pod_set_of(const Context& context, const Pod& pod, const ObjectRef& owner, PodSet::Origin origin,
                                Findings& findings);

// The steps.

void apply_runtime_class(const Context& context, PodSet& pods, Findings& findings);
void apply_namespace(const Context& context, PodSet& pods, Findings& findings);
void check_service_account(const Context& context, const PodSet& pods, Findings& findings);
void check_pod_security(const Context& context, const Namespace& ns, const PodSet& pods, Findings& findings);
void default_pod_resources(const Context& context, PodSpec& pod);
void validate_amounts(const PodSet& pods, Findings& findings);
// What is wrong with the template whether or not a pod is made of it.
void validate_template(const Demand& demand, Findings& findings);
void check_claim_sizes(const Context& context, const PodSet& pods, Findings& findings);
// False when one refuses the pod.
bool apply_limit_ranges(const Context& context, PodSet& pods, Findings& findings);
void keep_to_named_card(const Context& context, PodSet& pods, Findings& findings);
// Gives its GPU limit the name that a sharing layer's webhook would.
void rename_for_layers(const Context& context, PodSet& pods);
// Takes what only a sharing layer reads out of the spec, whose GPU limit is still in it.
void resolve_card_shares(const Context& context, PodSet& pods, Findings& findings);
void resolve_volumes(const Context& context, PodSet& pods, Findings& findings);
void resolve_claims(const Context& context, PodSet& pods, Findings& findings);
void resolve_extended_resources(const Context& context, PodSet& pods, Findings& findings);

// Whether its class is one of GPUs.
[[nodiscard]] bool claims_gpus(const ClusterState& cluster, const DeviceRequest& request);
// Makes these the pods' `claim`, with those for GPUs first, or else their `side_claim`.
void sort_requests(const ClusterState& cluster, PodSet& pods, ClaimSpec requests);

// A StatefulSet's pod goes where its own volume is, so its ordinals become one set for each place.
void add_by_own_volumes(const Context& context, PodSet pods, std::vector<PodSet>& sets, Findings& findings);

// A claim that is bound at once, and is the only one of its class, gets the free volume that suits it best.
void bind_lone_claims(const Context& context, std::span<PodSet> sets);
// One pod of those that name a claim is counted with its devices or its volume, in a set of its own.
void share_claims(const Context& context, std::vector<PodSet>& sets, Findings& findings);

// Whether the source listed the kind, even as empty. If not, the check is to be skipped, and the plan says so.
[[nodiscard]] bool can_check(const Context& context, const std::string& kind, Findings& findings);

// 34 for Kubernetes 1.34, which is assumed where the version is not known.
[[nodiscard]] std::int64_t minor_release(const Context& context);

// A missing object keeps the pod waiting, but only a whole list proves that it is missing.
[[nodiscard]] AnyCause missing(const Snapshot& cluster, const std::string& kind, const std::string& name);

}  // namespace gpupool::rules
