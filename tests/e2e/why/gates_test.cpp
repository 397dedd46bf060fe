#include <fmt/core.h>

#include "e2e/why/asking.hpp"

namespace gpupool::test {
namespace {

using ::testing::HasSubstr;

std::string kueue_kinds() {
  const auto kind = [](const char* name, const char* scope) {
    return custom_kind("kueue.x-k8s.io", "v1beta2", name, scope);
  };
  return kind("ResourceFlavor", "Cluster") + kind("ClusterQueue", "Cluster") + kind("LocalQueue", "Namespaced") +
         kind("Workload", "Namespaced");
}

std::string queued_job(const std::string& name, const std::string& limits = gpus(1),
                       const std::string& queue = "main") {
  return yaml::job(name, 2, {.limits = limits, .metadata = "labels: {kueue.x-k8s.io/queue-name: " + queue + "}"},
                   "suspend: true");
}

std::string kueue_object(const std::string& kind, const std::string& metadata, const std::string& body) {
  return yaml::object("kueue.x-k8s.io/v1beta2", kind, metadata, body);
}

// Lets the user "reader" list what is built in, and no custom kind.
void allow_built_in_kinds(const ControlPlane& cluster) {
  constexpr const char* rbac = "rbac.authorization.k8s.io";
  const std::string api = fmt::format("{}/v1", rbac);
  cluster.apply(
      yaml::object(api, "ClusterRole", "name: built-in",
                   "rules: [{apiGroups: ['', apps, batch, resource.k8s.io], resources: ['*'], verbs: [get, list]}]") +
      yaml::object(api, "ClusterRoleBinding", "name: built-in",
                   fmt::format("roleRef: {{apiGroup: {0}, kind: ClusterRole, name: built-in}}, subjects: [{{apiGroup: "
                               "{0}, kind: User, name: reader}}]",
                               rbac)));
  EXPECT_TRUE(eventually([&] {
    return cluster.kubectl({"auth", "can-i", "list", "pods", "--as=reader"}).exit_code == 0;
  }));
}

TEST_F(Why, AQuotaKeepsAJobFromMakingItsPods) {
  cluster().apply(yaml::node("a") + yaml::job("waiter", 3, {}, "parallelism: 1"));
  expect_bound(1);
  enforce_quota("requests.nvidia.com/gpu: 1");
  ASSERT_TRUE(eventually([&] {
    const kube::Reply quota = cluster().client().get("/api/v1/namespaces/ml/resourcequotas/q");
    return quota.object()["status"]["used"]["requests.nvidia.com/gpu"].text() == "1";
  }));
  run_kubectl({"patch", "job", "-n", "ml", "waiter", "--type=merge", "-p", R"({"spec":{"parallelism":3}})"});
  expect_cause("quota/quota-exceeded", "job/waiter");
  EXPECT_THAT(message(), HasSubstr("1 in use, and 2 more needed"));
  carry_out();
  // The Job's controller is backing off by now, and a change to the Job wakes it.
  run_kubectl({"annotate", "job", "-n", "ml", "waiter", "woken=yes"});
  expect_bound(3);
}

TEST_F(Why, AdmissionRefusesAJobsPods) {
  enforce_quota("limits.memory: 1Ti");
  cluster().apply(
      yaml::node("a") +
      yaml::object("v1", "LimitRange", "name: r, namespace: ml", "spec: {limits: [{type: Container, max: {cpu: 2}}]}") +
      yaml::job("vague", 1) + yaml::job("greedy", 1, {.limits = gpus(1) + ", cpu: 4, memory: 1Gi"}));
  expect_cause("quota/quota-needs-request", "job/vague");
  expect_cause("admission/limit-range", "jobs.batch/greedy");
  EXPECT_TRUE(pods().empty());
}

TEST_F(Why, ANamespaceAtOddsWithThePod) {
  cluster().apply(yaml::node("a") +
                  yaml::object("v1", "Namespace",
                               "name: red, annotations: {scheduler.alpha.kubernetes.io/node-selector: team=red}",
                               "spec: {}") +
                  yaml::job("waiter", 1, {.spec = "nodeSelector: {team: blue}", .ns = "red"}));
  expect_answer("admission/namespace-policy", cluster().gpupool({"why", "-n", "red", "job/waiter", "-o", "json"}));
  EXPECT_TRUE(cluster().client().list(kube::pod_path("red")).items.empty());
}

TEST_F(Why, ADefaultRequestThatThePodsOwnCannotHold) {
  cluster().apply(yaml::node("a") +
                  yaml::object("v1", "LimitRange", "name: r, namespace: ml",
                               "spec: {limits: [{type: Container, defaultRequest: {cpu: 2}}]}") +
                  yaml::job("waiter", 1, {.spec = "resources: {requests: {cpu: 1}}"}));
  expect_cause("admission/invalid-pod", "job/waiter");
  EXPECT_TRUE(pods().empty());
}

TEST_F(Why, ARuntimeClassThatIsMissingOrAtOddsWithThePod) {
  const yaml::PodFields fields{.spec = "runtimeClassName: kata, nodeSelector: {sandbox: gvisor}"};
  const auto server_says = [&](const std::string& words) {
    return eventually([&] {
      const ProcessResult tried = try_pod(fields);
      return tried.err.find(words) != std::string::npos;
    });
  };
  cluster().apply(yaml::node("a") + yaml::job("waiter", 1, fields));
  expect_cause("admission/missing-object", "job/waiter");
  EXPECT_TRUE(server_says("not found"));
  cluster().apply(yaml::object("node.k8s.io/v1", "RuntimeClass", "name: kata",
                               "handler: kata, scheduling: {nodeSelector: {sandbox: kata}}"));
  expect_cause("admission/runtime-class-conflict", "job/waiter");
  EXPECT_TRUE(server_says("conflict"));
}

TEST_F(Why, APriorityClassThatIsMissing) {
  cluster().apply(yaml::node("a") + yaml::job("waiter", 1, {.spec = "priorityClassName: urgent"}));
  expect_cause("admission/missing-object", "job/waiter");
  EXPECT_TRUE(answer_["next"].empty());
  expect_advice_works("Create the PriorityClass",
                      yaml::object("scheduling.k8s.io/v1", "PriorityClass", "name: urgent", "value: 10"));
}

TEST_F(Why, ASuspendedJobHasNoPod) {
  cluster().apply(yaml::node("a") + yaml::job("waiter", 1, {}, "suspend: true"));
  expect_cause("controller/suspended", "job/waiter");
  expect_fix_works("resume");
}

TEST_F(Why, KueueLacksTheQueueTheResourceOrTheQuota) {
  cluster().apply(kueue_kinds() + yaml::node("a") + yaml::kueue_queues(4, 3) + queued_job("large") +
                  queued_job("sliced", "nvidia.com/mig-1g.10gb: 1") + queued_job("lost", gpus(1), "typo"));
  expect_cause("kueue/kueue-resource-not-listed", "job/sliced");
  expect_cause("kueue/kueue-queue-missing", "job/lost");
  expect_cause("kueue/kueue-quota-exceeded", "job/large");
  ASSERT_EQ(steps()[0]["amount"], "5");
  cluster().apply(yaml::kueue_queues(5, 3));
  expect_cause("kueue/kueue-not-admitted", "job/large");
}

TEST_F(Why, KueueHasQuotaAndStillHoldsIt) {
  cluster().apply(kueue_kinds() + yaml::node("a") + yaml::kueue_queues(4, 0) + queued_job("job"));
  // Each change adds a hold that comes before the last.
  const std::pair<const char*, std::string> holds[] = {
      {"behind-others", kueue_object("ClusterQueue", "name: team",
                                     "spec: {queueingStrategy: StrictFIFO}, status: {pendingWorkloads: 3}")},
      {"no-flavor",
       kueue_object("ResourceFlavor", "name: any", "spec: {nodeTaints: [{key: spot, effect: NoSchedule}]}")},
      {"namespace-not-admitted",
       kueue_object("ClusterQueue", "name: team", "spec: {namespaceSelector: {matchLabels: {team: other}}}")},
      {"queue-inactive", kueue_object("ClusterQueue", "name: team",
                                      "status: {conditions: [{type: Active, status: 'False', message: no check}]}")},
      {"queue-stopped", kueue_object("LocalQueue", "name: main, namespace: ml", "spec: {stopPolicy: Hold}")}};
  for (const auto& [code, change] : holds) {
    cluster().apply(change);
    expect_cause(fmt::format("kueue/kueue-{}", code), "job/job");
  }
}

TEST_F(Why, KueuesOwnRecordHoldsIt) {
  cluster().apply(kueue_kinds() + yaml::node("a") + yaml::kueue_queues(2, 2) + queued_job("job"));
  const std::string metadata = fmt::format(
      "name: job-1, namespace: ml, ownerReferences: [{{apiVersion: batch/v1, kind: Job, name: job, controller: true, "
      "uid: {}}}]",
      cluster().client().get("/apis/batch/v1/namespaces/ml/jobs/job").object()["metadata"]["uid"].text());
  cluster().apply(kueue_object("Workload", metadata, "status: {conditions: [{type: QuotaReserved, status: 'True'}]}"));
  expect_cause("kueue/kueue-admission-checks", "job/job");
  cluster().apply(kueue_object("Workload", metadata, "spec: {active: false}"));
  expect_cause("kueue/kueue-deactivated", "job/job");
}

TEST_F(Why, QueuesThatCannotBeReadAreNotTakenForEmpty) {
  cluster().apply(kueue_kinds() + yaml::node("a") + yaml::kueue_queues(4, 0) + queued_job("job"));
  allow_built_in_kinds(cluster());
  expect_cause("kueue/kueue-unknown", "job/job", ControlPlane::reader);
}

TEST_F(Why, KarpenterCanOrCannotAddTheFirstNode) {
  const auto node_pool = [](const std::string& spec) {
    return yaml::object("karpenter.sh/v1", "NodePool", "name: gpus", "spec: {" + spec + "}");
  };
  expect_refusal(
      "autoscaler/scale-up-possible",
      custom_kind("karpenter.sh", "v1", "NodePool", "Cluster") + yaml::node("cpu-only", {"", ""}) +
          node_pool("template: {spec: {requirements: [{key: karpenter.k8s.aws/instance-family, operator: In, "
                    "values: [g5]}]}}"));
  cluster().apply(node_pool("limits: {nvidia.com/gpu: 0}"));
  expect_cause("autoscaler/scale-up-impossible");
  EXPECT_THAT(message(), HasSubstr("its limit"));
  allow_built_in_kinds(cluster());
  expect_cause("autoscaler/scale-up-unknown", "waiter", ControlPlane::reader);
}

}  // namespace
}  // namespace gpupool::test
