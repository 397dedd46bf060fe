#include "kube/protobuf_schema.hpp"

// Names, numbers and order are those of types.go in kubernetes/api and kubernetes/apimachinery.

namespace gpupool::kube {
namespace {

struct Schemas {
  using enum MessageField::Type;
  using enum MessageField::Shown;

  static MessageField one(std::uint32_t number, std::string_view name, const MessageSchema& schema) {
    return {number, name, message, if_sent, &schema};
  }
  static MessageField many(std::uint32_t number, std::string_view name, const MessageSchema& schema) {
    return {number, name, message, as_list, &schema};
  }

  MessageSchema owner{{5, "apiVersion"}, {1, "kind"}, {3, "name"}, {6, "controller", boolean, if_sent}};
  MessageSchema metadata{{1, "name"},
                         {3, "namespace"},
                         {5, "uid"},
                         {6, "resourceVersion"},
                         {8, "creationTimestamp", time},
                         {9, "deletionTimestamp", time},
                         {11, "labels", map_of_texts},
                         {12, "annotations", map_of_texts},
                         many(13, "ownerReferences", owner)};

  MessageSchema requirement{{1, "key"}, {2, "operator"}, {3, "values", text, as_list}};
  MessageSchema selector{{1, "matchLabels", map_of_texts}, many(2, "matchExpressions", requirement)};
  MessageSchema node_term{many(1, "matchExpressions", requirement), many(2, "matchFields", requirement)};
  MessageSchema node_selector{many(1, "nodeSelectorTerms", node_term)};
  MessageSchema node_affinity{one(1, "requiredDuringSchedulingIgnoredDuringExecution", node_selector)};
  MessageSchema pod_term{one(1, "labelSelector", selector),    {2, "namespaces", text, as_list},
                         {3, "topologyKey", text, if_sent},    one(4, "namespaceSelector", selector),
                         {5, "matchLabelKeys", text, as_list}, {6, "mismatchLabelKeys", text, as_list}};
  MessageSchema pod_affinity{many(1, "requiredDuringSchedulingIgnoredDuringExecution", pod_term)};
  MessageSchema affinity{one(1, "nodeAffinity", node_affinity), one(2, "podAffinity", pod_affinity),
                         one(3, "podAntiAffinity", pod_affinity)};
  MessageSchema spread{{1, "maxSkew", integer, if_sent},
                       {2, "topologyKey"},
                       {3, "whenUnsatisfiable"},
                       one(4, "labelSelector", selector),
                       {5, "minDomains", integer, if_sent},
                       {6, "nodeAffinityPolicy"},
                       {7, "nodeTaintsPolicy"},
                       {8, "matchLabelKeys", text, as_list}};
  MessageSchema toleration{{1, "key"}, {2, "operator"}, {3, "value"}, {4, "effect"}};

  MessageSchema resources{{1, "limits", map_of_quantities}, {2, "requests", map_of_quantities}};
  MessageSchema port{{2, "hostPort", integer}, {3, "containerPort", integer, if_sent}, {4, "protocol"}, {5, "hostIP"}};
  MessageSchema variable{{1, "name"}, {2, "value"}};
  MessageSchema container{{1, "name"},
                          {2, "image"},
                          {3, "command", text, as_list},
                          {4, "args", text, as_list},
                          many(6, "ports", port),
                          many(7, "env", variable),
                          one(8, "resources", resources),
                          {24, "restartPolicy"}};
  MessageSchema claim_volume{{1, "claimName"}};
  MessageSchema claim_spec{{1, "accessModes", text, as_list},      one(4, "selector", selector),
                           one(2, "resources", resources),         {3, "volumeName"},
                           {5, "storageClassName", text, if_sent}, {6, "volumeMode"},
                           {9, "volumeAttributesClassName"}};
  MessageSchema volume_template{one(1, "metadata", metadata), one(2, "spec", claim_spec)};
  MessageSchema ephemeral{one(1, "volumeClaimTemplate", volume_template)};
  MessageSchema gce_disk{{1, "pdName"}, {4, "readOnly", boolean}};
  MessageSchema ebs_disk{{1, "volumeID"}, {4, "readOnly", boolean}};
  MessageSchema iscsi_disk{{2, "iqn"}, {6, "readOnly", boolean}};
  MessageSchema rbd_disk{{1, "monitors", text, as_list}, {2, "image"}, {4, "pool"}, {8, "readOnly", boolean}};
  MessageSchema cinder_disk{{1, "volumeID"}, {3, "readOnly", boolean}};
  MessageSchema azure_disk{{2, "diskURI"}, {5, "readOnly", boolean, if_sent}};
  MessageSchema volume_source{one(3, "gcePersistentDisk", gce_disk),
                              one(4, "awsElasticBlockStore", ebs_disk),
                              one(8, "iscsi", iscsi_disk),
                              one(10, "persistentVolumeClaim", claim_volume),
                              one(11, "rbd", rbd_disk),
                              one(13, "cinder", cinder_disk),
                              one(22, "azureDisk", azure_disk),
                              one(29, "ephemeral", ephemeral)};
  MessageSchema volume{{1, "name"}, {2, "", inlined, if_sent, &volume_source}};
  MessageSchema scheduling_group{{1, "podGroupName"}};
  MessageSchema gate{{1, "name"}};
  MessageSchema device_claim{{1, "name"}, {3, "resourceClaimName"}, {4, "resourceClaimTemplateName"}};
  MessageSchema pod_spec{many(1, "volumes", volume),
                         many(20, "initContainers", container),
                         many(2, "containers", container),
                         {5, "activeDeadlineSeconds", integer, if_sent},
                         {7, "nodeSelector", map_of_texts},
                         {10, "nodeName"},
                         {11, "hostNetwork", boolean},
                         one(18, "affinity", affinity),
                         {19, "schedulerName"},
                         many(22, "tolerations", toleration),
                         {24, "priorityClassName"},
                         {25, "priority", integer, if_sent},
                         {29, "runtimeClassName", text, if_sent},
                         {31, "preemptionPolicy"},
                         {32, "overhead", map_of_quantities},
                         many(33, "topologySpreadConstraints", spread),
                         many(38, "schedulingGates", gate),
                         many(39, "resourceClaims", device_claim),
                         one(40, "resources", resources),
                         one(43, "schedulingGroup", scheduling_group)};
  // A pod's, a node's and a Job's agree in these.
  MessageSchema condition{{1, "type"}, {2, "status"}, {5, "reason"}, {6, "message"}};
  MessageSchema made_claim{{1, "name"}, {2, "resourceClaimName"}};
  MessageSchema extended_claim{{2, "resourceClaimName"}};
  MessageSchema waiting{{1, "reason"}, {2, "message"}};
  MessageSchema running{{1, "startedAt", time}};
  MessageSchema terminated{{1, "exitCode", integer, if_sent}, {3, "reason"}};
  MessageSchema container_state{one(1, "waiting", waiting), one(2, "running", running),
                                one(3, "terminated", terminated)};
  MessageSchema container_status{{1, "name"},
                                 one(2, "state", container_state),
                                 one(3, "lastState", container_state),
                                 {4, "ready", boolean, if_sent},
                                 {5, "restartCount", integer, if_sent},
                                 {10, "allocatedResources", map_of_quantities},
                                 one(11, "resources", resources)};
  MessageSchema pod_status{{1, "phase"},
                           many(2, "conditions", condition),
                           {4, "reason"},
                           {11, "nominatedNodeName"},
                           many(10, "initContainerStatuses", container_status),
                           many(8, "containerStatuses", container_status),
                           many(15, "resourceClaimStatuses", made_claim),
                           one(18, "extendedResourceClaimStatus", extended_claim),
                           {19, "allocatedResources", map_of_quantities},
                           one(20, "resources", resources)};
  MessageSchema pod{one(1, "metadata", metadata), one(2, "spec", pod_spec), one(3, "status", pod_status)};

  MessageSchema taint{{1, "key"}, {2, "value"}, {3, "effect"}};
  MessageSchema node_spec{{4, "unschedulable", boolean}, many(5, "taints", taint)};
  MessageSchema node_status{
      {1, "capacity", map_of_quantities}, {2, "allocatable", map_of_quantities}, many(4, "conditions", condition)};
  MessageSchema node{one(1, "metadata", metadata), one(2, "spec", node_spec), one(3, "status", node_status)};

  MessageSchema pod_template{one(1, "metadata", metadata), one(2, "spec", pod_spec)};
  MessageField replicas{1, "replicas", integer, if_sent};
  MessageSchema replica_set_spec{replicas, one(2, "selector", selector), one(3, "template", pod_template)};
  // A ReplicaSet's and a Deployment's agree in these.
  MessageSchema rollout_condition{{1, "type"}, {2, "status"}, {4, "reason"}, {5, "message"}};
  MessageSchema rollout_status{many(6, "conditions", rollout_condition)};
  MessageSchema replica_set{one(1, "metadata", metadata), one(2, "spec", replica_set_spec),
                            one(3, "status", rollout_status)};

  MessageSchema rolling{{1, "maxUnavailable", integer_or_text, if_sent}, {2, "maxSurge", integer_or_text, if_sent}};
  MessageSchema strategy{{1, "type"}, one(2, "rollingUpdate", rolling)};
  MessageSchema deployment_spec{replicas, one(2, "selector", selector), one(3, "template", pod_template),
                                one(4, "strategy", strategy)};
  MessageSchema deployment{one(1, "metadata", metadata), one(2, "spec", deployment_spec),
                           one(3, "status", rollout_status)};

  MessageSchema ordered_rolling{{2, "maxUnavailable", integer_or_text, if_sent}};
  MessageSchema ordered_strategy{{1, "type"}, one(2, "rollingUpdate", ordered_rolling)};
  MessageSchema ordinals{{1, "start", integer, if_sent}};
  MessageSchema stateful_set_spec{replicas,
                                  one(2, "selector", selector),
                                  one(3, "template", pod_template),
                                  many(4, "volumeClaimTemplates", volume_template),
                                  one(7, "updateStrategy", ordered_strategy),
                                  one(11, "ordinals", ordinals)};
  MessageSchema stateful_set{one(1, "metadata", metadata), one(2, "spec", stateful_set_spec)};

  MessageSchema only_its_presence{};
  MessageSchema job_scheduling{one(2, "schedulingConstraints", only_its_presence)};
  MessageSchema job_spec{{1, "parallelism", integer, if_sent}, {2, "completions", integer, if_sent},
                         one(4, "selector", selector),         one(6, "template", pod_template),
                         {10, "suspend", boolean, if_sent},    one(17, "scheduling", job_scheduling)};
  MessageSchema job_status{many(1, "conditions", condition)};
  MessageSchema job{one(1, "metadata", metadata), one(2, "spec", job_spec), one(3, "status", job_status)};
};

}  // namespace

const MessageSchema* schema_of(std::string_view api_version, std::string_view kind) {
  static const Schemas all;
  if (api_version == "v1") return kind == "Pod" ? &all.pod : kind == "Node" ? &all.node : nullptr;
  if (api_version == "batch/v1") return kind == "Job" ? &all.job : nullptr;
  if (api_version != "apps/v1") return nullptr;
  if (kind == "Deployment") return &all.deployment;
  return kind == "ReplicaSet" ? &all.replica_set : kind == "StatefulSet" ? &all.stateful_set : nullptr;
}

}  // namespace gpupool::kube
