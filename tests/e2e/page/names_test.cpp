#include "visit.hpp"

namespace gpupool::test {
namespace {

// A snapshot is a file, and no API server has checked its names.
class HostileNames : public Visit {
 protected:
  const std::string markup_ = "</script><!--<img src=x id=injected>";
  const std::string quoted_ = "\"" + markup_ + "\"";
  const std::string cluster_ = scratch_.write(
      "cluster.yaml", yaml::node(quoted_, {.labels = "nvidia.com/gpu.count: '4', nvidia.com/gpu.replicas: '1', "
                                                     "nvidia.com/mig.strategy: none, nvidia.com/gpu.product: " +
                                                     quoted_,
                                           .spec = "unschedulable: true"}) +
                          yaml::pod(quoted_, {.node = quoted_, .ns = quoted_}) + yaml::pod("waits", {.ns = quoted_}));

  void expect_only_text() const {
    EXPECT_TRUE(browser().shows(".tile", markup_));
    browser().click(".problem summary");
    EXPECT_TRUE(browser().shows(".problem li", markup_));
    browser().click(".tile");
    browser().click(".holders a");
    EXPECT_TRUE(browser().shows("#details .facts", markup_));
    browser().paste("#search", markup_);
    EXPECT_TRUE(browser().shows(".filtered", markup_));
    EXPECT_EQ(browser().count("img, #injected"), 0);
  }
};

TEST_F(HostileNames, StayTextOnThePage) {
  const Served served({"--snapshot", cluster_});
  browser().open(served.url("/"));
  expect_only_text();
  browser().click("nav a[href*=waiting]");
  EXPECT_TRUE(browser().shows(".waiter", markup_));
  EXPECT_EQ(browser().count("img, #injected"), 0);
}

TEST_F(HostileNames, StayTextInTheFile) {
  browser().open("file://" +
                 scratch_.write("map.html", run_gpupool({"usage", "--snapshot", cluster_, "-o", "html"}).out));
  expect_only_text();
}

}  // namespace
}  // namespace gpupool::test
