#include "rules/rule.hpp"

#include "rules/card_shares.hpp"
#include "rules/devices.hpp"
#include "rules/gpu_units.hpp"

namespace gpupool::rules {

std::vector<NodeFit> fits_of(const Context& context, const PodSet& pods, std::span<const std::size_t> nodes,
                             Rule::Stage last) {
  std::vector<std::pair<const Rule*, Check>> checks;
  for (const Rule* rule : all_rules) {
    if (Check check = rule->stage <= last ? rule->check(context, pods) : Check())
      checks.emplace_back(rule, std::move(check));
  }
  std::vector<NodeFit> fits;
  fits.reserve(nodes.size());
  for (const std::size_t node : nodes) {
    NodeFit& fit = fits.emplace_back(NodeFit{.node = node});
    const NodeState& state = context.cluster.node(node);
    if (last >= Rule::Stage::room)
      fit.gpus = pods.has_claim() || pods.claims_its_limit_on(state)
                     ? device_room(context, claim_on(pods, state), state)
                     : unit_room(context.options, pods, state);
    for (const auto& [rule, check] : checks) {
      if (auto obstacle = check(node)) fit.objections.push_back({rule, std::move(*obstacle)});
    }
    if (pods.card_layer != nullptr || state.account) count_in_cards(fit, pods);
  }
  return fits;
}

}  // namespace gpupool::rules
