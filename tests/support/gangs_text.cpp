#include "support/gangs_text.hpp"

#include <fmt/core.h>

#include "support/cluster_text.hpp"

namespace gpupool::test::yaml {
namespace {

std::string spec_and_status(const std::string& spec, const std::string& status) {
  return "spec: {" + spec + "}" + (status.empty() ? "" : ", status: {" + status + "}");
}

}  // namespace

std::string rack_node(const std::string& name, const std::string& rack, int gpus, const std::string& more_labels) {
  return node(name, {.labels = "rack: " + rack + (more_labels.empty() ? "" : ", " + more_labels),
                     .resources = fmt::format("nvidia.com/gpu: {}", gpus)});
}

std::string volcano_queue(const std::string& name, const std::string& spec, const std::string& status) {
  return object("scheduling.volcano.sh/v1beta1", "Queue", "name: " + name, spec_and_status(spec, status));
}

std::string volcano_group(const std::string& name, const std::string& spec, const std::string& status) {
  return object("scheduling.volcano.sh/v1beta1", "PodGroup", "namespace: ml, name: " + name,
                spec_and_status(spec, status));
}

std::string in_volcano_group(const std::string& name) {
  return "annotations: {scheduling.k8s.io/group-name: " + name + "}";
}

std::string kai_queue(const std::string& name, double quota, double limit, const std::string& parent) {
  return object("scheduling.run.ai/v2", "Queue", "name: " + name,
                fmt::format("spec: {{parentQueue: '{}', resources: {{gpu: {{quota: {}, limit: {}}}, cpu: {{quota: -1, "
                            "limit: -1}}, memory: {{quota: -1, limit: -1}}}}}}",
                            parent, quota, limit));
}

std::string kai_group(const std::string& name, const std::string& spec, const std::string& status) {
  return object("scheduling.run.ai/v2alpha2", "PodGroup", "namespace: ml, name: " + name,
                spec_and_status(spec, status));
}

}  // namespace gpupool::test::yaml
