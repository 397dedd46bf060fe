#include "plan/apply.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "plan/template_change.hpp"

namespace gpupool::planning {
namespace {

using OldPods = UpdatePolicy::Pods;
using rules::TemplateChange;

const Demand* live_template(const ClusterState& cluster, const Demand& demand) {
  const Controller* live = cluster.controller(demand.workload);
  if (live == nullptr) return nullptr;
  const auto found = std::ranges::find(live->demands, demand.role, &Demand::role);
  return found == live->demands.end() ? nullptr : &*found;
}

std::int64_t ordinal_of_pod(const Pod* pod) {
  return parse_integer(std::string_view(pod->name).substr(pod->name.rfind('-') + 1)).value_or(0);
}

bool is_same_selector(Selector one, Selector other) {
  const auto key = [](const Requirement& requirement) {
    return std::tie(requirement.key, requirement.op, requirement.values);
  };
  std::ranges::sort(one, {}, key);
  std::ranges::sort(other, {}, key);
  return one == other;
}

void check_immutable_fields(const Demand& demand, const Demand& live, Findings& findings) {
  if (demand.facts->maker != TemplateFacts::Maker::kubernetes || demand.batch || demand.from_flow) return;
  if (demand.pod_selector && live.pod_selector && !is_same_selector(*demand.pod_selector, *live.pod_selector))
    findings.add(demand, cause::ImmutableField{"selector"});
  // An older snapshot has only their names.
  const auto is_same = [](const VolumeClaim& one, const VolumeClaim& old) {
    return one.name == old.name && (old.size == 0 || (one.size == old.size && one.storage_class == old.storage_class));
  };
  if (!std::ranges::equal(demand.volume_templates, live.volume_templates, is_same))
    findings.add(demand, cause::ImmutableField{"volumeClaimTemplates"});
}

// Until the packing has chosen a resource or nodes for it, it is not known what `render` makes of the template.
bool is_rendered_as_it_stands(const Context& context, const PodSet& pods) {
  return !context.options.pin && pods.resource && !pods.claim_is_rendered &&
         (!pods.wants_gpu() || context.options.mode == GpuMode::exclusive);
}

// The pods that would count as replicas, the lowest ordinals first.
std::vector<const Pod*> lasting_pods(const ClusterState& cluster, const PresentPods& present, const PodSet& pods,
                                     const Demand* live) {
  const Demand& demand = *pods.demand;
  std::vector<const Pod*> lasting;
  std::ranges::copy_if(present.bound, std::back_inserter(lasting), [&](const Pod* pod) {
    const std::size_t node = cluster.index_of(pod->spec.node_name);
    return !pod->terminating && (node == no_node || !cluster.node(node).is_removed) &&
           (demand.role.empty() || could_be_made_from(*pod, live != nullptr ? *live : demand));
  });
  if (demand.workload.kind == "StatefulSet") std::ranges::stable_sort(lasting, {}, ordinal_of_pod);
  return lasting;
}

std::int64_t resolved(UpdatePolicy::Share share, std::int64_t replicas, bool round_up) {
  if (!share.is_percentage) return share.value;
  return round_up ? divide_up(share.value * replicas, 100) : share.value * replicas / 100;
}

std::optional<RollingUpdate> rolling_update_of(const PodSet& pods) {
  const Demand& demand = *pods.demand;
  const UpdatePolicy& policy = demand.facts->update;
  if (!demand.rolling_update || policy.pods > OldPods::blue_green) return std::nullopt;
  if (pods.replicas == demand.replicas || demand.facts->maker != TemplateFacts::Maker::kubernetes || demand.from_flow)
    return demand.rolling_update;
  const std::int64_t surge = resolved(policy.max_surge, pods.replicas, true);
  const std::int64_t unavailable = resolved(policy.max_unavailable, pods.replicas, false);
  return RollingUpdate{surge, surge == 0 && unavailable == 0 ? 1 : unavailable};
}

bool takes_no_less(const PodSet& pods, const std::vector<const Pod*>& old) {
  Resources spare;
  add_to(spare, requests_of(rendered_spec(pods)), pods.replicas);
  for (const Pod* pod : old) add_to(spare, requests_of(pod->spec), -1);
  return std::ranges::all_of(spare, [](const auto& left) { return left.second >= 0; });
}

// How many of `lasting` stay.
std::int64_t pods_that_stay(const Context& context, const PodSet& pods, const std::vector<const Pod*>& lasting) {
  const Demand& demand = *pods.demand;
  const UpdatePolicy& policy = demand.facts->update;
  const std::int64_t all = std::ssize(lasting);
  const std::int64_t wanted = std::min(all, pods.replicas);
  const bool is_settled = is_rendered_as_it_stands(context, pods);
  switch (policy.pods) {
    case OldPods::overlap:
      return all;
    case OldPods::take_turns:
      // Room for the next run covers this one too, unless it is smaller.
      return is_settled && pods.change != TemplateChange::none && takes_no_less(pods, lasting) ? 0 : all;
    case OldPods::fixed:
      return is_settled ? wanted : 0;
    case OldPods::stay:
      return is_settled || pods.change == TemplateChange::certain ? wanted : 0;
    case OldPods::replaced:
    case OldPods::blue_green:
      break;
  }
  // Which pods a smaller Deployment keeps is its controller's choice, so they are all placed anew.
  const bool keeps_known_pods = all <= pods.replicas || demand.workload.kind == "StatefulSet";
  if (pods.change == TemplateChange::none && is_settled && keeps_known_pods && demand.role.empty()) return wanted;
  return std::min(wanted, policy.partition);
}

// Under OnDelete, each node keeps the pod that it has, and only the others get one.
void keep_daemon_pods(const std::vector<const Pod*>& lasting, PodSet& pods) {
  NodeSelectorTerm elsewhere;
  for (const Pod* pod : lasting)
    elsewhere.fields.push_back({"metadata.name", Requirement::Operator::not_in, {pod->spec.node_name}});
  pods.spec.node_affinity = both_affinities(pods.spec.node_affinity, {elsewhere});
  pods.staying = lasting;
}

void leave_running(const Context& context, std::vector<const Pod*> lasting, PodSet& pods, Findings& findings) {
  const Demand& demand = *pods.demand;
  const UpdatePolicy& policy = demand.facts->update;
  const bool is_changed = pods.change == TemplateChange::certain;
  if (demand.per_node) {
    if (policy.pods == OldPods::stay && is_changed && !lasting.empty()) keep_daemon_pods(lasting, pods);
  } else {
    lasting.resize(static_cast<std::size_t>(pods_that_stay(context, pods, lasting)));
    if (policy.pods != OldPods::overlap) pods.replicas -= std::min<std::int64_t>(pods.replicas, std::ssize(lasting));
    pods.staying = std::move(lasting);
  }
  const bool is_a_run = policy.pods == OldPods::overlap || policy.pods == OldPods::take_turns;
  if (!pods.staying.empty() && (is_a_run || (is_changed && policy.pods != OldPods::fixed)))
    findings.add(demand, cause::PodsStay{is_a_run ? policy.pods : OldPods::stay, std::ssize(pods.staying)});
}

}  // namespace

void keep_live_replicas(const Context& context, const PresentPods& present, PodSet& pods, Findings& findings) {
  const Demand& demand = *pods.demand;
  if (!demand.facts->update.omits_replicas || demand.facts->update.is_hook) return;
  const Demand* live = live_template(context.cluster, demand);
  const std::int64_t now =
      live != nullptr ? live->replicas
                      : std::ranges::count(present.bound, false, &Pod::terminating) + std::ssize(present.waiting);
  // One that was scaled to zero is planned as it would wake.
  if (now <= pods.replicas) return;
  // An autoscaler puts back what the apply resets.
  const bool is_reset = live != nullptr && live->marks.applied_replicas && !pods.max_replicas;
  findings.add(demand, cause::ReplicasLeftOut{now, is_reset});
  if (!is_reset) pods.replicas = now;
}

void apply_over(const Context& context, PresentPods& present, PodSet& pods, Findings& findings) {
  const Demand& demand = *pods.demand;
  const UpdatePolicy& policy = demand.facts->update;
  const Demand* live = live_template(context.cluster, demand);
  pods.update = rolling_update_of(pods);
  pods.superseded = std::exchange(present.waiting, {});
  if (live == nullptr && present.bound.empty()) return;

  if (demand.facts->maker != TemplateFacts::Maker::unknown && !demand.from_flow && !policy.is_hook) {
    std::vector<const Pod*> lasting = lasting_pods(context.cluster, present, pods, live);
    pods.change = change_of_template(pods, live, lasting);
    if (live != nullptr) check_immutable_fields(demand, *live, findings);
    // A suspended Job's placement may still be changed.
    if (policy.pods == OldPods::fixed && pods.change == TemplateChange::certain &&
        (live == nullptr || !live->suspended))
      findings.add(demand, cause::ImmutableField{demand.workload.kind == "Pod" ? "spec" : "template"});
    leave_running(context, std::move(lasting), pods, findings);
    if (policy.pods == OldPods::fixed && live != nullptr && context.cluster.controller(demand.workload)->finished &&
        is_rendered_as_it_stands(context, pods)) {
      pods.replicas = 0;
      findings.add(demand, cause::PodsStay{OldPods::fixed});
    }
  }
  const std::set<const Pod*> staying(pods.staying.begin(), pods.staying.end());
  std::erase_if(present.bound, [&](const Pod* pod) { return staying.contains(pod); });
  // Where all go, the first of several templates takes them: they are released together either way.
  if (demand.role.empty() || policy.pods <= OldPods::blue_green || policy.is_hook) {
    pods.running = std::exchange(present.bound, {});
    return;
  }
  const auto others = std::stable_partition(present.bound.begin(), present.bound.end(), [&](const Pod* pod) {
    return !pod->terminating && (!pods.staying.empty() || !could_be_made_from(*pod, live != nullptr ? *live : demand));
  });
  pods.running.assign(others, present.bound.end());
  present.bound.erase(others, present.bound.end());
}

}  // namespace gpupool::planning
