// With DCGM's series alone.
#include "planted.hpp"
#include "support/cluster_text.hpp"

namespace gpupool::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using FromTheExporter = Planted;

const History handed_over("handed-over", [](Planter& p) {
  p.card({.holder = "red/a", .time = {0, 375}});
  p.card({.time = {375, 381}, .load = 0});
  p.card({.holder = "blue/b", .time = {381, 390}});
  p.card({.holder = "green/c", .time = {390, 855}});
  p.card({.holder = "green/c", .time = {855, 1440}, .load = 0});
  p.card({.index = 1, .load = 0});
  p.card({.index = 2, .holder = "blue/no-load", .load = std::nullopt});
});

TEST_F(FromTheExporter, ACardThatIsHandedOnIsChargedToEachHolderToTheMinute) {
  const auto json = bill(handed_over);
  EXPECT_EQ(figures_of(json), (Figures{{"red", 6.25}, {"blue", 24.15}, {"green", 17.5}, {"unallocated", 24.1}}));
  EXPECT_EQ(figures_of(json, "idleGpuHours"), (Figures{{"green", 9.75}}));
  EXPECT_EQ(figures_of(json, "unmeasuredGpuHours"), (Figures{{"blue", 24}}));
  EXPECT_THAT(codes_of(json), IsEmpty());
  for (const char* word : {"\"cost\"", "idleCost", "currency"}) EXPECT_EQ(json.dump().find(word), std::string::npos);
}

TEST_F(FromTheExporter, AWindowOfNoWholeNumberOfHoursHoldsNothingFromBeforeIt) {
  const auto json = bill(handed_over, {"--window", "1080m"});
  EXPECT_EQ(figures_of(json), (Figures{{"red", 0.25}, {"blue", 18.15}, {"green", 17.5}, {"unallocated", 18.1}}));
  EXPECT_EQ(figures_of(bill(handed_over, {"--window", "1071m"})),
            (Figures{{"red", 0.1}, {"blue", 18}, {"green", 17.5}, {"unallocated", 17.95}}));
  EXPECT_EQ(figures_of(bill(handed_over, {"--window", "30m"}), "idleGpuHours"), (Figures{{"green", 0.5}}));
}

TEST_F(FromTheExporter, TimeBeforeTheFirstSampleOfAllIsWithoutData) {
  EXPECT_EQ(bill(handed_over, {"--window", "48h"})["noData"]["gpuHours"], 72);
  EXPECT_EQ(bill(handed_over, {"--window", "100d"})["total"]["gpuHours"], 72);
}

const History sliced("sliced", [](Planter& p) {
  p.card({.holder = "red/whole", .time = hours_of(0, 10)});
  p.card({.holder = "red/a", .time = hours_of(10, 24), .slice = "1 3g.40gb"});
  p.card({.holder = "blue/b", .time = hours_of(10, 17), .load = 0, .slice = "7 1g.10gb"});
  p.card({.time = hours_of(17, 24), .load = 0, .slice = "7 1g.10gb"});
  p.card({.holder = "green/c", .time = hours_of(10, 24), .load = std::nullopt, .slice = "8 1g.20gb"});
  p.card({.node = "m", .holder = "blue/d", .slice = "1 2g.12gb", .model = "NVIDIA A30"});
});

TEST_F(FromTheExporter, ASliceIsChargedItsComputeAndWhatIsNotCutIsUnallocated) {
  const auto json = bill(sliced, {prices("models: {NVIDIA-A100-SXM4-80GB: 7, NVIDIA-A30: 1}")});
  EXPECT_EQ(figures_of(json), (Figures{{"red", 16}, {"blue", 13}, {"green", 2}, {"unallocated", 17}}));
  EXPECT_EQ(figures_of(json, "cost"), (Figures{{"red", 112}, {"blue", 19}, {"green", 14}, {"unallocated", 47}}));
  // GPU_UTIL reads 0 on every slice.
  EXPECT_EQ(figures_of(json, "idleGpuHours"), (Figures{{"blue", 1}}));
  EXPECT_EQ(figures_of(bill(sliced, {"--by", "model"})),
            (Figures{{"NVIDIA-A100-SXM4-80GB", 19}, {"NVIDIA-A30", 12}, {"unallocated", 17}}));
}

TEST_F(FromTheExporter, AModelWithoutAPriceHasNoMoneyFigure) {
  const auto json = bill(sliced, {"--by", "model", prices("models: {A30: 2}")});
  EXPECT_EQ(figures_of(json, "cost"), (Figures{{"NVIDIA-A30", 24}, {"unallocated", 24}}));
  EXPECT_FALSE(json["rows"][1].contains("cost"));
  EXPECT_EQ(json["total"]["unpricedGpuHours"], 24);
  EXPECT_EQ(json["shareOf"], "gpuHours");
  EXPECT_THAT(codes_of(json), ElementsAre("unpriced-nodes"));
}

const History time_sliced("time-sliced", [](Planter& p) {
  p.card({.holder = "red/a", .more = {{"vgpu", "0"}}});
  p.card({.holder = "blue/b", .time = {0, 750}, .more = {{"vgpu", "1"}}});
  p.card({.holder = "green/two", .time = hours_of(18, 24), .more = {{"vgpu", "2"}}});
  p.card({.holder = "green/two", .time = hours_of(18, 24), .more = {{"vgpu", "3"}}});
});

std::string node_of_four_shares() {
  return yaml::node(
      "n", {yaml::a100_labels(1) + ", nvidia.com/gpu.replicas: '4', nvidia.com/gpu.sharing-strategy: time-slicing"});
}

TEST_F(FromTheExporter, AShareIsChargedItsPartHoweverManyPodsRepeatTheCardsSeries) {
  EXPECT_EQ(figures_of(bill(time_sliced, {snapshot(node_of_four_shares())})),
            (Figures{{"red", 6}, {"blue", 3.125}, {"green", 3}, {"unallocated", 11.875}}));
}

TEST_F(FromTheExporter, WhereNothingSizesASharePodsSplitTheCardAndTheBillSaysSo) {
  const auto json = bill(time_sliced, {"--window", "6h"});
  EXPECT_EQ(figures_of(json), (Figures{{"red", 2}, {"green", 4}}));
  EXPECT_THAT(codes_of(json), ElementsAre("share-unknown"));
}

const History sharers_come_and_go("sharers-come-and-go", [](Planter& p) {
  p.card({.time = {0, 70}, .load = 0});
  p.card({.holder = "red/a", .time = {70, 100}});
  p.card({.time = {100, 130}, .load = 0});
  p.card({.holder = "red/b", .time = {130, 610}});
  p.card({.holder = "blue/c", .time = {150, 630}});
  p.card({.time = {630, 640}, .load = 0});
  p.card({.holder = "blue/d", .time = {640, 1420}});
  p.card({.time = {1420, 1440}, .load = 0});
});

TEST_F(FromTheExporter, TheTimeBetweenSharersIsUnallocated) {
  EXPECT_EQ(figures_of(bill(sharers_come_and_go, {snapshot(node_of_four_shares())})),
            (Figures{{"red", 2.125}, {"blue", 5.25}, {"unallocated", 16.625}}));
}

const History one_name("one-name", [](Planter& p) { p.card({.holder = "red/a"}); });

TEST_F(FromTheExporter, SharersThatItDoesNotNameAreChargedFromTheirCreation) {
  const std::string made = "creationTimestamp: '" + format_time(planted_end - std::chrono::hours(8)) + "'";
  const auto json = bill(one_name, {snapshot(node_of_four_shares() + yaml::pod("a", {.node = "n", .ns = "red"}) +
                                             yaml::pod("b", {"n", "nvidia.com/gpu: 2", "", made, "", "blue"}))});
  EXPECT_EQ(figures_of(json), (Figures{{"red", 6}, {"blue", 4}, {"unallocated", 14}}));
  EXPECT_THAT(codes_of(json), ElementsAre("holders-from-cluster"));
}

TEST_F(FromTheExporter, NodesAndCardsOfTheSnapshotThatHaveNoSeriesAreWithoutData) {
  const std::string daemon = "ownerReferences: [{kind: DaemonSet, name: d, controller: true}], creationTimestamp: '" +
                             format_time(planted_end - std::chrono::hours(5)) + "'";
  std::string cluster = yaml::pod("a", {.node = "n", .ns = "red"}) + yaml::pod("held", {"silent"}) +
                        yaml::pod("d", {"young", "cpu: 1", "", daemon});
  for (const char* name : {"n", "silent", "young"})
    cluster += yaml::node(name, {yaml::a100_labels(2), "nvidia.com/gpu: 2"});
  const auto json = bill(one_name, {snapshot(cluster), prices("nodes: {n: 4, silent: 2, young: 2}")});
  EXPECT_EQ(figures_of(json), (Figures{{"red", 24}, {"noData", 24 + 48 + 10}}));
  EXPECT_EQ(figures_of(json, "cost"), (Figures{{"red", 48}, {"noData", 48 + 48 + 10}}));
}

const History holes("holes", [](Planter& p) {
  for (const Minutes time : {Minutes{0, 630}, {810, 1210}, {1240, 1440}}) {
    p.card({.holder = "red/a", .time = time, .load = 0});
    p.card({.index = 1, .time = time, .load = 0});
    p.card({.index = 2, .holder = "blue/b", .time = time, .slice = "1 7g.80gb"});
  }
  p.card({.node = "steady", .holder = "green/c"});
  p.card({.node = "passing", .holder = "green/d", .time = {150, 450}});
});

TEST_F(FromTheExporter, AHoleIsNeitherHeldNorIdleNorFreeAndANodeCountsOnlyWhileItIsThere) {
  const auto json = bill(holes);
  EXPECT_EQ(figures_of(json),
            (Figures{{"red", 20.5}, {"blue", 20.5}, {"green", 29}, {"unallocated", 20.5}, {"noData", 10.5}}));
  EXPECT_EQ(figures_of(json, "idleGpuHours"), (Figures{{"red", 20.5}}));
  EXPECT_THAT(codes_of(json), ElementsAre("no-data"));
}

const History copies("copies", [](Planter& p) {
  for (const char* replica : {"one", "two"}) {
    const Labels scraper{{"prometheus_replica", replica}};
    p.card({.holder = "red/a", .time = {0, 630}, .load = 0, .more = scraper});
    p.card({.holder = "blue/b", .time = {630, 645}, .more = scraper});
    p.card({.time = {645, replica == std::string("one") ? 900 : 1440}, .load = 0, .more = scraper});
  }
  // Restarted, and for a while both were scraped. Neither knows its node's name.
  p.card({"m", 0, "green/c", {0, 500}, 0, "", planted_a100, {{"instance", "a:9400"}, {"Hostname", "dcgm-exporter-a"}}});
  p.card(
      {"m", 0, "green/c", {490, 1000}, 0, "", planted_a100, {{"instance", "b:9400"}, {"Hostname", "dcgm-exporter-b"}}});
  p.card({"m",
          0,
          "green/c",
          {1000, 1440},
          0,
          "",
          planted_a100,
          {{"instance", "c:9400"}, {"Hostname", "dcgm-exporter-c"}}});
});

TEST_F(FromTheExporter, TwoScrapersOrARestartedExporterChargeNothingTwice) {
  const auto json = bill(copies);
  EXPECT_EQ(figures_of(json), (Figures{{"red", 10.5}, {"blue", 0.25}, {"green", 24}, {"unallocated", 13.25}}));
  EXPECT_EQ(figures_of(json, "idleGpuHours"), (Figures{{"red", 10.5}, {"green", 24}}));
}

const History moved_aside("moved-aside", [](Planter& p) {
  const Labels exporter{
      {"job", "gpu"}, {"namespace", "monitoring"}, {"pod", "metrics-abcde"}, {"container", "metrics"}};
  Labels held = exporter;
  held.insert({{"exported_namespace", "red"}, {"exported_pod", "a"}, {"exported_container", "main"}});
  p.card({.time = hours_of(0, 18), .load = 0, .more = exporter});
  p.card({.time = hours_of(18, 24), .more = held});
  p.card({.index = 1, .load = 0, .more = exporter});
});

TEST_F(FromTheExporter, ItsOwnPodIsChargedNothing) {
  EXPECT_EQ(figures_of(bill(moved_aside)), (Figures{{"red", 6}, {"unallocated", 42}}));
}

const History paces("paces", [](Planter& p) {
  using namespace std::chrono;
  p.card({.node = "changed", .holder = "red/a", .time = hours_of(0, 12)});
  p.interval = 15s;
  p.card({.node = "changed", .holder = "red/a", .time = hours_of(12, 18)});
  p.card({.node = "changed", .time = hours_of(18, 24), .load = 0});
  p.interval = 10min;
  p.card({.node = "slow", .holder = "blue/b", .time = {0, 750}, .load = 0});
  p.card({.node = "slow", .holder = "green/c", .time = {750, 1440}});
  p.interval = 7min;
  p.card({.node = "odd", .holder = "odd/d"});
});
const History sparse("sparse", [](Planter& p) {
  p.interval = std::chrono::hours(2);
  p.card({.holder = "red/a", .time = hours_of(0, 8), .load = 0});
  p.card({.holder = "blue/b", .time = hours_of(8, 24)});
});

TEST_F(FromTheExporter, EachTargetIsCountedAtItsOwnScrapeInterval) {
  const auto json = bill(paces);
  EXPECT_EQ(figures_of(json), (Figures{{"red", 18}, {"blue", 12.5}, {"green", 11.5}, {"odd", 24}, {"unallocated", 6}}));
  EXPECT_EQ(figures_of(json, "idleGpuHours"), (Figures{{"blue", 12.5}}));
  EXPECT_EQ(figures_of(bill(sparse)), (Figures{{"red", 8}, {"blue", 16}}));
  EXPECT_EQ(figures_of(bill(sparse), "idleGpuHours"), (Figures{{"red", 8}}));
}

const History renamed("renamed", [](Planter& p) {
  p.card({.holder = "red/a", .time = {0, 630}, .load = 0});
  const Labels since{
      {"UUID", "GPU-n-0"}, {"hostname", "n"}, {"modelName", planted_a100}, {"namespace", "red"}, {"pod", "a"}};
  p.series("DCGM_FI_DEV_FB_USED_BYTES", since, {630, 1440}, 4e9);
  p.series("DCGM_FI_DEV_GPU_UTIL_RATIO", since, {630, 1440}, 0);
  // One gauge is stuck at 0 while the other works.
  p.series("DCGM_FI_PROF_GR_ENGINE_UTIL_RATIO", since, hours_of(20, 24), 0.5);
  p.card({.index = 1, .holder = "blue/blank", .load = 2147483632});
  p.card({.index = 2});
});

TEST_F(FromTheExporter, BothGenerationsOfNamesCountAndOnlyALoadThatEveryGaugeReadsAsNoneIsIdle) {
  const auto json = bill(renamed);
  EXPECT_EQ(figures_of(json), (Figures{{"red", 24}, {"blue", 24}, {"unallocated", 24}}));
  EXPECT_EQ(figures_of(json, "idleGpuHours"), (Figures{{"red", 20}}));
  EXPECT_THAT(codes_of(json), ElementsAre("unnamed-use"));
}

const History replaced("replaced", [](Planter& p) {
  p.card({.holder = "ml/api-5d8f7c6b9-bcdfg", .time = hours_of(0, 4)});
  p.card({.holder = "ml/api-7c9b4d5f6-hjklm", .time = hours_of(4, 24)});
  p.card({.index = 1, .holder = "lab/gone", .time = hours_of(0, 6)});
  p.card({.index = 1, .holder = "other/gone", .time = hours_of(6, 24)});
});

TEST_F(FromTheExporter, APodThatIsGoneTakesTheLabelOfItsWorkloadOrElseOfItsNamespace) {
  const std::string cluster =
      snapshot(yaml::node("n", {yaml::a100_labels(2), "nvidia.com/gpu: 2"}) +
               yaml::object("v1", "Namespace", "name: lab, labels: {example.com/team: blue}", "") +
               yaml::object("v1", "Namespace", "name: ml, labels: {example.com/team: unused}", "") +
               yaml::pod("api-7c9b4d5f6-hjklm",
                         {.node = "n",
                          .metadata = "labels: {example.com/team: red, pod-template-hash: 7c9b4d5f6}, "
                                      "ownerReferences: [{kind: ReplicaSet, name: api-7c9b4d5f6, controller: true}]"}));
  EXPECT_EQ(figures_of(bill(replaced, {cluster, "--by", "label=example.com/team"})),
            (Figures{{"red", 24}, {"blue", 6}, {"(none)", 18}}));
  EXPECT_EQ(figures_of(bill(replaced, {"--by", "workload"})),
            (Figures{{"ml/api", 24}, {"lab/gone", 6}, {"other/gone", 18}}));
  EXPECT_EQ(figures_of(bill(replaced, {"--by", "workload", "-n", "lab"})),
            (Figures{{"lab/gone", 6}, {"(other namespaces)", 42}}));
  EXPECT_THAT(codes_of(bill(replaced, {"--by", "label=team"})), ElementsAre("label-unknown"));
}

}  // namespace
}  // namespace gpupool::test
