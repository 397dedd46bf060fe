#include "advise/fleet.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.hpp"
#include "cluster/closure.hpp"
#include "cluster/inventory.hpp"
#include "cluster/layers/layer.hpp"
#include "model/names.hpp"

namespace gpupool::advise {
namespace {

std::string pool_of(const Labels& labels, const Options& options) {
  if (const std::string_view own = value_of(labels, options.pool_label); !own.empty()) return std::string(own);
  for (const std::string_view key : names::cloud_pool_labels) {
    if (labels.contains(key)) return std::string(value_of(labels, key));
  }
  return {};
}

// kube-state-metrics respells label names, so only those that we know to ask for can be had back.
Node recorded_node(const std::string& name, const ClusterRecords& records, const Options& options) {
  Node node{.name = name, .labels = {{std::string(names::hostname), name}}};
  if (const auto labels = records.node_labels.find(name); labels != records.node_labels.end()) {
    std::vector<std::string_view> keys{options.pool_label,         names::instance_type, names::sharing_strategy,
                                       names::gpu_replicas,        names::mig_strategy,  names::mig_config,
                                       names::device_plugin_config};
    keys.insert(keys.end(), std::begin(names::cloud_pool_labels), std::end(names::cloud_pool_labels));
    for (const std::string_view key : keys) {
      const std::string_view value = value_of(labels->second, metric_spelling(key));
      if (!value.empty()) node.labels.emplace(key, value);
    }
  }
  if (const auto units = records.node_units.find(name); units != records.node_units.end()) {
    for (const std::string_view resource : {names::nvidia_gpu, shared_resource}) {
      const std::int64_t count = amount_of(units->second, metric_spelling(resource));
      if (count > 0) node.allocatable.emplace(resource, count);
    }
  }
  return node;
}

// Unless it is told its node's name, the exporter gives its own pod's.
std::map<std::string, std::string> node_aliases(const History& history, const Timeline& timeline,
                                                const Snapshot& cluster) {
  std::map<std::string_view, const Pod*> by_name;
  std::map<std::pair<std::string_view, std::string_view>, const Pod*> by_full_name;
  for (const Pod& pod : known_pods(cluster)) {
    if (!holds_resources(pod)) continue;
    by_name[pod.name] = &pod;
    by_full_name[{pod.ns, pod.name}] = &pod;
  }
  std::map<std::string, std::string> aliases;
  for (const Series& series : history.series) {
    if (find_node(cluster, series.node) != nullptr) continue;
    const auto holder = by_full_name.find({series.ns, series.pod});
    if (const auto exporter = by_name.find(series.node); exporter != by_name.end()) {
      aliases[series.node] = exporter->second->spec.node_name;
    } else if (holder != by_full_name.end() && timeline.is_present(series)) {
      aliases[series.node] = holder->second->spec.node_name;
    }
  }
  return aliases;
}

struct SeenCards {
  std::set<std::string_view> cards;
  std::set<std::string> products;
  std::optional<double> capacity;
};

SeenCards seen_on(FleetNode& node) {
  SeenCards seen;
  for (const Series* series : node.present) {
    seen.cards.insert(series->card);
    if (!series->model.empty()) seen.products.insert(join(split(series->model, ' '), "-"));
    node.has_slices |= !series->profile.empty();
    if (series->profile.empty() && series->capacity && !series->marked_shared) {
      seen.capacity = std::min(seen.capacity.value_or(*series->capacity), *series->capacity);
    }
  }
  return seen;
}

void read_units(FleetNode& node, const MigCatalog& catalog) {
  const std::string_view strategy = value_of(node.object.labels, names::sharing_strategy);
  node.shares_cards = strategy == "time-slicing" || strategy == "mps";
  for (const auto& [resource, units] : node.object.allocatable) {
    if (units <= 0 || !is_gpu_resource(resource)) continue;
    const Unit unit = classify_unit(node.object, resource, catalog);
    node.has_slices |= !unit.profile.empty();
    node.shares_cards |= unit.replicas > 1 || unit.kind == UnitKind::time_sliced || unit.kind == UnitKind::mps ||
                         unit.kind == UnitKind::shared;
  }
  const std::int64_t units = amount_of(node.object.allocatable, names::nvidia_gpu);
  std::vector<const Pod*> holders = node.pods;
  std::erase_if(holders, [](const Pod* pod) { return !asks_for_gpu(*pod); });
  node.shares_cards |= std::ranges::any_of(holders, [](const Pod* pod) { return is_a_layers_own(*pod); });
  if (const auto account = account_of({node.object, cards_of(node.object, catalog)}, holders)) {
    node.shares_cards |= account->model == nullptr;
    node.has_slices |= account->model != nullptr;
  }
  node.shares_cards |= !node.has_slices && node.cards > 0 && units > node.cards;
}

std::string why_left_alone(const FleetNode& node, const SeenCards& seen, const Snapshot& cluster) {
  const Node& object = node.object;
  const std::int64_t units = amount_of(object.allocatable, names::nvidia_gpu);
  if (node.shares_cards) return "its cards are shared already";
  if (node.has_slices) return "it has MIG slices already";
  if (object.cordoned) return "it is cordoned";
  if (object.ready == false) return "it is not ready";
  if (closing_taint(object) != nullptr) return "it is closed to new pods by the taint " + closing_taint(object)->key;
  if (is_being_recut(object)) return "the MIG manager is at work on it";
  if (is_owned(object)) return "a flow owns it";
  if (seen.products.size() > 1) return "it has cards of several models";
  if (node.cards == 0) return "nothing says how many cards it has";
  if (node.listed && units != node.cards) {
    return fmt::format("it advertises {} of its {}", units, counted(node.cards, "card"));
  }
  const bool pods_known = std::holds_alternative<std::vector<Pod>>(cluster.pods);
  if (!pods_known && std::ssize(seen.cards) < node.cards) return "some of its cards have no metrics";
  return {};
}

void describe_fleet_node(FleetNode& node, const Snapshot& cluster, const MigCatalog& catalog, const Options& options) {
  const SeenCards seen = seen_on(node);
  const Cards labelled = cards_of(node.object, catalog);
  // A cloud's own name for a card ("a100") is too loose for the catalog; the driver's is exact.
  const bool driver_names_it = !seen.products.empty() && !node.object.labels.contains(names::gpu_product);
  node.product = driver_names_it ? *seen.products.begin() : labelled.product;
  const Mebibytes measured{static_cast<std::int64_t>(seen.capacity.value_or(0))};
  const bool metrics_size_it = measured.value > 0 && node.object.labels.contains(names::gpu_product) &&
                               !node.object.labels.contains(names::card_memory);
  node.model =
      driver_names_it || metrics_size_it ? find_measured_model(catalog, node.product, measured) : labelled.model;
  if (value_of(node.object.labels, names::mig_capable) == "false") node.model = nullptr;
  node.cards = labelled.count.value_or(std::ssize(seen.cards));
  node.pool = pool_of(node.object.labels, options);

  const auto total = labelled.memory || node.model == nullptr ? labelled.memory : node.model->memory;
  // The label's total includes what the driver keeps for itself.
  if (total) node.usable = {total->value - total->value / 40};
  if (measured.value > 0) node.usable = std::min(measured, total.value_or(measured));
  read_units(node, catalog);
  node.left_alone = why_left_alone(node, seen, cluster);
}

bool is_in_use(const Series& series) {
  constexpr double stray_mebibytes = 1024;
  constexpr double stray_load = 0.05;
  return series.memory.by_period.at(series.memory.by_period.last()) > stray_mebibytes ||
         series.compute.by_period.at(series.memory.by_period.last()) > stray_load;
}

}  // namespace

std::span<const Pod> known_pods(const Snapshot& cluster) {
  const auto* pods = std::get_if<std::vector<Pod>>(&cluster.pods);
  return pods == nullptr ? std::span<const Pod>() : std::span<const Pod>(*pods);
}

bool asks_for_gpu(const Pod& pod) {
  const auto is_gpu = [](const auto& entry) { return entry.second > 0 && is_gpu_resource(entry.first); };
  return std::ranges::any_of(
             pod.spec.containers,
             [&](const Container& container) { return std::ranges::any_of(container.requests, is_gpu); }) ||
         shares_through_layer(pod);
}

const FleetNode* Fleet::find(std::string_view name) const {
  const auto alias = aliases.find(std::string(name));
  const auto found = by_name.find(alias == aliases.end() ? name : std::string_view(alias->second));
  return found == by_name.end() ? nullptr : &found->second;
}

Fleet fleet_of(const History& history, const Timeline& timeline, const Snapshot& cluster, const MigCatalog& catalog,
               const Options& options) {
  Fleet fleet{.aliases = node_aliases(history, timeline, cluster)};
  for (const Node& node : cluster.nodes) {
    if (is_gpu_node(node)) fleet.by_name[node.name] = {.object = node, .listed = true};
  }
  for (const Series& series : history.series) {
    if (!timeline.is_present(series)) continue;
    const auto alias = fleet.aliases.find(series.node);
    const std::string& name = alias == fleet.aliases.end() ? series.node : alias->second;
    const auto [entry, added] = fleet.by_name.try_emplace(name);
    if (added) {
      const Node* listed = find_node(cluster, name);
      entry->second = {.object = listed != nullptr ? *listed : recorded_node(name, history.records, options),
                       .listed = listed != nullptr};
    }
    entry->second.present.push_back(&series);
  }
  for (const Pod& pod : known_pods(cluster)) {
    const auto found = holds_resources(pod) ? fleet.by_name.find(pod.spec.node_name) : fleet.by_name.end();
    if (found != fleet.by_name.end()) found->second.pods.push_back(&pod);
  }
  for (auto& entry : fleet.by_name) describe_fleet_node(entry.second, cluster, catalog, options);
  return fleet;
}

void mark_unexplained_use(Fleet& fleet, const std::vector<Workload>& workloads) {
  struct CardsHeld {
    std::int64_t held = 0;
    std::int64_t unmeasured = 0;
    bool other_means = false;
  };
  std::map<const FleetNode*, CardsHeld> tallies;
  for (const Workload& workload : workloads) {
    for (const Holder& holder : workload.holders) {
      CardsHeld& tally = tallies[holder.node];
      tally.held += holder.cards;
      tally.unmeasured += holder.measured ? 0 : holder.cards;
      tally.other_means |= holder.cards == 0;
    }
  }
  for (auto& entry : fleet.by_name) {
    FleetNode& node = entry.second;
    if (!node.left_alone.empty()) continue;
    const CardsHeld& tally = tallies[&node];
    const auto strangers = std::ranges::count_if(
        node.present, [](const Series* series) { return series->pod.empty() && is_in_use(*series); });
    const bool claims = std::ranges::any_of(node.pods, [](const Pod* pod) { return !pod->spec.device_claims.empty(); });
    if (tally.other_means || claims) {
      node.left_alone = "a pod has a share of one of its cards, or a device claim";
    } else if (strangers > tally.unmeasured) {
      node.left_alone = "one of its cards is in use, and the exporter names no pod for it";
    } else if (tally.held > node.cards) {
      node.left_alone = "the metrics and the snapshot disagree on who is there";
    }
  }
}

}  // namespace gpupool::advise
