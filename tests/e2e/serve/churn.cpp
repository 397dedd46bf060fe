#include "e2e/serve/churn.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "support/cluster_text.hpp"

namespace gpupool::test {

Churn::Churn(const ControlPlane& cluster, unsigned seed) : cluster_(cluster), random_(seed) {
  cluster_.apply(yaml::device_classes() + yaml::node("dra", {.resources = "example.com/other: 1"}) +
                 yaml::gpu_slice("dra", 8));
}

void Churn::toggle(const std::string& path, const std::string& text) {
  if (present_.insert(path).second) return cluster_.apply(text);
  present_.erase(path);
  const kube::Reply reply = cluster_.client().remove(path, {.grace_seconds = 0});
  if (!reply.ok()) throw reply.error(path);
}

void Churn::change_pod() {
  const int number = pick(150);
  const std::string ns = number % 3 == 0 ? "ml" : number % 3 == 1 ? "ml-a" : "red";
  const std::string name = fmt::format("pod-{}", number);
  const std::string path = kube::pod_path(ns, name);
  if (present_.contains(path) && pick(3) == 0)
    return cluster_.set_pod_phase(ns, name, pick(2) == 0 ? "Succeeded" : "Failed");
  const char* const limits[] = {"cpu: 1", "nvidia.com/gpu: 1", "nvidia.com/gpu: 2", "nvidia.com/mig-1g.10gb: 1"};
  const std::string owner = fmt::format(
      "ownerReferences: [{{apiVersion: apps/v1, kind: ReplicaSet, name: set-{0}, uid: u{0}, controller: true}}]",
      pick(6));
  toggle(path, yaml::pod(name, {.node = pick(20) == 0 ? "" : any_node(),
                                .limits = limits[pick(4)],
                                .metadata = pick(2) == 0 ? owner : "",
                                .ns = ns}));
}

void Churn::change_node() {
  const std::string name = any_node();
  const std::string path = kube::node_path(name);
  if (present_.contains(path) && pick(4) > 0)
    return void(cluster_.client().merge_patch(path, {{"spec", {{"unschedulable", pick(3) == 0}}}}));
  toggle(path, yaml::node(name, {.labels = yaml::a100_labels(8),
                                 .resources = pick(3) == 0 ? "nvidia.com/gpu: 7, nvidia.com/mig-1g.10gb: 7"
                                                           : "nvidia.com/gpu: 8"}));
}

void Churn::change_owner() {
  if (pick(4) == 0) {
    return toggle("/api/v1/namespaces/ml/resourcequotas/q",
                  yaml::object("v1", "ResourceQuota", "name: q, namespace: ml", "spec: {hard: {count/secrets: 5}}"));
  }
  const int number = pick(6);
  const std::string metadata = fmt::format(
      "name: set-{}, namespace: ml, ownerReferences: [{{apiVersion: apps/v1, kind: Deployment, name: app-{}, uid: d, "
      "controller: true}}]",
      number, pick(100));
  toggle(fmt::format("/apis/apps/v1/namespaces/ml/replicasets/set-{}", number),
         yaml::object("apps/v1", "ReplicaSet", metadata,
                      "spec: {replicas: 0, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, "
                      "spec: {containers: [{name: c, image: i}]}}}"));
}

void Churn::change_claim() {
  const int card = pick(8);
  const std::string name = fmt::format("claim-{}", card);
  toggle("/apis/resource.k8s.io/v1/namespaces/ml/resourceclaims/" + name,
         yaml::held_claim(name, "dra", fmt::format("gpu-{}", card)));
}

void Churn::change(int times) {
  for (int i = 0; i < times; ++i) {
    const int draw = pick(20);
    draw < 13 ? change_pod() : draw < 16 ? change_node() : draw < 18 ? change_owner() : change_claim();
  }
}

}  // namespace gpupool::test
