#include "objects/templates.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "model/names.hpp"
#include "objects/assembly.hpp"
#include "objects/core.hpp"
#include "objects/workflow.hpp"

namespace gpupool::objects {
namespace {

Scope with_names(Scope scope, const std::vector<NamedValue>& names) {
  for (const NamedValue& named : names) scope = scope.with(named.name, bind(named.value, scope));
  return scope;
}

bool add_template(std::vector<PodTemplate>& found, const TemplateRule& rule, const Scope& entry, std::string name) {
  Scope scope = with_names(entry, rule.let);
  if (!holds(rule.guard, scope)) return false;
  if (found.size() == most_templates) check_template_count(found.size() + 1, scope.here().where());
  if (rule.name) name = scope.get(*rule.name).text(name);
  doc::Stream assembled = rule.is_assembled() ? assemble_template(rule, scope) : doc::Stream{};
  found.push_back({.rule = &rule,
                   .role = rule.role + (rule.role.empty() || name.empty() ? "" : "/") + name,
                   .scope = std::move(scope),
                   .assembled = std::move(assembled)});
  return true;
}

void add_templates(std::vector<PodTemplate>& found, const TemplateRule& rule, const Scope& whole) {
  const Scope scope = rule.at ? whole.at(bind(*rule.at, whole)) : whole;
  if (!scope.here()) return;
  if (!rule.each) {
    add_template(found, rule, scope, {});
    return;
  }
  const doc::Value entries = scope.get(*rule.each);
  const std::optional<Path> home = scope.home_of(*rule.each);
  const auto add = [&](doc::Value entry, const std::string& key) {
    add_template(found, rule, scope.at({{entry}, home ? std::optional(*home + Path{key}) : std::nullopt}),
                 lower_case(key));
  };
  if (entries.type() == doc::Value::Type::map) {
    for (const doc::Member& entry : entries.members()) add(entry.value, std::string(entry.key));
  } else {
    int position = 0;
    for (const doc::Value entry : entries.items()) add(entry, std::to_string(position++));
  }
}

std::optional<PodWeight> weight_of_step(const PodTemplate& step) {
  const PodSpec pod = step.pod();
  const Resources requests = requests_of(pod);
  Labels own = decode_kept_annotations(step.metadata());
  for (const std::string_view key : names::gang_annotations) own.erase(std::string(key));
  const bool annotated = step.scope.object()["metadata"]["annotations"][names::gpu_memory] || !own.empty();
  PodWeight weight{.millicores = amount_of(requests, "cpu")};
  for (const auto& request : gpu_requests(pod)) weight.gpus = std::max(weight.gpus, request.second);
  if (weight.gpus == 0 && (annotated || !pod.device_claims.empty())) weight.gpus = 1;
  return requests.empty() && weight.gpus == 0 ? std::nullopt : std::optional(weight);
}

void add_workflow_steps(FoundTemplates& found, const TemplateRule& rule, const Scope& spec, const std::string& ns,
                        const Library& library) {
  std::vector<std::optional<std::size_t>> places;  // of each of the walk's pods among the templates
  std::map<std::string, int> namesakes;
  WorkflowPods walked = walk_workflow(spec, ns, library, [&](const Scope& step, const std::string& name) {
    const int count = ++namesakes[name];
    const bool added =
        add_template(found.templates, rule, step, count == 1 ? name : name + "/" + std::to_string(count));
    places.push_back(added ? std::optional(found.templates.size() - 1) : std::nullopt);
    return added ? weight_of_step(found.templates.back()) : std::nullopt;
  });
  if (walked.stages.empty()) walked.stages = {Stage{{0, 1}}};
  for (std::size_t pod = 0; pod < places.size(); ++pod) {
    if (!places[pod]) continue;
    for (Stage& stage : walked.stages) found.templates[*places[pod]].stages.push_back(stage[pod]);
  }
  found.doubts = std::move(walked.doubts);
  found.references.missing = std::move(walked.missing);
}

}  // namespace

void check_template_count(std::size_t count, const Location& where) {
  if (count <= most_templates) return;
  throw bad_input(where, "the input has more than the limit of " + std::to_string(most_templates) + " pod templates",
                  "Check that it is the right file, or split it.");
}

doc::Value PodTemplate::metadata() const {
  return rule->is_assembled() ? assembled.root()["metadata"] : scope.get(rule->metadata);
}

doc::Value PodTemplate::spec() const { return rule->is_assembled() ? assembled.root()["spec"] : scope.get(rule->spec); }

std::vector<doc::Value> PodTemplate::containers() const {
  std::vector<doc::Value> all = spec()["initContainers"].items();
  for (const std::string& key : rule->containers) {
    if (const doc::Value container = spec()[key]) all.push_back(container);
  }
  for (const doc::Value container : spec()["containers"].items()) all.push_back(container);
  return all;
}

PodSpec PodTemplate::pod() const {
  const doc::Value written = spec();
  PodSpec decoded = decode_pod_spec(written);
  const auto is_app = [](const Container& container) { return container.role == Container::Role::app; };
  for (const std::string& key : rule->containers) {
    if (const doc::Value container = written[key])
      decoded.containers.insert(std::ranges::find_if(decoded.containers, is_app), decode_container(container));
  }
  return decoded;
}

std::optional<Path> PodTemplate::home_of(const Path& field) const {
  if (rule->is_assembled()) return home_of_assembled_field(*rule, scope, assembled.root(), field);
  const std::optional<Path> home = scope.home_of(field.at(0) == "spec" ? rule->spec : rule->metadata);
  return home ? std::optional(*home + Path(field.begin() + 1, field.end())) : std::nullopt;
}

FoundTemplates find_templates(const WorkloadKind& kind, doc::Value object, const std::string& ns,
                              const Library& library) {
  FoundTemplates found{.references = follow_references(kind, object, ns, library)};
  const Scope scope = found.references.scope = with_names(found.references.scope, kind.let);
  if (!kind.workflow) {
    for (const TemplateRule& rule : kind.templates) add_templates(found.templates, rule, scope);
  } else if (found.references.missing.empty() && !kind.templates.empty()) {
    add_workflow_steps(found, kind.templates.front(), scope.at(bind(*kind.workflow, scope)), ns, library);
  }
  return found;
}

ObjectRef decode_reference(std::string_view kind, doc::Value object, std::string_view default_namespace) {
  const doc::Value metadata = object["metadata"];
  ObjectRef ref{.kind = std::string(kind),
                .ns = metadata["namespace"].text(),
                .name = metadata["name"].text(metadata["generateName"].view())};
  ref.group = namesake_group(api_group(object["apiVersion"].view()), kind);
  if (ref.ns.empty()) ref.ns = default_namespace;
  return ref;
}

Resources gpu_requests(const PodSpec& pod) {
  Resources requests = requests_of(pod);
  std::erase_if(requests, [](const auto& request) { return request.second == 0 || !is_gpu_resource(request.first); });
  return requests;
}

}  // namespace gpupool::objects
