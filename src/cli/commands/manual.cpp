#include "cli/manual.hpp"

#include "cli/console.hpp"

namespace gpupool::cli {

Command manual_command() {
  return {.name = "manual",
          .summary = "Print the reference: every command, exit code and variable",
          .examples = {"manual | man -l -", "manual -o markdown"},
          .flags = {{.name = "output",
                     .help = "Output format",
                     .value = "FORMAT",
                     .letter = 'o',
                     .fallback = "man",
                     .choices = {"man", "markdown"}}},
          .run = [](const Arguments& arguments) {
            print(arguments.text("output") == "man" ? manual_as_man_page(all_commands())
                                                    : manual_as_markdown(all_commands()));
            return 0;
          }};
}

}  // namespace gpupool::cli
