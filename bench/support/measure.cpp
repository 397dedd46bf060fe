#include "bench/support/measure.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>
#include <stdexcept>
#include <thread>

#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/parser.hpp"
#include "support/program.hpp"

namespace gpupool::bench {
namespace {

double median_of(std::vector<Cost> costs, double Cost::*figure) {
  std::ranges::sort(costs, {}, figure);
  return costs.at(costs.size() / 2).*figure;
}

}  // namespace

Cost measure(ProcessSpec spec) {
  // Not wait4: a child's peak memory starts from its parent's, and this parent may be large.
  const test::Scratch scratch;
  const std::string command = join(spec.arguments, " ");
  spec.arguments.insert(spec.arguments.begin(), {"time", "-f", "%U %S %M", "-o", scratch.path("cost")});
  spec.time_limit = std::chrono::minutes(20);
  const auto start = std::chrono::steady_clock::now();
  ProcessResult result = run_process(spec);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  if (result.exit_code != 0) {
    throw std::runtime_error(
        fmt::format("{} exited with {}: {}{:.2000}", command, result.exit_code, result.err, result.out));
  }
  double user = 0;
  double system = 0;
  double kibibytes = 0;
  std::istringstream(read_file(scratch.path("cost"))) >> user >> system >> kibibytes;
  return {.seconds = elapsed.count(),
          .cpu_seconds = user + system,
          .peak_mebibytes = kibibytes / 1024,
          .out = std::move(result.out)};
}

std::vector<Cost> compare(const std::vector<ProcessSpec>& specs, int runs) {
  std::vector<std::vector<Cost>> samples(specs.size());
  for (int run = 0; run < runs; ++run) {
    for (std::size_t i = 0; i < specs.size(); ++i) samples[i].push_back(measure(specs[i]));
  }
  std::vector<Cost> medians;
  medians.reserve(samples.size());
  for (const std::vector<Cost>& costs : samples) {
    medians.push_back({.seconds = median_of(costs, &Cost::seconds),
                       .cpu_seconds = median_of(costs, &Cost::cpu_seconds),
                       .peak_mebibytes = median_of(costs, &Cost::peak_mebibytes),
                       .out = costs.back().out});
  }
  return medians;
}

std::string to_string(const Cost& cost) {
  const std::string time =
      cost.seconds < 0.2 ? fmt::format("{:.0f} ms", cost.seconds * 1000) : fmt::format("{:.2f} s", cost.seconds);
  return fmt::format("{}, {:.0f} MiB", time, cost.peak_mebibytes);
}

std::string this_machine() {
  std::string model = "an unknown processor";
  for (const std::string& line : split(read_file("/proc/cpuinfo"), '\n')) {
    if (line.starts_with("model name")) model = trim(line.substr(line.find(':') + 1));
  }
  return fmt::format("{} of {}, {} GiB", counted(std::thread::hardware_concurrency(), "core"), model,
                     sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) >> 30);
}

int run_benchmark(const cli::Command& command, int argc, char** argv) {
  try {
    std::vector<std::string> words(argv, argv + argc);
    words.at(0) = command.name;
    const std::vector<cli::Command> commands{command};
    const cli::Invocation invocation = cli::parse_command_line(commands, "bench", words);
    if (invocation.command != nullptr) return command.run(invocation.arguments);
    cli::print(invocation.help);
    return 0;
  } catch (const std::exception& error) {
    cli::remark(std::string("error: ") + error.what());
    return 1;
  }
}

}  // namespace gpupool::bench
