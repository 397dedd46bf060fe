#include "plan/steps/pose.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/names.hpp"
#include "plan/steps/dra_choices.hpp"
#include "plan/steps/dra_claims.hpp"
#include "plan/steps/neighbours.hpp"

namespace gpupool::planning {
namespace {

std::string reach_key(const Candidate& candidate) {
  const PodSpec& pod = candidate.pod;
  std::string key = pod.node_name + "\n" + to_string(selector_of(pod.node_selector));
  VolumeTerms affinities = candidate.volumes;
  affinities.push_back(pod.node_affinity);
  for (const auto& terms : affinities) {
    key += "\n";
    for (const NodeSelectorTerm& term : terms) key += "|" + to_string(term.labels) + ";" + to_string(term.fields);
  }
  for (const Toleration& t : pod.tolerations)
    key += "\n" + join({t.key, t.any_value ? "*" : "=", t.value, t.effect}, " ");
  return key;
}

void find_reaches(const std::vector<Site>& sites, const std::vector<Candidate>& candidates, Posed& posed) {
  std::map<std::string, Index> by_key;
  std::map<std::vector<Index>, Index> by_sites;
  for (const Candidate& candidate : candidates) {
    const auto [entry, is_new] = by_key.try_emplace(reach_key(candidate));
    if (is_new) {
      std::vector<Index> allowed;
      for (Index site = 0; site < sites.size(); ++site) {
        if (!obstacle_on(*sites[site].node, candidate.pod, candidate.volumes)) allowed.push_back(site);
      }
      entry->second = by_sites.try_emplace(allowed, posed.reaches.size()).first->second;
      if (entry->second == posed.reaches.size()) posed.reaches.push_back({entry->second, std::move(allowed)});
    }
    posed.reach_of.push_back(entry->second);
  }
}

void add_bins(const std::vector<Site>& sites, packing::Problem& problem) {
  std::map<const GpuModel*, Index> cutters;
  for (const Site& site : sites) {
    packing::Bin& bin = problem.bins.emplace_back();
    if (site.cuttable.empty()) continue;
    const auto [cutter, is_new] = cutters.try_emplace(site.cards.model, cutters.size());
    if (is_new) problem.cutters.emplace_back(*site.cards.model);
    bin.cutter = cutter->second;
    bin.node_cards = {amount_of(site.free, names::nvidia_gpu)};
  }
}

// By candidate; without requests for one that claims nothing.
std::vector<ClaimSpec> claims_made(const Setting& setting, const std::vector<Site>& sites,
                                   const std::vector<Candidate>& candidates) {
  std::vector<ClaimSpec> claims;
  claims.reserve(candidates.size());
  for (const Candidate& candidate : candidates) {
    ClaimSpec& claim = claims.emplace_back(candidate.own_claim.value_or(ClaimSpec{}));
    if (candidate.origin == Candidate::Origin::input && becomes_claim(candidate.gpu, setting.options)) {
      claim.requests = {claim_for(candidate.gpu, sites, setting.options)};
    }
  }
  const bool any = std::ranges::any_of(claims, [](const ClaimSpec& claim) { return !claim.requests.empty(); });
  if (const auto reason = any ? unobservable_claims(setting.cluster) : std::nullopt) {
    throw Error(ErrorKind::environment, "unobservable GPU state: " + *reason,
                "Use an account that may list ResourceClaims, or a file from 'gpupool snapshot'.");
  }
  return claims;
}

packing::Group group_for(const Candidate& candidate, const Reach& reach, LaneBook& book) {
  packing::Group group{.pods = candidate.replicas, .rival = candidate.origin == Candidate::Origin::rival};
  Resources requests = requests_of(candidate.pod);
  requests["pods"] = 1;
  for (const auto& [resource, amount] : requests) {
    if (amount > 0) group.uses.push_back({book.lane(resource), std::min(amount, packing::plenty)});
  }
  if (candidate.demand.per_node) {
    const Index one_a_node = book.lane("pods of the DaemonSet " + subject_of(candidate.demand));
    book.set_everywhere(one_a_node, 1);
    group.uses.push_back({one_a_node, 1});
    group.pods = std::ssize(reach.sites);
  }
  return group;
}

packing::Assignment where_it_runs(const Candidate& candidate, const std::vector<Site>& sites,
                                  const packing::Group& group, const std::vector<Choice>& choices) {
  for (const Index option : group.options) {
    const Choice& choice = choices[option];
    packing::Assignment present{.option = option};
    for (const Pod* pod : candidate.running) {
      const auto site = std::ranges::lower_bound(sites, pod->spec.node_name, {},
                                                 [](const Site& s) -> const std::string& { return s.node->name; });
      if (site == sites.end() || site->node->name != pod->spec.node_name) continue;
      const auto offers = offers_at(choice.offers, static_cast<Index>(site - sites.begin()));
      const bool same_gpu =
          choice.resource.empty() || amount_of(requests_of(pod->spec), choice.resource) == choice.units;
      if (offers.size() == 1 && same_gpu) present.portions.push_back({offers.front(), 1});
    }
    if (!present.portions.empty()) return present;
  }
  return {};
}

}  // namespace

Posed pose(const Setting& setting, const std::vector<Site>& sites, const std::vector<Candidate>& candidates,
           Profiles profiles, Remarks& remarks) {
  Posed posed;
  packing::Problem& problem = posed.problem;
  LaneBook book;
  problem.card_lane = book.lane(std::string(names::nvidia_gpu));
  add_bins(sites, problem);
  find_reaches(sites, candidates, posed);

  const std::vector<ClaimSpec> claims = claims_made(setting, sites, candidates);
  UnitChooser units(setting, sites, problem, profiles, book);
  DeviceChooser devices(setting, sites, claims, book);
  for (Index c = 0; c < candidates.size(); ++c) {
    const Candidate& candidate = candidates[c];
    const Reach& reach = posed.reaches[posed.reach_of[c]];
    packing::Group group = group_for(candidate, reach, book);
    Remarks about_a_rival;
    group.options = claims[c].requests.empty() ? units.choose(candidate, reach, posed.choices)
                                               : std::vector{devices.choose(candidate, claims[c], reach, posed.choices,
                                                                            group.rival ? about_a_rival : remarks)};
    group.present = where_it_runs(candidate, sites, group, posed.choices);
    problem.groups.push_back(std::move(group));
  }
  for (Choice& choice : posed.choices) problem.options.push_back(std::move(choice.offers));
  add_host_ports(sites, candidates, book, problem);
  add_neighbour_rules(setting, sites, candidates, problem, remarks);
  book.complete(sites, problem);
  posed.lanes = book.names();
  return posed;
}

}  // namespace gpupool::planning
