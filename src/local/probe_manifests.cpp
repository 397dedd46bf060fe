#include "local/probe_manifests.hpp"

#include <nlohmann/json.hpp>

#include "model/names.hpp"

namespace gpupool::local {
namespace {

Json probe_metadata(const std::string& name, const ProbeOptions& options) {
  Json metadata{{"name", name}};
  if (!options.ns.empty()) metadata["namespace"] = options.ns;
  metadata["labels"][std::string(names::managed_by)] = "gpupool";
  return metadata;
}

// Meets the "restricted" Pod Security Standard.
Json probe_pod_spec(const std::string& command, const ProbeOptions& options) {
  Json container{{"name", command}, {"image", options.image}, {"command", Json::array({"gpupool", command})}};
  container["resources"]["limits"][options.resource] = 1;
  container["securityContext"] = {{"allowPrivilegeEscalation", false},
                                  {"capabilities", {{"drop", Json::array({"ALL"})}}}};

  Json spec{{"restartPolicy", "Never"}, {"automountServiceAccountToken", false}};
  if (!options.runtime_class.empty()) spec["runtimeClassName"] = options.runtime_class;
  if (!options.node.empty()) spec["nodeSelector"][std::string(names::hostname)] = options.node;
  spec["tolerations"].push_back({{"key", names::nvidia_gpu}, {"operator", "Exists"}, {"effect", "NoSchedule"}});
  // On a Jetson the GPU's device files belong to the group "video", 44.
  spec["securityContext"] = {{"runAsNonRoot", true},
                             {"runAsUser", 65532},
                             {"supplementalGroups", Json::array({44})},
                             {"seccompProfile", {{"type", "RuntimeDefault"}}}};
  spec["containers"].push_back(container);
  return spec;
}

}  // namespace

Json devices_pod(const ProbeOptions& options) {
  return {{"apiVersion", "v1"},
          {"kind", "Pod"},
          {"metadata", probe_metadata("gpupool-devices", options)},
          {"spec", probe_pod_spec("devices", options)}};
}

Json load_job(const ProbeOptions& options, int copies) {
  Json spec{{"completions", copies}, {"parallelism", copies}, {"backoffLimit", 0}};
  spec["template"]["spec"] = probe_pod_spec("load", options);
  return {{"apiVersion", "batch/v1"},
          {"kind", "Job"},
          {"metadata", probe_metadata("gpupool-load", options)},
          {"spec", spec}};
}

}  // namespace gpupool::local
