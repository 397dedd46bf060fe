#include "plan/steps/neighbours.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>

#include "base/text.hpp"

namespace gpupool::planning {
namespace {

using packing::nowhere;
using packing::Rule;
using PodTest = std::function<bool(const std::string& ns, const Labels& labels)>;

void narrow_by_own_labels(Selector& selector, const std::vector<std::string>& keys, const Labels& own,
                          Requirement::Operator op) {
  for (const std::string& key : keys) {
    if (const auto label = own.find(key); label != own.end()) selector.push_back({key, op, {label->second}});
  }
}

class RuleWriter {
 public:
  RuleWriter(const Setting& setting, const std::vector<Site>& sites, const std::vector<Candidate>& candidates,
             packing::Problem& problem)
      : cluster_(setting.cluster), sites_(sites), candidates_(candidates), problem_(problem) {}

  void add_own_rules(Index c) {
    const Candidate& candidate = candidates_[c];
    const std::string& ns = candidate.demand.workload.ns;
    for (const PodAffinityTerm& term : candidate.pod.anti_affinity) {
      const PodTest shunned = test_of(term, ns, candidate.labels);
      add_rule(c, {Rule::Kind::avoid, count_matching(topology(term.topology_key), shunned)});
      // The scheduler keeps them apart whichever comes first.
      Index presence = nowhere;
      for (Index other = 0; other < candidates_.size(); ++other) {
        if (other == c || !passes(shunned, other)) continue;
        if (presence == nowhere) problem_.groups[c].feeds.push_back(presence = keep(topology(term.topology_key)));
        add_rule(other, {Rule::Kind::avoid, presence});
      }
    }
    std::vector<PodTest> all_terms;
    for (const PodAffinityTerm& term : candidate.pod.affinity) all_terms.push_back(test_of(term, ns, candidate.labels));
    // Only a pod that matches every term counts as a partner.
    const PodTest partner = [&](const std::string& pod_ns, const Labels& labels) {
      return std::ranges::all_of(all_terms, [&](const PodTest& test) { return test(pod_ns, labels); });
    };
    for (const PodAffinityTerm& term : candidate.pod.affinity) {
      add_rule(c, {Rule::Kind::join, count_matching(topology(term.topology_key), partner)});
    }
    for (const TopologySpread& spread : candidate.pod.spread) add_spread(c, spread);
  }

  // Replicas have the same terms, so each distinct one is tested once.
  void add_running_pods_rules() {
    struct Shunner {
      PodTest shuns;
      std::string topology_key;
      std::vector<Index> sites;
    };
    std::map<std::string, Shunner> shunners;
    for (Index site = 0; site < sites_.size(); ++site) {
      for (const Pod* pod : sites_[site].pods) {
        for (const PodAffinityTerm& term : pod->spec.anti_affinity) {
          const std::string key = fmt::format("{}|{}|{}|{}|{}", pod->ns, term.topology_key, join(term.namespaces, ","),
                                              term.pods ? to_string(selector_for(term, pod->labels)) : "-",
                                              term.namespace_selector ? to_string(*term.namespace_selector) : "-");
          shunners.try_emplace(key, Shunner{test_of(term, pod->ns, pod->labels), term.topology_key})
              .first->second.sites.push_back(site);
        }
      }
    }
    for (const auto& entry : shunners) {
      Index presence = nowhere;
      for (Index c = 0; c < candidates_.size(); ++c) {
        if (!passes(entry.second.shuns, c)) continue;
        if (presence == nowhere) {
          packing::Tally tally = topology(entry.second.topology_key);
          for (const Index site : entry.second.sites) count(tally, site);
          presence = keep(std::move(tally));
        }
        add_rule(c, {Rule::Kind::avoid, presence});
      }
    }
  }

 private:
  static Selector selector_for(const PodAffinityTerm& term, const Labels& own) {
    Selector selector = term.pods.value_or(Selector{});
    narrow_by_own_labels(selector, term.match_label_keys, own, Requirement::Operator::in);
    narrow_by_own_labels(selector, term.mismatch_label_keys, own, Requirement::Operator::not_in);
    return selector;
  }

  [[nodiscard]] PodTest test_of(const PodAffinityTerm& term, const std::string& own_ns, const Labels& own) const {
    return [this, &term, &own_ns, selector = selector_for(term, own)](const std::string& ns, const Labels& labels) {
      if (!term.pods || !matches(selector, labels)) return false;
      if (std::ranges::count(term.namespaces, ns) > 0) return true;
      if (!term.namespace_selector) return term.namespaces.empty() && ns == own_ns;
      const Namespace* known = find_named(cluster_.policies.namespaces, ns);
      return matches(*term.namespace_selector,
                     known != nullptr ? known->labels : Labels{{"kubernetes.io/metadata.name", ns}});
    };
  }

  [[nodiscard]] bool passes(const PodTest& test, Index c) const {
    return test(candidates_[c].demand.workload.ns, candidates_[c].labels);
  }

  [[nodiscard]] packing::Tally topology(const std::string& key,
                                        const std::function<bool(const Node&)>& counted = {}) const {
    packing::Tally tally;
    std::map<std::string_view, Index> domains;
    for (const Site& site : sites_) {
      const auto label = site.node->labels.find(key);
      const bool inside = label != site.node->labels.end() && (!counted || counted(*site.node));
      tally.domain_of.push_back(inside ? domains.try_emplace(label->second, domains.size()).first->second : nowhere);
    }
    tally.counts.resize(domains.size());
    return tally;
  }

  static void count(packing::Tally& tally, Index site) {
    if (tally.domain_of[site] != nowhere) ++tally.counts[tally.domain_of[site]];
  }

  Index keep(packing::Tally tally) {
    problem_.tallies.push_back(std::move(tally));
    return problem_.tallies.size() - 1;
  }

  Index count_matching(packing::Tally tally, const PodTest& test, bool with_terminating = true) {
    for (Index site = 0; site < sites_.size(); ++site) {
      for (const Pod* pod : sites_[site].pods) {
        if ((with_terminating || !pod->terminating) && test(pod->ns, pod->labels)) count(tally, site);
      }
    }
    const Index number = keep(std::move(tally));
    for (Index c = 0; c < candidates_.size(); ++c) {
      if (passes(test, c)) problem_.groups[c].feeds.push_back(number);
    }
    return number;
  }

  void add_rule(Index c, Rule rule) {
    rule.counts_itself = std::ranges::count(problem_.groups[c].feeds, rule.tally) > 0;
    problem_.groups[c].rules.push_back(rule);
  }

  void add_spread(Index c, const TopologySpread& spread) {
    const Candidate& candidate = candidates_[c];
    const PodSpec& pod = candidate.pod;
    packing::Tally tally = topology(spread.topology_key, [&](const Node& node) {
      return std::ranges::all_of(pod.spread,
                                 [&](const TopologySpread& s) { return node.labels.contains(s.topology_key); }) &&
             (!spread.honour_node_affinity || selects(pod, node)) &&
             (!spread.honour_taints || untolerated(taints_of(node), pod.tolerations) == nullptr);
    });
    const bool too_few_domains = std::ssize(tally.counts) < spread.min_domains;
    Selector selector = spread.pods.value_or(Selector{});
    narrow_by_own_labels(selector, spread.match_label_keys, candidate.labels, Requirement::Operator::in);
    // Unlike everywhere else, an empty selector counts no pod here.
    const PodTest counted = [&](const std::string& ns, const Labels& labels) {
      return spread.pods && !selector.empty() && ns == candidate.demand.workload.ns && matches(selector, labels);
    };
    add_rule(c, {.kind = Rule::Kind::spread,
                 .tally = count_matching(std::move(tally), counted, false),
                 .max_skew = spread.max_skew,
                 .too_few_domains = too_few_domains});
  }

  const Snapshot& cluster_;
  const std::vector<Site>& sites_;
  const std::vector<Candidate>& candidates_;
  packing::Problem& problem_;
};

bool selects_namespaces_by_label(const PodAffinityTerm& term) {
  return term.namespace_selector && std::ranges::any_of(*term.namespace_selector, [](const Requirement& requirement) {
           return requirement.key != "kubernetes.io/metadata.name";
         });
}

bool ports_clash(const HostPort& a, const HostPort& b) {
  return a.port == b.port && a.protocol == b.protocol &&
         (a.address.empty() || b.address.empty() || a.address == b.address);
}

}  // namespace

void add_neighbour_rules(const Setting& setting, const std::vector<Site>& sites,
                         const std::vector<Candidate>& candidates, packing::Problem& problem, Remarks& remarks) {
  RuleWriter writer(setting, sites, candidates, problem);
  const bool knows_namespaces = !setting.cluster.policies.namespaces.empty();
  for (Index c = 0; c < candidates.size(); ++c) {
    const PodSpec& pod = candidates[c].pod;
    if (!knows_namespaces && candidates[c].origin != Candidate::Origin::rival &&
        (std::ranges::any_of(pod.affinity, selects_namespaces_by_label) ||
         std::ranges::any_of(pod.anti_affinity, selects_namespaces_by_label))) {
      remarks.doubt(candidates[c].demand, "selects namespaces by label, and the snapshot holds no Namespace.",
                    "Plan against the live cluster, or a file from 'gpupool snapshot'.");
    }
    writer.add_own_rules(c);
  }
  writer.add_running_pods_rules();
}

void add_host_ports(const std::vector<Site>& sites, const std::vector<Candidate>& candidates, LaneBook& book,
                    packing::Problem& problem) {
  std::map<Index, HostPort> ports;
  for (const Candidate& candidate : candidates) {
    for (const HostPort& port : candidate.pod.host_ports) {
      ports[book.lane(fmt::format("host port {}{}{}/{}", port.address, port.address.empty() ? "" : ":", port.port,
                                  port.protocol))] = port;
    }
  }
  for (const auto& [lane, lanes_port] : ports) {
    const HostPort& port = lanes_port;
    const auto clashes = [&](const HostPort& other) { return ports_clash(other, port); };
    // A pod that binds every address takes each address's lane; one that binds a single address takes only that.
    const auto takes = [&](const HostPort& own) { return clashes(own) && (own.address.empty() || own == port); };
    book.set_everywhere(lane, 1);
    for (Index site = 0; site < sites.size(); ++site) {
      const auto holds = [&](const Pod* pod) { return std::ranges::any_of(pod->spec.host_ports, clashes); };
      if (std::ranges::any_of(sites[site].pods, holds)) book.set(site, lane, 0);
    }
    for (Index c = 0; c < candidates.size(); ++c) {
      if (std::ranges::any_of(candidates[c].pod.host_ports, takes)) problem.groups[c].uses.push_back({lane, 1});
    }
  }
}

}  // namespace gpupool::planning
