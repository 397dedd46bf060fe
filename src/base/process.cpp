#include "base/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <thread>

#include "base/error.hpp"

extern char** environ;

namespace gpupool {
namespace {

// Output goes through pipes, so that a credential that a plugin prints never touches the disk.
class Pipe {
 public:
  Pipe() {
    if (pipe(ends_.data()) != 0) throw Error(ErrorKind::environment, std::string("pipe: ") + std::strerror(errno));
    for (const int end : ends_) fcntl(end, F_SETFD, FD_CLOEXEC);
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    close_reader();
    close_writer();
  }

  [[nodiscard]] int reader() const { return ends_[0]; }
  [[nodiscard]] int writer() const { return ends_[1]; }
  void close_reader() { close_end(ends_[0]); }
  void close_writer() { close_end(ends_[1]); }

  void read_into(std::string& text) {
    std::array<char, 65536> chunk{};
    const ssize_t got = read(reader(), chunk.data(), chunk.size());
    if (got > 0) {
      text.append(chunk.data(), static_cast<std::size_t>(got));
    } else if (got == 0 || errno != EINTR) {
      close_reader();
    }
  }

  void write_from(std::string_view& text) {
    const ssize_t sent = text.empty() ? 0 : write(writer(), text.data(), text.size());
    if (sent > 0) text.remove_prefix(static_cast<std::size_t>(sent));
    if (text.empty()) close_writer();
  }

 private:
  static void close_end(int& end) {
    if (end >= 0) close(end);
    end = -1;
  }
  std::array<int, 2> ends_{-1, -1};
};

constexpr int exec_failed = 127;

ProcessResult never_started(std::string why) {
  return {.end = ProcessResult::End::not_started, .exit_code = exec_failed, .err = std::move(why)};
}

}  // namespace

ProcessResult run_process(const ProcessSpec& spec) {
  // We keep the reading end of `in` open, so a child that stops reading cannot raise SIGPIPE here.
  Pipe in;
  Pipe out;
  Pipe err;
  fcntl(in.writer(), F_SETFL, O_NONBLOCK);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, out.writer(), STDOUT_FILENO);
  if (!spec.interactive) {
    posix_spawn_file_actions_adddup2(&actions, in.reader(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, err.writer(), STDERR_FILENO);
  }
  const std::vector<std::string> environment = changed_environment(spec.environment);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, spec.arguments.at(0).c_str(), &actions, nullptr,
                                   exec_array(spec.arguments).data(), exec_array(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) return never_started(std::strerror(failure));
  out.close_writer();
  err.close_writer();

  ProcessResult result;
  std::string_view unsent = spec.input;
  const auto deadline = std::chrono::steady_clock::now() + spec.time_limit;
  int status = 0;
  bool ended = false;
  while (std::chrono::steady_clock::now() < deadline) {
    ended = ended || waitpid(child, &status, WNOHANG) == child;
    std::array<pollfd, 3> streams{{{out.reader(), POLLIN, 0}, {err.reader(), POLLIN, 0}, {in.writer(), POLLOUT, 0}}};
    const bool silent = out.reader() < 0 && err.reader() < 0;
    poll(streams.data(), streams.size(), ended ? 0 : silent ? 1 : 20);
    if (streams[0].revents != 0) out.read_into(result.out);
    if (streams[1].revents != 0) err.read_into(result.err);
    if (streams[2].revents != 0) in.write_from(unsent);
    // Not end of file: a browser that a login plugin opened may keep the pipes for hours.
    if (ended && streams[0].revents == 0 && streams[1].revents == 0) break;
  }
  if (!ended) {
    kill(child, SIGKILL);
    // A process stuck in a failed driver ignores even SIGKILL.
    for (int tries = 0; tries < 100 && waitpid(child, &status, WNOHANG) != child; ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    result.end = ProcessResult::End::timed_out;
  }
  result.exit_code = ended ? exit_code_of(status) : 128 + SIGKILL;
  // POSIX lets posix_spawn tell of a failed exec by this code alone, and under qemu it does.
  if (result.exit_code == exec_failed && result.out.empty() && result.err.empty()) {
    return never_started("a program is missing or is not executable");
  }
  return result;
}

std::vector<std::string> changed_environment(const EnvironmentChanges& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!changes.contains(std::string(text.substr(0, text.find('='))))) entries.emplace_back(text);
  }
  for (const auto& [name, value] : changes) {
    if (value) entries.push_back(name + "=" + *value);
  }
  return entries;
}

std::vector<char*> exec_array(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

int exit_code_of(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

}  // namespace gpupool
