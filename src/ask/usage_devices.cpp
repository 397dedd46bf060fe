// The rows of devices that a DRA driver publishes.
#include <algorithm>
#include <set>
#include <tuple>

#include "ask/usage_rows.hpp"
#include "base/text.hpp"
#include "cluster/vendors/vendors.hpp"

namespace gpupool {
namespace {

std::string_view device_type(const GpuDevice& gpu) { return value_of(gpu.device->attributes, "type"); }

bool is_mig_device(const GpuDevice& gpu) { return device_type(gpu) == "mig"; }

// Named after the DeviceClass that selects such devices.
std::string device_row_name(const GpuDevice& gpu) {
  if (is_mig_device(gpu))
    return std::string(names::dra_mig_class) + "/" + std::string(value_of(gpu.device->attributes, "profile"));
  return (device_type(gpu) == "vfio" ? "vfio." : "") + std::string(gpu.driver);
}

// Nothing for one that has its card to itself.
std::optional<Unit> vgpu_of(const GpuDevice& gpu) {
  const auto unit = vendors::vgpu_unit_named(value_of(gpu.device->attributes, "productName"));
  return unit && unit->kind != UnitKind::whole ? unit : std::nullopt;
}

Unit device_unit(const GpuDevice& gpu) {
  Unit unit{.kind = UnitKind::whole, .profile = std::string(value_of(gpu.device->attributes, "profile"))};
  if (is_mig_device(gpu)) unit.kind = UnitKind::mig;
  if (const auto partition = vendors::amd_partition_unit(*gpu.device)) unit = *partition;
  if (const auto vgpu = vgpu_of(gpu); vgpu && !is_mig_device(gpu)) unit = *vgpu;
  if (gpu.device->shareable) unit.kind = UnitKind::shared;
  if (const std::int64_t bytes = amount_of(gpu.device->capacity, "memory"); bytes > 0)
    unit.memory = {bytes / bytes_per_mebibyte};
  return unit;
}

std::string card_of_device(const GpuDevice& gpu) {
  if (!gpu.device->consumes.empty()) return gpu.device->consumes.begin()->first;
  const std::string_view uuid = value_of(gpu.device->attributes, is_mig_device(gpu) ? "parentUUID" : "uuid");
  return uuid.empty() ? gpu.device->name.substr(0, gpu.device->name.find("-mig-")) : std::string(uuid);
}

CardTally tally_device_cards(const NodeDevices& node, bool takes_pods) {
  std::map<std::string, std::vector<std::size_t>> by_card;
  std::map<std::pair<std::string_view, std::int64_t>, std::int64_t> partitions;  // by parent, and how many make a card
  CardTally cards;
  for (std::size_t i = 0; i < node.devices.size(); ++i) {
    const GpuDevice& gpu = node.devices[i];
    if (const auto partition = vendors::amd_partition_unit(*gpu.device)) {
      ++partitions[{vendors::amd_parent_of(*gpu.device), partition->replicas}];
    } else if (vgpu_of(gpu)) {
      cards.uncounted_nodes = 1;
    } else if (device_type(gpu) != "vfio" || gpu.allocations > 0) {
      by_card[std::string(gpu.pool) + "/" + card_of_device(gpu)].push_back(i);
    }
  }
  for (const auto& [parent, count] : partitions)
    cards.shared += parent.second > 1 ? divide_up(count, parent.second) : 1;
  for (const auto& card : by_card) {
    const auto any = [&](const auto& test) {
      return std::ranges::any_of(card.second, [&](std::size_t i) { return test(node.devices[i], i); });
    };
    const auto in_use_as = [&](UnitKind kind) {
      return any(
          [&](const GpuDevice& gpu, std::size_t) { return gpu.allocations > 0 && device_unit(gpu).kind == kind; });
    };
    const bool has_whole = any([](const GpuDevice& gpu, std::size_t) { return !is_mig_device(gpu); });
    const bool is_free =
        any([&](const GpuDevice& gpu, std::size_t i) { return !is_mig_device(gpu) && node.can_take(i); });
    if (in_use_as(UnitKind::whole)) {
      ++cards.held;
    } else if (!has_whole || in_use_as(UnitKind::mig)) {
      ++cards.sliced;
    } else if (in_use_as(UnitKind::shared)) {
      ++cards.shared;
    } else {
      ++(is_free && takes_pods ? cards.free : cards.stranded);
    }
  }
  return cards;
}

// Devices that draw on the same counters exclude each other, so they are counted by taking them.
std::int64_t free_devices(const NodeDevices& node, const std::vector<std::size_t>& indexes) {
  NodeDevices trial = node;
  return std::ranges::count_if(indexes, [&](std::size_t i) {
    if (trial.devices[i].allocations > 0 || !trial.can_take(i)) return false;
    trial.take(i);
    return true;
  });
}

// Bound, and not yet finished. Found by name, since the devices of one pool can have thousands.
class ClaimUsers {
 public:
  explicit ClaimUsers(const std::vector<const Pod*>& holders) {
    for (const Pod* pod : holders) {
      by_name_[{pod->ns, pod->name}] = pod;
      for (const PodClaim& entry : pod->spec.device_claims) by_claim_[{pod->ns, entry.claim}].insert(pod);
    }
  }

  [[nodiscard]] std::set<const Pod*> of(const ResourceClaim& claim) const {
    const auto naming = by_claim_.find({claim.ns, claim.name});
    std::set<const Pod*> pods = naming == by_claim_.end() ? std::set<const Pod*>{} : naming->second;
    for (const std::string& name : claim.reserved_for) {
      if (const auto pod = by_name_.find({claim.ns, name}); pod != by_name_.end()) pods.insert(pod->second);
    }
    return pods;
  }

 private:
  using Name = std::pair<std::string_view, std::string_view>;
  std::map<Name, const Pod*> by_name_;
  std::map<Name, std::set<const Pod*>> by_claim_;
};

std::optional<Mebibytes> claimed_memory(const ResourceClaim& claim, const GpuDevice& gpu) {
  for (const AllocatedDevice& held : claim.allocation.value_or(std::vector<AllocatedDevice>{})) {
    const std::int64_t bytes = amount_of(held.consumed, "memory");
    if (held.device == gpu.device->name && bytes > 0) return Mebibytes{bytes / bytes_per_mebibyte};
  }
  return std::nullopt;
}

void add_claim_holders(UsageRow& row, const GpuDevice& gpu, const ResourceClaim& claim, const ClaimUsers& users,
                       const GpuModel* model, const Owners& owners) {
  std::vector<Holder> consumers;
  for (const Pod* pod : users.of(claim)) consumers.push_back(holder_of(*pod, owners));
  if (consumers.empty()) consumers.push_back({.ns = claim.ns, .owner = {"ResourceClaim", claim.ns, claim.name}});
  const auto memory = claimed_memory(claim, gpu);
  std::optional<double> part = card_part_of(row.unit, model);
  if (memory && row.unit.memory > Mebibytes{} && row.unit.profile.empty()) {
    part = static_cast<double>(memory->value) / static_cast<double>(row.unit.memory->value);
  }
  for (Holder& consumer : consumers) {
    consumer.claim = claim.name;
    auto holder = std::ranges::find_if(row.holders, [&](const Holder& other) {
      return std::tie(other.ns, other.pod, other.claim) == std::tie(consumer.ns, consumer.pod, consumer.claim);
    });
    if (holder == row.holders.end()) holder = row.holders.insert(holder, consumer);
    ++holder->units;
    holder->devices.push_back(gpu.device->name);
    holder->memory = memory;
    if (part) holder->cards = holder->cards.value_or(0) + *part / static_cast<double>(consumers.size());
  }
}

CardTally add_rows_of(NodeUsage& usage, const ClusterState& cluster, const NodeDevices& devices,
                      const ClaimUsers& users) {
  // AMD's one class has whole cards and partitions of any size.
  const auto profile_of = [](const GpuDevice& gpu) {
    return std::string(vendors::amd_partition_unit(*gpu.device) ? value_of(gpu.device->attributes, "partitionProfile")
                                                                : "");
  };
  const bool has_several_profiles = std::ranges::any_of(
      devices.devices, [&](const GpuDevice& gpu) { return profile_of(gpu) != profile_of(devices.devices.front()); });
  std::map<std::string, std::vector<std::size_t>> by_name;
  for (std::size_t i = 0; i < devices.devices.size(); ++i) {
    const Labels& attributes = devices.devices[i].device->attributes;
    std::string name = device_row_name(devices.devices[i]);
    if (has_several_profiles && !profile_of(devices.devices[i]).empty()) name += "/" + profile_of(devices.devices[i]);
    by_name[name].push_back(i);
    if (usage.product.empty()) usage.product = value_of(attributes, "productName");
    if (usage.product.empty()) usage.product = value_of(attributes, "model");
  }
  std::ranges::replace(usage.product, ' ', '-');
  const GpuModel* model = find_model(cluster.catalog(), usage.product);
  for (const auto& [name, indexes] : by_name) {
    const GpuDevice& first = devices.devices[indexes.front()];
    UsageRow row{.resource = name,
                 .unit = device_unit(first),
                 .dra = true,
                 .capacity = std::ssize(indexes),
                 .free = free_devices(devices, indexes)};
    for (const std::size_t index : indexes) {
      const GpuDevice& gpu = devices.devices[index];
      row.allocatable += gpu.is_usable() ? 1 : 0;
      row.used += gpu.allocations > 0 ? 1 : 0;
      for (const ResourceClaim* claim : gpu.claims) add_claim_holders(row, gpu, *claim, users, model, cluster.owners());
    }
    row.most_for_one_pod = is_device(row.unit) ? row.free : std::min<std::int64_t>(row.free, 1);
    // Under dynamic MIG every possible placement is published, and most of them will never exist.
    const bool possible_only = is_mig_device(first) && !first.draws.empty();
    if (possible_only) row.capacity = row.allocatable = row.used + row.free;
    const bool another_view =
        (possible_only || device_type(first) == "vfio") && by_name.contains(std::string(first.driver));
    if (row.used > 0 || (row.capacity > 0 && !another_view)) usage.rows.push_back(std::move(row));
  }
  return tally_device_cards(devices, usage.takes_pods);
}

}  // namespace

CardTally add_device_rows(NodeUsage& usage, const ClusterState& cluster, const NodeState& state) {
  if (state.devices.devices.empty()) return {};
  return add_rows_of(usage, cluster, state.devices, ClaimUsers(state.held.gpu_holders));
}

void add_shared_device_rows(std::vector<std::pair<NodeUsage, NodeDevices>>& pools, const ClusterState& cluster) {
  if (pools.empty()) return;
  std::vector<const Pod*> holders;
  for (const NodeState& node : cluster.nodes()) std::ranges::copy(node.held.gpu_holders, std::back_inserter(holders));
  const ClaimUsers users(holders);
  for (auto& [usage, devices] : pools) usage.cards = add_rows_of(usage, cluster, devices, users);
}

}  // namespace gpupool
