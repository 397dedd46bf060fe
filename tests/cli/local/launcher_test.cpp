#include <csignal>

#include "fake_host.hpp"
#include "local/platform.hpp"

namespace gpupool::test {
namespace {

class Launcher : public FakeHost {
 protected:
  Launcher() { gpus("mig=0"); }
  bool is_alive(const std::string& pid_file) {
    return local::platform::parent_of(std::stoi(line_in(pid_file))).has_value();
  }
};

// Leaves a grandchild that has a session of its own, no parent, and no time for SIGTERM.
const std::string daemonise = R"((setsid sh -c 'trap "" TERM; echo $$ > $T/daemon; exec sleep 600' &); )"
                              "until [ -s $T/daemon ]; do sleep 0.02; done; ";

TEST_F(Launcher, OneCommandKeepsItsStreamsAndItsExitCode) {
  const auto result = gpupool(run_words({}, "cat; echo oops >&2; exit 42"), "typed");
  EXPECT_EQ(result.out, "typed");
  EXPECT_EQ(result.err, "oops\n");
  EXPECT_EQ(result.exit_code, 42);
  EXPECT_EQ(gpupool(run_words({}, "kill -SEGV $$")).exit_code, 128 + SIGSEGV);
  const auto missing = gpupool({"run", "--", "no-such-program"});
  EXPECT_EQ(missing.exit_code, 127);
  EXPECT_THAT(missing.err, HasSubstr("cannot start 'no-such-program'"));
}

TEST_F(Launcher, PrefixesWholeLinesAndLosesNone) {
  const auto result = gpupool({"run", "-f",
                               flow({"{name: a, replicas: 3, env: {LAST: end}, command: [sh, -c], args: ['seq 5000; "
                                     "echo err >&2; printf $LAST$GPUPOOL_REPLICA']}"})});
  const Words lines = split(trim(result.out), '\n');
  EXPECT_EQ(lines.size(), 15003U);
  EXPECT_TRUE(std::ranges::all_of(lines, [](const std::string& line) { return line.rfind("[a-") == 0; }));
  EXPECT_THAT(lines, testing::IsSupersetOf({"[a-0] 5000", "[a-2] end2"}));
  EXPECT_THAT(result.err, HasSubstr("[a-1] err\n"));
}

TEST_F(Launcher, AFailingWorkerStopsTheFlowAndSetsTheExitCode) {
  scratch.write("steady.sh", "trap 'echo stopped; exit 9' TERM; echo $$ > $T/steady; sleep 600 & wait");
  const auto result =
      gpupool({"run", "-f",
               flow({"{name: done, command: ['true']}", "{name: steady, command: [sh, -c, '. $T/steady.sh']}",
                     "{name: bad, command: [sh, -c, 'until [ -s $T/steady ]; do sleep 0.02; done; exit 7']}"})});
  EXPECT_EQ(result.exit_code, 7);
  EXPECT_EQ(result.out, "[steady-0] stopped\n");
  EXPECT_THAT(result.err, HasSubstr("bad-0 exited with 7"));
  EXPECT_FALSE(is_alive("steady"));
}

TEST_F(Launcher, ForwardsSignals) {
  for (const auto& [name, number] :
       {std::pair("TERM", SIGTERM), std::pair("INT", SIGINT), std::pair("USR1", SIGUSR1)}) {
    environment["S"] = name;
    Server launcher =
        in_background(run_words({}, "trap 'echo got > $T/got-$S; exit' $S; echo > $T/ready-$S; sleep 600 & wait"));
    line_in(std::string("ready-") + name);
    kill(launcher.pid(), number);
    EXPECT_EQ(line_in(std::string("got-") + name), "got");
    EXPECT_TRUE(eventually([&] { return !launcher.running(); }));
  }
}

TEST_F(Launcher, KillsWhatIgnoresTheSignalAfterTheGracePeriod) {
  Server launcher =
      in_background(run_words({"--grace-period", "100ms"}, "trap '' TERM; echo $$ > $T/worker; sleep 600"));
  ASSERT_TRUE(is_alive("worker"));
  kill(launcher.pid(), SIGTERM);
  EXPECT_TRUE(eventually([&] { return !launcher.running(); }));
  EXPECT_FALSE(is_alive("worker"));
}

TEST_F(Launcher, LeavesNothingBehindWhenItEnds) {
  EXPECT_EQ(gpupool(run_words({"--grace-period", "100ms"}, daemonise)).exit_code, 0);
  EXPECT_FALSE(is_alive("daemon"));
}

TEST_F(Launcher, LeavesNothingBehindWhenItIsKilled) {
  scratch.write("worker.sh", daemonise + "echo $$ > $T/worker; sleep 600");
  const Server launcher = in_background({"run", "-f", flow({"{name: a, command: [sh, -c, '. $T/worker.sh']}"})});
  ASSERT_TRUE(is_alive("worker") && is_alive("daemon"));
  kill(launcher.pid(), SIGKILL);
  EXPECT_TRUE(eventually([&] { return !is_alive("worker") && !is_alive("daemon"); }));
}

TEST_F(Launcher, LeavesNothingBehindWhenItsKeeperIsKilled) {
  EXPECT_EQ(gpupool(run_words({}, daemonise + "kill -KILL $PPID; sleep 600")).exit_code, 128 + SIGKILL);
  EXPECT_FALSE(is_alive("daemon"));
}

TEST_F(Launcher, StopsQuietlyWhenItsReaderHasSeenEnough) {
  flow({"{name: a, command: ['yes']}"});
  const auto result =
      run_process({.arguments = {"sh", "-c", "gpupool run -f $T/flow.yaml | head -1"}, .environment = environment});
  EXPECT_EQ(result.end, ProcessResult::End::exited);
  EXPECT_EQ(result.out, "[a-0] y\n");
  EXPECT_EQ(result.err, "");
}

TEST_F(Launcher, RefusesWhatItCannotRunBeforeStartingAnything) {
  const std::string no_command = flow({"{name: a, command: [sh, -c, 'echo > $T/started']}", "{name: b, image: b}"});
  const std::string pod =
      scratch.write("pod.yaml", "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c}]}}");
  for (const auto& [words, cause] : std::vector<std::pair<Words, std::string>>{
           {{"run"}, "nothing to run"},
           {{"run", "-f", no_command}, "flow.yaml:7: the component 'b' has no command"},
           {{"run", "-f", pod}, "only a flow"},
           {{"run", "-f", no_command, "--gpus", "1"}, "single command"},
           {{"run", "-f", no_command, "--", "true"}, "both"},
           {{"run", "--gpu-memory", "10", "--", "true"}, "unit"},
           {{"run", "--gpu-memory", "1Gi", "--gpus", "2", "--", "true"}, "part of one GPU"},
           {{"run", "--gpus", "-1", "--", "true"}, "whole number"}}) {
    const auto result = gpupool(words);
    EXPECT_EQ(result.exit_code, 2) << cause;
    EXPECT_THAT(result.err, HasSubstr(cause));
  }
  EXPECT_FALSE(exists("started"));
}

}  // namespace
}  // namespace gpupool::test
