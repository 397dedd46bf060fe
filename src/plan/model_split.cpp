#include "plan/model_split.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "rules/gangs.hpp"

namespace gpupool::planning {
namespace {

using Over = cause::ModelMaySplit::Over;

std::string_view trait_of(const NodeState& node, Over over) {
  return over == Over::cliques ? value_of(node.node->labels, names::nvlink_clique) : node.cards.product;
}

bool differs_in(const ClusterState& cluster, Over over) {
  std::set<std::string_view> values{""};
  for (const NodeState& node : cluster.nodes()) values.insert(trait_of(node, over));
  return values.size() > 2;
}

// The sets with GPUs of each workload or PodGroup whose pods work on one model.
std::vector<std::vector<Index>> sets_by_model(const ClusterState& cluster, const std::vector<PodSet>& sets) {
  std::map<Index, Index> gang_of;
  for (const rules::Gang& gang : rules::Gangs(cluster).among(sets)) {
    for (const std::size_t set : gang.least > 1 ? gang.sets : std::vector<std::size_t>{})
      gang_of[set] = gang.sets.front();
  }
  struct Model {
    std::vector<Index> sets;
    std::int64_t pods = 0;
  };
  std::map<std::pair<ObjectRef, std::string>, Model> models;
  for (Index set = 0; set < sets.size(); ++set) {
    const PodSet& pods = sets[set];
    const Grouping& grouping = *pods.demand->grouping;
    const bool by_replica = grouping.span == Grouping::Span::replica;
    const bool in_gang = gang_of.contains(set) && !by_replica;
    if (pods.origin != PodSet::Origin::input || pods.replicas == 0 || !(pods.wants_gpu() || pods.has_claim()) ||
        (grouping.span == Grouping::Span::none && !in_gang && pods.ties.empty()))
      continue;
    Model& model = models[{sets[in_gang ? gang_of[set] : set].demand->workload, by_replica ? grouping.unit : ""}];
    const bool is_new_template = model.sets.empty() || sets[model.sets.back()].demand != pods.demand;
    model.pods += !by_replica ? pods.replicas : is_new_template ? grouping.size : 0;
    model.sets.push_back(set);
  }
  std::vector<std::vector<Index>> spanning;
  for (auto& entry : models) {
    if (entry.second.pods > 1) spanning.push_back(std::move(entry.second.sets));
  }
  return spanning;
}

// The node labels of which all the sets' pods get one value.
std::vector<std::string> levels_in_common(const std::vector<PodSet>& sets, const std::vector<Index>& model) {
  std::map<std::string, std::size_t> holders;
  for (const Index set : model) {
    std::set<std::string> levels;
    for (const PodAffinityTerm& term : sets[set].spec.affinity) levels.insert(term.topology_key);
    if (!sets[set].ties.empty() && sets[set].ties[0].is_led) levels.insert(sets[set].ties[0].level);
    for (const std::string& level : levels) ++holders[level];
  }
  std::vector<std::string> common;
  for (const auto& [level, count] : holders) {
    if (count == model.size()) common.push_back(level);
  }
  return common;
}

// Of the first domain whose nodes with room differ.
std::optional<cause::ModelMaySplit> split_over(const ClusterState& cluster, const Attempt& attempt,
                                               const std::vector<Index>& samples,
                                               const std::vector<std::string>& levels, Over over) {
  std::map<std::vector<std::string_view>, std::set<std::string>> by_domain;
  bool has_product_labels = true;
  for (const Index set : samples) {
    const PodSet& pods = attempt.sets[set];
    for (const packing::Offer& offer : attempt.built.problem.options[attempt.option_of(set)]) {
      const NodeState& node = cluster.node(attempt.built.nodes[offer.bin]);
      const bool is_full =
          pods.units() > 0 && node.units.contains(*pods.resource) && node.left(*pods.resource) < pods.units();
      if (is_full || trait_of(node, over).empty() || !rules::selects(pods.spec, *node.node)) continue;
      std::vector<std::string_view> domain;
      domain.reserve(levels.size());
      for (const std::string& level : levels) domain.push_back(value_of(node.node->labels, level));
      by_domain[domain].emplace(trait_of(node, over));
      has_product_labels = has_product_labels && node.node->labels.contains(names::gpu_product);
    }
  }
  const std::string_view label = over == Over::cliques ? names::nvlink_clique
                                 : has_product_labels  ? names::gpu_product
                                                       : names::instance_type;
  for (const auto& [domain, values] : by_domain) {
    if (values.size() > 1) return {{over, {values.begin(), values.end()}, std::string(label)}};
  }
  return std::nullopt;
}

}  // namespace

void warn_of_split_models(const ClusterState& cluster, const Attempt& attempt, Findings& findings) {
  const std::vector<std::vector<Index>> models = sets_by_model(cluster, attempt.sets);
  for (const Over over : {Over::gpu_models, Over::cliques}) {
    if (models.empty() || !differs_in(cluster, over)) continue;
    // Models that may use the same nodes share an answer.
    using Nodes = std::pair<Index, std::string>;
    std::map<std::pair<std::set<Nodes>, std::vector<std::string>>, std::optional<cause::ModelMaySplit>> known;
    for (const std::vector<Index>& model : models) {
      std::set<Nodes> nodes;
      std::vector<Index> samples;
      for (const Index set : model) {
        std::string steering;
        rules::append_terms(steering, attempt.sets[set].additions.node_affinity);
        if (nodes.emplace(attempt.option_of(set), std::move(steering)).second) samples.push_back(set);
      }
      const auto [entry, is_new] = known.try_emplace({nodes, levels_in_common(attempt.sets, model)});
      if (is_new) entry->second = split_over(cluster, attempt, samples, entry->first.second, over);
      if (entry->second) findings.add(*attempt.sets[model.front()].demand, *entry->second);
    }
  }
}

}  // namespace gpupool::planning
