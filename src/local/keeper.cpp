#include "local/keeper.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <map>
#include <optional>
#include <thread>

#include "base/error.hpp"
#include "base/process.hpp"
#include "local/platform.hpp"

extern char** environ;

namespace gpupool::local {
namespace {

using Steady = std::chrono::steady_clock;

void send_event(const Descriptor& events, const KeeperEvent& event) {
  events.write_all({reinterpret_cast<const char*>(&event), sizeof event});
}

// Runs in the worker's own process. Returns only if the exec failed.
void become_worker(const KeptWorker& worker) {
  if (worker.out.is_open()) {
    // A group of its own, so that one worker's `kill 0` is not everyone's.
    setpgid(0, 0);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(worker.out.number(), STDOUT_FILENO);
    dup2(worker.err.number(), STDERR_FILENO);
  }
  for (const int signal : forwarded_signals()) std::signal(signal, SIG_DFL);
  std::signal(SIGPIPE, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  std::vector<char*> environment = exec_array(worker.environment);
  environ = environment.data();  // so that the worker's own PATH finds its program
  execvp(worker.command[0].c_str(), exec_array(worker.command).data());
}

class Keeper {
 public:
  Keeper(const Descriptor& orders, const Descriptor& events, Duration grace)
      : orders_(orders), events_(events), grace_(grace) {
    platform::adopt_orphans();
  }

  void start(std::size_t index, const KeptWorker& worker) {
    const int keeper = getpid();
    const pid_t child = exit_code_ == 0 ? fork() : -1;
    if (child == 0) {
      platform::die_with_parent(keeper);
      become_worker(worker);
      const int cause = errno;
      send_event(events_, {KeeperEvent::Kind::not_started, index, cause});
      _exit(cause == ENOENT ? 127 : 126);
    }
    if (child > 0) {
      running_[child] = index;
    } else if (exit_code_ == 0) {
      send_event(events_, {KeeperEvent::Kind::not_started, index, errno});
      exit_code_ = static_cast<int>(ErrorKind::environment);
    }
    send_event(events_, {KeeperEvent::Kind::started, index, std::max(child, 0)});
  }

  int watch() {
    // Out of the launcher's group, to outlive a kill that is aimed at all of it.
    setpgid(0, 0);
    while (collect_ended() && (!deadline_ || Steady::now() < *deadline_)) {
      // Nothing that a worker left behind may outlive the run either.
      if (!deadline_ && (exit_code_ != 0 || running_.empty())) stop_with(SIGTERM);
      pollfd waiting{orders_.number(), POLLIN, 0};
      if (poll(&waiting, 1, deadline_ ? 2 : 20) <= 0) continue;
      const std::string signals = orders_.read_some();
      if (signals.empty()) break;
      for (const char signal : signals) obey(signal);
    }
    if (exit_code_ == 0 && !running_.empty()) exit_code_ = 128 + SIGKILL;
    signal_all(SIGKILL);
    kill_descendants();
    return exit_code_;
  }

 private:
  // Whether any child is left.
  bool collect_ended() {
    int status = 0;
    pid_t child = 0;
    while ((child = waitpid(-1, &status, WNOHANG)) > 0) {
      const auto worker = running_.extract(child);
      if (worker.empty() || exit_code_ != 0) continue;
      exit_code_ = exit_code_of(status);
      if (exit_code_ != 0 && !deadline_) send_event(events_, {KeeperEvent::Kind::failed, worker.mapped(), exit_code_});
    }
    return child == 0;
  }

  void obey(int signal) {
    if (signal == SIGUSR1 || signal == SIGUSR2) {
      // To the workers alone: these would kill the helpers of a worker that handles them.
      for (const auto& worker : running_) kill(worker.first, signal);
    } else if (signal == SIGTSTP || signal == SIGCONT) {
      signal_all(signal);
    } else if (signal == SIGINT && std::exchange(interrupted_, true)) {
      deadline_ = Steady::now();
    } else {
      stop_with(signal);
    }
  }

  void stop_with(int signal) {
    signal_all(signal);
    if (!deadline_) deadline_ = Steady::now() + grace_;
  }

  void signal_all(int signal) const {
    std::vector<int> processes = platform::descendants_of(getpid());
    for (const auto& worker : running_) {
      if (std::ranges::count(processes, worker.first) == 0) processes.push_back(worker.first);
    }
    for (const int process : processes) kill(process, signal);
  }

  const Descriptor& orders_;
  const Descriptor& events_;
  Duration grace_;
  std::map<int, std::size_t> running_;          // the worker that each process is
  std::optional<Steady::time_point> deadline_;  // set once the run is stopping
  bool interrupted_ = false;
  int exit_code_ = 0;
};

}  // namespace

std::vector<int> forwarded_signals() {
  std::vector<int> signals{SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT};
  struct sigaction hangup {};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) signals.push_back(SIGHUP);  // not under nohup
  return signals;
}

void keep_workers(std::vector<KeptWorker> workers, const Descriptor& orders, const Descriptor& events, Duration grace) {
  try {
    Keeper keeper(orders, events, grace);
    for (std::size_t i = 0; i < workers.size(); ++i) keeper.start(i, workers[i]);
    workers.clear();
    _exit(keeper.watch());
  } catch (...) {
    _exit(static_cast<int>(ErrorKind::failed));  // never unwind into the launcher's frames
  }
}

void kill_descendants() {
  // Again and again, since a process can fork between the look and the kill. Not for ever: one that is stuck in a
  // failed driver ignores even SIGKILL.
  const auto deadline = Steady::now() + std::chrono::seconds(30);
  for (pid_t ended = 0; (ended = waitpid(-1, nullptr, WNOHANG)) >= 0 && Steady::now() < deadline;) {
    if (ended > 0) continue;
    for (const int process : platform::descendants_of(getpid())) kill(process, SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

}  // namespace gpupool::local
