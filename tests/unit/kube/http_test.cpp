#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/error.hpp"
#include "http/url.hpp"
#include "support/mock_server.hpp"
#include "support/servers.hpp"

namespace gpupool::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using Fault = MockReply::Fault;

http::Options without_pauses() { return {.first_pause = Duration(0)}; }

TEST(Http, RetriesAReadThroughPassingFaults) {
  const MockServer server(
      {{.fault = Fault::dropped}, {.status = 503}, {.body = "abcdef", .fault = Fault::cut_off}, {.body = "whole"}});
  const http::Response response = http::Client(without_pauses()).send({.url = server.url()});
  EXPECT_EQ(response.status, 200);
  EXPECT_EQ(response.body, "whole");
}

TEST(Http, ACutOffReplyIsNeverASuccess) {
  const MockServer server({MockReply{.body = "abcdef", .fault = Fault::cut_off}});
  const http::Response response = http::Client(without_pauses()).send({.url = server.url()});
  EXPECT_EQ(response.status, 0);
  EXPECT_EQ(response.body, "");
  EXPECT_EQ(server.requests().size(), 5);
}

TEST(Http, AWriteThatMayHaveHappenedIsNotSentAgain) {
  for (const MockReply& fault :
       {MockReply{.fault = Fault::dropped}, {.body = "abcd", .fault = Fault::cut_off}, {.status = 504}}) {
    // The read leaves a connection open, on which libcurl would repeat the write by itself.
    const MockServer server({MockReply{}, fault, MockReply{}});
    const http::Client client(without_pauses());
    EXPECT_TRUE(client.send({.url = server.url()}).ok());
    const http::Response response = client.send({.method = "POST", .url = server.url(), .body = "x"});
    EXPECT_FALSE(response.ok());
    EXPECT_TRUE(response.sent);
    EXPECT_EQ(server.requests().size(), 2);
  }
}

TEST(Http, AWriteThatFoundNoServerIsKnownNotToHaveHappened) {
  const std::string nobody_listens = fmt::format("http://127.0.0.1:{}", free_port());
  const http::Response response = http::Client(without_pauses()).send({.method = "POST", .url = nobody_listens});
  EXPECT_EQ(response.status, 0);
  EXPECT_FALSE(response.sent);
}

TEST(Http, WaitsAsLongAsTheServerAsksEvenForAWrite) {
  const MockServer server({{.status = 429, .headers = {{"Retry-After", "1"}}}, {.status = 201}});
  const auto start = std::chrono::steady_clock::now();
  EXPECT_EQ(http::Client(without_pauses()).send({.method = "POST", .url = server.url(), .body = "x"}).status, 201);
  EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::seconds(1));
  EXPECT_EQ(server.requests().at(1).body, "x");
}

TEST(Http, RetriesAreBoundedInNumberAndInTime) {
  const MockServer busy({MockReply{.status = 429}});
  EXPECT_EQ(http::Client(without_pauses()).send({.url = busy.url()}).status, 429);
  EXPECT_EQ(busy.requests().size(), 10);
  for (const char* later : {"3600", "Fri, 31 Dec 2100 23:59:59 GMT"}) {
    const MockServer away({MockReply{.status = 429, .headers = {{"Retry-After", later}}}});
    EXPECT_EQ(http::Client().send({.url = away.url()}).status, 429);
    EXPECT_EQ(away.requests().size(), 1);
  }
}

TEST(Http, ASilentServerEndsAtTheTimeLimit) {
  const MockServer server({MockReply{.fault = Fault::silent}});
  EXPECT_THAT(http::Client({.time_limit = Duration(100)}).send({.url = server.url()}).failure, HasSubstr("timed out"));
}

TEST(Http, NeverFollowsARedirect) {
  const MockServer elsewhere({MockReply{}});
  const MockServer server({MockReply{.status = 307, .headers = {{"Location", elsewhere.url()}}}});
  EXPECT_EQ(http::Client().send({.url = server.url(), .headers = {{"Authorization", "Bearer x"}}}).status, 307);
  EXPECT_TRUE(elsewhere.requests().empty());
}

TEST(Http, AStreamStartsOverOnRetryAndNeverSeesAnErrorsBody) {
  const MockServer server(
      {{.body = "abcdef", .fault = Fault::cut_off}, {.status = 500, .body = "oops"}, {.body = "whole"}});
  std::string seen;
  const http::Receiver receiver{.begin = [&](const http::Response&) { seen += "|"; },
                                .take = [&](std::string_view bytes) { seen += bytes; }};
  EXPECT_TRUE(http::Client(without_pauses()).send({.url = server.url()}, &receiver).ok());
  EXPECT_EQ(seen, "|abc|whole");
  const http::Receiver refusing{.take = [](std::string_view) { throw Error(ErrorKind::failed, "no"); }};
  EXPECT_THROW(static_cast<void>(http::Client().send({.url = server.url()}, &refusing)), Error);
}

TEST(Http, AHeaderCannotCarryASecondOne) {
  const MockServer server({MockReply{}});
  const http::Request request{.url = server.url(), .headers = {{"Authorization", "hunter2\r\nImpersonate-User: root"}}};
  EXPECT_THAT([&] { return http::Client().send(request); }, ::testing::ThrowsMessage<Error>(Not(HasSubstr("hunter2"))));
  EXPECT_TRUE(server.requests().empty());
}

TEST(Http, UsesAProxyAndKeepsItsPasswordOutOfMessages) {
  const MockServer server({MockReply{}});
  const MockServer proxy({{.body = "proxied"}, {.fault = Fault::dropped}});
  const http::Client client({.proxy = "http://me:hunter2@" + proxy.url().substr(7), .first_pause = Duration(0)});
  EXPECT_EQ(client.send({.url = server.url() + "/a"}).body, "proxied");
  EXPECT_EQ(proxy.requests().at(0).target, server.url() + "/a");
  EXPECT_EQ(proxy.requests().at(0).header("proxy-authorization"), http::basic_authorization("me", "hunter2"));
  EXPECT_THAT(client.send({.url = server.url()}).failure,
              ::testing::AllOf(HasSubstr(proxy.url()), Not(HasSubstr("hunter2"))));
}

TEST(Url, NoProxyFollowsKubectlsRules) {
  const auto bypasses = [](const std::string& url, std::string_view list) {
    return http::bypasses_proxy(http::parse_url(url).value(), list);
  };
  EXPECT_TRUE(bypasses("https://api.Example.com", "other.org, example.com"));
  EXPECT_TRUE(bypasses("https://example.com", "example.com:443"));
  EXPECT_TRUE(bypasses("https://api.example.com", "*.example.com"));
  EXPECT_TRUE(bypasses("https://192.0.2.200:6443", "192.0.2.128/25"));
  EXPECT_TRUE(bypasses("https://[2001:db8::1]", "2001:db8::/32"));
  EXPECT_TRUE(bypasses("https://example.com", "*"));
  EXPECT_TRUE(bypasses("https://127.0.0.2", ""));
  EXPECT_FALSE(bypasses("https://example.com", ".example.com,example.com:80,ample.com,"));
  EXPECT_FALSE(bypasses("https://192.0.2.100", "192.0.2.128/25,::/0"));
}

TEST(Url, UsersTextStaysText) {
  EXPECT_EQ(http::with_query("/a?b=1", {{"q", "x in (1,2)&é"}}), "/a?b=1&q=x%20in%20%281%2C2%29%26%C3%A9");
  EXPECT_EQ(http::redacted("https://me:p/w?d@example.com:1/a?token=x"), "https://example.com:1/a");
}

TEST(Url, Base64RoundTrips) {
  EXPECT_EQ(http::basic_authorization("Aladdin", "open sesame"), "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==");
  EXPECT_EQ(http::decode_base64("YW\r\nI="), "ab");
  for (const char* broken : {"DATA+OMITTED!", "Y", "YQ==YQ=="}) EXPECT_EQ(http::decode_base64(broken), std::nullopt);
  std::string bytes;
  for (int i = 0; i < 256; ++i) {
    EXPECT_EQ(http::decode_base64(http::encode_base64(bytes)), bytes);
    bytes += static_cast<char>(255 - i);
  }
}

}  // namespace
}  // namespace gpupool::test
