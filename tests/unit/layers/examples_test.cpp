#include "unit/layers/layered.hpp"

namespace gpupool::test::layered {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

yaml::PodFields limited(const std::string& limits, const std::string& annotations = {}) {
  return {.limits = limits, .metadata = "annotations: {" + annotations + "}"};
}

yaml::PodFields under(const std::string& scheduler, yaml::PodFields pod) {
  pod.spec = "schedulerName: " + scheduler;
  return pod;
}

TEST(Hami, BothRegisterFormatsGiveTheSameCards) {
  for (const std::string& node : {hami_node("a", 2), hami_json_node("a", 2)}) {
    const Usage usage = usage_in(node + hami_holder("p", "a", 1, 4000, 30));
    const NodeUsage& a = usage.nodes.at(0);
    EXPECT_EQ(usage.cards.total(), 2);
    EXPECT_EQ(a.product, "Tesla-T4");
    EXPECT_EQ(a.rows.at(0).unit.replicas, 10);
    EXPECT_EQ(a.rows.at(0).most_for_one_pod, 1);
    EXPECT_EQ(a.rows.at(0).holders.at(0).cards, 0.25);
    EXPECT_THAT(a.rows.at(0).holders.at(0).devices, ElementsAre("GPU-a-1"));
    EXPECT_EQ(a.shared_cards.at(0).state, CardUsage::State::free);
    EXPECT_EQ(a.shared_cards.at(1).memory_given, Mebibytes{4000});
    EXPECT_EQ(a.shared_cards.at(1).cores_given, 30);
  }
}

TEST(Hami, APodThatStatesNoSizeTakesAWholeCard) {
  const std::string cluster = hami_node("a", 2) + hami_holder("p", "a", 0, 1);
  EXPECT_EQ(planned(cluster, workload("w", 1, {})).verdict, Verdict::fits);
  EXPECT_EQ(planned(cluster, workload("w", 2, {})).verdict, Verdict::does_not_fit);
}

TEST(Hami, HoldsAPodToMemoryCoresAndSlots) {
  const std::string cluster = hami_node("a", 1) + hami_holder("p", "a", 0, 8000, 60);
  EXPECT_EQ(room_for(cluster, 2, limited("nvidia.com/gpumem: 4000")), "yes");
  EXPECT_EQ(room_for(cluster, 2, limited("nvidia.com/gpumem: 4001")), "no");
  EXPECT_EQ(room_for(cluster, 1, limited("nvidia.com/gpu: 1, nvidia.com/gpumem-percentage: 50")), "yes");
  EXPECT_EQ(room_for(cluster, 1, limited("nvidia.com/gpu: 1, nvidia.com/gpumem-percentage: 51")), "no");
  EXPECT_EQ(room_for(cluster, 1, limited("nvidia.com/gpumem: 1, nvidia.com/gpucores: 40, nvidia.com/priority: 1")),
            "yes");
  EXPECT_EQ(room_for(cluster, 1, limited("nvidia.com/gpumem: 1, nvidia.com/gpucores: 41")), "no");
  EXPECT_EQ(room_for(cluster, 9, limited("nvidia.com/gpumem: 1")), "yes");
  EXPECT_EQ(room_for(cluster, 10, limited("nvidia.com/gpumem: 1")), "no");
  EXPECT_EQ(room_for(cluster + hami_holder("q", "a", 0, 1, 40), 1, limited("nvidia.com/gpumem: 1")), "no");
}

TEST(Hami, SeveralUnitsAreDistinctCardsAndSeveralContainersNeedNotBe) {
  const auto two = limited("nvidia.com/gpu: 2, nvidia.com/gpumem: 1000");
  EXPECT_EQ(room_for(hami_node("a", 1), 1, two), "no");
  EXPECT_EQ(room_for(hami_node("a", 2), 1, two), "yes");
  const auto pair_of = [](int mebibytes) {
    return yaml::object(
        "v1", "Pod", "name: w, namespace: ml",
        fmt::format(
            "spec: {{containers: [{{name: a, {0}}}, {{name: b, {0}}}]}}",
            fmt::format("image: i, resources: {{limits: {{nvidia.com/gpu: 1, nvidia.com/gpumem: {}}}}}", mebibytes)));
  };
  EXPECT_EQ(room_in(planned(hami_node("a", 1), pair_of(8000))), "yes");
  EXPECT_EQ(room_in(planned(hami_node("a", 1), pair_of(8001))), "no");
}

TEST(Hami, APodGetsOnlyTheCardsThatItAndTheNodeAllow) {
  const std::string node = hami_node("a", 4);
  const std::string one = "nvidia.com/gpu: 1";
  EXPECT_EQ(room_for(node, 1, limited(one, "nvidia.com/use-gputype: 'A100,t4'")), "yes");
  EXPECT_EQ(room_for(node, 1, limited(one, "nvidia.com/nouse-gputype: T4")), "no");
  EXPECT_EQ(room_for(node, 2, limited(one, "nvidia.com/use-gpuuuid: GPU-a-1")), "no");
  EXPECT_EQ(room_for(node, 1, limited("nvidia.com/gpu: 2", "nvidia.com/numa-bind: 'true'")), "yes");
  EXPECT_EQ(room_for(node, 1, limited("nvidia.com/gpu: 3", "nvidia.com/numa-bind: 'true'")), "no");
  EXPECT_EQ(room_for(hami_node("a", 2, ", hami.io/device-cordon: GPU-a-0"), 2, {}), "no");
  EXPECT_EQ(room_for(registered_node("a", 10, "GPU-0,10,16000,100,T4,0,false:"), 1, {}), "no");
  EXPECT_EQ(room_for(hami_node("a", 1) + plain_node("b", 4), 2, limited(one + ", nvidia.com/gpumem: 9000")), "no");
}

TEST(Hami, AMixOfSharesIsProvenWhereThereIsRoomToSpare) {
  std::string cluster;
  for (const char* name : {"a", "b", "c", "d"}) cluster += hami_node(name, 8);
  const std::string mix = workload("small", 30, limited("nvidia.com/gpu: 1, nvidia.com/gpumem: 3000")) +
                          workload("large", 12, limited("nvidia.com/gpu: 1, nvidia.com/gpumem: 7000"));
  EXPECT_EQ(planned(cluster, mix).verdict, Verdict::fits);
  EXPECT_EQ(
      planned(hami_node("a", 2), workload("small", 2, limited("nvidia.com/gpumem: 3000")) + workload("whole", 1, {}))
          .verdict,
      Verdict::fits_if_packed);
}

TEST(Hami, WhyNamesWhatIsLeftAndStopsTheOnePodThatMakesRoom) {
  const Block block =
      block_in(hami_node("a", 1) + hami_holder("large", "a", 0, 10000) + hami_holder("small", "a", 0, 2000) +
               hami_holder("tiny", "a", 0, 2000) + yaml::pod("waiter", limited("nvidia.com/gpumem: 6000")));
  EXPECT_EQ(block.code, "insufficient-gpus");
  EXPECT_THAT(block.message, HasSubstr("2000 MiB of memory left"));
  EXPECT_THAT(stopped_by(block.fixes.at(0)), ElementsAre("large"));
}

TEST(Hami, WhyOffersASmallerShareOnlyWhereMostOfItWouldFit) {
  const auto last_step = [](int mebibytes) {
    const std::string waiter = yaml::pod("waiter", limited(fmt::format("nvidia.com/gpumem: {}", mebibytes)));
    return block_in(hami_node("a", 1) + hami_holder("p", "a", 0, 10000) + waiter).fixes.back().steps.at(0);
  };
  EXPECT_EQ(last_step(8000), remedy::set_request("nvidia.com/gpumem", 6000));
  EXPECT_EQ(last_step(15000).action, Remedy::Action::stop_pod);
}

TEST(Hami, AnLlmServerIsHeldToItsShareAndNotToTheCard) {
  const auto verdict_with = [](int mebibytes) {
    const std::string server = fmt::format(
        "spec: {{containers: [{{name: c, image: 'vllm/vllm-openai:v0.10.0', args: [--model, Qwen/Qwen3-8B, "
        "--max-model-len, '4096'], resources: {{limits: {{nvidia.com/gpu: 1, nvidia.com/gpumem: {}}}}}}}]}}",
        mebibytes);
    return room_in(planned(registered_node("a", 10, "g,10,81920,100,NVIDIA A100-SXM4-80GB,0,true:"),
                           yaml::object("v1", "Pod", "name: w, namespace: ml", server)));
  };
  EXPECT_EQ(verdict_with(40000), "yes");
  EXPECT_EQ(verdict_with(8000), "no");
}

TEST(Hami, ItsDraDriverSharesACardByCapacity) {
  const std::string driver = "hami-core-gpu.project-hami.io";
  const std::string cluster =
      yaml::node("a", {feature_labels(1), ""}) +
      yaml::object("resource.k8s.io/v1", "DeviceClass", "name: " + driver, "spec: {}") +
      yaml::object("resource.k8s.io/v1", "ResourceSlice", "name: a",
                   "spec: {driver: " + driver +
                       ", nodeName: a, pool: {name: a, generation: 1, resourceSliceCount: 1}, "
                       "devices: [{name: g, allowMultipleAllocations: true, capacity: {memory: {value: 16Gi}}}]}") +
      yaml::object(
          "resource.k8s.io/v1", "ResourceClaim", "name: held, namespace: ml",
          "spec: {}, status: {reservedFor: [{resource: pods, name: p}], allocation: {devices: {results: [{driver: " +
              driver + ", pool: a, device: g, request: r, consumedCapacity: {memory: 4Gi}}]}}}") +
      yaml::pod("p", {"a", "", "resourceClaims: [{name: g, resourceClaimName: held}]"}) +
      yaml::object("resource.k8s.io/v1", "ResourceClaimTemplate", "name: t, namespace: ml",
                   "spec: {spec: {devices: {requests: [{name: r, exactly: {deviceClassName: " + driver +
                       ", capacity: {requests: {memory: 6Gi}}}}]}}}");
  const Usage usage = usage_in(cluster);
  EXPECT_EQ(usage.cards.shared, 1);
  EXPECT_EQ(usage.nodes.at(0).shared_cards.at(0).memory_given, Mebibytes{4096});
  const yaml::PodFields claiming{.limits = "", .spec = "resourceClaims: [{name: g, resourceClaimTemplateName: t}]"};
  EXPECT_EQ(room_for(cluster, 2, claiming), "yes");
  EXPECT_EQ(room_for(cluster, 3, claiming), "no");
}

TEST(Layers, WhatCannotBeReadIsUnknownAndNeverFree) {
  const auto granted = [](const std::string& key, const std::string& text) {
    return yaml::pod("p", {.node = "a", .metadata = "annotations: {" + key + ": '" + text + "'}"});
  };
  for (const std::string& cluster :
       {registered_node("a", 20, R"([{"id":"x","count":10)"), registered_node("a", 20, R"([{"id":"x","count":"ten"}])"),
        registered_node("a", 20, "x,10,many,100,T4,0,true:"),
        registered_node("a", 20, "x,10,1,100,T4,0,true:x,10,1,100,T4,0,true:"), registered_node("a", 20, ""),
        hami_node("a", 2) + granted("hami.io/vgpu-devices-allocated", "GPU-a-0,NVIDIA:;"),
        hami_node("a", 2) + granted("hami.io/vgpu-devices-allocated", "GPU-a-0,NVIDIA,-5,0:;"),
        koordinator_node("a", 2) + granted("scheduling.koordinator.sh/device-allocated", R"({"gpu": 3})"),
        plain_node("a", 2) + kai_holder("p", "a", 0, 7)}) {
    SCOPED_TRACE(cluster);
    const Usage usage = usage_in(cluster);
    EXPECT_THAT(yaml::codes(usage.findings), Contains("sharing-unreadable"));
    EXPECT_THAT(usage.largest, IsEmpty());
    EXPECT_EQ(usage.cards.total(), usage.cards.unknown);
    for (const UsageRow& row : usage.nodes.at(0).rows) {
      EXPECT_EQ(row.unit.kind, UnitKind::unknown);
      EXPECT_EQ(row.free, 0);
    }
    EXPECT_EQ(planned(cluster, workload("w", 1, {})).verdict, Verdict::unknown);
  }
}

TEST(Layers, AHolderWhoseCardIsNotRecordedIsTakenAtItsWorst) {
  const std::string cluster = hami_node("a", 3) + yaml::pod("p", {"a", "nvidia.com/gpumem: 1000"}) +
                              yaml::pod("q", {"a", "nvidia.com/gpumem: 1000"});
  EXPECT_EQ(room_for(cluster, 1, {}), "yes");
  EXPECT_EQ(room_for(cluster, 2, {}), "unknown");
  EXPECT_EQ(room_for(cluster, 1, limited("nvidia.com/gpu: 3")), "no");
  EXPECT_THAT(yaml::codes(usage_in(cluster).findings), Contains("card-unknown"));
}

TEST(Layers, ASizeThatNoLayerOfTheClusterReadsIsUnknown) {
  EXPECT_EQ(planned(plain_node("a", 1), workload("w", 1, limited("nvidia.com/gpu: 1, nvidia.com/gpumem: 1"))).verdict,
            Verdict::unknown);
  EXPECT_EQ(planned(plain_node("a", 1), workload("w", 1, limited("", "gpu-fraction: '0.5'"))).verdict,
            Verdict::unknown);
}

const std::string two_groups = plain_node("a", 2) + kai_reservation("a", 0) + kai_reservation("a", 1) +
                               kai_holder("one", "a", 0, 0.5) + kai_holder("two", "a", 0, 0.5) +
                               kai_holder("three", "a", 1, 0.5);

TEST(Kai, AReservationsCardCountsOnceAndForThoseOnIt) {
  const Usage usage = usage_in(two_groups);
  EXPECT_EQ(usage.cards.shared, 2);
  EXPECT_EQ(usage.cards.total(), 2);
  EXPECT_THAT(usage.findings, IsEmpty());
  const std::vector<HolderGroup> groups = group_holders(usage, GroupBy::namespaces);
  EXPECT_EQ(groups.at(0).cards, 1.5);
  EXPECT_EQ(groups.at(1).cards, 0);
}

TEST(Kai, AFractionJoinsAGroupOrOpensAFreeCard) {
  const auto part = [](const std::string& annotations) { return under("kai-scheduler", limited("", annotations)); };
  EXPECT_EQ(room_for(two_groups, 1, part("gpu-memory: '8000'")), "yes");
  EXPECT_EQ(room_for(two_groups, 1, part("gpu-memory: '8001'")), "no");
  EXPECT_EQ(room_for(two_groups, 1, part("gpu-fraction: '0.1', gpu-fraction-num-devices: '2'")), "no");
  EXPECT_EQ(room_for(two_groups + plain_node("b", 1), 3, part("gpu-fraction: '0.5'")), "yes");
  EXPECT_EQ(
      room_in(planned(plain_node("b", 1), workload("part", 1, part("gpu-fraction: '0.1'")) + workload("whole", 1, {}))),
      "no");
}

TEST(Kai, AFixStopsThoseOnACardAndNeverItsReservation) {
  EXPECT_THAT(stopped_by(block_in(two_groups + yaml::pod("waiter")).fixes.at(0)), ElementsAre("three"));
  EXPECT_THAT(stopped_by(block_in(two_groups + yaml::pod("waiter", limited("nvidia.com/gpu: 2"))).fixes.at(0)),
              UnorderedElementsAre("one", "two", "three"));
}

TEST(Kai, NoPriorityEvictsAReservation) {
  const std::string urgent = yaml::object("scheduling.k8s.io/v1", "PriorityClass", "name: urgent", "value: 1000");
  EXPECT_THAT(planned(two_groups + urgent, workload("w", 1, {.spec = "priorityClassName: urgent"})).candidates,
              IsEmpty());
}

TEST(Koordinator, CountsInHundredthsAndBothNamesAreTheSameCards) {
  const auto asking = [](const std::string& limits) { return under("koord-scheduler", limited(limits)); };
  const std::string cluster = koordinator_node("a", 3) + yaml::pod("p", {"a", "koordinator.sh/gpu: 100"});
  EXPECT_EQ(room_for(cluster, 1, asking("koordinator.sh/gpu: 200")), "yes");
  EXPECT_EQ(room_for(cluster, 3, asking("koordinator.sh/gpu: 60")), "no");
  EXPECT_EQ(room_for(cluster, 3, {}), "no");
  EXPECT_EQ(room_for(cluster, 4, asking("koordinator.sh/gpu-memory: 8000Mi")), "yes");
  EXPECT_THAT(yaml::codes(planned(cluster, workload("w", 1, asking("koordinator.sh/gpu: 150"))).findings),
              Contains("impossible-request"));
  const Usage usage = usage_in(cluster + yaml::pod("q", {"a"}));
  EXPECT_EQ(usage.cards.held, 2);
  EXPECT_EQ(usage.cards.free, 1);
  EXPECT_EQ(usage.nodes.at(0).rows.at(0).free, 100);
  EXPECT_EQ(usage.nodes.at(0).rows.at(1).free, 1);
}

TEST(Volcano, SizesInBlocksAreScaledByTheCardsTrueSize) {
  const std::string node =
      yaml::node("a", {.labels = feature_labels(1),
                       .resources = "volcano.sh/vgpu-number: 10",
                       .annotations = "volcano.sh/node-vgpu-register: 'g,10,1600,NVIDIA-Tesla T4,true:'"});
  EXPECT_EQ(usage_in(node).nodes.at(0).shared_cards.at(0).memory, Mebibytes{card_mebibytes});
  const auto half = under("volcano", limited("volcano.sh/vgpu-number: 1, volcano.sh/vgpu-memory: 800"));
  EXPECT_EQ(room_for(node, 2, half), "yes");
  EXPECT_EQ(room_for(node, 3, half), "no");
}

TEST(Slicer, AProfileNeedsAFreePlaceAndNvidiasNameStandsForItsOwn) {
  const std::string cluster =
      slicer_node("a", 1) + slice_holder("p", "a", 0, "1g.10gb", 3, 1) + slice_holder("q", "a", 0, "1g.10gb", 4, 1);
  EXPECT_EQ(room_for(cluster, 1, limited("nvidia.com/mig-2g.20gb: 1")), "yes");
  EXPECT_EQ(room_for(cluster, 2, limited("nvidia.com/mig-2g.20gb: 1")), "no");
  EXPECT_EQ(room_for(cluster, 1, limited("mig.das.com/3g.40gb: 1")), "no");
  EXPECT_EQ(room_for(cluster, 5, limited("", "gpupool.dev/gpu-memory: 8Gi")), "yes");
  EXPECT_EQ(room_for(cluster, 6, limited("", "gpupool.dev/gpu-memory: 8Gi")), "no");
  const std::string unrecorded = slicer_node("a", 1) + yaml::pod("p", {"a", "mig.das.com/1g.10gb: 1"});
  EXPECT_EQ(room_for(unrecorded, 1, limited("mig.das.com/3g.40gb: 1")), "unknown");
  EXPECT_EQ(room_for(unrecorded, 1, limited("mig.das.com/7g.80gb: 1")), "no");
  EXPECT_EQ(usage_in(unrecorded).cards.sliced, 1);
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

Verdict verdict_for(const std::string& cluster, const yaml::PodFields& pod) {
  return planned(cluster, workload("w", 1, pod)).verdict;
}

TEST(Hami, IsFollowedUnderItsOtherResourceName) {
  const std::string cluster =
      replaced(hami_node("a", 1) + hami_holder("p", "a", 0, 12000), "nvidia.com/gpu:", "nvidia.com/vgpu:");
  EXPECT_EQ(usage_in(cluster).cards.total(), 1);
  EXPECT_EQ(verdict_for(cluster, limited("nvidia.com/vgpu: 1")), Verdict::does_not_fit);
  EXPECT_EQ(verdict_for(cluster, limited("nvidia.com/vgpu: 1, nvidia.com/gpumem: 4000")), Verdict::fits);
  EXPECT_EQ(verdict_for(cluster + plain_node("b", 1), limited("nvidia.com/gpu: 1")), Verdict::fits);
}

TEST(Hami, HoldersOnANodeWithoutARegisterLeaveNothingFree) {
  const std::string cluster = yaml::node("a", {.resources = "nvidia.com/gpu: 10"}) + hami_holder("p", "a", 0, 16000);
  EXPECT_EQ(usage_in(cluster).nodes.at(0).rows.at(0).most_for_one_pod, 0);
  EXPECT_EQ(verdict_for(cluster, limited("nvidia.com/gpu: 1")), Verdict::unknown);
}

TEST(Hami, ItsWebhookMayKeepAPlainPodOffOtherNodes) {
  const std::string full = hami_node("a", 1) + hami_holder("p", "a", 0, 16000) + plain_node("b", 1);
  EXPECT_EQ(verdict_for(full, limited("nvidia.com/gpu: 1")), Verdict::unknown);
  EXPECT_EQ(verdict_for(hami_node("a", 1) + plain_node("b", 1), limited("nvidia.com/gpu: 1")), Verdict::fits);
  const std::string opted_out =
      yaml::object("v1", "Namespace", "name: ml, labels: {hami.io/webhook: ignore}", "spec: {}");
  EXPECT_EQ(verdict_for(full + opted_out, limited("nvidia.com/gpu: 1")), Verdict::fits);
}

TEST(Hami, SharesOfOtherVendorsDevicesGetNeitherAYesNorANo) {
  for (const auto& [count, size] : {std::pair("huawei.com/Ascend910B", "huawei.com/Ascend910B-memory"),
                                    std::pair("hygon.com/dcunum", "hygon.com/dcumem")}) {
    const std::string node = yaml::node("a", {.resources = fmt::format("{}: 4", count)});
    const std::string one = fmt::format("{}: 1", count);
    const std::string sized = fmt::format("{}, {}: 32768", one, size);
    EXPECT_EQ(verdict_for(node, limited(one)), Verdict::fits) << count;
    EXPECT_EQ(verdict_for(node, limited(sized)), Verdict::unknown) << count;
    EXPECT_EQ(verdict_for(node + yaml::pod("p", {"a", sized}), limited(one)), Verdict::unknown) << count;
  }
}

TEST(Shares, SeveralToAPodAreNotImpossibleWhereTheyAddUp) {
  EXPECT_EQ(verdict_for(yaml::node("a", {.resources = "amd.com/cpx_nps4: 8"}), limited("amd.com/cpx_nps4: 2")),
            Verdict::fits);
  EXPECT_EQ(
      verdict_for(yaml::node("a", {.resources = "tencent.com/vcuda-core: 200"}), limited("tencent.com/vcuda-core: 50")),
      Verdict::unknown);
}

TEST(Gpushare, GivesAPodAllItsUnitsOfOneCard) {
  const std::string node = yaml::node("a", {.resources = "aliyun.com/gpu-count: 2, aliyun.com/gpu-mem: 30"});
  const auto holder = [](const std::string& name, const std::string& card) {
    return yaml::pod(name,
                     {"a", "aliyun.com/gpu-mem: 10", "", "annotations: {ALIYUN_COM_GPU_MEM_IDX: '" + card + "'}"});
  };
  const std::string cluster = node + holder("p", "0") + holder("q", "1");
  EXPECT_EQ(verdict_for(cluster, limited("aliyun.com/gpu-mem: 5")), Verdict::fits);
  EXPECT_EQ(verdict_for(cluster, limited("aliyun.com/gpu-mem: 6")), Verdict::does_not_fit);
  EXPECT_EQ(verdict_for(node + holder("p", "x"), limited("aliyun.com/gpu-mem: 5")), Verdict::unknown);
}

TEST(Kai, PromisesNoEvictionInAQueueThatNothingNames) {
  const std::string cluster = plain_node("a", 1) + kai_reservation("a", 0) + kai_holder("p", "a", 0, 0.5);
  EXPECT_NE(verdict_for(cluster, under("kai-scheduler", limited("", "gpu-fraction: '0.6'"))), Verdict::preempts);
}

}  // namespace
}  // namespace gpupool::test::layered
