#include "cli/parser.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "base/text.hpp"
#include "support/program.hpp"
#include "support/refusal.hpp"

namespace gpupool::cli {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Invocation parsed(const std::string& line) {
  static const std::vector<Command> commands = all_commands();
  return parse_command_line(commands, "gpupool", split(line, ' '));
}

std::string parser_refusal(const std::string& line) {
  return test::refusal_of([&] { return parsed(line); });
}

TEST(Parser, TakesAValueInEachOfKubectlsWays) {
  for (const char* line : {"usage -n ml", "usage -n=ml", "usage -nml", "usage --namespace ml", "usage --namespace=ml",
                           "-n ml usage", "--namespace=ml --demo usage", "usage -n other -n ml"}) {
    EXPECT_EQ(parsed(line).arguments.text("namespace"), "ml") << line;
    EXPECT_EQ(parsed(line).command->name, "usage") << line;
  }
  EXPECT_EQ(parsed("-n plan usage").command->name, "usage");
  EXPECT_EQ(parsed("plan --pool=a=b").arguments.text("pool"), "a=b");
  EXPECT_TRUE(parsed("plan --pool= --demo").arguments.has("demo"));
  EXPECT_FALSE(parsed("plan --demo=false").arguments.has("demo"));
  EXPECT_THAT(parsed("plan -f a,b -f -").arguments.all("filename"), ElementsAre("a,b", "-"));
}

TEST(Parser, LeavesWhatFollowsTwoDashesAlone) {
  EXPECT_THAT(parsed("run --gpus 2 -- train --help -n=x --").arguments.operands,
              ElementsAre("train", "--help", "-n=x", "--"));
  EXPECT_THAT(parser_refusal("run train --epochs 3"), HasSubstr("go after '--'"));
}

TEST(Parser, AMistypedWordGetsASuggestionAndIsNeverIgnored) {
  EXPECT_THAT(parser_refusal("usgae"), HasSubstr("Did you mean 'usage'?"));
  EXPECT_THAT(parser_refusal("--hlep"), HasSubstr("Did you mean '--help'?"));
  EXPECT_THAT(parser_refusal("plan --gpu-mdoe=mix"), HasSubstr("Did you mean '--gpu-mode'?"));
  EXPECT_THAT(parser_refusal("plan --gpu-mode mxi"), HasSubstr("Did you mean 'mix'?"));
  EXPECT_THAT(parser_refusal("usage -namespace=ml"), HasSubstr("Did you mean '--namespace'?"));
  EXPECT_THAT(parser_refusal("plan --flow-id --demo"), HasSubstr("--flow-id needs a value"));
  EXPECT_THAT(parser_refusal("plan -f"), HasSubstr("-f needs a value"));
  EXPECT_THAT(parser_refusal("plan -f a.yaml b.yaml"), HasSubstr("'b.yaml'"));
  EXPECT_THAT(parser_refusal("plan --demo=perhaps"), HasSubstr("perhaps"));
  EXPECT_THAT(parser_refusal("usage -x"), HasSubstr("no flag -x"));
}

// An example as far as it is ours: without a pipe or a redirection.
std::string own_part_of(const std::string& example) {
  return example.substr(0, std::min(example.find(" | "), example.find(" > ")));
}

TEST(Help, EveryCommandHasExamplesThatParse) {
  for (const Command& command : all_commands()) {
    EXPECT_THAT(parsed("--help").help, HasSubstr(command.summary));
    EXPECT_EQ(parsed("help " + command.name).help, parsed(command.name + " -h").help);
    EXPECT_THAT(parsed(command.name + " --help").help, HasSubstr("Examples:\n  gpupool " + command.name));
    for (const std::string& example : command.examples)
      EXPECT_EQ(parser_refusal(own_part_of(example)), "accepted") << example;
    std::set<std::string> spellings;
    for (const Flag& flag : command.flags) {
      EXPECT_TRUE(spellings.insert(flag.name).second && (flag.letter == 0 || spellings.insert({flag.letter}).second))
          << flag.name;
      EXPECT_NE(flag.help, "") << flag.name;
    }
  }
}

TEST(Help, CallsUsWhatTheUserCalledUs) {
  EXPECT_THAT(run_process({.arguments = {test::build_path("bin/kubectl-gpupool"), "plan", "--help"}}).out,
              HasSubstr("Usage: kubectl gpupool plan"));
}

}  // namespace
}  // namespace gpupool::cli
