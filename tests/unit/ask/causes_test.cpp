// Each cause of `why`, with the first step of its first fix.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "ask/why.hpp"
#include "objects/catalog.hpp"
#include "support/claims_text.hpp"
#include "support/documented_causes.hpp"
#include "support/gangs_text.hpp"

namespace gpupool::test {
namespace {

struct Case {
  std::string cause;
  std::string fix;
  std::string objects;  // with a pod or workload named waiter
  std::string unreadable_kind;
};

std::string gpus(int count) { return fmt::format("nvidia.com/gpu: {}", count); }
std::string waiter(const yaml::PodFields& fields = {}) { return yaml::pod("waiter", fields); }
std::string tainted(const std::string& key) {
  return yaml::node("a", {.spec = "taints: [{effect: NoSchedule, key: " + key + "}]"});
}

std::string apart_from(const std::string& app) {
  return "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: "
         "kubernetes.io/hostname, labelSelector: {matchLabels: {app: " +
         app + "}}}]}}";
}

// Jobs that each want a node of their own, one more than there are nodes, and no two of either alike.
std::string one_role_too_many(int nodes) {
  std::string objects;
  std::string jobs;
  for (int n = 0; n <= nodes; ++n) {
    if (n > 0) objects += yaml::node(fmt::format("n{}", n), {.resources = fmt::format("{}, cpu: {}", gpus(4), 20 + n)});
    jobs += fmt::format(
        "{{name: r{}, template: {{spec: {{template: {{metadata: {{labels: {{app: set}}}}, spec: {{{}, containers: "
        "[{{name: c, resources: {{limits: {{{}, cpu: {}}}}}}}]}}}}}}}}}}, ",
        n, apart_from("set"), gpus(1), n + 1);
  }
  return objects + yaml::object("jobset.x-k8s.io/v1alpha2", "JobSet", "name: waiter, namespace: ml",
                                "spec: {replicatedJobs: [" + jobs + "]}");
}

std::vector<Case> scheduler_cases() {
  const std::string a = yaml::node("a");
  const std::string port =
      "containers: [{name: c, ports: [{containerPort: 80, hostPort: 80}], resources: {limits: {nvidia.com/gpu: 1}}}]";
  const std::string mounts = "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]";
  const std::string new_volume = waiter({.spec = yaml::ephemeral({yaml::volume_claim_spec("c")})});
  const std::string disk = "volumes: [{name: v, iscsi: {iqn: disk}}]";
  const auto claim = [](const std::string& metadata) {
    return yaml::object("v1", "PersistentVolumeClaim", "name: data, namespace: ml" + metadata, "spec: {}");
  };
  return {
      {"scheduler/insufficient-gpus", "stop-pod", a + yaml::pod("p", {"a", gpus(4)}) + waiter()},
      {"scheduler/fragmented", "stop-pod",
       a + yaml::node("b") + yaml::pod("p", {"a"}) + yaml::pod("q", {"b"}) + waiter({.limits = gpus(4)})},
      {"scheduler/largest-node", "set-request", a + waiter({.limits = gpus(6)})},
      {"scheduler/no-eligible-node", "", yaml::node("a", {"", ""}) + waiter()},
      {"scheduler/impossible-request", "set-request",
       yaml::node("a", {yaml::a100_labels(1), "nvidia.com/mig-1g.10gb: 7"}) +
           waiter({.limits = "nvidia.com/mig-1g.10gb: 2"})},
      {"scheduler/insufficient-cpu", "stop-pod",
       a + yaml::pod("p", {"a", "cpu: 30"}) + waiter({.limits = gpus(1) + ", cpu: 8"})},
      {"scheduler/insufficient-memory", "set-request", a + waiter({.limits = gpus(1) + ", memory: 300Gi"})},
      {"scheduler/insufficient-pods", "stop-pod",
       yaml::node("a", {.resources = gpus(4) + ", pods: 1"}) + yaml::pod("p", {"a", ""}) + waiter()},
      {"scheduler/insufficient-resource", "", a + waiter({.limits = gpus(1) + ", example.com/nic: 1"})},
      {"scheduler/host-port", "stop-pod", a + yaml::pod("p", {.node = "a", .spec = port}) + waiter({.spec = port})},
      {"scheduler/kept-for-nominated-pod", "",
       a + yaml::pod("first", {.limits = gpus(4), .status = "phase: Pending, nominatedNodeName: a"}) + waiter()},
      {"scheduler/taint", "tolerate", tainted("team") + waiter()},
      {"scheduler/taint", "", tainted("ToBeDeletedByClusterAutoscaler") + waiter()},
      {"scheduler/taint", "", tainted("karpenter.sh/disrupted") + waiter()},
      {"scheduler/cordoned", "uncordon", yaml::node("a", {.spec = "unschedulable: true"}) + waiter()},
      {"scheduler/node-not-ready", "repair-node", tainted("node.kubernetes.io/unreachable") + waiter()},
      {"scheduler/node-selector", "drop-selector", a + waiter({.spec = "nodeSelector: {model: h100}"})},
      {"scheduler/node-affinity", "drop-rule",
       a + waiter({.spec = "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
                           "{nodeSelectorTerms: [{matchExpressions: [{key: x, operator: Exists}]}]}}}"})},
      {"scheduler/pod-placement-rules", "stop-pod",
       a + yaml::pod("p", {"a", "", apart_from("x")}) + waiter({.metadata = "labels: {app: x}"})},
      {"scheduler/scheduling-gate", "lift-gate", a + waiter({.spec = "schedulingGates: [{name: example.com/hold}]"})},
      {"scheduler/no-packing", "drop-rule", one_role_too_many(2)},
      {"scheduler/search-cut-short", "drop-rule", one_role_too_many(11)},
      {"scheduler/missing-object", "", a + waiter({.spec = mounts})},
      {"scheduler/volume-not-bound", "", a + claim("") + waiter({.spec = mounts})},
      {"scheduler/volume-being-deleted", "",
       a + claim(", deletionTimestamp: '2026-01-01T00:00:00Z'") + waiter({.spec = mounts})},
      {"scheduler/volume-affinity", "",
       yaml::node("a", {"topology.kubernetes.io/zone: east"}) +
           yaml::bound_volume("data", {.labels = "topology.kubernetes.io/zone: west"}) + waiter({.spec = mounts})},
      {"scheduler/volume-for-one-pod", "stop-pod",
       a + yaml::bound_volume("data", {"ReadWriteOncePod"}) + yaml::pod("p", {"a", "", mounts}) +
           waiter({.spec = mounts})},
      {"scheduler/volume-topology", "", a + yaml::storage_class("c", {.zone = "west"}) + new_volume},
      {"scheduler/insufficient-volumes", "",
       a + yaml::storage_class("c", {yaml::no_provisioner}) + yaml::free_volume("far", "c", "zone: west") + new_volume},
      {"scheduler/storage-capacity", "",
       a + yaml::storage_class("c") + yaml::storage_capacity("c", "a", "1Gi") + new_volume},
      {"scheduler/attach-limit", "stop-pod",
       a + yaml::storage_class("c") + yaml::attach_limit("a", 1) + yaml::bound_volume("data") +
           yaml::pod("p", {"a", "", mounts}) + new_volume},
      {"scheduler/disk-in-use", "stop-pod", a + yaml::pod("p", {"a", "", disk}) + waiter({.spec = disk})},
      {"scheduler/other-scheduler", "", a + waiter({.spec = "schedulerName: other"})},
      {"scheduler/not-explained", "",
       a + waiter({.status = "phase: Pending, conditions: [{type: PodScheduled, status: 'False', message: no}]"})}};
}

std::vector<Case> device_cases() {
  const auto silent = [](const std::string& labels, const std::string& strategy = "mixed") {
    return yaml::node("a", {yaml::a100_labels(4, strategy) + ", " + labels, ""}) + waiter();
  };
  const auto agent = [](const std::string& name) {
    return yaml::pod(name, {.node = "a", .limits = "", .status = "phase: Pending", .ns = "gpu-operator"});
  };
  const std::string a100s = yaml::node("a", {yaml::a100_labels(4)});
  const std::string slice = waiter({.limits = "nvidia.com/mig-1g.10gb: 1"});
  const std::string plain = yaml::node("a", {"", ""}) + yaml::node("b", {"", ""}) + yaml::device_classes();
  const std::string claimer =
      waiter({.limits = "", .spec = "resourceClaims: [{name: gpu, resourceClaimTemplateName: t}]"});
  const auto claims = [&](int count, const std::string& device_class = "gpu.nvidia.com") {
    return claimer + yaml::object("resource.k8s.io/v1", "ResourceClaimTemplate", "namespace: ml, name: t",
                                  fmt::format("spec: {{spec: {{devices: {{requests: [{{name: gpu, exactly: "
                                              "{{deviceClassName: {}, count: {}}}}}]}}}}}}",
                                              device_class, count));
  };
  const auto holder = [](const std::string& node) {
    return yaml::pod("on-" + node, {node, ""}) + yaml::held_claim("on-" + node, node, "gpu-0");
  };
  const std::string half_a_pool =
      yaml::object("resource.k8s.io/v1", "ResourceSlice", "name: a",
                   "spec: {driver: gpu.nvidia.com, nodeName: a, pool: {name: a, generation: 1, resourceSliceCount: 2}, "
                   "devices: [{name: gpu-0, attributes: {type: {string: gpu}}}]}");
  const std::string with_a_nic =
      yaml::driver_class("net.example.com") +
      yaml::device_claim("ResourceClaimTemplate", "t",
                         {"deviceClassName: gpu.nvidia.com", "deviceClassName: net.example.com"});
  return {{"claim/insufficient-devices", "", plain + yaml::gpu_slice("a", 1) + with_a_nic + claimer},
          {"claim/claim-never-allocated", "", plain + yaml::gpu_slice("a", 40) + claims(33)},
          {"device-plugin/device-plugin-missing", "", silent("")},
          {"device-plugin/device-plugin-failing", "", silent("") + agent("nvidia-device-plugin-x")},
          {"device-plugin/driver-not-running", "", silent("") + agent("nvidia-driver-x")},
          {"device-plugin/device-plugin-paused", "", silent("nvidia.com/gpu.deploy.device-plugin: 'false'")},
          {"device-plugin/mps-under-mixed-strategy", "", silent("nvidia.com/mps.capable: 'true'")},
          {"device-plugin/devices-unhealthy", "",
           yaml::node("a", {yaml::a100_labels(4), gpus(4), gpus(3)}) + waiter({.limits = gpus(4)})},
          {"device-plugin/cards-missing", "",
           yaml::node("a", {yaml::a100_labels(4), gpus(3)}) + waiter({.limits = gpus(4)})},
          {"device-plugin/refused-by-kubelet", "",
           a100s + waiter({.node = "a", .status = "phase: Failed, reason: UnexpectedAdmissionError"})},
          {"device-plugin/resource-not-offered", "rename-resource",
           yaml::node("a", {yaml::a100_labels(1), "nvidia.com/gpu.shared: 4"}) + waiter()},
          {"mig-state/mig-without-slices", "recut", silent("nvidia.com/mig.config: all-enabled")},
          {"mig-state/mig-config-pending", "", silent("nvidia.com/mig.config.state: pending")},
          {"mig-state/mig-config-failed", "", silent("nvidia.com/mig.config.state: failed")},
          {"mig-state/mig-layout-invalid", "",
           silent("nvidia.com/gpu.product: NVIDIA-A100-SXM4-80GB-MIG-INVALID", "single")},
          {"mig-state/mig-profile-not-offered", "recut", a100s + slice},
          {"mig-state/cards-are-sliced", "recut",
           yaml::node("a", {yaml::a100_labels(1), "nvidia.com/mig-1g.10gb: 7"}) + waiter()},
          {"mig-state/mig-strategy", "rename-resource", yaml::node("a", {yaml::a100_labels(4, "single")}) + slice},
          {"mig-state/resource-not-offered", "rename-resource", a100s + waiter({.limits = "nvidia.com/mig-1g.6gb: 1"})},
          {"claim/no-dra-driver", "", plain + claims(1)},
          {"claim/no-matching-device", "", plain + yaml::gpu_slice("a", 1) + claims(1, "mig.nvidia.com")},
          {"claim/device-pool-incomplete", "", plain + half_a_pool + claims(1)},
          {"claim/missing-object", "", plain + yaml::gpu_slice("a", 1) + claimer},
          {"claim/insufficient-gpus", "stop-pod", plain + yaml::gpu_slice("a", 1) + holder("a") + claims(1)},
          {"claim/fragmented", "stop-pod",
           plain + yaml::gpu_slice("a", 2) + yaml::gpu_slice("b", 2) + holder("a") + holder("b") + claims(2)},
          {"claim/largest-node", "", plain + yaml::gpu_slice("a", 2) + claims(3)}};
}

std::vector<Case> cases_before_the_scheduler() {
  const std::string a = yaml::node("a");
  const auto queued = [&](const std::string& limits = gpus(1), const std::string& queue = "main") {
    return a + yaml::job("waiter", 2,
                         {.limits = limits, .metadata = "labels: {kueue.x-k8s.io/queue-name: " + queue + "}"},
                         "suspend: true");
  };
  const auto kueue = [](const std::string& kind, const std::string& metadata, const std::string& body) {
    return yaml::object("kueue.x-k8s.io/v1beta2", kind, metadata, body);
  };
  const auto record = [&](const std::string& body) {
    return kueue("Workload", "name: w, namespace: ml, ownerReferences: [{kind: Job, name: waiter, controller: true}]",
                 body);
  };
  const auto other_waiting = kueue("Workload", "name: x, namespace: ml", "spec: {queueName: main}") +
                             kueue("Workload", "name: y, namespace: ml", "spec: {queueName: main}");
  const auto quota = [](const std::string& hard) {
    return yaml::object("v1", "ResourceQuota", "name: q, namespace: ml", "spec: {hard: {" + hard + "}}");
  };
  const auto pool = [](const std::string& spec) {
    return yaml::node("a", {"", ""}) + waiter() +
           yaml::object("karpenter.sh/v1", "NodePool", "name: more", "spec: {" + spec + "}");
  };
  const std::string queues = yaml::kueue_queues(4, 0);
  return {
      {"controller/suspended", "resume", a + yaml::job("waiter", 1, {}, "suspend: true")},
      {"kueue/kueue-quota-exceeded", "raise-queue-quota", yaml::kueue_queues(4, 3) + queued()},
      {"kueue/kueue-resource-not-listed", "", queues + queued("nvidia.com/mig-1g.10gb: 1")},
      {"kueue/kueue-no-flavor", "",
       queues + kueue("ResourceFlavor", "name: any", "spec: {nodeTaints: [{key: spot, effect: NoSchedule}]}") +
           queued()},
      {"kueue/kueue-behind-others", "",
       yaml::kueue_queues(4, 0, "queueingStrategy: StrictFIFO") + other_waiting + queued()},
      {"kueue/kueue-queue-missing", "", queues + queued(gpus(1), "typo")},
      {"kueue/kueue-queue-stopped", "", yaml::kueue_queues(4, 0, "stopPolicy: Hold") + queued()},
      {"kueue/kueue-queue-inactive", "",
       queues +
           kueue("ClusterQueue", "name: team",
                 "spec: {}, status: {conditions: [{type: Active, status: 'False', message: no check}]}") +
           queued()},
      {"kueue/kueue-namespace-not-admitted", "", yaml::kueue_queues(4, 0, "namespaceSelector: null") + queued()},
      {"kueue/kueue-admission-checks", "",
       queues + record("status: {conditions: [{type: QuotaReserved, status: 'True'}]}") + queued()},
      {"kueue/kueue-deactivated", "", queues + record("spec: {active: false}") + queued()},
      {"kueue/kueue-not-admitted", "", queues + queued()},
      {"kueue/kueue-unknown", "", queued(), "ClusterQueue"},
      {"admission/limit-range", "",
       a +
           yaml::object("v1", "LimitRange", "name: r, namespace: ml",
                        "spec: {limits: [{type: Container, max: {cpu: 2}}]}") +
           yaml::job("waiter", 1, {.limits = gpus(1) + ", cpu: 4"})},
      {"admission/invalid-pod", "",
       a + yaml::job("waiter", 1, {.limits = gpus(1) + ", cpu: 4", .spec = "resources: {limits: {cpu: 2}}"})},
      {"admission/namespace-policy", "",
       a +
           yaml::object("v1", "Namespace",
                        "name: ml, annotations: {scheduler.alpha.kubernetes.io/node-selector: team=red}", "spec: {}") +
           yaml::job("waiter", 1, {.spec = "nodeSelector: {team: blue}"})},
      {"admission/runtime-class-conflict", "",
       a +
           yaml::object("node.k8s.io/v1", "RuntimeClass", "name: kata",
                        "handler: kata, scheduling: {nodeSelector: {sandbox: kata}}") +
           yaml::job("waiter", 1, {.spec = "runtimeClassName: kata, nodeSelector: {sandbox: gvisor}"})},
      {"admission/missing-object", "", a + yaml::job("waiter", 1, {.spec = "priorityClassName: urgent"})},
      {"quota/quota-exceeded", "raise-quota", a + quota("requests.nvidia.com/gpu: 1") + yaml::job("waiter", 2)},
      {"quota/quota-needs-request", "", a + quota("limits.memory: 1Ti") + yaml::job("waiter", 1)},
      {"autoscaler/scale-up-possible", "", pool("template: {}")},
      {"autoscaler/scale-up-impossible", "", pool("limits: {nvidia.com/gpu: 0}")},
      {"autoscaler/scale-up-unknown", "", yaml::node("a", {"", ""}) + waiter(), "NodePool"}};
}

// Each is asked about at noon.
std::vector<Case> reported_cases() {
  const std::string a = yaml::node("a");
  const std::string since_ten = "creationTimestamp: '2026-01-01T10:00:00Z'";
  const auto with_container = [&](const std::string& status) {
    return a + waiter({.node = "a", .metadata = since_ten, .status = "containerStatuses: [{name: c, " + status + "}]"});
  };
  const auto told = [](const std::string& reason, const std::string& kind = "Pod") {
    return yaml::object("v1", "Event", "name: e, namespace: ml",
                        fmt::format("involvedObject: {{kind: {}, name: waiter}}, reason: {}", kind, reason));
  };
  const std::string no_gpus = yaml::node("a", {"", ""}) + waiter();
  return {{"controller/create-failed", "", a + yaml::job("waiter", 1) + told("FailedCreate", "Job")},
          {"scheduler/scheduler-silent", "", a + waiter({.metadata = since_ten})},
          {"scheduler/unschedulable", "",
           a + waiter({.status = "conditions: [{type: PodScheduled, status: 'False', message: full}]"}), "Node"},
          {"autoscaler/scale-up-under-way", "", no_gpus + told("TriggeredScaleUp")},
          {"autoscaler/scale-up-failed", "", no_gpus + told("FailedScaleUp")},
          {"autoscaler/scale-up-declined", "", no_gpus + told("NotTriggerScaleUp")},
          {"kubelet/image-pull", "", with_container("state: {waiting: {reason: ErrImagePull}}")},
          {"kubelet/cannot-start", "", with_container("state: {waiting: {reason: RunContainerError}}")},
          {"kubelet/crashing", "", with_container("state: {waiting: {reason: CrashLoopBackOff}}")},
          {"kubelet/out-of-memory", "", with_container("state: {terminated: {exitCode: 137, reason: OOMKilled}}")},
          {"kubelet/not-ready", "", with_container("ready: false, state: {running: {}}")},
          {"kubelet/setup-failed", "",
           with_container("state: {waiting: {reason: ContainerCreating}}") + told("FailedMount")},
          {"kubelet/node-not-ready", "",
           yaml::object("v1", "Node", "name: a", "status: {conditions: [{type: Ready, status: Unknown}]}") +
               waiter({.node = "a"})}};
}

std::vector<Case> gang_cases() {
  const std::string a = yaml::rack_node("a", "r1", 1);
  const yaml::PodFields member{.spec = "schedulerName: volcano", .metadata = yaml::in_volcano_group("g")};
  const yaml::PodFields of_kai{.spec = "schedulerName: kai-scheduler", .metadata = "annotations: {pod-group-name: g}"};
  const std::string alone = a + waiter(member) + yaml::volcano_group("g", "queue: q");
  return {
      {"scheduler/gang-incomplete", "", a + waiter(member) + yaml::volcano_group("g", "minMember: 2")},
      {"scheduler/queue-missing", "", alone + yaml::volcano_queue("default")},
      {"scheduler/queue-closed", "", alone + yaml::volcano_queue("q", "", "state: Closed")},
      {"scheduler/queue-limit", "raise-queue-quota", alone + yaml::volcano_queue("q", "capability: {" + gpus(0) + "}")},
      {"scheduler/no-topology-domain", "stop-pod",
       a + yaml::rack_node("b", "r2", 2) + yaml::pod("p", {"b"}) + waiter(of_kai) + yaml::pod("second", of_kai) +
           yaml::kai_group("g", "minMember: 2, topologyConstraint: {topology: t, requiredTopologyLevel: rack}")}};
}

TEST(Why, JudgesAGangOfUnlikePodsWholeAndQuotesItsScheduler) {
  const auto member = [](const std::string& name, int cards) {
    return yaml::pod(name, {"", gpus(cards), "schedulerName: volcano", yaml::in_volcano_group("g")});
  };
  const Snapshot cluster =
      yaml::snapshot(yaml::node("a") + yaml::pod("p", {"a"}) + member("head", 1) + member("worker", 3) +
                     yaml::volcano_group("g", "minMember: 2",
                                         "conditions: [{type: Unschedulable, status: 'True', message: 1/2 tasks}]"));
  const std::vector<Diagnosis> all = diagnose(cluster, objects::built_in_catalog(), {});
  ASSERT_EQ(all.size(), 1U);
  EXPECT_EQ(all[0].reported, "Volcano: 1/2 tasks");
  const Block& block = all[0].blocks.at(0);
  EXPECT_THAT(block.message, testing::HasSubstr("binds no pod until 2 pods"));
  EXPECT_EQ(block.fixes.at(0).pods, 2);
  EXPECT_FALSE(block.fixes[0].certain);
}

TEST(Why, NamesTheGangThatAFixWouldBreak) {
  const auto member = [](const std::string& name, const std::string& node) {
    return yaml::pod(name, {node, gpus(4), "schedulerName: volcano", yaml::in_volcano_group("g")});
  };
  const Snapshot cluster = yaml::snapshot(yaml::node("a") + yaml::node("b") + member("x", "a") + member("y", "b") +
                                          yaml::volcano_group("g", "minMember: 2") + waiter());
  EXPECT_THAT(diagnose(cluster, objects::built_in_catalog(), {}).at(0).blocks.at(0).fixes.at(0).steps.at(0).text,
              testing::HasSubstr("breaks the gang g and with it ml/y"));
}

TEST(Why, SeesAVolcanoJobThatHasNoPodsYet) {
  const Snapshot cluster = yaml::snapshot(
      yaml::node("a") +
      yaml::object(
          "batch.volcano.sh/v1alpha1", "Job", "name: j, namespace: ml",
          "spec: {tasks: [{name: w, replicas: 2, template: {spec: {containers: [{name: c, resources: {limits: {" +
              gpus(4) + "}}}]}}}]}") +
      yaml::volcano_group("j-1, ownerReferences: [{kind: Job, name: j}]", "minMember: 2", "phase: Pending"));
  EXPECT_EQ(diagnose(cluster, objects::built_in_catalog(), {}).at(0).blocks.at(0).code, "insufficient-gpus");
}

TEST(Why, NamesEveryDocumentedCauseAndItsFix) {
  std::set<std::string> built;
  for (const auto& cases :
       {scheduler_cases(), device_cases(), cases_before_the_scheduler(), reported_cases(), gang_cases()}) {
    for (const Case& one : cases) {
      SCOPED_TRACE(one.cause);
      Snapshot cluster = yaml::snapshot(one.objects);
      cluster.listed_kinds.insert({"PersistentVolumeClaim", "ResourceClaimTemplate", "ResourceClaim", "PriorityClass"});
      if (!one.unreadable_kind.empty()) cluster.refused_kinds[one.unreadable_kind] = "forbidden";
      if (one.unreadable_kind == "Node") cluster.only_namespace = "ml";
      cluster.taken_at = parse_time("2026-01-01T12:00:00Z");
      const std::vector<Block> blocks = diagnose(cluster, objects::built_in_catalog(), {.name = "waiter"}).at(0).blocks;
      ASSERT_FALSE(blocks.empty());
      EXPECT_EQ(fmt::format("{}/{}", to_string(blocks[0].layer), blocks[0].code), one.cause) << blocks[0].message;
      EXPECT_EQ(blocks[0].fixes.empty() ? "" : to_string(blocks[0].fixes[0].steps.at(0).action), one.fix);
      built.insert(one.cause);
    }
  }
  EXPECT_THAT(built, testing::ContainerEq(documented_causes()));
}

TEST(Why, AlikeWorkloadsShareAnAnswerButNeverStopTheirOwnPods) {
  const auto of_job = [](const std::string& job) {
    return "ownerReferences: [{kind: Job, name: " + job + ", controller: true}]";
  };
  const Snapshot cluster =
      yaml::snapshot(yaml::node("a") + yaml::pod("b-0", {.node = "a", .metadata = of_job("b")}) +
                     yaml::pod("large", {"a", gpus(3)}) + yaml::pod("a-0", {.metadata = of_job("a")}) +
                     yaml::pod("b-1", {.metadata = of_job("b")}) + yaml::pod("c-0", {.metadata = of_job("c")}));
  std::vector<std::string> stopped;
  for (const Diagnosis& diagnosis : diagnose(cluster, objects::built_in_catalog(), {}))
    stopped.push_back(diagnosis.blocks.at(0).fixes.at(0).steps.at(0).object.name);
  EXPECT_THAT(stopped, testing::ElementsAre("b-0", "large", "b-0"));
}

}  // namespace
}  // namespace gpupool::test
