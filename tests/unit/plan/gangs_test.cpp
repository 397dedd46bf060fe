#include <fmt/core.h>

#include "support/gangs_text.hpp"
#include "unit/plan/examples.hpp"

namespace gpupool::test {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

const std::string two_eights = yaml::rack_node("a", "r1", 8) + yaml::rack_node("b", "r2", 8);

std::string vcjob(int pods, int gpus, const std::string& spec = {}, const std::string& name = "train") {
  return yaml::object(
      "batch.volcano.sh/v1alpha1", "Job", "namespace: ml, name: " + name,
      fmt::format("spec: {{tasks: [{{name: w, replicas: {}, template: {{spec: {{restartPolicy: Never, "
                  "containers: [{{name: c, image: i, resources: {{limits: {{nvidia.com/gpu: {}}}}}}}]}}}}}}], {}}}",
                  pods, gpus, spec));
}

std::string kai_job(int pods, int gpus, const std::string& spec = {}, const std::string& metadata = {}) {
  return yaml::job("train", pods,
                   {.limits = fmt::format("nvidia.com/gpu: {}", gpus),
                    .spec = "schedulerName: kai-scheduler, " + spec,
                    .metadata = "labels: {kai.scheduler/queue: team}, " + metadata});
}

std::string kai_holder(const std::string& name, const std::string& node, int gpus, const std::string& queue,
                       const std::string& spec = {}) {
  return yaml::pod(name, {node, fmt::format("nvidia.com/gpu: {}", gpus), "schedulerName: kai-scheduler, " + spec,
                          "labels: {kai.scheduler/queue: " + queue + "}"});
}

TEST(OtherSchedulers, GiveAYesThatIsNoProof) {
  for (const char* name : {"volcano", "kai-scheduler", "runai-scheduler", "koord-scheduler"}) {
    const Plan plan = plan_on(two_eights, spanners("work", 2, 8, fmt::format("schedulerName: {}", name)));
    EXPECT_EQ(plan.verdict, Verdict::fits_if_packed) << name;
    EXPECT_THAT(said(plan, "other-scheduler"), HasSubstr(name));
  }
  EXPECT_THAT(plan_on(two_eights, vcjob(2, 8)).not_checked, Contains("queues"));
}

TEST(OtherSchedulers, CannotPlaceWhatNoNodeCouldHold) {
  const std::string cluster =
      two_eights + yaml::volcano_queue("other") + yaml::kai_queue("other", 1, 1) + yaml::pod("p", {"a"});
  for (const char* name : {"volcano", "kai-scheduler", "yunikorn"})
    EXPECT_EQ(plan_on(cluster, spanners("work", 1, 16, fmt::format("schedulerName: {}", name))).verdict,
              Verdict::does_not_fit)
        << name;
}

TEST(OtherSchedulers, AnUnknownOneMayEvict) {
  EXPECT_EQ(plan_on(two_eights + yaml::pod("p", {"a"}), spanners("work", 2, 8, "schedulerName: yunikorn")).verdict,
            Verdict::unknown);
}

TEST(Volcano, HoldsAJobToItsQueue) {
  const auto plan_in = [](const std::string& queues) {
    return plan_on(two_eights + queues, vcjob(2, 4, "queue: team"));
  };
  const std::string capped = "capability: {nvidia.com/gpu: 10}";
  EXPECT_TRUE(is_yes(plan_in(yaml::volcano_queue("team", capped, "allocated: {nvidia.com/gpu: 2}")).verdict));
  const std::pair<std::string, const char*> holds[] = {
      {yaml::volcano_queue("team", capped, "allocated: {nvidia.com/gpu: 3}"), "queue-limit"},
      {yaml::volcano_queue("team", "parent: all") + yaml::volcano_queue("all", "capability: {nvidia.com/gpu: 7}"),
       "queue-limit"},
      {yaml::volcano_queue("team") + yaml::volcano_queue("vip", "guarantee: {resource: {nvidia.com/gpu: 9}}"),
       "queue-limit"},
      {yaml::volcano_queue("team", "", "state: Closed"), "queue-closed"},
      {yaml::volcano_queue("team") + yaml::volcano_queue("child", "parent: team"), "queue-closed"},
      {yaml::volcano_queue("default"), "queue-missing"}};
  for (const auto& [queues, code] : holds) {
    const Plan plan = plan_in(queues);
    EXPECT_EQ(plan.verdict, Verdict::queues) << queues;
    EXPECT_THAT(yaml::codes(plan.findings), Contains(code)) << queues;
  }
}

TEST(Volcano, JobsOfOneInputShareTheirQueue) {
  const std::string cluster = two_eights + yaml::volcano_queue("default", "capability: {nvidia.com/gpu: 8}");
  EXPECT_TRUE(is_yes(plan_on(cluster, vcjob(1, 4, "", "x") + vcjob(1, 4, "", "y")).verdict));
  EXPECT_EQ(plan_on(cluster, vcjob(1, 4, "", "x") + vcjob(1, 5, "", "y")).verdict, Verdict::queues);
}

TEST(Volcano, TakesARayClusterThatNamesOneOfItsQueues) {
  const std::string ray = yaml::object("ray.io/v1", "RayCluster", "name: r, labels: {volcano.sh/queue-name: team}",
                                       "spec: {headGroupSpec: {template: {spec: {containers: [{name: c, image: i, "
                                       "resources: {limits: {nvidia.com/gpu: 2}}}]}}}}");
  EXPECT_EQ(plan_on(two_eights, ray).verdict, Verdict::fits);
  EXPECT_EQ(plan_on(two_eights + yaml::volcano_queue("team", "capability: {nvidia.com/gpu: 1}"), ray).verdict,
            Verdict::queues);
}

TEST(Volcano, AGangIsJudgedWhole) {
  const Plan whole = plan_on(two_eights, vcjob(3, 8));
  EXPECT_EQ(whole.verdict, Verdict::does_not_fit);
  EXPECT_THAT(said(whole, "gang"), HasSubstr("binds no pod until 3 pods"));
  const Plan elastic = plan_on(two_eights, vcjob(3, 8, "minAvailable: 2"));
  EXPECT_EQ(elastic.verdict, Verdict::queues);
  EXPECT_THAT(said(elastic, "gang-starts-smaller"), HasSubstr("2 of 3"));
  EXPECT_THAT(said(plan_on(two_eights, vcjob(2, 1, "minAvailable: 3")), "gang-incomplete"), HasSubstr("needs 3 pods"));
  EXPECT_EQ(plan_on(two_eights, vcjob(2, 1, "networkTopology: {highestTierAllowed: 1}")).verdict, Verdict::unknown);
}

TEST(Volcano, APodGroupCountsPodsOfAnyOwnerAndThoseThatRun) {
  const auto member = [](const std::string& name, const std::string& node = {}) {
    return yaml::pod(name, {.node = node, .spec = "schedulerName: volcano", .metadata = yaml::in_volcano_group("g")});
  };
  const std::string cluster = two_eights + yaml::volcano_group("g", "minMember: 3");
  EXPECT_EQ(plan_on(cluster, member("x") + member("y")).verdict, Verdict::does_not_fit);
  EXPECT_TRUE(is_yes(plan_on(cluster + member("z", "a"), member("x") + member("y")).verdict));
  EXPECT_THAT(said(plan_on(two_eights + yaml::volcano_group("h", ""), member("x")), "missing-object"),
              HasSubstr("PodGroup g"));
}

TEST(Kai, HoldsAWorkloadToEveryLimitAboveIt) {
  const std::string team = two_eights + yaml::kai_queue("team", 2, -1, "all");
  EXPECT_TRUE(is_yes(plan_on(team + yaml::kai_queue("all", -1, 8), kai_job(2, 4)).verdict));
  const Plan plan = plan_on(
      team + yaml::kai_queue("all", -1, 8) + yaml::kai_queue("other", 0, -1, "all") + kai_holder("p", "a", 1, "other"),
      kai_job(2, 4));
  EXPECT_EQ(plan.verdict, Verdict::queues);
  EXPECT_THAT(said(plan, "queue-limit"), HasSubstr("queue all has a limit of 8 GPUs; 1 in use, and 8 more needed"));
}

TEST(Kai, WhatCannotBePreemptedStaysWithinQuota) {
  const std::string cluster = two_eights + yaml::kai_queue("team", 2, -1) +
                              yaml::object("scheduling.k8s.io/v1", "PriorityClass", "name: build", "value: 100");
  EXPECT_TRUE(is_yes(plan_on(cluster, kai_job(1, 4)).verdict));
  EXPECT_TRUE(is_yes(plan_on(cluster, kai_job(1, 2, "priorityClassName: build")).verdict));
  EXPECT_THAT(said(plan_on(cluster, kai_job(1, 4, "priorityClassName: build")), "queue-limit"),
              HasSubstr("quota of 2 GPUs"));
}

TEST(Kai, ALimitThatIsLeftOutIsZero) {
  const std::string queue =
      yaml::object("scheduling.run.ai/v2", "Queue", "name: team", "spec: {resources: {gpu: {quota: 4}}}");
  EXPECT_THAT(said(plan_on(two_eights + queue, kai_job(1, 1)), "queue-limit"), HasSubstr("Left out it is 0"));
}

TEST(Kai, ReclaimsOnlyFromQueuesThatAreOverQuota) {
  const auto plan_with = [](double own_quota, double their_quota) {
    return plan_on(yaml::rack_node("a", "r1", 8) + yaml::kai_queue("team", own_quota, -1) +
                       yaml::kai_queue("other", their_quota, -1) + kai_holder("p", "a", 8, "other"),
                   kai_job(1, 4));
  };
  const Plan plan = plan_with(4, 4);
  EXPECT_EQ(plan.verdict, Verdict::preempts);
  EXPECT_EQ(plan.candidates.at(0).pod, "p");
  EXPECT_EQ(plan_with(4, 8).verdict, Verdict::does_not_fit);
  EXPECT_EQ(plan_with(2, 4).verdict, Verdict::does_not_fit);
}

TEST(Kai, KeepsAWorkloadToTheLevelOfItsTopology) {
  const std::string topology =
      yaml::object("kai.scheduler/v1alpha1", "Topology", "name: t", "spec: {levels: [{nodeLabel: rack, alias: row}]}");
  const std::string in_a_row =
      "annotations: {kai.scheduler/topology: t, kai.scheduler/topology-required-placement: row}";
  EXPECT_TRUE(is_yes(plan_on(two_eights + topology, kai_job(2, 4, "", in_a_row)).verdict));
  EXPECT_THAT(said(plan_on(two_eights + topology, kai_job(2, 8, "", in_a_row)), "no-topology-domain"),
              HasSubstr("one rack"));
}

TEST(KubernetesPodGroup, NeedsItsMinimumWithinItsTopology) {
  const auto verdict = [](const std::string& spec, int pods, int gpus) {
    return plan_on(two_eights + yaml::object("scheduling.k8s.io/v1beta1", "PodGroup", "name: g, namespace: ml",
                                             "spec: {" + spec + "}"),
                   spanners("work", pods, gpus, "schedulingGroup: {podGroupName: g}"))
        .verdict;
  };
  const std::string pair = "schedulingPolicy: {gang: {minCount: 2}}";
  const std::string in_a_rack = pair + ", schedulingConstraints: {topology: [{key: rack}]}";
  EXPECT_EQ(verdict(pair, 2, 8), Verdict::fits);
  EXPECT_EQ(verdict(pair, 1, 8), Verdict::does_not_fit);
  EXPECT_EQ(verdict(in_a_rack, 2, 4), Verdict::fits);
  EXPECT_EQ(verdict(in_a_rack, 2, 8), Verdict::does_not_fit);
}

}  // namespace
}  // namespace gpupool::test
