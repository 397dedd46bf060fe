#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"
#include "doc/json.hpp"
#include "report/table.hpp"

namespace gpupool::cli {

// Data, to standard output.
void print(std::string_view text);
// One line for the person, to standard error. Made printable.
void remark(std::string_view line);
// Text from `report`, to standard error.
void print_remarks(std::string_view text);

// Standard output's width and colour, and whether -o is wide.
[[nodiscard]] report::Screen screen_for(const Arguments& arguments);
// The same for standard error.
[[nodiscard]] report::Screen remark_screen(const Arguments& arguments);

// -o with table, wide, json, yaml and `more`; --color and --no-headers.
[[nodiscard]] Flags output_flags(const std::vector<std::string>& more = {});
// Whether -o is json or yaml.
[[nodiscard]] bool wants_document(const Arguments& arguments);
void print_document(const Json& document, const Arguments& arguments);

}  // namespace gpupool::cli
