#include "e2e/why/asking.hpp"
#include "support/claims_text.hpp"
#include "support/gpu_cluster.hpp"

namespace gpupool::test {
namespace {

using ::testing::HasSubstr;

std::string claim_template(const std::string& name, const std::string& device_class, int count = 1) {
  return yaml::object("resource.k8s.io/v1", "ResourceClaimTemplate", "namespace: ml, name: " + name,
                      "spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: " + device_class +
                          ", count: " + std::to_string(count) + "}}]}}}");
}

yaml::PodFields claims(const std::string& name, const std::string& more_spec = {}) {
  return {.limits = "", .spec = "resourceClaims: [{name: gpu, resourceClaimTemplateName: " + name + "}], " + more_spec};
}

TEST_F(Why, EachBrokenLinkOfANodeThatLacksItsGpus) {
  const auto silent_node = [](const std::string& labels, const std::string& strategy = "mixed") {
    return yaml::node("a", {yaml::a100_labels(4, strategy) + ", " + labels, ""});
  };
  const auto agent = [](const std::string& name) {
    return yaml::pod(name, {.node = "a", .limits = "", .status = "phase: Pending", .ns = "gpu-operator"});
  };
  const std::pair<const char*, std::string> faults[] = {
      {"device-plugin/device-plugin-missing", silent_node("")},
      {"device-plugin/device-plugin-failing", silent_node("") + agent("nvidia-device-plugin-daemonset-x")},
      {"device-plugin/device-plugin-missing", yaml::node("a", {"node.kubernetes.io/instance-type: g6e.12xlarge", ""})},
      {"device-plugin/device-plugin-failing", yaml::node("a", {"", ""}) + agent("nvidia-device-plugin-daemonset-x")},
      {"device-plugin/driver-not-running", silent_node("") + agent("nvidia-driver-daemonset-x")},
      {"device-plugin/device-plugin-paused", silent_node("nvidia.com/gpu.deploy.device-plugin: 'false'")},
      {"device-plugin/mps-under-mixed-strategy", silent_node("nvidia.com/mps.capable: 'true'")},
      {"device-plugin/devices-unhealthy", yaml::node("a", {yaml::a100_labels(4), gpus(4), gpus(3)})},
      {"device-plugin/cards-missing", yaml::node("a", {yaml::a100_labels(4), gpus(3)})},
      {"mig-state/mig-without-slices", silent_node("nvidia.com/mig.config: all-enabled")},
      {"mig-state/mig-config-pending", silent_node("nvidia.com/mig.config.state: pending")},
      {"mig-state/mig-layout-invalid",
       silent_node("nvidia.com/gpu.product: NVIDIA-A100-SXM4-80GB-MIG-INVALID", "single")}};
  for (const auto& [cause, objects] : faults) {
    SCOPED_TRACE(cause);
    cluster().clear();
    expect_refusal(cause, objects, {.limits = gpus(4)});
    // The fault was all that stood in the way.
    cluster().apply(yaml::node("a"));
    expect_bound();
  }
}

TEST_F(Why, TheKubeletRefusesAPodThatWasBound) {
  cluster().create(gpu_node({.name = "a"}));
  install_operator(cluster());
  GpuAgents agents(cluster());
  agents.settle();
  cluster().apply(yaml::pod(
      "waiter", {.spec = "containers: [{name: c, image: refused, resources: {limits: {nvidia.com/gpu: 1}}}]"}));
  await_refusal("UnexpectedAdmissionError");
  expect_cause("device-plugin/refused-by-kubelet");
}

TEST_F(Why, SharesUnderAnotherName) {
  expect_refusal("device-plugin/resource-not-offered",
                 yaml::node("a", {yaml::a100_labels(1), "nvidia.com/gpu.shared: 4"}));
  EXPECT_THAT(steps()[0]["message"].get<std::string>(), HasSubstr("nvidia.com/gpu.shared"));
  expect_fix_works("rename-resource");
}

TEST_F(Why, ASliceThatNoCardHas) {
  expect_refusal("mig-state/resource-not-offered", yaml::node("a", {yaml::a100_labels(4)}),
                 {.limits = "nvidia.com/mig-1g.6gb: 1"});
  expect_fix_works("rename-resource");
}

TEST_F(Why, TheMigStrategyOrAFailedConfig) {
  expect_refusal("mig-state/mig-strategy", yaml::node("a", {yaml::a100_labels(4, "single")}),
                 {.limits = "nvidia.com/mig-1g.10gb: 1"});
  cluster().apply(yaml::node(
      "a", {yaml::a100_labels(4) + ", nvidia.com/mig.config: all-1g.10gb, nvidia.com/mig.config.state: failed"}));
  expect_cause("mig-state/mig-config-failed");
}

TEST_F(Why, ARecutGivesASliceAndAnotherTakesItBack) {
  cluster().create(gpu_node({.name = "a"}));
  install_operator(cluster());
  GpuAgents agents(cluster());
  agents.settle();
  expect_refusal("mig-state/mig-profile-not-offered", "", {.limits = "nvidia.com/mig-1g.10gb: 1"});
  expect_fix_works("recut");
  remove_pod("waiter");
  agents.settle();
  expect_refusal("mig-state/cards-are-sliced", yaml::pod("on-a-slice", {"a", "nvidia.com/mig-1g.10gb: 1"}));
  expect_fix_works("stop-pod", 2);
  EXPECT_THAT(agents.journal("hurt"), testing::IsEmpty());
}

TEST_F(Why, AClaimWithNoDriverNoMatchOrNoFreeDevice) {
  expect_refusal("claim/no-dra-driver",
                 yaml::node("a", {"", ""}) + yaml::device_classes() + claim_template("card", "gpu.nvidia.com") +
                     claim_template("slice", "mig.nvidia.com"),
                 claims("slice"));
  cluster().apply(yaml::gpu_slice("a", 2));
  expect_cause("claim/no-matching-device");
  remove_pod("waiter");
  cluster().apply(yaml::pod("waiter-1", claims("card")) + yaml::pod("waiter-2", claims("card")));
  expect_bound(2);
  const Json usage = Json::parse(cluster().gpupool({"usage", "-o", "json"}).out);
  EXPECT_EQ(usage["nodes"][0]["used"], 2);
  EXPECT_EQ(usage["nodes"][0]["holders"].size(), 2U);
  expect_refusal("claim/insufficient-gpus", "", claims("card"));
  ASSERT_EQ(steps().size(), 1U);
  carry_out();
  expect_bound(2);
}

TEST_F(Why, AClaimForMoreDevicesThanAreTogether) {
  cluster().apply(yaml::node("a", {"", ""}) + yaml::node("b", {"", ""}) + yaml::device_classes() +
                  yaml::gpu_slice("a", 2) + yaml::gpu_slice("b", 2) + claim_template("one", "gpu.nvidia.com") +
                  claim_template("two", "gpu.nvidia.com", 2) + claim_template("three", "gpu.nvidia.com", 3));
  expect_refusal("claim/largest-node", "", claims("three"));
  remove_pod("waiter");
  for (const std::string node : {"a", "b"})
    cluster().apply(yaml::pod("waiter-" + node, claims("one", "nodeSelector: {kubernetes.io/hostname: " + node + "}")));
  expect_bound(2);
  expect_refusal("claim/fragmented", "", claims("two"));
  ASSERT_EQ(steps().size(), 1U);
  carry_out();
  expect_bound(2);
}

TEST_F(Why, AClaimWithoutItsTemplate) {
  cluster().apply(yaml::node("a", {"", ""}) + yaml::device_classes() + yaml::gpu_slice("a", 1) +
                  yaml::pod("waiter", claims("card")));
  expect_cause("claim/missing-object");
  expect_advice_works("Create the ResourceClaimTemplate", claim_template("card", "gpu.nvidia.com"));
}

TEST_F(Why, ADriverThatHasPublishedHalfOfItsPool) {
  cluster().apply(yaml::node("a", {"", ""}) + yaml::device_classes() + claim_template("card", "gpu.nvidia.com") +
                  yaml::gpu_slice("a", 1));
  run_kubectl({"patch", "resourceslice", "a", "--type=merge", "-p", R"({"spec":{"pool":{"resourceSliceCount":2}}})"});
  // 1.34's scheduler hands out what is published, so the pod wants more than that.
  cluster().apply(yaml::device_claim("ResourceClaimTemplate", "two", {"deviceClassName: gpu.nvidia.com, count: 2"}));
  expect_refusal("claim/device-pool-incomplete", "", claims("two"));
}

TEST_F(Why, AGpuWithoutTheNetworkCardThatItsClaimWantsToo) {
  expect_refusal("claim/insufficient-devices",
                 yaml::node("a", {"", ""}) + yaml::device_classes() + yaml::driver_class("net.example.com") +
                     yaml::gpu_slice("a", 1) +
                     yaml::device_claim("ResourceClaimTemplate", "both",
                                        {"deviceClassName: gpu.nvidia.com", "deviceClassName: net.example.com"}),
                 claims("both"));
  expect_advice_works("its DRA driver runs there", yaml::slice("a", {""}, {"net.example.com"}));
}

TEST_F(Why, ASelectorThatFailsOnOneNodesDevice) {
  const std::string by_uuid =
      "deviceClassName: gpu.nvidia.com, selectors: [{cel: {expression: \"device.attributes['gpu.nvidia.com'].uuid != "
      "''\"}}]";
  cluster().apply(yaml::node("a", {"", ""}) + yaml::node("b", {"", ""}) + yaml::device_classes() +
                  yaml::gpu_slice("a", 1) + yaml::slice("b", {"attributes: {type: {string: gpu}}"}) +
                  yaml::device_claim("ResourceClaimTemplate", "card", {by_uuid}) + yaml::pod("waiter", claims("card")));
  await_refusal("no such key");
  expect_cause("claim/claim-never-allocated");
  EXPECT_THAT(message(), testing::HasSubstr("the node b"));
}

}  // namespace
}  // namespace gpupool::test
