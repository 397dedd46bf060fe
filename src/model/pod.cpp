#include "model/pod.hpp"

#include <algorithm>

namespace gpupool {
namespace {

bool has_finished(const Pod& pod) { return pod.phase == Pod::Phase::succeeded || pod.phase == Pod::Phase::failed; }

}  // namespace

Resources requests_of(const PodSpec& spec) {
  Resources total;  // only sidecars until the init containers are past
  Resources init_peak;
  for (const Container& container : spec.containers) {
    if (container.role == Container::Role::init) {
      Resources while_it_runs = total;
      add_to(while_it_runs, container.requests);
      raise_to(init_peak, while_it_runs);
    } else {
      add_to(total, container.requests);
    }
  }
  raise_to(total, init_peak);
  for (const auto& [name, amount] : spec.pod_requests) total[name] = amount;
  add_to(total, spec.overhead);
  return total;
}

Resources room_taken_by(const PodSpec& spec) {
  Resources requests = requests_of(spec);
  requests["pods"] = 1;
  return requests;
}

Resources limits_of(const PodSpec& spec) {
  PodSpec limited{.containers = spec.containers, .pod_requests = *spec.pod_limits};
  for (Container& container : limited.containers) container.requests = container.limits;
  return requests_of(limited);
}

bool is_best_effort(const PodSpec& spec) {
  const auto sized = [](const Resources& amounts) {
    return amount_of(amounts, "cpu") > 0 || amount_of(amounts, "memory") > 0;
  };
  return !sized(spec.pod_requests) && !sized(*spec.pod_limits) &&
         std::ranges::none_of(spec.containers,
                              [&](const Container& one) { return sized(one.requests) || sized(one.limits); });
}

std::string_view api_group(std::string_view api_version) {
  const auto slash = api_version.find('/');
  return slash == std::string_view::npos ? std::string_view() : api_version.substr(0, slash);
}

std::string namesake_group(std::string_view group, std::string_view kind) {
  constexpr std::string_view built_in[] = {"Job", "CronJob", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"};
  // Kubernetes' own groups of workloads have no dot.
  if (group.find('.') == std::string_view::npos) return {};
  const bool taken = std::ranges::count(built_in, kind) > 0 ||
                     (kind == "InferenceService" && group != "serving.kserve.io") || kind == "PodGroup" ||
                     kind == "Queue" || (kind == "Topology" && group != "kueue.x-k8s.io");
  return std::string(taken ? group : "");
}

std::string full_kind(const ObjectRef& ref) { return ref.group.empty() ? ref.kind : ref.kind + "." + ref.group; }

std::string to_string(const ObjectRef& ref) { return ref.kind + " " + (ref.ns.empty() ? "" : ref.ns + "/") + ref.name; }

bool holds_resources(const Pod& pod) { return !pod.spec.node_name.empty() && !has_finished(pod); }

bool comes_with_its_node(const Pod& pod) {
  return pod.controller && (pod.controller->kind == "DaemonSet" || pod.controller->kind == "Node");
}

const ContainerTrouble* breakage_of(const Pod& pod) {
  for (const ContainerTrouble& trouble : pod.troubles) {
    if (trouble.kind != ContainerTrouble::Kind::not_ready) return &trouble;
  }
  return nullptr;
}

bool is_waiting(const Pod& pod) { return pod.spec.node_name.empty() && !has_finished(pod) && !pod.terminating; }

}  // namespace gpupool
