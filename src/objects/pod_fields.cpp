#include "objects/pod_fields.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace gpupool::objects {
namespace {

using SpecFields = std::vector<SpecField>;
using FieldNames = std::initializer_list<std::string_view>;

SpecFields fields_of(FieldNames modelled, FieldNames without_bearing, SpecFields objects = {}) {
  for (const std::string_view name : modelled) objects.push_back({name});
  for (const std::string_view name : without_bearing) objects.push_back({name, SpecField::Bearing::none});
  return objects;
}

SpecField object_field(std::string_view name, SpecFields fields) {
  return {name, SpecField::Bearing::modelled, std::move(fields)};
}

SpecField selector_field(std::string_view name) {
  return object_field(
      name,
      fields_of({"matchLabels"}, {}, {object_field("matchExpressions", fields_of({"key", "operator", "values"}, {}))}));
}

SpecField resources_field() {
  return object_field(
      "resources", fields_of({"requests", "limits"}, {}, {object_field("claims", fields_of({"name"}, {"request"}))}));
}

// Pod Security reads the security context, and the hosts of probes and hooks.
SpecFields container_fields() {
  const SpecField security =
      object_field("securityContext",
                   fields_of({"allowPrivilegeEscalation", "appArmorProfile", "capabilities", "privileged", "procMount",
                              "runAsNonRoot", "runAsUser", "seLinuxOptions", "seccompProfile", "windowsOptions"},
                             {"readOnlyRootFilesystem", "runAsGroup"}));
  return fields_of({"name", "restartPolicy", "livenessProbe", "readinessProbe", "startupProbe", "lifecycle"},
                   {"image", "imagePullPolicy", "command", "args", "env", "envFrom", "workingDir", "volumeMounts",
                    "volumeDevices", "resizePolicy", "restartPolicyRules", "stdin", "stdinOnce", "tty",
                    "terminationMessagePath", "terminationMessagePolicy"},
                   {resources_field(), security,
                    object_field("ports", fields_of({"containerPort", "hostIP", "hostPort", "protocol"}, {"name"}))});
}

// Those without a bearing tie a pod to no node. The kubelet mounts them, or fails to, once the pod is bound.
SpecFields volume_fields() {
  return fields_of(
      {"name", "ephemeral", "csi", "hostPath", "awsElasticBlockStore", "azureDisk", "cinder", "gcePersistentDisk",
       "iscsi", "portworxVolume", "rbd", "vsphereVolume"},
      {"configMap", "secret", "downwardAPI", "projected", "emptyDir", "image", "nfs", "azureFile", "cephfs", "fc",
       "flexVolume", "flocker", "gitRepo", "glusterfs", "photonPersistentDisk", "quobyte", "scaleIO", "storageos"},
      {object_field("persistentVolumeClaim", fields_of({"claimName"}, {"readOnly"}))});
}

// A proof holds for whichever feasible node the scheduler picks, so preferences have no bearing.
SpecFields affinity_fields() {
  constexpr std::string_view required = "requiredDuringSchedulingIgnoredDuringExecution";
  constexpr std::string_view preferred = "preferredDuringSchedulingIgnoredDuringExecution";
  const SpecFields requirement = fields_of({"key", "operator", "values"}, {});
  const SpecFields node_term{object_field("matchExpressions", requirement), object_field("matchFields", requirement)};
  const SpecFields pod_term = fields_of({"topologyKey", "namespaces", "matchLabelKeys", "mismatchLabelKeys"}, {},
                                        {selector_field("labelSelector"), selector_field("namespaceSelector")});
  const SpecFields of_pods = fields_of({}, {preferred}, {object_field(required, pod_term)});
  return {
      object_field("nodeAffinity", fields_of({}, {preferred},
                                             {object_field(required, {object_field("nodeSelectorTerms", node_term)})})),
      object_field("podAffinity", of_pods), object_field("podAntiAffinity", of_pods)};
}

void add_unknown_fields(doc::Value value, const SpecFields& fields, std::string& path,
                        std::vector<std::string>& unknown) {
  const std::size_t length = path.size();
  if (value.type() == doc::Value::Type::list) {
    int index = 0;
    for (const doc::Value item : value.items()) {
      add_unknown_fields(item, fields, path += fmt::format("[{}]", index++), unknown);
      path.resize(length);
    }
  }
  if (value.type() != doc::Value::Type::map) return;
  for (const doc::Member& member : value.members()) {
    const auto field = std::ranges::find(fields, member.key, &SpecField::name);
    if (!member.value || (field != fields.end() && field->fields.empty())) continue;
    path.append(length > 0 ? "." : "").append(member.key);
    if (field == fields.end()) {
      unknown.push_back(path);
    } else {
      add_unknown_fields(member.value, field->fields, path, unknown);
    }
    path.resize(length);
  }
}

}  // namespace

const std::vector<SpecField>& pod_spec_fields() {
  static const SpecFields table = fields_of(
      {"nodeName", "nodeSelector", "overhead", "priority", "priorityClassName", "preemptionPolicy", "runtimeClassName",
       "schedulerName", "serviceAccount", "serviceAccountName", "activeDeadlineSeconds", "restartPolicy", "hostNetwork",
       "hostIPC", "hostPID", "hostUsers", "os", "ephemeralContainers"},
      {"automountServiceAccountToken", "dnsConfig", "dnsPolicy", "enableServiceLinks", "hostAliases", "hostname",
       "hostnameOverride", "setHostnameAsFQDN", "subdomain", "imagePullSecrets", "readinessGates",
       "shareProcessNamespace", "terminationGracePeriodSeconds"},
      {object_field("containers", container_fields()), object_field("initContainers", container_fields()),
       resources_field(), object_field("volumes", volume_fields()), object_field("affinity", affinity_fields()),
       object_field("tolerations", fields_of({"key", "operator", "value", "effect"}, {"tolerationSeconds"})),
       object_field("topologySpreadConstraints", fields_of({"maxSkew", "topologyKey", "whenUnsatisfiable", "minDomains",
                                                            "nodeAffinityPolicy", "nodeTaintsPolicy", "matchLabelKeys"},
                                                           {}, {selector_field("labelSelector")})),
       object_field("resourceClaims", fields_of({"name", "resourceClaimName", "resourceClaimTemplateName"}, {})),
       object_field("schedulingGroup", fields_of({"podGroupName"}, {})),
       object_field("schedulingGates", fields_of({"name"}, {})),
       object_field("securityContext", fields_of({"appArmorProfile", "runAsNonRoot", "runAsUser", "seLinuxOptions",
                                                  "seccompProfile", "sysctls", "windowsOptions"},
                                                 {"fsGroup", "fsGroupChangePolicy", "runAsGroup", "seLinuxChangePolicy",
                                                  "supplementalGroups", "supplementalGroupsPolicy"}))});
  return table;
}

std::vector<std::string> unknown_pod_fields(doc::Value spec) {
  std::vector<std::string> unknown;
  std::string path;
  add_unknown_fields(spec, pod_spec_fields(), path, unknown);
  // Later releases compare a taint's value as a number, behind a feature gate.
  for (const doc::Value toleration : spec["tolerations"].items()) {
    if (const std::string_view word = toleration["operator"].view(); word == "Gt" || word == "Lt")
      unknown.push_back(fmt::format("the operator {} in tolerations", word));
  }
  return unknown;
}

}  // namespace gpupool::objects
