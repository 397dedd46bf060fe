#include "model/gangs.hpp"

#include <array>

#include "model/names.hpp"

namespace gpupool {

Scheduler scheduler_named(std::string_view name) {
  if (name.empty() || name == names::default_scheduler || name == "hami-scheduler" || name == "das-scheduler")
    return Scheduler::kubernetes;
  if (name == "koord-scheduler" || name == "scheduler-plugins-scheduler") return Scheduler::extended;
  if (name == "volcano" || name == "volcano-scheduler") return Scheduler::volcano;
  return name == "kai-scheduler" || name == names::runai_scheduler ? Scheduler::kai : Scheduler::unknown;
}

std::string_view to_string(Scheduler scheduler) {
  return std::array{"Kubernetes", "Coscheduling", "Volcano", "KAI", "Scheduler"}.at(
      static_cast<std::size_t>(scheduler));
}

std::string_view api_group_of(Scheduler scheduler) {
  return std::array{"scheduling.k8s.io", "scheduling.x-k8s.io", "scheduling.volcano.sh", "scheduling.run.ai", ""}.at(
      static_cast<std::size_t>(scheduler));
}

const std::vector<PodGroup>& GangObjects::groups_of(Scheduler scheduler) const {
  if (scheduler == Scheduler::volcano) return volcano_groups;
  if (scheduler == Scheduler::kai) return kai_groups;
  return scheduler == Scheduler::kubernetes ? kubernetes_groups : coscheduling_groups;
}

}  // namespace gpupool
