#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"

namespace gpupool {

// Changes to our own environment; nothing unsets the variable.
using EnvironmentChanges = std::map<std::string, std::optional<std::string>>;

struct ProcessSpec {
  std::vector<std::string> arguments;  // the first is looked up on our PATH; no shell is involved
  EnvironmentChanges environment;
  std::string input;
  Duration time_limit = std::chrono::minutes(2);
  bool interactive = false;  // shares our standard input and error, so that it can ask for a login
};

struct ProcessResult {
  enum class End { exited, not_started, timed_out };
  End end = End::exited;
  int exit_code = 0;  // 128 plus the signal, if one ended it
  std::string out;
  std::string err;  // when not started: why
};

// Runs a program to its end, or kills it at the time limit.
[[nodiscard]] ProcessResult run_process(const ProcessSpec& spec);

// Our environment with `changes` made, as NAME=VALUE.
[[nodiscard]] std::vector<std::string> changed_environment(const EnvironmentChanges& changes);
// The null-terminated array that exec takes; it points into `words`.
[[nodiscard]] std::vector<char*> exec_array(const std::vector<std::string>& words);
// A status from waitpid as a shell reports it.
[[nodiscard]] int exit_code_of(int wait_status);

}  // namespace gpupool
