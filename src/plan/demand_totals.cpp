#include "plan/demand_totals.hpp"

#include <algorithm>
#include <tuple>

#include "model/names.hpp"

namespace gpupool {
namespace {

Finding unknown_demand(const ObjectRef& object, const Location& where, const std::string& what) {
  return {.code = "unknown-demand",
          .severity = Severity::warning,
          .message = to_string(object) + ": " + what,
          .subject = object.ns + "/" + object.name,
          .where = where};
}

// Adds what a claim's first choices take. False when that is "all", a number that only a node knows.
bool add_claimed_devices(GpuAsk& ask, const ClaimSpec& claim) {
  for (const std::vector<DeviceRequest>& alternatives : claim.requests) {
    if (alternatives.empty()) continue;
    const DeviceRequest& request = alternatives.front();
    const bool is_slice = request.device_class == names::dra_mig_class;
    if (request.admin_access || (!is_slice && !is_gpu_driver(request.device_class))) continue;
    if (request.all) return false;
    ask.form = GpuAsk::Form::devices;
    ask.units_per_pod += std::clamp<std::int64_t>(request.count, 0, 1'000'000);
    ask.resource = request.device_class;
    ask.is_whole = !is_slice && request.capacity.empty();
  }
  return true;
}

GpuAsk ask_of(const Demand& demand, const DeviceObjects& devices, std::vector<Finding>& findings) {
  if (const auto* whole = std::get_if<WholeDevices>(&demand.gpu)) {
    const bool is_part = mig_profile_of(whole->resource) || whole->resource.ends_with(".shared");
    return {&demand, GpuAsk::Form::devices, whole->count, whole->resource, {}, !is_part};
  }
  if (const auto* part = std::get_if<GpuMemory>(&demand.gpu)) {
    return {&demand, GpuAsk::Form::memory, 1, part->resource, part->size};
  }
  GpuAsk ask{&demand};
  for (const PodClaim& claim : demand.pod.device_claims) {
    const ClaimTemplate* source = find_named(devices.templates, claim.claim_template, demand.workload.ns);
    if (source != nullptr && add_claimed_devices(ask, source->spec)) continue;
    const std::string cause = !claim.claim.empty() ? "its pods share the claim " + claim.claim
                              : source == nullptr
                                  ? "its claim template " + claim.claim_template + " is not in the input"
                                  : "it claims all of a node's devices";
    findings.push_back(unknown_demand(demand.workload, demand.where, cause));
    findings.back().remedy = "`gpupool plan` counts claims against a cluster.";
    return {&demand, GpuAsk::Form::unknown};
  }
  return ask;
}

void add_ask(GpuTotal& total, const GpuAsk& ask, std::int64_t pods) {
  (ask.is_whole ? total.whole_devices : total.slices) += ask.units_per_pod * pods;
  total.memory.value += ask.memory_per_pod.value * pods;
}

}  // namespace

DemandTotals total_demand(PlanInput input, const DeviceObjects& devices) {
  DemandTotals totals;
  for (const Demand& demand : input.demands) totals.asks.push_back(ask_of(demand, devices, totals.findings));
  for (const Unmodelled& part : input.unmodelled)
    totals.findings.push_back(unknown_demand(part.object, part.where, part.what));
  std::ranges::sort(totals.asks, {}, [](const GpuAsk& ask) {
    return std::tie(ask.demand->workload.ns, ask.demand->workload.name, ask.demand->workload.kind, ask.demand->role);
  });
  const auto size = [](const GpuAsk& ask) { return std::tie(ask.is_whole, ask.units_per_pod, ask.memory_per_pod); };
  for (const GpuAsk& ask : totals.asks) {
    const Demand& demand = *ask.demand;
    add_ask(demand.per_node ? totals.per_node : totals.total, ask, demand.replicas);
    if (!demand.per_node) add_ask(totals.at_maximum, ask, demand.max_replicas.value_or(demand.replicas));
    if (ask.units_per_pod > 0 && demand.replicas > 0 && (!totals.largest || size(ask) > size(*totals.largest))) {
      totals.largest = ask;
    }
  }
  return totals;
}

}  // namespace gpupool
