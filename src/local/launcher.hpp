#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "local/workers.hpp"

namespace gpupool::local {

struct LaunchOptions {
  // The worker gets our standard input, output and terminal. Otherwise its lines go to `on_line`.
  bool attached = false;
  Duration grace = std::chrono::seconds(10);  // between asking the workers to stop and killing them

  enum class Stream { out, err };
  std::function<void(const Worker&, Stream, std::string_view line)> on_line;
  std::function<void(const std::vector<int>& processes)> on_all_started;
  std::function<void(const Worker&, std::string_view cause)> on_not_started;
  std::function<void(const Worker&, int exit_code)> on_failure;
};

// Runs the workers until all have ended or one has failed, and passes signals on to them. Returns the first exit code
// that is not 0. No process that they started is left, even if this one is killed. Call it once in a process.
[[nodiscard]] int launch(const std::vector<Worker>& workers, const LaunchOptions& options);

// Becomes `command`. Returns only if that fails, with the cause.
struct ExecFailure {
  int exit_code = 0;  // as a shell gives it
  std::string cause;
};
[[nodiscard]] ExecFailure replace_process(const std::vector<std::string>& command);

}  // namespace gpupool::local
