#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"

// The reference, made from the commands themselves so that it cannot drift from them.
namespace gpupool::cli {

[[nodiscard]] std::string manual_as_man_page(const std::vector<Command>& commands);
[[nodiscard]] std::string manual_as_markdown(const std::vector<Command>& commands);

}  // namespace gpupool::cli
