#include "ask/teams.hpp"

#include "ask/usage_rows.hpp"

namespace gpupool {

void add_teams(Usage& usage, const Snapshot& cluster, const std::string& label) {
  usage.team_label = label;
  const auto team_of = [&](const std::string& ns, const std::string& name) {
    if (label.empty()) return ns;
    const Pod* pod = find_pod(cluster, ns, name);
    return std::string(pod == nullptr ? "" : value_of(pod->labels, label));
  };
  for (NodeUsage& node : usage.nodes) {
    for (UsageRow& row : node.rows) {
      for (Holder& holder : row.holders) holder.team = team_of(holder.ns, holder.pod);
    }
    for (Holder& holder : node.uncounted) holder.team = team_of(holder.ns, holder.pod);
  }
  for (WaitingPod& pod : usage.waiting) pod.team = team_of(pod.ns, pod.name);
}

}  // namespace gpupool
