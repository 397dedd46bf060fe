#pragma once

#include <string>
#include <vector>

#include "base/process.hpp"
#include "cli/command.hpp"

namespace gpupool::bench {

struct Cost {
  double seconds = 0;
  double cpu_seconds = 0;
  double peak_mebibytes = 0;  // of the largest process
  std::string out;
};

// Runs a program under GNU time. Throws unless it exits with 0.
[[nodiscard]] Cost measure(ProcessSpec spec);
// Runs the programs in turn, `runs` times over, so that a busy moment hits all alike. Gives the medians of each.
[[nodiscard]] std::vector<Cost> compare(const std::vector<ProcessSpec>& specs, int runs);
// "1.52 s, 61 MiB".
[[nodiscard]] std::string to_string(const Cost& cost);

// "2 cores of AMD EPYC 7B13, 24 GiB".
[[nodiscard]] std::string this_machine();

// Parses the command line as `command` describes it, runs it, and reports a failure. Returns the exit code.
[[nodiscard]] int run_benchmark(const cli::Command& command, int argc, char** argv);

}  // namespace gpupool::bench
