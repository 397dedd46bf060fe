#include <nlohmann/json.hpp>

#include "e2e/scheduler/scheduler.hpp"
#include "support/cluster_text.hpp"
#include "support/scenario.hpp"

namespace gpupool::test {
namespace {

using Constraints = ControlPlaneTest;

std::string default_job(const std::string& name, int pods, yaml::PodFields fields = {}) {
  fields.ns = "default";
  return yaml::job(name, pods, fields);
}

// The scheduler binds exactly `room` pods of the template, and that is where our answer turns from yes to no.
void expect_room_for(const ControlPlane& cluster, int room, const yaml::PodFields& fields) {
  const RealScheduler scheduler(cluster);
  EXPECT_EQ(scheduler.plan(default_job("work", room, fields))["verdict"], "fits");
  EXPECT_EQ(scheduler.plan(default_job("work", room + 1, fields))["verdict"], "does-not-fit");
  cluster.apply(default_job("work", room + 1, fields));
  EXPECT_TRUE(scheduler.binds(room));
  EXPECT_EQ(scheduler.settle(room + 1).refused, 1);
}

TEST_F(Constraints, SmallPodsStrandALargeOneUnlessPinned) {
  const Scenario scenario{
      .machines = {{.name = "a", .cards = 4}, {.name = "b", .cards = 4}},
      .jobs = {{.name = "small", .replicas = 4, .gpus = 1, .cpu = 4}, {.name = "whale", .gpus = 4}}};
  const RealScheduler scheduler(cluster());
  for (const bool pin : {false, true}) {
    cluster().clear();
    for (const Json& object : scenario.cluster_objects()) cluster().create(object);
    const auto flags = pin ? std::vector<std::string>{"--pin"} : std::vector<std::string>{};
    EXPECT_EQ(scheduler.plan(scenario.manifests(), flags)["verdict"], pin ? "fits" : "fits-if-packed");
    const std::vector<Json> objects = scheduler.render(scenario.manifests(), flags);
    cluster().create(objects.at(0));
    EXPECT_TRUE(scheduler.binds(4));
    cluster().create(objects.at(1));
    EXPECT_EQ(scheduler.settle(5).refused, pin ? 0 : 1);
  }
}

TEST_F(Constraints, RuntimeClassAddsOverheadAndASelector) {
  cluster().apply(
      yaml::node("a", {.labels = "sandbox: kata"}) + yaml::node("b") +
      yaml::object("node.k8s.io/v1", "RuntimeClass", "name: kata",
                   "handler: kata, overhead: {podFixed: {cpu: 10}}, scheduling: {nodeSelector: {sandbox: kata}}"));
  ASSERT_TRUE(eventually([&] { return cluster().kubectl({"get", "runtimeclass", "kata"}).exit_code == 0; }));
  expect_room_for(cluster(), 2, {.limits = "nvidia.com/gpu: 1, cpu: 4", .spec = "runtimeClassName: kata"});
}

TEST_F(Constraints, LimitRangeFillsInRequests) {
  cluster().apply(yaml::node("a") + yaml::object("v1", "LimitRange", "name: defaults, namespace: default",
                                                 "spec: {limits: [{type: Container, default: {cpu: 12}}]}"));
  expect_room_for(cluster(), 2, {});
}

TEST_F(Constraints, ARunningPodKeepsOthersOutOfItsZone) {
  const std::string shuns =
      "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, "
      "labelSelector: {matchLabels: {job-name: work}}}]}}";
  cluster().apply(yaml::node("a", {.labels = "zone: one"}) + yaml::node("b", {.labels = "zone: one"}) +
                  yaml::node("c", {.labels = "zone: two"}) +
                  yaml::pod("recluse", {.node = "a", .limits = "cpu: 1", .spec = shuns, .ns = "default"}));
  expect_room_for(cluster(), 4, {});
}

constexpr const char* mounts_data = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]";

TEST_F(Constraints, ABoundVolumeTiesPodsToItsNodes) {
  const std::string affinity =
      "nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [two]}]}]}}";
  cluster().apply(yaml::node("a", {.labels = "zone: one"}) + yaml::node("b", {.labels = "zone: two"}) +
                  yaml::bound_volume("data", {.spec = affinity, .ns = "default"}));
  expect_room_for(cluster(), 4, {.spec = mounts_data});
}

TEST_F(Constraints, AVolumesZoneLabelsTiePodsToo) {
  const auto node_in = [](const std::string& zone) {
    return yaml::node(zone, {"topology.kubernetes.io/zone: " + zone});
  };
  cluster().apply(
      node_in("one") + node_in("two") + node_in("three") + yaml::node("nowhere") +
      yaml::node("region-only", {"topology.kubernetes.io/region: eu"}) +
      yaml::bound_volume("data", {.labels = "failure-domain.beta.kubernetes.io/zone: one__three", .ns = "default"}));
  expect_room_for(cluster(), 12, {.spec = mounts_data});
}

TEST_F(Constraints, AVolumeForOnePodServesTheFirstAlone) {
  const RealScheduler scheduler(cluster());
  cluster().apply(yaml::node("a") + yaml::bound_volume("data", {.access_mode = "ReadWriteOncePod", .ns = "default"}));
  expect_room_for(cluster(), 1, {.spec = mounts_data});
  EXPECT_EQ(scheduler.plan(default_job("other", 1, {.spec = mounts_data}))["verdict"], "does-not-fit");
  cluster().apply(default_job("other", 1, {.spec = mounts_data}));
  EXPECT_EQ(scheduler.settle(3).refused, 2);
}

TEST_F(Constraints, ADisruptionBudgetIsNamedWhenItWouldHoldUpADrain) {
  cluster().apply(yaml::node("a") + yaml::node("b") +
                  yaml::pod("server", {.node = "a", .metadata = "labels: {app: web}", .ns = "default"}));
  cluster().set_pod_phase("default", "server", "Running");
  for (const std::string least : {"0", "1"}) {
    cluster().apply(yaml::object("policy/v1", "PodDisruptionBudget", "name: web, namespace: default",
                                 "spec: {minAvailable: " + least + ", selector: {matchLabels: {app: web}}}"));
    ASSERT_TRUE(eventually([&] {
      const kube::Reply budget = cluster().client().get("/apis/policy/v1/namespaces/default/poddisruptionbudgets/web");
      return budget.object()["status"]["desiredHealthy"].text() == least &&
             budget.object()["status"]["currentHealthy"].text() == "1";
    }));
    const ProcessResult eviction =
        cluster().kubectl({"create", "--raw", "/api/v1/namespaces/default/pods/server/eviction?dryRun=All", "-f", "-"},
                          R"({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "server"}})");
    const ProcessResult plan = cluster().gpupool({"plan", "--without-node", "a"});
    EXPECT_EQ(eviction.exit_code != 0, least == "1") << eviction.err;
    EXPECT_EQ(plan.out.find("[disruption-budget]") != std::string::npos, least == "1") << plan.out;
    EXPECT_EQ(plan.exit_code, 0);
  }
}

TEST_F(Constraints, AGpuTaintHoldsWhileTheAdmissionPluginIsOff) {
  cluster().apply(yaml::node("a", {.spec = "taints: [{key: nvidia.com/gpu, effect: NoSchedule}]"}) + yaml::node("b"));
  expect_room_for(cluster(), 4, {});
}

TEST_F(Constraints, GatedDraFeaturesAreRefusedWhileTheGatesAreOff) {
  cluster().apply(yaml::node("a", {.resources = "hugepages-2Mi: 0"}) + yaml::device_classes() +
                  yaml::gpu_slice("a", 2));
  const Scenario scenario{.jobs = {{.name = "share", .memory_gib = 30}}};
  for (const char* sharing : {"consumable-capacity", "dynamic-mig", "mps"}) {
    const ProcessResult run =
        cluster().gpupool({"render", "-f", "-", "--gpu-mode", "dra", "--dra-sharing", sharing}, scenario.manifests());
    EXPECT_EQ(run.exit_code, 1) << sharing << run.err;
    EXPECT_EQ(run.out, "") << sharing;
  }
}

TEST_F(Constraints, TheDriversMpsGateIsReadFromItsDaemonSet) {
  cluster().apply(yaml::node("a", {.resources = "hugepages-2Mi: 0"}) + yaml::device_classes() +
                  yaml::gpu_slice("a", 2));
  const Scenario scenario{.jobs = {{.name = "share", .memory_gib = 30}}};
  for (const std::string state : {"true", "false"}) {
    cluster().apply(yaml::object("apps/v1", "DaemonSet", "name: dra-kubelet-plugin, namespace: default",
                                 "spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: "
                                 "{containers: [{name: gpus, image: i, env: [{name: FEATURE_GATES, value: "
                                 "'TimeSlicingSettings=true,MPSSupport=" +
                                     state + "'}]}]}}}"));
    const ProcessResult run =
        cluster().gpupool({"render", "-f", "-", "--gpu-mode", "dra", "--dra-sharing", "mps"}, scenario.manifests());
    EXPECT_EQ(run.exit_code, state == "true" ? 0 : 1) << run.err;
  }
}

TEST_F(Constraints, APriorityClassMustExist) {
  const yaml::PodFields urgent{.spec = "priorityClassName: urgent", .ns = "default"};
  cluster().apply(yaml::node("a"));
  EXPECT_EQ(RealScheduler(cluster()).plan(default_job("work", 1, urgent))["verdict"], "does-not-fit");
  EXPECT_NE(cluster().kubectl({"create", "-f", "-"}, yaml::pod("refused", urgent)).exit_code, 0);
  cluster().apply(yaml::object("scheduling.k8s.io/v1", "PriorityClass", "name: urgent", "value: 10"));
  expect_room_for(cluster(), 4, urgent);
}

// A second control plane, with what is off by default turned on.
class GatesOn : public ControlPlaneTest {
 protected:
  void SetUp() override {
    GPUPOOL_REQUIRE(ControlPlane::missing());
    gated().clear();
  }
  static const ControlPlane& gated() {
    static const ControlPlane plane({.feature_gates = "DRAPartitionableDevices=true,DRAConsumableCapacity=true",
                                     .admission_plugins = "ExtendedResourceToleration"});
    return plane;
  }

  static void publish(const std::string& devices, const std::string& more = {}) {
    gated().apply(yaml::node("a", {.resources = "hugepages-2Mi: 0"}) + yaml::device_classes() +
                  yaml::object("resource.k8s.io/v1", "ResourceSlice", "name: a",
                               "spec: {driver: gpu.nvidia.com, nodeName: a, pool: {name: a, generation: 1, "
                               "resourceSliceCount: 1}, devices: [" +
                                   devices + "]" + more + "}"));
  }

  static void expect_claims_for(int room, int gib, const std::string& sharing) {
    const RealScheduler scheduler(gated());
    const std::vector<std::string> flags{"--gpu-mode", "dra", "--dra-sharing", sharing};
    const auto manifests = [&](int pods) {
      return Scenario{.jobs = {{.name = "share", .replicas = pods, .memory_gib = gib}}}.manifests();
    };
    EXPECT_EQ(scheduler.plan(manifests(room), flags)["verdict"], "fits");
    EXPECT_EQ(scheduler.plan(manifests(room + 1), flags)["verdict"], "does-not-fit");
    for (const Json& object : scheduler.render(manifests(room), flags)) gated().create(object);
    EXPECT_TRUE(scheduler.binds(room));
    const Scenario one_more{.jobs = {{.name = "late", .memory_gib = gib}}};
    EXPECT_EQ(scheduler.plan(one_more.manifests(), flags)["verdict"], "does-not-fit");
    EXPECT_EQ(scheduler.plan(manifests(room), flags)["verdict"], "fits") << "its own claims are credited";
  }
};

TEST_F(GatesOn, TheAdmissionPluginLetsGpuPodsPastTheGpuTaint) {
  gated().apply(yaml::node("a", {.spec = "taints: [{key: nvidia.com/gpu, effect: NoSchedule}]"}) + yaml::node("b"));
  expect_room_for(gated(), 8, {});
}

TEST_F(GatesOn, ClaimsShareOneCardsMemory) {
  publish(
      "{name: gpu-0, allowMultipleAllocations: true, attributes: {type: {string: gpu}}, capacity: {memory: {value: "
      "80Gi}}}");
  expect_claims_for(2, 30, "consumable-capacity");
}

TEST_F(GatesOn, ClaimsTakePartitionsOfOneCard) {
  const auto device = [](const std::string& name, const std::string& attributes, const std::string& memory,
                         const std::string& counters) {
    return "{name: " + name + ", attributes: {" + attributes + "}, capacity: {memory: {value: " + memory +
           "}}, consumesCounters: [{counterSet: card, counters: {" + counters + "}}]}, ";
  };
  const std::string half = "type: {string: mig}, profile: {string: 3g.40gb}";
  const std::string both = "low: {value: '1'}, high: {value: '1'}";
  publish(device("gpu-0", "type: {string: gpu}", "80Gi", both) + device("low", half, "40192Mi", "low: {value: '1'}") +
              device("high", half, "40192Mi", "high: {value: '1'}"),
          ", sharedCounters: [{name: card, counters: {" + both + "}}]");
  expect_claims_for(2, 30, "dynamic-mig");
}

}  // namespace

}  // namespace gpupool::test
