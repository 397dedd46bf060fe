#pragma once

#include "cli/command.hpp"

namespace gpupool::cli {

[[nodiscard]] Flags team_flags();
// Empty where a team is a namespace.
[[nodiscard]] std::string team_label(const Arguments& arguments);

}  // namespace gpupool::cli
