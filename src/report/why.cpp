#include "report/why.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "report/findings.hpp"

namespace gpupool::report {
namespace {

Json remedy_json(const Remedy& step) {
  Json entry{{"action", to_string(step.action)}, {"message", step.text}};
  if (!step.object.name.empty())
    entry["object"] = {{"kind", step.object.kind}, {"namespace", step.object.ns}, {"name", step.object.name}};
  if (step.action == Remedy::Action::tolerate)
    entry["toleration"] = {{"key", step.taint.key}, {"value", step.taint.value}, {"effect", step.taint.effect}};
  if (!step.key.empty()) entry["key"] = step.key;
  if (!step.value.empty()) entry["value"] = step.value;
  if (!step.key.empty() && step.amount > 0) entry["amount"] = format_amount(step.key, step.amount);
  if (step.idle) entry["idleSeconds"] = whole_seconds(*step.idle);
  if (!step.command.empty()) entry["command"] = step.command;
  return entry;
}

Json why_fix_json(const Fix& fix) {
  Json entry{{"steps", Json::array()}, {"certain", fix.certain}, {"placements", Json::array()}};
  for (const Remedy& step : fix.steps) entry["steps"].push_back(remedy_json(step));
  for (const Placement& place : fix.placements)
    entry["placements"].push_back({{"node", place.node}, {"replicas", place.replicas}});
  return entry;
}

Json why_block_json(const Block& block) {
  Json entry{
      {"layer", to_string(block.layer)}, {"code", block.code}, {"message", block.message}, {"fixes", Json::array()}};
  for (const Fix& fix : block.fixes) entry["fixes"].push_back(why_fix_json(fix));
  if (block.fixes.empty() && !block.advice.empty()) entry["remedy"] = block.advice;
  return entry;
}

std::string fix_outcome(const Fix& fix, std::int64_t waiting) {
  std::vector<std::string> nodes;
  for (const Placement& place : fix.placements) nodes.push_back(place.node);
  const std::string who = waiting == 1          ? "it fits"
                          : fix.pods >= waiting ? fmt::format("all {} fit", waiting)
                                                : fmt::format("{} of the {} would fit", fix.pods, waiting);
  return fmt::format("Planned again: {} on {}{}.", who, abridged(nodes),
                     fix.certain ? "" : ", as far as it is modelled");
}

void add_block(std::vector<Field>& fields, const Block& block, bool is_first, std::int64_t waiting) {
  const std::string cause = is_first ? block.message : fmt::format("{}: {}", to_string(block.layer), block.message);
  fields.push_back({.label = is_first ? Span("Cause:", Tone::bad) : Span("Next:", Tone::caution),
                    .text = fmt::format("{} [{}]", cause, block.code)});
  if (block.fixes.empty() && !block.advice.empty()) fields.push_back({.label = "Try:", .text = block.advice});
  for (const Fix& fix : block.fixes) {
    const char* label = &fix == &block.fixes.front() ? "Fix:" : "Or:";
    for (const Remedy& step : fix.steps) {
      const bool opens = &step == &fix.steps.front();
      fields.push_back({.label = {opens ? label : "", Tone::good}, .text = (opens ? "" : "and ") + step.text});
      if (!step.command.empty()) fields.back().commands.push_back(step.command);
    }
    if (!fix.placements.empty()) fields.push_back({.text = fix_outcome(fix, waiting)});
  }
}

Words diagnosis_title(const Diagnosis& diagnosis) {
  const Span workload(to_string(diagnosis.workload), Tone::strong);
  if (diagnosis.blocks.empty()) return {workload, " " + diagnosis.state + "."};
  const bool lists_pods = diagnosis.workload.kind != "Pod" && !diagnosis.pods.empty();
  const std::string pods = lists_pods ? fmt::format(" ({})", abridged(diagnosis.pods, 2))
                           : diagnosis.pods.empty() && diagnosis.waiting > 0
                               ? fmt::format(" ({} not made)", counted(diagnosis.waiting, "pod"))
                               : "";
  return {workload, pods + " is blocked at: ", {std::string(to_string(diagnosis.blocks.front().layer)), Tone::bad}};
}

Section diagnosis_section(const Diagnosis& diagnosis, const Screen& screen) {
  Fields fields{.label_width = 7};
  for (const Block& block : diagnosis.blocks)
    add_block(fields.items, block, &block == &diagnosis.blocks.front(), diagnosis.waiting);
  for (const Finding& note : diagnosis.notes)
    fields.items.push_back(
        {.label = {"Note:", Tone::caution}, .text = fmt::format("{} [{}]", note.message, note.code)});
  // The scheduler's count of nodes adds nothing to a cause that has a fix.
  const bool worth_quoting =
      screen.wide || diagnosis.has_own_scheduler || diagnosis.blocks.empty() || diagnosis.blocks.front().fixes.empty();
  if (!diagnosis.reported.empty() && worth_quoting)
    fields.items.push_back({.label = {"Said:", Tone::faint}, .text = diagnosis.reported});
  Section section{.title = diagnosis_title(diagnosis)};
  section.add(std::move(fields));
  return section;
}

}  // namespace

Json why_json(const std::vector<Diagnosis>& diagnoses, const std::vector<Finding>& about_cluster) {
  Json document = new_document();
  document["workloads"] = Json::array();
  for (const Diagnosis& diagnosis : diagnoses) {
    const ObjectRef& ref = diagnosis.workload;
    Json entry{{"namespace", ref.ns},
               {"kind", ref.kind},
               {"name", ref.name},
               {"pods", diagnosis.pods},
               {"waitingPods", diagnosis.waiting},
               {"blocked", !diagnosis.blocks.empty()}};
    entry.update(
        diagnosis.blocks.empty()
            ? Json{{"layer", nullptr}, {"code", nullptr}, {"message", diagnosis.state}, {"fixes", Json::array()}}
            : why_block_json(diagnosis.blocks.front()));
    entry["next"] = Json::array();
    for (std::size_t i = 1; i < diagnosis.blocks.size(); ++i)
      entry["next"].push_back(why_block_json(diagnosis.blocks[i]));
    if (!diagnosis.reported.empty()) entry["reported"] = diagnosis.reported;
    entry["findings"] = findings_json(diagnosis.notes);
    document["workloads"].push_back(std::move(entry));
  }
  document["findings"] = findings_json(about_cluster);
  return document;
}

Page why_page(const std::vector<Diagnosis>& diagnoses, const Screen& screen,
              const std::vector<Finding>& about_cluster) {
  Page page;
  // The title of a workload that runs is all there is to say of it.
  for (const Diagnosis& diagnosis : diagnoses) page.parts.emplace_back(diagnosis_section(diagnosis, screen));
  if (diagnoses.empty()) page.add(Paragraph{.words = {"No GPU workload is waiting."}});
  page.add(Findings{about_cluster});
  return page;
}

}  // namespace gpupool::report
