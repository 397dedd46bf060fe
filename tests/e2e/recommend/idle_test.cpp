#include "recorded.hpp"
#include "support/cluster_text.hpp"

namespace gpupool::test {
namespace {

TEST_F(Recorded, UsageAndWhyTellIdleHoldersByTheirLastBusySample) {
  std::string cluster = yaml::node("n", {yaml::a100_labels(3), "nvidia.com/gpu: 3"}) + yaml::pod("waiter");
  for (const char* pod : {"blipped", "unseen", "working"}) cluster += yaml::pod(pod, {.node = "n", .ns = "prod"});
  const auto ask = [&](const char* name, const char* format) {
    std::vector<std::string> words = command("idle", {"--prometheus", server().url(), "--snapshot", "-", "-o", format});
    words[0] = name;
    return run_gpupool(words, cluster).out;
  };
  const nlohmann::json holders = nlohmann::json::parse(ask("usage", "json"))["nodes"][0]["holders"];
  EXPECT_EQ(holders[0]["idleSeconds"], 30 * 3600);
  EXPECT_EQ(holders[0]["devices"], nlohmann::json{"gpu2"});
  EXPECT_FALSE(holders[1].contains("idleSeconds"));
  EXPECT_EQ(holders[2]["idleSeconds"], 0);
  EXPECT_THAT(ask("usage", "table"), testing::ContainsRegex("gpu2 +30h\n.*unseen.* \\?\n.*gpu0 +busy\n"));

  const nlohmann::json step = nlohmann::json::parse(ask("why", "json"))["workloads"][0]["fixes"][0]["steps"][0];
  EXPECT_EQ(step["object"]["name"], "blipped");
  EXPECT_EQ(step["idleSeconds"], 30 * 3600);
}

}  // namespace
}  // namespace gpupool::test
