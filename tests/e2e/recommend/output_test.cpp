#include <unistd.h>

#include <filesystem>

#include "base/files.hpp"
#include "recorded.hpp"

namespace gpupool::test {
namespace {

using ::testing::HasSubstr;
using Report = Recorded;

TEST_F(Report, OpensInChromiumWithNamesAsText) {
  GPUPOOL_REQUIRE(missing_programs({"chromium"}));
  const Scratch scratch;
  const std::string page = scratch.write(
      "report.html", run_gpupool(command(hostile_name, {"--prometheus", server().url(), "-o", "html"})).out);
  ProcessSpec browser{.arguments = {find_program("chromium"), "--headless", "--disable-gpu", "--disable-quic",
                                    "--no-first-run", "--disable-background-networking", "--disable-component-update",
                                    "--disable-sync", "--user-data-dir=" + scratch.path("profile"), "--dump-dom",
                                    "--screenshot=" + scratch.path("report.png"),
                                    "--print-to-pdf=" + scratch.path("report.pdf"), "file://" + page},
                      .time_limit = std::chrono::minutes(5)};
  if (geteuid() == 0) browser.arguments.emplace_back("--no-sandbox");
  const std::string dom = run_process(browser).out;
  for (const char* part :
       {"<strong>1</strong><span>card freed", "<svg", "max_over_time(", "&lt;img src=x id=injected&gt;"})
    EXPECT_THAT(dom, HasSubstr(part));
  for (const char* part : {"<img", "<script", "<link", "url("}) EXPECT_THAT(dom, ::testing::Not(HasSubstr(part)));
  EXPECT_GT(read_file(scratch.path("report.png")).size(), 10'000);
  EXPECT_THAT(read_file(scratch.path("report.pdf")), ::testing::StartsWith("%PDF"));
}

TEST(OutputFolder, LosesItsOwnStaleFilesAndNobodyElses) {
  const Scratch scratch;
  scratch.write("notes.txt", "mine");
  ASSERT_EQ(run_gpupool({"recommend", "--demo", "--out", scratch.path()}).exit_code, 0);
  ASSERT_TRUE(std::filesystem::exists(scratch.path("workloads/notebooks")));
  ASSERT_EQ(run_gpupool({"recommend", "--demo", "-n", "serving", "--out", scratch.path()}).exit_code, 0);
  EXPECT_FALSE(std::filesystem::exists(scratch.path("workloads/notebooks")));
  EXPECT_EQ(read_file(scratch.path("notes.txt")), "mine");
}

TEST(OutputFolder, RefusesToReplaceAnotherFileOrToLeaveTheFolder) {
  for (const auto& [file, text] : {std::pair{"out/README.md", "mine"},
                                   {"out/.gpupool-files", "gpupool-files 1\n../keep\n"},
                                   {"out/.gpupool-files", "gpupool-files 2\n"}}) {
    const Scratch scratch;
    scratch.write("keep", "mine");
    scratch.write(file, text);
    const ProcessResult result = run_gpupool({"recommend", "--demo", "--out", scratch.path("out")});
    EXPECT_EQ(result.exit_code, 2) << text;
    EXPECT_EQ(result.out, "");
    EXPECT_TRUE(std::filesystem::exists(scratch.path("keep")));
    EXPECT_FALSE(std::filesystem::exists(scratch.path("out/operator")));
  }
}

}  // namespace
}  // namespace gpupool::test
