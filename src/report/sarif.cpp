#include "report/sarif.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "base/version.hpp"
#include "report/findings.hpp"

namespace gpupool::report {
namespace {

// In a SARIF message, "[text](target)" is a link, and braces make a placeholder.
std::string sarif_text(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '(' && escaped.ends_with(']')) escaped += ' ';
    escaped.append(c == '{' || c == '}' ? 2 : 1, c);
  }
  return escaped;
}

class SarifRun {
 public:
  SarifRun(const Review& review, const Edits& edits, const std::function<std::string(const std::string&)>& uri_of)
      : review_(review), edits_(edits), uri_of_(uri_of) {}

  void add(const Finding& finding, Standing standing) {
    const bool is_new = standing == Standing::introduced;
    const bool objects = is_new && std::ranges::count(review_.objections, short_name(finding)) > 0;
    has_error_ = has_error_ || objects;
    const Severity level = objects  ? Severity::error
                           : is_new ? std::min(finding.severity, Severity::warning)
                                    : Severity::note;
    const std::string words = finding.message + (finding.message.ends_with('.') ? " " : ". ") + finding.remedy;
    Json result{{"ruleId", finding.code},
                {"ruleIndex", rule_index(finding.code)},
                {"level", severity_word(level)},
                {"message", {{"text", sarif_text(trim(words))}}}};
    const Location shown = place_in_change(edits_, finding.where, is_new && level != Severity::note);
    if (!uri_of_(shown.file).empty()) result["locations"] = Json::array({location_json(shown)});
    if (shown != finding.where && !uri_of_(finding.where.file).empty())
      result["relatedLocations"] = Json::array({location_json(finding.where)});
    if (review_.base != nullptr) result["baselineState"] = standing == Standing::existing ? "unchanged" : "new";
    if (standing == Standing::waived)
      result["suppressions"] = Json::array({{{"kind", "external"}, {"justification", "--waive"}}});
    if (!finding.subject.empty()) result["properties"] = {{"subject", finding.subject}};
    results_.push_back(std::move(result));
  }

  // The gate can fail for what no finding says, such as one more pod without a node.
  void add_other_objections() {
    if (has_error_ || review_.objections.empty()) return;
    add({.code = "gate",
         .severity = Severity::error,
         .message = "The gate fails: " + abridged(review_.objections) + "."},
        Standing::introduced);
    results_.back()["level"] = "error";
  }

  [[nodiscard]] Json json(const Plan& plan) const {
    Json rules = Json::array();
    for (const std::string& code : codes_) {
      std::string words = code;
      std::ranges::replace(words, '-', ' ');
      rules.push_back({{"id", code}, {"shortDescription", {{"text", "GPU plan: " + words}}}});
    }
    return {{"tool", {{"driver", {{"name", "gpupool"}, {"version", program_version()}, {"rules", rules}}}}},
            {"results", results_},
            {"properties", {{"verdict", to_string(plan.verdict)}, {"passes", review_.objections.empty()}}}};
  }

 private:
  std::ptrdiff_t rule_index(const std::string& code) {
    if (std::ranges::count(codes_, code) == 0) codes_.push_back(code);
    return std::ranges::find(codes_, code) - codes_.begin();
  }

  [[nodiscard]] Json location_json(const Location& where) const {
    return {
        {"physicalLocation",
         {{"artifactLocation", {{"uri", uri_of_(where.file)}}}, {"region", {{"startLine", std::max(where.line, 1)}}}}}};
  }

  const Review& review_;
  const Edits& edits_;
  const std::function<std::string(const std::string&)>& uri_of_;
  std::vector<std::string> codes_;
  Json results_ = Json::array();
  bool has_error_ = false;
};

}  // namespace

Json plan_sarif(const Plan& plan, const Review& review, const Edits& edits,
                const std::function<std::string(const std::string&)>& uri_of) {
  SarifRun run(review, edits, uri_of);
  for (std::size_t i = 0; i < plan.findings.size(); ++i) run.add(plan.findings[i], review.standings[i]);
  run.add_other_objections();
  return {{"$schema", "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"},
          {"version", "2.1.0"},
          {"runs", Json::array({run.json(plan)})}};
}

}  // namespace gpupool::report
