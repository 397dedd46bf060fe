#include "plan/controller_labels.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "plan/pod_sets.hpp"

namespace gpupool::planning {
namespace {

enum class ControllerValue {
  fresh,        // a UID, a hash or a generated name
  role,         // in lower case
  ordinal,      // the pod's
  pod_name,     // the workload's name and the ordinal
  of_its_group  // one for each child Job or group of pods
};

struct ControllerLabel {
  std::vector<std::string_view> kinds;
  std::vector<std::string_view> keys;
  ControllerValue value;
};

// Labels that hold the workload's own name are the kinds' `nameLabels`.
const std::vector<ControllerLabel>& controller_labels() {
  using enum ControllerValue;
  static const std::vector<std::string_view> job_name{"job-name", "batch.kubernetes.io/job-name"};
  static const std::vector<std::string_view> job_uid{"controller-uid", "batch.kubernetes.io/controller-uid"};
  static const std::vector<std::string_view> kubeflow{"PyTorchJob", "TFJob",  "XGBoostJob",
                                                      "PaddleJob",  "JAXJob", "MPIJob"};
  static const std::vector<std::string_view> job_sets{"JobSet", "TrainJob"};
  static const std::vector<std::string_view> volcano{"Job.batch.volcano.sh"};
  static const std::vector<ControllerLabel> table{
      {{"Deployment"}, {"pod-template-hash"}, fresh},
      {{"Rollout"}, {"rollouts-pod-template-hash"}, fresh},
      {{"StatefulSet", "DaemonSet", "LeaderWorkerSet"}, {"controller-revision-hash"}, fresh},
      {{"DaemonSet"}, {"pod-template-generation"}, fresh},
      {{"StatefulSet"}, {"apps.kubernetes.io/pod-index"}, ordinal},
      {{"StatefulSet"}, {"statefulset.kubernetes.io/pod-name"}, pod_name},
      {{"CronJob"}, job_name, fresh},
      {{"Job", "CronJob"}, job_uid, fresh},
      {{"Job", "CronJob"}, {"batch.kubernetes.io/job-completion-index"}, of_its_group},
      {job_sets, {"jobset.sigs.k8s.io/jobset-uid"}, fresh},
      {job_sets, {"jobset.sigs.k8s.io/replicatedjob-name"}, role},
      {job_sets, {"jobset.sigs.k8s.io/job-index", "jobset.sigs.k8s.io/job-key"}, of_its_group},
      {job_sets, job_name, of_its_group},
      {job_sets, job_uid, of_its_group},
      {{"LeaderWorkerSet"}, {"leaderworkerset.sigs.k8s.io/template-revision-hash"}, fresh},
      {{"LeaderWorkerSet"},
       {"leaderworkerset.sigs.k8s.io/group-index", "leaderworkerset.sigs.k8s.io/group-key",
        "leaderworkerset.sigs.k8s.io/worker-index"},
       of_its_group},
      {kubeflow, {"training.kubeflow.org/replica-type"}, role},
      {kubeflow, {"training.kubeflow.org/replica-index"}, ordinal},
      {volcano, {"volcano.sh/task-spec"}, role},
      {{"RayJob", "RayService"}, {"ray.io/cluster"}, fresh},
      {{"RayCluster", "RayJob", "RayService"}, {"ray.io/group", "ray.io/node-type"}, of_its_group},
  };
  return table;
}

template <class Visit>
void for_each_controller_label(const Demand& demand, const Visit& visit) {
  const std::string kind = full_kind(demand.workload);
  for (const ControllerLabel& row : controller_labels()) {
    if (std::ranges::count(row.kinds, kind) == 0) continue;
    for (const std::string_view key : row.keys) visit(std::string(key), row.value);
  }
}

std::set<std::string> keys_in_pod_rules(const std::vector<PodSet>& sets) {
  std::set<std::string> keys;
  const auto add = [&](const auto& term) {
    for (const Requirement& requirement : term.pods.value_or(Selector{})) keys.insert(requirement.key);
    keys.insert(term.match_label_keys.begin(), term.match_label_keys.end());
    if constexpr (requires { term.mismatch_label_keys; })
      keys.insert(term.mismatch_label_keys.begin(), term.mismatch_label_keys.end());
  };
  for (const PodSet& pods : sets) {
    std::ranges::for_each(pods.spec.affinity, add);
    std::ranges::for_each(pods.spec.anti_affinity, add);
    std::ranges::for_each(pods.spec.spread, add);
  }
  return keys;
}

// Beyond so many, each pod's own terms make the problem too large.
constexpr std::int64_t most_pods_to_split = 1000;

}  // namespace

Labels labels_of_new_pods(const Demand& demand, const PlanOptions& options) {
  Labels labels = demand.pod_labels;
  if (demand.from_flow && !options.flow_id.empty()) labels[std::string(names::flow_id)] = options.flow_id;
  for_each_controller_label(demand, [&](const std::string& key, ControllerValue value) {
    if (value == ControllerValue::fresh) labels.try_emplace(key, "new-" + demand.workload.name);
    if (value == ControllerValue::role)
      labels.try_emplace(key, lower_case(demand.role.substr(demand.role.rfind('/') + 1)));
  });
  return labels;
}

void split_by_own_labels(std::vector<PodSet>& sets, Findings& findings) {
  const std::set<std::string> named = keys_in_pod_rules(sets);
  const auto differs_by_pod = [&](const PodSet& pods) {
    bool differs = false;
    for_each_controller_label(*pods.demand, [&](const std::string& key, ControllerValue value) {
      if (value < ControllerValue::ordinal || !named.contains(key) || pods.labels.contains(key)) return;
      if (value == ControllerValue::of_its_group || pods.replicas > most_pods_to_split) {
        findings.add(*pods.demand, cause::LabelVaries{key});
      } else {
        differs = true;
      }
    });
    return differs && pods.origin == PodSet::Origin::input && pods.replicas > 0;
  };
  std::vector<bool> to_split;
  for (std::size_t set = 0; !named.empty() && set < sets.size(); ++set) to_split.push_back(differs_by_pod(sets[set]));
  if (std::ranges::count(to_split, true) == 0) return;

  std::vector<PodSet> split;
  std::int64_t ordinal = 0;
  for (std::size_t set = 0; set < sets.size(); ++set) {
    PodSet& pods = sets[set];
    if (!pods.continues) ordinal = pods.demand->first_ordinal + std::ssize(pods.staying);
    for (std::int64_t n = 0; to_split[set] && n < pods.replicas; ++n, ++ordinal) {
      PodSet& one = split.emplace_back(pods);
      one.replicas = 1;
      one.continues = pods.continues || n > 0;
      if (n > 0) one.running.clear();
      for_each_controller_label(*pods.demand, [&](const std::string& key, ControllerValue value) {
        if (value == ControllerValue::ordinal) one.labels[key] = std::to_string(ordinal);
        if (value == ControllerValue::pod_name)
          one.labels[key] = fmt::format("{}-{}", pods.demand->workload.name, ordinal);
      });
    }
    if (!to_split[set]) split.push_back(std::move(pods));
  }
  sets = std::move(split);
}

}  // namespace gpupool::planning
