#include "cli/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"

namespace gpupool::cli {
namespace {

void paint_progress(const kube::Progress& progress, const std::future<void>& finished) {
  constexpr std::string_view wipe_line = "\r\x1b[K";
  bool painted = false;
  for (Duration pause(1000); finished.wait_for(pause) == std::future_status::timeout; pause = Duration(200)) {
    // A credential plugin may be asking for a password on this very line.
    if (!progress.logged_in) continue;
    print_remarks(fmt::format("{}Reading the cluster: {}, {}, {} MiB", wipe_line, counted(progress.nodes, "node"),
                              counted(progress.pods, "pod"), progress.bytes >> 20));
    painted = true;
  }
  if (painted) print_remarks(wipe_line);
}

}  // namespace

ProgressLine::ProgressLine() {
  if (isatty(STDERR_FILENO) == 0 || environment_variable("TERM") == "dumb") return;
  painter_ = std::thread(paint_progress, std::cref(progress_), finished_.get_future());
}

ProgressLine::~ProgressLine() {
  finished_.set_value();
  if (painter_.joinable()) painter_.join();
}

}  // namespace gpupool::cli
