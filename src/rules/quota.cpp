#include "rules/quota.hpp"

#include <algorithm>

#include "rules/new_claims.hpp"
#include "rules/quota_usage.hpp"

namespace gpupool::rules {
namespace {

// A quota on CPU or memory refuses any container that does not say how much it takes.
std::string container_without(const PodSpec& pod, std::string_view line) {
  const bool limit = line.starts_with("limits.");
  const std::string_view name = limit || line.starts_with("requests.") ? line.substr(line.find('.') + 1) : line;
  if ((name != "cpu" && name != "memory") || !pod.pod_requests.empty() || !pod.pod_limits->empty()) return {};
  for (const Container& container : pod.containers) {
    if (!(limit ? container.limits : container.requests).contains(name))
      return container.name.empty() ? "?" : container.name;
  }
  return {};
}

Resources new_objects(const ClusterState& cluster, const PodSet& pods) {
  const ObjectRef& workload = pods.demand->workload;
  if (pods.running.empty() && pods.staying.empty() && cluster.controller(workload) == nullptr)
    return object_quota_usage(workload);
  // Each new template of a Deployment is a ReplicaSet, and old ones go only after the rollout.
  const bool rolls_out = workload.kind == "Deployment" && pods.change == TemplateChange::certain &&
                         pods.demand->facts->update.pods == UpdatePolicy::Pods::replaced;
  return rolls_out ? Resources{{"count/replicasets.apps", 1}} : Resources{};
}

void check_quota(const ClusterState& cluster, const ResourceQuota& quota, const std::vector<const PodSet*>& sets,
                 std::vector<QuotaRefusal>& refusals) {
  const ObjectRef ref{"ResourceQuota", quota.ns, quota.name};
  const Resources& hard = cluster.hard_limits(quota);
  Resources used = quota_used(cluster, quota);
  Resources needed;
  std::set<ObjectRef> objects;
  std::map<const PodSet*, Resources> storage;
  for (const NewClaims& made : new_claims(cluster, sets))
    add_to(storage[made.pods], volume_quota_usage(cluster, *made.claim), made.count);
  std::map<std::string, std::pair<std::int64_t, const PodSet*>> largest;
  for (const PodSet* pods : sets) {
    add_to(used, usage_given_back(cluster, quota, *pods), -1);
    const PodSpec spec = rendered_spec(*pods);
    if (!in_quota_scope(quota, spec)) continue;
    Resources usage = storage[pods];
    add_to(usage, usage_of_new_pod(cluster, quota, *pods), pods->replicas);
    const ObjectRef& workload = pods->demand->workload;
    if (objects.insert(workload).second) add_to(usage, new_objects(cluster, *pods));
    add_to(needed, usage);
    for (const auto& line : hard) {
      if (const std::int64_t amount = amount_of(usage, line.first); amount > largest[line.first].first)
        largest[line.first] = {amount, pods};
      if (const std::string container = pods->replicas > 0 ? container_without(spec, line.first) : "";
          !container.empty())
        refusals.push_back(
            {&quota, pods, cause::QuotaNeedsRequest{ref, line.first, subject_of(*pods->demand), container}});
    }
  }
  for (const auto& [name, limit] : hard) {
    const std::int64_t taken = std::max<std::int64_t>(amount_of(used, name), 0);
    const std::int64_t wanted = amount_of(needed, name);
    if (wanted == 0 || wanted <= limit - taken) continue;
    add_to(needed, {{name, taken}});
    refusals.push_back(
        {&quota, largest[name].second, cause::QuotaExceeded{ref, name, limit, taken, wanted, needed[name]}});
  }
}

}  // namespace

std::vector<QuotaRefusal> quota_refusals(const ClusterState& cluster, std::span<const PodSet> sets) {
  std::vector<QuotaRefusal> refusals;
  for_each_quota_of(cluster, sets, [&](const ResourceQuota& quota, const std::vector<const PodSet*>& under_it) {
    check_quota(cluster, quota, under_it, refusals);
  });
  return refusals;
}

void check_quotas(const ClusterState& cluster, std::span<const PodSet> sets, Findings& findings) {
  // Where the model has refused pods, or some make way, the server's word on one pod adds nothing.
  std::set<std::string_view> settled;
  for (QuotaRefusal& refusal : quota_refusals(cluster, sets)) {
    settled.insert(refusal.quota->ns);
    findings.add(*refusal.pods->demand, std::move(refusal.cause));
  }
  for (const PodSet& pods : sets) {
    if (!pods.running.empty() || !pods.superseded.empty()) settled.insert(pods.ns());
  }
  for (const PodSet& pods : sets) {
    const DryRun& run = *pods.demand->dry_run;
    if (run.outcome == DryRun::Outcome::stopped_by_quota && run.is_current && run.is_whole && pods.replicas > 0 &&
        !settled.contains(pods.ns()))
      findings.add(*pods.demand, cause::RefusedByDryRun{run.message});
  }
}

Step raise_quota(const QuotaRefusal& refusal) {
  const auto& exceeded = std::get<cause::QuotaExceeded>(refusal.cause);
  return {remedy::raise(exceeded), change::SetHardLimit{refusal.quota, exceeded.resource, exceeded.enough}};
}

}  // namespace gpupool::rules
