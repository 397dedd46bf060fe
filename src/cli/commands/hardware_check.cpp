#include <nlohmann/json.hpp>

#include "cli/console.hpp"
#include "cli/inputs.hpp"
#include "cli/one_host.hpp"
#include "cli/progress.hpp"
#include "local/platform.hpp"
#include "report/hardware.hpp"

namespace gpupool::cli {
namespace {

hardware::Examination examine_this_host(const Arguments& arguments) {
  const ProgressLine line([] { return "Checking this machine's GPUs, which takes a few minutes at most"; });
  return hardware::examine({.program = local::platform::own_program(),
                            .catalog = load_catalog(arguments),
                            .even_busy = arguments.has("even-busy"),
                            .time_limit = arguments.duration("timeout")});
}

int check_hardware(const Arguments& arguments) {
  require_linux();
  const hardware::Examination examination = examine_this_host(arguments);
  if (wants_document(arguments)) {
    print_document(report::examination_json(examination), arguments);
  } else {
    print_page(report::examination_page(examination), arguments);
  }
  using Verdict = hardware::Examination::Verdict;
  if (examination.verdict() == Verdict::passed) return 0;
  return static_cast<int>(examination.verdict() == Verdict::failed ? ErrorKind::refused : ErrorKind::environment);
}

}  // namespace

Command hardware_check_command() {
  const Flags own{
      {.name = "even-busy", .help = "Also run on GPUs that are in use, which takes memory and time from their work"},
      {.name = "timeout", .help = "How long it may take in all", .value = "TIME", .fallback = "270s"}};
  return {.name = "hardware-check",
          .summary = "Check gpupool against this machine's GPUs, and print a report to send us",
          .description =
              "Compares 'devices' with nvidia-smi, runs workers under both policies, runs 'load', and holds the MIG "
              "catalog against the driver. It changes no setting. Exits 1 if a check fails, and 3 if no work could be "
              "done on a GPU.",
          .examples = {"hardware-check", "hardware-check -o markdown > report.md"},
          .flags = own + output_flags() + catalog_flags(),
          .run = check_hardware};
}

}  // namespace gpupool::cli
