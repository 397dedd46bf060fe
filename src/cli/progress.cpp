#include "cli/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"

namespace gpupool::cli {
namespace {

void paint_progress(const std::function<std::string()>& words, const std::future<void>& finished) {
  constexpr std::string_view wipe_line = "\r\x1b[K";
  bool painted = false;
  for (Duration pause(1000); finished.wait_for(pause) == std::future_status::timeout; pause = Duration(200)) {
    const std::string line = words();
    if (line.empty()) continue;
    print_remarks(std::string(wipe_line) + line);
    painted = true;
  }
  if (painted) print_remarks(wipe_line);
}

std::string reading_words(const kube::Progress& progress) {
  // A credential plugin may be asking for a password on this very line.
  if (!progress.logged_in) return {};
  return fmt::format("Reading the cluster: {}, {}, {} MiB", counted(progress.nodes, "node"),
                     counted(progress.pods, "pod"), progress.bytes >> 20);
}

}  // namespace

ProgressLine::ProgressLine() : ProgressLine([this] { return reading_words(progress_); }) {}

ProgressLine::ProgressLine(std::function<std::string()> words) {
  if (isatty(STDERR_FILENO) == 0 || environment_variable("TERM") == "dumb") return;
  painter_ = std::thread(paint_progress, std::move(words), finished_.get_future());
}

ProgressLine::~ProgressLine() {
  finished_.set_value();
  if (painter_.joinable()) painter_.join();
}

}  // namespace gpupool::cli
