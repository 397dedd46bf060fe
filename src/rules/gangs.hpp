// Which pods a scheduler binds together or not at all, and what keeps such a gang from forming.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "causes/findings.hpp"
#include "rules/pod_set.hpp"

namespace gpupool::rules {

// The PodGroup that a pod names.
struct GroupName {
  Scheduler scheduler = Scheduler::kubernetes;  // whose kind of PodGroup it is
  std::string ns;
  std::string name;  // empty for none

  auto operator<=>(const GroupName&) const = default;
};

// The template's schedulerName, or the one that its operator will fill in.
[[nodiscard]] std::string scheduler_of(const ClusterState& cluster, const PodSet& pods);
[[nodiscard]] GroupName group_named_by(const Pod& pod);
[[nodiscard]] const PodGroup* find_group(const ClusterState& cluster, const GroupName& name);
// Whether the source listed that scheduler's PodGroups, Queues or Topologies.
[[nodiscard]] bool lists_kind(const Snapshot& cluster, std::string_view kind, std::string_view group);

// The pods of one PodGroup; or of one workload, for which its scheduler will make the PodGroups.
struct Gang {
  GroupName name;
  const PodGroup* group = nullptr;
  std::vector<std::size_t> sets;
  std::vector<const Pod*> others;  // its pods in the cluster that the sets do not stand for
  std::int64_t pods = 0;           // of the sets
  std::int64_t least = 1;          // with the others
  bool states_least = false;
  std::vector<PodGroup::Part> parts;
  std::string level;
  std::string topology;

  // How many of the sets' pods must bind at once.
  [[nodiscard]] std::int64_t least_of_sets() const;
  // The name of the part that a pod is in.
  [[nodiscard]] std::string_view part_of(const Labels& labels) const;
};

class Gangs {
 public:
  explicit Gangs(const ClusterState& cluster) : cluster_(cluster) {}

  [[nodiscard]] std::vector<Gang> among(std::span<const PodSet> sets) const;
  // The PodGroup that was made for a workload, which says why it waits before any pod exists.
  [[nodiscard]] GroupName group_of(const ObjectRef& workload) const;
  [[nodiscard]] const std::vector<const Pod*>& members_of(const GroupName& name) const;

 private:
  void add_others(Gang& gang, std::span<const PodSet> sets) const;

  const ClusterState& cluster_;
  // Worked out when first asked for.
  mutable std::optional<std::map<GroupName, std::vector<const Pod*>>> members_;
  mutable std::optional<std::map<ObjectRef, GroupName>> by_owner_;
};

// A missing PodGroup or Topology, too few pods, and fields that we do not model.
void check_gang(const ClusterState& cluster, const Gang& gang, std::span<const PodSet> sets, Findings& findings);
// The node label for a level, which KAI lets a Topology give another name.
[[nodiscard]] std::string label_of_level(const ClusterState& cluster, const std::string& topology,
                                         const std::string& level);

}  // namespace gpupool::rules
