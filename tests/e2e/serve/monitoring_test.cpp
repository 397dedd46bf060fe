#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/text.hpp"
#include "http/url.hpp"
#include "support/cluster_text.hpp"
#include "support/control_plane.hpp"
#include "support/prometheus.hpp"
#include "support/served.hpp"

namespace gpupool::test {
namespace {

// Of the line of exports that the sandbox prints.
std::string exported(const std::string& log, const std::string& name) {
  const std::size_t start = log.find(" " + name + "=") + name.size() + 2;
  return log.substr(start, log.find(' ', start) - start);
}

Json fetched(const std::string& url) { return Json::parse(http::Client({.attempts = 1}).send({.url = url}).body); }

TEST(Alerts, PassPromtoolsTests) {
  GPUPOOL_REQUIRE(PrometheusServer::missing());
  const ProcessResult result = run_process(
      {.arguments = {find_program("promtool"), "test", "rules", source_path("tests/e2e/serve/alerts_test.yaml")}});
  EXPECT_EQ(result.exit_code, 0) << result.out << result.err;
}

TEST(Sandbox, ServesTheMetricsThatTheDashboardAndTheAlertsAskPrometheusFor) {
  GPUPOOL_REQUIRE(ControlPlane::missing() + PrometheusServer::missing() + missing_programs({"helm"}));
  const Scratch folder;
  Server sandbox({build_path("tests/sandbox")}, folder.path("log"));
  sandbox.wait_until([&] { return contains(read_file(folder.path("log")), "Ctrl-C"); });
  const std::string log = read_file(folder.path("log"));
  const std::string page = exported(log, "PAGE");
  const PrometheusServer prometheus(
      folder.path("data"), {},
      fmt::format("global: {{scrape_interval: 1s, evaluation_interval: 1s}}\nrule_files: ['{}']\n"
                  "scrape_configs: [{{job_name: gpupool, static_configs: [{{targets: ['{}']}}]}}]",
                  source_path("deploy/chart/alerts.yaml"), page.substr(page.rfind('/') + 1)));
  const auto has_data = [&](const std::string& query) {
    const Json reply = fetched(http::with_query(prometheus.url() + "/api/v1/query", {{"query", query}}));
    return !reply.at("data").at("result").empty();
  };
  const ProcessResult cordon =
      run_process({.arguments = {find_program("kubectl"), "--kubeconfig", exported(log, "KUBECONFIG"), "--cache-dir",
                                 folder.path(), "cordon", "a100-2"}});
  ASSERT_EQ(cordon.exit_code, 0) << cordon.err;
  ASSERT_TRUE(eventually([&] { return has_data(R"(ALERTS{alertname="GpuCardsStranded",node="a100-2"})"); }));

  const Json dashboard = Json::parse(read_file(source_path("deploy/chart/dashboard.json")));
  ASSERT_GT(dashboard["panels"].size(), 10);
  for (const Json& panel : dashboard["panels"]) {
    std::string query = panel["targets"][0]["expr"];
    for (std::size_t at = 0; (at = query.find("$job")) != std::string::npos;) query.replace(at, 4, "gpupool");
    EXPECT_TRUE(eventually([&] { return has_data(query); }, std::chrono::seconds(20))) << panel["title"];
  }
  const std::string metrics = http::Client().send({.url = page + "/metrics"}).body;
  const ProcessResult lint =
      run_process({.arguments = {find_program("promtool"), "check", "metrics"}, .input = metrics});
  EXPECT_EQ(lint.exit_code, 0) << lint.out << lint.err;
  EXPECT_TRUE(eventually([&] { return fetched(page + "/api/v1/recommend").contains("workloads"); }));
}

TEST(Chart, RunsUnderRestrictedPodSecurityWithARoleThatIsEnough) {
  GPUPOOL_REQUIRE(ControlPlane::missing() + missing_programs({"helm"}));
  const ControlPlane cluster({.scheduler = false, .controllers = "deployment,replicaset"});
  cluster.apply(yaml::node("a") + yaml::object("v1", "Namespace",
                                               "name: tools, labels: {pod-security.kubernetes.io/enforce: restricted}",
                                               ""));
  const Scratch home;
  const auto helm = [&](const std::vector<std::string>& words) {
    ProcessSpec spec{.arguments = words, .environment = {{"HOME", home.path()}, {"KUBECONFIG", cluster.kubeconfig()}}};
    spec.arguments.insert(spec.arguments.begin(), find_program("helm"));
    spec.arguments.insert(spec.arguments.end(),
                          {"gpupool", source_path("deploy/chart"), "-n", "tools", "--set", "image.repository=mine"});
    return run_process(spec);
  };
  const ProcessResult install =
      helm({"install", "--set-file", "prices=" + home.write("prices", "model,price\nA100,2\n")});
  ASSERT_EQ(install.exit_code, 0) << install.err;
  EXPECT_TRUE(eventually([&] { return cluster.client().list(kube::pod_path("tools")).items.size() == 1; }));

  const std::string account = "system:serviceaccount:tools:gpupool";
  EXPECT_EQ(cluster.kubectl({"auth", "can-i", "get", "services", "--subresource=proxy", "--as", account}).out, "no\n");
  const Served served({"--kubeconfig", cluster.kubeconfig(), "--as", account});
  EXPECT_EQ(served.gauge("gpupool_observable"), 1);
  const Json plan = Json::parse(served.post("/api/v1/plan", yaml::pod("one", {.ns = "default"})).body);
  EXPECT_EQ(plan.at("verdict"), "fits");
  EXPECT_EQ(plan.value("notChecked", Json::array()), Json::array());
  EXPECT_THAT(helm({"template", "--api-versions", "monitoring.coreos.com/v1"}).out,
              testing::AllOf(testing::HasSubstr("kind: ServiceMonitor"), testing::HasSubstr("alert: GpupoolBlind")));
}

}  // namespace
}  // namespace gpupool::test
