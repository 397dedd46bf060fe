#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/text.hpp"
#include "e2e/serve/churn.hpp"
#include "http/url.hpp"
#include "support/cluster_text.hpp"
#include "support/relay.hpp"
#include "support/served.hpp"

namespace gpupool::test {
namespace {

using testing::HasSubstr;

const Scratch& audit_folder() {
  static const Scratch folder;
  return folder;
}

// `serve` under the read role, behind a network that can fail.
class Watching : public ControlPlaneTest {
 protected:
  [[nodiscard]] ControlPlaneOptions options() const override {
    const std::string policy = audit_folder().write(
        "policy.yaml",
        "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata, users: [reader], omitStages: "
        "[ResponseStarted, ResponseComplete]}]");
    return {.scheduler = false,
            .controllers = "",
            .api_server_flags = {"--audit-policy-file=" + policy, "--audit-log-path=" + audit_folder().path("log")}};
  }

  void SetUp() override {
    ControlPlaneTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    cluster().apply(read_file(source_path("deploy/rbac/read.yaml")));
    bind_reader("gpupool-read");
    relay_.emplace(std::stoi(http::parse_url(cluster().url())->port));
  }

  void bind_reader(const std::string& role) const {
    cluster().apply(
        yaml::object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "name: " + role,
                     "subjects: [{kind: User, name: reader}], roleRef: {kind: ClusterRole, name: " + role + "}"));
    ASSERT_TRUE(eventually([&] { return cluster().gpupool({"usage"}, "", ControlPlane::reader).exit_code == 0; }));
  }

  Served& serve(const std::string& kubeconfig = {}) {
    audit_start_ = read_file(audit_folder().path("log")).size();
    return served_.emplace(std::vector<std::string>{
        "--kubeconfig", kubeconfig.empty() ? cluster().kubeconfig(ControlPlane::reader) : kubeconfig, "--server",
        fmt::format("https://127.0.0.1:{}", relay_->port())});
  }

  // How often each was asked for: "list pods".
  [[nodiscard]] std::map<std::string, int> requests() const {
    std::map<std::string, int> counts;
    for (const std::string& line : split(read_file(audit_folder().path("log")).substr(audit_start_), '\n')) {
      const Json event = Json::parse(line, nullptr, false);
      if (event.is_object())
        ++counts[event.value("verb", "") + " " + event.value(Json::json_pointer("/objectRef/resource"), "")];
    }
    return counts;
  }

  void expect_as_fresh(const std::string& command) const {
    Json fresh;
    Json served;
    std::ignore = eventually([&] {
      fresh = Json::parse(cluster().gpupool({command, "-o", "json"}).out);
      return (served = served_->json("/api/v1/" + command)) == fresh;
    });
    EXPECT_EQ(Json::diff(served, fresh), Json::array()) << command;
  }

  [[nodiscard]] bool becomes_observable(int value) const {
    return eventually([&] { return served_->gauge("gpupool_observable") == value; });
  }

  std::optional<Relay> relay_;
  std::optional<Served> served_;
  std::size_t audit_start_ = 0;
};

TEST_F(Watching, EqualsAFreshReadingAfterChangesCutsAndARestart) {
  Churn churn(cluster(), 7);
  churn.change(200);
  serve();
  expect_as_fresh("usage");
  for (int round = 0; round < 4; ++round) {
    churn.change(300);
    relay_->set(Relay::State::closing);
    churn.change(100);
    if (round == 2) {
      cluster().stop_api_server();
      cluster().start_api_server();
      churn.change(100);
    }
    relay_->set(Relay::State::passing);
    churn.change(100);
    expect_as_fresh("usage");
    // Only the restart makes the server forget where the watch was.
    EXPECT_EQ(requests()["list pods"] > 1, round >= 2);
  }
  expect_as_fresh("why");
  EXPECT_GT(served_->json("/api/v1/usage")["cards"]["held"], 0);
}

TEST_F(Watching, OnlyReadsEvenToPlan) {
  cluster().apply(
      yaml::node("a", {.labels = yaml::a100_labels(4), .spec = "taints: [{key: nvidia.com/gpu, effect: NoSchedule}]"}));
  const Served& served = serve();
  const std::string job = yaml::job("one", 1, {.spec = "tolerations: [{operator: Exists}]"});
  cluster().apply(yaml::pod("holder", {.node = "a", .limits = "nvidia.com/gpu: 3"}));
  ASSERT_TRUE(
      eventually([&] { return served.gauge(R"(gpupool_units_used{node="a",resource="nvidia.com/gpu"})") == 3; }));
  EXPECT_EQ(Json::parse(served.post("/api/v1/plan", job).body)["verdict"], "fits");
  cluster().apply(yaml::object("v1", "ResourceQuota", "name: q, namespace: ml", "spec: {hard: {pods: 1}}"));
  EXPECT_TRUE(eventually([&] { return contains(served.post("/api/v1/plan", job).body, "quota-exceeded"); }));
  for (const auto& request : requests()) EXPECT_THAT(request.first, testing::MatchesRegex("(get|list|watch) .*"));
  EXPECT_EQ(requests()["list pods"], 1);
  EXPECT_EQ(requests()["list nodes"], 1);
}

TEST_F(Watching, ShowsBlindnessAndNoOldNumbers) {
  cluster().apply(yaml::node("a"));
  const Served& served = serve();
  for (const Relay::State fault : {Relay::State::closing, Relay::State::silent}) {
    ASSERT_TRUE(becomes_observable(1));
    relay_->set(fault);
    ASSERT_TRUE(becomes_observable(0));
    EXPECT_THAT(served.get("/metrics").body, testing::Not(HasSubstr("gpupool_units")));
    EXPECT_EQ(served.get("/api/v1/usage").status, 503);
    EXPECT_EQ(served.post("/api/v1/plan", yaml::job("one", 1)).status, 503);
    EXPECT_EQ(served.get("/healthz").status, 200);
    EXPECT_THAT(served.json("/api/v1/status")["reason"].get<std::string>(), HasSubstr("API server"));
    EXPECT_TRUE(eventually([&] { return served.gauge("gpupool_data_age_seconds") >= 2; }));
    relay_->set(Relay::State::passing);
  }
  EXPECT_TRUE(becomes_observable(1));
}

TEST_F(Watching, StartsBlindAndRecovers) {
  relay_->set(Relay::State::closing);
  EXPECT_EQ(serve().gauge("gpupool_observable"), 0);
  relay_->set(Relay::State::passing);
  EXPECT_TRUE(becomes_observable(1));
}

TEST_F(Watching, NamesTheRoleWhenItMayNotWatch) {
  ASSERT_TRUE(cluster().client().remove("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/gpupool-read").ok());
  cluster().apply(yaml::object("rbac.authorization.k8s.io/v1", "ClusterRole", "name: lists",
                               "rules: [{apiGroups: ['*'], resources: ['*'], verbs: [get, list]}]"));
  bind_reader("lists");
  const Served& served = serve();
  ASSERT_TRUE(becomes_observable(0));
  EXPECT_THAT(served.get("/api/v1/usage").body, HasSubstr("deploy/rbac/read.yaml"));
  bind_reader("gpupool-read");
  EXPECT_TRUE(becomes_observable(1));
}

TEST_F(Watching, TakesUpARenewedToken) {
  const Scratch scratch;
  const std::string token = scratch.write("token", "one-that-has-expired");
  const Served& served = serve(scratch.write(
      "kubeconfig", fmt::format("{{current-context: c, contexts: [{{name: c, context: {{cluster: c, user: u}}}}], "
                                "clusters: [{{name: c, cluster: {{server: '{}', certificate-authority: '{}'}}}}], "
                                "users: [{{name: u, user: {{tokenFile: '{}'}}}}]}}",
                                cluster().url(), cluster().authority_file(), token)));
  EXPECT_THAT(served.get("/api/v1/usage").body, HasSubstr("401"));
  scratch.write("token", ControlPlane::token(ControlPlane::reader));
  EXPECT_TRUE(becomes_observable(1));
}

}  // namespace
}  // namespace gpupool::test
