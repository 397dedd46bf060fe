#include <fmt/core.h>

#include "http/url.hpp"
#include "support/control_plane.hpp"
#include "support/relay.hpp"
#include "visit.hpp"

namespace gpupool::test {
namespace {

// A reader far down a live map, with a node's tile in focus.
class LivePage : public Visit {
 protected:
  static constexpr int nodes = 30;

  [[nodiscard]] static ControlPlane& cluster() { return ControlPlane::shared({.scheduler = false, .controllers = ""}); }

  void SetUp() override {
    GPUPOOL_REQUIRE(Browser::missing() + ControlPlane::missing());
    Visit::SetUp();
    cluster().clear();
    std::string fleet;
    for (int i = 0; i < nodes; ++i) fleet += yaml::node(fmt::format("n{}", i), {.labels = yaml::a100_labels(4)});
    cluster().apply(fleet);
    relay_.emplace(std::stoi(http::parse_url(cluster().url())->port));
    served_.emplace(std::vector<std::string>{"--kubeconfig", cluster().kubeconfig(), "--server",
                                             fmt::format("https://127.0.0.1:{}", relay_->port())});
    browser().resize(1100, 500);
    browser().open(served_->url("/?size=large"));
    ASSERT_TRUE(browser().has(nodes, ".tile"));
    browser().press(keys::tab + keys::enter + keys::end);
    ASSERT_GT(browser().evaluate("scrollY"), 300);
    browser().evaluate("window.read = document.activeElement, null");
    top_ = top();
  }

  // Of the element itself: one that was made anew would not do.
  [[nodiscard]] static double top() { return browser().evaluate("window.read.getBoundingClientRect().top"); }

  void expect_same_place() const {
    EXPECT_EQ(browser().evaluate("document.activeElement === window.read"), true);
    EXPECT_NEAR(top(), top_, 1);
  }

  std::optional<Relay> relay_;
  std::optional<Served> served_;
  double top_ = 0;
};

TEST_F(LivePage, UpdatesInPlaceWithoutMovingTheReader) {
  cluster().apply(yaml::pod("train", {.node = "n29", .limits = "nvidia.com/gpu: 3"}) + yaml::pod("waits"));
  EXPECT_TRUE(browser().has(3, tile("n29") + " .card.held"));
  EXPECT_TRUE(browser().shows("#problems", "ml/waits"));
  expect_same_place();

  browser().press("/n2");
  cluster().apply(yaml::node("n200", {.labels = yaml::a100_labels(4)}));
  EXPECT_TRUE(browser().shows(tile("n200")));
  browser().press("9");
  EXPECT_EQ(query(), "?q=n29&size=large");
}

TEST_F(LivePage, ShowsBlindnessInPlaceOfOldNumbersAndComesBack) {
  relay_->set(Relay::State::closing);
  ASSERT_TRUE(browser().shows("#curtain", "The cluster cannot be seen"));
  EXPECT_THAT(browser().text("#sight"), testing::ContainsRegex("Blind.*data [0-9]+s old"));
  EXPECT_THAT(browser().text("body"), testing::Not(testing::HasSubstr("free")));

  relay_->set(Relay::State::passing);
  ASSERT_TRUE(browser().has(0, "#curtain"));
  expect_same_place();

  served_.reset();
  EXPECT_TRUE(browser().shows("#curtain", "does not answer"));
}

}  // namespace
}  // namespace gpupool::test
