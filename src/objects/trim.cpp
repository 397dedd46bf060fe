#include "objects/trim.hpp"

#include <algorithm>
#include <initializer_list>
#include <nlohmann/json.hpp>

#include "objects/core.hpp"

namespace gpupool::objects {
namespace {

// The keys to keep, as a tree. A list takes the shape of its items. "*" is any key, and "**" all that lies below.
struct KeptShape {
  std::string key;
  std::vector<KeptShape> children;

  KeptShape& at(const Path& path) {
    KeptShape* shape = this;
    for (const std::string& step : path) {
      const auto found = std::ranges::find(shape->children, step, &KeptShape::key);
      shape = found != shape->children.end() ? &*found : &shape->children.emplace_back(KeptShape{.key = step});
    }
    return *shape;
  }
  KeptShape& under(std::string_view path) { return at(parse_path(path)); }
  void keep(std::initializer_list<std::string_view> paths) {
    for (const std::string_view path : paths) under(path);
  }
  [[nodiscard]] const KeptShape* child(std::string_view name) const {
    const auto found = std::ranges::find(children, name, &KeptShape::key);
    return found == children.end() ? nullptr : &*found;
  }
};

Json cut_to(doc::Value value, const KeptShape& shape) {
  using Type = doc::Value::Type;
  if (shape.child("**") != nullptr || (value.type() != Type::map && value.type() != Type::list)) {
    return doc::to_json(value);
  }
  Json kept = value.type() == Type::list ? Json::array() : Json::object();
  if (kept.is_array()) {
    for (const doc::Value item : value.items()) kept.push_back(cut_to(item, shape));
    return kept;
  }
  for (const doc::Member& member : value.members()) {
    const KeptShape* inner = shape.child(member.key);
    if (inner == nullptr) inner = shape.child("*");
    if (inner != nullptr) {
      // The decoders read a label as it was written, even where YAML makes a number of it.
      const bool label = (shape.key == "labels" || shape.key == "nodeSelector") && member.value.type() < Type::list;
      kept[std::string(member.key)] = label ? Json(member.value.view()) : cut_to(member.value, *inner);
    } else if (shape.key == "annotations" && keeps_annotation(member.key)) {
      kept[std::string(member.key)] = member.value.view();
    }
  }
  return kept;
}

void keep_metadata(KeptShape& object) {
  object.under("metadata")
      .keep({"name", "namespace", "labels.*", "annotations", "ownerReferences.apiVersion", "ownerReferences.kind",
             "ownerReferences.name", "ownerReferences.controller"});
}

void keep_container(KeptShape& container) {
  container.keep({"name", "restartPolicy", "resources.requests.*", "resources.limits.*", "ports.hostPort",
                  "ports.containerPort", "ports.protocol", "ports.hostIP"});
}

void keep_pod_spec(KeptShape& spec) {
  spec.keep({"nodeName", "resources.requests.*", "resources.limits.*", "overhead.*", "nodeSelector.*",
             "tolerations.key", "tolerations.operator", "tolerations.value", "tolerations.effect",
             "topologySpreadConstraints.**", "hostNetwork", "volumes.persistentVolumeClaim.claimName",
             "resourceClaims.*", "schedulingGates.name", "schedulerName", "runtimeClassName", "priorityClassName",
             "activeDeadlineSeconds", "affinity.*.requiredDuringSchedulingIgnoredDuringExecution.**"});
  keep_container(spec.under("initContainers"));
  keep_container(spec.under("containers"));
}

KeptShape node_shape() {
  KeptShape node;
  node.keep({"metadata.name", "metadata.resourceVersion", "metadata.labels.*", "metadata.annotations",
             "spec.unschedulable", "spec.taints.key", "spec.taints.value", "spec.taints.effect", "status.capacity.*",
             "status.allocatable.*", "status.conditions.type", "status.conditions.status"});
  return node;
}

KeptShape pod_shape() {
  KeptShape pod;
  keep_metadata(pod);
  pod.keep({"metadata.creationTimestamp", "metadata.deletionTimestamp"});
  keep_pod_spec(pod.under("spec"));
  pod.under("status").keep({"phase", "reason", "nominatedNodeName", "conditions.type", "conditions.status",
                            "conditions.message", "resourceClaimStatuses.*",
                            "extendedResourceClaimStatus.resourceClaimName"});
  return pod;
}

void keep_count(KeptShape& scope, const Count& count) {
  scope.at(count.path);
  for (const Count& operand : count.operands) keep_count(scope, operand);
}

void keep_guard(KeptShape& scope, const Guard& guard) {
  for (const auto& condition : {guard.when, guard.unless}) {
    if (condition) scope.at(condition->path);
  }
}

void keep_template(KeptShape& scope, const TemplateRule& rule) {
  keep_guard(scope, rule.guard);
  if (rule.stopped) scope.at(rule.stopped->path);
  if (rule.name) scope.at(*rule.name);
  if (rule.parent) scope.at(*rule.parent).keep({"metadata.labels.*", "metadata.annotations"});
  scope.at(rule.metadata).keep({"labels.*", "annotations"});
  keep_pod_spec(scope.at(rule.spec));
  for (const std::string& key : rule.containers) keep_container(scope.at(rule.spec + Path{key}));
  for (const Count* count : {&rule.replicas, &rule.max_replicas, &rule.size}) keep_count(scope, *count);
}

KeptShape workload_shape(const WorkloadKind& kind, doc::Value object) {
  KeptShape shape;
  keep_metadata(shape);
  if (kind.batch) shape.under("status").keep({"conditions.type", "conditions.status", "jobDeploymentStatus"});
  if (kind.suspended) shape.at(kind.suspended->path);
  if (kind.selector) shape.at(*kind.selector).under("**");
  if (kind.volume_templates) shape.at(*kind.volume_templates).under("metadata.name");
  for (const UpdateRule& rule : kind.updates) {
    keep_guard(shape, rule.guard);
    keep_count(shape, rule.max_surge);
    keep_count(shape, rule.max_unavailable);
  }
  for (const TemplateRule& rule : kind.templates) {
    Path scope = rule.each.value_or(Path{});
    if (rule.each && follow(object, scope).type() == doc::Value::Type::map) scope.emplace_back("*");
    keep_template(shape.at(scope), rule);
  }
  return shape;
}

// Drops the items of `parent[key]` that `wanted` refuses, and the key if none is left.
template <class Wanted>
void keep_items(Json& parent, const char* key, const Wanted& wanted) {
  if (!parent.contains(key) || !parent[key].is_array()) return;
  std::erase_if(parent[key].get_ref<Json::array_t&>(),
                [&](const Json& item) { return !item.is_object() || !wanted(item); });
  if (parent[key].empty()) parent.erase(key);
}

// Writes the hints back as the image and arguments that give those same hints.
void restore_sizing_hints(Json& container, doc::Value original) {
  std::vector<std::string> hints;
  ContainerText text = decode_container_text(original);
  const auto env = std::exchange(text.env, {});
  add_sizing_hints(hints, text);
  for (const std::string& hint : hints) {
    const std::string value = hint.substr(hint.find('=') + 1);
    if (hint.starts_with("image=")) {
      container["image"] = value;
    } else {
      container["args"].push_back(hint.starts_with("command=") ? value : hint);
    }
  }
  hints.clear();
  add_sizing_hints(hints, {.env = env});
  for (const std::string& hint : hints) {
    container["env"].push_back({{"name", hint.substr(0, hint.find('='))}, {"value", hint.substr(hint.find('=') + 1)}});
  }
}

Json trimmed_pod(doc::Value pod) {
  static const KeptShape shape = pod_shape();
  const bool has_hints = !decode_pod(pod).sizing_hints.empty();
  Json kept = cut_to(pod, shape);
  Json& spec = kept["spec"];
  keep_items(spec, "volumes", [](const Json& volume) { return !volume.empty(); });
  const bool host_network = pod["spec"]["hostNetwork"].boolean();
  const std::vector<doc::Value> containers = pod["spec"]["containers"].items();
  for (std::size_t i = 0; i < containers.size(); ++i) {
    keep_items(spec["containers"][i], "ports",
               [&](const Json& port) { return host_network || port.contains("hostPort"); });
    if (has_hints) restore_sizing_hints(spec["containers"][i], containers[i]);
  }
  if (kept.contains("status")) {
    keep_items(kept["status"], "conditions", [](const Json& condition) {
      return condition.value("type", Json()) == "PodScheduled" && condition.value("status", Json()) != "True";
    });
  }
  return kept;
}

Json trimmed_node(doc::Value node) {
  static const KeptShape shape = node_shape();
  Json kept = cut_to(node, shape);
  if (kept.contains("status")) {
    keep_items(kept["status"], "conditions", [](const Json& one) { return one.value("type", Json()) == "Ready"; });
  }
  return kept;
}

}  // namespace

Json trim_object(const WorkloadKinds& table, std::string_view api_version, std::string_view kind, doc::Value object) {
  const bool core = group_of(api_version).empty();
  Json kept = {{"apiVersion", api_version}, {"kind", kind}};
  if (core && kind == "Node") {
    kept.update(trimmed_node(object));
  } else if (core && kind == "Pod") {
    kept.update(trimmed_pod(object));
  } else if (const WorkloadKind* row = find_kind(table, api_version, kind)) {
    kept.update(cut_to(object, workload_shape(*row, object)));
  } else {
    return nullptr;
  }
  if (kept.contains("metadata") && kept["metadata"].is_object() &&
      kept["metadata"].value("annotations", Json()).empty()) {
    kept["metadata"].erase("annotations");
  }
  return kept;
}

}  // namespace gpupool::objects
