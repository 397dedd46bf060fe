#include "objects/core.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/names.hpp"
#include "objects/kept.hpp"
#include "objects/reduced.hpp"
#include "objects/resizes.hpp"
#include "objects/troubles.hpp"
#include "objects/volumes.hpp"

namespace gpupool::objects {
namespace {

constexpr std::string_view required_terms = "requiredDuringSchedulingIgnoredDuringExecution";

int small_integer(doc::Value value, int fallback) {
  return static_cast<int>(std::clamp<std::int64_t>(value.integer(fallback), 0, 1'000'000'000));
}

std::vector<PodAffinityTerm> decode_pod_terms(doc::Value affinity) {
  std::vector<PodAffinityTerm> terms;
  for (const doc::Value term : affinity[required_terms].items()) {
    terms.push_back({.pods = decode_selector(term["labelSelector"]),
                     .namespaces = term["namespaces"].texts(),
                     .namespace_selector = decode_selector(term["namespaceSelector"]),
                     .topology_key = term["topologyKey"].text(),
                     .match_label_keys = term["matchLabelKeys"].texts(),
                     .mismatch_label_keys = term["mismatchLabelKeys"].texts()});
  }
  return terms;
}

std::vector<TopologySpread> decode_spread(doc::Value constraints) {
  std::vector<TopologySpread> spread;
  for (const doc::Value constraint : constraints.items()) {
    if (constraint["whenUnsatisfiable"].view() == "ScheduleAnyway") continue;
    spread.push_back({.pods = decode_selector(constraint["labelSelector"]),
                      .topology_key = constraint["topologyKey"].text(),
                      .max_skew = small_integer(constraint["maxSkew"], 1),
                      .min_domains = small_integer(constraint["minDomains"], 1),
                      .honour_node_affinity = constraint["nodeAffinityPolicy"].view() != "Ignore",
                      .honour_taints = constraint["nodeTaintsPolicy"].view() == "Honor",
                      .match_label_keys = constraint["matchLabelKeys"].texts()});
  }
  return spread;
}

void add_host_ports(PodSpec& spec, doc::Value container, bool host_network) {
  for (const doc::Value port : container["ports"].items()) {
    int number = small_integer(port["hostPort"], 0);
    if (number == 0 && host_network) number = small_integer(port["containerPort"], 0);
    if (number == 0) continue;
    const std::string address = port["hostIP"].text();
    spec.host_ports.push_back(
        {.port = number, .protocol = port["protocol"].text("TCP"), .address = address == "0.0.0.0" ? "" : address});
  }
}

void add_containers(PodSpec& decoded, doc::Value spec) {
  const bool host_network = spec["hostNetwork"].boolean();
  for (const doc::Value container : spec["initContainers"].items()) {
    const bool sidecar = container["restartPolicy"].view() == "Always";
    decoded.containers.push_back(decode_container(container));
    decoded.containers.back().role = sidecar ? Container::Role::sidecar : Container::Role::init;
    if (sidecar) add_host_ports(decoded, container, host_network);
  }
  for (const doc::Value container : spec["containers"].items()) {
    decoded.containers.push_back(decode_container(container));
    add_host_ports(decoded, container, host_network);
  }
}

std::string required_name(doc::Value object, std::string_view kind) {
  std::string name = object["metadata"]["name"].text();
  if (!name.empty()) return name;
  throw bad_input(object.where(), fmt::format("a {} has no metadata.name", kind),
                  "The file may be cut off: save it again with `kubectl get nodes,pods -A -o json`.");
}

doc::Value status_condition(doc::Value status, std::string_view type) {
  for (const doc::Value condition : status["conditions"].items()) {
    if (condition["type"].view() == type) return condition;
  }
  return {};
}

Pod::Phase phase_named(std::string_view phase) {
  if (phase.empty() || phase == "Pending") return Pod::Phase::pending;
  if (phase == "Running") return Pod::Phase::running;
  if (phase == "Succeeded") return Pod::Phase::succeeded;
  return phase == "Failed" ? Pod::Phase::failed : Pod::Phase::unknown;
}

void read_pod_status(Pod& pod, doc::Value status) {
  pod.phase = phase_named(status["phase"].view());
  pod.failure_reason = status["reason"].text();
  pod.nominated_node = status["nominatedNodeName"].text();
  pod.troubles = decode_troubles(status);
  const doc::Value scheduled = status_condition(status, "PodScheduled");
  if (scheduled["status"].view() == "False") pod.unscheduled_message = scheduled["message"].text();
  for (const doc::Value made : status["resourceClaimStatuses"].items()) {
    const auto claim = std::ranges::find(pod.spec.device_claims, made["name"].view(), &PodClaim::name);
    if (claim != pod.spec.device_claims.end()) claim->claim = made["resourceClaimName"].text(claim->claim);
  }
  if (const doc::Value made = status["extendedResourceClaimStatus"]["resourceClaimName"]) {
    pod.spec.device_claims.push_back({.claim = made.text()});
  }
}

// Without the labels.
Pod decode_pod_around(doc::Value pod, PodSpec spec) {
  const doc::Value metadata = pod["metadata"];
  Pod decoded{.ns = metadata["namespace"].text("default"),
              .name = required_name(pod, "Pod"),
              .annotations = decode_kept_annotations(metadata),
              .created = decode_time(metadata["creationTimestamp"]),
              .terminating = static_cast<bool>(metadata["deletionTimestamp"]),
              .spec = std::move(spec)};
  decoded.controller = decode_controller(metadata, decoded.ns);
  read_pod_status(decoded, pod["status"]);
  count_resizes(decoded.spec, pod["status"]);
  return decoded;
}

// Where a pod is, and what it holds there.
PodSpec decode_holdings(doc::Value spec) {
  const doc::Value resources = spec["resources"];
  PodSpec decoded{.node_name = spec["nodeName"].text(),
                  .pod_requests = decode_resources(resources["requests"]),
                  .overhead = decode_resources(spec["overhead"])};
  add_containers(decoded, spec);
  default_pod_requests(decoded, decode_resources(resources["limits"]));
  for (const doc::Value claim : spec["resourceClaims"].items()) {
    decoded.device_claims.push_back({.name = claim["name"].text(),
                                     .claim = claim["resourceClaimName"].text(),
                                     .claim_template = claim["resourceClaimTemplateName"].text()});
  }
  return decoded;
}

std::vector<std::string> decode_sizing_hints(doc::Value spec) {
  std::vector<std::string> hints;
  for (const doc::Value container : spec["containers"].items()) {
    add_sizing_hints(hints, decode_container_text(container));
  }
  return hints;
}

}  // namespace

Labels decode_kept_annotations(doc::Value metadata) {
  Labels kept;
  for (const doc::Member& annotation : metadata["annotations"].members()) {
    if (keeps_annotation(annotation.key)) kept.emplace(annotation.key, annotation.value.view());
  }
  return kept;
}

std::optional<std::int32_t> decode_priority(doc::Value value) {
  if (!value) return std::nullopt;
  return static_cast<std::int32_t>(std::clamp<std::int64_t>(value.integer(), INT32_MIN, INT32_MAX));
}

Container decode_container(doc::Value container) {
  const doc::Value resources = container["resources"];
  Container decoded{.name = container["name"].text(),
                    .requests = decode_resources(resources["requests"]),
                    .limits = decode_resources(resources["limits"])};
  decoded.requests.insert(decoded.limits.begin(), decoded.limits.end());
  return decoded;
}

ContainerText decode_container_text(doc::Value container) {
  ContainerText text{.image = container["image"].view()};
  for (const char* field : {"command", "args"}) {
    for (const doc::Value word : container[field].items()) text.words.push_back(word.view());
  }
  for (const doc::Value variable : container["env"].items()) {
    text.env.emplace_back(variable["name"].view(), variable["value"].view());
  }
  return text;
}

void default_pod_requests(PodSpec& spec, const Resources& pod_limits) {
  spec.pod_limits = Rare(pod_limits);
  for (const auto& limit : pod_limits) {
    const auto asks = [&](const Container& container) { return container.requests.contains(limit.first); };
    if (std::ranges::none_of(spec.containers, asks)) spec.pod_requests.insert(limit);
  }
}

PodSpec decode_pod_spec(doc::Value spec) {
  const doc::Value affinity = spec["affinity"];
  PodSpec decoded = decode_holdings(spec);
  decoded.node_selector = decode_labels(spec["nodeSelector"]);
  decoded.node_affinity = decode_node_selector(affinity["nodeAffinity"][required_terms]);
  decoded.tolerations = decode_tolerations(spec["tolerations"]);
  decoded.affinity = decode_pod_terms(affinity["podAffinity"]);
  decoded.anti_affinity = decode_pod_terms(affinity["podAntiAffinity"]);
  decoded.spread = decode_spread(spec["topologySpreadConstraints"]);
  decoded.runtime_class = spec["runtimeClassName"].text();
  decoded.priority_class = spec["priorityClassName"].text();
  decoded.priority = decode_priority(spec["priority"]);
  decoded.never_preempts = spec["preemptionPolicy"].view() == "Never";
  decoded.has_deadline = static_cast<bool>(spec["activeDeadlineSeconds"]);
  if (const auto name = spec["schedulerName"].view(); name != names::default_scheduler) decoded.scheduler = name;
  decoded.group = Rare(spec["schedulingGroup"]["podGroupName"].text());
  for (const doc::Value volume : spec["volumes"].items()) add_pod_volume(decoded, volume);
  for (const doc::Value gate : spec["schedulingGates"].items()) decoded.scheduling_gates.push_back(gate["name"].text());
  return decoded;
}

Node decode_node(doc::Value node) {
  const doc::Value metadata = node["metadata"];
  const doc::Value status = node["status"];
  check_device_counts(status["capacity"]);
  check_device_counts(status["allocatable"]);
  Node decoded{.name = required_name(node, "Node"),
               .version = metadata["resourceVersion"].text(),
               .labels = decode_labels(metadata["labels"]),
               .annotations = decode_kept_annotations(metadata),
               .taints = decode_taints(node["spec"]["taints"]),
               .cordoned = node["spec"]["unschedulable"].boolean(),
               .capacity = decode_resources(status["capacity"]),
               .allocatable = decode_resources(status[status["allocatable"] ? "allocatable" : "capacity"])};
  if (const doc::Value ready = status_condition(status, "Ready")) decoded.ready = ready["status"].view() == "True";
  return decoded;
}

Pod decode_pod(doc::Value pod) {
  Pod decoded = decode_pod_around(pod, decode_pod_spec(pod["spec"]));
  decoded.labels = decode_labels(pod["metadata"]["labels"]);
  if (!may_use_gpu(decoded)) return decoded;
  decoded.sizing_hints = decode_sizing_hints(pod["spec"]);
  for (const doc::Value container : pod["spec"]["containers"].items())
    add_pod_server(decoded.servers, decode_container_text(container));
  if (decoded.phase == Pod::Phase::running) {
    for (const doc::Value container : pod["spec"]["containers"].items())
      check_device_counts(container["resources"]["limits"]);
  }
  return decoded;
}

bool is_gpu_pod(doc::Value pod) { return may_use_gpu(decode_pod_around(pod, decode_holdings(pod["spec"]))); }

Pod decode_pod_for_usage(doc::Value pod) {
  Pod decoded = decode_pod_around(pod, decode_holdings(pod["spec"]));
  if (may_use_gpu(decoded)) return decode_pod(pod);
  reduce_to_usage(decoded);
  return decoded;
}

}  // namespace gpupool::objects
