#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "report/table.hpp"

namespace gpupool::cli {

// What a command line asks for: a command to run, or help to print.
struct Invocation {
  const Command* command = nullptr;
  Arguments arguments;
  std::string help;  // not empty when help is all that was asked
};

// `program` is what the help calls us, and `screen` is where it will be shown.
// Throws bad input, with a suggestion where a name is mistyped.
[[nodiscard]] Invocation parse_command_line(const std::vector<Command>& commands, const std::string& program,
                                            std::vector<std::string> words, const report::Screen& screen = {});

// The flag that `word` spells, by its name or its letter, or null.
[[nodiscard]] const Flag* flag_spelled(const Flags& flags, std::string_view word);
// Removes the command's name from `words`. As in kubectl, flags may come before it.
[[nodiscard]] std::optional<std::string> take_command_name(const std::vector<Command>& commands,
                                                           std::vector<std::string>& words);

}  // namespace gpupool::cli
