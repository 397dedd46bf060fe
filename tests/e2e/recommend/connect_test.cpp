#include <fmt/core.h>

#include "base/text.hpp"
#include "http/url.hpp"
#include "recorded.hpp"
#include "support/mock_server.hpp"

namespace gpupool::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class Connect : public Recorded {
 protected:
  // Passes a request on to the real server, less `prefix`.
  static MockReply relayed(const MockRequest& request, const std::string& prefix = {}) {
    if (!request.target.starts_with(prefix)) return {404, "not found"};
    const http::Response response = http::Client().send({.url = server().url() + request.target.substr(prefix.size())});
    return {response.status, response.body};
  }

  static std::string failure(const std::vector<std::string>& arguments, int exit_code) {
    const ProcessResult result = run_gpupool(arguments);
    EXPECT_EQ(result.exit_code, exit_code) << result.err;
    EXPECT_EQ(result.out, "");
    return result.err;
  }
};

TEST_F(Connect, UnreachableIsExitThreeAndShowsNoPassword) {
  const std::string url = fmt::format("http://me:hunter2@127.0.0.1:{}", free_port());
  EXPECT_THAT(failure(command("", {"--prometheus", url}), 3),
              ::testing::AllOf(HasSubstr("cannot reach"), Not(HasSubstr("hunter2"))));
}

TEST_F(Connect, NoSeriesNamesTheLikelyCauses) {
  EXPECT_THAT(failure(command("nowhere", {"--prometheus", server().url()}), 3), HasSubstr("ServiceMonitor"));
}

TEST_F(Connect, SeveralClustersAreNotMixed) {
  EXPECT_THAT(failure(command("", {"--prometheus", server().url()}), 2), HasSubstr("--cluster-label"));
}

TEST_F(Connect, SendsThePathTheLoginAndTheTenant) {
  const MockServer gateway([](const MockRequest& request) { return relayed(request, "/prometheus"); });
  const Scratch scratch;
  const std::string secret = scratch.write("secret", "s3cret\r\n");
  const auto result =
      advice("exported", {"--prometheus-token-file", secret, "--prometheus-header", "X-Scope-OrgID: a|b"},
             gateway.url() + "/prometheus/");
  EXPECT_THAT(result.dump(), Not(HasSubstr("s3cret")));
  for (const MockRequest& request : gateway.requests()) {
    EXPECT_EQ(request.header("authorization"), "Bearer s3cret");
    EXPECT_EQ(request.header("x-scope-orgid"), "a|b");
    EXPECT_THAT(request.target, HasSubstr("partial_response=false"));
  }
  (void)advice("exported", {"--prometheus-user", "me", "--prometheus-password-file", secret},
               gateway.url() + "/prometheus");
  EXPECT_EQ(gateway.requests().back().header("authorization"), http::basic_authorization("me", "s3cret"));
}

TEST_F(Connect, TrustsAPrivateCertificateOnlyWhenGivenIt) {
  GPUPOOL_REQUIRE(missing_programs({"openssl"}));
  const Scratch scratch;
  ASSERT_EQ(run_process({{"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                          "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", scratch.path("key"),
                          "-out", scratch.path("cert")}})
                .exit_code,
            0);
  const std::string config = scratch.write("web.yml", "tls_server_config: {cert_file: cert, key_file: key}\n");
  const PrometheusServer secure(copy_of_data(scratch), {"--web.config.file=" + config});
  const std::string url = "https://" + secure.address();
  EXPECT_THAT(failure(command("exported", {"--prometheus", url}), 3), HasSubstr("--prometheus-ca"));
  EXPECT_EQ(advice("exported", {"--prometheus-ca", scratch.path("cert")}, url)["workloads"].size(), 1);
  const ProcessResult trusted =
      run_gpupool(command("exported", {"--prometheus", url}), "", {{"SSL_CERT_FILE", scratch.path("cert")}});
  EXPECT_EQ(trusted.exit_code, 0) << trusted.err;
}

TEST_F(Connect, APartialReplyIsNotACompleteOne) {
  const MockServer thanos([](const MockRequest& request) {
    MockReply reply = relayed(request);
    if (contains(request.target, "GPU_UTIL")) reply.body.insert(1, R"("warnings": ["store 2 is down"],)");
    return reply;
  });
  EXPECT_THAT(failure(command("habits", {"--prometheus", thanos.url()}), 3), HasSubstr("store 2 is down"));
  EXPECT_EQ(workload(advice("habits", {"--accept-warnings"}, thanos.url()), "blank")["action"], "unknown");
}

TEST_F(Connect, WhatIsNotPrometheusIsNamedAsSuch) {
  for (const MockReply& reply : {MockReply{200, "<html>log in</html>"},
                                 {200, R"({"status": "success", "data": {"result": [)"},
                                 {401, "no"},
                                 {422, R"({"status": "error", "error": "too many samples"})"}}) {
    const MockServer other(std::vector{reply});
    EXPECT_THAT(failure(command("", {"--prometheus", other.url()}), 3), HasSubstr(std::to_string(reply.status)));
    EXPECT_LT(other.requests().size(), 20);
  }
}

// A real API server refuses endpoints on loopback, so a mock plays its service proxy.
TEST_F(Connect, FindsTheServerInTheClusterAndGoesThroughTheProxy) {
  const MockServer api([](const MockRequest& request) -> MockReply {
    if (request.path() != "/api/v1/services")
      return relayed(request, "/api/v1/namespaces/mon/services/prometheus-k8s:9090/proxy");
    return {200,
            R"({"metadata": {}, "items": [
      {"metadata": {"namespace": "a", "name": "prometheus-old"}, "spec": {"ports": [{"port": 80}]}},
      {"metadata": {"namespace": "mon", "name": "prometheus-node-exporter"}, "spec": {"ports": [{"port": 9100}]}},
      {"metadata": {"namespace": "mon", "name": "prometheus-k8s"},
       "spec": {"ports": [{"name": "reloader-web", "port": 8080}, {"name": "web", "port": 9090}]}}]})",
            {{"Content-Type", "application/json"}}};
  });
  const ProcessResult result = run_gpupool(command("exported", {"--server", api.url(), "--metrics-only"}));
  EXPECT_THAT(result.out, HasSubstr("model-0")) << result.err;
  EXPECT_THAT(result.err, HasSubstr("mon/prometheus-k8s:9090"));
}

}  // namespace
}  // namespace gpupool::test
