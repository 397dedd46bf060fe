// From pods and nodes to a packing problem, rule by rule.
#pragma once

#include "causes/findings.hpp"
#include "packing/problem.hpp"
#include "rules/rule.hpp"

namespace gpupool::rules {

using packing::Index;

// The nodes that a question may use. Pods elsewhere still count as neighbours.
struct Scope {
  // Which profile may be cut for a memory demand on a card.
  enum class Profiles {
    smallest,     // that model's smallest that fits
    any_fitting,  // also a larger one that is another model's smallest, so that one workload can span both
  };

  std::vector<std::size_t> nodes;  // one for each bin
  std::set<std::size_t> to_cut;    // those whose cards, all whole and free, may be cut
  Profiles profiles = Profiles::smallest;
};

// One way to name a workload's GPU.
struct Choice {
  std::string resource;
  std::int64_t units = 0;
  // Bins where the scheduler would put such a pod too, though their units cannot serve it.
  std::vector<Index> unsuitable;
};

// The bins that pass a pod's selection and access rules.
using FeasibleNodes = std::vector<Index>;

// A packing problem, with a group for each pod set, and what its numbers mean.
struct BuiltProblem {
  packing::Problem problem;
  std::vector<std::size_t> nodes;  // by bin
  std::vector<cause::Resource> resources;
  std::vector<Choice> choices;          // by option
  std::vector<FeasibleNodes> feasible;  // each distinct one once
  std::vector<Index> feasible_of;       // by group
  // What to say when one of these runs out.
  std::map<Index, obstacle::Lacks> lacks_by_resource;
  std::map<Index, obstacle::Lacks> lacks_by_count;
  std::set<Index> shared_claim_counts;
  std::map<Index, std::string> unknown_cards;  // by group: a node that may have more room than it is given
  std::map<Index, Index> without_side_claim;   // by option: the one that it was made from

  [[nodiscard]] const FeasibleNodes& feasible_for(Index group) const { return feasible[feasible_of[group]]; }
};

[[nodiscard]] BuiltProblem build_problem(const Context& context, const Scope& scope, std::span<const PodSet> sets,
                                         Findings& findings);

// What a rule's `add_to_problem` works with. Bins, groups and feasible nodes are there before the first is called.
class ProblemBuilder {
 public:
  ProblemBuilder(const Context& context, const Scope& scope, std::span<const PodSet> sets, Findings& findings);

  [[nodiscard]] const NodeState& node(Index bin) const { return context.cluster.node(scope.nodes[bin]); }
  [[nodiscard]] packing::Group& group(Index set) { return built.problem.groups[set]; }

  // A resource that nodes advertise has what each has left of it. Any other has `everywhere`, where it is not set.
  Index advertised_resource(const std::string& name, cause::Resource::Kind kind);
  Index own_resource(const std::string& name, cause::Resource::Kind kind, std::int64_t everywhere = 0);
  // Storage, with what a node lacks when it runs out. `name` is for people up to its first colon.
  Index storage_resource(const std::string& name, obstacle::Lacks lack, std::int64_t everywhere = 0);
  void set(Index bin, Index resource, std::int64_t amount);

  Index way(packing::Way way);
  Index add_option(Choice choice, packing::Option offers);

  const Context& context;
  const Scope& scope;
  const std::span<const PodSet> sets;
  Findings& findings;
  BuiltProblem built;

 private:
  void find_feasible_nodes();

  std::map<std::string, Index, std::less<>> resources_;
  std::map<packing::Way, Index> ways_;
};

}  // namespace gpupool::rules
