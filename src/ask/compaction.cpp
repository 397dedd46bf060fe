#include "ask/compaction.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "cluster/recut.hpp"
#include "plan/attempt.hpp"
#include "plan/disruption.hpp"
#include "rules/admission.hpp"

namespace gpupool {
namespace planning {
namespace {

struct NodeInUse {
  std::size_t index = 0;
  std::vector<PodSet> pods;  // those with a GPU
  std::int64_t cut_cards = 0;
  std::int64_t whole_held = 0;
  bool can_be_cut = false;  // once it is empty
  bool movable = true;
};

struct Rearrangement {
  Footprint footprint;
  std::vector<Displaced> moves;
  std::vector<NodeLayout> layouts;
  std::vector<std::string> freed_nodes;
};

enum class Fate { stays, emptied, closed };

// The nodes of one card model that are in use.
class Compactor {
 public:
  Compactor(ClusterState& cluster, const PlanOptions& options, std::vector<NodeInUse> nodes)
      : cluster_(cluster), options_(options), nodes_(std::move(nodes)) {}

  [[nodiscard]] Footprint today() const { return rearrange(std::vector(nodes_.size(), Fate::stays), false)->footprint; }

  // The largest nodes take everything, and as few of them as can.
  [[nodiscard]] Footprint from_nothing() const {
    std::vector<Index> order = movable_nodes();
    std::ranges::stable_sort(order, std::greater<>(),
                             [&](Index n) { return cluster_.node(nodes_[n].index).cards.count; });
    Footprint best = today();
    for (Index low = 0, high = order.size() + 1; low < high;) {
      const Index open = (low + high - 1) / 2;
      std::vector fates(nodes_.size(), Fate::stays);
      for (Index i = 0; i < order.size(); ++i) fates[order[i]] = i < open ? Fate::emptied : Fate::closed;
      const auto result = rearrange(fates, true);
      if (result) best = result->footprint;
      if (result) high = open;
      if (!result) low = open + 1;
    }
    return best;
  }

  Rearrangement propose(bool& exhaustive) {
    constexpr Index most_for_every_set = 8;
    const std::vector<Index> movable = movable_nodes();
    fates_.assign(nodes_.size(), Fate::stays);
    best_ = *rearrange(fates_, false);
    if (movable.size() > most_for_every_set) {
      exhaustive = false;
      descend(movable);
      return best_;
    }
    for (unsigned set = 1; set < (1U << movable.size()); ++set) {
      std::vector fates(nodes_.size(), Fate::stays);
      for (Index i = 0; i < movable.size(); ++i)
        fates[movable[i]] = ((set >> i) & 1U) != 0 ? Fate::emptied : Fate::stays;
      take_if_better(fates);
    }
    return best_;
  }

 private:
  // Those with the fewest pods first.
  [[nodiscard]] std::vector<Index> movable_nodes() const {
    std::vector<Index> movable;
    for (Index n = 0; n < nodes_.size(); ++n) {
      if (nodes_[n].movable) movable.push_back(n);
    }
    std::ranges::stable_sort(movable, {}, [&](Index n) { return nodes_[n].pods.size(); });
    return movable;
  }

  bool take_if_better(const std::vector<Fate>& fates) {
    auto result = rearrange(fates, false);
    if (!result || result->footprint >= best_.footprint) return false;
    best_ = std::move(*result);
    fates_ = fates;
    return true;
  }

  // Changes the fate of a run of nodes, and of its halves where that is no better. Runs stop shrinking when the
  // work is used up, so a large pool takes bounded time.
  void descend(const std::vector<Index>& movable) {
    constexpr std::int64_t work = 150'000;
    std::int64_t tries = std::max<std::int64_t>(24, work / std::ssize(nodes_) / 4);
    std::vector<Index> cut;
    std::vector<Index> whole;
    for (const Index n : movable) (nodes_[n].cut_cards > 0 ? cut : whole).push_back(n);
    const auto sweep = [&](std::vector<Index> nodes, Fate fate, std::int64_t allowed) {
      if (fate == Fate::stays) std::ranges::reverse(nodes);
      for (Index run = nodes.size(); run > 0 && allowed > 0; run /= 2) {
        std::erase_if(nodes, [&](Index n) { return fates_[n] == fate; });
        // The likeliest nodes come first, so a few failures in a row end a pass.
        for (Index first = 0, misses = 0;
             first < nodes.size() && misses < (run > 1 ? 2 : nodes.size()) && allowed-- > 0; first += run) {
          std::vector<Fate> fates = fates_;
          for (Index i = first; i < std::min(first + run, nodes.size()); ++i) fates[nodes[i]] = fate;
          misses = take_if_better(fates) ? 0 : misses + 1;
        }
      }
    };
    sweep(cut, Fate::emptied, tries / 4);
    sweep(whole, Fate::emptied, tries / 2);
    sweep(movable, Fate::stays, tries / 4);
  }

  [[nodiscard]] std::optional<Rearrangement> rearrange(const std::vector<Fate>& fates, bool afresh) const {
    const Trial trial(cluster_);
    rules::Scope scope;
    std::vector<PodSet> moving;
    std::set<std::size_t> wiped;
    for (Index n = 0; n < nodes_.size(); ++n) {
      const NodeInUse& node = nodes_[n];
      if (fates[n] != Fate::stays) {
        for (const PodSet& pod : node.pods)
          cluster_.apply(change::StopPod{moving.emplace_back(pod).running.front(), true});
        // Whole pods go back to an emptied node only if it is recut anyway, or if everything is packed afresh.
        if (fates[n] == Fate::closed || (node.cut_cards == 0 && !afresh)) continue;
        if (node.can_be_cut) cluster_.apply(uncut(cluster_, *scope.to_cut.insert(node.index).first));
        if (node.cut_cards > 0) wiped.insert(node.index);
      }
      scope.nodes.push_back(node.index);
    }
    Findings unused;
    const Attempt attempt =
        attempt_packing({cluster_, options_}, scope, std::move(moving), budget_for(options_, 200), unused);
    return attempt.packed() ? std::optional(outcome_of(attempt, fates, wiped)) : std::nullopt;
  }

  [[nodiscard]] Rearrangement outcome_of(const Attempt& attempt, const std::vector<Fate>& fates,
                                         const std::set<std::size_t>& wiped) const {
    Rearrangement result{.footprint = {.cards = attempt.solution.packing.cost.cards},
                         .layouts = layouts_of(cluster_, attempt, wiped)};
    std::set<std::size_t> receiving;
    for (Index set = 0; set < attempt.sets.size(); ++set) {
      const Pod& pod = *attempt.sets[set].running.front();
      const std::size_t to = *receiving.insert(attempt.placed(set).begin()->first).first;
      result.moves.push_back({pod.ns, pod.name, pod.spec.node_name, cluster_.node(to).name()});
    }
    for (Index n = 0; n < nodes_.size(); ++n) {
      const NodeInUse& node = nodes_[n];
      const NodeState& state = cluster_.node(node.index);
      const bool stays = fates[n] == Fate::stays;
      if (stays) result.footprint.cards += node.cut_cards + node.whole_held;
      if (stays || receiving.contains(node.index)) {
        ++result.footprint.nodes;
        continue;
      }
      result.freed_nodes.push_back(state.name());
      if (node.cut_cards > 0)
        result.layouts.push_back({state.name(), state.cards.model->id, uncut(cluster_, node.index).cards});
    }
    result.footprint.moves = std::ssize(result.moves);
    result.footprint.recuts = std::ssize(result.layouts);
    return result;
  }

  ClusterState& cluster_;
  const PlanOptions& options_;
  std::vector<NodeInUse> nodes_;
  std::vector<Fate> fates_;
  Rearrangement best_;
};

// Nothing for a node whose units are not all whole cards and MIG slices of a known number of cards.
std::optional<NodeInUse> use_of(const Context& context, std::size_t index) {
  const NodeState& state = context.cluster.node(index);
  const auto plain = [](const auto& entry) {
    return entry.second.kind == (mig_profile_of(entry.first) ? UnitKind::mig : UnitKind::whole);
  };
  if (state.units.empty() || state.account || !state.cards.count || !std::ranges::all_of(state.units, plain))
    return std::nullopt;
  // A proposal is for the whole pool, whoever owns its nodes, and is carried out later.
  using enum cause::NotRecut::Reason;
  NodeInUse node{
      .index = index,
      .cut_cards = has_slices(state) ? std::max<std::int64_t>(
                                           1, *state.cards.count - amount_of(state.node->capacity, names::nvidia_gpu))
                                     : 0,
      .whole_held = amount_of(state.held.requested, context.options.resource_name),
      .can_be_cut = !why_not_recut(
          state, {},
          {videoflow_owns_it, flow_owns_it, busy, cordoned, not_ready, closed, cut_already, short_of_cards})};
  node.movable = !state.is_changing && (node.cut_cards == 0 || node.can_be_cut);
  for (const Pod* pod : state.held.gpu_holders) {
    Findings findings;
    const PodSet& moved =
        node.pods.emplace_back(pod_set_of(context, *pod, {"Pod", pod->ns, pod->name}, PodSet::Origin::moved, findings));
    const bool tied = pod->terminating || comes_with_its_node(*pod) || !pod->spec.device_claims.empty();
    node.movable = node.movable && moved.wants_gpu() && !tied && !findings.has_doubt() && findings.refusal() == nullptr;
  }
  return node;
}

void add_footprint(Footprint& total, const Footprint& part) {
  total = {total.cards + part.cards, total.nodes + part.nodes, total.moves + part.moves, total.recuts + part.recuts};
}

void add_compaction_findings(const Snapshot& cluster, const std::vector<std::string>& left_alone, Compaction& result) {
  if (!left_alone.empty()) {
    result.findings.push_back(
        {.code = "left-as-it-is",
         .message = fmt::format(
             "Not emptied, as they have shared or unknown units, cannot be recut, or hold a pod that cannot move: {}.",
             abridged(left_alone))});
  }
  std::set<std::pair<std::string_view, std::string_view>> moving;
  for (const Displaced& move : result.moves) moving.emplace(move.ns, move.pod);
  std::vector<std::string> bare;
  for (const Pod& pod : observed_pods(cluster)) {
    if (!pod.controller && moving.contains({pod.ns, pod.name})) bare.push_back(pod.ns + "/" + pod.name);
  }
  if (!bare.empty()) {
    result.findings.push_back({.code = "no-controller",
                               .severity = Severity::warning,
                               .message = fmt::format("Nothing will make these bare pods again: {}.", abridged(bare)),
                               .remedy = "Create them again yourself."});
  }
  Findings budgets;
  add_disruption_findings(cluster, result.moves, budgets);
  std::ranges::copy(budgets.worded(), std::back_inserter(result.findings));
  if (result.moves.empty()) return;
  result.findings.push_back({.code = "moves-restart-pods",
                             .message = "A move stops the pod, and a node is recut only once it is empty. The "
                                        "scheduler, not this proposal, picks the new node.",
                             .remedy = "Cordon the nodes to be freed first."});
}

}  // namespace
}  // namespace planning

Compaction compact(const Snapshot& cluster, const MigCatalog& catalog, const PlanOptions& options) {
  using namespace planning;
  ClusterState state(cluster, catalog, options.resource_name);
  const Selector selector = pool_of(options);
  std::map<std::string, std::vector<NodeInUse>> by_product;
  std::vector<std::string> left_alone;
  bool has_pool = false;
  for (const std::size_t index : state.present_nodes()) {
    const Node& listed = cluster.nodes[index];
    if (!matches(selector, listed.labels) || !is_gpu_node(listed)) continue;
    has_pool = true;
    std::optional<NodeInUse> node = use_of({state, options}, index);
    if (!node || !node->movable) left_alone.push_back(listed.name);
    if (node && (node->cut_cards > 0 || !node->pods.empty()))
      by_product[state.node(index).cards.product].push_back(std::move(*node));
  }
  if (!has_pool)
    throw bad_input({}, fmt::format("no GPU node matches the pool {}", to_string(selector)),
                    "Label the nodes, or give --pool; --pool '' takes them all.");

  Compaction result;
  for (auto& [product, nodes] : by_product) {
    Compactor compactor(state, options, std::move(nodes));
    const Rearrangement best = compactor.propose(result.exhaustive);
    add_footprint(result.today, compactor.today());
    add_footprint(result.proposed, best.footprint);
    add_footprint(result.from_nothing, compactor.from_nothing());
    result.moves.insert(result.moves.end(), best.moves.begin(), best.moves.end());
    result.layouts.insert(result.layouts.end(), best.layouts.begin(), best.layouts.end());
    result.freed_nodes.insert(result.freed_nodes.end(), best.freed_nodes.begin(), best.freed_nodes.end());
  }
  std::ranges::sort(result.layouts, {}, &NodeLayout::node);
  std::ranges::sort(result.freed_nodes);
  if (auto note = unsettled_placement(result.layouts, catalog)) result.findings.push_back(std::move(*note));
  add_compaction_findings(cluster, left_alone, result);
  return result;
}

}  // namespace gpupool
