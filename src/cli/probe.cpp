#include "cli/probe.hpp"

#include "base/error.hpp"
#include "base/version.hpp"
#include "cli/console.hpp"
#include "model/names.hpp"

namespace gpupool::cli {

Flags probe_flags() {
  return {{.name = "manifest", .help = "Print the Kubernetes object that does this in a cluster, and run nothing"},
          {.name = "image",
           .help = "With --manifest: an image that holds gpupool",
           .value = "IMAGE",
           .fallback = "gpupool:" + std::string(program_version())},
          {.name = "gpu-resource-name",
           .help = "With --manifest: the resource of which each pod asks for one unit",
           .value = "NAME",
           .fallback = std::string(names::nvidia_gpu)},
          {.name = "gpu-runtime-class", .help = "With --manifest: the pods' RuntimeClass", .value = "NAME"},
          {.name = "node", .help = "With --manifest: the host name of the node to run on", .value = "NAME"},
          {.name = "namespace", .help = "With --manifest: the namespace", .value = "NAME", .letter = 'n'}};
}

bool wants_probe_manifest(const Arguments& arguments) {
  if (arguments.has("manifest")) return true;
  for (const Flag& flag : probe_flags()) {
    if (arguments.has(flag.name)) {
      throw bad_input({}, "--" + flag.name + " means something only with --manifest",
                      "Add --manifest, or leave it out to measure this machine.");
    }
  }
  return false;
}

local::ProbeOptions probe_options(const Arguments& arguments) {
  const std::string runtime_class = arguments.text("gpu-runtime-class");
  return {.image = arguments.text("image"),
          .resource = arguments.text("gpu-resource-name"),
          .ns = arguments.text("namespace"),
          .runtime_class = runtime_class == "none" ? "" : runtime_class,
          .node = arguments.text("node")};
}

void print_probe_manifest(const Json& object, const Arguments& arguments) {
  print(arguments.text("output") == "json" ? doc::json_text(object) : doc::yaml_text(object));
}

}  // namespace gpupool::cli
