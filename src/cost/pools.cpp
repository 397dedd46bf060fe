#include "cost/pools.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "advise/fleet.hpp"
#include "ask/usage_rows.hpp"
#include "base/text.hpp"
#include "model/names.hpp"

namespace gpupool::cost {
namespace {

using Holdings = std::vector<const Holding*>;

template <class Key>
auto grouped(const Holdings& holdings, Key key) {
  std::map<decltype(key(*holdings.front())), Holdings> groups;
  for (const Holding* holding : holdings) groups[key(*holding)].push_back(holding);
  return groups;
}

template <class Item>
std::vector<const Track*> tracks_of(const std::vector<Item>& items, Track Item::*member) {
  std::vector<const Track*> tracks;
  tracks.reserve(items.size());
  for (const Item& item : items) tracks.push_back(&(item.*member));
  return tracks;
}

Stay stay_of(const Holdings& copies, const Window& window) {
  std::vector<const Track*> seconds;
  std::vector<const Track*> idle;
  for (const Holding* copy : copies) {
    seconds.push_back(&copy->seconds);
    idle.push_back(&copy->idle);
  }
  return {{"Pod", copies.front()->ns, copies.front()->pod},
          time_of_any(seconds, Tracks::copies, window),
          time_of_any(idle, Tracks::copies, window)};
}

// One pod after another fills a period once. The margin is for a sample that both have.
bool is_crowded(const Track& seconds, const Window& window) {
  constexpr double margin = 1.25;
  return seconds.highest() > margin * static_cast<double>(window.step.count());
}

Device device_of(const Holdings& holdings, const Window& window) {
  Device device{.profile = holdings.front()->profile};
  for (const auto& copies : grouped(holdings, [](const Holding& h) { return std::tie(h.ns, h.pod, h.replica); })) {
    device.stays.push_back(stay_of(copies.second, window));
    device.names_sharers = device.names_sharers || !copies.second.front()->replica.empty();
  }
  std::vector<const Track*> named;
  Track held;
  Track unnamed;
  for (const Stay& stay : device.stays) {
    if (!stay.pod.name.empty()) named.push_back(&stay.seconds);
    for (const auto& [period, seconds] : stay.seconds.points())
      (stay.pod.name.empty() ? unnamed : held).add(period, seconds);
  }
  device.names_sharers = device.names_sharers || is_crowded(held, window);
  if (device.names_sharers) held = time_of_any(named, Tracks::holders, window);
  Track in_turn = held;
  for (const auto& [period, seconds] : unnamed.points()) in_turn.add(period, seconds);
  // Newer exporters give a shared card a series of its own, beside those of its holders.
  const bool has_own_series = device.names_sharers && is_crowded(in_turn, window);
  for (const auto& [period, seconds] : in_turn.points()) {
    const double seen = has_own_series ? std::max(unnamed.at(period), held.at(period)).value_or(0) : seconds;
    device.seen.raise(period, std::min(seen, seconds_in(window, period)));
  }
  return device;
}

void add_cards(CardPool& pool, const Holdings& holdings, const Window& window) {
  for (const auto& on_card : grouped(holdings, [](const Holding& h) { return std::tie(h.card); })) {
    Card& card = pool.cards.emplace_back();
    for (const auto& on_device :
         grouped(on_card.second, [](const Holding& h) { return std::tie(h.instance, h.profile); }))
      card.devices.push_back(device_of(on_device.second, window));
    card.seen = time_of_any(tracks_of(card.devices, &Device::seen), Tracks::copies, window);
  }
  std::map<ObjectRef, std::vector<const Track*>> by_pod;
  for (const Card& card : pool.cards) {
    for (const Device& device : card.devices) {
      for (const Stay& stay : device.stays) {
        if (!stay.pod.name.empty()) by_pod[stay.pod].push_back(&stay.seconds);
      }
    }
  }
  for (const auto& [pod, tracks] : by_pod) pool.tenants[pod].named = time_of_any(tracks, Tracks::copies, window);
}

// A card that took another's place is not one more.
std::int64_t most_cards_at_once(const CardPool& pool, const Window& window) {
  Track sum;
  for (const Card& card : pool.cards) {
    for (const auto& [period, seconds] : card.seen.points()) sum.add(period, seconds);
  }
  const Track any = time_of_any(tracks_of(pool.cards, &Card::seen), Tracks::copies, window);
  std::int64_t most = 0;
  for (const auto& [period, seconds] : any.points()) {
    if (seconds > 0) most = std::max<std::int64_t>(most, std::llround(*sum.at(period) / seconds));
  }
  return most;
}

// kube-state-metrics respells label names, so only those that we know to ask for can be had back.
Node recalled_node(const std::string& name, const NodeRecord* record) {
  Node node{.name = name, .labels = {{std::string(names::hostname), name}}};
  if (record == nullptr) return node;
  std::vector<std::string_view> keys{names::instance_type, names::gpu_product,     names::gpu_count,
                                     names::card_memory,   names::gpu_replicas,    names::sharing_strategy,
                                     names::mig_strategy,  names::gke_accelerator, names::gke_partition,
                                     names::gke_sharing,   names::gke_clients,     names::amd_product};
  keys.insert(keys.end(), std::begin(names::cloud_pool_labels), std::end(names::cloud_pool_labels));
  keys.insert(keys.end(), std::begin(names::capacity_type_labels), std::end(names::capacity_type_labels));
  keys.push_back(names::region);
  for (const std::string_view key : keys) {
    if (const std::string_view value = recorded_label(record->labels, key); !value.empty())
      node.labels.emplace(key, value);
  }
  for (const auto& [resource, units] : record->units) node.capacity[resource] = std::llround(*units.at(units.last()));
  node.allocatable = node.capacity;
  return node;
}

std::int64_t cards_advertised(const Node& node, const Cards& cards) {
  double sum = 0;
  for (const auto& [resource, units] : node.capacity) {
    if (!is_gpu_resource(resource)) continue;
    const Unit unit = classify_unit(node, resource, cards);
    sum += static_cast<double>(units) * card_part_of(unit, cards.model).value_or(counts_as_card(unit.kind) ? 1 : 0);
  }
  return std::llround(std::ceil(sum - 1e-6));
}

Usage usage_today(const Snapshot& cluster, const MigCatalog& catalog) {
  try {
    return usage_of(cluster, catalog);
  } catch (const UnobservableGpus&) {
    // The metrics say who held the cards. The nodes still tell what cards there are.
    return usage_of({.nodes = cluster.nodes, .pods = std::vector<Pod>()}, catalog);
  }
}

std::string model_name(std::string_view product) {
  return std::string(card_product(join(split(trim(product), ' '), "-")));
}

struct NodeEvidence {
  Holdings holdings;
  std::vector<const Booking*> bookings;
  const NodeUsage* usage = nullptr;
};

class PoolMaker {
 public:
  PoolMaker(const Ledger& ledger, const Snapshot& cluster, const MigCatalog& catalog)
      : ledger_(ledger), cluster_(cluster), catalog_(catalog) {
    for (const Pod& pod : advise::known_pods(cluster)) {
      if (advise::asks_for_gpu(pod) || !pod.spec.device_claims.empty()) live_[{"Pod", pod.ns, pod.name}] = &pod;
    }
    for (const Booking& booking : ledger.bookings) {
      if (booking.node.empty()) nodeless_.emplace(booking.pod, &booking);
    }
  }

  // The pool of the node's latest model comes last, and has what is known only of the node.
  void add_pools(const std::string& name, const NodeEvidence& evidence, std::vector<CardPool>& pools) const {
    const auto found = ledger_.nodes.find(name);
    const NodeRecord* record = found == ledger_.nodes.end() ? nullptr : &found->second;
    const Node* listed = find_node(cluster_, name);
    const Node node = listed != nullptr ? *listed : recalled_node(name, record);
    const Cards labelled = cards_of(node, catalog_);
    const std::string product = evidence.usage != nullptr ? evidence.usage->product : labelled.product;

    std::vector<CardPool> own;
    const auto model_of = [&](const Holding& holding) {
      return model_name(holding.model.empty() ? product : holding.model);
    };
    for (const auto& [model, holdings] : grouped(evidence.holdings, model_of)) {
      CardPool& pool = own.emplace_back(CardPool{.node = node, .model = model});
      add_cards(pool, holdings, ledger_.window);
      pool.count = most_cards_at_once(pool, ledger_.window);
    }
    if (own.empty()) own.push_back({.node = node, .model = model_name(product)});
    std::ranges::stable_sort(own, {}, [](const CardPool& pool) {
      int last = -1;
      for (const Card& card : pool.cards) last = std::max(last, card.seen.last());
      return std::pair(last, pool.count);
    });

    CardPool& latest = own.back();
    latest.is_listed = listed != nullptr;
    if (own.size() == 1) {
      latest.record = record;
      latest.count = std::max(
          {latest.count, labelled.count.value_or(0), evidence.usage != nullptr ? evidence.usage->cards.total() : 0});
      if (latest.count == 0) latest.count = cards_advertised(node, labelled);
    }
    add_tenants(own, evidence);
    std::ranges::move(own, std::back_inserter(pools));
  }

 private:
  void add_tenants(std::vector<CardPool>& own, const NodeEvidence& evidence) const {
    const auto tenant_of = [&](const ObjectRef& pod) -> Tenant& {
      const auto named = std::ranges::find_if(own, [&](const CardPool& pool) { return pool.tenants.contains(pod); });
      return (named == own.end() ? own.back() : *named).tenants[pod];
    };
    for (const Booking* booking : evidence.bookings) tenant_of(booking->pod).bookings.push_back(booking);
    for (CardPool& pool : own) {
      for (auto& [pod, tenant] : pool.tenants) {
        const auto nodeless = tenant.bookings.empty() ? nodeless_.find(pod) : nodeless_.end();
        if (nodeless != nodeless_.end()) tenant.bookings.push_back(nodeless->second);
      }
    }
    if (evidence.usage == nullptr) return;
    const auto add = [&](const Holder& holder) {
      const auto live = live_.find({"Pod", holder.ns, holder.pod});
      if (live == live_.end()) return;
      Tenant& tenant = tenant_of(live->first);
      tenant.live = live->second;
      tenant.has_claim = tenant.has_claim || !holder.claim.empty();
      if (holder.cards) tenant.live_cards = tenant.live_cards.value_or(0) + *holder.cards;
    };
    for (const UsageRow& row : evidence.usage->rows) std::ranges::for_each(row.holders, add);
    std::ranges::for_each(evidence.usage->uncounted, add);
    for (CardPool& pool : own) pool.is_layered = !evidence.usage->layer.empty();
  }

  const Ledger& ledger_;
  const Snapshot& cluster_;
  const MigCatalog& catalog_;
  std::map<ObjectRef, const Pod*> live_;
  std::map<ObjectRef, const Booking*> nodeless_;
};

}  // namespace

std::vector<CardPool> pools_of(const Ledger& ledger, const Snapshot& cluster, const MigCatalog& catalog) {
  const auto names = real_node_names(ledger, cluster);
  const Usage today = usage_today(cluster, catalog);
  std::map<std::string, NodeEvidence> nodes;
  for (const Holding& holding : ledger.holdings) {
    const auto renamed = names.find(holding.node);
    nodes[renamed == names.end() ? holding.node : renamed->second].holdings.push_back(&holding);
  }
  for (const Booking& booking : ledger.bookings) {
    if (!booking.node.empty()) nodes[booking.node].bookings.push_back(&booking);
  }
  for (const auto& entry : ledger.nodes) nodes.try_emplace(entry.first);
  for (const NodeUsage& usage : today.nodes) nodes[usage.name].usage = &usage;

  const PoolMaker maker(ledger, cluster, catalog);
  std::vector<CardPool> pools;
  for (const auto& [name, evidence] : nodes) maker.add_pools(name, evidence, pools);
  settle_presence(pools, ledger, cluster);
  return pools;
}

}  // namespace gpupool::cost
