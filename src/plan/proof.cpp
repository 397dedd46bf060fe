#include "plan/proof.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "packing/stranding.hpp"
#include "plan/domains.hpp"
#include "plan/steering.hpp"

namespace gpupool::planning {
namespace {

void require_of_workload(std::vector<PodSet>& sets, Index first, const std::vector<NodeSelectorTerm>& terms) {
  for (Index set = first, end = end_of_workload(sets, first); set < end; ++set) sets[set].require(terms);
}

std::vector<const Node*> nodes_at(const ClusterState& cluster, const rules::BuiltProblem& built,
                                  const std::set<Index>& bins) {
  std::vector<const Node*> nodes;
  nodes.reserve(bins.size());
  for (const Index bin : bins) nodes.push_back(cluster.node(built.nodes[bin]).node.get());
  return nodes;
}

using Guards = std::map<const Demand*, std::vector<NodeSelectorTerm>>;

// A workload's sets share one template, so they are steered as one.
Guards guards_for(const ClusterState& cluster, const rules::BuiltProblem& built, const std::vector<PodSet>& sets,
                  Findings& findings) {
  Guards by_workload;
  std::map<std::set<Index>, std::pair<std::vector<NodeSelectorTerm>, std::string>> guards;  // by options
  for (Index first = 0; first < sets.size(); first = end_of_workload(sets, first)) {
    std::set<Index> options;
    for (Index set = first, end = end_of_workload(sets, first); set < end; ++set)
      options.insert(built.problem.groups[set].options.front());
    if (std::ranges::all_of(options, [&](Index option) { return built.choices[option].unsuitable.empty(); })) continue;
    const auto [guard, is_new] = guards.try_emplace(options);
    std::set<Index> suitable;
    std::set<Index> unsuitable;
    for (const Index option : is_new ? options : std::set<Index>{}) {
      for (const packing::Offer& offer : built.problem.options[option]) suitable.insert(suitable.end(), offer.bin);
      unsuitable.insert(built.choices[option].unsuitable.begin(), built.choices[option].unsuitable.end());
    }
    if (!suitable.empty()) {
      std::vector<std::string> names;
      for (const Node* node : nodes_at(cluster, built, unsuitable)) names.push_back(node->name);
      guard->second = {guard_terms(nodes_at(cluster, built, suitable), nodes_at(cluster, built, unsuitable)),
                       abridged(names, 3)};
    }
    if (guard->second.first.empty()) continue;
    by_workload[sets[first].demand.get()] = guard->second.first;
    findings.add(*sets[first].demand, cause::KeptOffNodes{guard->second.second});
  }
  return by_workload;
}

bool has_a_gpu(const PodSet& pods) { return pods.wants_gpu() || pods.has_claim() || pods.card_layer != nullptr; }

bool can_be_pinned(const PodSet& pods) {
  return pods.origin == PodSet::Origin::input && !pods.continues && !pods.demand->per_node &&
         !is_pinned(pods.demand->pod);
}

// Gives how many workloads it has pinned.
template <class Chosen>
std::size_t add_pins(const ClusterState& cluster, const Attempt& attempt, std::vector<PodSet>& sets,
                     const Chosen& chosen) {
  std::size_t pinned = 0;
  for (Index first = 0; first < sets.size(); ++first) {
    if (!can_be_pinned(sets[first]) || !chosen(sets[first])) continue;
    std::set<Index> used;
    for (Index set = first, end = end_of_workload(sets, first); set < end; ++set) {
      for (const packing::Portion& portion : attempt.solution.packing.assignments[set].portions)
        used.insert(portion.offer.bin);
    }
    if (used.empty()) continue;
    require_of_workload(sets, first, pin_terms(nodes_at(cluster, attempt.built, used)));
    ++pinned;
  }
  return pinned;
}

class Prover {
 public:
  Prover(const ProofRequest& request, const Attempt& attempt) : request_(request), scope_{attempt.built.nodes} {}

  // The rivals join the sets only for as long as this takes.
  [[nodiscard]] rules::BuiltProblem problem_for(std::vector<PodSet>& sets) const {
    Findings said_already;
    const std::size_t own = sets.size();
    sets.insert(sets.end(), request_.rivals.begin(), request_.rivals.end());
    rules::BuiltProblem built = build_problem(request_.context, scope_, sets, said_already);
    sets.resize(own);
    return built;
  }

  [[nodiscard]] OrderProof prove(const rules::BuiltProblem& built, const std::vector<PodSet>& sets, bool pinned) const {
    // Each tied set is weighed against all the others, and among so many no proof is found.
    constexpr std::ptrdiff_t most_tied_sets = 128;
    const auto joins = [](const PodSet& pods) {
      return std::ranges::count(pods.ties, false, &rules::Tie::is_anchor) > 0;
    };
    if (std::ranges::count_if(sets, joins) > most_tied_sets) return {};
    OrderProof proof = judge(built, sets);
    if (proof.proven && may_crowd_nominees(request_.context, sets, request_.rivals)) return {};
    if (!proof.proven || request_.flavors == nullptr) return proof;
    auto others = request_.flavors->other_orders(pinned);
    if (!others) return {.flavors_in_doubt = true};
    for (std::vector<PodSet>& other : *others) {
      for (PodSet& pods : other) {
        const PodSet& rendered = *std::ranges::find(sets, pods.demand, &PodSet::demand);
        pods.resource = rendered.resource;
        pods.require(rendered.additions.node_affinity);
      }
      if (!judge(problem_for(other), other).proven) return {.flavors_in_doubt = true};
    }
    return proof;
  }

 private:
  [[nodiscard]] OrderProof judge(const rules::BuiltProblem& built, const std::vector<PodSet>& sets) const {
    const packing::Judgement judgement = packing::judge(built.problem, budget_for(request_.context.options, 2));
    if (judgement.stranded == packing::nowhere) return {.proven = judgement.safe};
    const auto name_of = [&](Index group) {
      return subject_of(*(group < sets.size() ? sets[group] : request_.rivals[group - sets.size()]).demand);
    };
    Stranding stranding{.stranded = name_of(judgement.stranded)};
    for (const packing::Arrival& arrival : judgement.arrivals)
      stranding.arrivals.push_back(
          {name_of(arrival.group), request_.context.cluster.node(built.nodes[arrival.bin]).name(), arrival.pods});
    return {.stranding = std::move(stranding)};
  }

  const ProofRequest& request_;
  rules::Scope scope_;
};

// Pins the pods with a GPU. Those without are pinned too where that buys the proof, and pins that would cost a proof
// that the plan has without them are left out.
OrderProof pin_and_prove(const ClusterState& cluster, const Prover& prover, Attempt& attempt, Findings& findings) {
  using Test = bool (*)(const PodSet&);
  constexpr Test with_a_gpu = has_a_gpu;
  constexpr Test every_one = [](const PodSet&) { return true; };
  constexpr Test free_of_rules = [](const PodSet& pods) { return has_a_gpu(pods) && !pods.has_pod_rules(); };
  constexpr Test none = [](const PodSet&) { return false; };
  std::optional<std::pair<std::vector<PodSet>, OrderProof>> as_asked;
  std::set<std::size_t> tried;
  for (const Test chosen : {with_a_gpu, every_one, free_of_rules, none}) {
    std::vector<PodSet> sets = attempt.sets;
    const std::size_t pinned = add_pins(cluster, attempt, sets, chosen);
    if (!tried.insert(pinned).second) continue;
    OrderProof proof = prover.prove(prover.problem_for(sets), sets, pinned > 0);
    if (proof.proven) {
      for (const PodSet& pods : attempt.sets) {
        if (can_be_pinned(pods) && has_a_gpu(pods) && !chosen(pods) && pods.replicas > 0)
          findings.add(*pods.demand, cause::NotPinned{});
      }
      attempt.sets = std::move(sets);
      return proof;
    }
    if (!as_asked) as_asked.emplace(std::move(sets), std::move(proof));
  }
  attempt.sets = std::move(as_asked->first);
  return as_asked->second;
}

OrderProof steer_and_judge(const ProofRequest& request, Attempt& attempt, Findings& findings) {
  const Prover prover(request, attempt);
  // What is rendered must hold whichever flavor Kueue gives.
  std::vector<PodSet> unflavored;
  if (request.flavors != nullptr && request.flavors->had_a_choice()) unflavored = request.flavors->unflavored();
  for (Index set = 0, same = 0; set < unflavored.size(); ++set) {
    while (attempt.sets[same].demand != unflavored[set].demand) ++same;
    unflavored[set].resource = attempt.sets[same].resource;
  }
  std::vector<PodSet>& to_steer = unflavored.empty() ? attempt.sets : unflavored;
  rules::BuiltProblem built = prover.problem_for(to_steer);
  const Guards guards = guards_for(request.context.cluster, built, to_steer, findings);
  for (PodSet& pods : attempt.sets) {
    if (const auto guard = guards.find(pods.demand.get()); guard != guards.end()) pods.require(guard->second);
  }
  if (!attempt.packed()) return {};
  if (request.context.options.pin) return pin_and_prove(request.context.cluster, prover, attempt, findings);
  if (!guards.empty() || !unflavored.empty()) built = prover.problem_for(attempt.sets);
  return prover.prove(built, attempt.sets, false);
}

// The judge lets a tie's anchor come first and take any domain. Kueue and gang schedulers choose better than that, and
// pods without a leader may choose worse.
OrderProof allowing_for_ties(const ProofRequest& request, const Attempt& attempt, OrderProof proof) {
  if (!attempt.packed()) return proof;
  if (request.rivals.empty() && is_placed_whole(attempt)) return {.proven = true};
  std::map<std::size_t, const Demand*> anchors;
  for (const PodSet& pods : attempt.sets) {
    for (const rules::Tie& tie : pods.ties) {
      if (tie.is_chosen_whole) proof.stranding.reset();
      if (!tie.is_led && anchors.try_emplace(tie.id, pods.demand.get()).first->second != pods.demand.get())
        proof.proven = false;
    }
  }
  return proof;
}

}  // namespace

OrderProof steer_and_prove(const ProofRequest& request, Attempt& attempt, Findings& findings) {
  return allowing_for_ties(request, attempt, steer_and_judge(request, attempt, findings));
}

}  // namespace gpupool::planning
