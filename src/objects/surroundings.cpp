#include "objects/surroundings.hpp"

#include <algorithm>
#include <functional>
#include <tuple>

#include "base/text.hpp"
#include "objects/core.hpp"
#include "objects/surrounding_decoders.hpp"
#include "objects/volumes.hpp"

namespace gpupool::objects {
namespace {

template <class Object>
Object only_named(doc::Value /*object*/) {
  return {};
}

RuntimeClass decode_runtime_class(doc::Value object) {
  return {.handler = object["handler"].text(),
          .overhead = decode_resources(object["overhead"]["podFixed"]),
          .node_selector = decode_labels(object["scheduling"]["nodeSelector"]),
          .tolerations = decode_tolerations(object["scheduling"]["tolerations"])};
}

PriorityClass decode_priority_class(doc::Value object) {
  return {.value = decode_priority(object["value"]),
          .is_default = object["globalDefault"].boolean(),
          .never_preempts = object["preemptionPolicy"].view() == "Never"};
}

// Where a range has several items of a type, each of them binds.
void narrow_bounds(LimitRange::Bounds& bounds, doc::Value item) {
  const auto lower = [](Resources& most, const std::string& name, std::int64_t amount) {
    std::int64_t& kept = most.try_emplace(name, amount).first->second;
    kept = std::min(kept, amount);
  };
  raise_to(bounds.min, decode_resources(item["min"]));
  for (const auto& [name, amount] : decode_resources(item["max"])) lower(bounds.max, name, amount);
  for (const doc::Member& ratio : item["maxLimitRequestRatio"].members())
    lower(bounds.max_ratio, std::string(ratio.key), decode_amount("cpu", ratio.value));
}

LimitRange decode_limit_range(doc::Value object) {
  LimitRange range;
  for (const doc::Value item : object["spec"]["limits"].items()) {
    const std::string_view type = item["type"].view();
    if (type == "Pod") narrow_bounds(range.pod, item);
    if (type == "PersistentVolumeClaim") narrow_bounds(range.volume_claim, item);
    if (type != "Container") continue;
    narrow_bounds(range.container, item);
    // The API server's own defaulting, which a manifest has not been through yet.
    Resources limits = decode_resources(item["default"]);
    limits.merge(decode_resources(item["max"]));
    Resources requests = decode_resources(item["defaultRequest"]);
    requests.insert(limits.begin(), limits.end());
    requests.merge(decode_resources(item["min"]));
    for (const auto& [name, amount] : limits) range.default_limits[name] = amount;
    for (const auto& [name, amount] : requests) range.default_requests[name] = amount;
  }
  return range;
}

DisruptionBudget decode_disruption_budget(doc::Value object) {
  DisruptionBudget budget{.pods = decode_selector(object["spec"]["selector"])};
  if (const doc::Value allowed = object["status"]["disruptionsAllowed"]) budget.allowed = allowed.integer(0);
  return budget;
}

ObjectRef decode_scale_target(doc::Value target, std::string_view default_kind) {
  ObjectRef ref{.kind = target["kind"].text(default_kind), .name = target["name"].text()};
  ref.group = namesake_group(api_group(target["apiVersion"].view()), ref.kind);
  return ref;
}

Autoscaler decode_pod_autoscaler(doc::Value object) {
  const doc::Value spec = object["spec"];
  return {.self = {.kind = "HorizontalPodAutoscaler"},
          .target = decode_scale_target(spec["scaleTargetRef"], ""),
          .min_replicas = spec["minReplicas"].integer(1),
          .max_replicas = spec["maxReplicas"].integer(1)};
}

Autoscaler decode_scaled_object(doc::Value object) {
  const doc::Value spec = object["spec"];
  return {.self = {.kind = "ScaledObject"},
          .target = decode_scale_target(spec["scaleTargetRef"], "Deployment"),
          .min_replicas = spec["minReplicaCount"].integer(0),
          .max_replicas = spec["maxReplicaCount"].integer(100)};
}

template <class Object>
void name_object(Object& object, const std::string& ns, const std::string& name) {
  if constexpr (std::is_same_v<Object, Autoscaler>) {
    object.self.name = name;
    object.self.ns = object.target.ns = ns;
  } else {
    object.name = name;
    if constexpr (requires { object.ns; }) object.ns = ns;
  }
}

using Identity = std::tuple<std::string_view, std::string_view, std::string_view>;

template <class Object>
Identity identity_of(const Object& object) {
  if constexpr (std::is_same_v<Object, Autoscaler>) {
    return {object.self.kind, object.self.ns, object.self.name};
  } else if constexpr (requires { object.ns; }) {
    return {"", object.ns, object.name};
  } else {
    return {"", "", object.name};
  }
}

// Applying a manifest over an object leaves what its controllers wrote. Losing that would make held things look free.
template <class Object>
void inherit_state(Object& /*fresh*/, const Object& /*old*/) {}
void inherit_state(Namespace& fresh, const Namespace& old) {
  fresh.labels.insert(old.labels.begin(), old.labels.end());
  fresh.terminating = fresh.terminating || old.terminating;
  if (!fresh.node_selector) fresh.node_selector = old.node_selector;
  if (!fresh.default_tolerations) fresh.default_tolerations = old.default_tolerations;
  if (!fresh.allowed_tolerations) fresh.allowed_tolerations = old.allowed_tolerations;
}
void inherit_state(VolumeClaim& fresh, const VolumeClaim& old) {
  fresh.is_new = fresh.is_new && old.is_new;
  if (fresh.volume.empty()) fresh.volume = old.volume;
  if (!fresh.storage_class) fresh.storage_class = old.storage_class;
  if (fresh.phase.empty()) std::tie(fresh.uid, fresh.phase) = std::tie(old.uid, old.phase);
  if (fresh.selected_node.empty()) fresh.selected_node = old.selected_node;
  fresh.terminating = fresh.terminating || old.terminating;
}
void inherit_state(Volume& fresh, const Volume& old) {
  fresh.is_available = fresh.is_available && old.is_available;
  if (fresh.claim.empty() || fresh.claim == old.claim)
    std::tie(fresh.claim_ns, fresh.claim, fresh.claim_uid) = std::tie(old.claim_ns, old.claim, old.claim_uid);
}
void inherit_state(StorageClass& fresh, const StorageClass& old) {
  if (!fresh.created) fresh.created = old.created;
}
void inherit_state(DisruptionBudget& fresh, const DisruptionBudget& old) {
  if (!fresh.allowed) fresh.allowed = old.allowed;
}
void inherit_state(ResourceQuota& fresh, const ResourceQuota& old) {
  if (!fresh.used) fresh.used = old.used;
}
void inherit_state(ClusterQueue& fresh, const ClusterQueue& old) {
  if (fresh.reserved) return;
  fresh.reserved = old.reserved;
  fresh.pending_workloads = old.pending_workloads;
}
void inherit_state(SchedulerQueue& fresh, const SchedulerQueue& old) {
  if (fresh.allocated) return;
  std::tie(fresh.closed, fresh.allocated, fresh.allocated_for_good) =
      std::tie(old.closed, old.allocated, old.allocated_for_good);
}

void inherit_state(NodePool& fresh, const NodePool& old) {
  if (!fresh.provisioned) fresh.provisioned = old.provisioned;
}
void inherit_state(ResourceClaim& fresh, const ResourceClaim& old) {
  if (fresh.allocation) return;
  fresh.allocation = old.allocation;
  fresh.reserved_for = old.reserved_for;
  fresh.nodes = old.nodes;
  fresh.terminating = fresh.terminating || old.terminating;
}

// In order of name, so that the order of the input makes no difference. Of two with one name the later stands.
template <class Object>
void settle_list(std::vector<Object>& list) {
  const auto out_of_order = [](const Object& a, const Object& b) { return identity_of(a) >= identity_of(b); };
  if (std::ranges::adjacent_find(list, out_of_order) == list.end()) return;
  std::vector<std::pair<Identity, std::size_t>> order;
  order.reserve(list.size());
  for (const Object& object : list) order.emplace_back(identity_of(object), order.size());
  std::ranges::sort(order);
  std::vector<Object> settled;
  for (const auto& entry : order) {
    const std::size_t i = entry.second;
    if (!settled.empty() && identity_of(settled.back()) == identity_of(list[i])) {
      inherit_state(list[i], settled.back());
      settled.pop_back();
    }
    settled.push_back(std::move(list[i]));
  }
  list = std::move(settled);
}

struct SurroundingList {
  std::function<void(Snapshot&, doc::Value, const std::string& ns, const std::string& name)> add;
  std::function<void(Snapshot&)> settle;
};

template <class Part, class Object>
SurroundingList kept_in(Part Snapshot::*part, std::vector<Object> Part::*member, Object (*decode)(doc::Value)) {
  return {.add =
              [=](Snapshot& cluster, doc::Value value, const std::string& ns, const std::string& name) {
                name_object((cluster.*part.*member).emplace_back(decode(value)), ns, name);
              },
          .settle = [=](Snapshot& cluster) { settle_list(cluster.*part.*member); }};
}

struct SurroundingRow {
  SurroundingKind kind;
  SurroundingList list;
};

std::vector<SurroundingRow> make_surrounding_rows() {
  constexpr auto policies = &Snapshot::policies;
  constexpr auto budgets = &Snapshot::budgets;
  constexpr auto gangs = &Snapshot::gangs;
  constexpr auto devices = &Snapshot::devices;
  constexpr auto storage = &Snapshot::storage;
  constexpr std::string_view csi = "storage.k8s.io";
  constexpr std::string_view older_class = "metadata.annotations[volume.beta.kubernetes.io/storage-class]";
  constexpr std::string_view dra = "resource.k8s.io";
  constexpr std::string_view kueue = "kueue.x-k8s.io";
  constexpr std::string_view admission = "admissionregistration.k8s.io";
  const SurroundingList hooks = kept_in(policies, &Policies::admission_hooks, only_named<AdmissionHook>);
  const std::vector<std::string_view> v1{"v1"};
  const std::vector<std::string_view> dra_versions{"v1", "v1beta2", "v1beta1"};
  const std::vector<std::string_view> kueue_versions{"v1beta2", "v1beta1"};
  // Volume sources, KEDA triggers, opaque device configuration and Kueue's pod templates can hold secrets.
  return {
      {{"Namespace",
        "",
        v1,
        "namespaces",
        {"status.phase", "metadata.annotations[scheduler.alpha.kubernetes.io/node-selector]",
         "metadata.annotations[scheduler.alpha.kubernetes.io/defaultTolerations]",
         "metadata.annotations[scheduler.alpha.kubernetes.io/tolerationsWhitelist]"}},
       kept_in(policies, &Policies::namespaces, decode_namespace)},
      {{"ServiceAccount", "", v1, "serviceaccounts", {}},
       kept_in(policies, &Policies::service_accounts, only_named<ServiceAccount>)},
      {{"MutatingWebhookConfiguration", admission, v1, "mutatingwebhookconfigurations", {}}, hooks},
      {{"ValidatingWebhookConfiguration", admission, v1, "validatingwebhookconfigurations", {}}, hooks},
      {{"MutatingAdmissionPolicyBinding",
        admission,
        {"v1", "v1beta1", "v1alpha1"},
        "mutatingadmissionpolicybindings",
        {}},
       hooks},
      {{"ValidatingAdmissionPolicyBinding", admission, {"v1", "v1beta1"}, "validatingadmissionpolicybindings", {}},
       hooks},
      {{"RuntimeClass", "node.k8s.io", v1, "runtimeclasses", {"handler", "overhead", "scheduling"}},
       kept_in(policies, &Policies::runtime_classes, decode_runtime_class)},
      {{"PriorityClass", "scheduling.k8s.io", v1, "priorityclasses", {"value", "globalDefault", "preemptionPolicy"}},
       kept_in(policies, &Policies::priority_classes, decode_priority_class)},
      {{"LimitRange", "", v1, "limitranges", {"spec"}}, kept_in(policies, &Policies::limit_ranges, decode_limit_range)},
      {{"PersistentVolumeClaim",
        "",
        v1,
        "persistentvolumeclaims",
        {"metadata.deletionTimestamp", "metadata.uid", older_class,
         "metadata.annotations[volume.kubernetes.io/selected-node]", "spec.volumeName", "spec.accessModes",
         "spec.storageClassName", "spec.resources.requests", "spec.volumeMode", "spec.selector",
         "spec.volumeAttributesClassName", "status.phase"}},
       kept_in(policies, &Policies::volume_claims, decode_volume_claim)},
      {{"PersistentVolume",
        "",
        v1,
        "persistentvolumes",
        {"metadata.deletionTimestamp", older_class, "spec.nodeAffinity", "spec.storageClassName", "spec.capacity",
         "spec.accessModes", "spec.volumeMode", "spec.volumeAttributesClassName", "spec.claimRef.namespace",
         "spec.claimRef.name", "spec.claimRef.uid", "spec.csi.driver", "spec.csi.volumeHandle",
         "spec.gcePersistentDisk.pdName", "spec.awsElasticBlockStore.volumeID", "spec.azureDisk.diskURI",
         "spec.cinder.volumeID", "status.phase"}},
       kept_in(policies, &Policies::volumes, decode_volume)},
      {{"StorageClass",
        csi,
        v1,
        "storageclasses",
        {"metadata.creationTimestamp", "metadata.annotations[storageclass.kubernetes.io/is-default-class]",
         "metadata.annotations[storageclass.beta.kubernetes.io/is-default-class]", "provisioner", "volumeBindingMode",
         "allowedTopologies"}},
       kept_in(storage, &StorageObjects::classes, decode_storage_class)},
      {{"CSIDriver", csi, v1, "csidrivers", {"spec.storageCapacity"}},
       kept_in(storage, &StorageObjects::drivers, decode_csi_driver)},
      {{"CSINode", csi, v1, "csinodes", {"spec.drivers"}}, kept_in(storage, &StorageObjects::nodes, decode_csi_node)},
      {{"CSIStorageCapacity",
        csi,
        v1,
        "csistoragecapacities",
        {"storageClassName", "nodeTopology", "capacity", "maximumVolumeSize"}},
       kept_in(storage, &StorageObjects::capacities, decode_storage_capacity)},
      {{"VolumeAttachment", csi, v1, "volumeattachments", {"spec.nodeName", "spec.source.persistentVolumeName"}},
       kept_in(storage, &StorageObjects::attachments, decode_volume_attachment)},
      {{"HorizontalPodAutoscaler",
        "autoscaling",
        {"v2", "v1"},
        "horizontalpodautoscalers",
        {"spec.scaleTargetRef", "spec.minReplicas", "spec.maxReplicas"}},
       kept_in(policies, &Policies::autoscalers, decode_pod_autoscaler)},
      {{"ScaledObject",
        "keda.sh",
        {"v1alpha1"},
        "scaledobjects",
        {"spec.scaleTargetRef", "spec.minReplicaCount", "spec.maxReplicaCount"}},
       kept_in(policies, &Policies::autoscalers, decode_scaled_object)},
      {{"PodDisruptionBudget", "policy", v1, "poddisruptionbudgets", {"spec.selector", "status.disruptionsAllowed"}},
       kept_in(policies, &Policies::disruption_budgets, decode_disruption_budget)},
      {{"ResourceQuota", "", v1, "resourcequotas", {"spec", "status.used"}},
       kept_in(budgets, &Budgets::quotas, decode_quota)},
      {{"ResourceSlice", dra, dra_versions, "resourceslices", {"spec"}},
       kept_in(devices, &DeviceObjects::slices, decode_slice)},
      {{"DeviceClass",
        dra,
        dra_versions,
        "deviceclasses",
        {"metadata.creationTimestamp", "spec.selectors", "spec.extendedResourceName"}},
       kept_in(devices, &DeviceObjects::classes, decode_device_class)},
      {{"DeviceTaintRule", dra, {"v1", "v1beta2", "v1alpha3"}, "devicetaintrules", {"spec"}},
       kept_in(devices, &DeviceObjects::taint_rules, decode_device_taint_rule)},
      {{"AllocationClaim",
        "inference.redhat.com",
        {"v1alpha1"},
        "allocationclaims",
        {"spec.podRef.namespace", "spec.podRef.name", "spec.nodename", "spec.gpuUUID", "spec.profile",
         "spec.migPlacement"}},
       kept_in(devices, &DeviceObjects::slice_allocations, decode_slice_allocation)},
      {{"ResourceClaim",
        dra,
        dra_versions,
        "resourceclaims",
        {"spec.devices.requests", "spec.devices.constraints", "status.allocation.devices.results",
         "status.allocation.nodeSelector", "status.reservedFor", "metadata.deletionTimestamp"}},
       kept_in(devices, &DeviceObjects::claims, decode_claim)},
      {{"ResourceClaimTemplate",
        dra,
        dra_versions,
        "resourceclaimtemplates",
        {"spec.spec.devices.requests", "spec.spec.devices.constraints"}},
       kept_in(devices, &DeviceObjects::templates, decode_claim_template)},
      {{"ResourceFlavor", kueue, kueue_versions, "resourceflavors", {"spec"}},
       kept_in(budgets, &Budgets::flavors, decode_flavor)},
      {{"ClusterQueue",
        kueue,
        kueue_versions,
        "clusterqueues",
        {"spec", "status.conditions", "status.flavorsReservation", "status.flavorsUsage", "status.pendingWorkloads"}},
       kept_in(budgets, &Budgets::cluster_queues, decode_cluster_queue)},
      {{"Cohort", kueue, {"v1beta2", "v1beta1", "v1alpha1"}, "cohorts", {"spec"}},
       kept_in(budgets, &Budgets::cohorts, decode_cohort)},
      {{"LocalQueue", kueue, kueue_versions, "localqueues", {"spec"}},
       kept_in(budgets, &Budgets::local_queues, decode_local_queue)},
      {{"Workload",
        kueue,
        kueue_versions,
        "workloads",
        {"spec.active", "spec.queueName", "status.conditions", "status.admission", "status.admissionChecks",
         "status.reclaimablePods"}},
       kept_in(budgets, &Budgets::queued_workloads, decode_queued_workload)},
      {{"Topology", kueue, {"v1beta2", "v1beta1", "v1alpha1"}, "topologies", {"spec.levels"}},
       kept_in(budgets, &Budgets::topologies, decode_topology)},
      {{"AdmissionCheck", kueue, kueue_versions, "admissionchecks", {"spec.controllerName", "spec.parameters"}},
       kept_in(budgets, &Budgets::admission_checks, decode_admission_check)},
      {{"ProvisioningRequestConfig",
        kueue,
        kueue_versions,
        "provisioningrequestconfigs",
        {"spec.provisioningClassName", "spec.managedResources"}},
       kept_in(budgets, &Budgets::provisioning_configs, decode_provisioning_config)},
      {{"WorkloadPriorityClass", kueue, kueue_versions, "workloadpriorityclasses", {"value"}},
       kept_in(budgets, &Budgets::workload_priorities, decode_workload_priority)},
      {{"PodGroup",
        api_group_of(Scheduler::kubernetes),
        {"v1beta1", "v1alpha3", "v1alpha2"},
        "podgroups",
        {"spec", "status.conditions"}},
       kept_in(gangs, &GangObjects::kubernetes_groups, decode_kubernetes_group)},
      {{"PodGroup", api_group_of(Scheduler::extended), {"v1alpha1"}, "podgroups", {"spec.minMember"}},
       kept_in(gangs, &GangObjects::coscheduling_groups, decode_coscheduling_group)},
      {{"PodGroup",
        api_group_of(Scheduler::volcano),
        {"v1beta1"},
        "podgroups",
        {"spec", "status.phase", "status.conditions"}},
       kept_in(gangs, &GangObjects::volcano_groups, decode_volcano_group)},
      {{"Queue", api_group_of(Scheduler::volcano), {"v1beta1"}, "queues", {"spec", "status.state", "status.allocated"}},
       kept_in(gangs, &GangObjects::volcano_queues, decode_volcano_queue)},
      {{"PodGroup", api_group_of(Scheduler::kai), {"v2alpha2"}, "podgroups", {"spec", "status.schedulingConditions"}},
       kept_in(gangs, &GangObjects::kai_groups, decode_kai_group)},
      {{"Queue",
        api_group_of(Scheduler::kai),
        {"v2"},
        "queues",
        {"spec", "status.allocated", "status.allocatedNonPreemptible"}},
       kept_in(gangs, &GangObjects::kai_queues, decode_kai_queue)},
      {{"Topology", "kai.scheduler", {"v1alpha1"}, "topologies", {"spec.levels"}},
       kept_in(gangs, &GangObjects::kai_topologies, decode_topology)},
      {{"NodePool",
        "karpenter.sh",
        {"v1", "v1beta1"},
        "nodepools",
        {"spec.template.metadata.labels", "spec.template.spec.requirements", "spec.template.spec.taints",
         "spec.template.spec.nodeClassRef", "spec.limits", "spec.replicas", "status.resources", "status.conditions"}},
       kept_in(budgets, &Budgets::node_pools, decode_node_pool)},
      {{"NodeOverlay", "karpenter.sh", {"v1alpha1"}, "nodeoverlays", {"spec.requirements", "spec.capacity"}},
       kept_in(budgets, &Budgets::node_overlays, decode_node_overlay)},
  };
}

const std::vector<SurroundingRow>& surrounding_rows() {
  static const std::vector<SurroundingRow> rows = make_surrounding_rows();
  return rows;
}

}  // namespace

const std::vector<SurroundingKind>& surrounding_kinds() {
  static const std::vector<SurroundingKind> kinds = [] {
    std::vector<SurroundingKind> list;
    for (const SurroundingRow& row : surrounding_rows()) list.push_back(row.kind);
    return list;
  }();
  return kinds;
}

bool add_surrounding(Snapshot& cluster, std::string_view api_version, std::string_view kind, doc::Value object,
                     std::string_view default_namespace) {
  const std::string_view group = contains(api_version, "/") ? api_version.substr(0, api_version.find('/')) : "";
  for (const SurroundingRow& row : surrounding_rows()) {
    if (row.kind.kind != kind || (row.kind.group != group && !api_version.empty())) continue;
    const doc::Value metadata = object["metadata"];
    std::string name = metadata["name"].text();
    // Objects that the server is still to name must not replace one another.
    if (name.empty() && metadata["generateName"])
      name = metadata["generateName"].text() + short_hash(to_string(object.where()) + object.path());
    if (name.empty()) throw metadata["name"].error("is missing", "Give the " + std::string(kind) + " a name.");
    const std::string ns = metadata["namespace"].text();
    row.list.add(cluster, object, ns.empty() ? std::string(default_namespace) : ns, name);
    return true;
  }
  return false;
}

void settle_surroundings(Snapshot& cluster) {
  for (const SurroundingRow& row : surrounding_rows()) row.list.settle(cluster);
}

}  // namespace gpupool::objects
