#include "report/findings.hpp"

#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>

namespace gpupool::report {
namespace {

std::string severity_name(Severity severity) {
  return severity == Severity::error ? "error" : severity == Severity::warning ? "warning" : "note";
}

Tone severity_tone(Severity severity) {
  return severity == Severity::error ? Tone::bad : severity == Severity::warning ? Tone::caution : Tone::faint;
}

}  // namespace

Json new_document() { return {{"schemaVersion", 1}}; }

Json findings_json(const std::vector<Finding>& findings) {
  Json list = Json::array();
  for (const Finding& finding : findings) {
    Json entry{{"code", finding.code}, {"severity", severity_name(finding.severity)}, {"message", finding.message}};
    if (!finding.remedy.empty()) entry["remedy"] = finding.remedy;
    if (!finding.subject.empty()) entry["subject"] = finding.subject;
    if (!finding.where.file.empty()) entry["file"] = finding.where.file;
    if (finding.where.line > 0) entry["line"] = finding.where.line;
    list.push_back(std::move(entry));
  }
  return list;
}

std::string findings_text(const std::vector<Finding>& findings, const Screen& screen) {
  constexpr int most_of_a_code = 8;
  constexpr int indent = 9;
  const std::string margin(indent, ' ');
  std::map<std::string, int> seen;
  std::string text;
  for (const Finding& finding : findings) {
    if (++seen[finding.code] > most_of_a_code && !screen.wide) continue;
    const std::string place = finding.where.file.empty() ? "" : to_string(finding.where) + ": ";
    text += toned(fmt::format("{:<9}", severity_name(finding.severity) + ":"), severity_tone(finding.severity), screen);
    text += wrapped(fmt::format("{}{} [{}]", place, finding.message, finding.code), indent, screen) + "\n";
    if (!finding.remedy.empty()) text += margin + wrapped(finding.remedy, indent, screen) + "\n";
  }
  for (const auto& [code, count] : seen) {
    if (count > most_of_a_code && !screen.wide) {
      text += fmt::format("{}… and {} more [{}]; -o wide shows all.\n", margin, count - most_of_a_code, code);
    }
  }
  return text;
}

Table findings_table(const std::vector<Finding>& findings) {
  Table table{.columns = {{"Severity"}, {"Code"}, {"Where"}, {"Finding"}, {"Remedy"}}};
  for (const Finding& finding : findings) {
    table.rows.push_back(
        {severity_name(finding.severity), finding.code, to_string(finding.where), finding.message, finding.remedy});
  }
  return table;
}

std::string findings_markdown(const std::vector<Finding>& findings) { return findings_table(findings).markdown(); }

}  // namespace gpupool::report
