#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"

namespace gpupool::cli {

struct Flag {
  std::string name;  // "output", for --output
  std::string help;
  std::string value;  // its value's name in the help: "FILE". Empty for a switch.
  char letter = 0;
  std::string fallback;
  std::vector<std::string> choices;
  bool repeatable = false;
};
using Flags = std::vector<Flag>;
[[nodiscard]] Flags operator+(Flags first, const Flags& second);

// A command line after parsing. Flags go by their long names.
struct Arguments {
  std::map<std::string, std::vector<std::string>, std::less<>> given;
  std::map<std::string, std::string, std::less<>> fallbacks;
  std::vector<std::string> operands;  // words that are not flags, and everything after "--"

  [[nodiscard]] bool has(std::string_view flag) const { return given.contains(flag); }
  // The last value given, else the fallback, else empty.
  [[nodiscard]] std::string text(std::string_view flag) const;
  [[nodiscard]] std::vector<std::string> all(std::string_view flag) const;
  // These throw bad input that names the flag.
  [[nodiscard]] std::int64_t integer(std::string_view flag, std::int64_t least, std::int64_t most) const;
  [[nodiscard]] double number(std::string_view flag, double least, double most) const;
  [[nodiscard]] Duration duration(std::string_view flag) const;
};

// Commands are data, so that help, completion and the manual page come from one source.
struct Command {
  std::string name;
  std::string summary;                // one line
  std::string description;            // a short paragraph for its own help
  std::vector<std::string> examples;  // without the program's name: "usage --by model"
  Flags flags;
  std::string operands;                      // as in the help: "[KIND/]NAME". Empty when it takes none.
  std::function<int(const Arguments&)> run;  // returns the exit code
};

[[nodiscard]] std::vector<Command> all_commands();

}  // namespace gpupool::cli
