#include <nlohmann/json.hpp>

#include "cli/console.hpp"
#include "cli/one_host.hpp"
#include "cli/probe.hpp"
#include "report/findings.hpp"
#include "report/local.hpp"

namespace gpupool::cli {
namespace {

int show_local_devices(const Arguments& arguments) {
  if (wants_probe_manifest(arguments)) {
    print_probe_manifest(local::devices_pod(probe_options(arguments)), arguments);
    return 0;
  }
  require_linux();
  const local::VisibleProperties visible = local::read_properties();
  if (wants_document(arguments)) {
    print_document(report::properties_json(visible), arguments);
  } else {
    print_page(report::properties_page(visible), arguments);
    print_remarks(report::findings_text(visible.findings, remark_screen(arguments)));
  }
  return 0;
}

}  // namespace

Command devices_command() {
  return {.name = "devices",
          .summary = "Show what each GPU that this process can see is made of",
          .description = "Asks the CUDA driver. In a pod it shows what one unit of a GPU resource holds.",
          .examples = {"devices", "devices --manifest --image registry.example.com/gpupool | kubectl apply -f -"},
          .flags = output_flags() + probe_flags(),
          .run = show_local_devices};
}

}  // namespace gpupool::cli
