#include "objects/kind_shapes.hpp"

#include "base/text.hpp"

namespace gpupool::objects {
namespace {

// Where a value can come from: a path in the objects of one kind.
struct Source {
  std::string kind;
  Path path;
};
using Sources = std::vector<Source>;
using SourcesByName = std::map<std::string, Sources>;  // "$" is where paths start

const KeptShape& template_shape() {
  static const KeptShape shape = [] {
    KeptShape pod;
    pod.under("metadata").keep({"labels.*", "annotations"});
    keep_pod_spec(pod.under("spec"));
    return pod;
  }();
  return shape;
}

// What is read of one field of a pod template.
KeptShape shape_of_field(const Path& field) {
  const KeptShape* shape = &template_shape();
  for (const std::string& step : field) {
    if (shape->child("**") != nullptr || entry_test_in(step) || parse_integer(step)) continue;
    shape = shape->child(step);
    if (shape == nullptr) return {};
  }
  return *shape;
}

// How steps call one another. Parameters and patches can hold secrets.
KeptShape workflow_shape() {
  KeptShape spec;
  const auto keep_free_text = [](KeptShape& holder, std::initializer_list<std::string_view> paths) {
    for (const std::string_view path : paths) holder.under(path).free_text = true;
  };
  KeptShape call;
  call.keep({"name", "template", "templateRef.*", "inline", "arguments.parameters.name", "withSequence.*",
             "dependencies", "depends", "onExit"});
  keep_free_text(call, {"arguments.parameters.value", "withItems", "withItems.*", "withParam", "when"});
  KeptShape step = call;
  step.under("hooks.*").include(call);
  KeptShape one;
  one.keep({"name", "daemon", "parallelism", "inputs.parameters.name", "resource.action", "plugin", "container",
            "script", "containerSet"});
  keep_free_text(one, {"inputs.parameters.value", "inputs.parameters.default", "podSpecPatch", "resource.manifest"});
  one.under("steps").include(step);
  one.under("dag.tasks").include(step);
  spec.keep({"entrypoint", "onExit", "parallelism", "arguments.parameters.name"});
  keep_free_text(spec, {"arguments.parameters.value", "podSpecPatch"});
  spec.under("hooks.*").include(call);
  for (const char* path : {"templates", "templates.steps.inline", "templates.dag.tasks.inline"})
    spec.under(path).include(one);
  return spec;
}

// Runs a row's rules over paths in place of values, and keeps every field that they touch.
class ShapeFinder {
 public:
  explicit ShapeFinder(std::map<std::string, KeptShape>& shapes) : shapes_(shapes) {}

  void add(const WorkloadKind& kind) {
    const Sources own{{kind_with_group(kind.kind, kind.group), {}}};
    SourcesByName names{{"$", own}, {"$object", own}};
    add_row_fields(kind, names);
    for (const ReferenceRule& rule : kind.references) add_reference(rule, names);
    add_names(kind.let, names);
    for (const UnmodelledRule& rule : kind.unmodelled) keep(rule.guard, rule.each ? at_each(*rule.each, names) : names);
    if (kind.workflow) start_at_steps(kind, names);
    for (const TemplateRule& rule : kind.templates) add_template(rule, kind.groups, names);
    // Nothing is made of a workflow that is in the cluster, but that it owns pods.
    if (kind.workflow) shapes_[own[0].kind] = {};
    keep_metadata(shapes_[own[0].kind]);
  }

 private:
  void keep(const Sources& sources, const KeptShape& below) {
    for (const Source& source : sources) shapes_[source.kind].at(source.path).include(below);
  }

  Sources keep(const Path& path, const SourcesByName& names) {
    const auto start = names.find(starts_with_name(path) ? path[0] : "$");
    Sources sources = start == names.end() ? Sources{} : start->second;
    for (auto step = path.begin() + (starts_with_name(path) ? 1 : 0); step != path.end(); ++step) {
      const auto test = entry_test_in(*step);
      for (Source& source : sources)
        source.path.push_back(test || *step == "*" || parse_integer(*step) ? KeptShape::entries : *step);
      if (!test) continue;
      keep(test->path, {{"$", sources}});
      if (test->text.starts_with('$')) keep(parse_path(test->text), names);
    }
    keep(sources, {});
    return sources;
  }

  void keep(const Condition& condition, const SourcesByName& names) {
    keep(condition.path, names);
    if (condition.text.starts_with('$')) keep(parse_path(condition.text), names);
    for (const Condition& operand : condition.operands) keep(operand, names);
  }

  Sources keep(const Expression& expression, const SourcesByName& names) {
    if (expression.form == Expression::Form::path) return keep(expression.path, names);
    keep(expression.condition, names);
    Sources sources;
    for (const Expression& operand : expression.operands)
      std::ranges::move(keep(operand, names), std::back_inserter(sources));
    if (expression.form == Expression::Form::gpus) keep(sources, {.children = {{.key = "*"}}});
    return sources;
  }

  SourcesByName at_each(const Path& each, SourcesByName names) {
    names["$"] = keep(each + Path{"*"}, names);
    return names;
  }

  void add_names(const std::vector<NamedValue>& named, SourcesByName& names) {
    for (const NamedValue& one : named) names["$" + one.name] = keep(one.value, names);
  }

  void add_row_fields(const WorkloadKind& kind, const SourcesByName& names) {
    if (kind.batch)
      shapes_[names.at("$")[0].kind].under("status").keep(
          {"conditions.type", "conditions.status", "jobDeploymentStatus"});
    for (const Path& path : kind.required) keep(path, names);
    keep(kind.suspended, names);
    keep(kind.dormant, names);
    if (kind.selector) keep(*kind.selector + Path{"**"}, names);
    if (kind.volume_templates) {
      KeptShape& object = shapes_[names.at("$")[0].kind];
      keep_volume_claim(object.at(*kind.volume_templates));
      object.under("spec.ordinals.start");
    }
    for (const UpdateRule& rule : kind.updates) {
      // The others are asked only of the input.
      if (!rule.is_rolling()) continue;
      keep(rule.guard, names);
      keep(rule.max_surge, names);
      keep(rule.max_unavailable, names);
    }
  }

  void add_reference(const ReferenceRule& rule, SourcesByName& names) {
    Sources targets;
    for (const std::string& kind : rule.kinds) targets.push_back({kind, {}});
    names["$candidate"] = targets;
    for (const Condition* condition : {&rule.guard, &rule.choose, &rule.harmless, &rule.replaces})
      keep(*condition, names);
    keep(rule.priority, names);
    for (const SourcesByName& from : {names, SourcesByName{{"$", targets}}}) {
      if (rule.name) keep(*rule.name, from);
      keep(rule.kind, from);
    }
    std::ranges::copy(targets, std::back_inserter(names["$" + rule.as]));
  }

  void start_at_steps(const WorkloadKind& kind, SourcesByName& names) {
    keep(names["$workflow"] = keep(*kind.workflow, names), workflow_shape());
    Sources steps;
    for (const char* path :
         {"$workflow.templates", "$workflow.templates.steps.inline", "$workflow.templates.dag.tasks.inline"})
      std::ranges::move(keep(parse_path(path), names), std::back_inserter(steps));
    names["$"] = names["$caller"] = steps;
  }

  void add_template(const TemplateRule& rule, const GroupRule& groups, SourcesByName names) {
    if (rule.at) names["$"] = keep(*rule.at, names);
    if (rule.each) names = at_each(*rule.each, names);
    add_names(rule.let, names);
    for (const Condition* condition : {&rule.guard, &rule.stopped, &rule.states_gpus}) keep(*condition, names);
    for (const Expression* value : {&rule.replicas, &rule.max_replicas, &rule.size, &rule.card}) keep(*value, names);
    for (const Expression* value : {&groups.exclusive_level, &groups.subgroup_level, &groups.subgroup_size,
                                    &groups.queue, &groups.min_pods, &groups.min_of_role})
      keep(*value, names);
    keep(groups.subgroups_skip_leader, names);
    for (const UnmodelledRule& doubt : rule.unmodelled) keep(doubt.guard, names);
    if (rule.name) keep(*rule.name, names);
    if (rule.parent) keep(keep(*rule.parent + Path{"metadata"}, names), shape_of_field({"metadata"}));
    for (const PodField& field : rule.pod) keep(keep(field.value, names), shape_of_field(field.target));
    for (const GpuField& field : rule.gpus) {
      keep(field.count, names);
      keep(field.resource, names);
    }
    if (rule.claims) {
      SourcesByName device = names;
      device["$"] = keep(rule.claims->each, names);
      for (const Expression* value : {&rule.claims->device_class, &rule.claims->count, &rule.claims->selectors})
        keep(*value, device);
    }
    if (rule.is_assembled()) return;
    keep(keep(rule.metadata, names), shape_of_field({"metadata"}));
    keep(keep(rule.spec, names), shape_of_field({"spec"}));
    for (const std::string& key : rule.containers)
      keep(keep(rule.spec + Path{key}, names), shape_of_field({"spec", "containers"}));
  }

  std::map<std::string, KeptShape>& shapes_;
};

}  // namespace

std::map<std::string, KeptShape> shapes_of_kinds(const WorkloadKinds& table) {
  std::map<std::string, KeptShape> shapes;
  ShapeFinder finder(shapes);
  for (const WorkloadKind& kind : table.kinds) finder.add(kind);
  for (const DefinitionKind& kind : table.definitions)
    shapes[kind_with_group(kind.kind, kind.group)].keep({"metadata.name", "metadata.namespace"});
  for (auto& entry : shapes) entry.second.settle();
  return shapes;
}

}  // namespace gpupool::objects
