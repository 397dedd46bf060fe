#include "rollout/health.hpp"

#include <gmock/gmock.h>

namespace gpupool::test {
namespace {

using rollout::Milestone;
using Standing = rollout::Judgement::Verdict;

rollout::PodHealth pod_with(const std::string& status, bool bound = true) {
  return rollout::health_of(
      doc::parse(std::string("metadata: {name: p}\nspec: {") + (bound ? "nodeName: a" : "") + "}\nstatus: " + status,
                 "pod")
          .root());
}

rollout::PodHealth ready_pod() { return pod_with("{phase: Running, conditions: [{type: Ready, status: 'True'}]}"); }
rollout::PodHealth crashed_pod() {
  return pod_with("{phase: Failed, containerStatuses: [{name: c, state: {terminated: {exitCode: 3}}}]}");
}
rollout::PodHealth unplaced_pod(const std::string& why = "Insufficient nvidia.com/gpu") {
  return pod_with(
      "{phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: " + why +
          "}]}",
      false);
}

Standing batch_standing(std::vector<rollout::PodHealth> pods, const rollout::Expectation& expected = {}) {
  return judge(rollout::WorkloadState{.batch = true, .wanted = 2, .pods = std::move(pods)}, expected).verdict;
}

TEST(Health, AnInitContainersTroubleCountsAndPointsAtThePreviousLog) {
  const auto pod = pod_with(
      "{phase: Pending, initContainerStatuses: [{name: fetch, restartCount: 2, state: {waiting: {reason: "
      "CrashLoopBackOff}}, lastState: {terminated: {exitCode: 7}}}]}");
  ASSERT_TRUE(pod.trouble);
  EXPECT_THAT(pod.trouble->cause, testing::HasSubstr("exit code 7"));
  EXPECT_EQ(pod.trouble->container, "fetch");
  EXPECT_TRUE(pod.trouble->restarted);
}

TEST(Health, AContainerThatRecoveredIsNoTrouble) {
  EXPECT_FALSE(pod_with("{phase: Running, containerStatuses: [{name: c, ready: true, restartCount: 5, state: {running: "
                        "{}}, lastState: {terminated: {reason: OOMKilled, exitCode: 137}}}]}")
                   .trouble);
}

TEST(Health, BatchPodsMayWaitForATurnButNotForANodeThatDoesNotExist) {
  EXPECT_EQ(batch_standing({ready_pod(), unplaced_pod()}), Standing::reached);
  EXPECT_EQ(batch_standing({ready_pod(), unplaced_pod()}, {.milestone = Milestone::finished}), Standing::waiting);
  EXPECT_EQ(batch_standing({unplaced_pod(), unplaced_pod()}), Standing::troubled);
  EXPECT_EQ(batch_standing({unplaced_pod(), unplaced_pod()}, {.has_a_turn_coming = true}), Standing::reached);
  EXPECT_EQ(batch_standing({unplaced_pod("untolerated taint")}, {.has_a_turn_coming = true}), Standing::troubled);
}

TEST(Health, AJobMayLoseOnePodButNotEveryOne) {
  EXPECT_EQ(batch_standing({crashed_pod()}), Standing::waiting);
  EXPECT_EQ(batch_standing({crashed_pod(), ready_pod(), ready_pod()}), Standing::reached);
  EXPECT_EQ(batch_standing({crashed_pod(), crashed_pod()}), Standing::troubled);
}

TEST(Health, AServerThatWaitsForItsOwnOldPodToGoIsNotUnplaceable) {
  rollout::WorkloadState state{.wanted = 2, .pods = {ready_pod(), unplaced_pod()}};
  EXPECT_EQ(judge(state, {}).verdict, Standing::troubled);
  state.making_room = true;
  EXPECT_EQ(judge(state, {}).verdict, Standing::waiting);
}

}  // namespace
}  // namespace gpupool::test
