#include "plan/scale_up.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "plan/group_growth.hpp"
#include "plan/pool_growth.hpp"

namespace gpupool::planning {
namespace {

using Doubt = cause::ScaleUpUnknown;

bool names_its_nodes(const PodSpec& pod) {
  const auto is_by_name = [](const NodeSelectorTerm& term) {
    return std::ranges::count(term.fields, Requirement::Operator::in, &Requirement::op) > 0 ||
           std::ranges::any_of(term.labels, [](const Requirement& requirement) {
             return requirement.key == names::hostname && requirement.op == Requirement::Operator::in;
           });
  };
  return pod.node_selector.contains(names::hostname) ||
         (!pod.node_affinity.empty() && std::ranges::all_of(pod.node_affinity, is_by_name));
}

// An autoscaler acts on pods that wait for the scheduler, and not on a DaemonSet's.
bool can_trigger_scale_up(const PodSet& pods) {
  const bool lacks_a_limit = std::holds_alternative<GpuMemory>(pods.gpu) && pods.units() == 0 && !pods.has_claim();
  const bool is_made = pods.origin == PodSet::Origin::input ||
                       (pods.origin == PodSet::Origin::displaced && pods.running.front()->controller);
  return is_made && !pods.demand->per_node && pods.spec.node_name.empty() && !lacks_a_limit;
}

bool has_a_class(const PodSet& pods) { return pods.spec.node_selector.contains(names::gke_compute_class); }

// Clouds put a pool's name into its groups' names, and GKE may cut it short.
bool may_be_of_selected_pool(const NodeGroup& group, const PodSet& pods) {
  constexpr std::size_t surely_kept = 6;
  const std::string name = lower_case(group.name);
  const bool is_a_clouds = name.starts_with("gke-") || name.starts_with("aks-") || name.starts_with("eks");
  return !is_a_clouds || std::ranges::all_of(names::cloud_pool_labels, [&](std::string_view key) {
    return contains(name, lower_case(value_of(pods.spec.node_selector, key).substr(0, surely_kept)));
  });
}

class ScaleUpQuestion {
 public:
  ScaleUpQuestion(ClusterState& cluster, const PlanOptions& options, const NodeAutoscalers& autoscalers,
                  const Attempt& attempt)
      : cluster_(cluster), options_(options), autoscalers_(autoscalers), attempt_(attempt) {
    // Nobody cuts a new node, so a pod that is rendered with a whole card gets one.
    if (options_.mode == GpuMode::mix) options_.mode = GpuMode::exclusive;
    for (Index set = 0; set < attempt.sets.size(); ++set) {
      lacking_.push_back(attempt.unplaced(set));
      if (lacking_.back() == 0) continue;
      all_can_trigger_ = all_can_trigger_ && can_trigger_scale_up(attempt.sets[set]);
      if (can_trigger_scale_up(attempt.sets[set]))
        left_over_.emplace_back(attempt.sets[set]).replicas = lacking_.back();
    }
  }

  bool answer(Findings& findings) {
    if (left_over_.empty()) return false;
    const auto groups =
        groups_where([](const NodeGroup& group) { return !is_open(group) || (group.shape && group.setback.empty()); });
    GroupGrowth growth = grow(InstanceSizes::smallest, groups);
    // A node that just holds a pod has no room for one that must be beside it.
    const auto has_affinity = [](const PodSet& pods) { return !pods.spec.affinity.empty(); };
    if (!growth.helps && !cluster_.snapshot().budgets.node_pools.empty() &&
        std::ranges::any_of(attempt_.sets, has_affinity)) {
      if (GroupGrowth largest = grow(InstanceSizes::largest, groups); largest.helps) growth = std::move(largest);
    }
    const std::vector<Doubt> doubts = growth.helps || !all_can_trigger_ ? std::vector<Doubt>{} : doubts_after(growth);
    if (doubts.empty()) findings.add(growth.findings);
    for (const Doubt& doubt : doubts) findings.add(*left_over_.front().demand, doubt);
    return growth.helps && all_can_trigger_;
  }

 private:
  static bool is_open(const NodeGroup& group) { return group.room > 0 && !group.paused; }

  template <class Test>
  [[nodiscard]] std::vector<const NodeGroup*> groups_where(const Test& test) const {
    std::vector<const NodeGroup*> groups;
    for (const NodeGroup& group : autoscalers_.groups) {
      const auto retires_it = [&](const Selector& selector) {
        Labels labels = group.shape->node.labels;
        labels.erase(std::string(names::hostname));
        return matches(selector, labels);
      };
      if (test(group) && (!group.shape || std::ranges::none_of(options_.retired, retires_it))) groups.push_back(&group);
    }
    return groups;
  }

  // With the pods that have a node left where they are, which is quick; and failing that, with all packed anew.
  [[nodiscard]] GroupGrowth grow(InstanceSizes sizes, const std::vector<const NodeGroup*>& groups) const {
    GroupGrowth growth = grow_for_the_rest(sizes, groups);
    const auto may_grow = [](const NodeGroup* group) { return is_open(*group); };
    if (growth.helps || std::ranges::none_of(groups, may_grow)) return growth;
    GroupGrowth anew = grow_groups(cluster_, options_, groups, attempt_.sets, lacking_, attempt_.built.nodes);
    growth.is_undecided = anew.is_undecided;
    return anew.helps ? anew : growth;
  }

  [[nodiscard]] GroupGrowth grow_for_the_rest(InstanceSizes sizes, const std::vector<const NodeGroup*>& groups) const {
    const Trial trial(cluster_);
    place_pods(cluster_, options_, attempt_);
    std::vector<PodSet> rest = left_over_;
    Findings of_pools;
    grow_pools(cluster_, options_, attempt_, sizes, rest, of_pools);
    if (rest.empty() || groups.empty()) return {.helps = rest.empty(), .findings = std::move(of_pools)};
    std::vector<std::int64_t> lacking(rest.size());
    std::ranges::transform(rest, lacking.begin(), &PodSet::replicas);
    GroupGrowth growth = grow_groups(cluster_, options_, groups, rest, lacking, {});
    Findings all;
    for (const Findings::Entry& entry : of_pools.entries()) {
      if (!growth.helps || std::get<cause::ScaleUp>(entry.cause->value).helps)
        all.add(entry.cause->value, entry.subject, entry.where);
    }
    all.add(growth.findings);
    growth.findings = std::move(all);
    return growth;
  }

  [[nodiscard]] std::vector<Doubt> doubts_after(const GroupGrowth& growth) const {
    if (std::ranges::any_of(left_over_, names_its_nodes, &PodSet::spec)) return {};
    std::vector<Doubt> doubts = autoscalers_.unread;
    if (doubts.empty() && std::ranges::any_of(left_over_, has_a_class))
      doubts.push_back({Doubt::Kind::groups_on_demand, "the pod asks for a ComputeClass"});

    std::vector<std::string> shapeless;
    for (const NodeGroup* group : groups_where([](const NodeGroup& one) { return is_open(one) && !one.shape; })) {
      if (std::ranges::any_of(left_over_, [&](const PodSet& pods) { return may_be_of_selected_pool(*group, pods); }))
        shapeless.push_back(group->name);
    }
    if (!shapeless.empty()) doubts.push_back({Doubt::Kind::shape_not_known, abridged(shapeless, 3)});

    const auto shaped = groups_where([](const NodeGroup& group) { return is_open(group) && group.shape; });
    if (growth.is_undecided) doubts.push_back({Doubt::Kind::not_modelled, shaped.front()->name});
    const auto is_set_back = [](const NodeGroup* group) { return !group->setback.empty(); };
    if (std::ranges::none_of(shaped, is_set_back)) return doubts;
    const GroupGrowth later = grow(InstanceSizes::smallest, shaped);
    for (const NodeGroup* group : later.helps ? shaped : std::vector<const NodeGroup*>{}) {
      if (is_set_back(group) && takes_some(later, *group))
        doubts.push_back({Doubt::Kind::set_back, group->name, group->setback});
    }
    return doubts;
  }

  static bool takes_some(const GroupGrowth& growth, const NodeGroup& group) {
    return std::ranges::any_of(growth.findings.entries(), [&](const Findings::Entry& entry) {
      return std::ranges::any_of(
          std::get<cause::ScaleUp>(entry.cause->value).pools,
          [&](const cause::NodePoolOutcome& outcome) { return outcome.took_some && outcome.pool == group.name; });
    });
  }

  ClusterState& cluster_;
  PlanOptions options_;
  const NodeAutoscalers& autoscalers_;
  const Attempt& attempt_;
  std::vector<std::int64_t> lacking_;  // by set
  std::vector<PodSet> left_over_;      // those that an autoscaler would see
  bool all_can_trigger_ = true;
};

}  // namespace

bool scale_up_would_help(ClusterState& cluster, const PlanOptions& options, const NodeAutoscalers& autoscalers,
                         const Attempt& attempt, Findings& findings) {
  const bool has_none =
      autoscalers.groups.empty() && autoscalers.unread.empty() && cluster.snapshot().budgets.node_pools.empty();
  if (attempt.packed() || (has_none && std::ranges::none_of(attempt.sets, has_a_class))) return false;
  // New nodes may be in another domain than the one that holds a part of a group.
  if (attempt.no_domain) {
    Attempt anew = attempt;
    const std::size_t tie = attempt.sets[attempt.no_domain->first].ties.front().id;
    for (Index set = 0; set < anew.sets.size(); ++set) {
      if (!anew.sets[set].ties.empty() && anew.sets[set].ties.front().id == tie)
        anew.solution.packing.assignments[set].portions.clear();
    }
    if (Findings of_whole; ScaleUpQuestion(cluster, options, autoscalers, anew).answer(of_whole)) {
      findings.add(of_whole);
      return true;
    }
  }
  return ScaleUpQuestion(cluster, options, autoscalers, attempt).answer(findings);
}

}  // namespace gpupool::planning
