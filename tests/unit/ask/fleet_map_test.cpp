#include "ask/fleet_map.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/text.hpp"
#include "generated.hpp"
#include "objects/catalog.hpp"
#include "support/cluster_text.hpp"
#include "support/scenario.hpp"
#include "unit/layers/layered.hpp"

namespace gpupool::test {
namespace {

// The cards of the first node. A held part is its pod's name, a free one "_" and a stranded one "x".
std::string drawn_cards(const std::string& cluster, const UsageFilter& filter = {}, const Activities& activities = {}) {
  Usage usage = usage_of(yaml::snapshot(cluster), objects::built_in_catalog(), filter);
  add_activities(usage, activities);
  const MapNode node = fleet_map_of(usage, objects::built_in_catalog(), {}).nodes.at(0);
  std::vector<std::string> cards;
  for (const MapCard& card : node.cards) {
    std::vector<std::string> parts;
    for (const MapPart& part : card.parts) {
      const char* unheld = part.state == MapState::free ? "_" : part.state == MapState::held ? "?" : "x";
      parts.push_back(part.holder ? node.holders.at(*part.holder).holder->pod : unheld);
    }
    cards.push_back(fmt::format("{} {}{}{}", card.count, to_string(card.state), card.id.empty() ? "" : " " + card.id,
                                parts.empty() ? "" : "[" + join(parts, " ") + "]"));
  }
  return join(cards, ", ");
}

const std::string cut_node = yaml::node(
    "a", {.labels = yaml::a100_labels(2), .resources = "nvidia.com/mig-3g.40gb: 2, nvidia.com/mig-2g.20gb: 4"});

TEST(FleetMap, GivesEachHolderItsWholeCards) {
  EXPECT_EQ(drawn_cards(yaml::node("a", {.labels = yaml::a100_labels(4), .allocatable = "nvidia.com/gpu: 3"}) +
                        yaml::pod("p", {.node = "a", .limits = "nvidia.com/gpu: 2"})),
            "2 held[p], 1 free, 1 stranded");
}

TEST(FleetMap, SpreadsSlicesThatNothingLocates) {
  EXPECT_EQ(drawn_cards(cut_node + yaml::pod("p", {.node = "a", .limits = "nvidia.com/mig-2g.20gb: 1"})),
            "1 sliced[p _ _], 1 sliced[_ _ _]");
}

TEST(FleetMap, PutsSlicesOnTheCardThatTheMetricsName) {
  const auto pod = [](const char* name) {
    return yaml::pod(name, {.node = "a", .limits = "nvidia.com/mig-2g.20gb: 1"});
  };
  EXPECT_EQ(
      drawn_cards(cut_node + pod("p") + pod("q"), {},
                  {{{"Pod", "ml", "p"}, {.devices = {"gpu1/gi3"}}}, {{"Pod", "ml", "q"}, {.devices = {"gpu1/gi4"}}}}),
      "1 sliced gpu1[p q _], 1 sliced[_ _ _]");
}

TEST(FleetMap, DrawsNoSliceOfACordonedNodeAsFree) {
  EXPECT_EQ(drawn_cards(yaml::node("a", {.labels = yaml::a100_labels(1),
                                         .resources = "nvidia.com/mig-3g.40gb: 2",
                                         .spec = "unschedulable: true"})),
            "1 sliced[x x]");
}

TEST(FleetMap, DrawsWhatAnotherNamespaceHoldsAsHeld) {
  EXPECT_EQ(drawn_cards(cut_node + yaml::pod("p", {.node = "a", .limits = "nvidia.com/mig-3g.40gb: 1"}), {.ns = "red"}),
            "1 sliced[? _ _], 1 sliced[_ _ _]");
}

TEST(FleetMap, NamesTheCardOfAClaim) {
  EXPECT_EQ(drawn_cards(yaml::node("a", {.resources = "a.b/c: 0"}) + yaml::device_classes() + yaml::gpu_slice("a", 2) +
                        yaml::held_claim("p", "a", "gpu-1") + yaml::pod("p", {.node = "a", .limits = "cpu: 1"})),
            "1 held gpu-1[p], 1 free");
}

TEST(FleetMap, FollowsASharingLayersRecordOfEachCard) {
  EXPECT_EQ(drawn_cards(layered::hami_node("a", 2) + layered::hami_holder("p", "a", 1, 4000) +
                        layered::hami_holder("q", "a", 1, 8000)),
            "1 shared GPU-a-0[_], 1 shared GPU-a-1[p q _]");
}

TEST(FleetMap, StaysSmallForANodeThatClaimsMillionsOfUnits) {
  const std::string labels =
      "nvidia.com/gpu.count: '1', nvidia.com/gpu.product: NVIDIA-L4-SHARED, "
      "nvidia.com/gpu.sharing-strategy: time-slicing, nvidia.com/gpu.replicas: '1000'";
  EXPECT_EQ(drawn_cards(yaml::node("a", {.labels = labels, .resources = "nvidia.com/gpu: 1000"}) +
                        yaml::pod("p", {.node = "a", .limits = "nvidia.com/gpu: 100"})),
            "1 shared[p _]");
  EXPECT_LT(
      drawn_cards(yaml::node("a", {.labels = yaml::a100_labels(2), .resources = "nvidia.com/mig-1g.10gb: 9000000"}))
          .size(),
      200);
}

TEST(FleetMap, HasOnEveryNodeTheCardsThatUsageCounts) {
  for (int seed = 0; seed < case_count(100); ++seed) {
    const Usage usage = usage_of(yaml::snapshot(generated_cluster(seed).objects), objects::built_in_catalog());
    for (const MapNode& node : fleet_map_of(usage, objects::built_in_catalog(), {}).nodes) {
      std::array<std::int64_t, 6> drawn{};
      for (const MapCard& card : node.cards) drawn.at(static_cast<std::size_t>(card.state)) += card.count;
      const CardTally& cards = node.usage->cards;
      EXPECT_THAT(drawn, testing::ElementsAre(cards.held, cards.sliced, cards.shared, cards.free, cards.stranded,
                                              cards.unknown))
          << seed;
    }
  }
}

}  // namespace
}  // namespace gpupool::test
