#include "unit/kinds/reading.hpp"

namespace gpupool::test {
namespace {

std::string serving_runtime(const std::string& kind, const std::string& name, int gpus,
                            const std::string& formats = {}) {
  return custom(
      "serving.kserve.io/v1alpha1", kind, name,
      "supportedModelFormats: [" + formats + "], containers: [{name: kserve-container, " + cards(gpus) + "}]");
}
std::string served_model(const std::string& model) {
  return custom("serving.kserve.io/v1beta1", "InferenceService", "s", "predictor: {model: {" + model + "}}");
}
std::string llm_object(const std::string& kind, const std::string& name, const std::string& spec) {
  return custom("serving.kserve.io/v1alpha2", kind, name, spec);
}
std::string rollout_of(const std::string& name, const std::string& reference) {
  return custom("argoproj.io/v1alpha1", "Rollout", name, "replicas: 3, workloadRef: {" + reference + "}");
}

std::string total_in(const std::string& cluster, const std::string& input) {
  objects::Workloads workloads = workloads_of(input);
  const Snapshot snapshot = yaml::snapshot(yaml::node("a") + cluster);
  objects::look_up_references(workloads, snapshot);
  return total_of(workloads, snapshot);
}

TEST(References, AMissingOneIsNamedAndUnknownUnlessTheObjectStatesItsGpus) {
  for (const std::string resources : {"", ", resources: {limits: {cpu: 1}}"})
    EXPECT_EQ(total_of(served_model("runtime: r" + resources)), "unknown");
  EXPECT_EQ(total_of(served_model("runtime: r, " + cards(0))), "none");
  const objects::Workloads stated = workloads_of(served_model("runtime: r, " + cards(2)));
  EXPECT_EQ(total_of(stated), "2 whole");
  EXPECT_THAT(stated.unmodelled.at(0).what, HasSubstr("ClusterServingRuntime r is not in the input"));
  const std::string decode = "baseRefs: [{name: b}], template: {containers: [{name: main, " + cards(1) + "}]}";
  EXPECT_EQ(total_of(llm_object("LLMInferenceService", "l", decode)), "1 whole");
  EXPECT_EQ(total_of(llm_object("LLMInferenceService", "l", decode + ", prefill: {replicas: 2}")), "unknown, 1 whole");
  EXPECT_EQ(total_of(rollout_of("r", "kind: Deployment, name: d")), "unknown");
}

TEST(References, TheInputComesBeforeTheClusterAndANamespaceBeforeAll) {
  const std::string service = served_model("runtime: r");
  EXPECT_EQ(total_in(serving_runtime("ServingRuntime", "r", 1), service), "1 whole");
  EXPECT_EQ(total_in(serving_runtime("ServingRuntime", "r", 1), service + serving_runtime("ServingRuntime", "r", 2)),
            "2 whole");
  EXPECT_EQ(
      total_in(serving_runtime("ServingRuntime", "r", 1), service + serving_runtime("ClusterServingRuntime", "r", 2)),
      "1 whole");
  EXPECT_EQ(total_in(serving_runtime("ServingRuntime", "r, namespace: other", 1), service), "unknown");
  EXPECT_EQ(total_of(serving_runtime("ServingRuntime", "r", 8)), "none");
}

TEST(References, KServeChoosesARuntimeByFormatAndPriority) {
  const auto offering = [](const std::string& name, int gpus, const std::string& more) {
    return serving_runtime("ClusterServingRuntime", name, gpus, "{name: llm, " + more + "}");
  };
  const std::string service = served_model("modelFormat: {name: llm}");
  EXPECT_EQ(total_of(service + offering("a", 1, "autoSelect: true, priority: 1") +
                     offering("b", 2, "autoSelect: true, priority: 2") + offering("c", 4, "priority: 3")),
            "2 whole");
  EXPECT_EQ(total_of(service + offering("a", 1, "autoSelect: true") + offering("b", 2, "autoSelect: true")), "unknown");
  EXPECT_EQ(total_of(service), "unknown");
  EXPECT_EQ(total_of(served_model("modelFormat: {name: sklearn}")), "none");
}

TEST(References, ARolloutTakesItsTemplateAndCanTakeThePlaceOfADeployment) {
  const std::string deployment = custom("apps/v1", "Deployment", "d",
                                        "replicas: 2, template: {spec: {containers: [{name: c, " + cards(1) + "}]}}");
  EXPECT_EQ(total_of(deployment + rollout_of("r", "kind: Deployment, name: d")), "5 whole");
  EXPECT_EQ(total_of(deployment + rollout_of("r", "kind: Deployment, name: d, scaleDown: progressively")), "3 whole");
}

TEST(References, ALoopIsAnErrorAndADiamondIsNot) {
  const auto config = [](const std::string& name, const std::string& bases) {
    return llm_object("LLMInferenceServiceConfig", name, "baseRefs: [" + bases + "]");
  };
  EXPECT_THAT(refusal_for(llm_object("LLMInferenceService", "l", "baseRefs: [{name: a}]") + config("a", "{name: b}") +
                          config("b", "{name: a}")),
              HasSubstr("f:6: spec.baseRefs[0].name closes a loop"));
  EXPECT_THAT(refusal_for(rollout_of("r", "kind: Rollout, name: r")), HasSubstr("closes a loop"));
  std::string ladder = llm_object("LLMInferenceService", "l", "baseRefs: [{name: c0}]");
  for (int i = 0; i < 60; ++i)
    ladder += config(fmt::format("c{}", i), fmt::format("{{name: c{0}}}, {{name: c{0}}}", i + 1));
  EXPECT_EQ(total_of(ladder + llm_object("LLMInferenceServiceConfig", "c60",
                                         "template: {containers: [{name: main, " + cards(2) + "}]}")),
            "2 whole");
}

TEST(References, AUsersOwnKindHasTheSameLanguage) {
  const std::string text =
      custom("example.com/v1", "Server", "s", "shape: big, cards: 2, shards: 3, copies: 2") +
      custom("example.com/v1", "Shape", "big", "pod: {containers: [{name: c, resources: {requests: {cpu: 4}}}]}");
  const objects::Workloads read = objects::decode_workloads(
      {doc::parse(text, "f")},
      {.kind_files = {source_path("tests/fixtures/formats/workload-kinds-v1-assembled.yaml")}});
  EXPECT_EQ(total_of(read), "12 whole");
  EXPECT_EQ(amount_of(requests_of(read.demands.at(0).pod), "cpu"), 4000);
}

TEST(References, ASlipInARowIsRefused) {
  const Scratch scratch;
  const auto refusal_with = [&](const std::string& row) {
    return refusal_of([&] {
      return objects::load_kinds({scratch.write(
          "k.yaml", "apiVersion: gpupool.dev/v1\nkind: WorkloadKinds\nkinds:\n- {kind: A, group: b.c, " + row + "}")});
    });
  };
  EXPECT_THAT(refusal_with("templates: [{template: $runtme.spec}]"),
              HasSubstr("k.yaml:4: kinds[0].templates[0].template names $runtme"));
  EXPECT_THAT(refusal_with("templates: [{template: a, replicas: {prodct: [1]}}]"),
              HasSubstr("Did you mean 'product'?"));
  EXPECT_THAT(refusal_with("templates: [{template: a}], references: [{as: r, name: n, kinds: [R.b.c]}]"),
              HasSubstr("is not in the table"));
}

std::string claiming_pod(const std::string& name, const std::string& claim) {
  return yaml::pod(name, {.limits = "cpu: 1", .spec = "resourceClaims: [{name: c, " + claim + "}]", .ns = "default"});
}
std::string devices_of(const std::string& device_class) {
  return "devices: {requests: [{name: r, exactly: {count: 2, deviceClassName: " + device_class + "}}]}";
}

TEST(PartsOfCards, AClaimCountsOnceAndATemplateForEachPod) {
  const std::string claim = custom("resource.k8s.io/v1", "ResourceClaim", "c", devices_of("gpu.nvidia.com"));
  const std::string each =
      custom("resource.k8s.io/v1", "ResourceClaimTemplate", "t", "spec: {" + devices_of("gpu.nvidia.com") + "}");
  const std::string by_template =
      claiming_pod("a", "resourceClaimTemplateName: t") + claiming_pod("b", "resourceClaimTemplateName: t");
  EXPECT_EQ(total_of(claim + claiming_pod("a", "resourceClaimName: c") + claiming_pod("b", "resourceClaimName: c")),
            "2 whole");
  EXPECT_EQ(total_of(each + by_template), "4 whole");
  EXPECT_EQ(total_of(by_template), "unknown");
  EXPECT_EQ(total_in(each, by_template), "4 whole");
}

TEST(PartsOfCards, ASitesOwnDeviceClassIsNotTakenForNoGpu) {
  const std::string claimed = custom("resource.k8s.io/v1", "ResourceClaim", "c", devices_of("fast")) +
                              claiming_pod("a", "resourceClaimName: c");
  const auto of_driver = [](const std::string& driver) {
    return custom("resource.k8s.io/v1", "DeviceClass", "fast",
                  "selectors: [{cel: {expression: \"device.driver == '" + driver + "'\"}}]");
  };
  EXPECT_EQ(total_of(claimed), "unknown");
  EXPECT_EQ(total_of(claimed + of_driver("gpu.nvidia.com")), "2 whole");
  EXPECT_EQ(total_of(claimed + of_driver("disks.example.com")), "none");
}

TEST(PartsOfCards, AnnotationsAndOperatorsClaimsAreDemand) {
  const auto annotated = [](const std::string& annotations) {
    return yaml::pod("p", {.limits = "cpu: 1", .metadata = "annotations: {" + annotations + "}"});
  };
  EXPECT_EQ(total_of(annotated("gpu-fraction: '0.5', gpu-fraction-num-devices: '2'")), "2 parts");
  EXPECT_EQ(total_of(annotated("gpu-memory: '2000'")), "1 parts");
  for (const char* bad : {"gpu-fraction: '1.5'", "gpu-fraction: half", "gpu-memory: 2Gi"})
    EXPECT_THAT(refusal_for(annotated(bad)), HasSubstr("part of a card"));
  EXPECT_EQ(total_of(yaml::pod("p", {.limits = "nvidia.com/gpumem: 3000"})), "1 parts");
  EXPECT_EQ(total_of(yaml::pod("p", {.limits = "nvidia.com/gpu: 2, nvidia.com/gpumem: 3000"})), "2 parts");
  EXPECT_EQ(total_of(yaml::pod("p", {.limits = "koordinator.sh/gpu: 200"})), "2 whole");
  EXPECT_EQ(total_of(yaml::pod("p", {.limits = "koordinator.sh/gpu: 50"})), "1 parts");
  EXPECT_EQ(total_of(yaml::pod("p", {.limits = "example.com/x100-vgpu: 2"})), "2 parts");
  EXPECT_EQ(
      total_of(custom("apps.nvidia.com/v1alpha1", "NIMService", "n",
                      "replicas: 2, draResources: [{claimCreationSpec: {devices: [{name: a, count: 3}, {name: b}]}}]")),
      "8 whole");
}

}  // namespace
}  // namespace gpupool::test
