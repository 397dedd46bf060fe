#include "cli/kinds/running.hpp"

namespace gpupool::test {
namespace {

const std::string two_nodes = yaml::node("a", {.labels = yaml::a100_labels(4) + ", gpupool.dev/pool: 'true'"}) +
                              yaml::node("b", {.labels = yaml::a100_labels(4)});

std::string dynamo(int replicas, int gpus, const std::string& name = "graph") {
  return custom(
      "nvidia.com/v1alpha1", "DynamoGraphDeployment", name,
      fmt::format("services: {{w: {{replicas: {0}, resources: {{limits: {{gpu: '{1}'}}, requests: {{gpu: '{1}'}}}}}}}}",
                  replicas, gpus));
}

std::string owned_by(const std::string& api_version, const std::string& kind, const std::string& name) {
  return fmt::format("ownerReferences: [{{apiVersion: {}, kind: {}, name: {}, controller: true}}]", api_version, kind,
                     name);
}
std::string holder(const std::string& name, const std::string& node, const std::string& metadata) {
  return yaml::pod(name, {.node = node, .limits = "nvidia.com/gpu: 4", .metadata = metadata, .ns = "default"});
}

TEST(PlanningKinds, AnOperatorsPodsGetARealVerdict) {
  EXPECT_EQ(verdict_over(two_nodes, dynamo(2, 4)), "fits");
  EXPECT_EQ(verdict_over(two_nodes, dynamo(8, 4)), "does-not-fit");
  EXPECT_EQ(verdict_over(two_nodes, dynamo(2, 4) + custom("example.com/v1", "Bucket", "b", "region: eu")), "fits");
  EXPECT_THAT(run_over(two_nodes, {"plan"}, dynamo(2, 4) + custom("example.com/v1", "Bucket", "b", "")).out,
              HasSubstr("Bucket default/b"));
  EXPECT_EQ(
      verdict_over(two_nodes, yaml::pod("p", {.limits = "cpu: 1", .metadata = "annotations: {gpu-fraction: '0.5'}"})),
      "unknown");
}

TEST(PlanningKinds, OtherDevicesAreNotCalledGpusOrCards) {
  EXPECT_THAT(run_gpupool({"explain", "-f", "-"}, yaml::pod("p", {.limits = "aws.amazon.com/neuron: 2"})).out,
              HasSubstr("Total demand: 2 whole devices"));
  const std::string said = run_over(yaml::node("a", {.resources = "example.com/npu: 2"}), {"plan"},
                                    yaml::pod("p", {.limits = "example.com/npu: 1"}))
                               .out;
  EXPECT_THAT(said, HasSubstr("fits: exclusive mode\n"));
  EXPECT_THAT(said, HasSubstr("1 × example.com/npu"));
}

TEST(PlanningKinds, VolcanosDefaultQueueIsThereThoughAListLeavesItOut) {
  const std::string queue = yaml::object("scheduling.volcano.sh/v1beta1", "Queue", "name: team", "spec: {}");
  EXPECT_EQ(verdict_over(two_nodes + queue, yaml::pod("p", {.spec = "schedulerName: volcano"})), "fits-if-packed");
}

TEST(PlanningKinds, ADoubtAboutPlacementLeavesANoStanding) {
  const auto groups = [](int replicas) {
    return custom(
        "leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "l",
        fmt::format(
            "replicas: {}, leaderWorkerTemplate: {{subGroupPolicy: {{subGroupPlacement: [{{workerIndexes: [1]}}]}}, "
            "workerTemplate: {{spec: {{containers: [{{name: c, {}}}]}}}}}}",
            replicas, cards(4)));
  };
  EXPECT_EQ(verdict_over(two_nodes, groups(2)), "unknown");
  EXPECT_EQ(verdict_over(two_nodes, groups(3)), "does-not-fit");
}

TEST(PlanningKinds, AKubeAiProfileIsPlannedOnItsCard) {
  const std::string fleet = two_nodes + yaml::node("h", {.labels = "nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3"});
  const auto model = [](int replicas) {
    return custom("kubeai.org/v1", "Model", "m",
                  fmt::format("resourceProfile: 'nvidia-gpu-h100:4', minReplicas: {}", replicas));
  };
  EXPECT_EQ(verdict_over(fleet, model(1)), "fits");
  EXPECT_EQ(verdict_over(fleet, model(2)), "does-not-fit");
  EXPECT_EQ(verdict_over(two_nodes, model(1)), "unknown");
}

TEST(PlanningKinds, EveryStageOfAWorkflowMustFit) {
  const auto then_one_pod_of = [](int gpus) {
    return custom("argoproj.io/v1alpha1", "Workflow", "w",
                  "entrypoint: main, templates: [{name: main, steps: [[{name: a, template: small, withSequence: "
                  "{count: 8}}], [{name: b, template: large}]]}, {name: small, container: {" +
                      cards(1) + "}}, {name: large, container: {" + cards(gpus) + "}}]");
  };
  EXPECT_EQ(verdict_over(two_nodes, then_one_pod_of(4)), "fits");
  EXPECT_EQ(verdict_over(two_nodes, then_one_pod_of(6)), "does-not-fit");
}

TEST(PlanningKinds, WhatTheInputRefersToIsFoundInTheSnapshot) {
  const std::string cluster =
      two_nodes + custom("apps/v1", "Deployment", "d",
                         "replicas: 0, template: {spec: {containers: [{name: c, " + cards(4) + "}]}}");
  const std::string rollout =
      custom("argoproj.io/v1alpha1", "Rollout", "r", "replicas: 3, workloadRef: {kind: Deployment, name: d}");
  EXPECT_EQ(verdict_over(cluster, rollout), "does-not-fit");
  EXPECT_EQ(verdict_over(two_nodes, rollout), "unknown");
  EXPECT_THAT(run_over(cluster, {"explain"}, rollout).out, HasSubstr("12 whole GPUs"));
}

TEST(Owners, AnUpgradeIsCreditedThroughTheKindsInBetween) {
  const std::string clique = owned_by("grove.io/v1alpha1", "PodClique", "graph-0-w") +
                             ", labels: {nvidia.com/dynamo-graph-deployment-name: graph}";
  const std::string full = two_nodes + holder("p", "a", clique) + holder("q", "b", clique);
  EXPECT_EQ(verdict_over(full, dynamo(2, 4)), "fits");
  EXPECT_EQ(verdict_over(full, dynamo(2, 4, "other")), "does-not-fit");
  EXPECT_THAT(run_over(full, {"usage", "--by", "workload"}).out, HasSubstr("DynamoGraphDeployment"));
}

TEST(Owners, AVolcanoJobIsNotKubernetesJobOfTheSameName) {
  const std::string volcano = owned_by("batch.volcano.sh/v1alpha1", "Job", "j");
  const std::string job =
      custom("batch/v1", "Job", "j", "template: {spec: {containers: [{name: c, " + cards(4) + "}]}}");
  EXPECT_EQ(verdict_over(two_nodes + holder("p", "a", volcano) + holder("q", "b", volcano), job), "does-not-fit");
}

TEST(Owners, AnExecutorBelongsToItsDriversApplication) {
  const std::string cluster =
      two_nodes + holder("driver", "a", owned_by("sparkoperator.k8s.io/v1beta2", "SparkApplication", "etl")) +
      holder("first", "b", owned_by("v1", "Pod", "driver")) + holder("second", "", owned_by("v1", "Pod", "driver"));
  const auto waiting = nlohmann::json::parse(run_over(cluster, {"why", "-o", "json"}).out)["workloads"].at(0);
  EXPECT_EQ(waiting["kind"], "SparkApplication");
  EXPECT_EQ(waiting["name"], "etl");
}

const std::string slice_of_ten = ", annotations: {gpupool.dev/gpu-memory: 10Gi}";

ProcessResult rendered_in_mix(const std::string& manifests) {
  return run_over(two_nodes, {"render", "--gpu-mode", "mix"}, manifests);
}

Json spec_rendered(const std::string& manifests, std::size_t document = 0) {
  const ProcessResult result = rendered_in_mix(manifests);
  EXPECT_EQ(result.exit_code, 0) << result.err;
  EXPECT_EQ(rendered_in_mix(result.out).out, result.out) << "rendering again must change nothing";
  return doc::to_json(doc::parse(result.out, "out").documents.at(document)["spec"]);
}

TEST(RenderingKinds, ASliceGoesIntoTheFieldsThatTheOperatorReads) {
  const Json slice = "nvidia.com/mig-1g.10gb";
  const Json pool{{"gpupool.dev/pool", "true"}};
  Json service = spec_rendered(dynamo(2, 1, "graph" + slice_of_ten))["services"]["w"];
  EXPECT_EQ(service["resources"]["limits"]["gpuType"], slice);
  EXPECT_EQ(service["resources"]["requests"]["gpuType"], slice);
  EXPECT_EQ(service["extraPodSpec"]["nodeSelector"], pool);

  Json nim =
      spec_rendered(custom("apps.nvidia.com/v1alpha1", "NIMService", "n" + slice_of_ten, "replicas: 2, " + cards(1)));
  EXPECT_EQ(nim["resources"]["limits"], (Json{{slice, 1}}));
  EXPECT_EQ(nim["nodeSelector"], pool);

  Json spark = spec_rendered(custom("sparkoperator.k8s.io/v1beta2", "SparkApplication", "s" + slice_of_ten,
                                    "executor: {gpu: {name: nvidia.com/gpu, quantity: 1}}"));
  EXPECT_EQ(spark["executor"]["gpu"], (Json{{"name", slice}, {"quantity", 1}}));

  Json vllm = spec_rendered(custom("production-stack.vllm.ai/v1alpha1", "VLLMRuntime", "v" + slice_of_ten,
                                   "deploymentConfig: {resources: {gpu: '1'}}"));
  EXPECT_EQ(vllm["deploymentConfig"]["resources"]["gpuType"], slice);
  EXPECT_THAT(vllm["deploymentConfig"]["nodeSelectorTerms"].dump(), HasSubstr("gpupool.dev/pool"));

  Json flow = spec_rendered(
      custom("argoproj.io/v1alpha1", "Workflow", "w" + slice_of_ten,
             "entrypoint: all, templates: [{name: all, steps: [[{name: s, template: t, withItems: [a, b]}]]}, "
             "{name: t, container: {" +
                 cards(1) + "}}]"));
  EXPECT_EQ(flow["templates"][1]["container"]["resources"]["limits"], (Json{{slice, 1}}));
}

TEST(RenderingKinds, ATrainJobGetsItsLimitAndAPatchForItsRuntime) {
  Json job = spec_rendered(
      custom("trainer.kubeflow.org/v1alpha1", "TrainJob", "t" + slice_of_ten,
             "runtimeRef: {name: r}, trainer: {numNodes: 2, resourcesPerNode: {limits: {nvidia.com/gpu: 1}}}"));
  EXPECT_EQ(job["trainer"]["resourcesPerNode"]["limits"], (Json{{"nvidia.com/mig-1g.10gb", 1}}));
  Json patched = job["runtimePatches"][0]["trainingRuntimeSpec"]["template"]["spec"]["replicatedJobs"][0];
  EXPECT_EQ(patched["name"], "node");
  EXPECT_EQ(patched["template"]["spec"]["template"]["spec"]["nodeSelector"]["gpupool.dev/pool"], "true");
}

TEST(RenderingKinds, ARuntimesLimitIsOverriddenAndTheRuntimeLeftAlone) {
  const std::string runtime = custom("serving.kserve.io/v1alpha1", "ServingRuntime", "r",
                                     "containers: [{name: kserve-container, " + cards(1) + "}]");
  const std::string service =
      custom("serving.kserve.io/v1beta1", "InferenceService", "s" + slice_of_ten, "predictor: {model: {runtime: r}}");
  Json limits = spec_rendered(service + runtime)["predictor"]["model"]["resources"]["limits"];
  EXPECT_EQ(limits["nvidia.com/gpu"], 0);
  EXPECT_EQ(limits["nvidia.com/mig-1g.10gb"], 1);
  EXPECT_THAT(rendered_in_mix(service + runtime).out, HasSubstr(runtime));
}

TEST(RenderingKinds, AKindWithNoSuchFieldSaysSoAndPrintsNothing) {
  const std::string model = custom("kubeai.org/v1", "Model", "m", "resourceProfile: 'nvidia-gpu-a100-80gb:1'");
  const ProcessResult refused = rendered_in_mix(model);
  EXPECT_EQ(refused.exit_code, 1);
  EXPECT_EQ(refused.out, "");
  EXPECT_THAT(refused.err, HasSubstr("cannot be written into Model default/m"));
  EXPECT_EQ(run_over(two_nodes, {"render"}, model).out, model);
}

}  // namespace
}  // namespace gpupool::test
