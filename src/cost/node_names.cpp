// Unless it is told its node's name, the exporter gives its own pod's, which changes each time that it restarts.
#include <algorithm>
#include <set>

#include "advise/fleet.hpp"
#include "cost/pools.hpp"

namespace gpupool::cost {
namespace {

using NameMap = std::map<std::string, std::string>;

bool are_adjacent(const Track& one, const Track& other) {
  return one.first() <= other.last() + 1 && other.first() <= one.last() + 1;
}

// By the exporter's own pod, or by a host name with or without its domain.
void name_by_spelling(NameMap& names, const std::set<std::string>& strangers, const std::set<std::string>& nodes,
                      const Snapshot& cluster) {
  for (const Pod& pod : advise::known_pods(cluster)) {
    if (strangers.contains(pod.name) && nodes.contains(pod.spec.node_name)) names.emplace(pod.name, pod.spec.node_name);
  }
  for (const std::string& name : strangers) {
    const auto longer = nodes.lower_bound(name + ".");
    if (longer != nodes.end() && longer->starts_with(name + ".")) names.emplace(name, *longer);
    if (const std::string host = name.substr(0, name.find('.')); nodes.contains(host)) names.emplace(name, host);
  }
}

// A pod's name can come back on another node, so its node only counts when that has no series under its own name.
void name_by_holders(NameMap& names, const std::set<std::string>& strangers, const std::set<std::string>& reporting,
                     const Ledger& ledger, const Snapshot& cluster) {
  std::multimap<ObjectRef, const Booking*> bookings;
  for (const Booking& booking : ledger.bookings) {
    if (!booking.node.empty() && !reporting.contains(booking.node)) bookings.emplace(booking.pod, &booking);
  }
  std::map<ObjectRef, std::string_view> running;
  for (const Pod& pod : advise::known_pods(cluster)) {
    if (holds_resources(pod) && !(pod.created > ledger.window.end) && !reporting.contains(pod.spec.node_name) &&
        find_node(cluster, pod.spec.node_name) != nullptr)
      running[{"Pod", pod.ns, pod.name}] = pod.spec.node_name;
  }
  for (const Holding& holding : ledger.holdings) {
    if (holding.pod.empty() || !strangers.contains(holding.node)) continue;
    const ObjectRef pod{"Pod", holding.ns, holding.pod};
    const int middle = (holding.seconds.first() + holding.seconds.last()) / 2;
    for (auto [entry, end] = bookings.equal_range(pod); entry != end; ++entry) {
      if (entry->second->seconds.at(middle)) names.emplace(holding.node, entry->second->node);
    }
    const auto live = running.find(pod);
    if (live != running.end() && holding.seconds.last() + 1 == ledger.window.periods())
      names.emplace(holding.node, live->second);
  }
}

// A cloud gives the same card to another node later, so only names that follow each other at once are one node.
void name_by_cards(NameMap& names, const std::set<std::string>& strangers, const Ledger& ledger) {
  std::map<std::string_view, std::map<std::string, Track>> by_card;
  for (const Holding& holding : ledger.holdings) {
    Track& extent = by_card[holding.card][holding.node];
    extent.raise(holding.seconds.first(), 1);
    extent.raise(holding.seconds.last(), 1);
  }
  const auto name_of = [&](std::string name) {
    for (auto next = names.find(name); next != names.end(); next = names.find(name)) name = next->second;
    return name;
  };
  for (const auto& card : by_card) {
    for (const auto& [one, extent] : card.second) {
      for (const auto& [other, other_extent] : card.second) {
        const std::string from = name_of(one);
        const std::string to = name_of(other);
        if (from != to && strangers.contains(from) && are_adjacent(extent, other_extent)) names[from] = to;
      }
    }
  }
  for (auto& entry : names) entry.second = name_of(entry.second);
}

}  // namespace

std::map<std::string, std::string> real_node_names(const Ledger& ledger, const Snapshot& cluster) {
  std::set<std::string> nodes;
  for (const Node& node : cluster.nodes) nodes.insert(node.name);
  for (const auto& entry : ledger.nodes) nodes.insert(entry.first);
  for (const Booking& booking : ledger.bookings) {
    if (!booking.node.empty()) nodes.insert(booking.node);
  }
  std::set<std::string> reporting;
  std::set<std::string> strangers;
  for (const Holding& holding : ledger.holdings)
    (nodes.contains(holding.node) ? reporting : strangers).insert(holding.node);
  NameMap names;
  if (strangers.empty()) return names;
  name_by_spelling(names, strangers, nodes, cluster);
  name_by_holders(names, strangers, reporting, ledger, cluster);
  name_by_cards(names, strangers, ledger);
  return names;
}

}  // namespace gpupool::cost
