#include "cli/console.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "report/format.hpp"

namespace gpupool::cli {
namespace {

report::Screen screen_of(int stream, const Arguments& arguments) {
  report::Screen screen{.colour = arguments.text("color") == "always",
                        .wide = arguments.text("output") == "wide",
                        .headers = !arguments.has("no-headers")};
  if (isatty(stream) == 0) return screen;
  const bool takes_colour =
      environment_variable("NO_COLOR").value_or("").empty() && environment_variable("TERM") != "dumb";
  screen.colour = screen.colour || (takes_colour && arguments.text("color") != "never");
  winsize size{};
  if (ioctl(stream, TIOCGWINSZ, &size) == 0) screen.width = size.ws_col;
  return screen;
}

}  // namespace

void print(std::string_view text) {
  if (text.empty() || (std::fwrite(text.data(), text.size(), 1, stdout) == 1 && std::fflush(stdout) == 0)) return;
  // A reader that has seen enough, such as `head`, is no failure, and the exit code must still give the answer.
  if (errno == EPIPE) return;
  throw Error(ErrorKind::failed, std::string("cannot write to standard output: ") + std::strerror(errno),
              "Check where the output goes, and its free space.");
}

int report_failure(const Error& error) {
  remark(std::string("error: ") + error.what());
  if (!error.remedy().empty()) remark(error.remedy());
  return static_cast<int>(error.kind());
}

void remark(std::string_view line) { print_remarks(printable(line) + "\n"); }

void print_remarks(std::string_view text) {
  if (!text.empty()) std::fwrite(text.data(), 1, text.size(), stderr);
}

report::Screen screen_for(const Arguments& arguments) {
  for (const report::Format& format : report::page_formats()) {
    if (format.name == arguments.text("output")) return {.format = std::string(format.name)};
  }
  return screen_of(STDOUT_FILENO, arguments);
}

report::Screen remark_screen(const Arguments& arguments) { return screen_of(STDERR_FILENO, arguments); }

Flags output_flags(const std::vector<std::string>& more) {
  std::vector<std::string> formats{"table", "wide", "json", "yaml"};
  formats.insert(formats.end(), more.begin(), more.end());
  for (const report::Format& format : report::page_formats()) {
    if (format.name != report::Screen{}.format) formats.emplace_back(format.name);  // that one is `table`
  }
  return {{.name = "output",
           .help = "Output format",
           .value = "FORMAT",
           .letter = 'o',
           .fallback = "table",
           .choices = formats},
          {.name = "color",
           .help = "When to use colour",
           .value = "WHEN",
           .fallback = "auto",
           .choices = {"auto", "always", "never"}},
          {.name = "no-headers", .help = "Leave out the titles of a table's columns"}};
}

bool wants_document(const Arguments& arguments) {
  return arguments.text("output") == "json" || arguments.text("output") == "yaml";
}

void print_document(const Json& document, const Arguments& arguments) {
  print(arguments.text("output") == "yaml" ? doc::yaml_text(document) : doc::json_text(document));
}

void print_page(const report::Page& page, const Arguments& arguments) {
  print(report::written(page, screen_for(arguments)));
}

}  // namespace gpupool::cli
