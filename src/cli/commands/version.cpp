#include "base/version.hpp"

#include "cli/console.hpp"

namespace gpupool::cli {

Command version_command() {
  return {.name = "version", .summary = "Print the version", .examples = {"version"}, .run = [](const Arguments&) {
            print("gpupool " + std::string(program_version()) + "\n");
            return 0;
          }};
}

}  // namespace gpupool::cli
