#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/cluster_text.hpp"
#include "support/served.hpp"

namespace gpupool::test {
namespace {

using testing::HasSubstr;
using testing::Not;

Json printed(const std::vector<std::string>& arguments, const std::string& input = {}) {
  return Json::parse(run_gpupool(arguments, input).out);
}

// One node of four cards, of which three are held, and a pod that waits for two.
class ServedSnapshot : public testing::Test {
 protected:
  Scratch scratch_;
  std::string file_ =
      scratch_.write("cluster.yaml", yaml::node("a", {.labels = yaml::a100_labels(4)}) +
                                         yaml::pod("train", {.node = "a", .limits = "nvidia.com/gpu: 3"}) +
                                         yaml::pod("waits", {.limits = "nvidia.com/gpu: 2", .ns = "red"}));
  Served served_{{"--snapshot", file_}};
};

TEST_F(ServedSnapshot, PrintsItsAddress) { EXPECT_THAT(served_.log(), HasSubstr(served_.url("/"))); }

TEST_F(ServedSnapshot, GivesTheJsonOfTheCommands) {
  EXPECT_EQ(served_.json("/api/v1/usage"), printed({"usage", "-o", "json", "--snapshot", file_}));
  EXPECT_EQ(served_.json("/api/v1/usage?by=namespace"),
            printed({"usage", "--by", "namespace", "-o", "json", "--snapshot", file_}));
  EXPECT_EQ(served_.json("/api/v1/problems"), printed({"usage", "--problems", "-o", "json", "--snapshot", file_}));
  EXPECT_EQ(served_.json("/api/v1/why"), printed({"why", "-o", "json", "--snapshot", file_}));
  EXPECT_EQ(served_.json("/api/v1/size?model=Qwen/Qwen3-8B&concurrency=4"),
            printed({"size", "Qwen/Qwen3-8B", "--concurrency", "4", "-o", "json", "--snapshot", file_}));
}

TEST_F(ServedSnapshot, CountsUnitsCardsAndWaitingPods) {
  EXPECT_EQ(served_.gauge("gpupool_observable"), 1);
  EXPECT_EQ(served_.gauge(R"(gpupool_units_used{node="a",resource="nvidia.com/gpu"})"), 3);
  EXPECT_EQ(served_.gauge(R"(gpupool_cards{model="NVIDIA-A100-SXM4-80GB",state="free"})"), 1);
  EXPECT_EQ(served_.gauge(R"(gpupool_held_cards{namespace="ml"})"), 3);
  const std::string cause = served_.json("/api/v1/why")["workloads"][0]["code"];
  EXPECT_EQ(served_.gauge(R"(gpupool_waiting_pods{namespace="red",cause=")" + cause + "\"}"), 1);
  EXPECT_THAT(served_.get("/metrics").body, Not(testing::AnyOf(HasSubstr("train"), HasSubstr("gpupool_idle_cards"))));
}

TEST_F(ServedSnapshot, PlansPastedTextWithoutChangingWhatOthersSee) {
  const std::string quota = yaml::object("v1", "ResourceQuota", "name: q, namespace: ml", "spec: {hard: {pods: 0}}");
  const auto verdict = [&](const std::string& text) {
    return Json::parse(served_.post("/api/v1/plan", text).body)["verdict"];
  };
  const Json alone = printed({"plan", "-f", "-", "-o", "json", "--snapshot", file_}, yaml::job("one", 1))["verdict"];
  EXPECT_EQ(alone, "fits");
  EXPECT_EQ(verdict(yaml::job("one", 1) + quota), "does-not-fit");
  EXPECT_EQ(verdict(yaml::job("one", 1)), alone);
  EXPECT_EQ(verdict(yaml::job("two", 2)), "does-not-fit");
}

TEST_F(ServedSnapshot, RefusesBadInputWithItsPlace) {
  const http::Response broken = served_.post("/api/v1/plan", "kind: Pod\nmetadata: {name: [\n");
  EXPECT_EQ(broken.status, 400);
  EXPECT_THAT(broken.body, HasSubstr("the pasted text:"));
  EXPECT_EQ(served_.post("/api/v1/plan?gpu-mode=best", yaml::job("one", 1)).status, 400);
  EXPECT_THAT(served_.post("/api/v1/plan?filename=/etc/hosts", "").body, HasSubstr("no parameter 'filename'"));
  EXPECT_EQ(served_.get("/api/v1/usage?by=colour").status, 400);
  EXPECT_EQ(served_.get("/api/v1/nothing").status, 404);
  EXPECT_THAT(served_.get("/api/v1/recommend").body, HasSubstr("--prometheus"));
}

TEST_F(ServedSnapshot, ReadsNoFileThatAVisitorNames) {
  const std::string descriptor = scratch_.write("component.yaml", "kind: Component\nspec: {}\n");
  const http::Response flow = served_.post(
      "/api/v1/plan", yaml::object("gpupool.dev/v1", "Flow", "name: f",
                                   "spec: {components: [{name: c, image: i, descriptor: '" + descriptor + "'}]}"));
  EXPECT_EQ(flow.status, 400);
  EXPECT_THAT(flow.body, HasSubstr("names a file"));
  scratch_.write("model/config.json", R"({"model_type": "llama", "hidden_size": 4096, "num_hidden_layers": 32})");
  EXPECT_THAT(served_.get("/api/v1/size?model=" + scratch_.path("model")).body, HasSubstr("not one of the built-in"));
}

TEST_F(ServedSnapshot, SaysNotModifiedToWhoHasTheReply) {
  const http::Response first = served_.get("/api/v1/usage");
  EXPECT_EQ(served_.get("/api/v1/usage", {{"If-None-Match", first.header("etag")}}).status, 304);
}

TEST(Serve, KeepsANameFromTheClusterInsideItsLabel) {
  const Scratch scratch;
  const Served served(
      {"--assume-idle", "--snapshot", scratch.write("cluster.yaml", yaml::node(R"("a\"} 9\nevil{x=\"")"))});
  EXPECT_EQ(served.gauge(R"(gpupool_units_used{node="a\"} 9\nevil{x=\"",resource="nvidia.com/gpu"})"), 0);
}

TEST(Serve, ChargesAndRecommendsOnTheDemo) {
  const Served served({"--demo"});
  ASSERT_TRUE(eventually([&] { return served.get("/api/v1/cost?by=model").status != 202; }));
  EXPECT_EQ(served.json("/api/v1/cost?by=model"), printed({"cost", "--demo", "--by", "model", "-o", "json"}));
  ASSERT_TRUE(eventually([&] { return served.get("/api/v1/recommend").status != 202; }));
  EXPECT_EQ(served.json("/api/v1/recommend"), printed({"recommend", "--demo", "-o", "json"}));
}

TEST(Serve, SaysWhyItCannotStart) {
  for (const char* address : {"8470", "127.0.0.1", "127.0.0.1:70000", "http://localhost:80"})
    EXPECT_EQ(run_gpupool({"serve", "--demo", "--listen", address}).exit_code, 2) << address;
  const Served first({"--demo"});
  const ProcessResult second =
      run_gpupool({"serve", "--demo", "--listen", "127.0.0.1:" + std::to_string(first.port())});
  EXPECT_EQ(second.exit_code, 3);
  EXPECT_THAT(second.err, HasSubstr("in use"));
  EXPECT_THAT(run_gpupool({"serve"}).err, HasSubstr("--demo"));
  EXPECT_EQ(run_gpupool({"serve", "--demo"}, "", {{"GPUPOOL_ACCESS_TOKEN", "short"}}).exit_code, 2);
}

}  // namespace
}  // namespace gpupool::test
