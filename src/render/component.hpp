#pragma once

#include <string>
#include <vector>

#include "doc/json.hpp"
#include "render/change.hpp"

namespace gpupool::render {

// A kustomization.yaml that others include under `components`, with `field` set to `entries`.
[[nodiscard]] std::string component_yaml(const char* field, const Json& entries);

// A folder of patches, each with its target, so that one for an object in another repository is passed over.
class PatchComponent {
 public:
  PatchComponent(Files& files, std::string folder) : files_(files), folder_(std::move(folder)) {}

  void add(const std::string& file, const ObjectRef& target, const Json& patch);
  void finish();

 private:
  Files& files_;
  std::string folder_;
  std::vector<std::pair<std::string, ObjectRef>> patches_;
};

}  // namespace gpupool::render
