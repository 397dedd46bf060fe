// The PodGroups, Queues and Topologies of gang schedulers.
#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.hpp"
#include "base/units.hpp"
#include "objects/core.hpp"
#include "objects/surrounding_decoders.hpp"

namespace gpupool::objects {
namespace {

std::int64_t gang_size(doc::Value count, std::int64_t fallback = 0) {
  return std::clamp<std::int64_t>(count.integer(fallback), 0, INT32_MAX);
}

Resources decode_queue_amounts(doc::Value map) {
  Resources amounts;
  for (const doc::Member& member : map.members()) {
    // Volcano writes what it does not bound as the largest number that it has.
    const auto amount = parse_quantity(trim(member.value.view()));
    if (!amount && member.value.view().size() > 15) continue;
    amounts.emplace(member.key, decode_budget_amount(member.value, member.key));
  }
  return amounts;
}

PodGroup group_with_owner(doc::Value object, std::int64_t min_pods) {
  PodGroup group{.min_pods = min_pods};
  if (const auto owners = object["metadata"]["ownerReferences"].items(); !owners.empty())
    group.owner = {owners[0]["kind"].text(), object["metadata"]["namespace"].text("default"), owners[0]["name"].text()};
  return group;
}

// Left out, it is zero. Nothing for -1, which is no bound.
std::optional<std::int64_t> decode_kai_bound(doc::Value value, double scale) {
  if (!value) return 0;
  const std::optional<double> amount = parse_number(value.view());
  if (!amount) throw value.error("must be a number", "Write it like 4 or 0.5, and -1 for no bound.");
  if (*amount < 0) return std::nullopt;
  return std::llround(std::min(*amount * scale, 1e18));
}

Resources decode_kai_usage(doc::Value map) {
  Resources usage;
  for (const doc::Member& member : map.members()) {
    if (member.key == "cpu" || member.key == "memory") {
      usage.emplace(member.key, decode_budget_amount(member.value, member.key));
    } else if (member.key.ends_with("/gpu")) {
      add_to(usage, {{std::string(kai_gpu), decode_budget_amount(member.value, "cpu")}});
    }
  }
  return usage;
}

void add_kai_subgroups(PodGroup& group, doc::Value spec) {
  const std::vector<doc::Value> all = spec["subGroups"].items();
  std::set<std::string_view> parents;
  for (const doc::Value one : all) parents.insert(one["parent"].view());
  const auto may_leave_some_out = [](doc::Value one) { return static_cast<bool>(one["minSubGroup"]); };
  const bool needs_each = !may_leave_some_out(spec) && std::ranges::none_of(all, may_leave_some_out);
  std::int64_t together = 0;
  for (const doc::Value one : all) {
    const doc::Value place = one["topologyConstraint"];
    if (parents.contains(one["name"].view())) {
      if (!place["requiredTopologyLevel"].view().empty())
        group.unmodelled = "the topologyConstraint of a parent subgroup";
      continue;
    }
    group.parts.push_back({one["name"].text(), needs_each ? gang_size(one["minMember"]) : 0,
                           place["requiredTopologyLevel"].text(), place["topology"].text(group.topology)});
    together += group.parts.back().min_pods;
  }
  if (!needs_each) group.unmodelled = "minSubGroup";
  if (together > 0) group.min_pods = together;
}

}  // namespace

NodeTopology decode_topology(doc::Value object) {
  NodeTopology topology;
  for (const doc::Value level : object["spec"]["levels"].items()) {
    const std::string label = level["nodeLabel"].text();
    topology.levels.emplace(label, label);
    topology.levels.emplace(level["alias"].text(label), label);
  }
  return topology;
}

PodGroup decode_kubernetes_group(doc::Value object) {
  const doc::Value spec = object["spec"];
  PodGroup group = group_with_owner(object, gang_size(spec["schedulingPolicy"]["gang"]["minCount"], 1));
  for (const doc::Value constraint : spec["schedulingConstraints"]["topology"].items()) {
    if (!group.level.empty()) group.unmodelled = "a second topology constraint";
    group.level = constraint["key"].text();
  }
  if (!spec["resourceClaims"].items().empty()) group.unmodelled = "resourceClaims";
  if (spec["parentCompositePodGroupName"]) group.unmodelled = "parentCompositePodGroupName";
  for (const doc::Value condition : object["status"]["conditions"].items()) {
    if (condition["status"].view() == "False" && condition["type"].view().ends_with("Scheduled"))
      group.message = condition["message"].text();
  }
  return group;
}

PodGroup decode_coscheduling_group(doc::Value object) {
  return group_with_owner(object, gang_size(object["spec"]["minMember"], 1));
}

PodGroup decode_volcano_group(doc::Value object) {
  const doc::Value spec = object["spec"];
  PodGroup group = group_with_owner(object, gang_size(spec["minMember"], 1));
  group.queue = spec["queue"].text();
  group.priority_class = spec["priorityClassName"].text();
  group.min_resources = decode_queue_amounts(spec["minResources"]);
  // The job controller adds the names that a ResourceQuota has for the same amounts.
  std::erase_if(group.min_resources, [](const auto& entry) {
    return entry.first.starts_with("requests.") || entry.first.starts_with("limits.") ||
           entry.first.starts_with("count/") || entry.first == "pods";
  });
  std::int64_t of_tasks = 0;
  for (const doc::Member& task : spec["minTaskMember"].members()) {
    group.parts.push_back({std::string(task.key), gang_size(task.value)});
    of_tasks += group.parts.back().min_pods;
  }
  // Volcano then goes by the group's minimum alone.
  if (of_tasks > group.min_pods) group.parts.clear();
  if (spec["networkTopology"] && spec["networkTopology"]["mode"].view() != "soft") group.unmodelled = "networkTopology";
  if (!spec["subGroupPolicy"].items().empty()) group.unmodelled = "subGroupPolicy";

  const std::string_view phase = object["status"]["phase"].view();
  group.is_pending = phase == "Pending";
  for (const doc::Value condition : object["status"]["conditions"].items()) {
    if (phase != "Running" && condition["type"].view() == "Unschedulable" && condition["status"].view() != "False")
      group.message = condition["message"].text(condition["reason"].view());
  }
  return group;
}

PodGroup decode_kai_group(doc::Value object) {
  const doc::Value spec = object["spec"];
  PodGroup group = group_with_owner(object, gang_size(spec["minMember"], 1));
  group.queue = spec["queue"].text();
  group.level = spec["topologyConstraint"]["requiredTopologyLevel"].text();
  group.topology = spec["topologyConstraint"]["topology"].text();
  group.priority_class = spec["priorityClassName"].text();
  group.preemptibility = spec["preemptibility"].text();
  add_kai_subgroups(group, spec);
  // The latest is last.
  for (const doc::Value condition : object["status"]["schedulingConditions"].items()) {
    std::vector<std::string> reasons;
    for (const doc::Value reason : condition["reasons"].items()) reasons.emplace_back(trim(reason["message"].view()));
    group.message = reasons.empty() ? std::string(trim(condition["message"].view())) : join(reasons, " ");
  }
  return group;
}

SchedulerQueue decode_volcano_queue(doc::Value object) {
  const doc::Value spec = object["spec"];
  const std::string state = object["status"]["state"].text();
  // The scheduler sets the root's capability itself, to what the cluster has.
  const bool is_root = object["metadata"]["name"].view() == "root";
  SchedulerQueue queue{.parent = spec["parent"].text(),
                       .closed = state == "Open" ? "" : state,
                       .limit = is_root ? Resources{} : decode_queue_amounts(spec["capability"]),
                       .quota = is_root ? Resources{} : decode_queue_amounts(spec["deserved"]),
                       .guarantee = is_root ? Resources{} : decode_queue_amounts(spec["guarantee"]["resource"]),
                       .reclaimable = spec["reclaimable"].boolean(true)};
  // For these two, Volcano takes zero as no bound.
  std::erase_if(queue.limit,
                [](const auto& line) { return line.second == 0 && (line.first == "cpu" || line.first == "memory"); });
  for (const doc::Member& rule : spec["affinity"].members()) {
    if (!rule.value["requiredDuringSchedulingIgnoredDuringExecution"].items().empty()) queue.has_node_groups = true;
  }
  if (object["status"]) queue.allocated = decode_queue_amounts(object["status"]["allocated"]);
  return queue;
}

SchedulerQueue decode_kai_queue(doc::Value object) {
  SchedulerQueue queue{.parent = object["spec"]["parentQueue"].text()};
  // In cards, thousandths of a core, and megabytes.
  constexpr std::pair<std::string_view, double> scales[] = {{kai_gpu, 1000}, {"cpu", 1}, {"memory", 1e6}};
  for (const auto& [name, scale] : scales) {
    const doc::Value bounds = object["spec"]["resources"][name];
    if (const auto limit = decode_kai_bound(bounds["limit"], scale)) queue.limit.emplace(name, *limit);
    if (const auto quota = decode_kai_bound(bounds["quota"], scale)) queue.quota.emplace(name, *quota);
  }
  if (object["status"]) queue.allocated = decode_kai_usage(object["status"]["allocated"]);
  queue.allocated_for_good = decode_kai_usage(object["status"]["allocatedNonPreemptible"]);
  return queue;
}

}  // namespace gpupool::objects
