// A node without series may have been gone, or there and unseen. Only the second is time without data.
#include <algorithm>

#include "advise/fleet.hpp"
#include "cost/pools.hpp"

namespace gpupool::cost {
namespace {

// Targets are scraped at different moments, so they do not all begin or end with the same second.
constexpr double scrape_slack = 300;

void raise_by(Track& most, const Track& track) {
  for (const auto& [period, seconds] : track.points()) most.raise(period, seconds);
}

Track sightings_of(const CardPool& pool) {
  Track seen;
  for (const Card& card : pool.cards) raise_by(seen, card.seen);
  if (pool.record != nullptr) raise_by(seen, pool.record->seconds);
  for (const auto& tenant : pool.tenants) {
    for (const Booking* booking : tenant.second.bookings) {
      if (!booking->node.empty()) raise_by(seen, booking->seconds);
    }
  }
  return seen;
}

// A DaemonSet's pod is made for its node, so the oldest is about as old as the node.
std::map<std::string_view, Time> node_births(const Snapshot& cluster) {
  std::map<std::string_view, Time> births;
  for (const Pod& pod : advise::known_pods(cluster)) {
    if (!pod.created || !comes_with_its_node(pod)) continue;
    Time& birth = births.try_emplace(pod.spec.node_name, *pod.created).first->second;
    birth = std::min(birth, *pod.created);
  }
  return births;
}

struct Watchers {
  Track anything;  // seconds in which any node was seen
  Track listing;   // in which kube-state-metrics listed any
};

void settle_pool(CardPool& pool, const Track& seen, const Watchers& watchers, std::optional<Time> born,
                 const Window& window) {
  const auto keeps_up_at = [&](int period) {
    return seen.at(period) && *seen.at(period) + scrape_slack >= *watchers.anything.at(period);
  };
  const bool from_the_start =
      seen.empty() ? !born : keeps_up_at(watchers.anything.first()) || (pool.is_listed && seen.first() == 0);
  const bool to_the_end = pool.is_listed || (!seen.empty() && keeps_up_at(watchers.anything.last()));
  const bool is_recorded = pool.record != nullptr && !pool.record->seconds.empty();
  pool.present = Periods(window);
  for (int period = 0; period < window.periods(); ++period) {
    const double sighted = seen.at(period).value_or(0);
    const bool had_come = from_the_start || (!seen.empty() && period > seen.first());
    const bool had_not_gone = to_the_end || period < seen.last();
    double seconds = had_come && had_not_gone ? seconds_in(window, period) : 0;
    if (!had_come && born) {
      seconds =
          std::clamp(static_cast<double>((window.end_of(period) - *born).count()), 0.0, seconds_in(window, period));
    }
    if (is_recorded) seconds -= std::max(watchers.listing.at(period).value_or(0) - sighted, 0.0);
    pool.present[period] = std::max(seconds, sighted);
  }
}

}  // namespace

void settle_presence(std::vector<CardPool>& pools, const Ledger& ledger, const Snapshot& cluster) {
  Watchers watchers;
  for (const auto& entry : ledger.nodes) raise_by(watchers.listing, entry.second.seconds);
  std::vector<Track> sightings;
  sightings.reserve(pools.size());
  for (const CardPool& pool : pools) raise_by(watchers.anything, sightings.emplace_back(sightings_of(pool)));
  const auto births = node_births(cluster);
  for (std::size_t i = 0; i < pools.size(); ++i) {
    const auto birth = pools[i].is_listed ? births.find(pools[i].node.name) : births.end();
    settle_pool(pools[i], sightings[i], watchers, birth == births.end() ? std::nullopt : std::optional(birth->second),
                ledger.window);
  }
}

}  // namespace gpupool::cost
