#include <fmt/core.h>

#include "unit/plan/examples.hpp"

namespace gpupool::test {
namespace {

std::string ml_namespace(const std::string& metadata = {}, const std::string& body = "spec: {}") {
  return yaml::object("v1", "Namespace", "name: ml" + metadata, body);
}

std::string ml_account(const std::string& name) {
  return yaml::object("v1", "ServiceAccount", "namespace: ml, name: " + name, "secrets: []");
}

const std::string enforces_restricted = ", labels: {pod-security.kubernetes.io/enforce: restricted}";

TEST(PodFields, AFieldThatTheTableLacksGivesUnknownAndIsNamed) {
  const Plan plan =
      plan_on(a100_node("a", 2), spanners("work", 1, 1, "tolerations: [{operator: Exists, until: dawn}]"));
  EXPECT_EQ(plan.verdict, Verdict::unknown);
  EXPECT_EQ(plan.verdict_if_modelled, Verdict::fits);
  EXPECT_THAT(said(plan, "not-modelled"), testing::HasSubstr("tolerations[0].until"));
  EXPECT_EQ(plan_on(a100_node("a", 2), spanners("work", 1, 1, "dnsPolicy: Default")).verdict, Verdict::fits);
}

TEST(Admission, AMissingServiceAccountIsANoOnlyWhereAccountsWereListed) {
  const std::string job = spanners("work", 1, 1, "serviceAccountName: trainer");
  const Plan unlisted = plan_on(a100_node("a", 2), job);
  EXPECT_EQ(unlisted.verdict, Verdict::fits);
  EXPECT_THAT(unlisted.not_checked, testing::Contains("service-accounts"));
  const std::string listed = a100_node("a", 2) + ml_account("default");
  EXPECT_THAT(said(plan_on(listed, job), "missing-object"), testing::HasSubstr("ServiceAccount trainer"));
  EXPECT_EQ(plan_on(listed, ml_account("trainer") + job).verdict, Verdict::fits);
}

TEST(Admission, NoPodIsMadeInANamespaceThatIsMissingOrBeingDeleted) {
  const std::string cluster = a100_node("a", 2) + yaml::object("v1", "Namespace", "name: other", "spec: {}");
  EXPECT_EQ(plan_on(cluster, spanners("work", 1, 1)).verdict, Verdict::does_not_fit);
  EXPECT_EQ(plan_on(cluster, ml_namespace() + spanners("work", 1, 1)).verdict, Verdict::fits);
  EXPECT_EQ(plan_on(cluster + ml_namespace("", "status: {phase: Terminating}"), spanners("work", 1, 1)).verdict,
            Verdict::does_not_fit);
}

TEST(Admission, ANamespaceInTheInputKeepsTheLabelsThatItDoesNotState) {
  const std::string cluster = a100_node("a", 2) + ml_namespace(enforces_restricted);
  EXPECT_THAT(said(plan_on(cluster, ml_namespace() + spanners("work", 1, 1)), "pod-security"),
              testing::HasSubstr("runAsNonRoot"));
  const std::string lifted = ml_namespace(", labels: {pod-security.kubernetes.io/enforce: baseline}");
  EXPECT_EQ(plan_on(cluster, lifted + spanners("work", 1, 1)).verdict, Verdict::fits);
}

TEST(Admission, AnOperatorMaySetTheSecurityContextThatWeDoNotSee) {
  const std::string service = yaml::object("apps.nvidia.com/v1alpha1", "NIMService", "name: nim, namespace: ml",
                                           "spec: {resources: {limits: {nvidia.com/gpu: 1}}}");
  const Plan plan = plan_on(a100_node("a", 2) + ml_namespace(enforces_restricted), service);
  EXPECT_EQ(plan.verdict, Verdict::unknown);
  EXPECT_THAT(said(plan, "pod-security"), testing::HasSubstr("may be refused"));
}

TEST(Admission, ANamespacesNodeSelectorHoldsItsPods) {
  const std::string cluster = a100_node("a", 4) + a100_node("b", 1, ", team: blue") +
                              ml_namespace(", annotations: {scheduler.alpha.kubernetes.io/node-selector: team=blue}");
  EXPECT_THAT(plan_on(cluster, spanners("work", 1, 1)).workloads[0].placements,
              testing::ElementsAre(Placement{"b", 1}));
  EXPECT_EQ(plan_on(cluster, spanners("work", 2, 1)).verdict, Verdict::does_not_fit);
  EXPECT_NE(said(plan_on(cluster, spanners("work", 1, 1, "nodeSelector: {team: red}")), "namespace-policy"), "");
}

TEST(Admission, ASelectorThatMissesItsOwnTemplateIsRefused) {
  const std::string deployment = yaml::object("apps/v1", "Deployment", "name: serve, namespace: ml",
                                              "spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: "
                                              "{app: b}}, spec: {containers: [{name: c}]}}}");
  EXPECT_THAT(said(plan_on(a100_node("a", 1), deployment), "invalid-pod"), testing::HasSubstr("spec.selector"));
}

TEST(Admission, ALabelledTemplateWithoutASelectorIsRefused) {
  const std::string deployment =
      yaml::object("apps/v1", "Deployment", "name: serve, namespace: ml",
                   "spec: {template: {metadata: {labels: {app: b}}, spec: {containers: [{name: c}]}}}");
  EXPECT_THAT(said(plan_on(a100_node("a", 1), deployment), "invalid-pod"), testing::HasSubstr("is missing"));
}

TEST(Admission, AQuotaIsChargedThePodsOwnLimitAndNotItsRequest) {
  const auto verdict_under = [](const std::string& hard) {
    return plan_on(a100_node("a", 2) +
                       yaml::object("v1", "ResourceQuota", "name: q, namespace: ml", "spec: {hard: {" + hard + "}}"),
                   spanners("work", 1, 1, "resources: {requests: {cpu: 2}, limits: {cpu: 8}}"))
        .verdict;
  };
  EXPECT_EQ(verdict_under("limits.cpu: 7"), Verdict::does_not_fit);
  EXPECT_EQ(verdict_under("limits.cpu: 8, requests.cpu: 2"), Verdict::fits);
}

TEST(Admission, AStorageQuotaIsChargedOnlyTheClaimsThatAreStillToBeMade) {
  const std::string claim =
      "spec: {storageClassName: fast, accessModes: [ReadWriteOnce], resources: {requests: {storage: 200Gi}}}";
  const std::string set = yaml::object("apps/v1", "StatefulSet", "name: db, namespace: ml",
                                       "spec: {replicas: 2, template: {spec: {containers: [{name: c}]}}, "
                                       "volumeClaimTemplates: [{metadata: {name: data}, " +
                                           claim + "}]}");
  const std::string first = yaml::object("v1", "PersistentVolumeClaim", "name: data-db-0, namespace: ml", claim);
  const auto refusal_under = [&](const std::string& hard, const std::string& existing) {
    const std::string quota =
        yaml::object("v1", "ResourceQuota", "name: q, namespace: ml", "spec: {hard: {" + hard + "}}");
    return said(plan_on(a100_node("a", 2) + quota + existing, set), "quota-exceeded");
  };
  EXPECT_THAT(refusal_under("requests.storage: 300Gi", ""), testing::HasSubstr("0 in use, and 400Gi more"));
  EXPECT_THAT(refusal_under("requests.storage: 300Gi", first), testing::HasSubstr("200Gi in use, and 200Gi more"));
  EXPECT_EQ(refusal_under("requests.storage: 400Gi", first), "");
  EXPECT_NE(refusal_under("fast.storageclass.storage.k8s.io/persistentvolumeclaims: 1", ""), "");
  EXPECT_EQ(refusal_under("slow.storageclass.storage.k8s.io/persistentvolumeclaims: 1", ""), "");

  const std::string range = yaml::object("v1", "LimitRange", "name: r, namespace: ml",
                                         "spec: {limits: [{type: PersistentVolumeClaim, max: {storage: 100Gi}}]}");
  EXPECT_THAT(said(plan_on(a100_node("a", 2) + range, set), "limit-range"), testing::HasSubstr("claim data"));
}

}  // namespace
}  // namespace gpupool::test
