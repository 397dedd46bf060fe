#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <sys/socket.h>

#include <future>

#include "http/url.hpp"
#include "local/descriptor.hpp"
#include "support/cluster_text.hpp"
#include "support/served.hpp"

namespace gpupool::test {
namespace {

local::Descriptor connection_to(const Served& served) {
  local::Descriptor connection(socket(AF_INET, SOCK_STREAM, 0));
  const sockaddr_in address{.sin_family = AF_INET,
                            .sin_port = htons(static_cast<std::uint16_t>(served.port())),
                            .sin_addr = {htonl(INADDR_LOOPBACK)}};
  EXPECT_EQ(connect(connection.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  return connection;
}

// Takes far longer than a millisecond to plan.
std::string many_jobs(int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += yaml::job("job-" + std::to_string(i), 1);
  return text;
}

TEST(ServeGuards, OnLoopbackRefuseAForeignHostOrOrigin) {
  const Served served({"--demo"});
  for (const char* host : {"localhost:1234", "127.0.0.1", "[::1]:8470"})
    EXPECT_EQ(served.get("/api/v1/usage", {{"Host", host}}).status, 200) << host;
  for (const char* host :
       {"evil.example", "localhost.evil.example", "127.0.0.1.evil.example", "evil.example@localhost"})
    EXPECT_EQ(served.get("/metrics", {{"Host", host}}).status, 403) << host;
  for (const char* origin : {"https://evil.example", "null", "http://127.0.0.1:1"})
    EXPECT_EQ(served.post("/api/v1/plan", yaml::job("one", 1), {{"Origin", origin}}).status, 403) << origin;
  EXPECT_EQ(served.post("/api/v1/plan", yaml::job("one", 1), {{"Origin", served.url()}}).status, 200);
  EXPECT_EQ(served.get("/api/v1/usage", {{"Sec-Fetch-Site", "cross-site"}}).status, 403);
}

TEST(ServeGuards, ElsewhereGiveOnlyMetricsWithoutAToken) {
  const Served served({"--demo"}, "0.0.0.0");
  EXPECT_THAT(served.log(), testing::HasSubstr("only the metrics"));
  EXPECT_EQ(served.get("/metrics", {{"Host", "gpupool.monitoring.svc"}}).status, 200);
  for (const char* path : {"/", "/api/v1/usage", "/api/v1/status", "/metrics/../api/v1/why"})
    EXPECT_EQ(served.get(path).status, 403) << path;
  EXPECT_EQ(served.post("/api/v1/plan", yaml::job("one", 1)).status, 403);
}

TEST(ServeGuards, AskForTheTokenWhereThereIsOne) {
  const std::string token = "0123456789abcdef0123";
  const Scratch scratch;
  const Served served({"--demo", "--access-token-file", scratch.write("token", "\xEF\xBB\xBF" + token + "\r\n")},
                      "0.0.0.0");
  const auto status = [&](const std::string& login) {
    return served.get("/api/v1/usage", {{"Authorization", login}}).status;
  };
  EXPECT_EQ(status("Bearer " + token), 200);
  EXPECT_EQ(status(http::basic_authorization("anyone", token)), 200);
  for (const std::string& wrong : {token.substr(1), token + token, std::string()})
    EXPECT_EQ(status("Bearer " + wrong), 401);
  EXPECT_EQ(served.get("/metrics").status, 401);
  EXPECT_THAT(served.get("/").header("www-authenticate"), testing::StartsWith("Basic"));
  EXPECT_THAT(served.log(), testing::Not(testing::HasSubstr(token)));
}

TEST(ServeGuards, TakeNoWrite) {
  const Served served({"--demo"});
  EXPECT_EQ(served.post("/api/v1/usage", "").status, 405);
  EXPECT_EQ(served.get("/api/v1/plan").status, 405);
  EXPECT_THAT(served.get("/api/v1/usage").header("content-security-policy"), testing::StartsWith("default-src 'none'"));
}

TEST(ServeGuards, RefuseALargeBodyWithItsLimit) {
  const Served served({"--demo"});
  for (const http::Pairs& headers : {http::Pairs{}, http::Pairs{{"Transfer-Encoding", "chunked"}}}) {
    const http::Response reply = served.post("/api/v1/plan", std::string(std::size_t{3} << 20, '#'), headers);
    EXPECT_EQ(reply.status, 413);
    EXPECT_THAT(reply.body, testing::HasSubstr("1 MiB"));
  }
}

TEST(ServeGuards, EndAPlanAtItsTimeLimit) {
  const Served served({"--demo", "--planning-time", "1ms"});
  const http::Response reply = served.post("/api/v1/plan", many_jobs(2000));
  EXPECT_EQ(reply.status, 503);
  EXPECT_THAT(reply.body, testing::HasSubstr("within the limit"));
}

TEST(ServeGuards, WorkOnFewPlansAtOnce) {
  const Served served({"--demo"});
  const std::string text = many_jobs(2000);
  std::vector<std::future<int>> visitors(12);
  for (auto& visitor : visitors)
    visitor = std::async(std::launch::async, [&] { return served.post("/api/v1/plan", text).status; });
  EXPECT_EQ(served.gauge("gpupool_observable"), 1);
  std::set<int> statuses;
  for (auto& visitor : visitors) statuses.insert(visitor.get());
  EXPECT_THAT(statuses, testing::Contains(429));
}

TEST(ServeGuards, LetNoVisitorKeepTheMetricsOut) {
  const Served served({"--demo"});
  std::vector<local::Descriptor> unfinished;
  for (int i = 0; i < 600; ++i) {
    unfinished.push_back(connection_to(served));
    send(unfinished.back().number(), "GET / HTTP/1.1\r\n", 16, MSG_NOSIGNAL);
  }
  EXPECT_EQ(served.gauge("gpupool_observable"), 1);
  EXPECT_EQ(unfinished.front().read_some(), "");
}

}  // namespace
}  // namespace gpupool::test
