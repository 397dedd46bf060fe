#include <fmt/core.h>

#include <future>
#include <iostream>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/files.hpp"
#include "base/text.hpp"
#include "harness.hpp"

namespace gpupool::test {
namespace {

bool wants_the_whole_sweep() { return environment_variable("GPUPOOL_LONG_TESTS").has_value(); }

class Interrupted : public DeployTest {
 protected:
  std::string flow;

  void SetUp() override {
    DeployTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    start({"a"});
    add_bystander();
    flow = flow_file("vision");
  }

  // False when the run ended before that write.
  bool killed_at(const Words& words, int write, bool lands) const {
    int writes = 0;
    const Interposer killer(cluster(), [&](const MockRequest& request, const Interposer::Forward& forward) {
      if (!Interposer::is_write(request) || ++writes != write) return forward();
      if (lands) forward();
      killer.kill_program();
      return MockReply{.fault = MockReply::Fault::dropped};
    });
    const ProcessResult result = killer.run(words);
    EXPECT_TRUE(exited_with(result, writes >= write ? 137 : 0));
    return writes >= write;
  }

  void deploy() const { ASSERT_TRUE(exited_with(gpupool(deploy_words(flow)), 0, "2/2 ready")); }
  void tear_down() {
    ASSERT_TRUE(exited_with(gpupool(teardown_words("vision")), 0));
    expect_as_it_began();
  }

  // Each run dies one write further on than the last: first with the write unsent, then with its reply lost.
  int die_at_each_write_in_turn(const Words& words) const {
    std::set<std::string> fatal;
    for (int deaths = 0;; ++deaths) {
      bool died = false;
      const Interposer killer(cluster(), [&](const MockRequest& request, const Interposer::Forward& forward) {
        if (!Interposer::is_write(request)) return forward();
        const bool is_new = fatal.insert("before " + kind_of_call(request)).second;
        MockReply reply = is_new ? MockReply{} : forward();
        if (!is_new && !fatal.insert("after " + kind_of_call(request)).second) return reply;
        died = true;
        killer.kill_program();
        return MockReply{.fault = MockReply::Fault::dropped};
      });
      EXPECT_TRUE(exited_with(killer.run(words), 0) || died);
      if (!died) return deaths;
    }
  }

  // The same for a call that is only a poll or a retry of an earlier one.
  static std::string kind_of_call(const MockRequest& request) {
    std::string kind = request.method + " " + request.target;
    if (!contains(request.path(), "/nodes/")) return kind;
    for (const char* mark : {"claimed", "cutting", "ready", "draining", "reverting", "restored", "unschedulable",
                             R"(config":"all-disabled)"}) {
      kind += contains(request.body, mark) ? "+" : "-";
    }
    return kind;
  }

  // Spoils each kind of call once, and runs the command until it gets through. Returns how many were spoilt.
  std::size_t spoil_each_call(const Words& words, const MockReply& fault, bool lands) const {
    std::set<std::string> spoilt;
    const Interposer spoiler(cluster(), [&](const MockRequest& request, const Interposer::Forward& forward) {
      if (!spoilt.insert(kind_of_call(request)).second) return forward();
      if (lands) forward();
      return fault;
    });
    for (std::size_t before = 0;; before = spoilt.size()) {
      const ProcessResult result = spoiler.run(words);
      if (result.exit_code == 0) return spoilt.size();
      EXPECT_THAT(result.exit_code, testing::AnyOf(3, 4, 5)) << result.err;
      EXPECT_THAT(result.err, testing::ContainsRegex("error: .*(spoilt|API server|reply was lost)"));
      if (spoilt.size() > before) continue;
      ADD_FAILURE() << "a run without a fault failed: " << result.err;
      return spoilt.size();
    }
  }
};

TEST_F(Interrupted, RunsKilledAtEachWriteInTurnStillGetThere) {
  EXPECT_GE(die_at_each_write_in_turn(deploy_words(flow)), 12);
  deploy();
  EXPECT_GE(die_at_each_write_in_turn(teardown_words("vision")), 16);
  expect_as_it_began();
}

TEST_F(Interrupted, ADeployKilledAtAnyWriteCanBeTornDownOrRunAgain) {
  const bool all = wants_the_whole_sweep();
  for (int write = 1; !HasFailure(); ++write) {
    for (const bool lands : {true, false}) {
      for (const bool again : {false, true}) {
        if (!all && (again || !lands)) continue;
        SCOPED_TRACE(fmt::format("write {}, {}", write, lands ? "reply lost" : "not sent"));
        const bool killed = killed_at(deploy_words(flow), write, lands);
        if (again) deploy();
        tear_down();
        if (killed) continue;
        EXPECT_GT(write, 6);
        return;
      }
    }
  }
}

TEST_F(Interrupted, ATeardownKilledAtAnyWriteCanBeRunAgainOrDeployedOver) {
  if (!wants_the_whole_sweep()) GTEST_SKIP() << "make protocol-sweep runs this";
  for (int write = 1; !HasFailure(); ++write) {
    for (const bool lands : {true, false}) {
      for (const bool redeploy : {false, true}) {
        SCOPED_TRACE(fmt::format("write {}, {}", write, lands ? "reply lost" : "not sent"));
        deploy();
        const bool killed = killed_at(teardown_words("vision"), write, lands);
        if (redeploy) deploy();
        tear_down();
        if (!killed) return;
      }
    }
  }
}

TEST_F(Interrupted, AFaultAtEachCallEndsInSuccessOrInAClearErrorThatALaterRunMends) {
  const auto status = [](int code) {
    return MockReply{
        .status = code, .body = R"({"kind":"Status","message":"spoilt"})", .headers = {{"Retry-After", "0"}}};
  };
  const MockReply dropped{.fault = MockReply::Fault::dropped};
  std::vector<std::pair<MockReply, bool>> faults{{status(403), false}, {status(500), true}};
  if (wants_the_whole_sweep()) {
    faults.insert(
        faults.end(),
        {{status(409), false}, {status(429), false}, {status(500), false}, {dropped, false}, {dropped, true}});
  }
  for (const auto& [fault, lands] : faults) {
    SCOPED_TRACE(fmt::format("status {}, {}", fault.status, lands ? "after the call" : "in its place"));
    std::size_t calls = spoil_each_call(deploy_words(flow), fault, lands);
    EXPECT_EQ(owner_of("a"), "vision");
    calls += spoil_each_call(teardown_words("vision"), fault, lands);
    expect_as_it_began();
    EXPECT_GT(calls, 100U);
    if (wants_the_whole_sweep()) std::cout << calls << " calls spoilt\n";
  }
}

TEST_F(DeployTest, RacingFlowsNeverShareANodeOrHarmEachOther) {
  start({"a", "b"});
  add_bystander();
  const auto deploy = [&](const std::string& name) {
    return gpupool(deploy_words(flow_file(
        name, fmt::format("{{name: {}, image: example.com/app, replicas: 2, gpu: {{memoryGiB: 10}}}}", name))));
  };
  for (int round = 0; round < (wants_the_whole_sweep() ? 10 : 1) && !HasFailure(); ++round) {
    auto rival = std::async(std::launch::async, deploy, "y");
    const ProcessResult x = deploy("x");
    const ProcessResult y = rival.get();
    for (const auto& [name, result] : {std::pair{"x", &x}, {"y", &y}}) {
      const bool won = result->exit_code == 0;
      EXPECT_TRUE(won || exited_with(*result, 3, "OwnershipConflict")) << result->err;
      EXPECT_EQ((owner_of("a") == name) + (owner_of("b") == name), won ? 1 : 0);
    }
    ASSERT_TRUE(x.exit_code == 0 || y.exit_code == 0);

    // The last one leaves while a new one arrives.
    if (x.exit_code == 0 && y.exit_code == 0) {
      ASSERT_TRUE(exited_with(gpupool(teardown_words("y")), 0));
    }
    auto leaving =
        std::async(std::launch::async, [&] { return gpupool(teardown_words(x.exit_code == 0 ? "x" : "y")); });
    std::this_thread::sleep_for(Duration(150) * round);
    EXPECT_TRUE(exited_with(deploy("z"), 0, "2/2 ready"));
    EXPECT_TRUE(exited_with(leaving.get(), 0));
    agents->settle();
    for (const char* node : {"a", "b"})
      EXPECT_EQ(object(kube::node_path(node))["metadata"]["labels"]["nvidia.com/mig.config.state"], "success");
    ASSERT_TRUE(exited_with(gpupool(teardown_words()), 0));
    expect_as_it_began();
  }
}

}  // namespace
}  // namespace gpupool::test
