#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "objects/workloads.hpp"
#include "support/program.hpp"
#include "support/refusal.hpp"

namespace gpupool::objects {
namespace {

using testing::HasSubstr;

Workloads workloads_in(const std::string& text, const std::vector<std::string>& kind_files = {}) {
  return decode_workloads({doc::parse(text, "f")}, {.kind_files = kind_files});
}
GpuDemand gpu_in(const std::string& text) { return workloads_in(text).demands.at(0).gpu; }
std::string workload_refusal(const std::string& text) {
  return test::refusal_of([&] { return workloads_in(text); });
}

std::string deployment_with(const std::string& resources, const std::string& annotations = {},
                            const std::string& spec = {}) {
  return "---\napiVersion: apps/v1\nkind: Deployment\nmetadata: {name: d, annotations: {" + annotations +
         "}}\nspec:\n  " + spec + "\n  template: {spec: {containers: [{name: c, resources: {" + resources + "}}]}}\n";
}
std::string flow_with(const std::string& component) {
  return "apiVersion: gpupool.dev/v1\nkind: Flow\nmetadata: {name: f}\nspec:\n  components:\n  - {name: c, " +
         component + "}\n";
}
const std::string one_card = "limits: {nvidia.com/gpu: 1}";

TEST(Kinds, EachMakesThePodsThatItsControllerWould) {
  const Workloads read = read_workloads({.paths = {test::source_path("tests/fixtures/workloads/every-kind.yaml")}});
  std::vector<std::string> on_gpus;
  for (const Demand& demand : read.demands) {
    if (std::holds_alternative<NoGpu>(demand.gpu)) continue;
    on_gpus.push_back(fmt::format("{} {}{}", display_name(demand), demand.replicas,
                                  demand.max_replicas ? fmt::format("-{}", *demand.max_replicas) : ""));
  }
  EXPECT_EQ(on_gpus, (std::vector<std::string>{"deployment 5",
                                               "pod 1",
                                               "rc 1",
                                               "rs 2",
                                               "sts 3",
                                               "ds 1",
                                               "job 3",
                                               "cron 1",
                                               "ray/worker/big 4-10",
                                               "rayjob/worker/big 4-10",
                                               "rayservice/worker/big 4-10",
                                               "lws/worker 6",
                                               "lws-alike 8",
                                               "jobset/train 6",
                                               "torch/master 1",
                                               "torch/worker 3",
                                               "tf/worker 2",
                                               "mpi/worker 4",
                                               "notebook 1",
                                               "stopped 0",
                                               "kserve/predictor 1-4",
                                               "rollout 2",
                                               "knative 2-6"}));
  EXPECT_TRUE(read.unmodelled.empty());
  EXPECT_EQ(read.demands[0].rolling_update, (RollingUpdate{.max_surge = 2, .max_unavailable = 1}));
}

TEST(Kinds, ExclusiveTopologyOnOneJobOfASetIsNotModelled) {
  const auto doubts_with = [](const std::string& annotations) {
    const std::string job = "spec: {template: {spec: {containers: [{name: c}]}}}";
    return workloads_in(
               "{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {name: s}, spec: {replicatedJobs: "
               "[{name: a, template: {" +
               job + "}}, {name: b, template: {" + job + ", metadata: {annotations: {" + annotations + "}}}}]}}")
        .unmodelled.size();
  };
  EXPECT_EQ(doubts_with(""), 0U);
  EXPECT_EQ(doubts_with("alpha.jobset.sigs.k8s.io/node-selector: 'true'"), 1U);
}

TEST(Kinds, AnUnknownOneThatMentionsAGpuIsUnmodelledUntilAFileDescribesIt) {
  const std::string head = "apiVersion: example.com/v1\nkind: Trainer\nmetadata: {name: t}\nspec: ";
  const std::string tasks =
      head + "{tasks: [{name: w, replicas: 3, template: {spec: {containers: [{resources: {" + one_card + "}}]}}}]}";
  for (const std::string& text :
       {tasks, head + "{gpu: {name: amd.com/gpu}}", head + R"({patch: '{"nvidia.com/gpu":1}'})"}) {
    EXPECT_EQ(workloads_in(text).unmodelled.size(), 1U) << text;
  }
  const Workloads known = workloads_in(tasks, {test::source_path("tests/fixtures/formats/workload-kinds-v1.yaml")});
  EXPECT_TRUE(known.unmodelled.empty());
  EXPECT_EQ(known.demands.at(0).replicas, 3);
}

TEST(Manifests, AGpuWhereNoDemandIsReadIsNeverZero) {
  EXPECT_EQ(workloads_in(deployment_with("", "", "limits: {nvidia.com/gpu: 1}")).unmodelled.size(), 1U);
  EXPECT_EQ(workloads_in(deployment_with("limits: {nvidia.com/gpu: 1, amd.com/gpu: 1}")).unmodelled.size(), 1U);
  EXPECT_THAT(workload_refusal(deployment_with("limit: {nvidia.com/gpu: 1}")), HasSubstr("Did you mean 'limits'?"));
}

TEST(Manifests, QuantitiesAndSizesReadAsPeopleTypeThem) {
  for (const std::string count : {"3", "'3'", "3000m", "3.0", "0.003k"}) {
    EXPECT_EQ(gpu_in(deployment_with("limits: {nvidia.com/gpu: " + count + "}")),
              GpuDemand(WholeDevices{3, "nvidia.com/gpu"}));
  }
  for (const std::string size : {"10Gi", "10 GiB", "10gi", "10240Mi", "'10737418240'"}) {
    EXPECT_EQ(gpu_in(deployment_with(one_card, "gpupool.dev/gpu-memory: " + size)), GpuDemand(GpuMemory{{10240}}))
        << size;
  }
  EXPECT_EQ(gpu_in(deployment_with("", "gpupool.dev/gpu-memory: 10GB")), GpuDemand(GpuMemory{{9537}}));
  EXPECT_EQ(gpu_in(deployment_with("limits: {nvidia.com/gpu: 0}")), GpuDemand(NoGpu{}));
}

TEST(Manifests, BadInputNamesItsLineAndCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {deployment_with("limits: {nvidia.com/gpu: -1}"),
       "f:7: spec.template.spec.containers[0].resources.limits.nvidia.com/gpu is negative"},
      {deployment_with("limits: {nvidia.com/gpu: 0.5}"), "not a whole number"},
      {deployment_with("limits: {nvidia.com/gpu: 99999999999999999999}"), "too large"},
      {deployment_with("limits: {nvidia.com/gpu: '{{ .Values.gpus }}'}"), "Helm template"},
      {deployment_with(one_card + ", requests: {nvidia.com/gpu: 2}"), "differs from its limit"},
      {deployment_with("requests: {nvidia.com/gpu: 1}"), "has no limit"},
      {deployment_with("limits: {nvidia.com/gpu: 2}", "gpupool.dev/gpu-memory: 1Gi"),
       "f:4: Deployment default/d asks for both"},
      {deployment_with("", "gpupool.dev/gpu-memory: 10"), "has no unit"},
      {deployment_with("", "gpupool.dev/gpu-memroy: 1Gi"), "Did you mean 'gpupool.dev/gpu-memory'?"},
      {deployment_with("", "gpupool.io/gpu-memory: 1Gi"), "Did you mean 'gpupool.dev/gpu-memory'?"},
      {deployment_with("", "", "replicas: -2"), "f:6: spec.replicas is negative"},
      {deployment_with("", "", "replicas: 2000000"), "past the limit"},
      {deployment_with("") + deployment_with(""), "given twice; the first is at f:2"},
      {"apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: d}\n", "has no containers"},
      {"NAME   READY\nweb    1/1\n", "is a table"},
      {"{apiVersion: v1, kind: List, items: []}", "is empty"}};
  for (const auto& [text, cause] : cases) EXPECT_THAT(workload_refusal(text), HasSubstr(cause));
}

TEST(Manifests, AnAutoscalerInTheInputSetsBothEnds) {
  const Demand demand = workloads_in(deployment_with(one_card) + R"(---
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: h},
 spec: {scaleTargetRef: {kind: Deployment, name: d}, minReplicas: 2, maxReplicas: 7}})")
                            .demands.at(0);
  EXPECT_EQ(demand.replicas, 2);
  EXPECT_EQ(demand.max_replicas, 7);
}

TEST(Manifests, APodIsNotCountedBesideItsOwner) {
  EXPECT_THAT(workloads_in(deployment_with(one_card) + R"(---
{apiVersion: v1, kind: Pod, metadata: {name: p, ownerReferences: [{kind: Deployment, name: d, controller: true}]}})")
                  .demands,
              testing::SizeIs(1));
}

TEST(Flows, VersionOneStillReads) {
  const Workloads read = read_workloads({.paths = {test::source_path("tests/fixtures/formats/flow-v1.yaml")}});
  ASSERT_EQ(read.demands.size(), 3U);
  EXPECT_EQ(read.demands[0].workload, (ObjectRef{"Deployment", "video", "detector"}));
  EXPECT_EQ(read.demands[0].gpu, GpuDemand(GpuMemory{{10240}}));
  EXPECT_EQ(requests_of(read.demands[0].pod), (Resources{{"cpu", 500}, {"memory", std::int64_t{2} << 30}}));
  EXPECT_EQ(read.demands[1].gpu, GpuDemand(WholeDevices{2}));
  EXPECT_EQ(read.flows[0].components[1].image, "example.com/captioner:1-cuda");
  EXPECT_EQ(read.flows[0].components[1].fallback, Component::Fallback::none);
  EXPECT_EQ(read.demands[2].gpu, GpuDemand(NoGpu{}));
}

TEST(Flows, ACountOrASizeReplacesBothOfTheDescriptors) {
  const test::Scratch scratch;
  const auto from = [&](const std::string& spec, const std::string& more) {
    return gpu_in(flow_with("descriptor: " + scratch.write("component.yaml", "kind: Component\nspec: " + spec) + more));
  };
  EXPECT_EQ(from("{resources: {gpu: {count: 2}}}", ", gpu: {memoryGiB: 0.5}"), GpuDemand(GpuMemory{{512}}));
  EXPECT_EQ(from("{resources: {gpu: {memoryGiB: 10}}}", ", gpu: {count: 1}"), GpuDemand(WholeDevices{1}));
  EXPECT_EQ(from("{resources: {gpu: {memoryGiB: 10}}}", ", gpu: {}"), GpuDemand(GpuMemory{{10240}}));
  EXPECT_EQ(from("{resources: {gpu: {count: 2}}}", ", gpu: none"), GpuDemand(NoGpu{}));
  EXPECT_EQ(from("{device: [gpu]}", ""), GpuDemand(WholeDevices{1}));
  EXPECT_EQ(from("{device: [cpu, gpu]}", ""), GpuDemand(NoGpu{}));
  EXPECT_EQ(gpu_in(flow_with("gpu: {}")), GpuDemand(WholeDevices{1}));
  EXPECT_EQ(gpu_in(flow_with("image: a")), GpuDemand(NoGpu{}));
}

TEST(Flows, NoKeyIsIgnored) {
  EXPECT_THAT(workload_refusal(flow_with("replica: 2")),
              HasSubstr("f:6: spec.components[0].replica is not a known key | Did you mean 'replicas'?"));
  EXPECT_THAT(workload_refusal(flow_with("gpu: {memoryGB: 2}")), HasSubstr("Did you mean 'memoryGiB'?"));
  EXPECT_THAT(workload_refusal(flow_with("gpu: {count: 2, memoryGiB: 2}")), HasSubstr("asks for both"));
  EXPECT_THAT(workload_refusal(flow_with("gpu: {count: 0}")), HasSubstr("gpu: none"));
  EXPECT_THAT(workload_refusal(flow_with("descriptor: nowhere.yaml")), HasSubstr("f:6: "));
  EXPECT_THAT(workload_refusal("{apiVersion: videoflow.io/v1, kind: component}"),
              HasSubstr("Did you mean 'Component'?"));
  EXPECT_THAT(workload_refusal("{apiVersion: gpupool.dev/v2, kind: Flow}"), HasSubstr("Upgrade gpupool"));
}

}  // namespace
}  // namespace gpupool::objects
