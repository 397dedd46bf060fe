#include "objects/snapshot_writer.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "objects/core.hpp"
#include "objects/gpu_setup.hpp"
#include "objects/node_groups.hpp"
#include "objects/surroundings.hpp"
#include "objects/troubles.hpp"

namespace gpupool::objects {
namespace {

void copy_saved_field(Json& saved, doc::Value object, std::string_view dotted_path) {
  const Path path = parse_path(dotted_path);
  const doc::Value value = follow(object, path);
  if (!value) return;
  Json* place = &saved;
  for (const std::string& key : path) place = &(*place)[key];
  *place = doc::to_json(value);
}

Json saved_surrounding(std::string_view api_version, std::string_view kind, doc::Value object) {
  const auto row = std::ranges::find_if(surrounding_kinds(), [&](const SurroundingKind& known) {
    return known.kind == kind && (api_version.empty() || known.group == group_of(api_version));
  });
  if (row == surrounding_kinds().end()) return nullptr;
  Json saved{{"apiVersion", api_version}, {"kind", kind}};
  for (const char* path : {"metadata.name", "metadata.namespace"}) copy_saved_field(saved, object, path);
  if (!object["metadata"]["name"]) copy_saved_field(saved, object, "metadata.generateName");
  for (const auto& [key, value] : decode_labels(object["metadata"]["labels"])) saved["metadata"]["labels"][key] = value;
  copy_saved_field(saved, object, "metadata.ownerReferences");
  for (const std::string_view path : row->saved_fields) copy_saved_field(saved, object, path);
  return saved;
}

bool is_finished_without_gpu(doc::Value pod) {
  const std::string_view phase = pod["status"]["phase"].view();
  return (phase == "Succeeded" || phase == "Failed") && !is_gpu_pod(pod);
}

Json snapshot_header(const Snapshot& cluster) {
  Json header{{"apiVersion", "gpupool.dev/v1"}, {"kind", "Snapshot"}, {"schemaVersion", 1}};
  if (cluster.taken_at) header["takenAt"] = format_time(*cluster.taken_at);
  if (!cluster.kube_version.empty()) header["kubeVersion"] = cluster.kube_version;
  header["listedKinds"] = cluster.listed_kinds;
  header["refusedKinds"] = cluster.refused_kinds;
  if (cluster.extended_resource_toleration)
    header["extendedResourceToleration"] = *cluster.extended_resource_toleration;
  for (const Finding& finding : cluster.findings) {
    header["findings"].push_back(
        {{"code", finding.code}, {"severity", "warning"}, {"message", finding.message}, {"remedy", finding.remedy}});
  }
  return header;
}

}  // namespace

std::string SnapshotWriter::text_of(std::string_view api_version, std::string_view kind, doc::Value object) const {
  if (kind == "Pod" && is_finished_without_gpu(object)) return {};
  std::string text = trimmer_.trim(api_version, kind, object);
  Json setup = saved_node_group(api_version, kind, object);
  if (setup.is_null()) setup = saved_gpu_setup(api_version, kind, object);
  if (setup.is_null() && (kind == "Event" || !text.empty())) setup = saved_trouble(kind, object);
  if (text.empty() || !setup.is_null() || format_ == Format::yaml) {
    Json saved = text.empty() ? saved_surrounding(api_version, kind, object)
                              : doc::to_json(doc::parse_reply(text, "a trimmed object").root());
    if (!setup.is_null()) saved.merge_patch(setup);
    if (saved.is_null()) return {};
    text = format_ == Format::json ? doc::inline_text(saved) : doc::yaml_text(Json::array({std::move(saved)}));
    text.shrink_to_fit();
  }
  return text;
}

void SnapshotWriter::add(std::string_view api_version, std::string_view kind, doc::Value object) {
  std::string text = text_of(api_version, kind, object);
  if (text.empty()) return;
  const std::lock_guard lock(mutex_);
  const doc::Value metadata = object["metadata"];
  // Objects that the server is still to name must not replace one another.
  const std::string name = metadata["name"].text("~" + std::to_string(items_.size()));
  items_[{std::string(kind), std::string(group_of(api_version)), metadata["namespace"].text("default"), name}] =
      std::move(text);
}

void SnapshotWriter::forget(std::string_view group, std::string_view kind) {
  const std::lock_guard lock(mutex_);
  std::erase_if(items_, [&](const auto& item) { return item.first[0] == kind && item.first[1] == group; });
}

void SnapshotWriter::write(const Snapshot& cluster, const std::function<void(std::string_view)>& take) const {
  constexpr std::size_t piece_bytes = std::size_t{256} << 10;
  const bool is_yaml = format_ == Format::yaml;
  Json header = snapshot_header(cluster);
  std::string text;
  if (is_yaml) {
    // The kind goes last, so that a file that was cut off between two items is not taken for a whole one.
    header.erase("kind");
    text = doc::yaml_text(header) + (items_.empty() ? "items: []\n" : "items:\n");
  } else {
    text = "{\n";
    for (const auto& field : header.items())
      text += "  \"" + field.key() + "\": " + doc::inline_text(field.value()) + ",\n";
    text += "  \"items\": [";
  }
  std::string_view separator = "\n    ";
  for (const auto& item : items_) {
    // One object a line: small, and a diff shows which objects changed.
    if (!is_yaml) text += std::exchange(separator, ",\n    ");
    text += item.second;
    if (text.size() < piece_bytes) continue;
    take(text);
    text.clear();
  }
  take(text + (is_yaml ? "kind: Snapshot\n" : "\n  ]\n}\n"));
}

std::string SnapshotWriter::text(const Snapshot& cluster) const {
  std::string whole;
  write(cluster, [&](std::string_view piece) { whole += piece; });
  return whole;
}

}  // namespace gpupool::objects
