#include "unit/advise/advised.hpp"

namespace gpupool::advise {
namespace {

TEST(Layers, RecommendLeavesAReservationPodAndItsNodeAlone) {
  Scenario scenario =
      scenario_of({.name = "a", .cards = 4},
                  {{.name = "w", .replicas = 3}, {.ns = "runai-reservation", .name = "held", .load = level(0)}});
  const Advice advice = advised(scenario);
  EXPECT_THAT(advice.workloads, testing::SizeIs(1));
  for (const Proposal& proposal : advice.proposals) EXPECT_EQ(proposal.cards_cut, 0);

  scenario = scenario_of({.name = "a", .cards = 4}, {{.name = "w", .replicas = 3}, {.name = "held", .load = level(0)}});
  EXPECT_EQ(advice_on(advised(scenario), "held").action, Action::reclaim);
  EXPECT_GT(advised(scenario).proposals.at(0).cards_cut, 0);
}

}  // namespace
}  // namespace gpupool::advise
