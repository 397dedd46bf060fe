#include "ask/teams.hpp"
#include "objects/catalog.hpp"
#include "visit.hpp"
#include "web/map_file.hpp"

namespace gpupool::test {
namespace {

using MapFile = Visit;

TEST_F(MapFile, HasTheServedMapAndTheTablesAndFetchesNothing) {
  const std::string map = "document.getElementById('map').outerHTML";
  browser().open(demo().url("/?colour=team"));
  ASSERT_TRUE(browser().has(7, ".tile"));
  const Json served = browser().evaluate(map);

  const std::string file = scratch_.write("map.html", run_gpupool({"usage", "--demo", "-o", "html"}).out);
  browser().open("file://" + file + "?colour=team");
  EXPECT_EQ(browser().evaluate(map), served);
  for (const char* part : {"ALLOCATABLE", "research/pretrain-0", "Physical cards", "Largest pod that still fits"})
    EXPECT_TRUE(browser().shows(".tables", part));
  EXPECT_EQ(browser().evaluate("performance.getEntriesByType('resource').length"), 0);
}

TEST_F(MapFile, TellsIdleHoldersFromBusyAndUnmeasuredOnesWithoutColour) {
  using namespace std::chrono_literals;
  std::string text = yaml::node("a", {.labels = yaml::a100_labels(4)});
  for (const char* name : {"busy", "dozing", "asleep", "unseen"}) text += yaml::pod(name, {.node = "a"});
  const Snapshot cluster = yaml::snapshot(text);
  Usage usage = usage_of(cluster, objects::built_in_catalog());
  add_teams(usage, cluster, "");
  add_activities(usage,
                 {{{"Pod", "ml", "busy"}, {0h}}, {{"Pod", "ml", "dozing"}, {3h}}, {{"Pod", "ml", "asleep"}, {72h}}});
  const std::string file = web::map_file(fleet_map_of(usage, objects::built_in_catalog(), now()), {}, {});

  browser().open("file://" + scratch_.write("map.html", file) + "?colour=idle");
  EXPECT_EQ(browser().evaluate("new Set([...document.querySelectorAll('#map .card')].map("
                               "(card) => getComputedStyle(card).backgroundImage)).size"),
            4);
  browser().click("[data-idle=days]");
  EXPECT_EQ(browser().text("#map .card:not(.dim)"), "asleep\nidle 3d");
}

}  // namespace
}  // namespace gpupool::test
