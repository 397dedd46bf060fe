#include "cli/gate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/cluster.hpp"
#include "cli/console.hpp"
#include "cli/what_if.hpp"
#include "http/url.hpp"
#include "report/sarif.hpp"

namespace gpupool::cli {
namespace {

Waiver parse_waiver(const std::string& text) {
  const std::size_t colon = text.find(':');
  Waiver waiver{.code = text.substr(0, colon), .subject = colon == std::string::npos ? "" : text.substr(colon + 1)};
  const bool is_code =
      !waiver.code.empty() && waiver.code.find_first_not_of("abcdefghijklmnopqrstuvwxyz-") == std::string::npos;
  if (is_code && (colon == std::string::npos || contains(waiver.subject, "/"))) return waiver;
  throw bad_input({}, fmt::format("--waive: '{}' is not a finding's code", text),
                  "Give CODE or CODE:NAMESPACE/NAME, such as not-modelled:ml/train.");
}

// Without regard to the order of keys, or to how they are written.
std::set<std::string> edited_objects(const objects::Workloads& base, const objects::Workloads& change) {
  std::map<ObjectRef, doc::Value> before;
  for (const objects::InputObject& input : base.objects) before.emplace(input.ref, input.object.value);
  const auto content = [](doc::Value object) { return nlohmann::json(doc::to_json(object)); };
  std::set<std::string> edited;
  for (const objects::InputObject& input : change.objects) {
    const auto old = before.find(input.ref);
    if (old != before.end() && content(old->second) == content(input.object.value)) continue;
    edited.insert(input.ref.ns + "/" + input.ref.name);
    if (!input.flow) continue;
    for (const Demand& demand : change.demands) {
      if (demand.from_flow) edited.insert(subject_of(demand));
    }
  }
  return edited;
}

// A template that is the same has the same dry run. One that is not starts a rollout, whatever has changed in it.
void compare_templates(objects::Workloads& base, objects::Workloads& change) {
  std::map<std::pair<ObjectRef, std::string>, std::pair<const objects::PodTemplate*, Demand*>> before;
  objects::for_each_template(base, [&](const objects::PodTemplate& found, Demand& demand) {
    before[{demand.workload, demand.role}] = {&found, &demand};
  });
  const auto content = [](const objects::PodTemplate& found) {
    return std::pair(nlohmann::json(doc::to_json(found.metadata())), nlohmann::json(doc::to_json(found.spec())));
  };
  objects::for_each_template(change, [&](const objects::PodTemplate& found, Demand& demand) {
    const auto entry = before.find({demand.workload, demand.role});
    if (entry == before.end()) return;
    Demand& old = *entry->second.second;
    if (content(*entry->second.first) == content(found)) {
      old.dry_run = demand.dry_run;
      return;
    }
    // What shows in the cluster is compared with the cluster, which may have the change already.
    if (old.pod != demand.pod || old.pod_labels != demand.pod_labels) return;
    TemplateFacts facts = *demand.facts;
    facts.update.since_base = old.marks.digest != demand.marks.digest ? UpdatePolicy::SinceBase::digest_changed
                                                                      : UpdatePolicy::SinceBase::changed_unseen;
    demand.facts = Rare(std::move(facts));
  });
}

// Empty for standard input, a pipe and the demo, which have no line that a review could show.
std::string uri_of_file(const std::string& file) {
  if (std::error_code unseen; !std::filesystem::is_regular_file(file, unseen)) return {};
  const std::filesystem::path whole = std::filesystem::absolute(file).lexically_normal();
  const std::filesystem::path relative = whole.lexically_relative(std::filesystem::current_path());
  const bool is_inside = *relative.begin() != "..";
  std::vector<std::string> parts = split((is_inside ? relative : whole).string(), '/');
  for (std::string& part : parts) part = http::escape(part);
  return (is_inside ? "" : "file://") + join(parts, "/");
}

}  // namespace

Flags gate_flags() {
  return {{.name = "base",
           .help = "The workloads before this change; only what is new then fails",
           .value = "FILE",
           .repeatable = true},
          {.name = "waive",
           .help = "Let findings with this code pass, for all workloads or one",
           .value = "CODE[:NS/NAME]",
           .repeatable = true}};
}

std::vector<Waiver> waivers_of(const Arguments& arguments) {
  std::vector<Waiver> waivers;
  for (const std::string& list : arguments.all("waive")) {
    for (const std::string& text : split(list, ',')) waivers.push_back(parse_waiver(std::string(trim(text))));
  }
  return waivers;
}

std::optional<objects::Workloads> load_base(const Arguments& arguments) {
  if (!arguments.has("base")) return std::nullopt;
  if (takes_nodes_away(arguments)) {
    throw bad_input(
        {}, fmt::format("--base compares two sets of files, and {} asks about the cluster", what_if_flag(arguments)),
        "Give one of the two.");
  }
  if (std::ranges::count(arguments.all("base"), "-") > 0)
    throw bad_input({}, "--base cannot be standard input", "Put it in a file, or use <(COMMAND).");
  try {
    return objects::read_workloads({.paths = arguments.all("base"),
                                    .default_namespace = namespace_of(arguments),
                                    .kind_files = arguments.all("workload-kinds")});
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::bad_input) throw;
    remark(fmt::format("warning: every finding counts as new, since --base cannot be read: {}", error.what()));
    return std::nullopt;
  }
}

Baseline plan_base(objects::Workloads base, Snapshot cluster, Planned& change) {
  objects::look_up_references(base, cluster);
  compare_templates(base, change.workloads);
  objects::apply_surroundings(cluster, base);
  return {.plan = make_plan(cluster, {base.demands, base.unmodelled}, change.catalog, change.options),
          .edited = edited_objects(base, change.workloads)};
}

void print_sarif(const Plan& plan, const Review& review, const Edits& edits) {
  print(doc::json_text(report::plan_sarif(plan, review, edits, uri_of_file)));
}

void note_unused_waivers(const Review& review, const Plan& plan) {
  std::vector<std::string> known;
  for (const Finding& finding : plan.findings)
    known.insert(known.end(), {finding.code, to_string(Waiver{finding.code, finding.subject})});
  for (const Waiver& waiver : review.unused_waivers) {
    const std::string typed = to_string(waiver);
    remark(trim(fmt::format("note: --waive {} matches no finding. {}", typed, suggestion(typed, known))));
  }
}

}  // namespace gpupool::cli
