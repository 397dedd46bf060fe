#include <fmt/core.h>

#include "unit/plan/listed.hpp"

namespace gpupool::test {
namespace {

// The workload ml/app.
struct App {
  std::string kind = "Deployment";
  std::string spec = "replicas: 1";
  int gpus = 1;
  std::string image = "app:1";
  std::string metadata;

  [[nodiscard]] std::string text() const {
    std::string body = fmt::format(
        "template: {{spec: {{containers: [{{name: main, image: '{}', resources: {{limits: {{nvidia.com/gpu: "
        "{}}}}}}}]}}}}",
        image, gpus);
    if (kind == "CronJob") body = "jobTemplate: {spec: {" + body + "}}";
    return yaml::object(kind.ends_with("Job") ? "batch/v1" : "apps/v1", kind, "name: app, namespace: ml" + metadata,
                        "spec: {" + body + (spec.empty() ? "" : ", ") + spec + "}");
  }
  // With a running pod on each of these nodes.
  [[nodiscard]] std::string live(const std::vector<std::string>& nodes) const {
    std::string all = text();
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      all += yaml::pod(fmt::format("app-{}", i),
                       {.node = nodes[i],
                        .limits = fmt::format("nvidia.com/gpu: {}", gpus),
                        .metadata = "ownerReferences: [{kind: " + kind + ", name: app, controller: true}]"});
    }
    return all;
  }
  [[nodiscard]] App with_gpus(int count) const { return {kind, spec, count, image, metadata}; }
  [[nodiscard]] App with_new_image() const { return {kind, spec, gpus, "app:2", metadata}; }
};

std::string gpu_quota_of(int gpus) {
  return yaml::object("v1", "ResourceQuota", "name: q, namespace: ml",
                      fmt::format("spec: {{hard: {{requests.nvidia.com/gpu: {}}}}}", gpus));
}

TEST(Apply, LeavesThePodsOfAnUnchangedTemplateWhereTheyAre) {
  const App app{.spec = "replicas: 2, strategy: {type: Recreate}", .gpus = 2};
  const std::string cluster = a100_node("a", 4) + a100_node("b", 4) + app.live({"a", "b"});
  EXPECT_EQ(plan_on(cluster, app.text() + spanners("whale", 1, 4)).verdict, Verdict::does_not_fit);
  EXPECT_EQ(plan_on(cluster, app.with_new_image().text() + spanners("whale", 1, 4)).verdict, Verdict::fits_if_packed);
  const Plan same = plan_on(cluster, app.text());
  EXPECT_EQ(same.workloads[0].replicas, 2);
  EXPECT_THAT(same.workloads[0].placements, testing::ElementsAre(Placement{"a", 1}, Placement{"b", 1}));
}

TEST(Apply, FreesTheDevicesThatDraGaveForALimit) {
  const App app{.spec = "replicas: 1, strategy: {type: Recreate}"};
  const std::string cluster =
      yaml::node("a", {"", ""}) + yaml::slice("a", {""}) +
      yaml::driver_class("gpu.nvidia.com", "extendedResourceName: nvidia.com/gpu") + app.text() +
      yaml::held_claim("app-0", "a", "d0") +
      yaml::pod("app-0", {.node = "a",
                          .metadata = "ownerReferences: [{kind: Deployment, name: app, controller: true}]",
                          .status = "phase: Running, extendedResourceClaimStatus: {resourceClaimName: app-0}"});
  EXPECT_EQ(plan_with_all_listed(cluster, spanners("other", 1, 1)).verdict, Verdict::does_not_fit);
  EXPECT_EQ(plan_with_all_listed(cluster, app.with_new_image().text()).verdict, Verdict::fits);
}

TEST(Apply, ASurgeOnEachNodeIsNoFitWhereOneNodeIsFull) {
  const App app{.kind = "DaemonSet", .spec = "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}"};
  const auto verdict_with = [&](int cards) {
    return plan_on(a100_node("a", 4) + a100_node("b", cards) + app.live({"a", "b"}), app.with_new_image().text())
        .verdict;
  };
  EXPECT_EQ(verdict_with(2), Verdict::fits);
  EXPECT_NE(verdict_with(1), Verdict::fits);
}

TEST(Apply, KeepsTheLiveCountWhereTheManifestHasNone) {
  const App running{.spec = "replicas: 3"};
  const std::string manifests = App{.spec = ""}.text() + spanners("more", 2, 1);
  const Plan plan = plan_on(a100_node("a", 4) + running.live({"a", "a", "a"}), manifests);
  EXPECT_EQ(plan.verdict, Verdict::does_not_fit);
  EXPECT_EQ(plan.workloads[0].replicas, 3);

  const App applied{
      .spec = "replicas: 3",
      .metadata = R"(, annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"spec":{"replicas":3}}'})"};
  const Plan reset = plan_on(a100_node("a", 4) + applied.live({"a", "a", "a"}), manifests);
  EXPECT_EQ(reset.verdict, Verdict::fits);
  EXPECT_THAT(said(reset, "replicas-left-out"), testing::HasSubstr("from 3 to 1"));
}

TEST(Apply, GivesNoCreditForPodsThatItDoesNotReplace) {
  const std::pair<const char*, const char*> keepers[] = {
      {"StatefulSet", "updateStrategy: {type: OnDelete}"},
      {"StatefulSet", "updateStrategy: {rollingUpdate: {partition: 1}}"},
      {"DaemonSet", "updateStrategy: {type: OnDelete}"},
      {"Deployment", "paused: true"},
      {"ReplicaSet", "replicas: 1"},
      {"CronJob", "concurrencyPolicy: Forbid"}};
  for (const auto& [kind, spec] : keepers) {
    SCOPED_TRACE(fmt::format("{} {}", kind, spec));
    const App app{.kind = kind, .spec = spec, .gpus = 4};
    const std::string cluster = a100_node("a", 4) + app.live({"a"});
    const Plan alone = plan_on(cluster, app.with_gpus(2).text());
    EXPECT_EQ(alone.verdict, Verdict::fits);
    EXPECT_NE(said(alone, "pods-stay"), "");
    EXPECT_EQ(plan_on(cluster, app.with_gpus(2).text() + spanners("more", 1, 2)).verdict, Verdict::does_not_fit);
  }
  const App rolls{.kind = "StatefulSet", .gpus = 4};
  EXPECT_EQ(plan_on(a100_node("a", 4) + rolls.live({"a"}), rolls.with_gpus(2).text() + spanners("more", 1, 2)).verdict,
            Verdict::fits);
}

TEST(Apply, PlansACronJobsNextRunBesideTheOneThatRuns) {
  const App nightly{.kind = "CronJob", .spec = "", .gpus = 2};
  EXPECT_EQ(plan_on(a100_node("a", 3) + nightly.live({"a"}), nightly.text()).verdict, Verdict::does_not_fit);
  EXPECT_EQ(plan_on(a100_node("a", 4) + nightly.live({"a"}), nightly.text()).verdict, Verdict::fits);
}

TEST(Apply, CannotChangeAJobUnlessAHookDeletesItFirst) {
  App job{.kind = "Job", .spec = ""};
  const std::string cluster = a100_node("a", 1) + job.live({"a"});
  EXPECT_EQ(plan_on(cluster, job.text()).verdict, Verdict::fits);
  EXPECT_NE(said(plan_on(cluster, job.with_new_image().text()), "immutable-field"), "");
  job.metadata = ", annotations: {helm.sh/hook: pre-upgrade}";
  EXPECT_EQ(plan_on(cluster, job.with_new_image().text()).verdict, Verdict::fits);
}

TEST(Rollout, IsANoOnceTheTemplateHasChangedForCertain) {
  const App app;
  const std::string full = a100_node("a", 1) + app.live({"a"});
  const Plan same = plan_on(full, app.text());
  EXPECT_EQ(same.verdict, Verdict::fits);
  EXPECT_THAT(said(same, "rollout-deadlock"), testing::HasSubstr("if its template has changed"));
  EXPECT_EQ(plan_on(full, app.with_new_image().text()).verdict, Verdict::does_not_fit);
  EXPECT_EQ(plan_on(a100_node("a", 2) + app.live({"a"}), app.with_new_image().text()).verdict, Verdict::fits);
}

TEST(Rollout, StopsPartWayWhenItsPodsGrow) {
  const App app{.spec = "replicas: 2", .gpus = 2};
  for (const bool by_quota : {false, true}) {
    const auto plan_with = [&](int gpus) {
      return plan_on((by_quota ? a100_node("a", 16) + gpu_quota_of(gpus) : a100_node("a", gpus)) + app.live({"a", "a"}),
                     app.with_gpus(3).text());
    };
    EXPECT_EQ(plan_with(7).verdict, Verdict::does_not_fit);
    EXPECT_THAT(said(plan_with(7), "rollout-deadlock"), testing::HasSubstr("new pod number 2"));
    EXPECT_EQ(plan_with(8).verdict, Verdict::fits);
  }
}

TEST(Rollout, IsNotProvenWhenAnotherWorkloadMayTakeItsSpareRoomFirst) {
  const App app;
  const std::string manifests = app.with_new_image().text() + spanners("more", 1, 1);
  EXPECT_EQ(plan_on(a100_node("a", 2) + app.live({"a"}), manifests).verdict, Verdict::fits_if_packed);
  EXPECT_EQ(plan_on(a100_node("a", 8) + gpu_quota_of(2) + app.live({"a"}), manifests).verdict, Verdict::fits_if_packed);
}

TEST(Rollout, GetsOnByEvictingAPodOfLowerPriority) {
  const App app;
  const Plan plan =
      plan_on(a100_node("a", 2) + app.live({"a"}) + yaml::pod("filler", {.node = "a", .spec = "priority: -10"}),
              app.with_new_image().text());
  EXPECT_EQ(plan.verdict, Verdict::preempts);
  ASSERT_EQ(plan.candidates.size(), 1);
  EXPECT_EQ(plan.candidates[0].pod, "filler");
}

TEST(Apply, ChargesAQuotaForTheReplicaSetOfANewTemplate) {
  const App app;
  const std::string cluster =
      a100_node("a", 4) + app.live({"a"}) +
      yaml::object("v1", "ResourceQuota", "name: q, namespace: ml",
                   "spec: {hard: {count/replicasets.apps: 1}}, status: {used: {count/replicasets.apps: 1}}");
  EXPECT_EQ(plan_on(cluster, app.text()).verdict, Verdict::fits);
  EXPECT_NE(said(plan_on(cluster, app.with_new_image().text()), "quota-exceeded"), "");
}

TEST(Apply, DoesNotChargeAQuotaTwiceForAPodThatWaits) {
  const App app;
  EXPECT_EQ(plan_on(a100_node("a", 1) + gpu_quota_of(1) + app.live({""}), app.text()).verdict, Verdict::fits);
}

}  // namespace
}  // namespace gpupool::test
