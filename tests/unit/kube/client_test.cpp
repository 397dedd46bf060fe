#include "kube/client.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <future>
#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "support/mock_server.hpp"
#include "support/program.hpp"

namespace gpupool::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

kube::Client client_of(const MockServer& server, kube::Config config = {}) {
  config.server = server.url();
  config.transport.first_pause = Duration(0);
  return kube::Client(config);
}

MockReply page_of(const std::string& item, const std::string& next = "") {
  return {.body = fmt::format(R"({{"metadata": {{"continue": "{}"}}, "items": ["{}"]}})", next, item)};
}

std::vector<std::string> texts_of(const kube::Listing& listing) {
  std::vector<std::string> texts;
  for (const doc::Value item : listing.items) texts.push_back(item.text());
  return texts;
}

TEST(KubeClient, AnExpiredListStartsAgainAndInTheEndAsksForEverythingAtOnce) {
  const MockReply expired{.status = 410, .body = R"({"metadata": {"continue": "later"}})"};
  const MockServer server({page_of("old", "a+b"), expired, page_of("newer", "c"), expired, page_of("newest")});
  EXPECT_THAT(texts_of(client_of(server).list("/things")), ElementsAre("newest"));
  std::vector<std::string> targets;
  for (const MockRequest& request : server.requests()) targets.push_back(request.target);
  EXPECT_THAT(targets, ElementsAre("/things?limit=500", "/things?limit=500&continue=a%2Bb", "/things?limit=500",
                                   "/things?limit=500&continue=c", "/things"));
}

TEST(KubeClient, APartOfAListIsNeverTakenForTheWhole) {
  for (const MockReply& second : {MockReply{.status = 403},
                                  {.status = 410},
                                  {.status = 302},
                                  {.body = "<html>Log in</html>"},
                                  {.body = R"({"items": ["b")"},
                                  {.body = R"({"kind": "Status"})"},
                                  page_of("a", "next")}) {
    const MockServer server({page_of("a", "next"), second});
    const kube::Listing listing = client_of(server).list("/things");
    EXPECT_FALSE(listing.reply.ok()) << second.body;
    EXPECT_TRUE(listing.items.empty());
  }
}

TEST(KubeClient, ALostReplyIsReturnedForAWriteAndThrownForARead) {
  const MockServer server({MockReply{.fault = MockReply::Fault::dropped}});
  EXPECT_TRUE(client_of(server).merge_patch("/a", Json::object()).lost());
  EXPECT_EQ(server.requests().size(), 1);
  EXPECT_THAT([&] { return client_of(server).get("/a"); }, ::testing::ThrowsMessage<Error>(HasSubstr("cannot reach")));
}

TEST(KubeClient, ANameCannotLeaveItsPath) {
  EXPECT_EQ(kube::pod_path("a/b", "../c?d"), "/api/v1/namespaces/a%2Fb/pods/..%2Fc%3Fd");
}

TEST(KubeClient, ReadsARotatedTokenFileAgain) {
  const Scratch scratch;
  const std::string file = scratch.write("token", "old");
  const MockServer server([&](const MockRequest& request) {
    scratch.write("token", "new");
    return MockReply{.status = request.header("authorization") == "Bearer new" ? 200 : 401};
  });
  EXPECT_EQ(client_of(server, {.token_file = file}).get("/a").status, 200);
}

TEST(KubeClient, RunsAPluginOnceForAllThreadsAndAgainWhenItsTokenIsRefused) {
  const Scratch scratch;
  const std::string script = R"(echo run >> "$0"
echo "{\"apiVersion\": \"v\", \"kind\": \"ExecCredential\", \"status\": {\"token\": \"t$(grep -c run "$0")\"}}")";
  const MockServer server([](const MockRequest& request) {
    return MockReply{.status = request.header("authorization") == "Bearer t2" ? 200 : 401};
  });
  const kube::ExecPlugin plugin{
      .api_version = "v", .arguments = {"sh", "-c", script, scratch.path("runs")}, .interactive_mode = "Never"};
  const kube::Client client = client_of(server, {.exec = plugin});
  std::vector<std::future<int>> statuses(4);
  for (auto& status : statuses) status = std::async(std::launch::async, [&] { return client.get("/a").status; });
  for (auto& status : statuses) EXPECT_EQ(status.get(), 200);
  EXPECT_EQ(read_file(scratch.path("runs")), "run\nrun\n");
}

TEST(KubeClient, AServerThatQuotesTheTokenDoesNotGetItPrinted) {
  const MockServer server([](const MockRequest& request) {
    return MockReply{.status = 403, .body = R"({"message": "denied for )" + request.header("authorization") + "\"}"};
  });
  EXPECT_EQ(client_of(server, {.token = "hunter2"}).get("/a").message(), "denied for Bearer ***");
}

}  // namespace
}  // namespace gpupool::test
