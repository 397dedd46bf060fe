#include "unit/ask/generated.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "support/claims_text.hpp"

namespace gpupool::test {
namespace {

using Texts = std::vector<std::string>;

std::string some_term(Dice& dice) {
  return fmt::format(
      "{{requiredDuringSchedulingIgnoredDuringExecution: [{{topologyKey: {}, labelSelector: {{matchLabels: {{app: "
      "{}}}}}}}]}}",
      dice.one_of(Texts{"kubernetes.io/hostname", "zone"}), dice.one_of(Texts{"x", "y"}));
}

std::string some_spread(Dice& dice) {
  return fmt::format(
      "topologySpreadConstraints: [{{maxSkew: {}, topologyKey: {}, whenUnsatisfiable: DoNotSchedule, labelSelector: "
      "{{matchLabels: {{app: {}}}}}}}]",
      dice.between(1, 2), dice.one_of(Texts{"kubernetes.io/hostname", "zone"}), dice.one_of(Texts{"x", "y"}));
}

std::string with_host_port(const std::string& limits) {
  return fmt::format(
      "containers: [{{name: c, ports: [{{containerPort: 80, hostPort: 80}}], resources: {{limits: {{{}}}}}}}]", limits);
}

std::string some_node(Dice& dice, const std::string& name, bool by_claims) {
  const std::string labels =
      fmt::format("{}, zone: {}, tier: {}{}", yaml::a100_labels(4), dice.one_of(Texts{"a", "b"}),
                  dice.one_of(Texts{"old", "new"}), dice.one_in(12) ? ", nvidia.com/mig.config.state: pending" : "");
  const std::string taint =
      dice.one_of(Texts{"team", "team", "node.kubernetes.io/unreachable", "ToBeDeletedByClusterAutoscaler"});
  const std::string spec = dice.one_in(10)  ? "unschedulable: true"
                           : dice.one_in(5) ? "taints: [{effect: NoSchedule, key: " + taint + "}]"
                                            : "";
  const std::string units = dice.one_in(5) ? "nvidia.com/gpu: 3, nvidia.com/mig-1g.10gb: 2" : "nvidia.com/gpu: 4";
  // HAMi offers these three cards as four units.
  const std::string layer = name == "n2" && units == "nvidia.com/gpu: 4" && taint == "team"
                                ? "hami.io/node-nvidia-register: 'a,2,81920,100,A100,0,true:b,1,81920,100,A100,0,true:"
                                  "c,1,81920,100,A100,0,true:'"
                                : "";
  std::string text =
      yaml::node(name, {.labels = labels, .resources = by_claims ? "" : units, .spec = spec, .annotations = layer}) +
      (by_claims ? yaml::gpu_slice(name, 3) : "");
  for (int n = dice.between(0, 3); n > 0; --n) {
    const std::string pod = fmt::format("{}-{}", name, n);
    const std::string limits =
        fmt::format("cpu: {}{}", dice.one_of(Texts{"1", "10"}), by_claims ? "" : ", nvidia.com/gpu: 1");
    const std::string rule = dice.one_in(8)   ? "affinity: {podAntiAffinity: " + some_term(dice) + "}"
                             : dice.one_in(8) ? with_host_port(limits)
                                              : "";
    text += yaml::pod(pod, {name, limits, rule, "labels: {app: " + dice.one_of(Texts{"x", "y"}) + "}"});
    if (by_claims) text += yaml::held_claim(pod, name, fmt::format("gpu-{}", n - 1));
  }
  if (!by_claims && dice.one_in(8))
    text += yaml::pod(name + "-nominee", {.spec = "nodeSelector: {kubernetes.io/hostname: " + name + "}",
                                          .status = "phase: Pending, nominatedNodeName: " + name});
  return text;
}

std::string two_flavor_queue(Dice& dice) {
  std::string text =
      yaml::object("kueue.x-k8s.io/v1beta2", "LocalQueue", "name: main, namespace: ml", "spec: {clusterQueue: team}");
  Texts quotas;
  for (const std::string flavor : {"old", "new"}) {
    text += yaml::object("kueue.x-k8s.io/v1beta2", "ResourceFlavor", "name: " + flavor,
                         "spec: {nodeLabels: {tier: " + flavor + "}}");
    quotas.push_back(fmt::format(
        "{{name: {}, resources: [{{name: cpu, nominalQuota: 99}}, {{name: nvidia.com/gpu, nominalQuota: {}}}]}}",
        flavor, dice.between(0, 4)));
  }
  return text + yaml::object("kueue.x-k8s.io/v1beta2", "ClusterQueue", "name: team",
                             fmt::format("spec: {{namespaceSelector: {{}}, resourceGroups: [{{coveredResources: [cpu, "
                                         "nvidia.com/gpu], flavors: [{}]}}]}}",
                                         join(quotas, ", ")));
}

}  // namespace

GeneratedCluster generated_cluster(int seed) {
  Dice dice(static_cast<std::uint64_t>(seed));
  const bool by_claims = dice.one_in(6);
  GeneratedCluster made{.has_queues = !by_claims && dice.one_in(3)};
  for (int n = dice.between(1, 4); n > 0; --n) made.objects += some_node(dice, fmt::format("n{}", n), by_claims);
  if (made.has_queues) made.objects += two_flavor_queue(dice);
  if (dice.one_in(6))
    made.objects += yaml::object("v1", "ResourceQuota", "name: q, namespace: ml",
                                 fmt::format("spec: {{hard: {{pods: {}}}}}", dice.between(2, 9)));
  if (dice.one_in(3)) {
    made.objects += yaml::object(
        "karpenter.sh/v1", "NodePool", "name: more",
        fmt::format(
            "spec: {{limits: {{nvidia.com/gpu: {}}}, template: {{metadata: {{labels: {{tier: new, zone: a}}}}}}}}",
            dice.between(0, 8)));
  }

  const std::string gpus =
      dice.one_in(8) ? "nvidia.com/mig-1g.10gb: 1" : fmt::format("nvidia.com/gpu: {}", dice.between(1, 4));
  made.pod.limits = fmt::format("cpu: {}{}", dice.one_of(Texts{"1", "14"}), by_claims ? "" : ", " + gpus);
  Texts spec;
  if (by_claims) {
    const std::string request =
        fmt::format("exactly: {{deviceClassName: gpu.nvidia.com, count: {}}}", dice.between(1, 2));
    made.objects += yaml::device_classes() +
                    yaml::object("resource.k8s.io/v1", "ResourceClaimTemplate", "name: t, namespace: ml",
                                 fmt::format("spec: {{spec: {{devices: {{requests: [{{name: a, {0}}}{1}]}}}}}}",
                                             request, dice.one_in(2) ? ", {name: b, " + request + "}" : ""));
    spec.emplace_back("resourceClaims: [{name: gpu, resourceClaimTemplateName: t}]");
  }
  if (dice.one_in(5)) spec.push_back("nodeSelector: {tier: " + dice.one_of(Texts{"old", "new"}) + "}");
  if (dice.one_in(3)) spec.emplace_back("tolerations: [{key: team, operator: Exists}]");
  if (dice.one_in(3))
    spec.push_back(
        fmt::format("affinity: {{{}: {}}}", dice.one_of(Texts{"podAffinity", "podAntiAffinity"}), some_term(dice)));
  if (dice.one_in(3)) spec.push_back(some_spread(dice));
  if (dice.one_in(5)) spec.push_back(with_host_port(made.pod.limits));
  if (dice.one_in(4)) {
    made.objects +=
        yaml::bound_volume("data", {.spec = "nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: "
                                            "zone, operator: In, values: [a]}]}]}}"});
    spec.emplace_back("volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]");
  } else if (dice.one_in(4)) {
    made.objects += yaml::storage_class("zonal", {.zone = "a"}) + yaml::attach_limit("n1", dice.between(0, 1) * 9);
    spec.push_back(dice.one_in(2) ? yaml::ephemeral({yaml::volume_claim_spec("zonal")})
                                  : "volumes: [{name: v, iscsi: {iqn: disk}}]");
  }
  if (!by_claims && dice.one_in(8)) {
    made.objects += yaml::driver_class("net.example.com") + yaml::slice("n1", {"", ""}, {"net.example.com"}) +
                    yaml::device_claim("ResourceClaimTemplate", "nic", {"deviceClassName: net.example.com"});
    spec.push_back(yaml::claiming("ResourceClaimTemplate", "nic"));
  }
  made.pod.spec = join(spec, ", ");
  return made;
}

}  // namespace gpupool::test
