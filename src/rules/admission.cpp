#include "rules/admission.hpp"

#include <algorithm>

#include "rules/kueue.hpp"
#include "rules/priority.hpp"

namespace gpupool::rules {
namespace {

bool may_have_hooks(const Snapshot& cluster) {
  return !cluster.policies.admission_hooks.empty() || !std::ranges::all_of(admission_hook_kinds, [&](const char* kind) {
    return cluster.listed_kinds.contains(kind);
  });
}

void doubt_added_gpus(const PodSet& pods, Findings& findings) {
  Resources written = requests_of(pods.demand->pod);
  if (const auto* whole = std::get_if<WholeDevices>(&pods.gpu)) raise_to(written, {{whole->resource, whole->count}});
  for (const auto& [resource, units] : requests_of(pods.spec)) {
    if (is_gpu_resource(resource) && units > amount_of(written, resource))
      findings.add(*pods.demand, cause::NotModelled{cause::NotModelled::What::extra_gpus, resource});
  }
}

void tolerate_extended_resources(const Context& context, PodSet& pods) {
  std::optional<bool> enabled = context.options.extended_resource_toleration;
  if (!enabled) enabled = context.cluster.snapshot().extended_resource_toleration;
  // GKE always has the plugin on, and taints its GPU nodes to match.
  const auto& nodes = context.cluster.snapshot().nodes;
  if (!enabled.value_or(!nodes.empty() && nodes.front().labels.contains("cloud.google.com/gke-nodepool"))) return;
  const auto tolerance = [](const std::string& resource) {
    return Toleration{.key = resource, .any_value = true, .effect = "NoSchedule"};
  };
  for (const auto& entry : requests_of(pods.spec)) {
    const bool replaced = pods.wants_gpu() && is_gpu_resource(entry.first);
    if (entry.first.find('/') != std::string::npos && !replaced)
      pods.spec.tolerations.push_back(tolerance(entry.first));
  }
  // Once its limit is a slice, a claim or gone, the plugin no longer lets it onto the GPU nodes, so render must.
  const GpuMode mode = context.options.mode;
  const bool loses_limit = std::holds_alternative<GpuMemory>(pods.gpu) ||
                           ((mode == GpuMode::shared || mode == GpuMode::dra) && !is_for_other_accelerator(pods.gpu));
  const auto* whole = std::get_if<WholeDevices>(&pods.gpu);
  const Toleration gpu = tolerance(whole != nullptr ? whole->resource : context.options.resource_name);
  if (pods.wants_gpu()) pods.spec.tolerations.push_back(gpu);
  if (pods.wants_gpu() && loses_limit && std::ranges::count(pods.additions.tolerations, gpu) == 0) {
    pods.additions.tolerations.push_back(gpu);
  }
}

void remove_gpu_limit(PodSpec& pod, const GpuDemand& gpu) {
  if (std::holds_alternative<NoGpu>(gpu)) return;
  const auto* whole = std::get_if<WholeDevices>(&gpu);
  const auto replaced = [&](const auto& entry) {
    return whole != nullptr && !whole->resource.empty() ? entry.first == whole->resource : is_gpu_resource(entry.first);
  };
  for (Container& container : pod.containers) {
    std::erase_if(container.requests, replaced);
    std::erase_if(container.limits, replaced);
  }
  std::erase_if(pod.overhead, replaced);
}

void name_unmodelled(PodSet& pods, Findings& findings) {
  using What = cause::NotModelled::What;
  const auto doubt = [&](What what, const std::string& name) {
    findings.add(*pods.demand, cause::NotModelled{what, name});
  };
  PodSpec& pod = pods.spec;
  // What becomes of a gang when one of its pods is moved is up to its controller.
  const Scheduler scheduler = scheduler_named(pod.scheduler);
  const bool is_moved = pods.origin == PodSet::Origin::displaced || pods.origin == PodSet::Origin::moved;
  if (scheduler == Scheduler::unknown || (scheduler != Scheduler::kubernetes && is_moved))
    doubt(What::scheduler, pod.scheduler);
  if (is_moved && !pod.group->empty()) doubt(What::gang_field, "its PodGroup " + *pod.group);
  // KAI has no plugin for topology spread.
  if (scheduler == Scheduler::kai) pod.spread.clear();
  for (const std::string& gate : pod.scheduling_gates) {
    if (!is_kueue_gate(gate)) doubt(What::scheduling_gate, gate);
  }
}

// Nothing for a memory demand that names no resource: the packing chooses one.
std::optional<std::string> resource_of(const PodSet& pods, const PlanOptions& options) {
  if (!pods.wants_gpu() || pods.has_claim() ||
      (options.mode == GpuMode::shared && pods.origin == PodSet::Origin::input && !is_for_other_accelerator(pods.gpu)))
    return "";
  if (const auto* whole = std::get_if<WholeDevices>(&pods.gpu)) return whole->resource;
  const std::string& named = std::get<GpuMemory>(pods.gpu).resource;
  return named.empty() ? std::nullopt : std::optional(named);
}

}  // namespace

AnyCause missing(const Snapshot& cluster, const std::string& kind, const std::string& name) {
  if (cluster.listed_kinds.contains(kind)) return cause::MissingObject{kind, name};
  const auto refused = cluster.refused_kinds.find(kind);
  return cause::ObjectNotSeen{kind, name,
                              refused == cluster.refused_kinds.end() ? std::nullopt : std::optional(refused->second)};
}

bool can_check(const Context& context, const std::string& kind, Findings& findings) {
  const bool listed = context.cluster.snapshot().listed_kinds.contains(kind);
  if (!listed) findings.add_unchecked(kind);
  return listed;
}

void take_dry_run(PodSet& pods) {
  const DryRun& run = *pods.demand->dry_run;
  if (run.outcome != DryRun::Outcome::admitted) return;
  pods.spec = run.pod;
  for (const auto& [key, value] : run.labels) pods.labels[key] = value;
  auto* whole = std::get_if<WholeDevices>(&pods.gpu);
  if (whole == nullptr) return;
  // Admission may change the number of GPUs too.
  if (const std::int64_t units = amount_of(requests_of(pods.spec), whole->resource); units > 0) whole->count = units;
}

void admit(const Context& context, PodSet& pods, Findings& findings) {
  using enum DryRun::Outcome;
  const DryRun& run = *pods.demand->dry_run;
  const bool has_passed = (run.outcome == admitted || run.outcome == stopped_by_quota) && run.is_current;
  if ((run.outcome != admitted || !run.is_current) && may_have_hooks(context.cluster.snapshot()))
    findings.add_unchecked("AdmissionWebhook");

  rename_for_layers(context, pods);
  Findings of_rules;
  if (run.outcome != admitted) default_pod_resources(context, pods.spec);
  if (run.outcome != admitted || !run.is_current) apply_namespace(context, pods, of_rules);
  if (!has_passed) check_service_account(context, pods, of_rules);
  if (run.outcome != admitted || !run.is_current || !run.is_whole || pods.spec.runtime_class != run.pod.runtime_class) {
    apply_runtime_class(context, pods, of_rules);
    apply_priority_class(context, pods, of_rules);
    if (apply_limit_ranges(context, pods, of_rules)) validate_amounts(pods, of_rules);
  }
  check_claim_sizes(context, pods, findings);
  findings.add(of_rules);
  // The rules have the better words for a refusal that both see.
  if ((run.outcome == refused || run.outcome == in_doubt) && of_rules.refusal() == nullptr)
    findings.add(*pods.demand, cause::RefusedByDryRun{run.message, run.outcome == refused});
  if (pods.wants_gpu() && (run.outcome == admitted || !pods.spec.overhead.empty() ||
                           !context.cluster.snapshot().policies.limit_ranges.empty()))
    doubt_added_gpus(pods, findings);
  tolerate_extended_resources(context, pods);
}

void prepare_for_scheduling(const Context& context, PodSet& pods, Findings& findings) {
  resolve_card_shares(context, pods, findings);
  if (pods.demand->dry_run->outcome == DryRun::Outcome::admitted) remove_gpu_limit(pods.spec, pods.gpu);
  remove_gpu_limit(pods.spec, pods.origin == PodSet::Origin::input ? pods.demand->gpu : pods.gpu);
  name_unmodelled(pods, findings);
  resolve_volumes(context, pods, findings);
  resolve_claims(context, pods, findings);
  pods.resource = resource_of(pods, context.options);
  pods.requests = requests_of(pods.spec);
  pods.requests["pods"] = 1;
  std::erase_if(pods.requests, [](const auto& request) { return request.second <= 0; });
  resolve_extended_resources(context, pods, findings);
}

PodSet pod_set_of(const Context& context, const Pod& pod, const ObjectRef& owner, PodSet::Origin origin,
                  Findings& findings) {
  PodSet pods{.demand = std::make_shared<const Demand>(Demand{.workload = owner, .pod_annotations = pod.annotations}),
              .origin = origin,
              .replicas = 1,
              .gpu = gpu_limit_of(pod.spec),
              .spec = pod.spec,
              .labels = pod.labels,
              .running = {&pod}};
  pods.spec.node_name.clear();
  prepare_for_scheduling(context, pods, findings);
  return pods;
}

}  // namespace gpupool::rules
