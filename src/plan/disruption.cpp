#include "plan/disruption.hpp"

#include <fmt/core.h>

#include <set>

#include "base/text.hpp"

namespace gpupool {
namespace {

Finding budget_in_the_way(const DisruptionBudget& budget, const std::vector<std::string>& pods) {
  const std::string subject = budget.ns + "/" + budget.name;
  const bool blocks = *budget.allowed <= 0;
  return {.code = "disruption-budget",
          .severity = blocks ? Severity::warning : Severity::note,
          .message = fmt::format("PodDisruptionBudget {} allows {} now, and {} of its pods would have to move: {}.",
                                 subject, blocks ? "no eviction" : counted(*budget.allowed, "eviction"), pods.size(),
                                 abridged(pods)),
          .remedy = blocks ? "A drain waits until it allows one. Add a replica, or loosen the budget."
                           : "A drain moves them in turns, and waits for each replacement to be ready.",
          .subject = subject};
}

}  // namespace

void add_disruption_findings(const Snapshot& cluster, const std::vector<Displaced>& moves,
                             std::vector<Finding>& findings) {
  if (moves.empty()) return;
  if (const auto refused = cluster.refused_kinds.find("PodDisruptionBudget"); refused != cluster.refused_kinds.end()) {
    findings.push_back({.code = "disruption-budgets-unknown",
                        .message = "PodDisruptionBudgets could not be read, and one may hold up a drain: " +
                                   refused->second,
                        .remedy = "Allow 'list' on poddisruptionbudgets; the read role does."});
  }
  std::set<std::pair<std::string_view, std::string_view>> moving;
  for (const Displaced& move : moves) moving.emplace(move.ns, move.pod);
  std::vector<const Pod*> guarded;
  for (const Pod& pod : observed_pods(cluster)) {
    // The API server evicts a Pending pod without asking its budget.
    if (pod.phase != Pod::Phase::pending && moving.contains({pod.ns, pod.name})) guarded.push_back(&pod);
  }
  for (const DisruptionBudget& budget : cluster.policies.disruption_budgets) {
    if (!budget.pods || !budget.allowed) continue;
    std::vector<std::string> pods;
    for (const Pod* pod : guarded) {
      if (pod->ns == budget.ns && matches(*budget.pods, pod->labels)) pods.push_back(pod->name);
    }
    if (!pods.empty() && std::ssize(pods) > *budget.allowed) findings.push_back(budget_in_the_way(budget, pods));
  }
}

}  // namespace gpupool
