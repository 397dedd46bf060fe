#include <fmt/core.h>

#include "base/clock.hpp"
#include "e2e/why/asking.hpp"
#include "support/program.hpp"

namespace gpupool::test {
namespace {

using ::testing::HasSubstr;

std::string event_of_waiter(const std::string& reason, const std::string& message) {
  return yaml::object(
      "v1", "Event", "name: waiter.last, namespace: ml",
      fmt::format("involvedObject: {{kind: Pod, namespace: ml, name: waiter}}, reason: {}, message: '{}', "
                  "lastTimestamp: '{}'",
                  reason, message, format_time(now())));
}

std::string gpu_deployment(const std::string& name, const std::string& spec = {}) {
  return yaml::object(
      "apps/v1", "Deployment", fmt::format("name: {}, namespace: ml", name),
      fmt::format("spec: {{selector: {{matchLabels: {{app: {0}}}}}, template: {{metadata: {{labels: {{app: {0}}}}}, "
                  "spec: {{{1}terminationGracePeriodSeconds: 0, containers: [{{name: main, image: app, "
                  "resources: {{limits: {{nvidia.com/gpu: 1}}}}}}]}}}}}}",
                  name, spec));
}

// Gives the user "reader" a Role in the namespace ml, or a ClusterRole.
void grant_reader(const ControlPlane& cluster, const std::string& kind, const std::string& groups,
                  const std::string& resources) {
  const std::string api = "rbac.authorization.k8s.io/v1";
  const std::string metadata = kind == "Role" ? "name: team, namespace: ml" : "name: team";
  cluster.apply(
      yaml::object(
          api, kind, metadata,
          fmt::format("rules: [{{apiGroups: [{}], resources: [{}], verbs: [get, list]}}]", groups, resources)) +
      yaml::object(api, kind + "Binding", metadata,
                   fmt::format("roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: {}, name: team}}, subjects: "
                               "[{{apiGroup: rbac.authorization.k8s.io, kind: User, name: reader}}]",
                               kind)));
  const std::string first = resources.substr(0, resources.find(','));
  EXPECT_TRUE(eventually([&] {
    return cluster.kubectl({"auth", "can-i", "list", first, "-n", "ml", "--as=reader"}).exit_code == 0;
  }));
}

TEST_F(Why, AControllerThatAPolicyRefusesIsQuoted) {
  const std::string api = "admissionregistration.k8s.io/v1";
  cluster().apply(
      yaml::node("a") +
      yaml::object(api, "ValidatingAdmissionPolicy", "name: no-vetoed",
                   "spec: {matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: "
                   "[CREATE], resources: [pods]}]}, validations: [{expression: '!has(object.spec.hostname) || "
                   "object.spec.hostname != \"vetoed\"', message: ask the platform team}]}") +
      yaml::object(api, "ValidatingAdmissionPolicyBinding", "name: no-vetoed",
                   "spec: {policyName: no-vetoed, validationActions: [Deny]}"));
  const yaml::PodFields vetoed{.spec = "hostname: vetoed"};
  ASSERT_TRUE(eventually([&] { return try_pod(vetoed).exit_code != 0; }));
  cluster().apply(gpu_deployment("web", "hostname: vetoed, ") + yaml::job("batch", 1, vetoed));
  for (const char* name : {"deploy/web", "job/batch"}) {
    ASSERT_TRUE(eventually([&] { return cluster().gpupool({"why", name, "-n", "ml"}).exit_code == 1; })) << name;
    expect_cause("controller/create-failed", name);
    EXPECT_THAT(message(), HasSubstr("ask the platform team"));
  }
  // Each try of a controller names another pod, and one may come between the two readings.
  std::string saved;
  std::string live;
  EXPECT_TRUE(eventually([&] {
    saved = run_gpupool({"why", "--snapshot", "-"}, cluster().gpupool({"snapshot"}).out).out;
    live = cluster().gpupool({"why"}).out;
    return saved == live;
  })) << saved
      << live;
  EXPECT_THAT(saved, HasSubstr("ask the platform team"));
}

TEST_F(Why, APodThatHoldsAGpuDoesNotRun) {
  cluster().apply(yaml::node("a") + yaml::pod("waiter"));
  expect_bound();
  cluster().apply(event_of_waiter("FailedMount", "secret token not found"));
  expect_cause("kubelet/setup-failed");
  run_kubectl({"delete", "event", "-n", "ml", "waiter.last"});
  const std::vector<std::pair<std::string, std::string>> states{
      {R"({"waiting": {"reason": "ImagePullBackOff"}})", "kubelet/image-pull"},
      {R"({"waiting": {"reason": "CreateContainerConfigError"}})", "kubelet/cannot-start"},
      {R"({"waiting": {"reason": "CrashLoopBackOff"}})", "kubelet/crashing"},
      {R"({"terminated": {"reason": "OOMKilled", "exitCode": 137}})", "kubelet/out-of-memory"}};
  for (const auto& [state, cause] : states) {
    const Json container{{"name", "main"}, {"image", "app"},    {"imageID", ""},
                         {"ready", false}, {"restartCount", 2}, {"state", Json::parse(state)}};
    cluster().patch_status(kube::pod_path("ml", "waiter"), {{"containerStatuses", Json::array({container})}});
    expect_cause(cause);
    EXPECT_EQ(run_gpupool({"why", "--snapshot", "-"}, cluster().gpupool({"snapshot"}).out).out,
              cluster().gpupool({"why"}).out);
  }
  cluster().patch_status(kube::pod_path("ml", "waiter"), Json::parse(R"({"phase": "Running", "containerStatuses": [
    {"name": "main", "image": "app", "imageID": "", "ready": false, "restartCount": 2, "state": {"running": {"startedAt": "2026-01-01T00:00:00Z"}}}]})"));
  EXPECT_THAT(cluster().gpupool({"why", "waiter", "-n", "ml"}).out, HasSubstr("is not ready yet"));
  expect_cause_later("kubelet/not-ready");
  expect_cause_later("scheduler/scheduler-silent", [](Json& pod) {
    pod["spec"].erase("nodeName");
    pod.erase("status");
  });
  cluster().patch_status(kube::node_path("a"),
                         Json::parse(R"({"conditions": [{"type": "Ready", "status": "Unknown"}]})"));
  expect_cause("kubelet/node-not-ready");
}

TEST_F(Why, ClusterAutoscalerSaysWhatItDoes) {
  expect_refusal("scheduler/no-eligible-node", yaml::node("cpu-only", {"", ""}));
  const std::vector<std::pair<std::string, std::string>> words{{"TriggeredScaleUp", "autoscaler/scale-up-under-way"},
                                                               {"FailedScaleUp", "autoscaler/scale-up-failed"}};
  for (const auto& [reason, cause] : words) {
    cluster().apply(event_of_waiter(reason, "in its own words"));
    expect_cause(cause);
    EXPECT_THAT(message(), HasSubstr("in its own words"));
  }
  cluster().apply(
      event_of_waiter("NotTriggerScaleUp", "max node group size reached") +
      yaml::object("v1", "ConfigMap", "name: cluster-autoscaler-status, namespace: ml",
                   "data: {status: '{nodeGroups: [{name: gpus, health: {cloudProviderTarget: 0, maxSize: 2}}]}'}"));
  expect_cause("autoscaler/scale-up-declined");
  run_kubectl({"delete", "event", "-n", "ml", "waiter.last"});
  expect_cause("autoscaler/scale-up-unknown");
  EXPECT_THAT(message(), HasSubstr("gpus"));
}

TEST_F(Why, MovingAPodMakesRoomAndThePodRunsAgain) {
  cluster().apply(yaml::node("a", {.resources = gpus(2)}) + gpu_deployment("web"));
  const auto web_is_on = [&](const std::string& node) {
    const Json all = pods();
    return std::any_of(all.begin(), all.end(), [&](const Json& pod) {
      return pod["metadata"].contains("ownerReferences") && pod["spec"].value("nodeName", "") == node;
    });
  };
  ASSERT_TRUE(eventually([&] { return web_is_on("a"); }));
  expect_refusal("scheduler/fragmented", yaml::node("b", {.resources = gpus(1)}), {.limits = gpus(2)});
  expect_fix_works("move-pod");
  EXPECT_TRUE(eventually([&] { return web_is_on("b"); }));
}

TEST_F(Why, TheSchedulerNeedsTheLastOfTheNodesThatAPlanAsksFor) {
  const yaml::NodeFields shape{.resources = gpus(4)};
  const std::string work = yaml::job("waiter", 6, {.limits = gpus(2) + ", cpu: 15"});
  // Its DaemonSet pod leaves the CPUs for only one of the pods on a node.
  cluster().apply(
      yaml::node("a", shape) +
      yaml::object("apps/v1", "DaemonSet", "name: agent, namespace: ml",
                   "spec: {selector: {matchLabels: {app: agent}}, template: {metadata: {labels: {app: agent}}, "
                   "spec: {containers: [{name: a, image: a, resources: {requests: {cpu: 4}}}]}}}"));
  const auto await_agents = [&](std::int64_t count) {
    return eventually([&] {
      const Json all = pods();
      return count == std::count_if(all.begin(), all.end(), [](const Json& pod) {
               return pod["metadata"]["labels"].value("app", "") == "agent" && pod["spec"].contains("nodeName");
             });
    });
  };
  ASSERT_TRUE(await_agents(1));
  const Json to_add = Json::parse(cluster().gpupool({"plan", "-f", "-", "-o", "json"}, work).out).at("nodesToAdd");
  const int nodes = to_add.at(0)["nodes"];
  for (int n = 1; n < nodes; ++n) cluster().apply(yaml::node(fmt::format("new-{}", n), shape));
  ASSERT_TRUE(await_agents(nodes));
  cluster().apply(work);
  expect_bound(5);
  await_refusal();
  cluster().apply(yaml::node("last", shape));
  expect_bound(6);
}

TEST_F(Why, AUserOfOneNamespaceGetsWhatItsObjectsSay) {
  cluster().apply(yaml::node("a") + yaml::pod("waiter", {.limits = gpus(8)}));
  await_refusal();
  enforce_quota("requests.nvidia.com/gpu: 1");
  cluster().apply(yaml::job("big", 1, {.limits = gpus(2)}));
  grant_reader(cluster(), "Role", "'', batch", "resourcequotas, pods, events, jobs");
  expect_cause("scheduler/unschedulable", "waiter", ControlPlane::reader);
  EXPECT_THAT(message(), HasSubstr("Insufficient nvidia.com/gpu"));
  expect_cause("quota/quota-exceeded", "job/big", ControlPlane::reader);

  // With nodes and pods to see, the quota is still read by namespace, also for a plan.
  grant_reader(cluster(), "ClusterRole", "'', batch", "nodes, pods, jobs");
  expect_cause("quota/quota-exceeded", "job/big", ControlPlane::reader);
  EXPECT_THAT(
      cluster().gpupool({"plan", "-f", "-"}, yaml::job("new", 1, {.limits = gpus(2)}), ControlPlane::reader).out,
      HasSubstr("[quota-exceeded]"));
}

}  // namespace
}  // namespace gpupool::test
