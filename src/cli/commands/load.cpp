#include "local/load.hpp"

#include <nlohmann/json.hpp>

#include "cli/console.hpp"
#include "cli/one_host.hpp"
#include "cli/probe.hpp"
#include "report/local.hpp"

namespace gpupool::cli {
namespace {

int measure_local_load(const Arguments& arguments) {
  if (arguments.operands.size() > 1) {
    throw bad_input({}, "'load' takes one name, and got '" + arguments.operands[1] + "' too", "See 'load --help'.");
  }
  const int copies = arguments.has("copies") ? static_cast<int>(arguments.integer("copies", 1, 128)) : 0;
  const int device = static_cast<int>(arguments.integer("device", 0, 1023));
  if (wants_probe_manifest(arguments)) {
    print_probe_manifest(local::load_job(probe_options(arguments), std::max(copies, 1)), arguments);
    return 0;
  }
  require_linux();
  const local::LoadResult result = local::measure_load(device, copies);
  if (wants_document(arguments)) {
    print_document(report::load_json(result), arguments);
  } else {
    print_page(report::load_page(result, arguments.operands.empty() ? "" : arguments.operands[0]), arguments);
  }
  return 0;
}

}  // namespace

Command load_command() {
  const Flags own{
      {.name = "copies", .help = "After the run alone, run this many at once and give the slowdown", .value = "N"},
      {.name = "device", .help = "Which of the visible devices to use", .value = "N", .fallback = "0"}};
  return {.name = "load",
          .summary = "Time a fixed amount of work on a GPU, alone or shared",
          .description =
              "Launches 1,024 blocks of 256 threads ten times, with 200,000 dependent multiply-adds a thread, "
              "and checks the results against the CPU. NAME labels the line that is printed.",
          .examples = {"load", "load --copies 4", "load --copies 4 --manifest | kubectl apply -f -"},
          .flags = own + output_flags() + probe_flags(),
          .operands = "[NAME]",
          .run = measure_local_load};
}

}  // namespace gpupool::cli
