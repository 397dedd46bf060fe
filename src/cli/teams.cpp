#include "cli/teams.hpp"

#include <fmt/core.h>

#include "base/error.hpp"

namespace gpupool::cli {

Flags team_flags() {
  return {{.name = "team-label",
           .help = "The pod label that names a team on the map; without it, a team is a namespace",
           .value = "KEY"}};
}

std::string team_label(const Arguments& arguments) {
  std::string key = arguments.text("team-label");
  if (key.find_first_of("=,! ") == std::string::npos) return key;
  throw bad_input({}, fmt::format("--team-label: '{}' is not a label's key", key),
                  "Give the key alone, such as example.com/team.");
}

}  // namespace gpupool::cli
