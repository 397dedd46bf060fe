#include "render/trial_pod.hpp"

#include <nlohmann/json.hpp>

#include "plan/pod_sets.hpp"
#include "render/flow_objects.hpp"
#include "render/pod_spec.hpp"

namespace gpupool::render {
namespace {

WorkloadPlan before_packing(const Demand& demand, const PlanOptions& options) {
  const bool in_pool = options.pool || demand.from_flow || options.mode == GpuMode::mix;
  WorkloadPlan workload{.demand = demand,
                        .additions = planning::standard_additions(
                            demand, in_pool ? std::optional(planning::pool_of(options)) : std::nullopt, options)};
  const auto* whole = std::get_if<WholeDevices>(&demand.gpu);
  if (whole != nullptr &&
      (is_other_accelerator(whole->resource) || (options.mode != GpuMode::shared && options.mode != GpuMode::dra))) {
    workload.resource = std::get<WholeDevices>(planning::as_written(demand, options).gpu).resource;
    workload.units_per_pod = whole->count;
  }
  return workload;
}

// Policies often let a pod in only if a controller made it.
Json made_up_owner(const Demand& demand) {
  const std::string& kind = demand.workload.kind;
  const bool is_own = kind == "StatefulSet" || kind == "DaemonSet";
  return {{"apiVersion", demand.batch ? "batch/v1" : "apps/v1"},
          {"kind", demand.batch ? "Job"
                   : is_own     ? kind
                                : "ReplicaSet"},
          {"name", demand.workload.name},
          {"uid", "00000000-0000-0000-0000-000000000000"},
          {"controller", true}};
}

Json pod_around(Json spec, const Demand& demand) {
  Json metadata{{"generateName", demand.workload.name + "-"}, {"labels", demand.pod_labels}};
  if (demand.workload.kind != "Pod") metadata["ownerReferences"] = Json::array({made_up_owner(demand)});
  return {{"apiVersion", "v1"}, {"kind", "Pod"}, {"metadata", std::move(metadata)}, {"spec", std::move(spec)}};
}

}  // namespace

Json trial_pod(const objects::PodTemplate& found, const Demand& demand, const PlanOptions& options) {
  const Resources limits = objects::gpu_requests(demand.pod);
  Json spec = doc::to_json(found.spec());
  write_plan(spec, before_packing(demand, options), {.old_resource = limits.empty() ? "" : limits.begin()->first});
  Json pod = pod_around(std::move(spec), demand);
  if (const doc::Value annotations = found.metadata()["annotations"])
    pod["metadata"]["annotations"] = doc::to_json(annotations);
  return pod;
}

std::optional<Json> trial_pod(const Component& component, const Demand& demand, const PlanOptions& options) {
  if (component.image.empty()) return std::nullopt;
  Json workload = component_objects(component, before_packing(demand, options), {.mode = options.mode}, false).front();
  return pod_around(std::move(workload["spec"]["template"]["spec"]), demand);
}

}  // namespace gpupool::render
