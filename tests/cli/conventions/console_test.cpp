#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <regex>

#include "base/files.hpp"
#include "base/text.hpp"
#include "support/program.hpp"
#include "support/servers.hpp"

namespace gpupool::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// Runs a command line with the built gpupool on its PATH.
ProcessResult in_shell(std::vector<std::string> shell, const std::string& line, EnvironmentChanges environment = {}) {
  environment["PATH"] = build_path("bin") + ":" + environment_variable("PATH").value_or("");
  environment.try_emplace("NO_COLOR", std::nullopt);
  environment.try_emplace("TERM", "xterm");
  ProcessSpec spec = gpupool_spec({}, std::move(environment));
  spec.arguments = std::move(shell);
  spec.arguments.push_back(line);
  return run_process(spec);
}

std::string on_terminal(const std::string& line, int columns, EnvironmentChanges environment = {}) {
  environment["SHELL"] = "/bin/sh";
  std::string shown =
      in_shell({"script", "-q", "/dev/null", "-c"}, "stty cols " + std::to_string(columns) + "; " + line, environment)
          .out;
  std::erase(shown, '\r');
  return shown;
}

TEST(Console, ColourIsOnlyForATerminalThatWantsIt) {
  const std::string escape = "\x1b[";
  EXPECT_THAT(on_terminal("gpupool usage --demo", 200), HasSubstr(escape));
  EXPECT_THAT(on_terminal("gpupool usage --demo", 200, {{"NO_COLOR", ""}}), HasSubstr(escape));
  EXPECT_THAT(on_terminal("gpupool usage --demo", 200, {{"NO_COLOR", "1"}}), Not(HasSubstr(escape)));
  EXPECT_THAT(on_terminal("gpupool usage --demo", 200, {{"TERM", "dumb"}}), Not(HasSubstr(escape)));
  EXPECT_THAT(on_terminal("gpupool usage --demo --color never", 200), Not(HasSubstr(escape)));
  EXPECT_THAT(on_terminal("gpupool usage --demo -o json", 200), Not(HasSubstr(escape)));
  EXPECT_THAT(on_terminal("gpupool usage --demo | cat", 200), Not(HasSubstr(escape)));
  EXPECT_THAT(run_gpupool({"usage", "--demo", "--color=always"}).out, HasSubstr(escape));
}

TEST(Console, OutputFitsTheTerminal) {
  for (const std::string line :
       {"usage --demo", "usage --demo --by workload", "plan --demo --gpu-mode mix", "profiles", "--help"}) {
    for (const int columns : {80, 100}) {
      const std::vector<std::string> rows = split(on_terminal("gpupool " + line, columns, {{"NO_COLOR", "1"}}), '\n');
      EXPECT_GT(rows.size(), 3U);
      for (const std::string& row : rows) {
        EXPECT_LE(std::ranges::count_if(row, [](char byte) { return (byte & 0xc0) != 0x80; }), columns) << line << "\n"
                                                                                                        << row;
      }
    }
  }
}

TEST(Console, AClosedPipeIsQuietAndAFullDiskIsNot) {
  const auto closed =
      in_shell({"bash", "-c"}, "exec 3> >(true); wait $!; gpupool plan --demo --gpu-mode mix -o json >&3");
  EXPECT_EQ(closed.exit_code, 0);
  EXPECT_EQ(closed.err, "");
  for (const char* line : {"gpupool version > /dev/full", "gpupool version >&-"}) {
    const auto failed = in_shell({"bash", "-c"}, line);
    EXPECT_EQ(failed.exit_code, 4) << line;
    EXPECT_THAT(failed.err, HasSubstr("cannot write"));
  }
}

TEST(Console, AnErrorGoesToStandardErrorAndCannotDriveTheTerminal) {
  const auto result = run_gpupool({"\x1b[2Jusage"});
  EXPECT_EQ(result.exit_code, 2);
  EXPECT_EQ(result.out, "");
  EXPECT_THAT(result.err, HasSubstr("\\x1b[2Jusage"));
}

// What has been typed, and one thing that must be offered for it.
const std::vector<std::pair<std::string, std::string>> typed_and_offered{
    {"usa", "usage"}, {"-n plan usage --b", "--by"}, {"plan --gpu-mode mi", "mix"}, {"completion zs", "zsh"}};

TEST(Completion, WorksInBash) {
  const auto offered = [](const std::string& typed) {
    return in_shell({"bash", "-c"}, "source <(gpupool completion bash); COMP_WORDS=(gpupool " + typed +
                                        "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _gpupool; echo \"${COMPREPLY[*]}\"")
        .out;
  };
  for (const auto& [typed, wanted] : typed_and_offered) EXPECT_EQ(offered(typed), wanted + "\n");
  EXPECT_EQ(offered("usage --output = js"), "json\n");
  EXPECT_EQ(offered("plan -f " + source_path("LICEN")), source_path("LICENSE\n"));
}

TEST(Completion, WorksInFish) {
  GPUPOOL_REQUIRE(missing_programs({"fish"}));
  const Scratch home;
  for (const auto& [typed, wanted] : typed_and_offered) {
    EXPECT_THAT(in_shell({"fish", "-N", "-c"}, "gpupool completion fish | source; complete -C 'gpupool " + typed + "'",
                         {{"HOME", home.path()}})
                    .out,
                testing::StartsWith(wanted));
  }
}

TEST(Completion, WorksInZsh) {
  GPUPOOL_REQUIRE(missing_programs({"zsh"}));
  const Scratch home;
  home.write("_gpupool", run_gpupool({"completion", "zsh"}).out);
  // zsh completes only in its line editor. A stand-in for gpupool then records the line as completed.
  std::string script = R"(zpty z zsh -f -i
zpty -w z 'fpath+=($HOME); autoload compinit; compinit -u; gpupool() { print -r -- "$*" >> $HOME/lines; }; echo RE""ADY'
zpty -r z seen '*READY*'
)";
  std::string completed;
  for (const auto& [typed, wanted] : typed_and_offered) {
    script += "zpty -w z 'gpupool " + typed + (wanted.starts_with("--") ? "\tnode" : "\t") +
              "; echo DO\"\"NE'; zpty -r z seen '*DONE*'\n";
    completed += typed.substr(0, typed.rfind(' ') + 1) + wanted + (wanted.starts_with("--") ? "=node\n" : "\n");
  }
  const auto result =
      in_shell({"zsh", "-f", "-c"}, "zmodload zsh/zpty; " + script + "cat $HOME/lines", {{"HOME", home.path()}});
  EXPECT_EQ(result.out, completed) << result.err;
}

TEST(Manual, TheReferencePageIsWhatTheProgramPrints) {
  EXPECT_TRUE(run_gpupool({"manual", "-o", "markdown"}).out == read_file(source_path("docs/reference.md")))
      << "Run 'make docs'.";
}

TEST(Manual, NamesEveryVariableOfOurs) {
  const std::string manual = run_gpupool({"manual", "-o", "markdown"}).out;
  const std::regex variable(R"re((?:environment_variable\("([A-Z_]+)")|"(GPUPOOL_[A-Z_]*[A-Z])")re");
  for (const auto& file : std::filesystem::recursive_directory_iterator(source_path("src"))) {
    if (file.path().extension() != ".cpp") continue;
    for (const std::string& line : split(read_file(file.path()), '\n')) {
      std::smatch found;
      if ((contains(line, "environment_variable") || contains(line, "GPUPOOL_")) &&
          std::regex_search(line, found, variable)) {
        EXPECT_TRUE(contains(manual, found.str(1) + found.str(2))) << line << "\nis missing from src/cli/manual.cpp";
      }
    }
  }
}

TEST(Manual, TheManPageIsSoundAndItsExamplesCanBePasted) {
  GPUPOOL_REQUIRE(missing_programs({"groff"}));
  const auto page = in_shell({"bash", "-c"}, "gpupool manual | groff -man -ww -Tutf8 -P-cbou");
  EXPECT_EQ(page.err, "");
  EXPECT_THAT(page.out, HasSubstr("gpupool completion bash > ~/.local"));
  EXPECT_THAT(page.out, HasSubstr("EXIT CODES"));
}

}  // namespace
}  // namespace gpupool::test
