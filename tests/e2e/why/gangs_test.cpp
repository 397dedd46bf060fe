#include <fmt/core.h>

#include "e2e/why/asking.hpp"
#include "support/gangs_text.hpp"

namespace gpupool::test {
namespace {

using ::testing::HasSubstr;

std::string groups_and_queues(const std::string& group, const std::string& of_groups, const std::string& of_queues) {
  return custom_kind(group, of_groups, "PodGroup", "Namespaced") + custom_kind(group, of_queues, "Queue", "Cluster");
}

TEST_F(Why, VolcanoHoldsAGang) {
  const yaml::PodFields member{.spec = "schedulerName: volcano", .metadata = yaml::in_volcano_group("g")};
  cluster().apply(groups_and_queues("scheduling.volcano.sh", "v1beta1", "v1beta1") + yaml::node("a") +
                  yaml::pod("waiter", member) +
                  yaml::volcano_group("g", "minMember: 2, queue: q",
                                      "conditions: [{type: Unschedulable, status: 'True', message: not ready}]"));
  expect_cause("scheduler/gang-incomplete");
  EXPECT_EQ(answer_["reported"], "Volcano: not ready");
  cluster().apply(yaml::pod("second", member));
  expect_cause("scheduler/queue-missing");
  cluster().apply(yaml::volcano_queue("q", "capability: {" + gpus(1) + "}", "state: Closed"));
  expect_cause("scheduler/queue-closed");
  cluster().apply(yaml::volcano_queue("q", "capability: {" + gpus(1) + "}"));
  expect_cause("scheduler/queue-limit");
  expect_cause_later("scheduler/queue-limit");
  run_command(steps()[0]["command"]);
  expect_cause("scheduler/other-scheduler");
}

TEST_F(Why, KaiHoldsAGang) {
  const yaml::PodFields member{.spec = "schedulerName: kai-scheduler", .metadata = "annotations: {pod-group-name: g}"};
  cluster().apply(
      groups_and_queues("scheduling.run.ai", "v2alpha2", "v2") + yaml::rack_node("a", "r1", 1) +
      yaml::rack_node("b", "r2", 1) + yaml::pod("waiter", member) + yaml::pod("second", member) +
      yaml::kai_queue("q", 0, 1.5) +
      yaml::kai_group("g", "minMember: 2, queue: q", "schedulingConditions: [{reasons: [{message: over its limit}]}]"));
  expect_cause("scheduler/queue-limit");
  EXPECT_EQ(answer_["reported"], "KAI: over its limit");
  run_command(steps()[0]["command"]);
  expect_cause("scheduler/other-scheduler");
  cluster().apply(
      yaml::object(
          "apiextensions.k8s.io/v1", "CustomResourceDefinition", "name: topologies.kai.scheduler",
          "spec: {group: kai.scheduler, scope: Cluster, names: {kind: Topology, plural: topologies}, versions: "
          "[{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, "
          "x-kubernetes-preserve-unknown-fields: true}}}]}") +
      yaml::object("kai.scheduler/v1alpha1", "Topology", "name: t", "spec: {levels: [{nodeLabel: rack}]}") +
      yaml::kai_group("g", "minMember: 2, queue: q, topologyConstraint: {topology: t, requiredTopologyLevel: rack}"));
  expect_cause("scheduler/no-topology-domain");
  EXPECT_THAT(message(), HasSubstr("has room for 1 pod"));
  expect_cause_later("scheduler/no-topology-domain");
}

}  // namespace
}  // namespace gpupool::test
