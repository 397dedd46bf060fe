#include <csignal>
#include <new>

#include "base/error.hpp"
#include "cli/console.hpp"
#include "cli/parser.hpp"

namespace gpupool::cli {
namespace {

int run_command_line(const std::vector<std::string>& words) {
  const std::string program = words.at(0).ends_with("kubectl-gpupool") ? "kubectl gpupool" : "gpupool";
  const std::vector<Command> commands = all_commands();
  const Invocation invocation = parse_command_line(commands, program, {words.begin() + 1, words.end()});
  if (invocation.command != nullptr) return invocation.command->run(invocation.arguments);
  print(invocation.help);
  return 0;
}

int report_failure(const Error& error) {
  remark(std::string("error: ") + error.what());
  if (!error.remedy().empty()) remark(error.remedy());
  return static_cast<int>(error.kind());
}

}  // namespace
}  // namespace gpupool::cli

int main(int argc, char** argv) {
  using namespace gpupool;
  // A closed pipe must not end a deploy half-way. Unlike SIG_IGN, a handler is not inherited by the programs we start.
  std::signal(SIGPIPE, [](int) {});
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
