#include "ask/demand_totals.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/text.hpp"
#include "cluster/layers/layer.hpp"
#include "cluster/vendors/vendors.hpp"
#include "model/names.hpp"

namespace gpupool {
namespace {

Finding demand_finding(const Unmodelled& part) {
  const bool is_unknown = part.affects == Unmodelled::Affects::count;
  return {.code = is_unknown                                     ? "unknown-demand"
                  : part.affects == Unmodelled::Affects::nothing ? part.code
                                                                 : "unknown-placement",
          .severity = is_unknown ? Severity::warning : Severity::note,
          .message = to_string(part.object) + ": " + part.what,
          .remedy = part.remedy,
          .subject = part.object.ns + "/" + part.object.name,
          .where = part.where};
}

enum class ClassOf { cards, slices, other_devices, unknown };

// A site's own class is told by its selectors, and a driver's by its name.
ClassOf class_of(const std::string& name, const DeviceObjects& devices) {
  if (name == names::dra_mig_class) return ClassOf::slices;
  if (is_gpu_driver(name) || contains(name, ".gpu.")) return ClassOf::cards;
  const DeviceClass* own = find_named(devices.classes, name);
  const std::string text = own != nullptr ? join(own->selectors, " ") : name;
  if (own != nullptr && contains(text, "gpu."))
    return contains(text, "'mig'") || contains(text, "\"mig\"") ? ClassOf::slices : ClassOf::cards;
  constexpr std::string_view others[] = {"compute-domain", "imex", "net", "rdma", "sriov", "efa", "cpu"};
  const bool is_other = (own != nullptr && contains(text, "device.driver")) ||
                        (!contains(text, "gpu") &&
                         std::ranges::any_of(others, [&](std::string_view word) { return contains(text, word); }));
  return is_other ? ClassOf::other_devices : ClassOf::unknown;
}

// Adds what a claim's first choices take. Gives the cause where that is not known.
std::string add_claimed_devices(GpuAsk& ask, const ClaimSpec& claim, const DeviceObjects& devices) {
  for (const std::vector<DeviceRequest>& alternatives : claim.requests) {
    if (alternatives.empty() || alternatives.front().admin_access) continue;
    const DeviceRequest& request = alternatives.front();
    const ClassOf kind = class_of(request.device_class, devices);
    if (kind == ClassOf::other_devices) continue;
    if (kind == ClassOf::unknown) return "nothing says whether its DeviceClass " + request.device_class + " is of GPUs";
    if (request.all) return "it claims all of a node's devices";
    ask.form = GpuAsk::Form::devices;
    ask.units_per_pod += std::clamp<std::int64_t>(request.count, 0, 1'000'000);
    ask.resource = request.device_class;
    ask.is_whole = kind == ClassOf::cards && request.capacity.empty();
  }
  return {};
}

std::string add_claims(GpuAsk& ask, const DeviceObjects& devices) {
  const Demand& demand = *ask.demand;
  std::string cause = add_claimed_devices(ask, demand.made_claim, devices);
  for (const PodClaim& claim : demand.pod.device_claims) {
    if (!cause.empty()) break;
    const std::int64_t before = ask.units_per_pod;
    if (const ClaimTemplate* each = find_named(devices.templates, claim.claim_template, demand.workload.ns)) {
      cause = add_claimed_devices(ask, each->spec, devices);
    } else if (const ResourceClaim* one = find_named(devices.claims, claim.claim, demand.workload.ns)) {
      if (!ask.shared_claims.contains(one->name)) cause = add_claimed_devices(ask, one->spec, devices);
      if (ask.units_per_pod > before) ask.shared_claims[one->name] = ask.units_per_pod - before;
    } else if (claim.claim.empty() && claim.claim_template.empty()) {
      cause = "its resourceClaims entry " + claim.name + " has neither resourceClaimName nor resourceClaimTemplateName";
    } else {
      cause = claim.claim.empty() ? "its claim template " + claim.claim_template : "its claim " + claim.claim;
      cause += " is not in the input";
    }
  }
  return cause;
}

// A layer's units need not be cards: Koordinator's are hundredths.
GpuAsk layer_ask_of(const Demand& demand, const WholeDevices& limit, const CardAsk& asked) {
  GpuAsk ask{.demand = &demand, .form = GpuAsk::Form::devices, .is_whole = true};
  for (const CardShare& share : asked.shares) {
    ask.units_per_pod += std::min<std::int64_t>(share.cards, 1'000'000);
    ask.is_whole = ask.is_whole && share.millionths == all_millionths;
  }
  if (ask.units_per_pod == limit.count) ask.resource = limit.resource;
  return ask;
}

// Through limits and annotations.
GpuAsk stated_ask_of(const Demand& demand) {
  const auto* whole = std::get_if<WholeDevices>(&demand.gpu);
  if (whole != nullptr) {
    if (const CardLayer* layer = layer_needed_by(demand.pod.containers, {}))
      return layer_ask_of(demand, *whole, layer->ask(demand.pod.containers, {}));
    const bool is_part = mig_profile_of(whole->resource) || whole->resource.ends_with(".shared") ||
                         vendors::names_a_part(whole->resource);
    return {&demand, GpuAsk::Form::devices, whole->count, whole->resource, {}, !is_part};
  }
  if (const auto* part = std::get_if<GpuMemory>(&demand.gpu)) {
    return {&demand, GpuAsk::Form::memory, 1, part->resource, part->size};
  }
  if (const auto part = card_part_of(demand.pod_annotations)) {
    return {.demand = &demand,
            .form = part->memory.value > 0 ? GpuAsk::Form::memory : GpuAsk::Form::devices,
            .units_per_pod = part->devices,
            .memory_per_pod = {part->memory.value * part->devices},
            .fraction = part->fraction};
  }
  GpuAsk ask{&demand};
  for (const auto& [resource, units] : requests_of(demand.pod)) {
    if (units == 0 || !contains(lower_case(resource), "gpu") || resource.ends_with("monitoring")) continue;
    // HAMi gives a pod that states only the size of its share one card to take it from.
    if (!is_gpu_share_size(resource))
      return {&demand, GpuAsk::Form::devices, std::min<std::int64_t>(units, 1'000'000), resource};
    ask = {&demand, GpuAsk::Form::devices, 1};
  }
  return ask;
}

GpuAsk ask_of(const Demand& demand, const DeviceObjects& devices, std::vector<Finding>& findings) {
  GpuAsk stated = stated_ask_of(demand);
  GpuAsk claimed{&demand};
  const std::string cause = add_claims(claimed, devices);
  const auto report = [&](const std::string& what, Unmodelled::Affects affects, std::string remedy) {
    findings.push_back(
        demand_finding({demand.workload, demand.where, what, affects, std::move(remedy), "missing-reference"}));
  };
  for (const auto& [resource, units] : requests_of(demand.pod)) {
    if (units <= 0 || !is_unknown_device(resource) || resource == stated.resource) continue;
    findings.push_back(demand_finding(
        {demand.workload,
         demand.where,
         "it asks for " + resource + ", which is no accelerator that gpupool knows and is not in the totals",
         Unmodelled::Affects::nothing,
         {},
         "unknown-device"}));
  }
  if (stated.form != GpuAsk::Form::none) {
    if (claimed.units_per_pod > 0)
      report("it asks for GPUs through a claim as well, which is not counted", Unmodelled::Affects::count, {});
    if (!cause.empty()) report(cause + "; only what it states itself is counted", Unmodelled::Affects::nothing, {});
    return stated;
  }
  if (cause.empty()) return claimed;
  report(cause, Unmodelled::Affects::count, "`gpupool plan` counts claims against a cluster.");
  return {&demand, GpuAsk::Form::unknown};
}

// Sums asks. A claim is allocated once, however many pods name it.
class GpuSum {
 public:
  explicit GpuSum(GpuTotal& total) : total_(total) {}

  void add(const GpuAsk& ask, std::int64_t pods) {
    std::int64_t units = ask.units_per_pod * pods;
    for (const auto& [claim, shared] : ask.shared_claims) {
      if (pods > 0) units -= shared * (claims_.emplace(ask.demand->workload.ns, claim).second ? pods - 1 : pods);
    }
    (ask.is_whole ? total_.whole_devices : total_.slices) += units;
    total_.memory.value += ask.memory_per_pod.value * pods;
  }

 private:
  GpuTotal& total_;
  std::set<std::pair<std::string, std::string>> claims_;
};

}  // namespace

DemandTotals total_demand(PlanInput input, const DeviceObjects& devices) {
  DemandTotals totals;
  for (const Demand& demand : input.demands) totals.asks.push_back(ask_of(demand, devices, totals.findings));
  for (const Unmodelled& part : input.unmodelled) totals.findings.push_back(demand_finding(part));
  std::ranges::stable_sort(totals.findings, std::greater<>(), &Finding::severity);
  totals.complete = totals.findings.empty() || totals.findings.front().severity == Severity::note;
  std::ranges::sort(totals.asks, {}, [](const GpuAsk& ask) {
    return std::tie(ask.demand->workload.ns, ask.demand->workload.name, ask.demand->workload.kind, ask.demand->role);
  });
  const auto size = [](const GpuAsk& ask) {
    return std::tie(ask.is_whole, ask.units_per_pod, ask.memory_per_pod, ask.fraction);
  };
  GpuSum total(totals.total);
  GpuSum at_maximum(totals.at_maximum);
  GpuSum per_node(totals.per_node);
  for (const GpuAsk& ask : totals.asks) {
    const Demand& demand = *ask.demand;
    (demand.per_node ? per_node : total).add(ask, demand.replicas);
    if (!demand.per_node) at_maximum.add(ask, demand.max_replicas.value_or(demand.replicas));
    if (ask.units_per_pod > 0 && most_pods_at_once(demand) > 0 &&
        (!totals.largest || size(ask) > size(*totals.largest))) {
      totals.largest = ask;
    }
  }
  return totals;
}

std::int64_t most_pods_at_once(const Demand& demand) {
  return std::max(demand.replicas, demand.other_stages.empty() ? 0 : std::ranges::max(demand.other_stages));
}

}  // namespace gpupool
