#include <fmt/core.h>
#include <gmock/gmock.h>

#include "ask/problems.hpp"
#include "ask/why.hpp"
#include "cluster/instance_types.hpp"
#include "objects/catalog.hpp"
#include "support/cluster_text.hpp"
#include "support/scenario.hpp"

namespace gpupool::test {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

Usage fleet_usage(const std::string& text) { return usage_of(yaml::snapshot(text), objects::built_in_catalog()); }

std::string of_type(const std::string& type) { return "node.kubernetes.io/instance-type: " + type; }

Plan fleet_plan(const std::string& cluster, const std::string& manifests, const PlanOptions& options = {}) {
  return plan_of(cluster + yaml::object("v1", "PodList", "", "items: []"), manifests, options);
}

Block first_cause(const std::string& cluster) {
  return diagnose(yaml::snapshot(cluster), objects::built_in_catalog(), {}).at(0).blocks.at(0);
}

std::string needs_memory(const std::string& size) {
  return yaml::pod("llm", {.limits = "", .metadata = "annotations: {gpupool.dev/gpu-memory: " + size + "}"});
}

TEST(Machines, EachIsReadBackAsTheCardsThatItHas) {
  for (const Machine& machine : known_machines()) {
    SCOPED_TRACE(machine.name);
    const InstanceType type = instance_type_for(machine);
    for (const Labels& labels : {type.labels, Labels{{"node.kubernetes.io/instance-type", machine.name}}}) {
      const Node node{.labels = labels, .capacity = type.capacity, .allocatable = type.capacity};
      EXPECT_FALSE(is_machine_without_gpus(node));
      EXPECT_EQ(cards_of(node, objects::built_in_catalog()).count, machine.devices);
      const Unit unit = classify_unit(node, machine.card->resource, objects::built_in_catalog());
      EXPECT_EQ(unit.kind == UnitKind::whole, machine.parts == 1);
      EXPECT_EQ(unit.replicas, machine.parts);
      if (machine.card->memory) {
        EXPECT_LE(unit.memory.value().value * machine.parts, machine.card->memory->value * 107 / 100);
      }
    }
  }
}

TEST(Machines, AMemoryDemandIsJudgedByTheTypeOrIsUnknown) {
  const auto verdict = [](const std::string& type, int units, const std::string& size) {
    return fleet_plan(yaml::node("a", {of_type(type), fmt::format("nvidia.com/gpu: {}", units)}), needs_memory(size))
        .verdict;
  };
  EXPECT_EQ(verdict("g5.xlarge", 1, "20Gi"), Verdict::fits);
  EXPECT_EQ(verdict("g5.xlarge", 1, "70Gi"), Verdict::does_not_fit);
  EXPECT_EQ(verdict("g6f.2xlarge", 1, "5Gi"), Verdict::fits);
  EXPECT_EQ(verdict("g6f.2xlarge", 1, "8Gi"), Verdict::does_not_fit);
  EXPECT_EQ(verdict("k3s", 1, "20Gi"), Verdict::unknown);
  // Shared in a way that no label shows.
  EXPECT_EQ(verdict("g5.xlarge", 4, "20Gi"), Verdict::unknown);
  EXPECT_EQ(verdict("g5.xlarge", 4, "70Gi"), Verdict::does_not_fit);
}

TEST(Parts, VgpusAreNoPhysicalCardsAndAPodCanHaveSeveral) {
  const std::string vm =
      yaml::node("a", {"nvidia.com/gpu.product: GRID-A100-10C, nvidia.com/gpu.count: '2'", "nvidia.com/gpu: 2"});
  const Usage usage = fleet_usage(vm + yaml::pod("p", {.node = "a"}));
  EXPECT_EQ(std::tuple(usage.cards.total(), usage.cards.uncounted_nodes), std::tuple(0, 1));
  EXPECT_EQ(usage.nodes.at(0).rows.at(0).holders.at(0).cards, 0.25);
  const Plan plan = fleet_plan(vm, yaml::job("j", 1, {.limits = "nvidia.com/gpu: 2"}));
  EXPECT_EQ(plan.verdict, Verdict::fits);
  EXPECT_THAT(yaml::codes(plan.findings), Contains("not-a-whole-card"));
}

std::string pool_of_devices(const std::string& driver, const std::string& reach, const std::string& devices) {
  return yaml::object(
      "resource.k8s.io/v1", "ResourceSlice", "name: s",
      fmt::format("spec: {{driver: {}, {}, pool: {{name: a, generation: 1, resourceSliceCount: 1}}, devices: [{}]}}",
                  driver, reach, devices));
}

TEST(Parts, AmdPartitionsCountAsTheirCardsWhateverNamesTheParent) {
  for (const bool tells_parents_apart : {true, false}) {
    std::string devices = "{name: whole, attributes: {type: {string: amdgpu}, partitionProfile: {string: spx_nps1}}}";
    for (int i = 0; i < 8; ++i) {
      devices += fmt::format(
          ", {{name: p{}, attributes: {{type: {{string: amdgpu-partition}}, partitionProfile: {{string: qpx_nps1}}, "
          "deviceID: {{string: id{}}}}}}}",
          i, tells_parents_apart ? i / 4 : 0);
    }
    const Usage usage = fleet_usage(yaml::node("a", {"", ""}) + pool_of_devices("gpu.amd.com", "nodeName: a", devices));
    EXPECT_EQ(std::tuple(usage.cards.total(), usage.cards.shared, usage.cards.free), std::tuple(3, 2, 1));
    EXPECT_EQ(usage.nodes.at(0).rows.at(1).resource, "gpu.amd.com/qpx_nps1");
  }
}

TEST(SharedPools, AreListedOnceWithTheirHolders) {
  const Usage usage = fleet_usage(
      yaml::node("a", {.resources = "", .spec = "unschedulable: true"}) + yaml::node("b", {"", ""}) +
      pool_of_devices("gpu.nvidia.com", "allNodes: true", "{name: gpu-0}, {name: gpu-1}") +
      yaml::held_claim("p", "a", "gpu-0") +
      yaml::pod("p", {.node = "a", .limits = "", .spec = "resourceClaims: [{name: g, resourceClaimName: p}]"}));
  ASSERT_EQ(usage.nodes.size(), 1U);
  EXPECT_THAT(usage.nodes[0].reached_from, ElementsAre("b", "a"));
  EXPECT_EQ(usage.nodes[0].rows.at(0).holders.at(0).pod, "p");
  EXPECT_EQ(std::tuple(usage.cards.held, usage.cards.free, usage.cards.uncounted_nodes), std::tuple(1, 1, 0));
  EXPECT_EQ(usage.largest.at(0).node, "b");
}

std::string neuron_node(int devices, int cores_each) {
  return yaml::node(
      "a",
      {"", fmt::format("aws.amazon.com/neuron: {0}, aws.amazon.com/neurondevice: {0}, aws.amazon.com/neuroncore: {1}",
                       devices, devices * cores_each)});
}

TEST(Neuron, NoCoreIsCountedTwiceOrGivenOutTwiceUnderAnyMixOfNames) {
  const std::vector<std::string> resources{"aws.amazon.com/neuron", "aws.amazon.com/neurondevice",
                                           "aws.amazon.com/neuroncore"};
  for (int seed = 0; seed < case_count(120); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(static_cast<std::uint64_t>(seed));
    const int devices = dice.between(1, 6);
    const int each = dice.one_of<int>({2, 4});
    int cores = 0;
    const auto draw = [&] {
      const std::string resource = dice.one_of(resources);
      const int units = dice.between(1, 3);
      cores += units * (resource.ends_with("core") ? 1 : each);
      return fmt::format("{}: {}", resource, units);
    };
    std::string cluster = neuron_node(devices, each);
    for (int pod = dice.between(0, 2); pod > 0; --pod) cluster += yaml::pod(fmt::format("p{}", pod), {"a", draw()});
    const CardTally cards = fleet_usage(cluster).cards;
    const std::int64_t held = std::min((cores + each - 1) / each, devices);
    EXPECT_EQ(std::tuple(cards.total(), cards.held, cards.free), std::tuple(devices, held, devices - held));
    std::string jobs = yaml::job("j", 1, {.limits = draw()});
    if (dice.one_in(2)) jobs += yaml::job("k", 1, {.limits = draw()});
    EXPECT_EQ(fleet_plan(cluster, jobs).verdict, cores <= devices * each ? Verdict::fits : Verdict::does_not_fit);
  }
}

TEST(Neuron, TheFixStopsWhoHoldsTheDeviceUnderAnotherName) {
  const Block block = first_cause(neuron_node(2, 2) + yaml::pod("cores", {"a", "aws.amazon.com/neuroncore: 2"}) +
                                  yaml::pod("more", {"a", "aws.amazon.com/neuroncore: 2"}) +
                                  yaml::pod("waiter", {.limits = "aws.amazon.com/neuron: 1"}));
  EXPECT_EQ(block.code, "insufficient-gpus");
  EXPECT_EQ(block.fixes.at(0).steps.size(), 1U);
}

TEST(Accelerators, KeepTheirLimitInSharedModeAndServeNoGpuPod) {
  const std::string tpus = yaml::node("a", {"", "google.com/tpu: 4"});
  const PlanOptions shared{.mode = GpuMode::shared};
  EXPECT_EQ(fleet_plan(tpus, yaml::job("j", 1, {.limits = "google.com/tpu: 4"}), shared).workloads.at(0).resource,
            "google.com/tpu");
  EXPECT_EQ(fleet_plan(tpus, yaml::job("j", 2, {.limits = "google.com/tpu: 4"}), shared).verdict,
            Verdict::does_not_fit);
  EXPECT_EQ(fleet_plan(tpus, yaml::job("j", 1), shared).verdict, Verdict::does_not_fit);
}

TEST(UnknownDevices, AreNamedWhenHeldAndExplainedWhenAwaited) {
  const std::string cluster = yaml::node("a", {"", "example.com/npu: 1, rdma/hca: 9"}) +
                              yaml::pod("p", {"a", "example.com/npu: 1, rdma/hca: 1"}) +
                              yaml::pod("q", {.limits = "example.com/npu: 1"});
  const Usage usage = fleet_usage(cluster);
  ASSERT_THAT(yaml::codes(usage.findings), ElementsAre("unknown-device"));
  EXPECT_THAT(usage.findings[0].message, HasSubstr("1 example.com/npu on a"));
  EXPECT_EQ(first_cause(cluster).code, "insufficient-resource");
}

TEST(SilentNodes, WhyBlamesThePluginOnANodeWithoutLabels) {
  const std::string waiter = yaml::pod("waiter", {.spec = "tolerations: [{operator: Exists}]"});
  const auto plugin_on = [](const std::string& node, const std::string& status = {}) {
    return yaml::pod("nvidia-device-plugin-x", {.node = node, .limits = "", .status = status, .ns = "kube-system"});
  };
  const auto with_taint = [](const std::string& key) {
    return yaml::node("a", {.resources = "", .spec = "taints: [{effect: NoSchedule, key: " + key + "}]"});
  };
  const std::string cpu = yaml::node("b", {of_type("m6i.large"), ""});
  const std::tuple<std::string, const char*, const char*> examples[] = {
      {yaml::node("a", {of_type("g6e.2xlarge"), ""}), "device-plugin-missing", "a has GPUs and offers none"},
      {yaml::node("a", {of_type("g2.2xlarge"), ""}), "device-plugin-missing", "a offers no GPU, and may have some"},
      {with_taint("nvidia.com/gpu"), "device-plugin-missing", "no device plugin pod"},
      {with_taint("team") + cpu + plugin_on("b"), "device-plugin-missing", "its taint team:NoSchedule keeps off"},
      {yaml::node("a", {"", ""}) + plugin_on("a"), "device-plugin-failing", "reports no healthy device"},
      {yaml::node("a", {"", ""}) + plugin_on("a",
                                             "phase: Running, containerStatuses: [{name: c, ready: false, state: "
                                             "{waiting: {reason: CrashLoopBackOff}}}]"),
       "device-plugin-failing", "is not running"},
      {cpu + plugin_on("b"), "no-eligible-node", "no node with a GPU"},
      {yaml::node("a", {of_type("inf2.xlarge"), ""}), "no-eligible-node", "no node with a GPU"}};
  for (const auto& [cluster, code, words] : examples) {
    const Block block = first_cause(cluster + waiter);
    EXPECT_EQ(block.code, code) << cluster;
    EXPECT_THAT(block.message, HasSubstr(words));
    EXPECT_THAT(block.advice, Not(HasSubstr("Add a node")));
  }
}

std::vector<std::string> problems_in(const std::string& text) {
  const Snapshot cluster = yaml::snapshot(text);
  std::vector<std::string> lines;
  for (const Problem& problem :
       problems_of(cluster, usage_of(cluster, objects::built_in_catalog()), *parse_time("2026-01-02T00:00:00Z")).items)
    lines.push_back(problem.finding.code + " " + problem.finding.subject);
  return lines;
}

std::string with_driver(const std::string& name, const std::string& version, const std::string& more = {},
                        const std::string& spec = {}) {
  return yaml::node(name, {.labels = yaml::a100_labels(4) + ", nvidia.com/cuda.driver-version.full: " + version + more,
                           .spec = spec});
}

TEST(Problems, AHealthyFleetHasNone) {
  EXPECT_THAT(problems_in(with_driver("a", "580.1.2", ", nvidia.com/gpu-driver-upgrade-state: upgrade-done") +
                          with_driver("b", "580.1.2") + yaml::pod("runs", {.node = "a"}) +
                          yaml::pod("starts", {.node = "a",
                                               .metadata = "creationTimestamp: '2026-01-01T23:58:00Z'",
                                               .status = "phase: Pending"})),
              IsEmpty());
}

TEST(Problems, ComeByKindAndThenByAge) {
  const auto made = [](const std::string& time) { return "creationTimestamp: '2026-01-01T" + time + ":00Z'"; };
  EXPECT_THAT(
      problems_in(
          with_driver("a", "580.1.2", ", nvidia.com/gpu-driver-upgrade-state: upgrade-failed", "unschedulable: true") +
          with_driver("b", "570.9.9") + with_driver("c", "580.1.2", "", "unschedulable: true") +
          yaml::node("d", {yaml::a100_labels(4), "nvidia.com/gpu: 4", "nvidia.com/gpu: 3"}) +
          yaml::pod("crashes", {.node = "b",
                                .metadata = made("01:00"),
                                .status = "phase: Running, containerStatuses: [{name: c, ready: false, state: "
                                          "{waiting: {reason: CrashLoopBackOff}}}]"}) +
          yaml::pod("starts", {.node = "b", .metadata = made("02:00"), .status = "phase: Pending"}) +
          yaml::pod("a-short", {.metadata = made("22:00")}) + yaml::pod("z-long", {.metadata = made("03:00")})),
      ElementsAre("devices-unhealthy d", "driver-upgrade-failed a", "odd-driver-version b", "crashing ml/crashes",
                  "holder-not-started ml/starts", "cordoned c", "waiting ml/z-long", "waiting ml/a-short"));
}

}  // namespace
}  // namespace gpupool::test
