#include "e2e/why/asking.hpp"

namespace gpupool::test {
namespace {

using ::testing::HasSubstr;

yaml::PodFields mounting(const std::string& claim, yaml::PodFields fields = {}) {
  fields.spec = "volumes: [{name: v, persistentVolumeClaim: {claimName: " + claim + "}}]";
  return fields;
}

TEST_F(Why, AVolumeClaimThatIsMissing) {
  expect_refusal("scheduler/missing-object", yaml::node("a"), mounting("data"));
  expect_advice_works("Create the PersistentVolumeClaim", yaml::bound_volume("data"));
}

TEST_F(Why, AVolumeClaimWithoutAVolume) {
  expect_refusal(
      "scheduler/volume-not-bound",
      yaml::node("a") + yaml::object("v1", "PersistentVolumeClaim", "name: data, namespace: ml",
                                     "spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}"),
      mounting("data"));
  expect_advice_works("what the claim waits for", yaml::bound_volume("data"));
}

TEST_F(Why, AVolumeClaimThatIsBeingDeleted) {
  cluster().apply(yaml::node("a") + yaml::bound_volume("data"));
  // The finalizer that protects a claim in use has no controller here, so it stays until the test takes it off.
  run_kubectl({"delete", "pvc", "-n", "ml", "data", "--wait=false"});
  expect_refusal("scheduler/volume-being-deleted", "", mounting("data"));
  run_kubectl({"patch", "pvc", "-n", "ml", "data", "--type=merge", "-p", R"({"metadata":{"finalizers":[]}})"});
  expect_advice_works("create it again", yaml::bound_volume("data"));
}

TEST_F(Why, AVolumeInAZoneWithoutGpus) {
  const auto in_zone = [](const std::string& zone) { return "topology.kubernetes.io/zone: " + zone; };
  expect_refusal("scheduler/volume-affinity",
                 yaml::node("a", {in_zone("east")}) + yaml::bound_volume("data", {.labels = in_zone("west")}),
                 mounting("data"));
  expect_advice_works("Add a GPU node where the volume is", yaml::node("b", {in_zone("west")}));
}

TEST_F(Why, AVolumeForOnePodThatAnotherHas) {
  expect_refusal("scheduler/volume-for-one-pod",
                 yaml::node("a") + yaml::node("cpu-only", {"", ""}) +
                     yaml::bound_volume("data", {.access_mode = "ReadWriteOncePod"}) +
                     yaml::pod("loader", mounting("data", {"cpu-only", ""})),
                 mounting("data"));
  EXPECT_THAT(message(), HasSubstr("which loader is using"));
  expect_fix_works("stop-pod");
}

TEST_F(Why, WhatIsNotModelledIsLeftToTheSchedulersOwnWords) {
  const auto attach_limit = [](const std::string& node, const std::string& count) {
    return yaml::object("storage.k8s.io/v1", "CSINode", "name: " + node,
                        "spec: {drivers: [{name: disks.example.com, nodeID: a, allocatable: {count: " + count + "}}]}");
  };
  expect_refusal("scheduler/not-explained", yaml::node("a") + attach_limit("a", "0") + yaml::bound_volume("data"),
                 mounting("data"));
  EXPECT_THAT(answer_.value("reported", ""), HasSubstr("max volume count"));
  expect_advice_works("go by its own message", yaml::node("b") + attach_limit("b", "1"));
}

}  // namespace
}  // namespace gpupool::test
