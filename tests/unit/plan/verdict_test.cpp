#include <fmt/core.h>

#include "unit/plan/examples.hpp"

namespace gpupool::test {
namespace {

std::string deployment(int replicas, int gpus, const std::string& strategy = "{}") {
  return yaml::object("apps/v1", "Deployment", "name: serve, namespace: ml",
                      fmt::format("spec: {{replicas: {}, strategy: {}, template: {{spec: {{containers: [{{name: main, "
                                  "resources: {{limits: {{nvidia.com/gpu: {}}}}}}}]}}}}}}",
                                  replicas, strategy, gpus));
}

std::string its_pod(const std::string& name, const std::string& node) {
  return yaml::pod(name, {.node = node,
                          .metadata = "labels: {pod-template-hash: abc}, ownerReferences: [{kind: ReplicaSet, name: "
                                      "serve-abc, controller: true}]"});
}

TEST(Verdict, ShowsTheOrderThatStrandsAndAddsNoPinUnasked) {
  const Plan plan = plan_on(a100_node("a", 4) + a100_node("b", 4), spanners("small", 4, 1) + spanners("whale", 1, 4));
  EXPECT_EQ(plan.verdict, Verdict::fits_if_packed);
  EXPECT_EQ(plan.stranding.value_or(Stranding{}).stranded, "ml/whale");
  EXPECT_THAT(said(plan, "may-strand"), testing::HasSubstr("--pin"));
  for (const WorkloadPlan& workload : plan.workloads) EXPECT_TRUE(workload.additions.node_affinity.empty());
}

TEST(Verdict, StaysWhenAffinityCannotSetTheReplicasOnANode) {
  const Plan plan =
      plan_on(a100_node("a", 3) + a100_node("b", 3), spanners("one", 2, 1) + spanners("two", 2, 2), {.pin = true});
  EXPECT_EQ(plan.verdict, Verdict::fits_if_packed);
}

TEST(Verdict, IsProvenByCountingOnALargeCluster) {
  std::string cluster;
  for (int n = 0; n < 60; ++n) cluster += a100_node("n" + std::to_string(n), 8);
  const PlanOptions no_search{.search_steps = 0};
  EXPECT_EQ(plan_on(cluster, spanners("small", 59, 1) + spanners("whale", 1, 8), no_search).verdict, Verdict::fits);
  EXPECT_EQ(plan_on(cluster, spanners("small", 60, 1) + spanners("whale", 1, 8), no_search).verdict,
            Verdict::fits_if_packed);
}

TEST(Verdict, CountsAPodThatWaitsAlreadyAsARival) {
  EXPECT_EQ(plan_on(a100_node("a", 2) + yaml::pod("first-in-line"), spanners("work", 2, 1)).verdict,
            Verdict::fits_if_packed);
  EXPECT_EQ(plan_on(a100_node("a", 2) + yaml::pod("hopeless", {.limits = "nvidia.com/gpu: 8"}), spanners("work", 2, 1))
                .verdict,
            Verdict::fits);
}

TEST(Verdict, IsUnknownUnderAnUnknownSchedulerAndSaysWhatItWouldBe) {
  const Plan plan = plan_on(a100_node("a", 2), spanners("work", 1, 1, "schedulerName: yunikorn"));
  EXPECT_EQ(plan.verdict, Verdict::unknown);
  EXPECT_EQ(plan.verdict_if_modelled, Verdict::fits);
  EXPECT_THAT(said(plan, "not-modelled"), testing::HasSubstr("yunikorn"));
}

TEST(Verdict, AVolumeStillToBeProvisionedIsOnlyANote) {
  const std::string claim = yaml::object("v1", "PersistentVolumeClaim", "name: data, namespace: ml", "spec: {}");
  const Plan plan =
      plan_on(a100_node("a", 2),
              claim + spanners("work", 1, 1, "volumes: [{name: d, persistentVolumeClaim: {claimName: data}}]"));
  EXPECT_EQ(plan.verdict, Verdict::fits);
  EXPECT_THAT(yaml::codes(plan.findings), testing::ElementsAre("volume-not-bound"));
}

TEST(Upgrade, GetsCreditForWhatItHoldsAndStaysWhereItIs) {
  const Plan plan =
      plan_on(a100_node("a", 1) + a100_node("b", 2) + its_pod("p", "b") + its_pod("q", "b"), deployment(2, 1));
  EXPECT_EQ(plan.verdict, Verdict::fits);
  EXPECT_THAT(plan.workloads[0].placements, testing::ElementsAre(Placement{"b", 2}));
  EXPECT_TRUE(plan.findings.empty());
}

TEST(Upgrade, ReportsARolloutThatWaitsForItsOwnGpu) {
  const std::string full = a100_node("a", 1) + its_pod("p", "a");
  EXPECT_NE(said(plan_on(full, deployment(1, 1)), "rollout-deadlock"), "");
  EXPECT_EQ(said(plan_on(full, deployment(1, 1, "{type: Recreate}")), "rollout-deadlock"), "");
  EXPECT_EQ(plan_on(a100_node("a", 2) + its_pod("p", "a"), deployment(1, 2)).verdict, Verdict::does_not_fit);
}

TEST(Upgrade, ReportsTheAutoscalersMaximum) {
  const std::string scaler = yaml::object("autoscaling/v2", "HorizontalPodAutoscaler", "name: serve, namespace: ml",
                                          "spec: {maxReplicas: 6, scaleTargetRef: {kind: Deployment, name: serve}}");
  const Plan plan = plan_on(a100_node("a", 4) + scaler, deployment(2, 1));
  EXPECT_EQ(plan.verdict, Verdict::fits);
  EXPECT_THAT(said(plan, "autoscaling-maximum"),
              testing::AllOf(testing::HasSubstr("6 nvidia.com/gpu"), testing::HasSubstr("2 pods would find no node")));
}

TEST(WithoutNode, ListsWhoWouldNotBePlacedAgain) {
  const Plan plan = plan_on(a100_node("a", 4) + a100_node("b", 2) + its_pod("small", "a") +
                                yaml::pod("large", {.node = "a", .limits = "nvidia.com/gpu: 3"}),
                            "", {.without_nodes = {"a"}});
  EXPECT_EQ(plan.verdict, Verdict::does_not_fit);
  ASSERT_EQ(plan.displaced.size(), 2);
  EXPECT_EQ(plan.displaced[0].pod + ">" + plan.displaced[0].to, "large>");
  EXPECT_EQ(plan.displaced[1].pod + ">" + plan.displaced[1].to, "small>b");
}

TEST(Dra, StopsWithoutGpuSlicesOrBeforeKubernetes134) {
  EXPECT_TRUE(plan_on(a100_node("a", 2), spanners("work", 1, 1), {.mode = GpuMode::dra}).impossible);
  const std::string cluster =
      yaml::node("a", {.resources = ""}) + yaml::gpu_slice("a", 2) + yaml::held_claim("tenant", "a", "gpu-0");
  EXPECT_EQ(plan_on(cluster, spanners("work", 1, 1), {.mode = GpuMode::dra}).verdict, Verdict::fits);
  EXPECT_EQ(plan_on(cluster, spanners("work", 2, 1), {.mode = GpuMode::dra}).verdict, Verdict::does_not_fit);
  EXPECT_TRUE(plan_on(cluster, spanners("work", 1, 1), {.mode = GpuMode::dra, .kube_version = "1.33"}).impossible);
}

}  // namespace

}  // namespace gpupool::test
