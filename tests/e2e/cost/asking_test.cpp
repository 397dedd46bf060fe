#include <unistd.h>

#include <thread>

#include "base/text.hpp"
#include "http/client.hpp"
#include "planted.hpp"
#include "support/cluster_text.hpp"
#include "support/control_plane.hpp"
#include "support/mock_server.hpp"

namespace gpupool::test {
namespace {

using ::testing::HasSubstr;
using Asking = Planted;

// From 25 February to the middle of April. The holder changes when April begins in UTC.
const History spring("spring", [](Planter& p) {
  using namespace std::chrono;
  const auto minute_of = [](sys_days day) {
    return static_cast<int>(floor<minutes>(day - (planted_end - days(1))).count()) + 1;
  };
  p.interval = 30min;
  const int april = minute_of(2026y / April / 1);
  p.card({.holder = "red/a", .time = {minute_of(2026y / February / 25), april}, .load = 0});
  p.card({.holder = "blue/<img src=x>", .time = {april, minute_of(2026y / April / 16)}});
});

TEST_F(Asking, AMonthBeginsAtMidnightOfItsTimeZone) {
  EXPECT_EQ(figures_of(bill(spring, {"--month", "2026-03"})), (Figures{{"red", 744}}));
  EXPECT_EQ(figures_of(bill(spring, {"--month", "2026-03", "--time-zone", "-05:00"})),
            (Figures{{"red", 739}, {"blue", 5}}));
  const auto berlin = bill(spring, {"--month", "2026-03", "--time-zone", "Europe/Berlin"});
  EXPECT_EQ(figures_of(berlin, "idleGpuHours"), (Figures{{"red", 743}}));
  EXPECT_EQ(berlin["window"], (nlohmann::json{{"start", "2026-02-28T23:00:00Z"}, {"end", "2026-03-31T22:00:00Z"}}));
  EXPECT_EQ(berlin["periods"].size(), 31);
  EXPECT_EQ(figures_of(bill(spring, {"--month", "2026-04", "--time-zone", "Asia/Kolkata"})),
            (Figures{{"red", 5.5}, {"blue", 360}, {"noData", 354.5}}));
}

TEST_F(Asking, AServerWithTightLimitsGivesTheSameBill) {
  const PrometheusServer tight(copy_of_data(scratch), {"--query.max-samples=60"});
  auto json = bill(spring, {"--month", "2026-04"}, tight.url());
  json["source"] = server().url();
  EXPECT_EQ(json, bill(spring, {"--month", "2026-04"}));
}

TEST_F(Asking, NoSeriesAndSeveralClustersAreRefused) {
  const ProcessResult empty = run_gpupool(command(spring));
  EXPECT_EQ(empty.exit_code, 3);
  EXPECT_THAT(empty.err, HasSubstr("has no DCGM series"));
  const ProcessResult mixed = run_gpupool({"cost", "--prometheus", server().url(), "--month", "2026-06"});
  EXPECT_EQ(mixed.exit_code, 2);
  EXPECT_THAT(mixed.err, HasSubstr("--cluster-label"));
}

const History live("live", [](Planter& p) {
  p.card({.node = "live", .holder = "ml/running"});
  p.card({.node = "live", .index = 1, .holder = "lab/gone"});
});

TEST_F(Asking, ALiveClusterGivesItsLabelsPricesAndShares) {
  GPUPOOL_REQUIRE(ControlPlane::missing());
  const ControlPlane cluster;
  cluster.apply(yaml::node("live", {.labels = yaml::a100_labels(2) + ", nvidia.com/gpu.replicas: '2'",
                                    .annotations = "gpupool.dev/hourly-price: '6'"}) +
                yaml::object("v1", "Namespace", "name: lab, labels: {team: blue}", "") +
                yaml::pod("running", {.node = "live", .metadata = "labels: {team: red}"}));
  const std::string kubeconfig = "--kubeconfig=" + cluster.kubeconfig();
  EXPECT_EQ(figures_of(bill(live, {kubeconfig, "--by", "label=team"}), "cost"),
            (Figures{{"red", 36}, {"blue", 36}, {"unallocated", 72}}));
  EXPECT_EQ(figures_of(bill(live, {kubeconfig}), "cost"), (Figures{{"ml", 36}, {"lab", 36}, {"unallocated", 72}}));
}

TEST_F(Asking, ASlowServerShowsProgressOnATerminal) {
  GPUPOOL_REQUIRE(missing_programs({"script"}));
  bool has_waited = false;
  const MockServer slow([&, real = server().url()](const MockRequest& request) {
    if (!std::exchange(has_waited, true)) std::this_thread::sleep_for(std::chrono::milliseconds(1500));
    const http::Response response = http::Client().send({.url = real + request.target});
    return MockReply{response.status, response.body};
  });
  ProcessSpec spec = gpupool_spec(command(spring, {"--month", "2026-03"}, slow.url()), {{"TERM", "xterm"}});
  for (std::string& word : spec.arguments) word = shell_word(word);
  spec.arguments = {"script", "--quiet", "--command", join(spec.arguments, " "), "/dev/null"};
  EXPECT_THAT(run_process(spec).out, testing::ContainsRegex("Reading Prometheus: [0-9]+ of [0-9]+ queries.*744\\.0"));
}

TEST_F(Asking, TheReportOpensInChromiumWithNamesAsText) {
  GPUPOOL_REQUIRE(missing_programs({"chromium"}));
  const std::string page = scratch.write(
      "report.html", run_gpupool(command(spring, {"--month", "2026-04", "--by", "workload", "-o", "html"})).out);
  ProcessSpec browser{
      .arguments = {find_program("chromium"), "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                    "--disable-background-networking", "--disable-component-update", "--disable-sync",
                    "--user-data-dir=" + scratch.path("profile"), "--dump-dom", "file://" + page},
      .time_limit = std::chrono::minutes(5)};
  if (geteuid() == 0) browser.arguments.emplace_back("--no-sandbox");
  const std::string dom = run_process(browser).out;
  EXPECT_THAT(dom, HasSubstr("</i>blue/&lt;img src=x&gt; <b>50.0%</b>"));
  EXPECT_THAT(dom, HasSubstr("16 Apr: no data, 100.0%"));
}

}  // namespace
}  // namespace gpupool::test
