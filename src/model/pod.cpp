#include "model/pod.hpp"

#include <algorithm>

namespace gpupool {
namespace {

bool has_finished(const Pod& pod) { return pod.phase == Pod::Phase::succeeded || pod.phase == Pod::Phase::failed; }

void raise_to(Resources& peak, const Resources& other) {
  for (const auto& [name, amount] : other) peak[name] = std::max(peak[name], amount);
}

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

std::string to_string(const ObjectRef& ref) { return ref.kind + " " + (ref.ns.empty() ? "" : ref.ns + "/") + ref.name; }

bool holds_resources(const Pod& pod) { return !pod.spec.node_name.empty() && !has_finished(pod); }

bool comes_with_its_node(const Pod& pod) {
  return pod.controller && (pod.controller->kind == "DaemonSet" || pod.controller->kind == "Node");
}

bool is_waiting(const Pod& pod) { return pod.spec.node_name.empty() && !has_finished(pod) && !pod.terminating; }

}  // namespace gpupool
