#include "web/map_file.hpp"

#include <nlohmann/json.hpp>

#include "report/fleet.hpp"
#include "report/html.hpp"
#include "report/problems.hpp"
#include "web/files.hpp"

namespace gpupool::web {
namespace {

// No entity is decoded inside a script element, and "</script" or "<!--" in a name would change where it ends.
report::Markup document_element(const char* id, const std::string& json) {
  std::string safe;
  safe.reserve(json.size());
  for (const char c : json) {
    if (c == '<') {
      safe += "\\u003c";
    } else {
      safe += c;
    }
  }
  return report::html("<script type=\"application/json\" id=\"{}\">{}</script>\n", id, report::Markup{safe});
}

}  // namespace

std::string map_file(const FleetMap& map, const Problems& problems, const report::Page& tables) {
  using report::Markup;
  return report::html(
             "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
             "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; "
             "script-src 'unsafe-inline'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'\">\n"
             "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
             "<title>gpupool usage</title>\n<style>\n{}</style></head>\n"
             "<body><div id=\"app\"></div>\n<section class=\"panel tables\">{}</section>\n"
             "{}{}<script type=\"module\">\n{}</script></body></html>\n",
             Markup{styles_with({"tables.css"})}, report::parts_html(tables),
             document_element("fleet-document", report::fleet_text(map)),
             document_element("problems-document", doc::inline_text(report::problems_json(problems))),
             Markup{script_from("file.js")})
      .source;
}

}  // namespace gpupool::web
