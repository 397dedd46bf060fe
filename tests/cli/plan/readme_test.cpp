#include <gmock/gmock.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "support/served.hpp"

namespace gpupool::test {
namespace {

ProcessResult run_as_written(const std::string& line) {
  const std::vector<std::string> words = split(trim(std::string_view(line).substr(0, line.find('#'))), ' ');
  if (words.at(1) == "serve") {
    const http::Response page = Served({words.begin() + 2, words.end()}).get("/");
    return {.exit_code = page.ok() ? 0 : 2, .out = page.body};
  }
  return run_gpupool({words.begin() + 1, words.end()});
}

TEST(Readme, ItsCommandsRunAndPrintWhatItShows) {
  std::string output;
  bool in_transcript = false;
  int commands = 0;
  for (const std::string& line : split(read_file(source_path("README.md")), '\n')) {
    if (line.starts_with("```")) {
      in_transcript = line == "```console";
    } else if (line.starts_with("gpupool ") || line.starts_with("$ gpupool ")) {
      const ProcessResult run = run_as_written(line.substr(line.find("gpupool")));
      EXPECT_LE(run.exit_code, 1) << line << "\n" << run.err;
      EXPECT_NE(run.out, "") << line;
      output = run.out;
      ++commands;
    } else if (in_transcript && line != "…") {
      EXPECT_THAT(output, testing::HasSubstr(line + "\n"));
    }
  }
  EXPECT_GT(commands, 5);
}

}  // namespace

}  // namespace gpupool::test
