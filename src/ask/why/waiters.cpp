#include "ask/why/waiters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "ask/usage.hpp"
#include "ask/why/stuck.hpp"
#include "base/text.hpp"
#include "rules/gangs.hpp"

namespace gpupool::why {
namespace {

bool names_kind(std::string_view typed, const std::string& kind) {
  const Labels short_names{{"po", "pod"},       {"deploy", "deployment"},     {"sts", "statefulset"},
                           {"ds", "daemonset"}, {"rs", "replicaset"},         {"cj", "cronjob"},
                           {"ksvc", "service"}, {"isvc", "inferenceservice"}, {"lws", "leaderworkerset"}};
  const std::string word = lower_case(typed.substr(0, typed.find('.')));
  const std::string wanted = lower_case(kind);
  return word.empty() || word == wanted || word == wanted + "s" || value_of(short_names, word) == wanted;
}

// Who owns whom, from the top down.
struct Family {
  std::map<ObjectRef, std::vector<const Pod*>> pods;  // of each owner, however far up, and of each pod itself
  std::map<ObjectRef, const Controller*> controllers;
  std::set<ObjectRef> parents;

  Family(const Snapshot& cluster, const Owners& owners) {
    for (const Pod& pod : observed_pods(cluster)) {
      for (const ObjectRef& owner : owners.chain(pod)) pods[owner].push_back(&pod);
    }
    for (const Controller& controller : cluster.controllers) {
      controllers[controller.ref] = &controller;
      if (controller.controller) parents.insert(*controller.controller);
    }
  }

  [[nodiscard]] std::vector<const Pod*> pods_of(const ObjectRef& owner) const {
    const auto found = pods.find(owner);
    return found == pods.end() ? std::vector<const Pod*>{} : found->second;
  }
};

[[noreturn]] void refuse_unknown_name(const Family& family, const WhyQuery& query) {
  std::vector<std::string> known;
  for (const auto& entry : family.pods) known.push_back(entry.first.name);
  for (const auto& entry : family.controllers) known.push_back(entry.first.name);
  std::erase(known, query.name);
  throw bad_input({},
                  fmt::format("there is no {} named '{}'{}", query.kind.empty() ? "pod or workload" : query.kind,
                              query.name, query.ns.empty() ? "" : " in the namespace " + query.ns),
                  std::string(trim(suggestion(query.name, known) +
                                   " Without a name, 'gpupool why' covers every waiting GPU workload.")));
}

ObjectRef resolve(const Family& family, const WhyQuery& query) {
  std::set<ObjectRef> all;
  const auto consider = [&](const ObjectRef& ref) {
    if (ref.name == query.name && (query.ns.empty() || ref.ns == query.ns)) all.insert(ref);
  };
  for (const auto& entry : family.pods) consider(entry.first);
  for (const auto& entry : family.controllers) consider(entry.first);
  std::vector<ObjectRef> found;
  std::ranges::copy_if(all, std::back_inserter(found),
                       [&](const ObjectRef& ref) { return names_kind(query.kind, ref.kind); });
  // Our own tables print NAMESPACE/NAME, and people paste that.
  if (found.empty())
    std::ranges::copy_if(all, std::back_inserter(found), [&](const ObjectRef& ref) { return ref.ns == query.kind; });
  if (found.empty()) refuse_unknown_name(family, query);
  if (std::ranges::count(found, query.preferred_ns, &ObjectRef::ns) > 0) {
    std::erase_if(found, [&](const ObjectRef& ref) { return ref.ns != query.preferred_ns; });
  }
  if (std::ranges::count(found, found.front().ns, &ObjectRef::ns) != std::ssize(found)) {
    std::vector<std::string> names;
    names.reserve(found.size());
    for (const ObjectRef& ref : found) names.push_back(to_string(ref));
    throw bad_input({}, fmt::format("'{}' could be {}", query.name, abridged(names)), "Choose the namespace with -n.");
  }
  // An owner often gives its own name to what it makes.
  return *std::ranges::max_element(found, {}, [&](const ObjectRef& ref) {
    return std::pair(family.parents.contains(ref), family.pods_of(ref).size());
  });
}

// The scheduler goes by the limits, whatever our annotation says.
Demand as_the_cluster_has_it(Demand demand) {
  demand.gpu = rules::gpu_limit_of(demand.pod);
  demand.max_replicas.reset();
  demand.rolling_update.reset();
  demand.per_node = false;
  return demand;
}

// A claim that a template made differs from pod to pod only in its name.
PodSpec spec_of(const ClusterState& cluster, const Pod& pod) {
  PodSpec spec = pod.spec;
  for (PodClaim& claim : spec.device_claims) {
    const bool has_template =
        cluster.find(cluster.snapshot().devices.templates, claim.claim_template, pod.ns) != nullptr;
    if (has_template) claim.claim.clear();
    if (!claim.claim.empty()) claim.claim_template.clear();
  }
  // The claim of an ephemeral volume is like any other once it has its volume.
  std::erase_if(spec.ephemeral_volumes, [&](const VolumeClaim& source) {
    const VolumeClaim* made =
        cluster.find(cluster.snapshot().policies.volume_claims, pod.name + "-" + source.name, pod.ns);
    if (made == nullptr || made->volume.empty()) return false;
    spec.volume_claims.push_back(made->name);
    return true;
  });
  return spec;
}

bool asks_the_same(const Demand& demand, const Pod& pod, const PodSpec& spec) {
  return demand.pod == spec && card_annotations_in(demand.pod_annotations) == card_annotations_in(pod.annotations);
}

void add_waiting_pod(std::vector<Waiter>& waiters, const ObjectRef& workload, const Pod& pod, PodSpec spec) {
  auto same =
      std::ranges::find_if(waiters, [&](const Waiter& waiter) { return asks_the_same(waiter.demands[0], pod, spec); });
  if (same == waiters.end()) {
    const Demand demand{.workload = workload,
                        .replicas = 0,
                        .pod_labels = pod.labels,
                        .pod_annotations = pod.annotations,
                        .pod = std::move(spec)};
    same = waiters.insert(same, {.workload = workload, .demands = {as_the_cluster_has_it(demand)}});
  }
  same->pods.push_back(&pod);
  ++same->demands[0].replicas;
}

// The waiting pods of a gang are one waiter, whatever their templates and their owners.
void add_gang_pod(Waiter& waiter, const rules::Gang& gang, const Pod& pod, PodSpec spec) {
  auto same = std::ranges::find_if(waiter.demands, [&](const Demand& demand) {
    return asks_the_same(demand, pod, spec) && gang.part_of(demand.pod_labels) == gang.part_of(pod.labels);
  });
  if (same == waiter.demands.end()) {
    same = waiter.demands.insert(same, as_the_cluster_has_it({.workload = waiter.workload,
                                                              .replicas = 0,
                                                              .pod_labels = pod.labels,
                                                              .pod_annotations = pod.annotations,
                                                              .pod = std::move(spec)}));
  }
  waiter.pods.push_back(&pod);
  ++same->replicas;
}

bool is_suspended(const Controller& controller) {
  return controller.ref.kind != "CronJob" && !controller.finished &&
         std::ranges::any_of(controller.demands, &Demand::suspended);
}

// What the controller should have made and has not. Only the last in a chain of owners makes pods.
std::vector<Demand> unmade_pods(const Controller& controller, const Family& family) {
  std::vector<Demand> demands = controller.demands;
  if (controller.finished || demands.empty() || demands[0].per_node || controller.ref.kind == "CronJob") return {};
  if (!is_suspended(controller)) {
    const std::vector<const Pod*> pods = family.pods_of(controller.ref);
    const auto live =
        std::ranges::count_if(pods, [](const Pod* pod) { return holds_resources(*pod) || is_waiting(*pod); });
    const bool winding_down = demands[0].batch && live < std::ssize(pods);
    if (family.parents.contains(controller.ref) || winding_down || (demands.size() > 1 && live > 0)) return {};
    demands[0].replicas -= live;
  }
  std::erase_if(demands, [](const Demand& demand) { return demand.replicas <= 0; });
  for (Demand& demand : demands) demand = as_the_cluster_has_it(std::move(demand));
  return demands;
}

// A CronJob's runs are workloads of their own.
ObjectRef workload_in(const std::vector<ObjectRef>& chain) {
  return chain.back().kind == "CronJob" && chain.size() > 2 ? chain[chain.size() - 2] : chain.back();
}

// Its events may be about a pod that it has made since, so they count only where we cannot tell how many it owes.
bool may_owe_pods(const Controller& controller, const std::vector<const Pod*>& pods) {
  const std::vector<Demand>& demands = controller.demands;
  const auto live =
      std::ranges::count_if(pods, [](const Pod* pod) { return holds_resources(*pod) || is_waiting(*pod); });
  return !controller.failure.empty() || demands.size() != 1 || demands[0].per_node ||
         controller.ref.kind == "CronJob" || live < demands[0].replicas;
}

// Workloads with a pod that has a node and does not run, or with a controller that fails in a way that we cannot count.
template <class Wanted, class Name>
std::map<ObjectRef, Waiter> find_stuck(const ClusterState& state, const Family& family,
                                       const std::map<ObjectRef, std::vector<Waiter>>& waiting, const Wanted& is_wanted,
                                       const Name& name_of) {
  std::map<ObjectRef, Waiter> stuck;
  for (const Pod& pod : observed_pods(state.snapshot())) {
    std::optional<AnyCause> fault = bound_pod_fault(state, pod);
    if (!fault) continue;
    const std::vector<ObjectRef> chain = state.owners().chain(pod);
    if (!is_wanted(chain, pod.spec, pod.annotations)) continue;
    Waiter& waiter = stuck[name_of(chain)];
    waiter.pods.push_back(&pod);
    const auto is_alike = [&](const AnyCause& known) { return traits_of({known}).code == traits_of({*fault}).code; };
    if (std::ranges::none_of(waiter.faults, is_alike)) waiter.faults.push_back(std::move(*fault));
  }
  for (const Controller& controller : state.snapshot().controllers) {
    const bool is_job = !controller.demands.empty() && controller.demands[0].batch && controller.ref.kind != "CronJob";
    const bool has_reports =
        !controller.failure.empty() || !events_about(state.snapshot().events, controller.ref, {}).empty();
    if (controller.finished || is_suspended(controller) || !(is_job || has_reports)) continue;
    const std::vector<const Pod*> pods = family.pods_of(controller.ref);
    std::optional<AnyCause> fault;
    if (has_reports && may_owe_pods(controller, pods)) fault = creation_fault(state, controller, pods);
    if (!fault && is_job && !family.parents.contains(controller.ref)) fault = retry_fault(state, pods);
    if (!fault) continue;
    const std::vector<ObjectRef> chain = state.owners().chain({.ns = controller.ref.ns, .controller = controller.ref});
    const auto known = waiting.find(workload_in(chain));
    const bool is_counted = known != waiting.end() &&
                            std::ranges::any_of(known->second, [](const Waiter& one) { return one.maker != nullptr; });
    if (is_counted || std::ranges::none_of(controller.demands, [&](const Demand& demand) {
          return is_wanted(chain, demand.pod, demand.pod_annotations);
        }))
      continue;
    // A Deployment repeats what its ReplicaSet says.
    std::vector<AnyCause>& faults = stuck[workload_in(chain)].faults;
    if (faults.empty() || faults.front().index() != fault->index()) faults.insert(faults.begin(), std::move(*fault));
  }
  return stuck;
}

}  // namespace

std::vector<Waiter> find_waiters(const ClusterState& state, const WhyQuery& query) {
  const Snapshot& cluster = state.snapshot();
  const Owners& owners = state.owners();
  const Family family(cluster, owners);
  const std::optional<ObjectRef> asked = query.name.empty() ? std::nullopt : std::optional(resolve(family, query));
  const auto is_wanted = [&](const std::vector<ObjectRef>& chain, const PodSpec& spec, const Labels& annotations) {
    if (asked) return std::ranges::count(chain, *asked) > 0;
    return (query.ns.empty() || chain[0].ns == query.ns) &&
           (!gpu_wants(state, chain[0].ns, spec).empty() || layer_needed_by(spec.containers, annotations) != nullptr);
  };

  const auto name_of = [&](const std::vector<ObjectRef>& chain) {
    return asked && asked->kind == "Pod" ? *asked : workload_in(chain);
  };

  std::map<ObjectRef, std::vector<Waiter>> by_workload;
  std::map<rules::GroupName, std::vector<const Pod*>> gangs;
  for (const Pod& pod : observed_pods(cluster)) {
    if (!is_waiting(pod)) continue;
    const rules::GroupName name = rules::group_named_by(pod);
    if (const PodGroup* group = rules::find_group(state, name);
        group != nullptr && (group->min_pods > 1 || !group->level.empty())) {
      gangs[name].push_back(&pod);
      continue;
    }
    const std::vector<ObjectRef> chain = owners.chain(pod);
    if (!is_wanted(chain, pod.spec, pod.annotations)) continue;
    const ObjectRef workload = name_of(chain);
    add_waiting_pod(by_workload[workload], workload, pod, spec_of(state, pod));
  }
  for (const auto& [name, pods] : gangs) {
    const auto wanted = std::ranges::find_if(
        pods, [&](const Pod* pod) { return is_wanted(owners.chain(*pod), pod->spec, pod->annotations); });
    if (wanted == pods.end()) continue;
    const ObjectRef workload = name_of(owners.chain(**wanted));
    Waiter& waiter = by_workload[workload].emplace_back(Waiter{.workload = workload});
    for (const Pod* pod : pods) add_gang_pod(waiter, {name}, *pod, spec_of(state, *pod));
  }
  for (const Controller& controller : cluster.controllers) {
    const std::vector<Demand> demands = unmade_pods(controller, family);
    if (demands.empty()) continue;
    const std::vector<ObjectRef> chain = owners.chain({.ns = controller.ref.ns, .controller = controller.ref});
    const bool owner_is_suspended = std::any_of(chain.begin() + 2, chain.end(), [&](const ObjectRef& owner) {
      return family.controllers.contains(owner) && is_suspended(*family.controllers.at(owner)) &&
             asked != controller.ref;
    });
    if (owner_is_suspended || std::ranges::none_of(demands, [&](const Demand& demand) {
          return is_wanted(chain, demand.pod, demand.pod_annotations);
        }))
      continue;
    by_workload[workload_in(chain)].push_back({.workload = workload_in(chain),
                                               .demands = demands,
                                               .maker = &controller,
                                               .made = family.pods_of(controller.ref)});
  }
  std::map<ObjectRef, Waiter> stuck = find_stuck(state, family, by_workload, is_wanted, name_of);

  std::vector<Waiter> waiters;
  for (auto& entry : by_workload) std::ranges::move(entry.second, std::back_inserter(waiters));
  std::ranges::stable_sort(waiters, {},
                           [](const Waiter& waiter) { return std::tie(waiter.workload.ns, waiter.workload.name); });
  for (Waiter& waiter : waiters) {
    const Pod like =
        waiter.maker != nullptr ? Pod{.ns = waiter.workload.ns, .controller = waiter.maker->ref} : *waiter.pods.front();
    waiter.has_running_pods = std::ranges::any_of(family.pods_of(owners.chain(like).back()),
                                                  [](const Pod* pod) { return holds_resources(*pod); });
  }
  for (auto& entry : stuck) waiters.emplace_back(std::move(entry.second)).workload = entry.first;
  if (asked && waiters.empty()) waiters.push_back({.workload = *asked, .settled = family.pods_of(*asked)});
  return waiters;
}

}  // namespace gpupool::why
