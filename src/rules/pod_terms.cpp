#include "rules/pod_terms.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "rules/rule.hpp"

namespace gpupool::rules {
namespace {

using TermKind = packing::PodRule::Kind;

void narrow_by_own_labels(Selector& selector, const std::vector<std::string>& keys, const Labels& own,
                          Requirement::Operator op) {
  for (const std::string& key : keys) {
    if (const auto label = own.find(key); label != own.end()) selector.push_back({key, op, {label->second}});
  }
}

PodFilter spread_filter(const TopologySpread& spread, const PodSet& pods) {
  PodFilter filter{spread.pods, {pods.ns()}};
  if (filter.labels)
    narrow_by_own_labels(*filter.labels, spread.match_label_keys, pods.labels, Requirement::Operator::in);
  // Unlike everywhere else, an empty selector counts no pod here.
  if (filter.labels && filter.labels->empty()) filter.labels.reset();
  return filter;
}

}  // namespace

PodFilter filter_of(const PodAffinityTerm& term, const std::string& own_ns, const Labels& own) {
  PodFilter filter{term.pods, term.namespaces, term.namespace_selector};
  if (term.namespaces.empty() && !term.namespace_selector) filter.namespaces = {own_ns};
  if (!filter.labels) return filter;
  narrow_by_own_labels(*filter.labels, term.match_label_keys, own, Requirement::Operator::in);
  narrow_by_own_labels(*filter.labels, term.mismatch_label_keys, own, Requirement::Operator::not_in);
  return filter;
}

bool PodFilter::passes(const ClusterState& cluster, const std::string& ns, const Labels& pod_labels) const {
  if (!labels || !matches(*labels, pod_labels)) return false;
  if (std::ranges::count(namespaces, ns) > 0) return true;
  if (!namespace_selector) return false;
  const Namespace* known = cluster.find(cluster.snapshot().policies.namespaces, ns);
  return matches(*namespace_selector, known != nullptr ? known->labels : Labels{{"kubernetes.io/metadata.name", ns}});
}

bool PodTerm::counts(const ClusterState& cluster, const std::string& ns, const Labels& labels) const {
  return std::ranges::all_of(filters, [&](const PodFilter& filter) { return filter.passes(cluster, ns, labels); });
}

std::string PodTerm::key() const {
  std::string key(1, static_cast<char>('0' + static_cast<int>(rule.kind)));
  for (const PodFilter& filter : filters) {
    key.append("\n").append(join(filter.namespaces, ","));
    for (const auto* selector : {&filter.labels, &filter.namespace_selector}) {
      key += selector->has_value() ? "\n+" : "\n-";
      if (*selector) append_terms(key, {{.labels = **selector}});
    }
  }
  return key;
}

// A spread leaves out the nodes that the pod does not select, and those that lack any of its spreads' labels.
const Domains* PodTerms::domains_of(const TopologySpread& spread, const PodSet& pods) {
  const PodSpec& pod = pods.spec;
  const Domains& all = cluster_.domains(spread.topology_key);
  std::string key = spread.topology_key;
  std::vector<const Domains*> needed;
  for (const TopologySpread& other : pod.spread) {
    key.append(" ").append(other.topology_key);
    needed.push_back(&cluster_.domains(other.topology_key));
  }
  if (spread.honour_node_affinity) selectors_rule.add_to_key(pods, key += "\nselects");
  if (spread.honour_taints) taints_rule.add_to_key(pods, key += "\ntolerates");

  const auto [entry, is_new] = spread_domains_.try_emplace(key);
  Domains& domains = entry->second;
  std::vector<std::size_t> renumbered(is_new ? all.count : 0, no_node);
  for (std::size_t index = 0; is_new && index < all.of_node.size(); ++index) {
    const Node& node = *cluster_.node(index).node;
    const bool counts =
        std::ranges::none_of(needed, [&](const Domains* each) { return each->of_node[index] == no_node; }) &&
        (!spread.honour_node_affinity || selects(pod, node)) &&
        (!spread.honour_taints || untolerated(taints_of(node), pod.tolerations) == nullptr);
    if (counts && renumbered[all.of_node[index]] == no_node) renumbered[all.of_node[index]] = domains.count++;
    domains.of_node.push_back(counts ? renumbered[all.of_node[index]] : no_node);
  }
  return &domains;
}

std::vector<PodTerm> PodTerms::of(const PodSet& pods) {
  std::vector<PodTerm> terms;
  for (const PodAffinityTerm& term : pods.spec.anti_affinity)
    terms.push_back(
        {{TermKind::avoid}, &cluster_.domains(term.topology_key), {filter_of(term, pods.ns(), pods.labels)}});
  // Only a pod that matches every term counts as a partner.
  std::vector<PodFilter> partner;
  partner.reserve(pods.spec.affinity.size());
  for (const PodAffinityTerm& term : pods.spec.affinity) partner.push_back(filter_of(term, pods.ns(), pods.labels));
  for (const PodAffinityTerm& term : pods.spec.affinity)
    terms.push_back({{TermKind::join}, &cluster_.domains(term.topology_key), partner});
  for (const Tie& tie : pods.ties) {
    if (tie.is_anchor) continue;
    terms.push_back({{TermKind::join},
                     &cluster_.domains(tie.level),
                     {{Selector{{.key = tie.label(), .values = {"true"}}}, {pods.ns()}}}});
  }
  for (const TopologySpread& spread : pods.spec.spread) {
    const Domains* domains = domains_of(spread, pods);
    const bool too_few = std::cmp_less(domains->count, spread.min_domains);
    terms.push_back({{.kind = TermKind::spread, .max_skew = spread.max_skew, .too_few_domains = too_few},
                     domains,
                     {spread_filter(spread, pods)}});
  }
  for (PodTerm& term : terms) term.rule.counts_itself = term.counts(cluster_, pods.ns(), pods.labels);
  return terms;
}

std::vector<Resident> PodTerms::counted_by(const PodTerm& term) const {
  if (!term.filters.front().labels) return {};
  std::vector<Resident> residents = cluster_.pods_matching(*term.filters.front().labels);
  std::erase_if(residents, [&](const Resident& resident) {
    return (term.rule.kind == TermKind::spread && resident.pod->terminating) ||
           !term.counts(cluster_, resident.pod->ns, resident.pod->labels);
  });
  return residents;
}

std::map<std::string, std::vector<Resident>> PodTerms::shunning(const PodSet& pods) const {
  std::map<std::string, std::vector<Resident>> by_topology;
  for (const Resident& resident : cluster_.pods_wary_of(pods.labels)) {
    for (const PodAffinityTerm& term : resident.pod->spec.anti_affinity) {
      if (filter_of(term, resident.pod->ns, resident.pod->labels).passes(cluster_, pods.ns(), pods.labels))
        by_topology[term.topology_key].push_back(resident);
    }
  }
  return by_topology;
}

PodsByDomain by_domain(const std::vector<Resident>& residents, const Domains& domains) {
  PodsByDomain pods;
  for (const Resident& resident : residents) {
    if (const std::size_t domain = domains.of_node[resident.node]; domain != no_node) pods[domain] += resident.count;
  }
  return pods;
}

}  // namespace gpupool::rules
