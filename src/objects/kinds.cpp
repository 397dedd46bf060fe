#include "objects/kinds.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/files.hpp"
#include "base/text.hpp"
#include "objects_data.hpp"

namespace gpupool::objects {
namespace {

std::optional<Path> optional_path(doc::Value text) {
  return text ? std::optional(parse_path(text.view())) : std::nullopt;
}

std::optional<Expression> optional_expression(doc::Value expression) {
  return expression ? std::optional(decode_expression(expression)) : std::nullopt;
}

std::vector<NamedValue> decode_named_values(doc::Value map) {
  std::vector<NamedValue> values;
  for (const doc::Member& member : map.members())
    values.push_back({std::string(member.key), decode_expression(member.value)});
  return values;
}

std::vector<UnmodelledRule> decode_unmodelled_rules(doc::Value list) {
  const std::vector<std::string> affected{"count", "nodes", "placement", "nothing"};  // in the enum's order
  std::vector<UnmodelledRule> rules;
  for (const doc::Value rule : list.items()) {
    expect_keys(rule, {"each", "when", "unless", "because", "affects", "remedy"});
    const auto affects = std::ranges::find(affected, rule["affects"].text("count"));
    if (affects == affected.end())
      throw rule["affects"].error("is not known", "Give one of " + join(affected, ", ") + ".");
    rules.push_back({.each = optional_path(rule["each"]),
                     .guard = decode_guard(rule),
                     .because = rule["because"].text(),
                     .affects = static_cast<Unmodelled::Affects>(affects - affected.begin()),
                     .remedy = rule["remedy"].text()});
  }
  return rules;
}

void decode_pod_source(TemplateRule& decoded, doc::Value rule) {
  const bool bare = static_cast<bool>(rule["podSpec"]);
  const bool assembled = !rule["pod"].members().empty();
  if (std::ranges::count(std::array{bare, assembled, static_cast<bool>(rule["template"])}, true) != 1) {
    throw rule.error("must have one of template and podSpec, or else pod",
                     "Give the path to the pod template: template: spec.template");
  }
  if (rule["gpus"] && !assembled)
    throw rule["gpus"].error("goes only with pod", "Give the template as pod: {$: PATH}.");
  const Path place = parse_path(rule[bare ? "podSpec" : "template"].view());
  decoded.metadata = bare ? place : place + Path{"metadata"};
  decoded.spec = bare ? place : place + Path{"spec"};
  decoded.containers = rule["containers"].texts();
  for (const doc::Member& field : rule["pod"].members())
    decoded.pod.push_back({parse_path(field.key), decode_expression(field.value)});
  for (const doc::Value field : rule["gpus"].items()) {
    expect_keys(field, {"count", "resource", "request"});
    decoded.gpus.push_back(
        {decode_expression(field["count"]), decode_expression(field["resource"]), field["request"].boolean()});
  }
  if (const doc::Value claims = rule["claims"]) {
    expect_keys(claims, {"each", "deviceClass", "count", "selectors"});
    decoded.claims = {parse_path(claims["each"].view()), decode_expression(claims["deviceClass"]),
                      decode_expression(claims["count"]), decode_expression(claims["selectors"])};
  }
}

TemplateRule decode_template_rule(doc::Value rule) {
  expect_keys(rule, {"at",         "each",       "let",         "when", "unless",  "role",       "name",   "template",
                     "podSpec",    "containers", "pod",         "gpus", "claims",  "card",       "parent", "helper",
                     "statesGpus", "replicas",   "maxReplicas", "size", "stopped", "unmodelled", "server"});
  TemplateRule decoded{.at = optional_expression(rule["at"]),
                       .each = optional_path(rule["each"]),
                       .let = decode_named_values(rule["let"]),
                       .guard = decode_guard(rule),
                       .role = rule["role"].text(),
                       .name = optional_path(rule["name"]),
                       .card = decode_expression(rule["card"]),
                       .parent = optional_path(rule["parent"]),
                       .helper = rule["helper"].boolean(),
                       .states_gpus = decode_condition(rule["statesGpus"]),
                       .replicas = decode_expression(rule["replicas"]),
                       .max_replicas = decode_expression(rule["maxReplicas"]),
                       .size = decode_expression(rule["size"]),
                       .stopped = decode_condition(rule["stopped"]),
                       .unmodelled = decode_unmodelled_rules(rule["unmodelled"])};
  decode_pod_source(decoded, rule);
  if (const doc::Value server = rule["server"]) {
    expect_keys(server, {"engine", "model", "args", "flags", "spreads", "partial"});
    decoded.server = {decode_expression(server["engine"]), decode_expression(server["model"]),
                      decode_expression(server["args"]),   decode_named_values(server["flags"]),
                      decode_condition(server["spreads"]), decode_condition(server["partial"])};
  }
  return decoded;
}

ReferenceRule decode_reference_rule(doc::Value rule) {
  expect_keys(rule, {"as", "when", "unless", "kinds", "kind", "namespaces", "name", "choose", "priority", "harmless",
                     "replaces"});
  if (!rule["as"] || rule["kinds"].items().empty() || !rule["name"] == !rule["choose"]) {
    throw rule.error("needs as, kinds, and one of name and choose",
                     "For example: {as: runtime, kinds: [Runtime.example.com], name: spec.runtime}");
  }
  return {.as = rule["as"].text(),
          .guard = decode_guard(rule),
          .kinds = rule["kinds"].texts(),
          .kind = decode_expression(rule["kind"]),
          .namespaces = rule["namespaces"].texts(),
          .name = optional_path(rule["name"]),
          .choose = decode_condition(rule["choose"]),
          .priority = decode_expression(rule["priority"]),
          .harmless = decode_condition(rule["harmless"]),
          .replaces = decode_condition(rule["replaces"])};
}

KindPlace decode_kind_place(doc::Value row) {
  return {.kind = row["kind"].text(),
          .group = row["group"].text(),
          .versions = row["versions"] ? row["versions"].texts() : std::vector<std::string>{"v1"},
          .plural = row["plural"].text(lower_case(row["kind"].view()) + "s")};
}

UpdateRule decode_update_rule(doc::Value rule) {
  expect_keys(rule, {"when", "unless", "maxSurge", "maxUnavailable", "partition", "oldPods"});
  // In the enum's order.
  const std::vector<std::string> fates{"replaced", "blue-green", "stay", "fixed", "overlap", "take-turns"};
  const auto fate = std::ranges::find(fates, rule["oldPods"].text(fates.front()));
  if (fate == fates.end()) throw rule["oldPods"].error("is not known", "Use one of " + join(fates, ", ") + ".");
  return {decode_guard(rule), decode_expression(rule["maxSurge"]), decode_expression(rule["maxUnavailable"]),
          decode_expression(rule["partition"]), static_cast<UpdatePolicy::Pods>(fate - fates.begin())};
}

GroupRule decode_group_rule(doc::Value rule) {
  if (!rule) return {};
  expect_keys(rule, {"span", "label", "subgroupLabel", "acrossNamespaces", "exclusiveTopology", "subgroupTopology",
                     "subgroupSize", "subgroupsSkipLeader", "queue", "minPods", "minOfRole"});
  const std::vector<std::string> spans{"none", "replica", "workload"};  // in the enum's order
  const auto span = std::ranges::find(spans, rule["span"].text("replica"));
  if (span == spans.end()) throw rule["span"].error("is not known", "Give one of " + join(spans, ", ") + ".");
  if ((rule["exclusiveTopology"] && !rule["label"]) || (rule["subgroupTopology"] && !rule["subgroupLabel"]))
    throw rule.error("names a topology without its pod label", "Give label, or subgroupLabel for subgroups.");
  return {.span = static_cast<Grouping::Span>(span - spans.begin()),
          .label = rule["label"].text(),
          .subgroup_label = rule["subgroupLabel"].text(),
          .across_namespaces = rule["acrossNamespaces"].boolean(),
          .exclusive_level = decode_expression(rule["exclusiveTopology"]),
          .subgroup_level = decode_expression(rule["subgroupTopology"]),
          .subgroup_size = decode_expression(rule["subgroupSize"]),
          .subgroups_skip_leader = decode_condition(rule["subgroupsSkipLeader"]),
          .queue = decode_expression(rule["queue"]),
          .min_pods = decode_expression(rule["minPods"]),
          .min_of_role = decode_expression(rule["minOfRole"])};
}

WorkloadKind decode_kind_row(doc::Value row) {
  expect_keys(row, {"kind",       "group",     "versions", "plural",    "source",          "batch",      "perNode",
                    "requires",   "suspended", "dormant",  "selector",  "volumeTemplates", "nameLabels", "updates",
                    "references", "let",       "workflow", "templates", "groups",          "unmodelled"});
  if (!row["kind"] || !row["group"] || (row["templates"].items().empty() && row["unmodelled"].items().empty())) {
    throw row.error("needs a kind, a group and templates",
                    "For example: {kind: Trainer, group: example.com, templates: [{template: spec.template}]}");
  }
  WorkloadKind kind{decode_kind_place(row)};
  kind.batch = row["batch"].boolean();
  kind.per_node = row["perNode"].boolean();
  for (const doc::Value path : row["requires"].items()) kind.required.push_back(parse_path(path.view()));
  kind.suspended = decode_condition(row["suspended"]);
  kind.dormant = decode_condition(row["dormant"]);
  kind.selector = optional_path(row["selector"]);
  kind.volume_templates = optional_path(row["volumeTemplates"]);
  kind.name_labels = row["nameLabels"].texts();
  for (const doc::Value rule : row["updates"].items()) kind.updates.push_back(decode_update_rule(rule));
  for (const doc::Value rule : row["references"].items()) kind.references.push_back(decode_reference_rule(rule));
  kind.let = decode_named_values(row["let"]);
  kind.workflow = optional_expression(row["workflow"]);
  for (const doc::Value rule : row["templates"].items()) kind.templates.push_back(decode_template_rule(rule));
  kind.groups = decode_group_rule(row["groups"]);
  kind.unmodelled = decode_unmodelled_rules(row["unmodelled"]);
  return kind;
}

DefinitionKind decode_definition_row(doc::Value row) {
  expect_keys(row, {"kind", "group", "versions", "plural", "namespaced"});
  if (!row["kind"] || !row["group"])
    throw row.error("needs a kind and a group", "For example: {kind: Runtime, group: example.com}");
  return {decode_kind_place(row), row["namespaced"].boolean(true)};
}

template <class Row>
void add_or_replace(WorkloadKinds& table, std::vector<Row>& rows, Row row) {
  const auto same = [&](const KindPlace& old) { return old.kind == row.kind && old.group == row.group; };
  std::erase_if(table.kinds, same);
  std::erase_if(table.definitions, same);
  rows.push_back(std::move(row));
}

// A slip in a name would otherwise read as a field that the object does not have.
void check_names_are_bound(doc::Value value, const std::vector<std::string>& bound) {
  if (value.type() == doc::Value::Type::list) {
    for (const doc::Value item : value.items()) check_names_are_bound(item, bound);
  } else if (value.type() == doc::Value::Type::map) {
    for (const doc::Member& member : value.members()) {
      if (member.key != "value" && member.key != "because") check_names_are_bound(member.value, bound);
    }
  } else if (const std::string_view text = value.view(); text.starts_with('$')) {
    const std::string_view name = text.substr(1, text.find_first_of(".[=~") - 1);
    if (name.empty() || std::ranges::count(bound, name) > 0) return;
    throw value.error(fmt::format("names ${}, which no reference or let of this kind gives", name),
                      "The names here are " + join(bound, ", ") + ".");
  }
}

void check_row(const WorkloadKinds& table, doc::Value row) {
  std::vector<std::string> bound{"object", "candidate", "pod", "workflow", "caller", "patch"};
  std::vector<doc::Value> scopes = row["templates"].items();
  scopes.push_back(row);
  for (const doc::Value scope : scopes) {
    for (const doc::Member& named : scope["let"].members()) bound.emplace_back(named.key);
  }
  for (const doc::Value rule : row["references"].items()) {
    bound.push_back(rule["as"].text());
    for (const doc::Value name : rule["kinds"].items()) {
      const auto is_it = [&](const KindPlace& place) {
        return kind_with_group(place.kind, place.group) == name.view();
      };
      if (std::ranges::any_of(table.kinds, is_it) || std::ranges::any_of(table.definitions, is_it)) continue;
      throw name.error("is not in the table", "Write it as KIND.GROUP, and list it under definitions.");
    }
  }
  check_names_are_bound(row, bound);
}

void add_kind_rows(WorkloadKinds& table, const doc::Stream& file) {
  const auto other = [](doc::Value document) { return document["kind"].view() != "WorkloadKinds"; };
  if (file.documents.empty() || std::ranges::any_of(file.documents, other)) {
    throw bad_input({file.name}, "is not a table of workload kinds",
                    "Start it with apiVersion: gpupool.dev/v1 and kind: WorkloadKinds.");
  }
  for (const doc::Value document : file.documents) {
    expect_our_version(document);
    expect_keys(document,
                {"apiVersion", "kind", "metadata", "kinds", "definitions", "podless", "extras", "unrendered"});
    for (const doc::Value row : document["definitions"].items())
      add_or_replace(table, table.definitions, decode_definition_row(row));
    for (const doc::Value row : document["kinds"].items()) add_or_replace(table, table.kinds, decode_kind_row(row));
    for (const doc::Value name : document["podless"].items()) table.podless.push_back(name.text());
    for (const doc::Value ending : document["extras"].items()) table.extras.push_back(ending.text());
    for (const doc::Member& kind : document["unrendered"].members())
      table.unrendered.push_back({std::string(kind.key), kind.value.text()});
    for (const doc::Value row : document["kinds"].items()) check_row(table, row);
  }
}

}  // namespace

const WorkloadKinds& built_in_kinds() {
  static const WorkloadKinds table = [] {
    WorkloadKinds read;
    for (const std::string_view text : {embedded::kinds_core_yaml(), embedded::kinds_training_yaml(),
                                        embedded::kinds_serving_yaml(), embedded::kinds_podless_yaml()})
      add_kind_rows(read, doc::parse(std::string(text), "the built-in table of kinds"));
    return read;
  }();
  return table;
}

WorkloadKinds load_kinds(const std::vector<std::string>& files) {
  WorkloadKinds table = built_in_kinds();
  for (const std::string& file : files) add_kind_rows(table, doc::parse(read_file(file), file));
  return table;
}

std::string kind_with_group(std::string_view kind, std::string_view group) {
  return group.empty() ? std::string(kind) : fmt::format("{}.{}", kind, group);
}

const WorkloadKind* find_kind(const WorkloadKinds& table, std::string_view api_version, std::string_view kind) {
  const auto found = std::ranges::find_if(
      table.kinds, [&](const WorkloadKind& row) { return row.kind == kind && row.group == group_of(api_version); });
  return found == table.kinds.end() ? nullptr : &*found;
}

const DefinitionKind* find_definition_kind(const WorkloadKinds& table, std::string_view kind_and_group) {
  const auto found = std::ranges::find_if(table.definitions, [&](const DefinitionKind& row) {
    return kind_and_group.starts_with(row.kind) && kind_with_group(row.kind, row.group) == kind_and_group;
  });
  return found == table.definitions.end() ? nullptr : &*found;
}

bool is_podless(const WorkloadKinds& table, std::string_view api_version, std::string_view kind) {
  const std::string_view group = group_of(api_version);
  const std::string full_name = kind_with_group(kind, group);
  return find_definition_kind(table, full_name) != nullptr ||
         std::ranges::any_of(table.podless,
                             [&](const std::string& name) { return name == group || name == full_name; });
}

std::string listed_name(const WorkloadKinds& table, std::string_view group, std::string_view kind) {
  std::string full_name = kind_with_group(kind, group);
  const bool ambiguous = !namesake_group(group, kind).empty() || find_definition_kind(table, full_name) != nullptr;
  return ambiguous ? full_name : std::string(kind);
}

}  // namespace gpupool::objects
