#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/cluster_text.hpp"
#include "support/program.hpp"

namespace gpupool::test {
namespace {

using testing::HasSubstr;

TEST(PlanCommand, DrawsTheExampleOnThreeCards) {
  const ProcessResult run = run_gpupool({"plan", "--demo", "--gpu-mode", "mix"});
  EXPECT_EQ(run.exit_code, 0);
  EXPECT_THAT(run.out, HasSubstr("3 cards (lower bound 3)"));
  EXPECT_THAT(run.out, HasSubstr("│1g.10gb│1g.10gb│1g.10gb│1g.10gb│"));
}

TEST(PlanCommand, ExitsByItsVerdict) {
  const auto exit_for = [](const yaml::PodFields& fields) {
    return run_gpupool({"plan", "--demo", "-f", "-"}, yaml::job("work", 1, fields)).exit_code;
  };
  EXPECT_EQ(exit_for({}), 0);
  EXPECT_EQ(exit_for({.limits = "nvidia.com/gpu: 9"}), 1);
  EXPECT_EQ(exit_for({.spec = "schedulerName: other"}), 3);
}

TEST(PlanCommand, TellsAFlowAboutTheCpu) { EXPECT_THAT(run_gpupool({"plan", "--demo"}).out, HasSubstr("gpu: none")); }

TEST(PlanCommand, WritesTheSameMarkdownEachTimeWithAgeCodeAndPlace) {
  const Scratch scratch;
  const std::string cluster = scratch.write("cluster.json", run_gpupool({"snapshot", "--demo"}).out);
  const std::string manifests = scratch.write("work.yaml", yaml::job("work", 1, {.limits = "nvidia.com/gpu: 9"}));
  const std::vector<std::string> command{"plan", "--snapshot", cluster, "-f", manifests, "-o", "markdown"};
  const std::string comment = run_gpupool(command).out;
  EXPECT_THAT(comment, testing::AllOf(HasSubstr("does-not-fit"), HasSubstr("age"), HasSubstr("largest-node"),
                                      HasSubstr("work.yaml:2")));
  EXPECT_EQ(run_gpupool(command).out, comment);
}

TEST(PlanCommand, RefusesBadFlagsWithNothingOnStandardOutput) {
  const std::vector<std::vector<std::string>> cases{{"--gpu-resource-name", "nvidia.com/mig-1g.10gb"},
                                                    {"--without-node", "h100-9"},
                                                    {"--flow-id", "no spaces"},
                                                    {"--kube-version", "new"},
                                                    {"--compact"}};
  for (std::vector<std::string> flags : cases) {
    const std::string flag = flags[0];
    flags.insert(flags.begin(), {"plan", "--demo"});
    const ProcessResult run = run_gpupool(flags);
    EXPECT_EQ(run.exit_code, 2) << flag;
    EXPECT_EQ(run.out, "") << flag;
    EXPECT_THAT(run.err, HasSubstr(flag));
  }
}

}  // namespace

}  // namespace gpupool::test
