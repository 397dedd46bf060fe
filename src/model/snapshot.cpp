#include "model/snapshot.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpupool {
namespace {

std::optional<std::string> less_suffix(const std::string& name, std::string_view suffix) {
  if (suffix.empty() || !name.ends_with("-" + std::string(suffix))) return std::nullopt;
  return name.substr(0, name.size() - suffix.size() - 1);
}

// A CronJob names its Jobs after the minute since 1970 at which they were due.
std::optional<std::string> cron_job_of(const std::string& job) {
  const std::string minute = job.substr(job.rfind('-') + 1);
  const bool plausible = minute.size() == 8 && minute.front() >= '2' && minute.front() <= '4' &&
                         parse_integer(minute).value_or(0) > 25'000'000;
  return plausible ? less_suffix(job, minute) : std::nullopt;
}

// Who made `child`, going by its name and by the labels that controllers put on their pods.
std::optional<ObjectRef> owner_by_convention(const ObjectRef& child, const Pod& pod) {
  struct Convention {
    std::string_view child;
    std::string_view label;
    const char* owner;
  };
  constexpr Convention by_label[] = {{"StatefulSet", "notebook-name", "Notebook"},
                                     {"StatefulSet", "leaderworkerset.sigs.k8s.io/name", "LeaderWorkerSet"},
                                     {"Job", "jobset.sigs.k8s.io/jobset-name", "JobSet"},
                                     {"Deployment", "serving.kserve.io/inferenceservice", "InferenceService"},
                                     {"Deployment", "serving.knative.dev/service", "Service"}};
  constexpr Convention by_hash[] = {{"ReplicaSet", "pod-template-hash", "Deployment"},
                                    {"ReplicaSet", "rollouts-pod-template-hash", "Rollout"}};
  for (const Convention& rule : by_label) {
    const std::string_view name = child.kind == rule.child ? value_of(pod.labels, rule.label) : "";
    if (!name.empty()) return ObjectRef{rule.owner, pod.ns, std::string(name)};
  }
  for (const Convention& rule : by_hash) {
    if (child.kind != rule.child) continue;
    if (auto name = less_suffix(child.name, value_of(pod.labels, rule.label)))
      return ObjectRef{rule.owner, pod.ns, *name};
  }
  if (child.kind != "Job") return std::nullopt;
  if (auto name = cron_job_of(child.name)) return ObjectRef{"CronJob", pod.ns, *name};
  return std::nullopt;
}

}  // namespace

const std::vector<Pod>& observed_pods(const Snapshot& cluster) {
  if (const auto* pods = std::get_if<std::vector<Pod>>(&cluster.pods)) return *pods;
  throw Error(
      ErrorKind::environment, "unobservable GPU state: " + std::get<Unobservable>(cluster.pods).reason,
      "Without every pod, a held GPU would look free. Use an account that may list pods in all namespaces, or a "
      "snapshot that holds them; --assume-idle reads a file of nodes alone as an empty cluster.");
}

const Node* find_node(const Snapshot& cluster, std::string_view name) {
  const auto found = std::ranges::lower_bound(cluster.nodes, name, std::less<>(), &Node::name);
  return found != cluster.nodes.end() && found->name == name ? &*found : nullptr;
}

Owners::Owners(const Snapshot& cluster) {
  for (const Controller& controller : cluster.controllers) parents_[controller.ref] = controller.controller;
}

std::vector<ObjectRef> Owners::chain(const Pod& pod) const {
  std::vector<ObjectRef> owners{{"Pod", pod.ns, pod.name}};
  for (std::optional<ObjectRef> next = pod.controller; next;) {
    next->ns = pod.ns;
    // Owner references can be edited into a circle.
    if (std::ranges::find(owners, *next) != owners.end()) break;
    owners.push_back(*next);
    const auto known = parents_.find(*next);
    next = known != parents_.end() ? known->second : owner_by_convention(owners.back(), pod);
  }
  return owners;
}

}  // namespace gpupool
