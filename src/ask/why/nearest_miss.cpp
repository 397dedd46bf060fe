#include "ask/why/nearest_miss.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ask/why/silent_nodes.hpp"
#include "cluster/closure.hpp"
#include "cluster/node_health.hpp"
#include "plan/shortage.hpp"
#include "rules/mig.hpp"

namespace gpupool::why {
namespace {

bool is_cordoned(const NodeFit& fit) { return fit.find<obstacle::Cordoned>() != nullptr; }

// Picks, from what the rules say of every node, the one thing to tell.
class Inquiry {
 public:
  Inquiry(const ClusterState& cluster, const PodSet& pods, const std::vector<NodeFit>& fits)
      : cluster_(cluster), pods_(pods), wanted_(pods.wanted()), fits_(fits) {}

  // Nothing when some node has room, and it is the pods around that keep it out.
  [[nodiscard]] std::optional<AnyCause> cause() const {
    if (std::ranges::any_of(fits_, [](const NodeFit& fit) { return fit.passes(rules::Rule::Stage::room); }))
      return std::nullopt;
    if (const NodeFit* fit =
            nearest([](const NodeFit& one) { return one.is_open() && one.find<obstacle::LacksGpus>() == nullptr; }))
      return miss_on(*fit);
    // A claim can fail though each of its requests would be served alone.
    if (std::ranges::any_of(fits_, [](const NodeFit& fit) { return fit.is_open() && fit.gpus.lacking == 0; }))
      return std::nullopt;

    const bool offered_openly =
        std::ranges::any_of(fits_, [](const NodeFit& fit) { return fit.is_open() && fit.gpus.offered > 0; });
    const auto elsewhere = offered_openly ? std::optional(shortage()) : std::nullopt;
    const NodeFit* shut = nearest([&](const NodeFit& fit) {
      if (!fit.is_selected() || fit.is_open()) return false;
      return offered_openly ? fit.gpus.lacking == 0 && !(is_cordoned(fit) && rules::is_cordoned_for_cause(node(fit)))
                            : fit.gpus.offered >= wanted_.units;
    });
    if (shut != nullptr) return miss_on(*shut, elsewhere);
    if (const auto fault = fault_in_the_way(offered_openly)) return cause::FaultInTheWay{wanted_, *fault, elsewhere};
    if (auto layout = !elsewhere || elsewhere->largest < wanted_.units ? wrong_layout() : std::nullopt) return layout;
    if (elsewhere) return gpus_taken(*elsewhere);
    if (const NodeFit* fit = nearest([&](const NodeFit& one) {
          return !one.is_selected() && one.gpus.offered >= std::min<std::int64_t>(wanted_.units, 1);
        }))
      return miss_on(*fit);
    if (const auto fault = silent_node()) return cause::FaultInTheWay{wanted_, *fault};
    return not_offered();
  }

 private:
  [[nodiscard]] const NodeState& node(const NodeFit& fit) const { return cluster_.node(fit.node); }

  template <class Test>
  [[nodiscard]] const NodeFit* nearest(const Test& test) const {
    const auto distance = [](const NodeFit& fit) {
      return std::tuple<std::int64_t, bool, std::size_t, std::size_t, const Resources&>(
          fit.gpus.lacking, is_down(fit), lacking_on(fit).size(), taints_on(fit) + (is_cordoned(fit) ? 1 : 0),
          lacking_on(fit));
    };
    const NodeFit* best = nullptr;
    for (const NodeFit& fit : fits_) {
      if (test(fit) && (best == nullptr || distance(fit) < distance(*best))) best = &fit;
    }
    return best;
  }

  [[nodiscard]] cause::NearestMiss miss_on(const NodeFit& fit, std::optional<cause::TooFewGpus> elsewhere = {}) const {
    const Node& there = *node(fit).node;
    Selector unmet = selector_of(pods_.spec.node_selector);
    std::erase_if(unmet, [&](const Requirement& requirement) { return matches(requirement, there.labels); });
    return {wanted_,        there.name,
            fit.gpus.free,  fit.objections.front().obstacle,
            pods_.requests, amount_of(there.allocatable, "pods"),
            unmet,          std::move(elsewhere)};
  }

  [[nodiscard]] cause::TooFewGpus shortage() const {
    cause::TooFewGpus count{wanted_};
    for (const NodeFit& fit : fits_) {
      if (!fit.is_open()) continue;
      if (fit.gpus.free > 0 || count.free.empty())
        count.free.push_back(std::min<std::int64_t>(fit.gpus.free, 1LL << 40));
      count.offered += std::min<std::int64_t>(fit.gpus.offered, 1LL << 40);
      count.largest = std::max(count.largest, fit.gpus.offered);
    }
    std::ranges::sort(count.free, std::greater<>());
    return count;
  }

  [[nodiscard]] cause::GpusTaken gpus_taken(const cause::TooFewGpus& count) const {
    const NodeFit* shut =
        nearest([](const NodeFit& fit) { return fit.is_selected() && is_cordoned(fit) && fit.gpus.lacking == 0; });
    if (shut == nullptr) return {count};
    return {count, node(*shut).name(), shut->gpus.free, is_owned(*node(*shut).node)};
  }

  // A fault is the cause when the node would have had room without it.
  [[nodiscard]] std::optional<cause::NodeFault> fault_in_the_way(bool offered_elsewhere) const {
    for (const NodeFit& fit : fits_) {
      if (!fit.is_selected() || wanted_.resource.empty() || (offered_elsewhere && !fit.is_open())) continue;
      if (!wanted_.by_claim && !could_offer(node(fit), wanted_.resource)) continue;
      for (const cause::NodeFault& fault : gpu_faults(node(fit))) {
        if (explains(fault.kind, fit, offered_elsewhere)) return with_barred_plugin(cluster_, fault);
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<cause::NodeFault> silent_node() const {
    if (wanted_.by_claim || wanted_.resource.empty() || !offered().empty()) return std::nullopt;
    return likeliest_silent_node(cluster_, fits_);
  }

  [[nodiscard]] bool explains(cause::NodeFault::Kind fault, const NodeFit& fit, bool offered_elsewhere) const {
    using enum cause::NodeFault::Kind;
    if (wanted_.by_claim) return fault == device_pool_incomplete;
    const std::int64_t used = amount_of(node(fit).held.requested, wanted_.resource);
    const std::int64_t capacity = amount_of(node(fit).node->capacity, wanted_.resource);
    const std::int64_t cards = node(fit).cards.count.value_or(0);
    if (fault == devices_unhealthy) return capacity - used >= wanted_.units;
    if (fault == cards_missing) return fit.gpus.offered > 0 && cards - used >= wanted_.units;
    const bool of_mig = fault == mig_layout_invalid || fault == mig_without_slices || fault == mig_config_failed ||
                        fault == mig_config_pending;
    if (fit.gpus.offered > 0 || (!of_mig && fault > plugin_has_no_device)) return false;
    if (mig_profile_of(wanted_.resource)) return of_mig || capacity > 0;
    return !offered_elsewhere || std::max(capacity, cards) - used >= wanted_.units;
  }

  [[nodiscard]] bool any_selected(const std::function<bool(const NodeState&)>& test) const {
    return std::ranges::any_of(fits_, [&](const NodeFit& fit) { return fit.is_selected() && test(node(fit)); });
  }

  [[nodiscard]] bool has_dra_devices() const {
    return any_selected([](const NodeState& one) { return !one.devices.devices.empty(); });
  }

  [[nodiscard]] std::vector<std::string> offered() const {
    std::set<std::string> names;
    for (const NodeFit& fit : fits_) {
      for (const auto& entry : node(fit).units) {
        if (fit.is_selected()) names.insert(entry.first);
      }
    }
    if (has_dra_devices()) names.insert("DRA devices");
    return {names.begin(), names.end()};
  }

  [[nodiscard]] std::optional<AnyCause> wrong_layout() const {
    if (any_selected([&](const NodeState& one) {
          return one.cards.count >= wanted_.units && rules::stock_config_for(one, wanted_.resource);
        }))
      return cause::CutAnotherWay{wanted_, offered()};
    const auto profile = mig_profile_of(wanted_.resource);
    const auto strategy_of = [&](const NodeFit& fit) { return value_of(node(fit).node->labels, names::mig_strategy); };
    const NodeFit* other = nearest([&](const NodeFit& fit) {
      const GpuModel* model = node(fit).cards.model;
      return fit.is_selected() && profile && model != nullptr && find_profile(*model, *profile) != nullptr &&
             strategy_of(fit) != "mixed";
    });
    if (other == nullptr) return std::nullopt;
    return cause::OtherMigStrategy{wanted_, node(*other).name(), std::string(strategy_of(*other))};
  }

  [[nodiscard]] cause::NotOffered not_offered() const {
    using enum cause::NotOffered::Kind;
    if (wanted_.by_claim) return {has_dra_devices() ? no_matching_device : no_dra_driver, wanted_};
    const std::vector<std::string> names = offered();
    return {names.empty() ? no_node : other_resources, wanted_, names};
  }

  const ClusterState& cluster_;
  const PodSet& pods_;
  cause::Wanted wanted_;
  const std::vector<NodeFit>& fits_;
};

// Another role's shortfall would not explain why this one waits beside a node with room.
std::shared_ptr<const Cause> by_the_solver(const Question& question, const Attempt& attempt) {
  Findings findings;
  planning::explain_failure(question.context(), attempt, {}, findings);
  const std::vector<Finding> reasons = findings.worded();
  const auto own =
      std::ranges::find(reasons, subject_of(*attempt.sets[attempt.first_left_over()].demand), &Finding::subject);
  return (own != reasons.end() ? *own : reasons.front()).cause;
}

bool states_its_room(const Cause& cause) {
  const auto* no_room = std::get_if<cause::NoRoom>(&cause.value);
  if (std::holds_alternative<cause::NoDomain>(cause.value)) return true;
  return no_room != nullptr && (std::holds_alternative<cause::TooLittle>(no_room->limit) ||
                                std::holds_alternative<cause::UnderPodRules>(no_room->limit));
}

}  // namespace

Block first_block(const Question& question, const Outcome& outcome) {
  if (const Findings::Entry* refusal = outcome.findings.refusal()) return block_of(refusal->cause);
  const Attempt& attempt = outcome.attempt;
  if (attempt.no_domain && (attempt.no_domain->second.room > 0 || attempt.no_domain->second.domains == 0))
    return block_of(attempt.no_domain->second);
  const std::size_t set = attempt.first_left_over();
  std::optional<AnyCause> miss;
  if (outcome.placed == 0 && set == 0) {
    miss = Inquiry(question.cluster, attempt.sets[set], question.first_fits).cause();
  } else {
    const Trial trial(question.cluster);
    planning::place_pods(question.cluster, as_it_stands(), attempt);
    miss =
        Inquiry(question.cluster, attempt.sets[set], fits_of(question.context(), attempt.sets[set], question.all_nodes))
            .cause();
  }
  Block block = miss ? block_of(std::move(*miss)) : block_of(by_the_solver(question, attempt));
  if (outcome.placed > 0 && !states_its_room(*block.cause)) {
    block.message = fmt::format("there is room for {} of its {} pods. After them: {}", outcome.placed,
                                outcome.placed + attempt.solution.packing.unplaced, block.message);
  }
  return block;
}

}  // namespace gpupool::why
