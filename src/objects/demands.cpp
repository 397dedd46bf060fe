#include "objects/demands.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "model/names.hpp"
#include "objects/apply_marks.hpp"
#include "objects/core.hpp"
#include "objects/grouping.hpp"
#include "objects/servers.hpp"
#include "objects/volumes.hpp"

namespace gpupool::objects {
namespace {

std::optional<RollingUpdate> decode_rolling_update(const WorkloadKind& kind, doc::Value object, std::int64_t replicas,
                                                   std::int64_t size) {
  for (const UpdateRule& rule : kind.updates) {
    const Scope scope(object);
    if (!rule.is_rolling() || !holds(rule.guard, scope)) continue;
    const auto surge = evaluate(rule.max_surge, scope, Percentages{.of = replicas, .round_up = true}).value_or(0);
    const auto unavailable = evaluate(rule.max_unavailable, scope, Percentages{.of = replicas}).value_or(1);
    // With both at zero nothing could move, so the controllers let one pod go.
    return RollingUpdate{.max_surge = std::min(surge, replicas) * size,
                         .max_unavailable = (surge == 0 && unavailable == 0 ? 1 : unavailable) * size};
  }
  return std::nullopt;
}

void read_counts(Demand& demand, const WorkloadKind& kind, doc::Value object, const PodTemplate& found,
                 const Autoscaler* autoscaler) {
  const TemplateRule& rule = *found.rule;
  const bool stopped = holds(rule.stopped, found.scope);
  std::int64_t replicas = stopped ? 0 : std::max<std::int64_t>(evaluate(rule.replicas, found.scope).value_or(1), 0);
  if (!found.stages.empty()) {
    replicas = found.stages.front();
    demand.other_stages.assign(found.stages.begin() + 1, found.stages.end());
  }
  // An autoscaler raises the count to its minimum at once, but leaves a workload at zero alone.
  if (autoscaler != nullptr && replicas > 0)
    replicas = std::max(replicas, std::min(autoscaler->min_replicas, most_replicas + 1));
  const std::int64_t size = std::max<std::int64_t>(evaluate(rule.size, found.scope).value_or(1), 0);
  demand.replicas = replicas * size;
  const std::int64_t at_once = std::max(demand.replicas, found.stages.empty() ? 0 : std::ranges::max(found.stages));
  if (at_once > most_replicas) {
    throw bad_input(found.scope.here().where(),
                    fmt::format("{} asks for {} replicas, past the limit of {}", to_string(demand.workload), at_once,
                                most_replicas),
                    "Correct the count.");
  }
  // Zero, or a number past all reason, is how these kinds say that there is no maximum.
  std::int64_t most = evaluate(rule.max_replicas, found.scope).value_or(0) * size;
  if (autoscaler != nullptr) most = std::clamp<std::int64_t>(autoscaler->max_replicas, 0, most_replicas) * size;
  if (!stopped && most > 0 && most <= most_replicas) demand.max_replicas = std::max(most, demand.replicas);
  demand.rolling_update = decode_rolling_update(kind, object, replicas, size);
}

ClaimSpec decode_made_claim(const ClaimRule& rule, const Scope& scope) {
  ClaimSpec claim;
  for (const doc::Value entry : scope.select(rule.each)) {
    const Scope device = scope.at({{entry}});
    DeviceRequest request{.device_class = build(rule.device_class, device).finish().root().text()};
    if (request.device_class.empty()) continue;
    request.count = evaluate(rule.count, device).value_or(1);
    const doc::Stream selectors = build(rule.selectors, device).finish();
    const doc::Value given = selectors.root();
    request.selectors = given.type() == doc::Value::Type::list ? given.texts() : split(given.view(), '\n');
    std::erase_if(request.selectors, [](const std::string& selector) { return trim(selector).empty(); });
    claim.requests.push_back({std::move(request)});
  }
  return claim;
}

// A template replaces the pod's volume of the same name.
void read_volume_templates(Demand& demand, doc::Value object, const Path& path, doc::Value pod) {
  for (const doc::Value claim : follow(object, path).items()) {
    VolumeClaim& made = demand.volume_templates.emplace_back(decode_volume_claim(claim));
    made.name = claim["metadata"]["name"].text();
    made.phase.clear();
    for (const doc::Value volume : pod["volumes"].items()) {
      if (volume["name"].view() == made.name)
        std::erase(demand.pod.volume_claims, volume["persistentVolumeClaim"]["claimName"].view());
    }
  }
  demand.first_ordinal = std::clamp<std::int64_t>(object["spec"]["ordinals"]["start"].integer(0), 0, 1LL << 31);
}

bool has_gpu_already(const PodTemplate& found, const PodSpec& pod) {
  return found.metadata()["annotations"][gpu_mode_annotation] || !gpu_requests(pod).empty() ||
         std::ranges::find(pod.device_claims, rendered_claim, &PodClaim::name) != pod.device_claims.end();
}

doc::Value own_annotation(const PodTemplate& found, std::string_view key) {
  const doc::Value own = found.metadata()["annotations"][key];
  if (own || !found.rule->parent) return own;
  return found.scope.get(*found.rule->parent)["metadata"]["annotations"][key];
}

// "auto" has no size until its model is known.
GpuMemory decode_memory_demand(doc::Value annotation) {
  if (lower_case(trim(annotation.view())) == "auto") return {.automatic = true};
  return {.size = decode_memory(annotation)};
}

void set_least_card(Demand& demand, doc::Value annotation) {
  if (!std::holds_alternative<GpuMemory>(demand.gpu)) {
    if (std::holds_alternative<NoGpu>(demand.gpu)) demand.gpu = WholeDevices{};
    auto& whole = std::get<WholeDevices>(demand.gpu);
    whole.least_memory = decode_memory(annotation);
    std::erase_if(demand.pod.device_claims, [](const PodClaim& claim) { return claim.name == rendered_claim; });
    if (!mig_profile_of(whole.resource) && !whole.resource.ends_with(".shared")) return;
  }
  throw bad_input(annotation.where(),
                  fmt::format("{} asks for whole cards with {}, and for a part of one too", to_string(demand.workload),
                              names::min_card_memory),
                  fmt::format("Keep one of the two. {}: auto gives a server of several ranks whole cards by itself.",
                              names::gpu_memory));
}

void set_gpu_demand(Demand& demand, doc::Value annotation) {
  const Resources limits = gpu_requests(demand.pod);
  if (!annotation) {
    if (!limits.empty()) demand.gpu = limit_as_demand(demand.pod, limits.begin()->first, limits.begin()->second);
    return;
  }
  const GpuMemory memory = decode_memory_demand(annotation);
  for (const auto& [resource, units] : limits) {
    if ((units == 1 || memory.automatic) && limits.size() == 1) continue;
    throw bad_input(annotation.where(),
                    fmt::format("{} asks for both whole GPUs ({}: {}) and a memory slice ({}: {})",
                                to_string(demand.workload), resource, units, names::gpu_memory, annotation.view()),
                    "Keep one of the two: a model cannot span MIG slices.");
  }
  demand.gpu = memory;
  // An earlier render's claim stands for this same demand, and the next render replaces it.
  std::erase_if(demand.pod.device_claims, [](const PodClaim& claim) { return claim.name == rendered_claim; });
}

// The workload's annotation goes to the templates that have a GPU, or failing those to all but its helpers.
void set_gpu_demands(std::vector<Demand>& demands, doc::Value object, const std::vector<PodTemplate>& templates) {
  const doc::Value common = object["metadata"]["annotations"][names::gpu_memory];
  const GpuMemory common_size = common ? decode_memory_demand(common) : GpuMemory{};
  const doc::Value common_card = object["metadata"]["annotations"][names::min_card_memory];
  std::vector<bool> with_gpu;
  bool only_helpers = true;
  for (std::size_t i = 0; i < demands.size(); ++i) {
    with_gpu.push_back(!own_annotation(templates[i], names::gpu_memory) &&
                       has_gpu_already(templates[i], demands[i].pod));
    only_helpers = only_helpers && templates[i].rule->helper;
  }
  const bool any_with_gpu = std::ranges::count(with_gpu, true) > 0;
  for (std::size_t i = 0; i < demands.size(); ++i) {
    const doc::Value own = own_annotation(templates[i], names::gpu_memory);
    if (own && common && demands.size() == 1 && decode_memory_demand(own) != common_size) {
      throw own.error(fmt::format("says {}, but the workload's own says {}", own.view(), common.view()),
                      "Keep one of the two annotations.");
    }
    const bool inherits = any_with_gpu ? with_gpu[i] : only_helpers || !templates[i].rule->helper;
    set_gpu_demand(demands[i], own || !inherits ? own : common);
    const doc::Value own_card = own_annotation(templates[i], names::min_card_memory);
    if (own_card || (common_card && inherits)) set_least_card(demands[i], own_card ? own_card : common_card);
  }
}

}  // namespace

std::vector<Demand> decode_demands(const WorkloadKind& kind, doc::Value object, const ObjectRef& ref,
                                   const std::vector<PodTemplate>& templates, const Autoscaler* autoscaler) {
  std::vector<Demand> demands;
  for (const PodTemplate& found : templates) {
    Demand demand{.workload = ref,
                  .role = found.role,
                  .where = (templates.size() == 1        ? object
                            : found.rule->is_assembled() ? found.scope.here()
                                                         : found.spec())
                               .where(),
                  .per_node = kind.per_node,
                  .batch = kind.batch,
                  .suspended = holds(kind.suspended, Scope(object)),
                  .labels = decode_labels(object["metadata"]["labels"]),
                  .pod_labels = decode_labels(found.metadata()["labels"]),
                  .pod_annotations = decode_kept_annotations(found.metadata()),
                  .pod = found.pod()};
    // Kueue reads the queue's name from the Job that a CronJob makes.
    if (found.rule->parent)
      demand.labels.merge(decode_labels(found.scope.get(*found.rule->parent)["metadata"]["labels"]));
    for (const std::string& label : kind.name_labels) demand.pod_labels.emplace(label, ref.name);
    if (kind.selector) demand.pod_selector = decode_selector(follow(object, *kind.selector));
    if (kind.volume_templates) read_volume_templates(demand, object, *kind.volume_templates, found.spec());
    if (found.rule->claims) {
      demand.made_claim = decode_made_claim(*found.rule->claims, found.scope);
      // The entries that it was made from name no claim.
      std::erase_if(demand.pod.device_claims,
                    [](const PodClaim& claim) { return claim.claim.empty() && claim.claim_template.empty(); });
    }
    if (has_apply_marks(kind_with_group(kind.kind, kind.group))) demand.marks = decode_apply_marks(object);
    demand.card_name = build(found.rule->card, found.scope).text;
    read_counts(demand, kind, object, found, autoscaler);
    const bool has_workers =
        std::ranges::any_of(templates, [](const PodTemplate& one) { return contains(one.role, "worker"); });
    const bool has_group = has_workers || evaluate(found.rule->size, found.scope).value_or(1) > 1;
    demand.server = decode_server(found, demand.pod, has_group);
    demands.push_back(std::move(demand));
  }
  set_gpu_demands(demands, object, templates);
  set_groupings(demands, kind.groups, object, templates);
  return demands;
}

}  // namespace gpupool::objects
