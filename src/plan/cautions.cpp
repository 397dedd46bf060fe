#include "plan/cautions.hpp"

#include <algorithm>

#include "rules/gpu_units.hpp"

namespace gpupool::planning {
namespace {

bool needs_runtime_class(const Snapshot& cluster) {
  return std::ranges::any_of(cluster.policies.runtime_classes,
                             [](const RuntimeClass& c) { return c.handler == "nvidia" || c.name == "nvidia"; }) ||
         std::ranges::any_of(cluster.nodes,
                             [](const Node& node) { return value_of(node.labels, names::instance_type) == "k3s"; });
}

bool selects_on_mig_labels(const PodSpec& pod) {
  const auto changes = [](const std::string& key) {
    return key.starts_with(names::mig_config) || key.starts_with("nvidia.com/mig-") || key == names::gpu_replicas;
  };
  return std::ranges::any_of(pod.node_selector, [&](const auto& entry) { return changes(entry.first); }) ||
         std::ranges::any_of(pod.node_affinity, [&](const NodeSelectorTerm& term) {
           return std::ranges::any_of(term.labels, changes, &Requirement::key);
         });
}

// `possible` has a node for each distinct unit that the pods may get.
void note_units(const PodSet& pods, const std::vector<const NodeState*>& possible, Findings& findings) {
  using Size = cause::UnitSize::Kind;
  const std::string& resource = *pods.resource;
  const auto* memory = std::get_if<GpuMemory>(&pods.gpu);
  std::set<Size> sizes_said;
  std::set<UnitKind> kinds_said;
  for (const NodeState* node : possible) {
    const Unit& unit = node->units.at(resource);
    const auto say = [&](Size kind) {
      if (sizes_said.insert(kind).second)
        findings.add(*pods.demand,
                     cause::UnitSize{kind, memory->size, resource, unit.profile, unit.memory.value_or(Mebibytes{})});
    };
    if (const auto* whole = std::get_if<WholeDevices>(&pods.gpu);
        whole != nullptr && whole->least_memory.value > 0 && !unit.memory)
      findings.add(*pods.demand, cause::UnitSize{Size::not_known, whole->least_memory, resource});
    if (memory != nullptr) {
      if (!unit.memory) say(Size::not_known);
      if (unit.memory && *unit.memory < memory->size)
        say(unit.kind == UnitKind::mig ? Size::slice_is_smaller : Size::card_is_smaller);
      if (unit.memory && unit.memory_estimated) say(Size::estimated);
      if (counts_as_card(unit.kind)) say(Size::whole_device);
    }
    const bool as_asked = unit.kind == UnitKind::whole || unit.by_card || is_other_accelerator(resource) ||
                          (unit.kind == UnitKind::mig && (memory != nullptr || mig_profile_of(resource)));
    if (as_asked || !kinds_said.insert(unit.kind).second) continue;
    findings.add(*pods.demand, unit.kind == UnitKind::unknown
                                   ? AnyCause(cause::UnknownUnits{node->name(), unit.doubt})
                                   : cause::NotAWholeCard{node->name(), resource, to_string(unit.kind)});
  }
}

std::vector<const NodeState*> one_node_for_each_unit(const ClusterState& cluster, const rules::BuiltProblem& built,
                                                     Index option) {
  std::vector<const NodeState*> samples;
  std::set<std::pair<UnitKind, std::optional<Mebibytes>>> seen;
  for (const packing::Offer& offer : built.problem.options[option]) {
    const NodeState& node = cluster.node(built.nodes[offer.bin]);
    const auto unit = node.units.find(built.choices[option].resource);
    if (unit != node.units.end() && seen.emplace(unit->second.kind, unit->second.memory).second)
      samples.push_back(&node);
  }
  return samples;
}

}  // namespace

void check_requests(const Context& context, std::span<const PodSet> sets, Findings& findings) {
  const bool class_needed = context.options.mode == GpuMode::shared && needs_runtime_class(context.cluster.snapshot());
  for (const PodSet& pods : sets) {
    if (pods.origin != PodSet::Origin::input || pods.continues) continue;
    rules::check_units_add_up(&context.cluster, pods, findings);
    if (class_needed && pods.wants_gpu() && !is_for_other_accelerator(pods.gpu) && pods.spec.runtime_class.empty())
      findings.add(*pods.demand, cause::RuntimeClassNeeded{});
  }
}

void add_unit_notes(const ClusterState& cluster, const Attempt& attempt, Findings& findings) {
  // The scheduler may use any node of a choice, so each distinct unit there counts.
  std::map<Index, std::vector<const NodeState*>> samples;
  for (Index set = 0; set < attempt.sets.size(); ++set) {
    const PodSet& pods = attempt.sets[set];
    if (pods.origin != PodSet::Origin::input || pods.continues || pods.units() == 0) continue;
    const auto [entry, is_new] = samples.try_emplace(attempt.option_of(set));
    if (is_new) entry->second = one_node_for_each_unit(cluster, attempt.built, entry->first);
    note_units(pods, entry->second, findings);
  }
}

void add_packing_doubts(const Snapshot& cluster, const Attempt& attempt, bool recuts, Findings& findings) {
  using What = cause::NotModelled::What;
  for (const PodSet& pods : attempt.sets) {
    if (recuts && selects_on_mig_labels(pods.spec)) findings.add(*pods.demand, cause::NotModelled{What::mig_label});
    if (attempt.packed()) continue;
    const auto unknown = attempt.built.unknown_cards.find(static_cast<Index>(&pods - attempt.sets.data()));
    if (unknown != attempt.built.unknown_cards.end())
      findings.add(*pods.demand, cause::NotModelled{What::unknown_cards, unknown->second});
    // A memory demand, or another resource that some nodes advertise, is planned on what is advertised.
    for (const DeviceClass& one : cluster.devices.classes) {
      const bool is_its_gpu =
          pods.units() > 0 && pods.limit_claim.requests.empty() && pods.resource == one.extended_resource;
      if (is_its_gpu || pods.requests.contains(one.extended_resource))
        findings.add(*pods.demand, cause::NotModelled{What::extended_resource, one.extended_resource});
    }
  }
}

std::string pool_kind(const ClusterState& cluster, const Attempt& attempt) {
  std::set<Index> seen;
  std::set<UnitKind> kinds;
  for (Index set = 0; set < attempt.sets.size(); ++set) {
    if (!attempt.sets[set].wants_gpu() || !seen.insert(attempt.built.feasible_of[set]).second) continue;
    for (const Index bin : attempt.built.feasible_for(set)) {
      for (const auto& entry : cluster.node(attempt.built.nodes[bin]).units) kinds.insert(entry.second.kind);
    }
  }
  if (kinds.contains(UnitKind::unknown)) return "unknown";
  return kinds.empty() ? "none" : kinds.size() > 1 ? "mixed" : std::string(to_string(*kinds.begin()));
}

}  // namespace gpupool::planning
