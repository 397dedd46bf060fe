#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "doc/json.hpp"
#include "support/cluster_text.hpp"
#include "support/program.hpp"

namespace gpupool::test {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

ProcessResult on_snapshot(std::vector<std::string> words, const std::string& text) {
  words.insert(words.end(), {"--snapshot", "-"});
  return run_gpupool(std::move(words), text);
}

Json why_answer(const std::string& text, const std::string& name = {}) {
  std::vector<std::string> words{"why", "-o", "json"};
  if (!name.empty()) words.push_back(name);
  return Json::parse(on_snapshot(words, text + yaml::object("v1", "PodList", "", "items: []")).out)["workloads"];
}

TEST(UsageCommand, EveryViewComesInEveryFormat) {
  for (const char* view : {"node", "model", "namespace", "workload"}) {
    for (const char* format : {"table", "wide", "json", "yaml", "csv", "markdown"}) {
      const ProcessResult result = run_gpupool({"usage", "--demo", "--by", view, "-o", format});
      EXPECT_EQ(result.exit_code, 0) << view << " " << format << result.err;
      EXPECT_THAT(result.out, HasSubstr(view == std::string("model") ? "NVIDIA-L4" : "research"))
          << view << " " << format;
    }
  }
}

TEST(UsageCommand, ProblemsFitOneScreenHoweverManyNodesHaveThem) {
  std::string fleet = yaml::pod("dns", {.node = "n0", .limits = "", .ns = "kube-system"});
  for (int n = 0; n < 60; ++n) {
    const std::string name = "n" + std::to_string(n);
    fleet += yaml::node(name, {yaml::a100_labels(4), "nvidia.com/gpu: 4", "nvidia.com/gpu: 3"}) + yaml::pod(name);
  }
  EXPECT_LE(std::ranges::count(on_snapshot({"usage", "--problems"}, fleet).out, '\n'), 24);
  EXPECT_EQ(Json::parse(on_snapshot({"usage", "--problems", "-o", "json"}, fleet).out)["problems"].size(), 120U);
  for (const char* format : {"wide", "csv", "yaml"})
    EXPECT_THAT(on_snapshot({"usage", "--problems", "-o", format}, fleet).out, HasSubstr("n59 has 4")) << format;
  EXPECT_THAT(on_snapshot({"usage", "--problems", "--assume-idle"}, yaml::node("a")).out,
              HasSubstr("Nothing needs attention"));
  EXPECT_EQ(run_gpupool({"usage", "--demo", "--problems", "--by", "model"}).exit_code, 2);
}

TEST(UsageCommand, TheDemoAddsUpInPhysicalCards) {
  const Json usage = Json::parse(run_gpupool({"usage", "--demo", "-o", "json"}).out);
  EXPECT_EQ(usage["cards"].dump(),
            R"({"total":32,"held":12,"sliced":1,"shared":2,"free":9,"stranded":8,"unknown":0,"uncountedNodes":0})");
  EXPECT_EQ(usage["largestPods"][0]["units"], 3);
}

TEST(UsageCommand, NodesWithoutPodsAreUnobservableAndNotIdle) {
  for (const char* command : {"usage", "why"}) {
    const ProcessResult result = on_snapshot({command}, yaml::node("a"));
    EXPECT_EQ(std::tie(result.exit_code, result.out), std::tuple(3, ""));
    EXPECT_THAT(result.err, HasSubstr("unobservable GPU state"));
    EXPECT_EQ(on_snapshot({command, "--assume-idle"}, yaml::node("a")).exit_code, 0);
  }
}

TEST(UsageCommand, NamesFromAClusterStayText) {
  const std::string cluster = yaml::node("a", {"nvidia.com/gpu.product: '=SUM(A1)'"}) +
                              yaml::pod(R"("p\e[2J")", {"a", "nvidia.com/gpu: 4"}) + yaml::pod("waits");
  EXPECT_THAT(on_snapshot({"usage", "-o", "csv"}, cluster).out, HasSubstr(",'=SUM(A1),"));
  for (const char* command : {"usage", "why"})
    EXPECT_THAT(on_snapshot({command}, cluster).out, testing::AllOf(HasSubstr("[2J"), testing::Not(HasSubstr("\x1b"))));
}

TEST(ProfilesCommand, ShowsOneModelAndRefusesAnUnknownOne) {
  const std::string out = run_gpupool({"profiles", "h200"}).out;
  EXPECT_THAT(out, testing::AllOf(HasSubstr("16384"), HasSubstr("time-slicing"), testing::Not(HasSubstr("gh200"))));
  EXPECT_EQ(run_gpupool({"profiles", "l4"}).exit_code, 2);
}

TEST(WhyCommand, TakesANameInEveryUsualForm) {
  for (const auto& name : std::vector<std::vector<std::string>>{
           {}, {"finetune"}, {"job/finetune"}, {"jobs", "finetune"}, {"po/finetune-0"}, {"research/finetune-0"}}) {
    std::vector<std::string> words{"why", "--demo"};
    words.insert(words.end(), name.begin(), name.end());
    const ProcessResult result = run_gpupool(words);
    EXPECT_EQ(result.exit_code, 1) << result.err;
    EXPECT_THAT(result.out,
                testing::AllOf(HasSubstr("9 free, at most 3 together"), HasSubstr("stop research/notebook-0")));
  }
  EXPECT_EQ(run_gpupool({"why", "--demo", "deploy/chat"}).exit_code, 0);
  EXPECT_THAT(run_gpupool({"why", "--demo", "-n", "dev"}).out, StartsWith("No GPU workload is waiting"));
  const ProcessResult typo = run_gpupool({"why", "--demo", "fintune"});
  EXPECT_EQ(std::tie(typo.exit_code, typo.out), std::tuple(2, ""));
  EXPECT_THAT(typo.err, HasSubstr("Did you mean 'finetune'?"));
}

TEST(WhyCommand, MakesRoomForEveryReplicaAndSparesTheirSiblings) {
  const std::string of_job = "ownerReferences: [{kind: Job, name: train, controller: true}]";
  const Json answer =
      why_answer(yaml::node("a", {.resources = "nvidia.com/gpu: 3"}) +
                 yaml::pod("t0", {.node = "a", .metadata = of_job}) + yaml::pod("t1", {.metadata = of_job}) +
                 yaml::pod("t2", {.metadata = of_job}) + yaml::pod("x", {"a"}) + yaml::pod("z", {"a"}));
  ASSERT_EQ(answer.size(), 1U);
  const Json& fix = answer[0]["fixes"][0];
  EXPECT_EQ(fix["placements"][0]["replicas"], 2);
  EXPECT_EQ(fix["steps"][0]["object"]["name"], "x");
  EXPECT_EQ(fix["steps"][1]["object"]["name"], "z");
}

TEST(WhyCommand, APodThatIsLeavingAnywayCostsNothing) {
  const Json answer = why_answer(
      yaml::node("a") + yaml::node("b") + yaml::pod("live", {"a"}) +
      yaml::pod("waits", {.limits = "nvidia.com/gpu: 4"}) +
      yaml::pod("leaving",
                {.node = "b", .limits = "nvidia.com/gpu: 4", .metadata = "deletionTimestamp: '2025-01-01T00:00:00Z'"}));
  EXPECT_EQ(answer[0]["fixes"][0]["steps"][0]["action"], "await-pod");
}

TEST(WhyCommand, SaysWhatWouldBlockNext) {
  const Json answer =
      why_answer(yaml::node("a") + yaml::job("train", 5, {}, "suspend: true") +
                 yaml::object("v1", "ResourceQuota", "name: q, namespace: ml", "spec: {hard: {pods: 1}}"));
  EXPECT_EQ(answer[0]["code"], "suspended");
  EXPECT_EQ(answer[0]["next"][0]["code"], "quota-exceeded");
  EXPECT_THAT(answer[0]["next"][1]["message"].get<std::string>(), StartsWith("there is room for 4 of its 5 pods"));
}

TEST(WhyCommand, ReadsACustomResourceThatHasNoPodYet) {
  const std::string ray =
      yaml::object("ray.io/v1", "RayCluster", "name: ray, namespace: ml, labels: {kueue.x-k8s.io/queue-name: main}",
                   "spec: {suspend: true, headGroupSpec: {template: {spec: {containers: [{name: h}]}}}, "
                   "workerGroupSpecs: [{groupName: g, replicas: 3, "
                   "template: {spec: {containers: [{name: w, resources: {limits: {nvidia.com/gpu: 1}}}]}}}]}");
  EXPECT_EQ(why_answer(yaml::node("a") + yaml::kueue_queues(2, 0) + ray,
                       "raycluster/ray")[0]["fixes"][0]["steps"][0]["amount"],
            "3");
}

TEST(WhyCommand, AJobThatHasCompletedDoesNotWait) {
  const std::string done =
      yaml::object("batch/v1", "Job", "name: done, namespace: ml",
                   "spec: {template: {spec: {containers: [{name: c, resources: {limits: {nvidia.com/gpu: 1}}}]}}}, "
                   "status: {conditions: [{type: Complete, status: 'True'}]}");
  EXPECT_TRUE(why_answer(yaml::node("a") + done +
                         yaml::object("v1", "ResourceQuota", "name: q, namespace: ml", "spec: {hard: {pods: 0}}"))
                  .empty());
}

TEST(WhyCommand, ExplainsAPodThatTheKubeletRefused) {
  const Json answer = why_answer(yaml::node("a", {"nvidia.com/gpu.sharing-strategy: mps"}) +
                                     yaml::pod("p", {.node = "a",
                                                     .limits = "nvidia.com/gpu: 2",
                                                     .status = "phase: Failed, reason: UnexpectedAdmissionError"}),
                                 "p");
  EXPECT_EQ(answer[0]["layer"], "device-plugin");
  EXPECT_THAT(answer[0]["message"].get<std::string>(), HasSubstr("2 mps shares"));
}

}  // namespace
}  // namespace gpupool::test
