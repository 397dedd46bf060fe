#include "kube/probes.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "model/names.hpp"

namespace gpupool::kube {
namespace {

// Tame enough for the strictest Pod Security level, and small enough for most quotas.
Json probe_pod(const std::string& resource) {
  Json pod = Json::parse(R"({
    "apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": "gpupool-probe-"},
    "spec": {
      "automountServiceAccountToken": false,
      "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
      "containers": [{
        "name": "probe", "image": "gpupool.invalid/never-pulled:1",
        "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        "resources": {"limits": {"cpu": "100m", "memory": "128Mi"}}}]}})");
  pod["spec"]["containers"][0]["resources"]["limits"][resource] = "1";
  return pod;
}

}  // namespace

std::optional<bool> adds_extended_resource_toleration(const Client& client, const std::string& ns,
                                                      const std::string& resource) {
  const Reply reply = client.create(pod_path(ns), probe_pod(resource), {.dry_run = true});
  if (!reply.ok() || !reply.object()["spec"]) return std::nullopt;
  return std::ranges::any_of(reply.object()["spec"]["tolerations"].items(), [&](doc::Value toleration) {
    return toleration["key"].text() == resource && toleration["operator"].text() == "Exists";
  });
}

std::optional<bool> keeps_capacity_requests(const Client& client, const std::string& ns) {
  const std::optional<Resource> templates = client.discover("resource.k8s.io/v1", "ResourceClaimTemplate");
  if (!templates) return false;
  Json probe = Json::parse(R"({
    "apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaimTemplate", "metadata": {"generateName": "gpupool-probe-"},
    "spec": {"spec": {"devices": {"requests": [{"name": "gpu", "exactly": {"capacity": {"requests": {"memory": "1Gi"}}}}]}}}})");
  probe["spec"]["spec"]["devices"]["requests"][0]["exactly"]["deviceClassName"] = names::dra_gpu_class;
  const Reply reply = client.create(templates->path(ns), probe, {.dry_run = true});
  if (!reply.ok()) return std::nullopt;
  const std::vector<doc::Value> requests = reply.object()["spec"]["spec"]["devices"]["requests"].items();
  if (requests.empty()) return std::nullopt;
  return static_cast<bool>(requests.front()["exactly"]["capacity"]["requests"]["memory"]);
}

}  // namespace gpupool::kube
