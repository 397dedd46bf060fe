#include "cli/completion.hpp"

#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"

namespace gpupool::cli {
namespace {

int print_completion_script(const Arguments& arguments) {
  const std::string shell = join(arguments.operands, " ");
  const std::map<std::string, decltype(&bash_completion)> scripts{
      {"bash", bash_completion}, {"zsh", zsh_completion}, {"fish", fish_completion}};
  if (!scripts.contains(shell)) {
    throw bad_input({}, shell.empty() ? "no shell was named" : "there is no completion for '" + shell + "'",
                    std::string(trim(suggestion(shell, {"bash", "zsh", "fish"}) + " Name bash, zsh or fish.")));
  }
  print(scripts.at(shell)(all_commands()));
  return 0;
}

}  // namespace

Command completion_command() {
  return {.name = "completion",
          .summary = "Print a script that completes commands and flags in a shell",
          .description =
              "The packages install these already. 'kubectl gpupool' is completed by kubectl's own "
              "completion, when kubectl_complete-gpupool is on the PATH.",
          .examples = {"completion bash > ~/.local/share/bash-completion/completions/gpupool",
                       "completion zsh > \"${fpath[1]}/_gpupool\"",
                       "completion fish > ~/.config/fish/completions/gpupool.fish"},
          .operands = "bash|zsh|fish",
          .run = print_completion_script};
}

}  // namespace gpupool::cli
