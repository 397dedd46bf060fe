#include "cli/parser.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace gpupool::cli {
namespace {

std::string overview(const std::vector<Command>& commands, const std::string& program) {
  std::string text = fmt::format(
      "Shows who holds which GPU, says whether workloads will fit, and shares cards safely.\n\n"
      "Usage: {} COMMAND [FLAGS]\n\nCommands:\n",
      program);
  for (const Command& command : commands) text += fmt::format("  {:<12}{}\n", command.name, command.summary);
  return text + fmt::format(
                    "\nExamples:\n  {0} usage --demo\n  {0} plan -f workloads.yaml --gpu-mode mix\n\n"
                    "'{0} COMMAND --help' gives a command's flags.\n",
                    program);
}

std::string command_help(const Command& command, const std::string& program) {
  std::string text = command.summary + ".\n";
  if (!command.description.empty()) text += "\n" + command.description + "\n";
  text += "\n" + std::string(trim(fmt::format("Usage: {} {} [FLAGS] {}", program, command.name, command.operands)));
  text += "\n\nFlags:\n";
  for (const Flag& flag : command.flags) {
    const std::string letter = flag.letter != 0 ? fmt::format("-{},", flag.letter) : "";
    text += fmt::format("  {:<4}{:<31} {}", letter, "--" + flag.name + " " + flag.value, flag.help);
    if (!flag.choices.empty()) text += ": " + join(flag.choices, ", ");
    if (!flag.fallback.empty()) text += " (default " + flag.fallback + ")";
    text += flag.repeatable ? " (repeatable)\n" : "\n";
  }
  text += fmt::format("  {:<36}Show this help\n\nExamples:\n", "-h, --help");
  for (const std::string& example : command.examples) text += fmt::format("  {} {}\n", program, example);
  return text;
}

const Flag* flag_spelled(const Flags& flags, std::string_view word) {
  const auto found = std::ranges::find_if(flags, [&](const Flag& flag) {
    return word == "--" + flag.name || (flag.letter != 0 && word == std::string{'-', flag.letter});
  });
  return found == flags.end() ? nullptr : &*found;
}

bool takes_value(const Flags& flags, std::string_view word) {
  const Flag* flag = flag_spelled(flags, word);
  return flag != nullptr && !flag->value.empty();
}

// kubectl allows flags before the command, so its name is the first word that is neither a flag nor a flag's value.
std::optional<std::string> take_command_name(const std::vector<Command>& commands, std::vector<std::string>& words) {
  for (std::size_t i = 0; i < words.size() && words[i] != "--"; ++i) {
    if (!words[i].starts_with('-')) {
      std::string name = words[i];
      words.erase(words.begin() + static_cast<std::ptrdiff_t>(i));
      return name;
    }
    if (std::ranges::any_of(commands, [&](const Command& c) { return takes_value(c.flags, words[i]); })) ++i;
  }
  return std::nullopt;
}

const Command& command_named(const std::vector<Command>& commands, const std::string& name,
                             const std::string& program) {
  std::vector<std::string> names;
  for (const Command& command : commands) {
    if (command.name == name) return command;
    names.push_back(command.name);
  }
  throw bad_input(
      {}, fmt::format("unknown command '{}'", name),
      std::string(trim(fmt::format("{} '{} --help' lists the commands.", suggestion(name, names), program))));
}

// CLI11 reads "-n=x" as the value "=x", and "--pool=" as a flag whose value is the next word.
std::vector<std::string> with_values_split_off(const Flags& flags, const std::vector<std::string>& words) {
  std::vector<std::string> split_words;
  bool is_value = false;
  for (const std::string& word : words) {
    const std::size_t equals = word.find('=');
    if (!is_value && equals != std::string::npos && takes_value(flags, word.substr(0, equals))) {
      split_words.insert(split_words.end(), {word.substr(0, equals), word.substr(equals + 1)});
    } else {
      split_words.push_back(word);
    }
    is_value = !is_value && takes_value(flags, word);
  }
  return split_words;
}

Error unknown_flag(const Command& command, const std::string& word, const std::string& see_help) {
  std::vector<std::string> names{"--help"};
  for (const Flag& flag : command.flags) names.push_back("--" + flag.name);
  const std::string typed = word.substr(0, word.find('='));
  return bad_input({}, fmt::format("'{}' has no flag {}", command.name, typed),
                   std::string(trim(suggestion(typed, names) + " " + see_help)));
}

void check_choices(const Flag& flag, const std::vector<std::string>& values) {
  for (const std::string& value : values) {
    if (flag.choices.empty() || std::ranges::count(flag.choices, value) > 0) continue;
    const std::string choices = " Choose one of: " + join(flag.choices, ", ") + ".";
    throw bad_input({}, fmt::format("--{}: '{}' is not known", flag.name, value),
                    std::string(trim(suggestion(value, flag.choices) + choices)));
  }
}

Arguments parse_flags(const Command& command, const std::vector<std::string>& words, const std::string& see_help) {
  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  std::vector<CLI::Option*> options;
  for (const Flag& flag : command.flags) {
    const std::string spellings = "--" + flag.name + (flag.letter != 0 ? std::string{',', '-', flag.letter} : "");
    options.push_back(flag.value.empty() ? app.add_flag(spellings) : app.add_option(spellings)->take_all());
  }
  try {
    std::vector<std::string> reversed = with_values_split_off(command.flags, words);
    std::ranges::reverse(reversed);
    app.parse(reversed);
  } catch (const CLI::ParseError& error) {
    throw bad_input({}, error.what(), see_help);
  }

  Arguments arguments;
  for (std::size_t i = 0; i < options.size(); ++i) {
    const Flag& flag = command.flags[i];
    if (!flag.fallback.empty()) arguments.fallbacks[flag.name] = flag.fallback;
    const std::vector<std::string>& values = options[i]->results();
    if (values.empty()) continue;
    check_choices(flag, values);
    if (flag.value.empty()) {
      check_choices({.name = flag.name, .choices = {"true", "false"}}, values);
      if (values.back() == "false") continue;
    }
    arguments.given[flag.name] = values;
  }
  for (const std::string& word : app.remaining()) {
    if (word.starts_with('-') && word != "-") throw unknown_flag(command, word, see_help);
    arguments.operands.push_back(word);
  }
  return arguments;
}

}  // namespace

Invocation parse_command_line(const std::vector<Command>& commands, const std::string& program,
                              std::vector<std::string> words) {
  if (words == std::vector<std::string>{"--version"}) words = {"version"};
  std::optional<std::string> name = take_command_name(commands, words);
  const bool help_command = name == "help";
  if (help_command) name = take_command_name(commands, words);

  const auto dashes = std::ranges::find(words, "--");
  const std::vector<std::string> flags(words.begin(), dashes);
  const bool wants_help = help_command || std::ranges::count(flags, "--help") + std::ranges::count(flags, "-h") > 0;
  if (!name && (wants_help || words.empty())) return {.help = overview(commands, program)};
  if (!name) throw bad_input({}, "no command given", fmt::format("'{} --help' lists the commands.", program));
  const Command& command = command_named(commands, *name, program);
  if (wants_help) return {.help = command_help(command, program)};

  const std::string see_help = fmt::format("See '{} {} --help'.", program, command.name);
  Arguments arguments = parse_flags(command, flags, see_help);
  if (dashes != words.end()) arguments.operands.insert(arguments.operands.end(), dashes + 1, words.end());
  if (command.operands.empty() && !arguments.operands.empty()) {
    throw bad_input({}, fmt::format("'{}' takes only flags, and got '{}'", command.name, arguments.operands[0]),
                    see_help);
  }
  return {.command = &command, .arguments = std::move(arguments)};
}

}  // namespace gpupool::cli
