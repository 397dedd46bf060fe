#include "unit/plan/examples.hpp"

namespace gpupool::test {
namespace {

using testing::HasSubstr;

std::string shared_node(const std::string& name, const std::string& strategy) {
  return a100_node(name, 1, ", nvidia.com/gpu.replicas: '4', nvidia.com/gpu.sharing-strategy: " + strategy,
                   "nvidia.com/gpu: 4");
}

TEST(Preflight, ThreePairsDoNotFitOnThreeAndThree) {
  const Plan plan = plan_on(a100_node("a", 3) + a100_node("b", 3), spanners("pairs", 3, 2));
  EXPECT_EQ(plan.verdict, Verdict::does_not_fit);
  EXPECT_THAT(said(plan, "fragmented"), HasSubstr("6 free, as 3, 3 a node, which hold 2 pods"));
}

TEST(Preflight, CountsFreeUnitsAndNamesTheLargestNode) {
  const Plan plan =
      plan_on(a100_node("a", 4) + a100_node("b", 3) + yaml::pod("tenant", {.node = "a"}), spanners("big", 1, 4));
  EXPECT_THAT(said(plan, "largest-node"), HasSubstr("6 free, at most 3 together"));
}

TEST(Preflight, BlamesTheCpuWhenItIsTheCpu) {
  const Plan plan = plan_on(a100_node("a", 8), yaml::job("hungry", 3, {.limits = "nvidia.com/gpu: 1, cpu: 12"}));
  EXPECT_THAT(yaml::codes(plan.findings), testing::ElementsAre("insufficient-cpu"));
}

TEST(Preflight, NamesTheTaintThatHidesFreeCards) {
  const std::string tainted =
      yaml::node("t", {.labels = yaml::a100_labels(4), .spec = "taints: [{key: team, value: x, effect: NoSchedule}]"});
  const Plan plan = plan_on(a100_node("a", 1) + tainted, spanners("work", 2, 1));
  ASSERT_EQ(plan.findings.size(), 1);
  EXPECT_THAT(plan.findings[0].message, HasSubstr("taint team=x"));
  EXPECT_THAT(plan.findings[0].remedy, HasSubstr("toleration"));
}

TEST(Preflight, SeveralUnitsOfAShareAreImpossible) {
  for (const char* strategy : {"time-slicing", "mps"}) {
    const Plan plan = plan_on(shared_node("a", strategy), spanners("pair", 1, 2));
    EXPECT_TRUE(plan.impossible) << strategy;
    EXPECT_EQ(plan.verdict, Verdict::does_not_fit);
  }
  EXPECT_TRUE(plan_on(a100_node("a", 1, "", "nvidia.com/mig-1g.10gb: 7"), spanners("pair", 1, 2)).impossible);
}

TEST(Preflight, KeepsAMultiGpuPodOffSharedNodesBesideWholeOnes) {
  const std::string cluster = a100_node("whole", 2) + shared_node("shares", "time-slicing");
  const Plan plan = plan_on(cluster, spanners("pair", 1, 2));
  EXPECT_EQ(plan.verdict, Verdict::fits);
  for (const Node& node : yaml::snapshot(cluster).nodes) {
    EXPECT_EQ(matches(plan.workloads[0].additions.node_affinity, node.name, node.labels), node.name == "whole");
  }
}

TEST(Preflight, AShareOffersOnlyItsPartOfTheMemory) {
  EXPECT_EQ(plan_on(shared_node("a", "mps"), sharers("model", 1, "20Gi")).verdict, Verdict::fits);
  EXPECT_THAT(said(plan_on(shared_node("a", "mps"), sharers("model", 1, "21Gi")), "memory-too-large"),
              HasSubstr("20 GiB"));
}

TEST(Preflight, OneUnlabelledAdvertiserInThePoolMakesItUnknown) {
  const std::string cluster = a100_node("a", 2) + yaml::node("bare");
  EXPECT_EQ(plan_on(cluster, spanners("work", 1, 1)).pool_kind, "unknown");
  EXPECT_EQ(plan_on(cluster, spanners("work", 1, 1), mix_mode).pool_kind, "whole");
}

TEST(Preflight, NeverTakesUnreadPodsForAnIdlePool) {
  EXPECT_THROW((void)plan_of(a100_node("a", 2), spanners("work", 1, 1)), Error);
}

TEST(Exclusive, TakesAFreeSliceBeforeAWholeCard) {
  const std::string cluster =
      a100_node("a", 3, "", "nvidia.com/gpu: 2, nvidia.com/mig-1g.10gb: 1, nvidia.com/mig-3g.40gb: 1");
  EXPECT_EQ(plan_on(cluster, sharers("model", 1, "8Gi")).workloads[0].resource, "nvidia.com/mig-1g.10gb");
  const Plan two = plan_on(cluster, sharers("model", 2, "8Gi"));
  EXPECT_EQ(two.workloads[0].resource, "nvidia.com/gpu");
  EXPECT_NE(said(two, "whole-device-for-memory"), "");
}

TEST(Exclusive, CountsWholeCardsForAWorkloadThatTheFreeSlicesCannotHold) {
  const Plan plan = plan_on(a100_node("a", 4, "", "nvidia.com/gpu: 3, nvidia.com/mig-1g.10gb: 1"),
                            sharers("model", 2, "8Gi") + spanners("work", 2, 1));
  EXPECT_THAT(said(plan, "insufficient-gpus"), HasSubstr("need 4 of nvidia.com/gpu, and their nodes have 3 free"));
}

TEST(Shared, SetsNoLimitAndNeedsTheRuntimeClassWhereThereIsOne) {
  const std::string runtime = yaml::object("node.k8s.io/v1", "RuntimeClass", "name: nvidia", "handler: nvidia");
  EXPECT_TRUE(plan_on(a100_node("a", 1) + runtime, spanners("work", 9, 1), {.mode = GpuMode::shared}).impossible);
  const Plan plan = plan_on(a100_node("a", 1) + runtime, spanners("work", 9, 1),
                            {.mode = GpuMode::shared, .runtime_class = "nvidia"});
  EXPECT_EQ(plan.verdict, Verdict::fits);
  EXPECT_EQ(plan.workloads[0].resource, "");
  EXPECT_TRUE(plan.workloads[0].additions.node_selector.contains("gpupool.dev/pool"));
  EXPECT_THAT(said(plan, "shared-mode"), HasSubstr("development"));
}

TEST(DaemonSet, NeedsRoomOnEveryNodeThatItSelects) {
  const std::string daemon =
      yaml::object("apps/v1", "DaemonSet", "name: probe",
                   "spec: {template: {spec: {containers: [{name: main, resources: {limits: {nvidia.com/gpu: 1}}}]}}}");
  const Plan plan = plan_on(a100_node("a", 2) + a100_node("b", 2), daemon);
  EXPECT_THAT(plan.workloads[0].placements, testing::ElementsAre(Placement{"a", 1}, Placement{"b", 1}));
  EXPECT_EQ(plan_on(a100_node("a", 2) + yaml::node("cpu", {.resources = ""}), daemon).verdict, Verdict::does_not_fit);
}

}  // namespace

}  // namespace gpupool::test
