#include <fmt/core.h>

#include "visit.hpp"

namespace gpupool::test {
namespace {

using Map = Visit;

TEST_F(Map, DrawsEachCardThatUsageCountsBelowTheProblems) {
  browser().open(demo().url("/"));
  ASSERT_TRUE(browser().shows(".main > :first-child", "Devices unhealthy"));
  const Json cards = demo().json("/api/v1/usage")["cards"];
  for (const char* state : {"held", "sliced", "shared", "free", "stranded"}) {
    ASSERT_GT(cards[state], 0);
    EXPECT_EQ(browser().count(fmt::format("#map .card.{}", state)), cards[state]) << state;
  }
  EXPECT_EQ(browser().count(tile("a100-3") + " .part.used"), 2);
  EXPECT_EQ(browser().evaluate("performance.getEntriesByType('resource').filter("
                               "(one) => !one.name.startsWith(location.origin)).length"),
            0);
}

TEST_F(Map, KeepsTheSearchAndTheFiltersInTheAddress) {
  browser().open(demo().url("/"));
  browser().paste("#search", "research");
  EXPECT_TRUE(browser().has(1, ".tile"));
  EXPECT_EQ(browser().count("#map .card:not(.dim)"), 5);
  browser().paste("#search", "h100");
  browser().click("[data-state=stranded]");
  EXPECT_EQ(query(), "?q=h100&state=stranded");

  browser().back();
  EXPECT_TRUE(browser().has(3, ".tile"));
  browser().open(demo().url("/?q=h100&state=stranded"));
  EXPECT_TRUE(browser().shows("#map", "h100-3"));
  EXPECT_EQ(browser().count(".tile"), 1);
  EXPECT_EQ(browser().evaluate("document.getElementById('search').value"), "h100");

  browser().paste("#search", "nothing-is-called-this");
  browser().click("#fleet .notice button");
  EXPECT_TRUE(browser().has(7, ".tile"));
  EXPECT_EQ(query(), "");
}

TEST_F(Map, WorksByKeyboardAlone) {
  browser().open(demo().url("/"));
  ASSERT_TRUE(browser().has(7, ".tile"));
  browser().press(keys::tab + keys::enter);
  EXPECT_EQ(focused(), "a100-1");
  browser().press(keys::right + keys::down);
  EXPECT_EQ(focused(), "h100-1");
  browser().press(keys::enter);
  EXPECT_EQ(focused(), "details");
  EXPECT_TRUE(browser().shows("#details", "does not tell which card"));
  browser().press(keys::tab + keys::tab + keys::enter);
  EXPECT_TRUE(browser().shows("#details", "1 card on 1 node"));
  browser().press(keys::escape);
  EXPECT_EQ(focused(), "h100-1");
  EXPECT_EQ(browser().count(".tile[tabindex='0']"), 1);

  browser().press("/l4" + keys::enter);
  EXPECT_EQ(focused(), "l4-1");
  EXPECT_EQ(query(), "?q=l4");
}

TEST_F(Map, ColoursByTheTeamThatALabelNames) {
  const auto pod = [](const std::string& name, const std::string& labels) {
    return yaml::pod(name, {.node = "a", .metadata = "labels: {" + labels + "}"});
  };
  const Served served({"--team-label", "team", "--snapshot",
                       scratch_.write("cluster.yaml", yaml::node("a", {.labels = yaml::a100_labels(4)}) +
                                                          pod("one", "team: red") + pod("two", "team: red") +
                                                          pod("three", "team: blue") + pod("four", "app: x"))});
  browser().open(served.url("/?colour=team"));
  EXPECT_TRUE(browser().shows("#teams", "(no team)"));
  EXPECT_EQ(browser().evaluate("new Set([...document.querySelectorAll('#map .card')].map("
                               "(card) => getComputedStyle(card).backgroundColor)).size"),
            3);
  browser().click(".legend [data-team=red]");
  EXPECT_TRUE(browser().has(2, "#map .card:not(.dim)"));
}

TEST_F(Map, NeverDrawsAnUnmeasuredHolderAsIdleOrBusy) {
  const Served served({"--snapshot", scratch_.write("cluster.yaml", yaml::node("a", {.labels = yaml::a100_labels(4)}) +
                                                                        yaml::pod("one", {.node = "a"}))});
  browser().open(served.url("/?colour=idle"));
  EXPECT_TRUE(browser().shows(".legend", "--prometheus"));
  EXPECT_EQ(browser().count("#map .card.held.idle-unmeasured"), 1);
}

TEST_F(Map, AnswersAFilterOnAThousandNodesWithinASecond) {
  std::string cluster;
  for (int i = 0; i < 1000; ++i) {
    const std::string name = fmt::format("n{}", i);
    cluster += yaml::node(name, {.labels = yaml::a100_labels(8), .resources = "nvidia.com/gpu: 8"}) +
               yaml::pod(name, {.node = name, .limits = "nvidia.com/gpu: 6", .ns = fmt::format("team-{}", i % 20)});
  }
  const Served served({"--snapshot", scratch_.write("cluster.yaml", cluster)});
  browser().open(served.url("/"));
  ASSERT_TRUE(browser().has(8000, "#map .card"));
  // Every tile changes. The best of a few, since other tests share the machine.
  EXPECT_LT(browser().evaluate(R"(Math.min(...[1, 2, 3].map(() => {
                const start = performance.now();
                document.querySelector('[data-state=free]').click();
                return document.body.offsetHeight && performance.now() - start;
              })))"),
            1000);
  EXPECT_EQ(browser().count("#map .card:not(.dim)"), 2000);
}

}  // namespace
}  // namespace gpupool::test
