#include "e2e/why/asking.hpp"

#include <fmt/core.h>

#include <set>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "support/documented_causes.hpp"
#include "support/program.hpp"

namespace gpupool::test {
namespace {

std::set<std::string>& causes_built() {
  static std::set<std::string> causes;
  return causes;
}

class EveryCause : public ::testing::Environment {
 public:
  void TearDown() override {
    const auto& run = *::testing::UnitTest::GetInstance();
    if (run.successful_test_count() != run.total_test_count()) return;
    EXPECT_THAT(causes_built(), testing::ContainerEq(documented_causes()));
  }
};
[[maybe_unused]] const auto* const every_cause = ::testing::AddGlobalTestEnvironment(new EveryCause);

void drop_rule_from(Json& spec, const std::string& rule) {
  spec.erase(rule);
  if (spec.contains("affinity")) spec["affinity"].erase(rule);
  if (rule == "hostPort") spec["containers"][0].erase("ports");
}

}  // namespace

bool edit_pod_spec(Json& spec, const Json& step) {
  const std::string action = step.at("action");
  const std::string key = step.value("key", "");
  if (action == "drop-selector") {
    spec["nodeSelector"].erase(key);
  } else if (action == "drop-rule") {
    drop_rule_from(spec, key);
  } else if (action == "set-request" || action == "rename-resource") {
    for (Json& amounts : spec["containers"][0]["resources"]) {
      if (amounts.erase(key) > 0) amounts[step.value("value", key)] = step.value("amount", "1");
    }
  } else {
    return false;
  }
  return true;
}

std::string gpus(int count) { return fmt::format("nvidia.com/gpu: {}", count); }

std::string custom_kind(const std::string& group, const std::string& version, const std::string& kind,
                        const std::string& scope) {
  const std::string plural = lower_case(kind) + "s";
  return yaml::object("apiextensions.k8s.io/v1", "CustomResourceDefinition", fmt::format("name: {}.{}", plural, group),
                      fmt::format("spec: {{group: {}, scope: {}, names: {{kind: {}, plural: {}}}, versions: [{{name: "
                                  "{}, served: true, storage: true, "
                                  "subresources: {{status: {{}}}}, schema: {{openAPIV3Schema: {{type: object, "
                                  "x-kubernetes-preserve-unknown-fields: true}}}}}}]}}",
                                  group, scope, kind, plural, version));
}

Json Why::pods() const { return Json::parse(cluster().client().get("/api/v1/namespaces/ml/pods").body)["items"]; }

bool Why::comes_true_of_pods(std::int64_t count, const std::function<bool(const Json&)>& test) const {
  const auto passes = [&](const Json& pod) {
    return pod["metadata"]["name"].get<std::string>().starts_with("waiter") && test(pod);
  };
  return eventually(
      [&] {
        const Json all = pods();
        return std::count_if(all.begin(), all.end(), passes) == count;
      },
      std::chrono::seconds(60));
}

void Why::expect_bound(std::int64_t count) const {
  EXPECT_TRUE(comes_true_of_pods(count, [](const Json& pod) { return pod["spec"].contains("nodeName"); }))
      << answer_.dump(1);
}

void Why::await_refusal(const std::string& words) const {
  EXPECT_TRUE(comes_true_of_pods(1, [&](const Json& pod) { return contains(pod["status"].dump(), words); })) << words;
}

ProcessResult Why::try_pod(const yaml::PodFields& fields) const {
  return cluster().kubectl({"create", "--dry-run=server", "-f", "-"}, yaml::pod("probe", fields));
}

void Why::enforce_quota(const std::string& hard) const {
  cluster().apply(yaml::object("v1", "ResourceQuota", "name: q, namespace: ml", "spec: {hard: {" + hard + "}}"));
  EXPECT_TRUE(eventually([&] {
    const std::string refusal = try_pod({.limits = gpus(2)}).err;
    return contains(refusal, "exceeded quota") || contains(refusal, "failed quota");
  })) << hard;
}

void Why::expect_cause(const std::string& cause, const std::string& name, const std::string& user) {
  const ProcessResult result = cluster().gpupool({"why", name, "-n", "ml", "-o", "json"}, {}, user);
  expect_answer(cause, result);
}

void Why::expect_cause_later(const std::string& cause, const std::function<void(Json&)>& edit_pod) {
  Json saved = Json::parse(cluster().gpupool({"snapshot"}).out);
  saved["takenAt"] = format_time(now() + std::chrono::hours(2));
  for (Json& item : saved["items"]) {
    if (edit_pod && item["kind"] == "Pod") edit_pod(item);
  }
  expect_answer(cause, run_gpupool({"why", "waiter", "--snapshot", "-", "-o", "json"}, saved.dump()));
}

void Why::expect_answer(const std::string& cause, const ProcessResult& result) {
  ASSERT_EQ(result.exit_code, 1) << result.out << result.err;
  answer_ = Json::parse(result.out)["workloads"].at(0);
  EXPECT_EQ(answer_["layer"].get<std::string>() + "/" + answer_["code"].get<std::string>(), cause) << result.out;
  causes_built().insert(cause);
}

void Why::expect_refusal(const std::string& cause, const std::string& objects, const yaml::PodFields& waiter) {
  cluster().apply(objects + yaml::pod("waiter", waiter));
  await_refusal();
  expect_cause(cause);
}

void Why::carry_out(std::size_t fix) const {
  bool remake = false;
  for (const Json& step : steps(fix)) {
    if (step.contains("command")) run_command(step["command"]);
    if (step["action"] == "tolerate") {
      const Json patch = Json::array({{{"op", "add"}, {"path", "/spec/tolerations/-"}, {"value", step["toleration"]}}});
      run_kubectl({"patch", "pod", "-n", "ml", "waiter", "--type=json", "-p", patch.dump()});
    } else if (step["action"] == "stop-pod" || step["action"] == "await-pod") {
      remove_pod(step["object"]["name"], step["object"]["namespace"]);
    } else if (step["action"] == "repair-node") {
      run_kubectl({"patch", "node", step["object"]["name"], "-p", R"({"spec":{"taints":[]}})"});
    } else if (!step.contains("command")) {
      remake = true;
    }
  }
  if (remake) remake_waiter(steps(fix));
}

void Why::expect_fix_works(const std::string& action, std::size_t step_count) const {
  ASSERT_FALSE(answer_.at("fixes").empty()) << answer_.dump(1);
  ASSERT_EQ(steps().size(), step_count) << answer_.dump(1);
  EXPECT_EQ(steps()[0]["action"], action);
  carry_out();
  expect_bound();
}

void Why::expect_advice_works(const std::string& words, const std::string& objects) const {
  EXPECT_THAT(answer_.value("remedy", ""), testing::HasSubstr(words));
  cluster().apply(objects);
  expect_bound();
}

void Why::run_kubectl(const std::vector<std::string>& words) const {
  const ProcessResult result = cluster().kubectl(words);
  EXPECT_EQ(result.exit_code, 0) << join(words, " ") << ": " << result.err;
}

void Why::run_command(const std::string& line) const {
  if (const std::size_t next = line.find(" kubectl "); next != std::string::npos) {
    run_command(line.substr(0, line.find_last_not_of(" &;", next) + 1));
    return run_command(line.substr(next + 1));
  }
  const std::string script = "printf '%s\\n' " + line;
  std::vector<std::string> words = split(trim(run_process({.arguments = {"sh", "-c", script}}).out), '\n');
  if (words.at(1) == "delete") words.emplace_back("--wait=false");
  run_kubectl({words.begin() + 1, words.end()});
}

void Why::remove_pod(const std::string& name, const std::string& ns) const {
  run_kubectl({"delete", "pod", "-n", ns, name, "--force", "--grace-period=0", "--ignore-not-found"});
}

void Why::remake_waiter(const Json& edits) const {
  Json pod = Json::parse(cluster().client().get(kube::pod_path("ml", "waiter")).body);
  for (const Json& step : edits) edit_pod_spec(pod["spec"], step);
  pod["metadata"] = {{"name", "waiter"}, {"namespace", "ml"}, {"labels", pod["metadata"].value("labels", Json())}};
  pod.erase("status");
  pod["spec"].erase("nodeName");
  remove_pod("waiter");
  cluster().create(pod);
}

}  // namespace gpupool::test
