#include "objects/kept_shape.hpp"

#include <algorithm>

#include "base/units.hpp"
#include "doc/json.hpp"
#include "objects/kept.hpp"

namespace gpupool::objects {
namespace {

bool is_harmless_text(std::string_view text) {
  constexpr std::size_t longest_quantity = 8;
  const bool is_tag = text.starts_with("{{") && text.find("}}") + 2 == text.size() &&
                      text.find_first_of("='\"") == std::string_view::npos;
  return is_tag || (text.size() <= longest_quantity && parse_quantity(text)) ||
         (text.starts_with("nvidia.com/") && is_gpu_resource(text));
}

}  // namespace

KeptShape& KeptShape::at(const Path& path) {
  KeptShape* shape = this;
  for (const std::string& step : path) {
    const auto found = std::ranges::find(shape->children, step, &KeptShape::key);
    shape = found != shape->children.end()
                ? &*found
                : &shape->children.emplace_back(KeptShape{.key = step,
                                                          .labels = step == "labels" || step == "nodeSelector",
                                                          .annotations = step == "annotations"});
  }
  return *shape;
}

void KeptShape::keep(std::initializer_list<std::string_view> paths) {
  for (const std::string_view path : paths) under(path);
}

void KeptShape::include(const KeptShape& other) {
  labels = labels || other.labels;
  annotations = annotations || other.annotations;
  free_text = free_text || other.free_text;
  for (const KeptShape& inner : other.children) at({inner.key}).include(inner);
}

void KeptShape::settle() {
  const auto each = std::ranges::find(children, entries, &KeptShape::key);
  for (const KeptShape& inner : children) {
    if (each != children.end() && inner.key != entries) each->at({inner.key}).include(inner);
  }
  for (KeptShape& inner : children) inner.settle();
}

const KeptShape* KeptShape::child(std::string_view name) const {
  const auto found = std::ranges::find(children, name, &KeptShape::key);
  return found == children.end() ? nullptr : &*found;
}

void append_key(std::string& out, std::string_view key) {
  if (out.back() != '{') out += ", ";
  doc::append_quoted(out, key);
  out += ": ";
}

void append_cut(std::string& out, doc::Value value, const KeptShape& shape) {
  using Type = doc::Value::Type;
  if (value.type() < Type::list || shape.child("**") != nullptr) {
    if (shape.free_text && value && !is_harmless_text(value.view())) return doc::append_quoted(out, "{{not saved}}");
    return doc::append_inline(out, value);
  }
  if (value.type() == Type::map) {
    append_cut_members(out += '{', value, shape);
    out += '}';
    return;
  }
  const KeptShape* each = shape.child(KeptShape::entries);
  out += '[';
  for (const doc::Value item : value.items()) {
    if (shape.keeps_item != nullptr && (item.type() != Type::map || !shape.keeps_item(item))) continue;
    if (out.back() != '[') out += ", ";
    append_cut(out, item, each != nullptr ? *each : shape);
  }
  out += ']';
}

void append_cut_members(std::string& out, doc::Value map, const KeptShape& shape) {
  const KeptShape* each = shape.child(KeptShape::entries);
  const KeptShape* any = each != nullptr ? each : shape.child("*");
  for (const doc::Member& member : map.members()) {
    const KeptShape* inner = shape.child(member.key);
    if (inner == nullptr) inner = any;
    if (inner == nullptr && !(shape.annotations && keeps_annotation(member.key))) continue;
    const std::size_t before = out.size();
    append_key(out, member.key);
    if (inner == nullptr || (shape.labels && member.value.type() < doc::Value::Type::list)) {
      doc::append_quoted(out, member.value.view());
      continue;
    }
    const std::size_t start = out.size();
    append_cut(out, member.value, *inner);
    const std::string_view written = std::string_view(out).substr(start);
    if ((inner->keeps_item != nullptr && written == "[]") ||
        (inner->dropped_if_empty && (written == "{}" || written == "[]" || written == "null")))
      out.resize(before);
  }
  if (shape.add_members != nullptr) shape.add_members(out, map);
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

void keep_volume_claim(KeptShape& claim) {
  claim.keep({"metadata.name", "metadata.annotations[volume.beta.kubernetes.io/storage-class]"});
  claim.under("spec").keep({"accessModes", "selector.**", "resources.requests.storage", "volumeName",
                            "storageClassName", "volumeMode", "volumeAttributesClassName"});
}

void keep_pod_spec(KeptShape& spec) {
  KeptShape& volumes = spec.under("volumes");
  volumes.keep({"name", "gcePersistentDisk.pdName", "gcePersistentDisk.readOnly", "awsElasticBlockStore.volumeID",
                "awsElasticBlockStore.readOnly", "iscsi.iqn", "iscsi.readOnly", "rbd.monitors", "rbd.image", "rbd.pool",
                "rbd.readOnly", "azureDisk.diskURI", "azureDisk.readOnly", "cinder.volumeID", "cinder.readOnly"});
  keep_volume_claim(volumes.under("ephemeral.volumeClaimTemplate"));
  spec.keep({"nodeName",
             "resources.requests.*",
             "resources.limits.*",
             "overhead.*",
             "nodeSelector.*",
             "tolerations.key",
             "tolerations.operator",
             "tolerations.value",
             "tolerations.effect",
             "topologySpreadConstraints.**",
             "hostNetwork",
             "volumes.persistentVolumeClaim.claimName",
             "resourceClaims.*",
             "schedulingGates.name",
             "schedulingGroup.podGroupName",
             "schedulerName",
             "runtimeClassName",
             "priorityClassName",
             "priority",
             "preemptionPolicy",
             "activeDeadlineSeconds",
             "affinity.*.requiredDuringSchedulingIgnoredDuringExecution.**"});
  keep_container(spec.under("initContainers"));
  keep_container(spec.under("containers"));
}

}  // namespace gpupool::objects
