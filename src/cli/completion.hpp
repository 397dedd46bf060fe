#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"

namespace gpupool::cli {

[[nodiscard]] std::string bash_completion(const std::vector<Command>& commands);
[[nodiscard]] std::string zsh_completion(const std::vector<Command>& commands);
[[nodiscard]] std::string fish_completion(const std::vector<Command>& commands);

// kubectl completes a plugin by running kubectl_complete-NAME, which passes its words to us after this one.
inline constexpr std::string_view completion_request = "__complete";
// What may stand in the place of the last word, a line each, and then Cobra's ":N" directive.
[[nodiscard]] std::string completions_for_kubectl(const std::vector<Command>& commands, std::vector<std::string> words);

}  // namespace gpupool::cli
