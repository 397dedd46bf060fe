#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <new>

#include "base/error.hpp"
#include "cli/completion.hpp"
#include "cli/console.hpp"
#include "cli/parser.hpp"

namespace gpupool::cli {
namespace {

int run_command_line(const std::vector<std::string>& words) {
  const std::string program = words.at(0).ends_with("kubectl-gpupool") ? "kubectl gpupool" : "gpupool";
  const std::vector<Command> commands = all_commands();
  if (words.size() > 1 && words[1] == completion_request) {
    print(completions_for_kubectl(commands, {words.begin() + 2, words.end()}));
    return 0;
  }
  const Invocation invocation = parse_command_line(commands, program, {words.begin() + 1, words.end()}, screen_for({}));
  if (invocation.command != nullptr) return invocation.command->run(invocation.arguments);
  print(invocation.help);
  return 0;
}

void settle_what_we_inherited() {
  // A closed pipe must not end a deploy half-way. Unlike SIG_IGN, a handler is not inherited by the programs we start.
  std::signal(SIGPIPE, [](int) {});
  // Where this is ignored, the exit codes of the programs we start are thrown away.
  std::signal(SIGCHLD, SIG_DFL);
  // A closed standard stream would lend its number to the next file or socket, and our output would go there.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

}  // namespace
}  // namespace gpupool::cli

int main(int argc, char** argv) {
  using namespace gpupool;
  cli::settle_what_we_inherited();
  try {
    return cli::run_command_line({argv, argv + argc});
  } catch (const Error& error) {
    return cli::report_failure(error);
  } catch (const std::bad_alloc&) {
    return cli::report_failure({ErrorKind::environment, "out of memory", "Give it more memory, or a smaller input."});
  } catch (const std::exception& error) {
    return cli::report_failure({ErrorKind::failed, error.what(), "This is a fault in gpupool. Please report it."});
  }
}
