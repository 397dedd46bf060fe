// With kube-state-metrics too.
#include "planted.hpp"
#include "support/cluster_text.hpp"

namespace gpupool::test {
namespace {

using WithRecords = Planted;

const History unnamed_shares("unnamed-shares", [](Planter& p) {
  p.card({.time = hours_of(0, 20)});
  p.card({.time = hours_of(20, 24), .load = 0});
  p.allocatable("n", "nvidia_com_gpu_shared", 4);
  p.limit("red/a", "n", "nvidia_com_gpu_shared", 1);
  p.limit("blue/b", "n", "nvidia_com_gpu_shared", 1, {90, 450});
  p.limit("blue/b", "n", "nvidia_com_gpu_shared", 1, {90, 450}, {{"container", "second"}});
  p.limit("green/done", "n", "nvidia_com_gpu_shared", 1, hours_of(8, 24));
  p.of_pod("kube_pod_status_phase", "green/done", {{"phase", "Succeeded"}}, {480, 630}, 0);
  p.of_pod("kube_pod_status_phase", "green/done", {{"phase", "Succeeded"}}, {630, 1440});
  p.limit("green/waiting", "", "nvidia_com_gpu_shared", 1);
  p.limit("red/a", "n", "cpu", 4);
});

TEST_F(WithRecords, SharersThatTheExporterDoesNotNameAreChargedByTheirLimitsUntilTheyFinish) {
  const auto json = bill(unnamed_shares);
  EXPECT_EQ(figures_of(json), (Figures{{"red", 6}, {"blue", 3}, {"green", 0.625}, {"unallocated", 14.375}}));
  EXPECT_EQ(figures_of(json, "idleGpuHours"), (Figures{{"red", 1}}));
  EXPECT_THAT(codes_of(json), ::testing::IsEmpty());
}

const History reconfigured("reconfigured", [](Planter& p) {
  p.card({.holder = "red/a", .time = hours_of(0, 8)});
  p.card({.holder = "blue/b", .time = hours_of(8, 24)});
  p.allocatable("n", "nvidia_com_gpu", 1, hours_of(0, 8));
  p.allocatable("n", "nvidia_com_gpu", 4, hours_of(8, 24));
  p.limit("red/a", "n", "nvidia_com_gpu", 1, hours_of(0, 8));
  p.limit("blue/b", "n", "nvidia_com_gpu", 1, hours_of(8, 24));
  p.limit("green/c", "n", "nvidia_com_gpu", 2, hours_of(12, 24));
});

TEST_F(WithRecords, AUnitIsWhatItWasAtTheTimeWhateverTheNodeIsToday) {
  const Figures expected{{"red", 8}, {"blue", 4}, {"green", 6}, {"unallocated", 6}};
  EXPECT_EQ(figures_of(bill(reconfigured)), expected);
  const std::string shared = yaml::node("n", {yaml::a100_labels(1) + ", nvidia.com/gpu.replicas: '4'"});
  const std::string whole = yaml::node("n", {yaml::a100_labels(1), "nvidia.com/gpu: 1"});
  for (const std::string& node : {shared, whole})
    EXPECT_EQ(figures_of(bill(reconfigured, {snapshot(node), "--assume-idle"})), expected);
}

const History autoscaled("autoscaled", [](Planter& p) {
  p.card({.node = "steady", .load = 0});
  p.allocatable("steady", "nvidia_com_gpu", 1);
  for (const Minutes time : {hours_of(2, 6), hours_of(12, 20)}) {
    p.allocatable("n", "nvidia_com_gpu", 2, time);
    p.series("kube_node_labels", {{"node", "n"}, {"label_node_kubernetes_io_instance_type", "two.a100"}}, time);
    p.limit("red/a", "n", "nvidia_com_gpu", 1, time, {{"uid", std::to_string(time.from)}});
  }
  // The exporter is down from 14 to 17.
  for (const Minutes time : {hours_of(2, 6), hours_of(12, 14), hours_of(17, 20)}) {
    p.card({.holder = "red/a", .time = time, .load = 0});
    p.card({.index = 1, .time = time, .load = 0});
  }
  p.allocatable("amd", "amd_com_gpu", 2, hours_of(0, 10));
  p.limit("blue/b", "amd", "amd_com_gpu", 1, hours_of(0, 5));
});

TEST_F(WithRecords, NodesThatAreGoneCountWhileTheyWereThereAndAHolderIsChargedThroughTheExportersHole) {
  const auto json = bill(autoscaled, {prices("instanceTypes: {two.a100: 10}")});
  EXPECT_EQ(figures_of(json), (Figures{{"red", 12}, {"blue", 5}, {"unallocated", 24 + 9}, {"noData", 3 + 15}}));
  EXPECT_EQ(figures_of(json, "idleGpuHours"), (Figures{{"red", 9}}));
  EXPECT_EQ(figures_of(json, "unmeasuredGpuHours"), (Figures{{"red", 3}, {"blue", 5}}));
  EXPECT_EQ(figures_of(json, "cost"), (Figures{{"red", 60}, {"unallocated", 45}, {"noData", 15}}));
}

const History unmapped("unmapped", [](Planter& p) {
  p.card({.slice = "1 3g.40gb"});
  p.card({.slice = "7 1g.10gb"});
  p.allocatable("n", "nvidia_com_mig_3g_40gb", 1);
  p.allocatable("n", "nvidia_com_mig_1g_10gb", 1);
  const auto aside = [](const char* ns, const char* pod) {
    return Labels{{"exported_namespace", ns}, {"exported_pod", pod}};
  };
  p.limit("monitoring/state", "n", "nvidia_com_mig_3g_40gb", 1, hours_of(0, 14), aside("red", "a"));
  p.limit("monitoring/state", "n", "nvidia_com_mig_1g_10gb", 1, hours_of(0, 21), aside("blue", "b"));
  Labels labelled = aside("red", "a");
  labelled["label_team"] = "search";
  p.of_pod("kube_pod_labels", "monitoring/state", labelled, hours_of(0, 14));
});

TEST_F(WithRecords, SlicesAreChargedByTheirLimitsWhereTheExporterNamesNobody) {
  EXPECT_EQ(figures_of(bill(unmapped)), (Figures{{"red", 6}, {"blue", 3}, {"unallocated", 15}}));
  EXPECT_EQ(figures_of(bill(unmapped, {"--by", "label=team"})),
            (Figures{{"search", 6}, {"(none)", 3}, {"unallocated", 15}}));
}

const History layered("layered", [](Planter& p) {
  p.card({.holder = "ml/live", .model = "Tesla T4"});
  p.allocatable("n", "nvidia_com_gpu", 10);
  p.limit("ml/live", "n", "nvidia_com_gpu", 1);
  p.limit("ml/live", "n", "nvidia_com_gpumem", 4000);
  p.limit("lab/gone", "n", "nvidia_com_gpu", 1, hours_of(0, 10));
  p.limit("lab/gone", "n", "nvidia_com_gpumem_percentage", 50, hours_of(0, 10));
});

TEST_F(WithRecords, UnderHamiAPodIsChargedItsPartOfTheMemoryAlsoOnceItIsGone) {
  const std::string cluster =
      yaml::node(
          "n",
          {.resources = "nvidia.com/gpu: 10",
           .annotations = "hami.io/node-nvidia-register: 'GPU-n-0,10,16000,100,NVIDIA-Tesla T4,0,true,0,hami-core:'"}) +
      yaml::pod("live", {"n", "nvidia.com/gpu: 1, nvidia.com/gpumem: 4000", "",
                         "annotations: {hami.io/vgpu-devices-allocated: 'GPU-n-0,NVIDIA,4000,0:;'}"});
  EXPECT_EQ(figures_of(bill(layered, {snapshot(cluster)})), (Figures{{"ml", 6}, {"lab", 5}, {"unallocated", 13}}));
}

const History labelled("labelled", [](Planter& p) {
  const auto owner = [](const char* kind, const char* name) {
    return Labels{{"owner_kind", kind}, {"owner_name", name}, {"owner_is_controller", "true"}};
  };
  const auto owned = [&](const char* metric, const char* label, const char* child, Labels labels) {
    labels.insert({{"namespace", "ml"}, {label, child}});
    p.series(metric, labels, hours_of(0, 9));
  };
  p.card({.holder = "ml/old", .time = hours_of(0, 5)});
  p.of_pod("kube_pod_labels", "ml/old", {{"label_cost_center", "red"}}, hours_of(0, 5));
  p.of_pod("kube_pod_owner", "ml/old", owner("ReplicaSet", "first"), hours_of(0, 5));
  owned("kube_replicaset_owner", "replicaset", "first", owner("Deployment", "api"));
  p.card({.holder = "ml/nightly", .time = hours_of(5, 9)});
  p.of_pod("kube_pod_owner", "ml/nightly", owner("Job", "run"), hours_of(5, 9));
  owned("kube_job_owner", "job_name", "run", owner("CronJob", "report"));
  p.card({.holder = "ml/moved", .time = hours_of(9, 24)});
  p.of_pod("kube_pod_labels", "ml/moved", {{"label_cost_center", "red"}}, hours_of(9, 10));
  p.of_pod("kube_pod_labels", "ml/moved", {{"label_cost_center", "blue"}}, hours_of(10, 24));
  p.series("kube_namespace_labels", {{"namespace", "ml"}, {"label_cost_center", "green"}}, hours_of(0, 8));
  p.series("kube_namespace_labels", {{"namespace", "ml"}, {"label_cost_center", "grey"}}, hours_of(8, 24));
});

TEST_F(WithRecords, DeletedPodsKeepTheirOwnersAndTheLabelsThatTheyHadAtTheTime) {
  EXPECT_EQ(figures_of(bill(labelled, {"--by", "label=costCenter"})),
            (Figures{{"red", 6}, {"blue", 14}, {"green", 3}, {"grey", 1}}));
  const auto json = bill(labelled, {"--by", "workload"});
  EXPECT_EQ(figures_of(json), (Figures{{"ml/api", 5}, {"ml/report", 4}, {"ml/moved", 15}}));
  EXPECT_EQ(json["rows"][1]["kind"], "Deployment");
}

}  // namespace
}  // namespace gpupool::test
