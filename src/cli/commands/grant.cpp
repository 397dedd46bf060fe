#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/console.hpp"
#include "cli/one_host.hpp"
#include "local/grant_check.hpp"
#include "local/launcher.hpp"
#include "report/findings.hpp"
#include "report/local.hpp"

namespace gpupool::cli {
namespace {

local::Expectation grant_expectation(const Arguments& arguments) {
  local::Expectation expected = local::expectation_from_environment();
  if (arguments.has("gpus")) expected.devices = arguments.integer("gpus", 0, 1024);
  if (arguments.has("fallback")) {
    expected.fallback = arguments.text("fallback") == "none" ? Component::Fallback::none : Component::Fallback::cpu;
  }
  // "No fallback" says that a GPU is needed, even where nothing says how many.
  if (!expected.devices && expected.fallback == Component::Fallback::none) expected.devices = 1;
  return expected;
}

int check_own_grant(const Arguments& arguments) {
  require_linux();
  const local::Expectation expected = grant_expectation(arguments);
  const local::GrantCheck check = local::check_grant(expected, local::look_at_devices());
  const std::vector<std::string>& command = arguments.operands;
  // A wrapped command has standard output to itself.
  if (command.empty() && wants_document(arguments)) {
    print_document(report::grant_check_json(check), arguments);
  } else {
    if (command.empty()) print_page(report::grant_check_page(check), arguments);
    print_remarks(report::findings_text(check.findings, remark_screen(arguments)));
  }
  if (check.is_fatal()) {
    return static_cast<int>(check.verdict == local::GrantCheck::Verdict::unknown ? ErrorKind::environment
                                                                                 : ErrorKind::refused);
  }
  if (command.empty()) return 0;
  const local::ExecFailure failure = local::replace_process(command);
  remark(fmt::format("error: cannot start '{}': {}", command[0], failure.cause));
  return failure.exit_code;
}

}  // namespace

Command grant_command() {
  const Flags own{
      {.name = "gpus", .help = "How many GPUs were requested, in place of what the environment says", .value = "N"},
      {.name = "fallback",
       .help = "Whether the worker may go on with less, in place of what the environment says",
       .value = "TO",
       .choices = {"cpu", "none"}}};
  return {.name = "grant",
          .summary = "Check, from inside a worker or a pod, that it sees the GPUs it asked for",
          .description =
              "The request comes from GPUPOOL_GPU_GRANT_JSON or GPUPOOL_GPU_COUNT. A shortfall is a warning, "
              "unless the fallback is none: then it exits 1 and COMMAND does not start.",
          .examples = {"grant", "grant --gpus 2 --fallback none -- python serve.py"},
          .flags = own + output_flags(),
          .operands = "[-- COMMAND...]",
          .run = check_own_grant};
}

}  // namespace gpupool::cli
