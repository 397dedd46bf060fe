#include "objects/kinds.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/text.hpp"
#include "objects_data.hpp"

namespace gpupool::objects {
namespace {

std::optional<Path> optional_path(doc::Value text) {
  return text ? std::optional(parse_path(text.view())) : std::nullopt;
}

Guard decode_guard(doc::Value rule) {
  return {.when = decode_condition(rule["when"]), .unless = decode_condition(rule["unless"])};
}

TemplateRule decode_template_rule(doc::Value rule) {
  expect_keys(rule, {"when", "unless", "each", "role", "name", "template", "podSpec", "containers", "parent", "helper",
                     "replicas", "maxReplicas", "size", "stopped"});
  const bool bare = static_cast<bool>(rule["podSpec"]);
  if (bare == static_cast<bool>(rule["template"])) {
    throw rule.error("must have one of template and podSpec",
                     "Give the path to the pod template: template: spec.template");
  }
  const Path place = parse_path(rule[bare ? "podSpec" : "template"].view());
  return {.guard = decode_guard(rule),
          .each = optional_path(rule["each"]),
          .role = rule["role"].text(),
          .name = optional_path(rule["name"]),
          .metadata = bare ? place : place + Path{"metadata"},
          .spec = bare ? place : place + Path{"spec"},
          .containers = rule["containers"].texts(),
          .parent = optional_path(rule["parent"]),
          .helper = rule["helper"].boolean(),
          .replicas = decode_count(rule["replicas"]),
          .max_replicas = decode_count(rule["maxReplicas"]),
          .size = decode_count(rule["size"]),
          .stopped = decode_condition(rule["stopped"])};
}

WorkloadKind decode_kind_row(doc::Value row) {
  expect_keys(row, {"kind", "group", "versions", "plural", "batch", "perNode", "suspended", "selector",
                    "volumeTemplates", "nameLabels", "updates", "templates", "unmodelled"});
  if (!row["kind"] || !row["group"] || row["templates"].items().empty()) {
    throw row.error("needs a kind, a group and templates",
                    "For example: {kind: Trainer, group: example.com, templates: [{template: spec.template}]}");
  }
  WorkloadKind kind{.kind = row["kind"].text(),
                    .group = row["group"].text(),
                    .versions = row["versions"] ? row["versions"].texts() : std::vector<std::string>{"v1"},
                    .plural = row["plural"].text(lower_case(row["kind"].view()) + "s"),
                    .batch = row["batch"].boolean(),
                    .per_node = row["perNode"].boolean(),
                    .suspended = decode_condition(row["suspended"]),
                    .selector = optional_path(row["selector"]),
                    .volume_templates = optional_path(row["volumeTemplates"]),
                    .name_labels = row["nameLabels"].texts()};
  for (const doc::Value rule : row["updates"].items()) {
    expect_keys(rule, {"when", "unless", "maxSurge", "maxUnavailable"});
    kind.updates.push_back({decode_guard(rule), decode_count(rule["maxSurge"]), decode_count(rule["maxUnavailable"])});
  }
  for (const doc::Value rule : row["templates"].items()) kind.templates.push_back(decode_template_rule(rule));
  for (const doc::Value rule : row["unmodelled"].items()) {
    expect_keys(rule, {"each", "when", "unless", "because"});
    kind.unmodelled.push_back({optional_path(rule["each"]), decode_guard(rule), rule["because"].text()});
  }
  return kind;
}

void add_kind_rows(WorkloadKinds& table, const doc::Stream& file) {
  const auto other = [](doc::Value document) { return document["kind"].view() != "WorkloadKinds"; };
  if (file.documents.empty() || std::ranges::any_of(file.documents, other)) {
    throw bad_input({file.name}, "is not a table of workload kinds",
                    "Start it with apiVersion: gpupool.dev/v1 and kind: WorkloadKinds.");
  }
  for (const doc::Value document : file.documents) {
    expect_our_version(document);
    expect_keys(document, {"apiVersion", "kind", "metadata", "kinds", "podless"});
    for (const doc::Value row : document["kinds"].items()) {
      WorkloadKind kind = decode_kind_row(row);
      std::erase_if(table.kinds, [&](const auto& old) { return old.kind == kind.kind && old.group == kind.group; });
      table.kinds.push_back(std::move(kind));
    }
    for (const doc::Value name : document["podless"].items()) table.podless.push_back(name.text());
  }
}

}  // namespace

bool applies(const Guard& guard, doc::Value scope) {
  return (!guard.when || holds(guard.when, scope)) && !holds(guard.unless, scope);
}

const WorkloadKinds& built_in_kinds() {
  static const WorkloadKinds table = [] {
    WorkloadKinds read;
    add_kind_rows(read, doc::parse(std::string(embedded::workload_kinds_yaml()), "workload-kinds.yaml"));
    return read;
  }();
  return table;
}

WorkloadKinds load_kinds(const std::vector<std::string>& files) {
  WorkloadKinds table = built_in_kinds();
  for (const std::string& file : files) add_kind_rows(table, doc::parse(read_file(file), file));
  return table;
}

std::string_view group_of(std::string_view api_version) {
  const auto slash = api_version.find('/');
  return slash == std::string_view::npos ? std::string_view() : api_version.substr(0, slash);
}

const WorkloadKind* find_kind(const WorkloadKinds& table, std::string_view api_version, std::string_view kind) {
  const auto found = std::ranges::find_if(
      table.kinds, [&](const WorkloadKind& row) { return row.kind == kind && row.group == group_of(api_version); });
  return found == table.kinds.end() ? nullptr : &*found;
}

bool is_podless(const WorkloadKinds& table, std::string_view api_version, std::string_view kind) {
  const std::string group(group_of(api_version));
  const std::string full_name = std::string(kind) + (group.empty() ? "" : "." + group);
  return std::ranges::any_of(table.podless,
                             [&](const std::string& name) { return name == group || name == full_name; });
}

}  // namespace gpupool::objects
