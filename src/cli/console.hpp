#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "cli/command.hpp"
#include "doc/json.hpp"
#include "report/page.hpp"

namespace gpupool::cli {

// Data, to standard output.
void print(std::string_view text);
// One line for the person, to standard error. Made printable.
void remark(std::string_view line);
// With its remedy. Returns the exit code.
int report_failure(const Error& error);
// Text from `report`, to standard error.
void print_remarks(std::string_view text);

// The format that -o names; for text, standard output's width and colour too.
[[nodiscard]] report::Screen screen_for(const Arguments& arguments);
// The same for standard error, which is always text.
[[nodiscard]] report::Screen remark_screen(const Arguments& arguments);

// -o with table, wide, json, yaml, `more` and every format of a page; --color and --no-headers.
[[nodiscard]] Flags output_flags(const std::vector<std::string>& more = {});
// Whether -o is json or yaml.
[[nodiscard]] bool wants_document(const Arguments& arguments);
void print_document(const Json& document, const Arguments& arguments);
void print_page(const report::Page& page, const Arguments& arguments);

}  // namespace gpupool::cli
