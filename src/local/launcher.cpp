#include "local/launcher.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "local/keeper.hpp"
#include "local/platform.hpp"

namespace gpupool::local {
namespace {

volatile std::sig_atomic_t orders_to_keeper = -1;
volatile std::sig_atomic_t worker_is_attached = 0;

// Passing a signal on from its handler works even while we are blocked on a full standard output.
void pass_signal_on(int signal, siginfo_t* origin, void* /*context*/) {
  const int saved_errno = errno;
  // The terminal has sent it to an attached worker too, which may well carry on, as an interpreter does.
  const bool from_keyboard = platform::was_sent_by_kernel(origin->si_code) && signal != SIGHUP;
  const bool ends_reader = signal == SIGPIPE;
  if (worker_is_attached == 0 || !(from_keyboard || ends_reader)) {
    const char order = static_cast<char>(ends_reader ? SIGTERM : signal);
    [[maybe_unused]] const auto sent = write(orders_to_keeper, &order, 1);
  }
  if (signal == SIGTSTP) raise(SIGSTOP);
  errno = saved_errno;
}

void forward_signals_to(const Descriptor& orders, bool attached) {
  fcntl(orders.number(), F_SETFL, O_NONBLOCK);
  orders_to_keeper = orders.number();
  worker_is_attached = attached ? 1 : 0;
  struct sigaction action {};
  action.sa_sigaction = pass_signal_on;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  for (const int signal : forwarded_signals()) sigaction(signal, &action, nullptr);
  sigaction(SIGPIPE, &action, nullptr);
}

// One output stream of one worker.
struct Tap {
  const Worker* worker;
  LaunchOptions::Stream stream;
  Descriptor pipe;
  std::string unfinished;

  void pass_on_lines(const LaunchOptions& options) {
    constexpr std::size_t longest_line = std::size_t{1} << 20;
    const std::string more = pipe.read_some();
    unfinished += more;
    while (const auto line = take_line(unfinished)) options.on_line(*worker, stream, *line);
    if (more.empty() ? !unfinished.empty() : unfinished.size() > longest_line) {
      options.on_line(*worker, stream, std::exchange(unfinished, {}));
    }
    if (more.empty()) pipe.close();
  }
};

class Launch {
 public:
  Launch(const std::vector<Worker>& workers, const LaunchOptions& options) : workers_(workers), options_(options) {
    std::vector<KeptWorker> kept;
    for (const Worker& worker : workers) {
      kept.push_back({worker.command, changed_environment(worker.environment)});
      if (options.attached) continue;
      kept.back().out = tap(worker, LaunchOptions::Stream::out);
      kept.back().err = tap(worker, LaunchOptions::Stream::err);
    }
    platform::adopt_orphans();  // in case it is the keeper that gets killed
    forward_signals_to(orders_.writer, options.attached);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    keeper_ = fork_process();
    if (keeper_ == 0) {
      orders_.writer.close();
      events_.reader.close();
      taps_.clear();
      keep_workers(std::move(kept), orders_.reader, events_.writer, options.grace);
    }
    sigprocmask(SIG_SETMASK, &before, nullptr);
    events_.writer.close();
  }
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;
  ~Launch() { end_keeper(); }

  int run() {
    while (events_.reader.is_open()) read_what_is_ready(-1);
    const int exit_code = end_keeper();
    while (read_what_is_ready(0)) {
    }
    for (Tap& each : taps_) {
      if (!each.unfinished.empty()) options_.on_line(*each.worker, each.stream, each.unfinished);
    }
    return exit_code;
  }

 private:
  Descriptor tap(const Worker& worker, LaunchOptions::Stream stream) {
    PipeEnds ends = make_pipe();
    taps_.push_back({&worker, stream, std::move(ends.reader)});
    return std::move(ends.writer);
  }

  int end_keeper() {
    if (keeper_ == 0) return 0;
    orders_to_keeper = -1;
    orders_.writer.close();
    int status = 0;
    waitpid(std::exchange(keeper_, 0), &status, 0);
    // After a keeper's orderly end nothing of the run is left, and any other child was ours before it.
    if (WIFSIGNALED(status) || exit_code_of(status) == static_cast<int>(ErrorKind::failed)) kill_descendants();
    return exit_code_of(status);
  }

  // Whether anything was.
  bool read_what_is_ready(int wait_ms) {
    std::vector<pollfd> waiting;
    waiting.reserve(taps_.size() + 1);
    for (const Tap& each : taps_) waiting.push_back({each.pipe.number(), POLLIN, 0});
    waiting.push_back({events_.reader.number(), POLLIN, 0});
    if (poll(waiting.data(), waiting.size(), wait_ms) == 0) return false;
    // Output first, so that a worker's last words come before the news of its failure.
    for (std::size_t i = 0; i < taps_.size(); ++i) {
      if (waiting[i].revents != 0) taps_[i].pass_on_lines(options_);
    }
    if (waiting.back().revents != 0) read_event();
    return true;
  }

  void read_event() {
    KeeperEvent event;
    if (read(events_.reader.number(), &event, sizeof event) != sizeof event) return events_.reader.close();
    const Worker& worker = workers_.at(event.worker);
    if (event.kind == KeeperEvent::Kind::not_started) options_.on_not_started(worker, std::strerror(event.value));
    if (event.kind == KeeperEvent::Kind::failed) options_.on_failure(worker, event.value);
    if (event.kind != KeeperEvent::Kind::started) return;
    processes_.push_back(event.value);
    if (processes_.size() == workers_.size()) options_.on_all_started(processes_);
  }

  const std::vector<Worker>& workers_;
  const LaunchOptions& options_;
  PipeEnds orders_ = make_pipe();  // we keep its reader too, so that a signal's handler can never raise SIGPIPE
  PipeEnds events_ = make_pipe();
  std::vector<Tap> taps_;
  std::vector<int> processes_;
  int keeper_ = 0;
};

}  // namespace

int launch(const std::vector<Worker>& workers, const LaunchOptions& options) { return Launch(workers, options).run(); }

ExecFailure replace_process(const std::vector<std::string>& command) {
  execvp(command.at(0).c_str(), exec_array(command).data());
  return {errno == ENOENT ? 127 : 126, std::strerror(errno)};
}

}  // namespace gpupool::local
