#include "support/servers.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <stdexcept>
#include <thread>

#include "base/files.hpp"
#include "base/text.hpp"

namespace gpupool::test {

std::string test_tools_folder() {
  const auto setting = [](const char* name) { return environment_variable(name).value_or(""); };
  if (!setting("GPUPOOL_TEST_TOOLS").empty()) return setting("GPUPOOL_TEST_TOOLS");
  const std::string cache = setting("XDG_CACHE_HOME");
  return (cache.empty() ? setting("HOME") + "/.cache" : cache) + "/gpupool/test-tools";
}

bool under_ci() { return environment_variable("CI") == "true"; }

std::string find_program(const std::string& name) {
  for (const std::string& folder :
       split(test_tools_folder() + "/bin:" + environment_variable("PATH").value_or(""), ':')) {
    std::string path = folder + "/" + name;
    if (access(path.c_str(), X_OK) == 0) return path;
  }
  return {};
}

std::string missing_programs(const std::vector<std::string>& names) {
  std::vector<std::string> missing = names;
  std::erase_if(missing, [](const std::string& name) { return !find_program(name).empty(); });
  if (missing.empty()) return {};
  return fmt::format("Not installed: {}. 'make test' installs them; it needs micromamba, mamba or conda.",
                     join(missing, ", "));
}

int free_port() {
  // The socket stays bound and never listens. The kernel then gives the port to nobody who asks for any port, while
  // a server that sets SO_REUSEADDR, as all of ours do, can still take it.
  const int holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  const int on = 1;
  if (bind(holder, generic, size) != 0 || getsockname(holder, generic, &size) != 0 ||
      setsockopt(holder, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0) {
    throw std::runtime_error("no free port on loopback");
  }
  return ntohs(address.sin_port);
}

bool eventually(const std::function<bool()>& condition, Duration limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  for (Duration pause(5); !condition(); pause = std::min(pause * 3 / 2, Duration(200))) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

Server::Server(const std::vector<std::string>& arguments, std::string log_file, const EnvironmentChanges& environment)
    : log_file_(std::move(log_file)) {
  const std::vector<std::string> variables = changed_environment(environment);
  const std::vector<char*> argv = exec_array(arguments);
  const std::vector<char*> envp = exec_array(variables);
  write_file(log_file_, "");
  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ < 0) throw std::runtime_error("cannot start " + arguments.at(0));
  if (pid_ > 0) return;
  const int log = open(log_file_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent && dup2(log, STDOUT_FILENO) >= 0 &&
      dup2(log, STDERR_FILENO) >= 0) {
    execve(argv[0], argv.data(), envp.data());
  }
  _exit(127);
}

Server::~Server() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool Server::running() {
  if (pid_ != 0 && waitpid(pid_, nullptr, WNOHANG) == pid_) pid_ = 0;
  return pid_ != 0;
}

void Server::wait_until(const std::function<bool()>& ready, Duration limit) {
  if (eventually([&] { return !running() || ready(); }, limit) && running()) return;
  const std::string log = read_file(log_file_);
  throw std::runtime_error(fmt::format("a server {}; {} ends:\n{}", running() ? "was not ready in time" : "exited",
                                       log_file_, log.substr(log.size() - std::min<std::size_t>(log.size(), 3000))));
}

}  // namespace gpupool::test
