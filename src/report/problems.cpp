#include "report/problems.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "report/findings.hpp"
#include "report/usage.hpp"

namespace gpupool::report {
namespace {

std::string fleet_line(const Problems& problems) {
  const CardTally& cards = problems.cards;
  std::string line =
      fmt::format("{}, {}{}: {} held, {} free", counted(problems.nodes, "GPU node"),
                  cards.uncounted_nodes > 0 ? "at least " : "", counted(cards.total(), "card"), cards.held, cards.free);
  if (cards.sliced + cards.shared > 0) line += fmt::format(", {} sliced or shared", cards.sliced + cards.shared);
  if (cards.stranded > 0) line += fmt::format(", {} stranded", cards.stranded);
  if (cards.unknown > 0) line += fmt::format(", {} unknown", cards.unknown);
  return line + (problems.waiting_pods > 0 ? fmt::format("; {} waiting.", counted(problems.waiting_pods, "pod")) : ".");
}

// Those with one code share their advice.
void add_problem_group(Fields& fields, const std::vector<const Problem*>& group, const Screen& screen) {
  const Problem& first = *group.front();
  const std::size_t most = screen.wide ? group.size() : first.kind == Problem::Kind::wait ? 5 : 3;
  std::vector<std::string> rest;
  for (std::size_t i = 0; i < group.size(); ++i) {
    const Finding& finding = group[i]->finding;
    if (i >= most) {
      rest.push_back(finding.subject);
    } else {
      fields.items.push_back(
          {.label = {i == 0 ? finding.code : "", severity_tone(finding.severity)}, .text = finding.message});
    }
  }
  if (!rest.empty()) fields.items.push_back({.text = "Likewise " + abridged(rest, 3) + "; -o wide lists all."});
  if (!first.finding.remedy.empty()) fields.items.push_back({.text = first.finding.remedy});
  fields.label_width = std::max(fields.label_width, static_cast<int>(first.finding.code.size()) + 2);
}

}  // namespace

Json problems_json(const Problems& problems) {
  Json document = new_document();
  document["gpuNodes"] = problems.nodes;
  document["cards"] = card_tally_json(problems.cards);
  document["waitingPods"] = problems.waiting_pods;
  Json& list = document["problems"] = Json::array();
  for (const Problem& problem : problems.items) {
    Json entry{{"kind", to_string(problem.kind)}};
    entry.update(findings_json({problem.finding}).front());
    if (problem.since) entry["since"] = format_time(*problem.since);
    list.push_back(std::move(entry));
  }
  return document;
}

Page problems_page(const Problems& problems, const Screen& screen) {
  std::vector<std::vector<const Problem*>> groups;
  std::map<std::string_view, std::size_t> places;
  for (const Problem& problem : problems.items) {
    const auto [place, is_new] = places.try_emplace(problem.finding.code, groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(&problem);
  }
  Fields fields;
  for (const auto& group : groups) add_problem_group(fields, group, screen);
  Page page;
  page.add(Paragraph{.words = {fleet_line(problems)}});
  page.add(captioned("Problems", std::move(fields)));
  if (groups.empty()) page.add(Paragraph{.words = {{"Nothing needs attention.", Tone::good}}});
  return page;
}

std::string problems_csv(const Problems& problems) {
  Table table{.columns = {{"KIND"}, {"CODE"}, {"SEVERITY"}, {"SUBJECT"}, {"SINCE"}, {"MESSAGE"}}};
  for (const Problem& problem : problems.items) {
    const Finding& finding = problem.finding;
    table.rows.push_back({std::string(to_string(problem.kind)), finding.code, severity_word(finding.severity),
                          finding.subject, problem.since ? format_time(*problem.since) : "", finding.message});
  }
  return table.csv();
}

}  // namespace gpupool::report
