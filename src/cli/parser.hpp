#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"

namespace gpupool::cli {

// What a command line asks for: a command to run, or help to print.
struct Invocation {
  const Command* command = nullptr;
  Arguments arguments;
  std::string help;  // not empty when help is all that was asked
};

// `program` is what the help calls us. Throws bad input, with a suggestion where a name is mistyped.
[[nodiscard]] Invocation parse_command_line(const std::vector<Command>& commands, const std::string& program,
                                            std::vector<std::string> words);

}  // namespace gpupool::cli
