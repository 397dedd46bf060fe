#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace gpupool::local {

// A fixed amount of arithmetic, so that its time says how much of a GPU a process gets.
inline constexpr unsigned load_blocks = 1024;
inline constexpr unsigned load_threads_per_block = 256;
inline constexpr int load_steps = 200'000;
inline constexpr int load_launches = 10;

struct LoadResult {
  std::string device;
  std::string uuid;
  double alone_ms = 0;
  std::vector<double> copies_ms;  // of processes that ran at once

  // The copies' mean over the time alone.
  [[nodiscard]] std::optional<double> slowdown() const;
};

// Runs the work alone and then, unless `copies` is 0, in that many processes at once. Throws if a result is wrong.
[[nodiscard]] LoadResult measure_load(int ordinal, int copies);

// Where a kernel's output differs from what the CPU computes, in words.
[[nodiscard]] std::optional<std::string> wrong_load_output(std::span<const float> results);

}  // namespace gpupool::local
