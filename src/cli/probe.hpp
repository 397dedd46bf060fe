#pragma once

#include "cli/command.hpp"
#include "doc/json.hpp"
#include "local/probe_manifests.hpp"

// What `devices` and `load` share: --manifest and the flags that shape it.
namespace gpupool::cli {

[[nodiscard]] Flags probe_flags();
// Throws bad input for a flag that means something only with --manifest and came without it.
[[nodiscard]] bool wants_probe_manifest(const Arguments& arguments);
[[nodiscard]] local::ProbeOptions probe_options(const Arguments& arguments);
// As YAML, unless -o is json.
void print_probe_manifest(const Json& object, const Arguments& arguments);

}  // namespace gpupool::cli
