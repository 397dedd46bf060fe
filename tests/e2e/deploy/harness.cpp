#include "harness.hpp"

#include <fmt/core.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/text.hpp"

namespace gpupool::test {
namespace {

void bind_role(const ControlPlane& cluster, const std::string& role, const std::string& user) {
  cluster.apply(read_file(source_path("deploy/rbac/" + role + ".yaml")));
  cluster.apply(fmt::format(R"(
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{name: {1}-{0}}}
roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gpupool-{0}}}
subjects: [{{kind: User, name: {1}}}]
)",
                            role, user));
}

kube::Client client_as_writer(const ControlPlane& cluster) {
  kube::Config config = cluster.client().config();
  config.token = ControlPlane::token(ControlPlane::writer);
  return kube::Client(config);
}

MockReply relay(const kube::Client& upstream, const MockRequest& request) {
  http::Request onward{.method = request.method, .url = request.target, .body = request.body};
  for (const char* name : {"accept", "content-type"}) {
    if (!request.header(name).empty()) onward.headers.emplace_back(name, request.header(name));
  }
  const http::Response response = upstream.send(onward);
  return {
      .status = response.status, .body = response.body, .headers = {{"Content-Type", response.header("content-type")}}};
}

}  // namespace

void DeployTest::TearDown() {
  if (agents) {
    EXPECT_THAT(agents->journal("hurt"), testing::IsEmpty());
  }
}

void DeployTest::start(const Words& pool, OperatorGeneration generation) {
  for (const std::string& name : pool) cluster().create(gpu_node({.name = name}));
  install_operator(cluster(), generation);
  start_agents();
}

void DeployTest::start_agents() {
  bind_role(cluster(), "read", ControlPlane::reader);
  bind_role(cluster(), "read", ControlPlane::writer);
  bind_role(cluster(), "write", ControlPlane::writer);
  agents = std::make_unique<GpuAgents>(cluster());
  begin_here();
}

void DeployTest::add_bystander() {
  cluster().create(gpu_node({.name = "bystander", .labels = {{"nvidia.com/mig.config", "all-balanced"}}}));
  agents->settle();
  add_foreign_pod("bystander", "nvidia.com/mig-3g.40gb");
  begin_here();
}

void DeployTest::begin_here() {
  pristine = outward_state();
  agents->clear_journal();
}

ProcessResult DeployTest::gpupool(Words words, const std::string& user) const {
  return cluster().gpupool(std::move(words), {}, user);
}

std::string DeployTest::flow_file(const std::string& name, const std::string& components,
                                  const std::string& type) const {
  return files.write(
      name + ".yaml",
      fmt::format(
          "apiVersion: gpupool.dev/v1\nkind: Flow\nmetadata: {{name: {0}}}\nspec: {{type: {1}, components: [{2}]}}\n",
          name, type, components));
}

DeployTest::Words DeployTest::deploy_words(const std::string& flow, const Words& more) const {
  Words words{"deploy", "-f", flow, "--gpu-mode", "mix", "--yes", "--timeout", "100s"};
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

DeployTest::Words DeployTest::teardown_words(const std::string& flow) {
  Words words{"teardown", "--yes", "--timeout", "100s"};
  if (!flow.empty()) words.insert(words.end(), {"--flow-id", flow});
  return words;
}

Json DeployTest::object(const std::string& path) const {
  const kube::Reply reply = cluster().client().get(path);
  return reply.ok() ? Json::parse(reply.body) : Json();
}

void DeployTest::patch(const std::string& path, const std::string& json) const {
  const kube::Reply reply = cluster().client().merge_patch(path, Json::parse(json));
  if (!reply.ok()) throw reply.error("patching " + path);
}

void DeployTest::set_habit(const std::string& node, const std::string& habit) const {
  patch(kube::node_path(node), fmt::format(R"({{"metadata":{{"annotations":{{"stand-in.test/habit":{}}}}}}})",
                                           habit.empty() ? "null" : '"' + habit + '"'));
}

void DeployTest::add_foreign_pod(const std::string& node, const std::string& resource) const {
  cluster().apply(fmt::format(R"(
apiVersion: v1
kind: Pod
metadata: {{name: on-{0}, namespace: strangers}}
spec: {{nodeName: {0}, containers: [{{name: main, image: example.com/theirs, resources: {{limits: {{{1}: 1}}}}}}]}}
)",
                              node, resource));
}

std::string DeployTest::owner_of(const std::string& node) const {
  return object(kube::node_path(node))["metadata"]["labels"].value("gpupool.dev/owner", "");
}

DeployTest::Words DeployTest::workload_names() const {
  Words names;
  for (const char* path : {"/apis/apps/v1/deployments", "/apis/batch/v1/jobs", "/api/v1/services"}) {
    const kube::Listing listing = cluster().client().list(path, {.label_selector = "gpupool.dev/flow-id"});
    for (const doc::Value item : listing.items) names.push_back(item["metadata"]["name"].text());
  }
  return names;
}

std::string DeployTest::outward_state() {
  agents->settle();
  Json objects = object("/api/v1/nodes")["items"];
  if (const Json policy = object(policy_path); !policy.is_null()) objects.push_back(policy);
  std::string text;
  for (Json& one : objects) {
    for (const char* part : {"name", "labels", "annotations"}) text += doc::json_text(one["metadata"][part]);
    text += doc::json_text(one["spec"]);
    for (const auto& offer : one["status"]["allocatable"].items()) {
      if (offer.value() != "0") text += offer.key() + ": " + offer.value().dump() + "\n";
    }
  }
  return text;
}

void DeployTest::expect_as_it_began() {
  EXPECT_EQ(outward_state(), pristine);
  EXPECT_THAT(workload_names(), testing::IsEmpty());
  EXPECT_THAT(agents->journal("hurt"), testing::IsEmpty());
  for (const char* kind : {"failed", "recut"})
    EXPECT_THAT(agents->journal(kind), testing::Each(testing::Not(testing::StartsWith("bystander"))));
  if (Json map = object(map_path); !map.is_null()) {
    EXPECT_TRUE(map["metadata"]["annotations"].contains("gpupool.dev/mig-config-tombstone"));
    EXPECT_THAT(map["data"].dump(), testing::Not(testing::HasSubstr("gpupool-")));
  }
}

Interposer::Interposer(const ControlPlane& cluster, Handler handler)
    : upstream_(client_as_writer(cluster)), handler_(std::move(handler)), server_([this](const MockRequest& request) {
        return handler_(request, [&] { return relay(upstream_, request); });
      }) {}

ProcessResult Interposer::run(std::vector<std::string> words) const {
  const std::string config =
      folder_.write("kubeconfig", fmt::format("current-context: c\ncontexts: [{{name: c, context: {{cluster: "
                                              "c}}}}]\nclusters: [{{name: c, cluster: {{server: '{}'}}}}]\n",
                                              server_.url()));
  words.insert(words.end(), {"--kubeconfig", config});
  ProcessSpec spec = gpupool_spec(std::move(words));
  // The shell notes its process id, which the program then has.
  spec.arguments.insert(spec.arguments.begin(), {"sh", "-c", R"(echo $$ >"$0" && exec "$@")", folder_.path("pid")});
  return run_process(spec);
}

void Interposer::kill_program() const {
  kill(static_cast<pid_t>(parse_integer(trim(read_file(folder_.path("pid")))).value()), SIGKILL);
}

bool Interposer::is_write(const MockRequest& request) {
  return request.method != "GET" && !contains(request.target, "dryRun=");
}

testing::AssertionResult exited_with(const ProcessResult& result, int code, const std::string& words) {
  if (result.exit_code == code && contains(result.out + result.err, words)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "wanted exit " << code << " and '" << words << "', got " << result.exit_code
                                     << ":\n"
                                     << result.out << result.err;
}

}  // namespace gpupool::test
