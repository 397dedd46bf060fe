#include "cli/parser.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/help.hpp"

namespace gpupool::cli {
namespace {

bool takes_value(const Flags& flags, std::string_view word) {
  const Flag* flag = flag_spelled(flags, word);
  return flag != nullptr && !flag->value.empty();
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
  std::string hint = suggestion(typed, names);
  if (contains(command.operands, "-- ")) hint += " The flags of a command to run go after '--'.";
  return bad_input({}, fmt::format("'{}' has no flag {}", command.name, typed),
                   std::string(trim(hint + " " + see_help)));
}

// Checked before CLI11 sees them, which reads "-namespace" as "-n amespace" and takes a flag for another's value.
void check_spelling(const Command& command, const std::vector<std::string>& words, const std::string& see_help) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string name = words[i].substr(0, words[i].find('='));
    if (name.starts_with('-') && flag_spelled(command.flags, "-" + name) != nullptr) {
      throw unknown_flag(command, name, see_help);
    }
    if (!takes_value(command.flags, words[i])) continue;
    if (++i == words.size() || flag_spelled(command.flags, words[i].substr(0, words[i].find('='))) != nullptr) {
      throw bad_input({}, fmt::format("{} needs a value: {}", name, flag_spelled(command.flags, name)->value),
                      see_help);
    }
  }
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

const Flag* flag_spelled(const Flags& flags, std::string_view word) {
  const auto found = std::ranges::find_if(flags, [&](const Flag& flag) {
    return word == "--" + flag.name || (flag.letter != 0 && word == std::string{'-', flag.letter});
  });
  return found == flags.end() ? nullptr : &*found;
}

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

Invocation parse_command_line(const std::vector<Command>& commands, const std::string& program,
                              std::vector<std::string> words, const report::Screen& screen) {
  if (words == std::vector<std::string>{"--version"}) words = {"version"};
  std::optional<std::string> name = take_command_name(commands, words);
  const bool help_command = name == "help";
  if (help_command) name = take_command_name(commands, words);

  const auto dashes = std::ranges::find(words, "--");
  const std::vector<std::string> flags(words.begin(), dashes);
  const bool wants_help = help_command || std::ranges::count(flags, "--help") + std::ranges::count(flags, "-h") > 0;
  if (!name && (wants_help || words.empty())) return {.help = overview_help(commands, program, screen)};
  if (!name) {
    const std::string hint = suggestion(words[0], {"--help", "--version"});
    throw bad_input({}, "no command given",
                    std::string(trim(fmt::format("{} '{} --help' lists the commands.", hint, program))));
  }
  const Command& command = command_named(commands, *name, program);
  if (wants_help) return {.help = command_help(command, program, screen)};

  const std::string see_help = fmt::format("See '{} {} --help'.", program, command.name);
  check_spelling(command, flags, see_help);
  Arguments arguments = parse_flags(command, flags, see_help);
  if (dashes != words.end()) arguments.operands.insert(arguments.operands.end(), dashes + 1, words.end());
  if (command.operands.empty() && !arguments.operands.empty()) {
    throw bad_input({}, fmt::format("'{}' takes only flags, and got '{}'", command.name, arguments.operands[0]),
                    see_help);
  }
  return {.command = &command, .arguments = std::move(arguments)};
}

}  // namespace gpupool::cli
