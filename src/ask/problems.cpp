#include "ask/problems.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "ask/usage_rows.hpp"
#include "ask/why/stuck.hpp"
#include "base/text.hpp"
#include "causes/findings.hpp"
#include "cluster/closure.hpp"

namespace gpupool {
namespace {

// An image of many gigabytes takes minutes to pull, and a large model longer to load.
constexpr std::chrono::minutes usual_time_to_start(15);
constexpr std::chrono::hours usual_time_to_get_ready(1);
constexpr std::chrono::hours long_idle_time(24);

Problem plain_problem(Problem::Kind kind, Severity severity, std::string code, const std::string& subject,
                      const std::string& what, std::string remedy) {
  return {kind, {std::move(code), severity, subject + " " + what, std::move(remedy), subject}};
}

// Gives the nodes that have a fault.
std::set<std::string> add_reported(std::vector<Problem>& problems, const Usage& usage) {
  using Fault = cause::NodeFault::Kind;
  std::set<std::string> faulty;
  for (const Finding& gap : usage.gaps) problems.push_back({Problem::Kind::gap, gap});
  for (const Finding& finding : usage.findings) {
    const auto* fault = cause_in<cause::NodeFault>(finding);
    if (fault != nullptr) faulty.insert(fault->node);
    if (fault != nullptr && (fault->kind == Fault::driver_upgrade_failed || fault->kind == Fault::driver_upgrading)) {
      problems.push_back({Problem::Kind::driver_upgrade, finding});
    } else if (finding.severity > Severity::note && (finding.cause || std::ranges::count(usage.gaps, finding) == 0)) {
      problems.push_back({Problem::Kind::fault, finding});
    }
  }
  return faulty;
}

using VersionCounts = std::map<std::string, std::int64_t>;

// The most common, and of those the newest.
const VersionCounts::value_type& usual_version(const VersionCounts& counts) {
  return *std::ranges::max_element(counts, {}, [](const auto& entry) {
    std::vector<std::int64_t> rank{entry.second};
    for (const std::string& number : split(entry.first, '.')) rank.push_back(parse_integer(number).value_or(0));
    return rank;
  });
}

// Models can need different drivers, so a node is held to others of its model, and only a lone one to its vendor's.
void add_odd_drivers(std::vector<Problem>& problems, const Usage& usage) {
  const auto is_amd = [](const NodeUsage& node) {
    return !node.rows.empty() && contains(node.rows[0].resource, "amd.com");
  };
  std::map<std::pair<bool, std::string>, VersionCounts> by_model;
  std::map<bool, VersionCounts> by_vendor;
  for (const NodeUsage& node : usage.nodes) {
    if (node.driver_version.empty()) continue;
    ++by_model[{is_amd(node), node.product}][node.driver_version];
    ++by_vendor[is_amd(node)][node.driver_version];
  }
  for (const NodeUsage& node : usage.nodes) {
    if (node.driver_version.empty()) continue;
    const VersionCounts& peers = by_model.at({is_amd(node), node.product});
    const bool is_alone = peers.size() == 1 && peers.begin()->second == 1;
    const auto& [usual, count] = usual_version(is_alone ? by_vendor.at(is_amd(node)) : peers);
    if (usual == node.driver_version) continue;
    problems.push_back(plain_problem(Problem::Kind::driver_version, is_alone ? Severity::note : Severity::warning,
                                     "odd-driver-version", node.name,
                                     fmt::format("has the driver {}, against {} on {} {}", node.driver_version, usual,
                                                 counted(count, "node"), is_alone ? "of other models" : "of its model"),
                                     "Pods that work on the others may fail there. Bring it to the same version."));
  }
}

std::optional<Problem> holder_problem(const Snapshot& cluster, const NodeUsage& node, const Holder& holder,
                                      Time as_of) {
  const Pod* pod = find_pod(cluster, holder.ns, holder.pod);
  const std::string subject = holder.ns + "/" + (pod != nullptr ? holder.pod : holder.claim);
  const auto problem = [&](Severity severity, const char* code, const std::string& what, const char* remedy) {
    return plain_problem(Problem::Kind::holder, severity, code, subject,
                         fmt::format("holds GPUs on {} and {}", node.name, what), remedy);
  };
  if (pod == nullptr) return problem(Severity::note, "claim-without-pod", "no pod uses it", "Delete the claim.");
  const auto is_older_than = [&](Duration age) { return !pod->created || as_of - *pod->created >= age; };
  const char* ask_why = "'gpupool why' says more.";
  if (pod->terminating)
    return problem(Severity::note, "holder-terminating", "is being deleted",
                   "If that lasts, look at its finalizers and its node.");
  if (const auto fault = why::container_fault(cluster, *pod)) {
    Problem stuck{Problem::Kind::holder, finding_of(*fault)};
    stuck.finding.subject = subject;
    return stuck;
  }
  const Node* host = find_node(cluster, pod->spec.node_name);
  if (pod->phase == Pod::Phase::unknown || (host != nullptr && host->ready == false))
    return problem(Severity::warning, "holder-unreachable", "its kubelet does not report on it",
                   "Repair the node, or delete it.");
  if (pod->phase == Pod::Phase::pending && is_older_than(usual_time_to_start))
    return problem(Severity::warning, "holder-not-started", "has not started", ask_why);
  if (pod->phase == Pod::Phase::running && !pod->troubles.empty() && is_older_than(usual_time_to_get_ready))
    return problem(Severity::warning, "not-ready", "is not ready", ask_why);
  if (holder.idle >= long_idle_time)
    return problem(Severity::note, "holder-idle", "has been idle for " + format_age(*holder.idle),
                   "Ask its owner to stop it.");
  return std::nullopt;
}

void add_holders(std::vector<Problem>& problems, const Snapshot& cluster, const NodeUsage& node, Time as_of) {
  std::set<std::string> seen;
  const auto add = [&](const Holder& holder) {
    std::optional<Problem> problem = holder_problem(cluster, node, holder, as_of);
    if (!problem || !seen.insert(problem->finding.subject).second) return;
    problem->since = holder.created;
    problems.push_back(std::move(*problem));
  };
  for (const UsageRow& row : node.rows) std::ranges::for_each(row.holders, add);
  std::ranges::for_each(node.uncounted, add);
}

void add_waits(std::vector<Problem>& problems, const Usage& usage, Time as_of) {
  std::map<ObjectRef, std::vector<const WaitingPod*>> by_owner;
  for (const WaitingPod& pod : usage.waiting) by_owner[pod.owner].push_back(&pod);
  for (const auto& [owner, pods] : by_owner) {
    const WaitingPod& oldest =
        **std::ranges::min_element(pods, {}, [&](const WaitingPod* pod) { return pod->created.value_or(as_of); });
    std::vector<std::string> wants;
    for (const auto& [resource, units] : oldest.wants) wants.push_back(fmt::format("{} {}", units, resource));
    const Duration waited = std::max(Duration(0), Duration(as_of - oldest.created.value_or(as_of)));
    const std::string what = fmt::format("{} for {}{}", oldest.created ? "has waited " + format_age(waited) : "waits",
                                         wants.empty() ? "part of a card" : join(wants, ", "),
                                         pods.size() > 1 ? fmt::format(", in each of {} pods", pods.size()) : "");
    problems.push_back(plain_problem(Problem::Kind::wait,
                                     waited >= usual_time_to_start ? Severity::warning : Severity::note, "waiting",
                                     owner.ns + "/" + owner.name, what, "'gpupool why' says what for."));
    problems.back().since = oldest.created;
  }
}

}  // namespace

std::string_view to_string(Problem::Kind kind) {
  return std::array{"gap", "fault", "driver-upgrade", "driver-version", "holder", "cordon", "wait"}.at(
      static_cast<std::size_t>(kind));
}

Problems problems_of(const Snapshot& cluster, const Usage& usage, Time as_of) {
  Problems problems{.cards = usage.cards, .waiting_pods = std::ssize(usage.waiting)};
  const std::set<std::string> faulty = add_reported(problems.items, usage);
  add_odd_drivers(problems.items, usage);
  for (const NodeUsage& node : usage.nodes) {
    add_holders(problems.items, cluster, node, as_of);
    const Node* listed = find_node(cluster, node.name);
    if (listed == nullptr) continue;
    ++problems.nodes;
    if (!listed->cordoned || is_owned(*listed) || faulty.contains(node.name)) continue;
    problems.items.push_back(plain_problem(Problem::Kind::cordon, Severity::note, "cordoned", node.name,
                                           "is cordoned, and shows no GPU fault",
                                           "Uncordon it once the work on it is done."));
  }
  add_waits(problems.items, usage, as_of);
  std::ranges::stable_sort(problems.items, {}, [&](const Problem& problem) {
    return std::tuple(problem.kind, -static_cast<int>(problem.finding.severity), problem.since.value_or(as_of));
  });
  return problems;
}

}  // namespace gpupool
