#include <gmock/gmock.h>

#include <csignal>

#include "base/files.hpp"
#include "base/text.hpp"
#include "support/control_plane.hpp"
#include "support/program.hpp"
#include "support/prometheus.hpp"

namespace gpupool::test {
namespace {

TEST(Tour, ItsCommandsRunInTheSandboxAndPrintWhatItShows) {
  GPUPOOL_REQUIRE(ControlPlane::missing() + PrometheusServer::missing() + missing_programs({"helm"}));
  const Scratch folder;
  Server sandbox({build_path("tests/sandbox")}, folder.path("log"));
  sandbox.wait_until([&] { return contains(read_file(folder.path("log")), "Ctrl-C"); });
  const std::string setting =
      split(read_file(folder.path("log")), '\n').at(0) + " HOME=$0 && cd \"$0\" && set -o pipefail && ";

  ProcessResult last;
  bool in_transcript = false;
  int commands = 0;
  for (const std::string& line : split(read_file(source_path("docs/tour.md")), '\n')) {
    if (line.starts_with("```")) {
      in_transcript = line == "```console";
    } else if (in_transcript && line.starts_with("$ ")) {
      last = run_process({.arguments = {"bash", "-c", setting + line.substr(2), folder.path()}});
      const bool may_say_no = contains(line, "gpupool plan") || contains(line, "gpupool why");
      ASSERT_LE(last.exit_code, may_say_no ? 1 : 0) << line << "\n" << last.err;
      ++commands;
    } else if (in_transcript && line != "…") {
      EXPECT_THAT(last.out, testing::HasSubstr(line + "\n"));
    }
  }
  EXPECT_GT(commands, 15);
  kill(sandbox.pid(), SIGTERM);
  EXPECT_TRUE(eventually([&] { return !sandbox.running(); }));
  EXPECT_THAT(read_file(folder.path("log")), testing::Not(testing::HasSubstr("recut under a pod")));
}

}  // namespace
}  // namespace gpupool::test
