#include "rules/pod_set.hpp"

#include <algorithm>

#include "rules/card_shares.hpp"
#include "rules/devices.hpp"

namespace gpupool::rules {

std::int64_t PodSet::units() const {
  if (!wants_gpu() || resource == "") return 0;
  const auto* whole = std::get_if<WholeDevices>(&gpu);
  return whole != nullptr ? whole->count : 1;
}

cause::Wanted PodSet::wanted() const {
  if (!has_claim()) return {resource.value_or(""), units()};
  const DeviceRequest& first = claim.requests.front().front();
  return {first.device_class, first.count, true};
}

void PodSet::require(const std::vector<NodeSelectorTerm>& terms) {
  additions.node_affinity = both_affinities(additions.node_affinity, terms);
  spec.node_affinity = both_affinities(spec.node_affinity, terms);
}

PodSpec with_limit(PodSpec spec, const std::string& resource, std::int64_t units) {
  if (resource.empty()) return spec;
  auto app = std::ranges::find(spec.containers, Container::Role::app, &Container::role);
  if (app == spec.containers.end()) app = spec.containers.emplace(app);
  app->requests[resource] = app->limits[resource] = units;
  return spec;
}

GpuDemand gpu_limit_of(const PodSpec& spec) {
  for (const auto& [resource, units] : requests_of(spec)) {
    if (units > 0 && is_gpu_resource(resource)) return limit_as_demand(spec, resource, units);
  }
  return NoGpu{};
}

change::Place arrival(const Context& context, const PodSet& pods, std::size_t node, std::int64_t count) {
  Pod pod{.ns = pods.ns(), .name = pods.demand->workload.name, .labels = pods.labels, .spec = rendered_spec(pods)};
  pod.spec.node_name.clear();
  change::Place place{node, std::make_shared<const Pod>(std::move(pod)), count};
  serve_claims(context, pods, place);
  serve_shares(context, pods, place);
  return place;
}

}  // namespace gpupool::rules
