#include "support/cluster_text.hpp"

#include <fmt/core.h>

#include "objects/snapshot_files.hpp"

namespace gpupool::test::yaml {
namespace {

std::string and_fields(const std::string& fields) { return fields.empty() ? "" : ", " + fields; }

std::string pod_spec_fields(const PodFields& fields) {
  return fmt::format("containers: [{{name: main, image: example.com/main, resources: {{limits: {{{}}}}}}}]{}{}",
                     fields.limits, fields.node.empty() ? "" : ", nodeName: " + fields.node, and_fields(fields.spec));
}

}  // namespace

std::string object(const std::string& api_version, const std::string& kind, const std::string& metadata,
                   const std::string& body) {
  return fmt::format("---\n{{apiVersion: {}, kind: {}, metadata: {{{}}}{}}}\n", api_version, kind, metadata,
                     and_fields(body));
}

std::string node(const std::string& name, const NodeFields& fields) {
  const std::string machine = "cpu: 32, memory: 256Gi, pods: 110";
  return object("v1", "Node",
                fmt::format("name: {0}, labels: {{kubernetes.io/hostname: {0}{1}}}, annotations: {{{2}}}", name,
                            and_fields(fields.labels), fields.annotations),
                fmt::format("spec: {{{0}}}, status: {{capacity: {{{1}{2}}}, allocatable: {{{1}{3}}}}}", fields.spec,
                            machine, and_fields(fields.resources),
                            and_fields(fields.allocatable.empty() ? fields.resources : fields.allocatable)));
}

std::string a100_labels(int cards, const std::string& strategy) {
  return fmt::format(
      "nvidia.com/gpu.product: NVIDIA-A100-SXM4-80GB, nvidia.com/gpu.count: '{}', nvidia.com/gpu.memory: '81920', "
      "nvidia.com/mig.capable: 'true'{}",
      cards, strategy.empty() ? "" : ", nvidia.com/mig.strategy: " + strategy);
}

std::string pod(const std::string& name, const PodFields& fields) {
  const std::string phase = fields.node.empty() ? "phase: Pending" : "phase: Running";
  return object("v1", "Pod", fmt::format("name: {}, namespace: {}{}", name, fields.ns, and_fields(fields.metadata)),
                fmt::format("spec: {{{}}}, status: {{{}}}", pod_spec_fields(fields),
                            fields.status.empty() ? phase : fields.status));
}

std::string job(const std::string& name, int pods, const PodFields& fields, const std::string& job_spec) {
  return object(
      "batch/v1", "Job", fmt::format("name: {}, namespace: {}{}", name, fields.ns, and_fields(fields.metadata)),
      fmt::format("spec: {{parallelism: {0}, completions: {0}, template: {{spec: {{restartPolicy: Never, {1}}}}}{2}}}",
                  pods, pod_spec_fields(fields), and_fields(job_spec)));
}

std::string bound_volume(const std::string& name, const VolumeFields& fields) {
  return object("v1", "PersistentVolume", fmt::format("name: {}, labels: {{{}}}", name, fields.labels),
                fmt::format("spec: {{accessModes: [{0}], capacity: {{storage: 1Gi}}, csi: {{driver: disks.example.com, "
                            "volumeHandle: {1}}}, claimRef: {{namespace: {2}, name: {1}}}{3}}}",
                            fields.access_mode, name, fields.ns, and_fields(fields.spec))) +
         object("v1", "PersistentVolumeClaim",
                fmt::format("name: {}, namespace: {}, annotations: {{pv.kubernetes.io/bind-completed: 'yes'}}", name,
                            fields.ns),
                fmt::format("spec: {{accessModes: [{}], volumeName: {}, resources: {{requests: {{storage: 1Gi}}}}}}, "
                            "status: {{phase: Bound}}",
                            fields.access_mode, name));
}

std::string kueue_queues(int quota, int reserved, const std::string& more_spec) {
  const std::string api = "kueue.x-k8s.io/v1beta2";
  return object(api, "ResourceFlavor", "name: any", "spec: {}") +
         object(api, "LocalQueue", "name: main, namespace: ml", "spec: {clusterQueue: team}") +
         object(api, "ClusterQueue", "name: team",
                fmt::format("spec: {{namespaceSelector: {{}}, resourceGroups: [{{coveredResources: [nvidia.com/gpu], "
                            "flavors: [{{name: any, "
                            "resources: [{{name: nvidia.com/gpu, nominalQuota: {}}}]}}]}}]{}}}, status: "
                            "{{flavorsReservation: [{{name: any, "
                            "resources: [{{name: nvidia.com/gpu, total: {}}}]}}]}}",
                            quota, and_fields(more_spec), reserved));
}

std::string device_classes() {
  std::string text;
  for (const char* type : {"gpu", "mig"}) {
    text += object("resource.k8s.io/v1", "DeviceClass", fmt::format("name: {}.nvidia.com", type),
                   fmt::format("spec: {{selectors: [{{cel: {{expression: \"device.driver == 'gpu.nvidia.com' && "
                               "device.attributes['gpu.nvidia.com'].type == '{}'\"}}}}]}}",
                               type));
  }
  return text;
}

std::string gpu_slice(const std::string& node, int cards) {
  std::string devices;
  for (int card = 0; card < cards; ++card) {
    devices += fmt::format(
        "{{name: gpu-{0}, attributes: {{type: {{string: gpu}}, uuid: {{string: GPU-{0}}}, productName: {{string: "
        "NVIDIA "
        "A100-SXM4-80GB}}}}, capacity: {{memory: {{value: 80Gi}}}}}}, ",
        card);
  }
  return object("resource.k8s.io/v1", "ResourceSlice", "name: " + node,
                fmt::format("spec: {{driver: gpu.nvidia.com, nodeName: {0}, pool: {{name: {0}, generation: 1, "
                            "resourceSliceCount: 1}}, devices: [{1}]}}",
                            node, devices));
}

std::string held_claim(const std::string& name, const std::string& node, const std::string& device,
                       const std::string& more_result) {
  return object(
      "resource.k8s.io/v1", "ResourceClaim", "namespace: ml, name: " + name,
      fmt::format(
          "spec: {{devices: {{requests: [{{name: gpu, exactly: {{deviceClassName: gpu.nvidia.com}}}}]}}}}, status: "
          "{{allocation: "
          "{{devices: {{results: [{{request: gpu, driver: gpu.nvidia.com, pool: {}, device: {}{}}}]}}}}, reservedFor: "
          "[{{resource: pods, uid: u, name: {}}}]}}",
          node, device, and_fields(more_result), name));
}

Snapshot snapshot(const std::string& text) {
  return objects::parse_snapshot(text + "---\n{apiVersion: gpupool.dev/v1, kind: Snapshot, listedKinds: [Pod]}\n",
                                 "cluster.yaml");
}

std::vector<std::string> codes(const std::vector<Finding>& findings) {
  std::vector<std::string> list;
  list.reserve(findings.size());
  for (const Finding& finding : findings) list.push_back(finding.code);
  return list;
}

}  // namespace gpupool::test::yaml
