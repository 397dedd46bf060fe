#include "plan/eligibility.hpp"

#include <algorithm>

#include "model/names.hpp"

namespace gpupool {

bool selects(const PodSpec& pod, const Node& node) {
  return std::ranges::includes(node.labels, pod.node_selector) && matches(pod.node_affinity, node.name, node.labels);
}

std::vector<Taint> taints_of(const Node& node) {
  std::vector<Taint> taints = node.taints;
  if (node.ready == false) taints.push_back({.key = "node.kubernetes.io/not-ready", .effect = "NoSchedule"});
  return taints;
}

std::optional<Obstacle> obstacle_on(const Node& node, const PodSpec& pod, const VolumeTerms& volumes) {
  if (!pod.node_name.empty() && pod.node_name != node.name) return Obstacle::other_node;
  if (!std::ranges::includes(node.labels, pod.node_selector)) return Obstacle::node_selector;
  if (!matches(pod.node_affinity, node.name, node.labels)) return Obstacle::node_affinity;
  for (const auto& terms : volumes) {
    if (!matches(terms, node.name, node.labels)) return Obstacle::volume;
  }
  std::vector<Taint> taints = taints_of(node);
  if (!pod.node_name.empty()) {
    // A preset node skips the scheduler, and the kubelet heeds only taints that evict.
    std::erase_if(taints, [](const Taint& taint) { return taint.effect != "NoExecute"; });
  } else if (node.cordoned) {
    const std::vector<Taint> cordon{{.key = std::string(names::cordon_taint), .effect = "NoSchedule"}};
    if (untolerated(cordon, pod.tolerations) != nullptr) return Obstacle::cordon;
  }
  if (untolerated(taints, pod.tolerations) != nullptr) return Obstacle::taint;
  return std::nullopt;
}

}  // namespace gpupool
