// Each cause is built on the real control plane. Where `why` offers a fix, the test carries it out and the real
// scheduler must then bind the pod. Kueue and Karpenter do not run: their objects are served under minimal definitions
// of ours.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "support/cluster_text.hpp"
#include "support/gpu_cluster.hpp"

namespace gpupool::test {
namespace {

using ::testing::HasSubstr;

std::string custom_kind(const std::string& group, const std::string& version, const std::string& kind,
                        const std::string& scope) {
  const std::string plural = lower_case(kind) + "s";
  return yaml::object("apiextensions.k8s.io/v1", "CustomResourceDefinition", fmt::format("name: {}.{}", plural, group),
                      fmt::format("spec: {{group: {}, scope: {}, names: {{kind: {}, plural: {}}}, versions: [{{name: "
                                  "{}, served: true, storage: true, "
                                  "subresources: {{status: {{}}}}, schema: {{openAPIV3Schema: {{type: object, "
                                  "x-kubernetes-preserve-unknown-fields: true}}}}}}]}}",
                                  group, scope, kind, plural, version));
}

std::string kueue_kinds() {
  const auto kind = [](const char* name, const char* scope) {
    return custom_kind("kueue.x-k8s.io", "v1beta2", name, scope);
  };
  return kind("ResourceFlavor", "Cluster") + kind("ClusterQueue", "Cluster") + kind("LocalQueue", "Namespaced") +
         kind("Workload", "Namespaced");
}

std::string gpus(int count) { return fmt::format("nvidia.com/gpu: {}", count); }

class Why : public ControlPlaneTest {
 protected:
  [[nodiscard]] Json pods() const {
    return Json::parse(cluster().client().get("/api/v1/namespaces/ml/pods").body)["items"];
  }
  template <class Test>
  [[nodiscard]] bool comes_true_of_pods(std::int64_t count, const Test& test) const {
    return eventually(
        [&] {
          const Json all = pods();
          return std::count_if(all.begin(), all.end(), [&](const Json& pod) {
                   return pod["metadata"]["name"].get<std::string>().starts_with("waiter") && test(pod);
                 }) == count;
        },
        std::chrono::seconds(60));
  }
  void expect_bound(std::int64_t count = 1) const {
    EXPECT_TRUE(comes_true_of_pods(count, [](const Json& pod) { return pod["spec"].contains("nodeName"); }))
        << answer_.dump(1);
  }

  // Asks about `name`, and checks the layer and code as "layer/code".
  void expect_cause(const std::string& cause, const std::string& name = "waiter") {
    const ProcessResult result = cluster().gpupool({"why", name, "-n", "ml", "-o", "json"});
    ASSERT_EQ(result.exit_code, 1) << result.out << result.err;
    answer_ = Json::parse(result.out)["workloads"].at(0);
    EXPECT_EQ(answer_["layer"].get<std::string>() + "/" + answer_["code"].get<std::string>(), cause) << result.out;
  }

  // The scheduler must have tried the pod "waiter" and given up.
  void expect_refusal(const std::string& cause, const std::string& objects, const yaml::PodFields& waiter = {}) {
    cluster().apply(objects + yaml::pod("waiter", waiter));
    ASSERT_TRUE(comes_true_of_pods(1, [](const Json& pod) { return contains(pod["status"].dump(), "Unschedulable"); }));
    expect_cause(cause);
  }

  [[nodiscard]] std::string message() const { return answer_.value("message", ""); }
  [[nodiscard]] Json steps(std::size_t fix = 0) const { return answer_.at("fixes").at(fix).at("steps"); }

  void run_kubectl(const std::vector<std::string>& words) const {
    const ProcessResult result = cluster().kubectl(words);
    EXPECT_EQ(result.exit_code, 0) << join(words, " ") << ": " << result.err;
  }
  void remove_pod(const std::string& name) const {
    run_kubectl({"delete", "pod", "-n", "ml", name, "--force", "--grace-period=0"});
  }

  // Runs the fix's own commands, as a shell would split them.
  void carry_out(std::size_t fix = 0) const {
    for (const Json& step : steps(fix)) {
      if (step["action"] == "tolerate") {
        const Json patch =
            Json::array({{{"op", "add"}, {"path", "/spec/tolerations/-"}, {"value", step["toleration"]}}});
        run_kubectl({"patch", "pod", "-n", "ml", "waiter", "--type=json", "-p", patch.dump()});
      } else if (step["action"] == "stop-pod") {
        remove_pod(step["object"]["name"]);  // by force, since no kubelet would confirm
      } else {
        const std::string script = "printf '%s\\n' " + step.at("command").get<std::string>();
        const std::vector<std::string> words = split(trim(run_process({.arguments = {"sh", "-c", script}}).out), '\n');
        run_kubectl({words.begin() + 1, words.end()});
      }
    }
  }
  void expect_fix_works(const std::string& action, std::size_t step_count = 1) const {
    ASSERT_EQ(steps().size(), step_count) << answer_.dump(1);
    EXPECT_EQ(steps()[0]["action"], action);
    carry_out();
    expect_bound();
  }
  // Most of a pod cannot be edited, so it is made again as the fix says.
  void expect_edit_works(std::size_t fix, const std::string& text, const yaml::PodFields& edited) const {
    EXPECT_THAT(steps(fix).at(0)["message"].get<std::string>(), HasSubstr(text));
    remove_pod("waiter");
    cluster().apply(yaml::pod("waiter", edited));
    expect_bound();
  }

  Json answer_;
};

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

TEST_F(Why, NoNodeIsLargeEnough) {
  expect_refusal("scheduler/largest-node", yaml::node("a") + yaml::node("b"), {.limits = gpus(6)});
  expect_edit_works(0, "nvidia.com/gpu to 4", {.limits = gpus(4)});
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
  expect_edit_works(0, "memory to 256Gi", {.limits = gpus(1) + ", memory: 256Gi"});
}

TEST_F(Why, ANodeAtItsPodLimit) {
  expect_refusal("scheduler/insufficient-pods",
                 yaml::node("a", {.resources = gpus(4) + ", pods: 1"}) + yaml::pod("web", {"a", ""}));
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
  EXPECT_TRUE(answer_["fixes"].empty());
}

TEST_F(Why, ASelectorThatMatchesNoGpuNode) {
  expect_refusal("scheduler/node-selector", yaml::node("a", {"zone: east"}),
                 {.spec = "nodeSelector: {zone: east, model: h100}"});
  expect_edit_works(0, "remove model=h100", {.spec = "nodeSelector: {zone: east}"});
}

TEST_F(Why, ANodeAffinity) {
  expect_refusal("scheduler/node-affinity", yaml::node("a"),
                 {.spec = "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
                          "{nodeSelectorTerms: [{matchExpressions: [{key: x, operator: Exists}]}]}}}"});
  expect_edit_works(0, "nodeAffinity", {});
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
  remove_pod("waiter");
  cluster().apply(yaml::pod("waiter", {.metadata = "labels: {app: x}"}));
  expect_bound();
}

TEST_F(Why, AHostPortInUse) {
  const std::string port =
      "containers: [{name: c, image: i, ports: [{containerPort: 80, hostPort: 80}], resources: {limits: "
      "{nvidia.com/gpu: 1}}}]";
  expect_refusal("scheduler/host-port", yaml::node("a") + yaml::pod("server", {.node = "a", .spec = port}),
                 {.spec = port});
  expect_fix_works("stop-pod");
}

TEST_F(Why, AVolumeThatIsMissingUnboundOrElsewhere) {
  const std::string claim_spec = "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}";
  const auto mounts = [](const std::string& claim) {
    return yaml::PodFields{.spec = "volumes: [{name: v, persistentVolumeClaim: {claimName: " + claim + "}}]"};
  };
  expect_refusal("scheduler/missing-object", yaml::node("a"), mounts("new"));
  cluster().apply(
      yaml::object("v1", "PersistentVolumeClaim", "name: new, namespace: ml", "spec: {" + claim_spec + "}"));
  ASSERT_TRUE(comes_true_of_pods(1, [](const Json& pod) { return contains(pod["status"].dump(), "unbound"); }));
  expect_cause("scheduler/volume-not-bound");
  remove_pod("waiter");
  expect_refusal("scheduler/volume-affinity",
                 yaml::object("v1", "PersistentVolume", "name: far",
                              "spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, local: {path: /data}, "
                              "nodeAffinity: {required: "
                              "{nodeSelectorTerms: [{matchExpressions: [{key: far, operator: Exists}]}]}}}") +
                     yaml::object("v1", "PersistentVolumeClaim",
                                  "name: old, namespace: ml, annotations: {pv.kubernetes.io/bind-completed: 'yes'}",
                                  "spec: {volumeName: far, " + claim_spec + "}"),
                 mounts("old"));
}

TEST_F(Why, ASchedulingGateAndAnotherScheduler) {
  cluster().apply(yaml::node("a") + yaml::pod("waiter", {.spec = "schedulingGates: [{name: example.com/hold}]"}) +
                  yaml::pod("other", {.spec = "schedulerName: volcano"}));
  expect_cause("scheduler/other-scheduler", "other");
  expect_cause("scheduler/scheduling-gate");
  run_kubectl({"patch", "pod", "-n", "ml", "waiter", "--type=merge", "-p", R"({"spec":{"schedulingGates":[]}})"});
  expect_bound();
}

TEST_F(Why, AQuotaKeepsAJobFromMakingItsPods) {
  // The quota comes after the first pod: while a new quota is being counted, the server can admit a pod too many.
  cluster().apply(yaml::node("a") + yaml::job("waiter", 3, {}, "parallelism: 1"));
  expect_bound(1);
  cluster().apply(
      yaml::object("v1", "ResourceQuota", "name: q, namespace: ml", "spec: {hard: {requests.nvidia.com/gpu: 1}}"));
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
  cluster().apply(
      yaml::node("a") +
      yaml::object("v1", "ResourceQuota", "name: q, namespace: ml", "spec: {hard: {limits.memory: 1Ti}}") +
      yaml::object("v1", "LimitRange", "name: r, namespace: ml", "spec: {limits: [{type: Container, max: {cpu: 2}}]}") +
      yaml::job("vague", 1) + yaml::job("greedy", 1, {.limits = gpus(1) + ", cpu: 4, memory: 1Gi"}));
  expect_cause("quota/quota-needs-request", "job/vague");
  expect_cause("admission/limit-range", "jobs.batch/greedy");
  EXPECT_TRUE(pods().empty());
}

TEST_F(Why, ASuspendedJobHasNoPod) {
  cluster().apply(yaml::node("a") + yaml::job("waiter", 1, {}, "suspend: true"));
  expect_cause("controller/suspended", "job/waiter");
  expect_fix_works("resume");
}

TEST_F(Why, KueueHoldsASuspendedJob) {
  const auto queued = [](const std::string& name, const std::string& limits, const std::string& queue = "main") {
    return yaml::job(name, 2, {.limits = limits, .metadata = "labels: {kueue.x-k8s.io/queue-name: " + queue + "}"},
                     "suspend: true");
  };
  cluster().apply(kueue_kinds() + yaml::node("a") + yaml::kueue_queues(4, 3) + queued("large", gpus(1)) +
                  queued("sliced", "nvidia.com/mig-1g.10gb: 1") + queued("lost", gpus(1), "typo"));
  expect_cause("kueue/kueue-resource-not-listed", "job/sliced");
  expect_cause("kueue/kueue-queue-missing", "job/lost");
  expect_cause("kueue/kueue-quota-exceeded", "job/large");
  ASSERT_EQ(steps()[0]["amount"], "5");
  cluster().apply(yaml::kueue_queues(5, 3));
  expect_cause("kueue/kueue-not-admitted", "job/large");
  cluster().apply(yaml::kueue_queues(5, 3, "stopPolicy: Hold"));
  expect_cause("kueue/kueue-queue-stopped", "job/large");
}

TEST_F(Why, KarpenterCanAddTheFirstNode) {
  cluster().apply(custom_kind("karpenter.sh", "v1", "NodePool", "Cluster"));
  expect_refusal("scheduler/no-eligible-node", yaml::node("cpu-only", {"", ""}));
  cluster().apply(yaml::object("karpenter.sh/v1", "NodePool", "name: gpus",
                               "spec: {template: {spec: {requirements: [{key: karpenter.k8s.aws/instance-family, "
                               "operator: In, values: [g5]}]}}}"));
  expect_cause("autoscaler/scale-up-possible");
}

TEST_F(Why, ADevicePluginThatIsMissingOrReportsAFault) {
  expect_refusal("device-plugin/device-plugin-missing", yaml::node("a", {yaml::a100_labels(4), ""}),
                 {.limits = gpus(4)});
  cluster().apply(yaml::node("a", {yaml::a100_labels(4), gpus(4), gpus(3)}));
  expect_cause("device-plugin/devices-unhealthy");
}

TEST_F(Why, SharesUnderAnotherName) {
  expect_refusal("device-plugin/resource-not-offered",
                 yaml::node("a", {yaml::a100_labels(1), "nvidia.com/gpu.shared: 4"}));
  expect_edit_works(0, "nvidia.com/gpu.shared", {.limits = "nvidia.com/gpu.shared: 1"});
}

TEST_F(Why, TheMigStrategyOrAFailedConfig) {
  expect_refusal("mig-state/mig-strategy", yaml::node("a", {yaml::a100_labels(4, "single")}),
                 {.limits = "nvidia.com/mig-1g.10gb: 1"});
  cluster().apply(yaml::node(
      "a", {yaml::a100_labels(4) + ", nvidia.com/mig.config: all-1g.10gb, nvidia.com/mig.config.state: failed"}));
  expect_cause("mig-state/mig-config-failed");
}

TEST_F(Why, ARecutGivesASliceAndAnotherTakesItBack) {
  cluster().create(gpu_node({.name = "a"}));
  install_operator(cluster());
  GpuAgents agents(cluster());
  agents.settle();
  expect_refusal("mig-state/mig-profile-not-offered", "", {.limits = "nvidia.com/mig-1g.10gb: 1"});
  expect_fix_works("recut");
  remove_pod("waiter");
  agents.settle();
  expect_refusal("mig-state/cards-are-sliced", yaml::pod("on-a-slice", {"a", "nvidia.com/mig-1g.10gb: 1"}));
  expect_fix_works("stop-pod", 2);
  EXPECT_THAT(agents.journal("hurt"), testing::IsEmpty());
}

TEST_F(Why, AClaimWithNoDriverNoMatchOrNoFreeDevice) {
  const auto claim_template = [](const std::string& name, const std::string& device_class) {
    return yaml::object(
        "resource.k8s.io/v1", "ResourceClaimTemplate", "namespace: ml, name: " + name,
        "spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: " + device_class + "}}]}}}");
  };
  const auto claims = [](const std::string& name) {
    return yaml::PodFields{.limits = "",
                           .spec = "resourceClaims: [{name: gpu, resourceClaimTemplateName: " + name + "}]"};
  };
  expect_refusal("claim/no-dra-driver",
                 yaml::node("a", {"", ""}) + yaml::device_classes() + claim_template("card", "gpu.nvidia.com") +
                     claim_template("slice", "mig.nvidia.com"),
                 claims("slice"));
  cluster().apply(yaml::gpu_slice("a", 2));
  expect_cause("claim/no-matching-device");
  remove_pod("waiter");
  cluster().apply(yaml::pod("waiter-1", claims("card")) + yaml::pod("waiter-2", claims("card")));
  expect_bound(2);
  const Json usage = Json::parse(cluster().gpupool({"usage", "-o", "json"}).out);
  EXPECT_EQ(usage["nodes"][0]["used"], 2);
  EXPECT_EQ(usage["nodes"][0]["holders"].size(), 2U);
  expect_refusal("claim/insufficient-gpus", "", claims("card"));
  ASSERT_EQ(steps().size(), 1U);
  carry_out();
  expect_bound(2);
}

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
