#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"
#include "report/table.hpp"

namespace gpupool::cli {

inline constexpr std::string_view program_summary =
    "Shows who holds which GPU, says whether workloads will fit, and shares cards safely";

[[nodiscard]] std::string overview_help(const std::vector<Command>& commands, const std::string& program,
                                        const report::Screen& screen);
[[nodiscard]] std::string command_help(const Command& command, const std::string& program,
                                       const report::Screen& screen);

// "gpupool why [FLAGS] [KIND/]NAME".
[[nodiscard]] std::string synopsis_of(const Command& command, const std::string& program);
// "-o, --output FORMAT".
[[nodiscard]] std::string spelling_of(const Flag& flag);
// Its help, with its choices and its default.
[[nodiscard]] std::string meaning_of(const Flag& flag);

}  // namespace gpupool::cli
