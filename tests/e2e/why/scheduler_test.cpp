#include <fmt/core.h>

#include "base/text.hpp"
#include "e2e/why/asking.hpp"

namespace gpupool::test {
namespace {

using ::testing::HasSubstr;

TEST_F(Why, FreeGpusOnSeveralNodesNeedOneHolderStopped) {
  expect_refusal("scheduler/fragmented",
                 yaml::node("a") + yaml::node("b") + yaml::pod("a1", {"a"}) + yaml::pod("a2", {"a"}) +
                     yaml::pod("b1", {"b", gpus(2)}),
                 {.limits = gpus(4)});
  EXPECT_EQ(message(), "needs 4 nvidia.com/gpu on one node; 4 free, at most 2 together");
  EXPECT_EQ(steps()[0]["object"]["name"], "b1");
  expect_fix_works("stop-pod");
}

TEST_F(Why, AFullPoolGivesUpItsSmallestHolder) {
  expect_refusal("scheduler/insufficient-gpus",
                 yaml::node("a") + yaml::pod("big", {"a", gpus(3)}) + yaml::pod("small", {"a"}));
  EXPECT_EQ(steps()[0]["object"]["name"], "small");
  expect_fix_works("stop-pod");
}

TEST_F(Why, RoomThatIsPromisedToANominatedPodIsNotFree) {
  cluster().apply(
      yaml::node("a") + yaml::object("scheduling.k8s.io/v1", "PriorityClass", "name: urgent", "value: 100") +
      yaml::pod("victim", {"a"}) + yaml::pod("urgent", {.limits = gpus(4), .spec = "priorityClassName: urgent"}));
  ASSERT_TRUE(eventually([&] { return contains(pods().dump(), "nominatedNodeName"); }));
  expect_refusal("scheduler/kept-for-nominated-pod", "");
  EXPECT_THAT(message(), HasSubstr("ml/urgent"));
}

std::string one_replica_on_four_gpus(const std::string& kind, const std::string& name) {
  return yaml::object("apps/v1", kind, "namespace: ml, name: " + name,
                      "spec: {selector: {matchLabels: {app: lab}}, template: {metadata: {labels: {app: lab}}, spec: "
                      "{containers: [{name: c, image: i, resources: {limits: {nvidia.com/gpu: 4}}}]}}}");
}

TEST_F(Why, ARolloutIsNeverToldToScaleItselfDown) {
  cluster().apply(yaml::node("a") + one_replica_on_four_gpus("Deployment", "waiter"));
  expect_bound();
  cluster().set_pod_phase("ml", pods().at(0)["metadata"]["name"], "Running");
  run_kubectl({"rollout", "status", "-n", "ml", "deployment/waiter"});
  run_kubectl({"set", "image", "-n", "ml", "deployment/waiter", "c=newer"});
  await_refusal();
  expect_cause("scheduler/insufficient-gpus", "deployment/waiter");
  EXPECT_EQ(steps().at(0)["action"], "stop-pod");
  EXPECT_FALSE(steps()[0].contains("command"));
}

TEST_F(Why, AControllersOnlyPodIsStoppedByScalingItDown) {
  cluster().apply(yaml::node("a") + one_replica_on_four_gpus("StatefulSet", "lab"));
  ASSERT_TRUE(eventually([&] { return contains(pods().dump(), "PodScheduled"); }));
  expect_refusal("scheduler/insufficient-gpus", "");
  EXPECT_EQ(steps()[0]["command"], "kubectl scale statefulset -n ml lab --replicas=0");
  expect_fix_works("stop-pod");
  EXPECT_EQ(pods().size(), 1U);
}

TEST_F(Why, AHolderThatIsLeavingNeedOnlyBeAwaited) {
  cluster().apply(yaml::node("a") + yaml::pod("leaving", {"a", gpus(3)}) + yaml::pod("small", {"a"}));
  run_kubectl({"delete", "pod", "-n", "ml", "leaving", "--wait=false"});
  expect_refusal("scheduler/insufficient-gpus", "");
  expect_fix_works("await-pod");
}

TEST_F(Why, NoNodeIsLargeEnough) {
  expect_refusal("scheduler/largest-node", yaml::node("a") + yaml::node("b"), {.limits = gpus(6)});
  EXPECT_THAT(steps()[0]["message"].get<std::string>(), HasSubstr("nvidia.com/gpu to 4"));
  expect_fix_works("set-request");
}

TEST_F(Why, TwoSlicesDoNotMakeALargerDevice) {
  expect_refusal("scheduler/impossible-request", yaml::node("a", {yaml::a100_labels(1), "nvidia.com/mig-7g.80gb: 1"}),
                 {.limits = "nvidia.com/mig-7g.80gb: 2"});
  expect_fix_works("set-request");
}

TEST_F(Why, NoNodeHasAGpu) {
  expect_refusal("scheduler/no-eligible-node", yaml::node("cpu-only", {"", ""}));
  expect_advice_works("a new node", yaml::node("new"));
}

TEST_F(Why, CpuIsBlamedAndNotTheFullNodeBesideIt) {
  expect_refusal(
      "scheduler/insufficient-cpu",
      yaml::node("a") + yaml::node("full") + yaml::pod("hog", {"a", "cpu: 30"}) + yaml::pod("f1", {"full", gpus(4)}),
      {.limits = gpus(1) + ", cpu: 8"});
  EXPECT_THAT(message(), HasSubstr("2 cpu left and the pod needs 8"));
  EXPECT_EQ(steps()[0]["object"]["name"], "hog");
  expect_fix_works("stop-pod");
}

TEST_F(Why, MemoryThatNoNodeHas) {
  expect_refusal("scheduler/insufficient-memory", yaml::node("a"), {.limits = gpus(1) + ", memory: 300Gi"});
  EXPECT_THAT(steps()[0]["message"].get<std::string>(), HasSubstr("memory to 256Gi"));
  expect_fix_works("set-request");
}

TEST_F(Why, ANodeAtItsPodLimit) {
  expect_refusal("scheduler/insufficient-pods",
                 yaml::node("a", {.resources = gpus(4) + ", pods: 1"}) + yaml::pod("web", {"a", ""}));
  expect_fix_works("stop-pod");
}

TEST_F(Why, AnotherDeviceIsBlamedAndNotTheGpus) {
  expect_refusal("scheduler/insufficient-resource",
                 yaml::node("a", {.resources = gpus(4) + ", example.com/nic: 1"}) +
                     yaml::pod("router", {"a", "example.com/nic: 1"}),
                 {.limits = gpus(1) + ", example.com/nic: 1"});
  EXPECT_THAT(message(), HasSubstr("0 example.com/nic left"));
  expect_fix_works("stop-pod");
}

TEST_F(Why, ATaintIsBlamedAndNotTheFullNodeBesideIt) {
  expect_refusal("scheduler/taint", yaml::node("a", {.spec = "taints: [{key: team, value: ml, effect: NoSchedule}]"}) +
                                        yaml::node("full") + yaml::pod("f1", {"full", gpus(4)}));
  expect_fix_works("tolerate");
}

TEST_F(Why, ACordon) {
  expect_refusal("scheduler/cordoned", yaml::node("a", {.spec = "unschedulable: true"}));
  expect_fix_works("uncordon");
}

TEST_F(Why, ANodeThatIsDownIsNotToBeTolerated) {
  expect_refusal("scheduler/node-not-ready",
                 yaml::node("a", {.spec = "taints: [{key: node.kubernetes.io/unreachable, effect: NoSchedule}]"}));
  EXPECT_EQ(answer_["fixes"].size(), 1U);
  expect_fix_works("repair-node");
}

TEST_F(Why, ASelectorThatMatchesNoGpuNode) {
  expect_refusal("scheduler/node-selector", yaml::node("a", {"zone: east"}),
                 {.spec = "nodeSelector: {zone: east, model: h100}"});
  EXPECT_THAT(steps()[0]["message"].get<std::string>(), HasSubstr("remove model=h100"));
  expect_fix_works("drop-selector");
}

TEST_F(Why, ASelectorAndAFullNodeTakeTwoSteps) {
  expect_refusal("scheduler/node-selector", yaml::node("a") + yaml::pod("holder", {"a", gpus(4)}),
                 {.spec = "nodeSelector: {model: h100}"});
  expect_fix_works("drop-selector", 2);
}

TEST_F(Why, ANodeAffinity) {
  expect_refusal("scheduler/node-affinity", yaml::node("a"),
                 {.spec = "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
                          "{nodeSelectorTerms: [{matchExpressions: [{key: x, operator: Exists}]}]}}}"});
  EXPECT_THAT(steps()[0]["message"].get<std::string>(), HasSubstr("nodeAffinity"));
  expect_fix_works("drop-rule");
}

TEST_F(Why, ARunningPodsAntiAffinity) {
  const std::string aloof =
      "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: "
      "kubernetes.io/hostname, labelSelector: {matchLabels: {app: x}}}]}}";
  expect_refusal("scheduler/pod-placement-rules",
                 yaml::node("a") + yaml::pod("aloof", {"a", "", aloof}) + yaml::pod("bystander", {"a"}),
                 {.metadata = "labels: {app: x}"});
  ASSERT_EQ(steps().size(), 1U);
  carry_out();
  // On 1.34 that deletion does not make the scheduler try again within a minute, so the pod is made anew.
  remake_waiter();
  expect_bound();
}

TEST_F(Why, AnAffinityForAPodThatIsNotThere) {
  expect_refusal("scheduler/pod-placement-rules", yaml::node("a"),
                 {.spec = "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: "
                          "kubernetes.io/hostname, labelSelector: {matchLabels: {app: cache}}}]}}"});
  expect_fix_works("drop-rule");
}

TEST_F(Why, AHostPortInUse) {
  const std::string port =
      "containers: [{name: c, image: i, ports: [{containerPort: 80, hostPort: 80}], resources: {limits: "
      "{nvidia.com/gpu: 1}}}]";
  expect_refusal("scheduler/host-port", yaml::node("a") + yaml::pod("server", {.node = "a", .spec = port}),
                 {.spec = port});
  expect_fix_works("stop-pod");
}

TEST_F(Why, ASchedulingGate) {
  cluster().apply(yaml::node("a") + yaml::pod("waiter", {.spec = "schedulingGates: [{name: example.com/hold}]"}));
  expect_cause("scheduler/scheduling-gate");
  EXPECT_EQ(steps()[0]["key"], "example.com/hold");
  run_kubectl({"patch", "pod", "-n", "ml", "waiter", "--type=merge", "-p", R"({"spec":{"schedulingGates":[]}})"});
  expect_bound();
}

TEST_F(Why, AnotherScheduler) {
  cluster().apply(yaml::node("a") + yaml::pod("waiter", {.spec = "schedulerName: yunikorn"}));
  expect_cause("scheduler/other-scheduler");
  remove_pod("waiter");
  expect_advice_works("leave schedulerName out", yaml::pod("waiter"));
}

// A JobSet whose jobs each want a node of their own, and that has one job more than there are nodes. No two nodes or
// jobs are alike, so that the search has no symmetry to use.
class WhyOfSeveralRoles : public Why {
 protected:
  void expect_one_role_too_many(int nodes, const std::string& cause) {
    std::string objects = custom_kind("jobset.x-k8s.io", "v1alpha2", "JobSet", "Namespaced");
    for (int n = 0; n < nodes; ++n)
      objects += yaml::node(fmt::format("n{}", n), {.resources = fmt::format("{}, cpu: {}", gpus(4), 20 + n)});
    cluster().apply(objects);
    Json jobs = Json::array();
    for (int n = 0; n <= nodes; ++n) {
      jobs.push_back({{"name", fmt::format("role{}", n)}});
      jobs.back()["template"]["spec"]["template"] = role(n);
    }
    cluster().create({{"apiVersion", "jobset.x-k8s.io/v1alpha2"},
                      {"kind", "JobSet"},
                      {"metadata", {{"name", "set"}, {"namespace", "ml"}}},
                      {"spec", {{"replicatedJobs", jobs}}}});
    expect_cause(cause, "jobset/set");
    for (int n = 0; n <= nodes; ++n) make_pod(n, Json::array());
    expect_bound(nodes);
    await_refusal();
    run_kubectl({"delete", "pods", "-n", "ml", "--all", "--force", "--grace-period=0"});
    for (int n = 0; n <= nodes; ++n) make_pod(n, steps());
    expect_bound(nodes + 1);
  }

 private:
  static Json role(int n) {
    const std::string text = yaml::pod(
        fmt::format("waiter-{}", n),
        {.limits = fmt::format("{}, cpu: {}", gpus(1), n + 1),
         .spec = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: "
                 "kubernetes.io/hostname, labelSelector: {matchLabels: {app: set}}}]}}",
         .metadata = "labels: {app: set}"});
    Json pod = doc::to_json(doc::parse(text, "role").root());
    pod.erase("status");
    return pod;
  }

  // As the JobSet's operator would.
  void make_pod(int n, const Json& edits) const {
    Json pod = role(n);
    for (const Json& step : edits) EXPECT_TRUE(edit_pod_spec(pod["spec"], step)) << step;
    cluster().create(pod);
  }
};

TEST_F(WhyOfSeveralRoles, NoArrangementPlacesThemAll) { expect_one_role_too_many(2, "scheduler/no-packing"); }

TEST_F(WhyOfSeveralRoles, TheSearchEndsWithoutAProof) { expect_one_role_too_many(11, "scheduler/search-cut-short"); }

TEST_F(Why, LiveAndSavedClustersGiveTheSameAnswers) {
  expect_refusal("scheduler/insufficient-gpus",
                 yaml::node("a", {yaml::a100_labels(4)}) + yaml::pod("holder", {"a", gpus(4)}));
  const std::string saved = cluster().gpupool({"snapshot"}).out;
  for (const char* command : {"usage", "why"}) {
    EXPECT_EQ(run_gpupool({command, "--snapshot", "-", "-o", "json"}, saved).out,
              cluster().gpupool({command, "-o", "json"}).out);
  }
  carry_out();
  expect_bound();
  EXPECT_EQ(cluster().gpupool({"why"}).exit_code, 0);
  EXPECT_EQ(cluster().gpupool({"why", "-n", "ml", "waiter"}).exit_code, 0);
}

}  // namespace
}  // namespace gpupool::test
