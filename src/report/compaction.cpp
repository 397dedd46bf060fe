#include "report/compaction.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "report/cards.hpp"
#include "report/findings.hpp"
#include "report/plan.hpp"

namespace gpupool::report {
namespace {

Json footprint_json(const Footprint& footprint) {
  return {
      {"cards", footprint.cards}, {"nodes", footprint.nodes}, {"moves", footprint.moves}, {"recuts", footprint.recuts}};
}

std::string compaction_headline(const Compaction& compaction) {
  const Footprint& proposed = compaction.proposed;
  if (proposed == compaction.today) return "No move or recut was found that frees a card or a node.";
  const std::string freed =
      compaction.freed_nodes.empty() ? "" : fmt::format(" ({})", abridged(compaction.freed_nodes));
  return fmt::format("{} and {} would free {} and {}{}. Nothing was changed.", counted(proposed.moves, "pod move"),
                     counted(proposed.recuts, "recut"), counted(compaction.today.cards - proposed.cards, "card"),
                     counted(compaction.today.nodes - proposed.nodes, "node"), freed);
}

Table footprint_table(const Compaction& compaction) {
  Table table{.columns = {{"POOL"}, {"CARDS IN USE", true}, {"NODES IN USE", true}, {"MOVES", true}, {"RECUTS", true}}};
  for (const auto& [name, footprint] :
       {std::pair("today", compaction.today), std::pair("proposed", compaction.proposed),
        std::pair("repacked from nothing", compaction.from_nothing)}) {
    table.rows.push_back({name, std::to_string(footprint.cards), std::to_string(footprint.nodes),
                          std::to_string(footprint.moves), std::to_string(footprint.recuts)});
  }
  return table;
}

Table move_table(const Compaction& compaction) {
  Table table{.columns = {{"MOVE"}, {"FROM"}, {"TO"}}};
  for (const Displaced& move : compaction.moves) table.rows.push_back({move.ns + "/" + move.pod, move.from, move.to});
  return table;
}

}  // namespace

Json compaction_json(const Compaction& compaction) {
  Json document = new_document();
  document["cardsFreed"] = compaction.today.cards - compaction.proposed.cards;
  document["nodesFreed"] = compaction.today.nodes - compaction.proposed.nodes;
  document["today"] = footprint_json(compaction.today);
  document["proposed"] = footprint_json(compaction.proposed);
  document["fromNothing"] = footprint_json(compaction.from_nothing);
  document["exhaustive"] = compaction.exhaustive;
  document["moves"] = displaced_json(compaction.moves);
  document["layouts"] = layouts_json(compaction.layouts);
  document["freedNodes"] = compaction.freed_nodes;
  document["findings"] = findings_json(compaction.findings);
  return document;
}

std::string compaction_text(const Compaction& compaction, const MigCatalog& catalog, const Screen& screen) {
  std::vector<std::string> parts{wrapped(compaction_headline(compaction), 0, screen) + "\n",
                                 footprint_table(compaction).text(screen)};
  if (!compaction.moves.empty()) parts.push_back(move_table(compaction).text(screen));
  if (!compaction.layouts.empty()) parts.push_back(layouts_text(compaction.layouts, catalog, screen));
  if (!compaction.findings.empty()) parts.push_back(findings_text(compaction.findings, screen));
  return join(parts, "\n");
}

std::string compaction_markdown(const Compaction& compaction) {
  std::vector<std::string> parts{"### GPU pool compaction\n", markdown_text(compaction_headline(compaction)) + "\n",
                                 footprint_table(compaction).markdown()};
  if (!compaction.moves.empty()) parts.push_back(move_table(compaction).markdown());
  if (!compaction.layouts.empty()) parts.push_back(layouts_table(compaction.layouts).markdown());
  if (!compaction.findings.empty()) parts.push_back(findings_markdown(compaction.findings));
  return join(parts, "\n");
}

}  // namespace gpupool::report
