#include "kube/read_kinds.hpp"

#include "objects/node_groups.hpp"
#include "objects/surroundings.hpp"

namespace gpupool::kube {
namespace {

// A field selector. It cannot name the reasons that we read, for lack of an "or", so it leaves out the commonest
// others.
std::string telling_events() {
  std::string selector = "reason!=Scheduled";
  for (const char* reason : {"FailedScheduling", "Pulling", "Pulled", "Created", "Started", "Killing", "BackOff",
                             "Failed", "Unhealthy", "SuccessfulCreate", "SuccessfulDelete", "ScalingReplicaSet",
                             "Completed", "SawCompletedJob", "Sync", "PolicyViolation", "PolicyApplied"})
    selector.append(",reason!=").append(reason);
  return selector;
}

bool is_listed(const objects::WorkloadKind& row) { return row.kind != "Pod" && !row.plural.empty(); }

}  // namespace

std::vector<OptionalKind> workload_kinds_of(const objects::WorkloadKinds& table) {
  std::vector<OptionalKind> kinds;
  for (const objects::WorkloadKind& row : table.kinds) {
    if (is_listed(row)) kinds.push_back({row.kind, row.group, row.versions, row.plural});
  }
  return kinds;
}

std::vector<ReadKind> workloads_to_read(const objects::WorkloadKinds& table,
                                        const std::vector<std::string>& kind_files) {
  // A user's own rows may read fields that our protobuf schema lacks.
  const bool may_be_protobuf = kind_files.empty();
  std::vector<ReadKind> kinds;
  for (const objects::WorkloadKind& row : table.kinds) {
    if (!is_listed(row)) continue;
    // A workflow's status holds every step that it ever ran, and only its name and owner are of use.
    kinds.push_back(
        {{row.kind, row.group, row.versions, row.plural}, "", static_cast<bool>(row.workflow), may_be_protobuf});
  }
  for (const objects::DefinitionKind& row : table.definitions)
    kinds.push_back({{row.kind, row.group, row.versions, row.plural}, "", false, may_be_protobuf});
  return kinds;
}

std::vector<ReadKind> surroundings_to_read() {
  std::vector<ReadKind> kinds;
  for (const objects::MachineGroupKind& row : objects::machine_group_kinds)
    kinds.push_back({{row.kind, row.group, {"v1beta2", "v1beta1"}, row.plural}});
  for (const objects::SurroundingKind& row : objects::surrounding_kinds()) {
    kinds.push_back({{std::string(row.kind),
                      std::string(row.group),
                      {row.versions.begin(), row.versions.end()},
                      std::string(row.plural)}});
  }
  return kinds;
}

ReadKind events_to_read() { return {{"Event", "", {"v1"}, "events"}, telling_events()}; }

bool tells_who_holds_what(const OptionalKind& kind) {
  return kind.group == "resource.k8s.io" || kind.kind == "AllocationClaim" ||
         (kind.group.empty() && (kind.kind == "Pod" || kind.kind == "Node"));
}

Error pod_not_whole(const std::string& name) {
  return {ErrorKind::environment, "the reply's pod " + name + " is not whole: it has no containers"};
}

void expect_whole(const Pod& pod) {
  if (pod.spec.containers.empty()) throw pod_not_whole(pod.name);
}

std::string kube_version_in(const Reply& reply) {
  if (!reply.ok()) return {};
  // Feature gates follow the emulated version. Managed clusters write the minor version as "34+".
  const bool emulated = !reply.object()["emulationMinor"].text().empty();
  const std::string major = reply.object()[emulated ? "emulationMajor" : "major"].text();
  std::string minor = reply.object()[emulated ? "emulationMinor" : "minor"].text();
  minor.resize(std::min(minor.find_first_not_of("0123456789"), minor.size()));
  return major.empty() || minor.empty() ? "" : major + "." + minor;
}

}  // namespace gpupool::kube
