#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>

#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "support/program.hpp"
#include "support/refusal.hpp"

namespace gpupool {
namespace {

TEST(Files, AreWrittenWholeOrNotAtAll) {
  const test::Scratch scratch;
  scratch.write("deep/file." + std::to_string(getpid()) + ".tmp", "left by a run that was killed");
  write_file(scratch.path("deep/file"), "new");
  EXPECT_EQ(read_file(scratch.path("deep/file")), "new");
  EXPECT_THROW(write_file(scratch.path("deep"), "a folder is in the way"), Error);
  EXPECT_EQ(std::distance(std::filesystem::recursive_directory_iterator(scratch.path()), {}), 2);
}

TEST(Files, ThatCannotBeReadAreNamed) {
  const test::Scratch scratch;
  EXPECT_THAT(test::refusal_of([&] { return read_file(scratch.path("gone")); }),
              testing::HasSubstr("gone: cannot be read"));
  EXPECT_THAT(test::refusal_of([&] { return read_file(scratch.path()); }), testing::HasSubstr("cannot be read"));
  EXPECT_THAT(test::refusal_of([&] { return read_file("/dev/zero", 1 << 20); }), testing::HasSubstr("limit of 1 MiB"));
}

TEST(Process, PassesMoreThanAPipeHoldsInBothDirections) {
  const std::string input(1 << 20, 'x');
  const auto result = run_process({.arguments = {"sh", "-c", "cat; echo $A${HOME-unset} >&2; exit 3"},
                                   .environment = {{"A", "a"}, {"HOME", std::nullopt}},
                                   .input = input});
  EXPECT_TRUE(result.out == input);
  EXPECT_EQ(result.err, "aunset\n");
  EXPECT_EQ(result.exit_code, 3);
  EXPECT_EQ(run_process({.arguments = {"true"}, .input = input}).exit_code, 0);
}

TEST(Process, TellsHowItEnded) {
  EXPECT_EQ(run_process({.arguments = {"no-such-program"}}).end, ProcessResult::End::not_started);
  EXPECT_EQ(run_process({.arguments = {"sh", "-c", "exit 127"}}).end, ProcessResult::End::not_started);
  EXPECT_EQ(run_process({.arguments = {"sh", "-c", "echo why >&2; exit 127"}}).err, "why\n");
  EXPECT_EQ(run_process({.arguments = {"sh", "-c", "kill $$"}}).exit_code, 143);
  EXPECT_EQ(run_process({.arguments = {"sleep", "600"}, .time_limit = Duration(50)}).end,
            ProcessResult::End::timed_out);
}

TEST(ShellWord, ComesThroughAShellUnchanged) {
  for (const std::string word : {"", "plain", "two words", "it's", "$HOME `id` \"*\"", "~", "a\nb"}) {
    EXPECT_EQ(run_process({.arguments = {"sh", "-c", "printf '<%s>' " + shell_word(word)}}).out, "<" + word + ">");
  }
}

}  // namespace
}  // namespace gpupool
