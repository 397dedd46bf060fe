#include "unit/plan/examples.hpp"

namespace gpupool::test {
namespace {

constexpr const char* mounts_data = "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]";

std::string cluster_with_sole_use_claim() {
  return a100_node("a", 4) + yaml::bound_volume("data", {.access_mode = "ReadWriteOncePod"});
}

TEST(SoleUse, TwoWorkloadsCannotShareTheClaim) {
  const std::string first = spanners("first", 1, 1, mounts_data);
  EXPECT_EQ(plan_on(cluster_with_sole_use_claim(), first).verdict, Verdict::fits);
  const Plan plan = plan_on(cluster_with_sole_use_claim(), first + spanners("second", 1, 1, mounts_data));
  EXPECT_EQ(plan.verdict, Verdict::does_not_fit);
  EXPECT_THAT(said(plan, "volume-for-one-pod"), testing::HasSubstr("and so does ml/first"));
}

TEST(SoleUse, OnlyAPodThatStillHoldsOrWantsItCounts) {
  const auto verdict_beside = [](yaml::PodFields user) {
    user.spec = mounts_data;
    return plan_on(cluster_with_sole_use_claim() + yaml::pod("user", user), spanners("work", 1, 1, mounts_data))
        .verdict;
  };
  EXPECT_EQ(verdict_beside({.node = "a"}), Verdict::does_not_fit);
  EXPECT_EQ(verdict_beside({}), Verdict::unknown);
  EXPECT_EQ(verdict_beside({.node = "a", .status = "phase: Succeeded"}), Verdict::fits);
  EXPECT_EQ(verdict_beside({.node = "a", .ns = "elsewhere"}), Verdict::fits);
}

TEST(SoleUse, ARollingUpdateWaitsForItsOwnClaim) {
  const std::string running = yaml::pod(
      "web-1", {.node = "a",
                .spec = mounts_data,
                .metadata = "ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, controller: true}]"});
  const auto plan_with = [&](const std::string& strategy) {
    return plan_on(cluster_with_sole_use_claim() + running,
                   yaml::object("apps/v1", "Deployment", "name: web, namespace: ml",
                                "spec: {strategy: {type: " + strategy + "}, template: {spec: {" + mounts_data +
                                    ", containers: [{name: c, resources: {limits: {nvidia.com/gpu: 1}}}]}}}"));
  };
  EXPECT_THAT(said(plan_with("RollingUpdate"), "rollout-deadlock"), testing::HasSubstr("ReadWriteOncePod"));
  EXPECT_EQ(plan_with("Recreate").verdict, Verdict::fits);
  EXPECT_EQ(said(plan_with("Recreate"), "rollout-deadlock"), "");
}

}  // namespace
}  // namespace gpupool::test
