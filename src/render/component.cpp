#include "render/component.hpp"

#include <nlohmann/json.hpp>

namespace gpupool::render {

std::string component_yaml(const char* field, const Json& entries) {
  return doc::yaml_text({{"apiVersion", "kustomize.config.k8s.io/v1alpha1"}, {"kind", "Component"}, {field, entries}});
}

void PatchComponent::add(const std::string& file, const ObjectRef& target, const Json& patch) {
  files_[folder_ + "/" + file] = doc::yaml_text(patch);
  patches_.emplace_back(file, target);
}

void PatchComponent::finish() {
  Json entries = Json::array();
  for (const auto& [file, ref] : patches_) {
    // kustomize reads a target's names as regular expressions.
    Json target{{"kind", ref.kind}, {"name", advise::regex_literal(ref.name)}};
    if (!ref.ns.empty()) target["namespace"] = advise::regex_literal(ref.ns);
    // Not the core group's Service, which Knative makes under the same name.
    if (ref.kind == "Service") target["group"] = "serving.knative.dev";
    entries.push_back({{"path", file}, {"target", target}});
  }
  files_[folder_ + "/kustomization.yaml"] = component_yaml("patches", entries);
}

}  // namespace gpupool::render
