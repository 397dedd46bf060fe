#include "cli/help.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace gpupool::cli {
namespace {

std::string help_entry(const std::string& term, const std::string& meaning, int column, const report::Screen& screen) {
  const std::string start = "  " + term;
  const bool fits_beside = std::ssize(start) + 2 <= column;
  return fmt::format("{}{:<{}}{}\n", fits_beside ? "" : start + "\n", fits_beside ? start : "", column,
                     report::wrapped(meaning, column, screen));
}

}  // namespace

std::string overview_help(const std::vector<Command>& commands, const std::string& program,
                          const report::Screen& screen) {
  std::string text = fmt::format("{}\n\nUsage: {} COMMAND [FLAGS]\n\nCommands:\n",
                                 report::wrapped(std::string(program_summary) + ".", 0, screen), program);
  for (const Command& command : commands) text += help_entry(command.name, command.summary, 14, screen);
  return text + fmt::format(
                    "\nExamples:\n  {0} usage --demo\n  {0} plan -f workloads.yaml --gpu-mode mix\n\n"
                    "'{0} COMMAND --help' gives a command's flags.\n",
                    program);
}

std::string command_help(const Command& command, const std::string& program, const report::Screen& screen) {
  constexpr int column = 34;
  std::string text = report::wrapped(command.summary + ".", 0, screen) + "\n";
  if (!command.description.empty()) text += "\n" + report::wrapped(command.description, 0, screen) + "\n";
  text += "\nUsage: " + synopsis_of(command, program) + "\n\nFlags:\n";
  for (const Flag& flag : command.flags) {
    text += help_entry((flag.letter != 0 ? "" : "    ") + spelling_of(flag), meaning_of(flag), column, screen);
  }
  text += help_entry("-h, --help", "Show this help", column, screen) + "\nExamples:\n";
  for (const std::string& example : command.examples) text += fmt::format("  {} {}\n", program, example);
  return text;
}

std::string synopsis_of(const Command& command, const std::string& program) {
  return program + " " + command.name + (command.flags.empty() ? "" : " [FLAGS]") +
         (command.operands.empty() ? "" : " " + command.operands);
}

std::string spelling_of(const Flag& flag) {
  return (flag.letter != 0 ? fmt::format("-{}, --", flag.letter) : "--") + flag.name +
         (flag.value.empty() ? "" : " " + flag.value);
}

std::string meaning_of(const Flag& flag) {
  std::string text = flag.help;
  if (!flag.choices.empty()) text += ": " + join(flag.choices, ", ");
  if (!flag.fallback.empty()) text += " (default " + flag.fallback + ")";
  return flag.repeatable ? text + " (repeatable)" : text;
}

}  // namespace gpupool::cli
