#include "web/files.hpp"

#include <set>

#include "base/text.hpp"
#include "web_files.hpp"

namespace gpupool::web {
namespace {

std::string data_file(std::string_view name) { return std::string(embedded::web_files().at(name)); }

// The linter keeps the modules to what this knows: `import {a, b} from './c.js';` on one line, and `export` before a
// declaration.
void append_module(std::string& script, const std::string& name, std::set<std::string>& included) {
  if (!included.insert(name).second) return;
  constexpr std::string_view exported = "export ";
  std::string own;
  for (const std::string& line : split(data_file(name), '\n')) {
    if (line.starts_with("import ")) {
      const std::size_t start = line.rfind('/') + 1;
      append_module(script, line.substr(start, line.rfind('\'') - start), included);
    } else {
      own.append(line, line.starts_with(exported) ? exported.size() : 0) += '\n';
    }
  }
  script += own;
}

}  // namespace

std::string script_from(std::string_view entry) {
  std::string script;
  std::set<std::string> included;
  append_module(script, std::string(entry), included);
  return script;
}

std::string styles_with(std::initializer_list<std::string_view> more) {
  std::string styles;
  for (const std::string_view name : {"theme.css", "parts.css", "frame.css", "map.css", "screens.css"})
    styles += data_file(name);
  for (const std::string_view name : more) styles += data_file(name);
  return styles;
}

std::vector<File> live_page_files() {
  return {{"/", "text/html; charset=utf-8", data_file("index.html")},
          {"/page.js", "text/javascript; charset=utf-8", script_from("live.js")},
          {"/page.css", "text/css; charset=utf-8", styles_with({"costs.css"})},
          {"/icon.svg", "image/svg+xml", data_file("icon.svg")}};
}

}  // namespace gpupool::web
