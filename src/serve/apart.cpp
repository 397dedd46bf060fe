#include "serve/apart.hpp"

#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "local/platform.hpp"

namespace gpupool::serve {

Apart::Apart(const std::function<std::string()>& work) {
  local::PipeEnds ends = local::make_pipe();
  const int parent = getpid();
  pid_ = local::fork_process();
  if (pid_ != 0) {
    reader_ = std::move(ends.reader);
    return;
  }
  constexpr int result_number = STDERR_FILENO + 1;
  constexpr std::size_t most_extra_bytes = std::size_t{1} << 30;
  local::platform::die_with_parent(parent);
  dup2(ends.writer.number(), result_number);
  local::platform::close_descriptors_from(result_number + 1);
  local::platform::limit_memory_growth(most_extra_bytes);
  setpriority(PRIO_PROCESS, 0, 5);
  try {
    _exit(local::Descriptor(result_number).write_all(work()) ? 0 : 1);
  } catch (...) {
    _exit(1);  // never unwind into the parent's frames
  }
}

Apart::~Apart() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

Apart::Result Apart::wait(Duration limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  std::string text;
  for (;;) {
    const auto left = std::chrono::ceil<Duration>(deadline - std::chrono::steady_clock::now());
    if (left.count() <= 0) return {.is_late = true};
    pollfd waiting{reader_.number(), POLLIN, 0};
    if (poll(&waiting, 1, static_cast<int>(left.count())) <= 0) continue;
    const std::string more = reader_.read_some();
    if (more.empty()) break;
    text += more;
  }
  int status = 0;
  waitpid(std::exchange(pid_, 0), &status, 0);
  if (status != 0) return {};
  return {.text = std::move(text)};
}

}  // namespace gpupool::serve
