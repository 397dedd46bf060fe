#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "objects/core.hpp"
#include "objects/surrounding_decoders.hpp"

namespace gpupool::objects {
namespace {

Resources decode_budget(doc::Value map) {
  Resources amounts;
  for (const doc::Member& member : map.members()) {
    amounts.emplace(member.key, decode_budget_amount(member.value, member.key));
  }
  return amounts;
}

doc::Value budget_condition(doc::Value object, std::string_view type) {
  for (const doc::Value condition : object["status"]["conditions"].items()) {
    if (condition["type"].view() == type) return condition;
  }
  return {};
}

std::string stop_policy_of(doc::Value spec) {
  return spec["stopPolicy"].view() == "None" ? "" : spec["stopPolicy"].text();
}

FlavorQuota decode_flavor_quota(doc::Value flavor) {
  FlavorQuota quota{.flavor = flavor["name"].text()};
  for (const doc::Value resource : flavor["resources"].items()) {
    const std::string name = resource["name"].text();
    const auto read = [&](std::string_view field, Resources& into) {
      if (resource[field]) into[name] = decode_budget_amount(resource[field], name);
    };
    read("nominalQuota", quota.nominal);
    read("borrowingLimit", quota.borrowing_limit);
    read("lendingLimit", quota.lending_limit);
  }
  return quota;
}

std::vector<QuotaGroup> decode_quota_groups(doc::Value spec) {
  std::vector<QuotaGroup> groups;
  for (const doc::Value entry : spec["resourceGroups"].items()) {
    QuotaGroup& group = groups.emplace_back(QuotaGroup{.resources = entry["coveredResources"].texts()});
    for (const doc::Value flavor : entry["flavors"].items()) group.flavors.push_back(decode_flavor_quota(flavor));
  }
  return groups;
}

// Quota that is reserved counts, whether or not its workload has been admitted yet.
std::map<std::string, Resources> decode_reservations(doc::Value status) {
  std::map<std::string, Resources> reserved;
  for (const doc::Value flavor : status[status["flavorsReservation"] ? "flavorsReservation" : "flavorsUsage"].items()) {
    for (const doc::Value resource : flavor["resources"].items()) {
      if (!resource["total"]) continue;
      const std::string name = resource["name"].text();
      reserved[flavor["name"].text()][name] = decode_budget_amount(resource["total"], name);
    }
  }
  return reserved;
}

// Nothing once some of its pods have finished: the admission goes on listing what those have given back.
std::map<std::string, Resources> decode_admission(doc::Value status) {
  std::map<std::string, Resources> reserved;
  if (!status["reclaimablePods"].items().empty()) return reserved;
  for (const doc::Value pods : status["admission"]["podSetAssignments"].items()) {
    for (const doc::Member& usage : pods["resourceUsage"].members()) {
      add_to(reserved[pods["flavors"][usage.key].text()],
             {{std::string(usage.key), decode_budget_amount(usage.value, usage.key)}});
    }
  }
  return reserved;
}

// Karpenter has Gte and Lte beside the operators of a node selector.
Selector decode_karpenter_requirements(doc::Value list) {
  using Operator = Requirement::Operator;
  constexpr std::pair<std::string_view, Operator> operators[] = {
      {"In", Operator::in},           {"NotIn", Operator::not_in},
      {"Exists", Operator::exists},   {"DoesNotExist", Operator::does_not_exist},
      {"Gt", Operator::greater_than}, {"Gte", Operator::greater_than},
      {"Lt", Operator::less_than},    {"Lte", Operator::less_than}};
  Selector selector;
  for (const doc::Value entry : list.items()) {
    const std::string_view word = entry["operator"].view();
    const auto* known = std::ranges::find(operators, word, &std::pair<std::string_view, Operator>::first);
    if (known == std::end(operators)) {
      throw entry["operator"].error("is not an operator", "Use In, NotIn, Exists, DoesNotExist, Gt, Gte, Lt or Lte.");
    }
    Requirement requirement{.key = entry["key"].text(), .op = known->second, .values = entry["values"].texts()};
    if ((word == "Gte" || word == "Lte") && requirement.values.size() == 1) {
      const std::int64_t bound =
          std::clamp<std::int64_t>(parse_integer(requirement.values[0]).value_or(0), 0, 1LL << 60);
      requirement.values[0] = std::to_string(word == "Gte" ? bound - 1 : bound + 1);
    }
    selector.push_back(std::move(requirement));
  }
  return selector;
}

}  // namespace

std::int64_t decode_budget_amount(doc::Value quantity, std::string_view name) {
  const auto amount = parse_quantity(trim(quantity.view()));
  if (!amount || amount->units < 0) {
    throw quantity.error("is not a quantity of zero or more", "Write it as Kubernetes does: 4, 500m or 64Gi.");
  }
  return name == "cpu" || name.ends_with(".cpu") ? amount->millis : amount->units;
}

ResourceQuota decode_quota(doc::Value object) {
  const doc::Value spec = object["spec"];
  ResourceQuota quota{.hard = decode_budget(spec["hard"])};
  if (object["status"]["used"]) quota.used = decode_budget(object["status"]["used"]);
  for (std::string& scope : spec["scopes"].texts()) {
    quota.scopes.push_back({.key = std::move(scope), .op = Requirement::Operator::exists});
  }
  for (const doc::Value entry : spec["scopeSelector"]["matchExpressions"].items()) {
    using Operator = Requirement::Operator;
    const std::string_view word = entry["operator"].view();
    const Operator op = word == "In"             ? Operator::in
                        : word == "NotIn"        ? Operator::not_in
                        : word == "DoesNotExist" ? Operator::does_not_exist
                                                 : Operator::exists;
    quota.scopes.push_back({.key = entry["scopeName"].text(), .op = op, .values = entry["values"].texts()});
  }
  return quota;
}

ResourceFlavor decode_flavor(doc::Value object) {
  return {.node_labels = decode_labels(object["spec"]["nodeLabels"]),
          .node_taints = decode_taints(object["spec"]["nodeTaints"]),
          .tolerations = decode_tolerations(object["spec"]["tolerations"]),
          .topology = object["spec"]["topologyName"].text()};
}

ClusterQueue decode_cluster_queue(doc::Value object) {
  const doc::Value spec = object["spec"];
  const auto evicts = [&](std::string_view policy) {
    using enum ClusterQueue::Evicts;
    const std::string whom = spec["preemption"][policy].text("Never");
    return whom == "Never" ? nobody : whom == "Any" ? anybody : lower_priority;
  };
  ClusterQueue queue{.cohort = spec["cohortName"].text(spec["cohort"].view()),  // renamed in v1beta2
                     .namespaces = decode_selector(spec["namespaceSelector"]),
                     .groups = decode_quota_groups(spec),
                     .stop_policy = stop_policy_of(spec),
                     .strict_order = spec["queueingStrategy"].view() == "StrictFIFO",
                     .own_workloads = evicts("withinClusterQueue"),
                     .borrowers = evicts("reclaimWithinCohort"),
                     .pending_workloads = object["status"]["pendingWorkloads"].integer()};
  for (std::string& name : spec["admissionChecks"].texts()) queue.admission_checks.push_back({std::move(name)});
  for (const doc::Value check : spec["admissionChecksStrategy"]["admissionChecks"].items())
    queue.admission_checks.push_back({check["name"].text(), check["onFlavors"].texts()});
  if (const doc::Value active = budget_condition(object, "Active"); active["status"].view() == "False") {
    queue.inactive = active["message"].text(active["reason"].text("no reason given"));
  }
  if (object["status"]) queue.reserved = decode_reservations(object["status"]);
  return queue;
}

Cohort decode_cohort(doc::Value object) {
  const doc::Value spec = object["spec"];
  return {.parent = spec["parentName"].text(spec["parent"].view()), .groups = decode_quota_groups(spec)};
}

LocalQueue decode_local_queue(doc::Value object) {
  return {.cluster_queue = object["spec"]["clusterQueue"].text(), .stop_policy = stop_policy_of(object["spec"])};
}

QueuedWorkload decode_queued_workload(doc::Value object) {
  const auto holds = [&](std::string_view type) { return budget_condition(object, type)["status"].view() == "True"; };
  QueuedWorkload workload{.active = object["spec"]["active"].boolean(true),
                          .has_quota = holds("QuotaReserved"),
                          .admitted = holds("Admitted"),
                          .finished = holds("Finished")};
  if (!workload.has_quota) workload.message = budget_condition(object, "QuotaReserved")["message"].text();
  for (const doc::Value check : object["status"]["admissionChecks"].items()) {
    if (workload.has_quota && check["state"].view() != "Ready" && !check["message"].view().empty())
      workload.message = check["name"].text() + ": " + check["message"].text();
  }
  workload.local_queue = object["spec"]["queueName"].text();
  workload.cluster_queue = object["status"]["admission"]["clusterQueue"].text();
  if (workload.has_quota && !workload.finished) workload.reserved = decode_admission(object["status"]);
  if (const auto owners = object["metadata"]["ownerReferences"].items(); !owners.empty()) {
    workload.owner = {owners[0]["kind"].text(), object["metadata"]["namespace"].text(), owners[0]["name"].text()};
  }
  return workload;
}

AdmissionCheck decode_admission_check(doc::Value object) {
  using enum AdmissionCheck::Kind;
  const std::string_view controller = object["spec"]["controllerName"].view();
  return {.kind = controller == "kueue.x-k8s.io/multikueue"             ? multikueue
                  : controller == "kueue.x-k8s.io/provisioning-request" ? provisioning
                                                                        : other,
          .config = object["spec"]["parameters"]["name"].text()};
}

ProvisioningConfig decode_provisioning_config(doc::Value object) {
  return {.makes_nodes = !object["spec"]["provisioningClassName"].view().starts_with("check-capacity."),
          .resources = object["spec"]["managedResources"].texts()};
}

WorkloadPriorityClass decode_workload_priority(doc::Value object) {
  return {.value = decode_priority(object["value"]).value_or(0)};
}

NodePool decode_node_pool(doc::Value object) {
  const doc::Value node = object["spec"]["template"];
  NodePool pool{.labels = decode_labels(node["metadata"]["labels"]),
                .requirements = decode_karpenter_requirements(node["spec"]["requirements"]),
                .taints = decode_taints(node["spec"]["taints"]),
                .limits = decode_budget(object["spec"]["limits"]),
                .ready = budget_condition(object, "Ready")["status"].view() != "False",
                .fixed_size = static_cast<bool>(object["spec"]["replicas"]),
                .node_class = node["spec"]["nodeClassRef"]["kind"].text()};
  if (object["status"]["resources"]) pool.provisioned = decode_budget(object["status"]["resources"]);
  return pool;
}

NodeOverlay decode_node_overlay(doc::Value object) {
  return {.requirements = decode_karpenter_requirements(object["spec"]["requirements"]),
          .capacity = decode_budget(object["spec"]["capacity"])};
}

}  // namespace gpupool::objects
