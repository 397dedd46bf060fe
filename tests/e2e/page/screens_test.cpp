#include "visit.hpp"

namespace gpupool::test {
namespace {

using Screens = Visit;

TEST_F(Screens, GiveAWaitingPodsCauseAndFix) {
  browser().open(demo().url("/"));
  browser().click("nav a[href*=waiting]");
  EXPECT_TRUE(browser().shows(".waiter", "at most 3 together"));
  EXPECT_TRUE(browser().shows(".waiter .command", "kubectl delete pod -n research notebook-0"));
}

TEST_F(Screens, DrawAPastedPlanOnTheMapAndKeepItOutOfTheAddress) {
  browser().open(demo().url("/?view=fit"));
  browser().paste("#fit-text", yaml::job("train", 1, {.limits = "nvidia.com/gpu: 3"}));
  browser().click("#fit-ask");
  ASSERT_TRUE(browser().shows(".verdict", "It fits"));
  EXPECT_EQ(browser().count(tile("h100-1") + ".marked .card.planned"), 3);
  EXPECT_EQ(browser().count("#map .card.planned"), 3);
  EXPECT_EQ(query(), "?view=fit");

  browser().paste("#fit-text", yaml::job("train", 1, {.limits = "nvidia.com/gpu: 8"}));
  browser().click("#fit-ask");
  EXPECT_TRUE(browser().shows(".verdict", "It does not fit"));
  EXPECT_EQ(browser().count("#map .card.planned"), 0);

  browser().paste("#fit-text", "kind: Pod\nmetadata: {name: [\n");
  browser().click("#fit-ask");
  EXPECT_TRUE(browser().shows("#verdict", "pasted text:"));
}

TEST_F(Screens, DrawWhereAModelHasRoom) {
  browser().open(demo().url("/?view=fit"));
  browser().paste("#fit-text", "Qwen/Qwen2.5-32B-Instruct");
  browser().press(keys::enter);
  ASSERT_TRUE(browser().shows(".verdict", "There is room now"));
  EXPECT_EQ(browser().count(tile("a100-1") + " .card.planned"), 1);

  browser().click(".option:nth-of-type(2)");
  browser().open(demo().url("/" + query().get<std::string>()));
  EXPECT_TRUE(browser().has(2, tile("h100-2") + " .card.planned"));
  EXPECT_EQ(browser().count(tile("h100-3") + ".marked"), 0);
}

TEST_F(Screens, ShowCostsByTheLabelThatIsTyped) {
  browser().open(demo().url("/?view=costs"));
  ASSERT_TRUE(browser().shows(".bill-rows", "Unallocated"));
  browser().paste("#cost-label", "team");
  browser().press(keys::enter);
  EXPECT_EQ(query(), "?view=costs&by=label%3Dteam");
  ASSERT_TRUE(eventually([] { return demo().get("/api/v1/cost?by=label%3Dteam").status != 202; }));
  const Json bill = demo().json("/api/v1/cost?by=label%3Dteam");
  EXPECT_TRUE(browser().shows(".bill-rows tbody th", bill.at("rows").at(0).at("name")));
  EXPECT_EQ(browser().count(".columns > div"), bill["periods"].size());
}

TEST_F(Screens, ShowTheRecommendations) {
  browser().open(demo().url("/?view=advice"));
  EXPECT_TRUE(browser().shows("#advice", "$26,864"));
  EXPECT_EQ(browser().count(".proposal"), demo().json("/api/v1/recommend")["proposals"].size());
}

TEST_F(Screens, SayWhatToDoWhereThereIsNothingToShow) {
  const Served served(
      {"--assume-idle", "--snapshot", scratch_.write("cluster.yaml", yaml::node("cpu", {.resources = "a.b/c: 0"}))});
  for (const auto& [view, next] : {std::pair{"", "device plugin"},
                                   {"waiting", "ask if it will fit"},
                                   {"costs", "--prometheus"},
                                   {"advice", "--prometheus"},
                                   {"&node=gone", "may have gone"}}) {
    browser().open(served.url("/?view=") + view);
    EXPECT_TRUE(browser().shows("main", next)) << view;
  }
}

TEST_F(Screens, FitAPhonesWidth) {
  browser().resize(360, 740);
  for (const auto& [view, last] : {std::pair{"", ".tile"},
                                   {"&node=h100-3", "#details"},
                                   {"waiting", ".command"},
                                   {"fit&model=Qwen3-8B", ".option"},
                                   {"costs", "table"},
                                   {"advice", "table"}}) {
    browser().open(demo().url("/?view=") + view);
    ASSERT_TRUE(browser().shows(last)) << view;
    EXPECT_LE(browser().evaluate("document.documentElement.scrollWidth"), 360) << view;
  }
}

TEST_F(Screens, FollowTheSystemsThemeUntilOneIsChosen) {
  const auto background = [] { return browser().evaluate("getComputedStyle(document.body).backgroundColor"); };
  browser().prefer_scheme("light");
  browser().open(demo().url("/"));
  const Json light = background();
  browser().prefer_scheme("dark");
  EXPECT_NE(background(), light);
  browser().click(".theme");
  browser().open(demo().url("/"));
  EXPECT_EQ(background(), light);
}

}  // namespace
}  // namespace gpupool::test
