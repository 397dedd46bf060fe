#include "cost/parts.hpp"

#include <algorithm>
#include <cmath>

#include "ask/usage_rows.hpp"
#include "base/text.hpp"
#include "model/names.hpp"

namespace gpupool::cost {
namespace {

bool is_share(const Unit& unit) { return !is_device(unit) && unit.kind != UnitKind::mig; }

// The exporter writes "1g.10gb+me" where a resource has "1g.10gb.me".
std::string plain_profile(std::string profile) {
  std::ranges::replace(profile, '+', '.');
  return profile;
}

Resources gpu_units_of(const Node& node) {
  Resources units = node.capacity;
  raise_to(units, node.allocatable);
  std::erase_if(units, [](const auto& entry) { return entry.second <= 0 || !is_gpu_resource(entry.first); });
  return units;
}

Resources recorded_units(const NodeRecord* record, int period) {
  Resources units;
  if (record == nullptr) return units;
  for (const auto& [resource, track] : record->units) {
    if (track.at(period) > 0.0 && is_gpu_resource(resource)) units[resource] = std::llround(*track.at(period));
  }
  return units;
}

// A layer's arithmetic is its own, so `usage` is asked about a node with this pod alone on it.
std::optional<double> part_under_layer(const Node& node, const Resources& limits, const MigCatalog& catalog) {
  const Pod pod{
      .ns = "default",
      .name = "holder",
      .phase = Pod::Phase::running,
      .spec = {.node_name = node.name, .containers = {{.name = "main", .requests = limits, .limits = limits}}}};
  const Usage usage = usage_of({.nodes = {node}, .pods = std::vector{pod}}, catalog);
  const std::vector<HolderGroup> groups = group_holders(usage, GroupBy::namespaces);
  return groups.empty() || groups.front().cards <= 0 ? std::nullopt : std::optional(groups.front().cards);
}

}  // namespace

CardParts::CardParts(const CardPool& pool, const MigCatalog& catalog, const Window& window)
    : pool_(pool), catalog_(catalog), cards_(cards_of(pool.node, catalog)) {
  // The driver's name is exact, where a label may be a cloud's own.
  const auto named = models_named(catalog, pool.model);
  if (!named.empty() && std::ranges::count(named, cards_.model) == 0) cards_.model = named.front();
  // A card that was never recut counts through the holes in its series, so that they change no share.
  std::map<std::string, Track> seen;
  for (const Card& card : pool.cards) {
    for (const Device& device : card.devices) {
      Track& count = seen[plain_profile(device.profile)];
      for (int period = device.seen.first(); period <= device.seen.last(); ++period) {
        if (card.devices.size() == 1 || device.seen.at(period)) count.add(period, 1);
      }
    }
  }
  Resources units = gpu_units_of(pool.node);
  DeviceCounts devices;
  for (int period = 0; period < window.periods(); ++period) {
    Resources recorded = recorded_units(pool.record, period);
    DeviceCounts counted;
    for (const auto& [profile, count] : seen) {
      if (count.at(period)) counted[profile] = std::llround(*count.at(period));
    }
    const bool changed = (!recorded.empty() && recorded != units) || (!counted.empty() && counted != devices);
    if (!recorded.empty()) units = std::move(recorded);
    if (!counted.empty()) devices = std::move(counted);
    if (changed || setups_.empty()) setups_.push_back(setup_with(units, devices));
    order_.push_back(setups_.size() - 1);
  }
}

CardParts::Setup CardParts::setup_with(const Resources& units, const DeviceCounts& devices) const {
  const Resources today = gpu_units_of(pool_.node);
  Setup setup{.is_todays = std::ranges::all_of(
                  units, [&](const auto& entry) { return amount_of(today, entry.first) == entry.second; })};
  for (const auto& [resource, count] : units) {
    const Unit unit = setup.is_todays ? classify_unit(pool_.node, resource, cards_) : Unit{};
    const bool is_explained = unit.by_card || of_unit(unit).has_value();
    setup.units[resource] = is_explained ? unit : counted_unit(resource, count, devices);
  }
  // A node that is gone may have left its labels and no units.
  if (units.empty()) setup.units.emplace(names::nvidia_gpu, classify_unit(pool_.node, names::nvidia_gpu, cards_));
  return setup;
}

// The exporter has a series for every device, so units beyond their number are shares.
Unit CardParts::counted_unit(const std::string& resource, std::int64_t units, const DeviceCounts& devices) const {
  Unit unit{.kind = UnitKind::whole, .profile = mig_profile_of(resource).value_or("")};
  if (unit.profile.empty() && devices.size() == 1) unit.profile = devices.begin()->first;
  if (!unit.profile.empty()) unit.kind = UnitKind::mig;
  const auto found = devices.find(unit.profile);
  std::int64_t count = found == devices.end() ? 0 : found->second;
  if (unit.profile.empty() && devices.size() <= 1) count = std::max(count, pool_.count);
  if (count > 0 && units > count) unit.replicas = divide_up(units, count);
  if (unit.replicas > 1 || resource.ends_with(".shared")) unit.kind = UnitKind::time_sliced;
  return unit;
}

std::optional<double> CardParts::of_unit(const Unit& unit) const {
  if (unit.profile.empty() || knows(unit.profile)) return card_part_of(unit, cards_.model);
  return of_device(unit.profile) / static_cast<double>(unit.replicas);
}

bool CardParts::knows(const std::string& profile) const {
  return profile.empty() || card_part_of({.kind = UnitKind::mig, .profile = profile}, cards_.model).has_value();
}

double CardParts::of_device(const std::string& profile) const {
  constexpr std::int64_t usual_slices = 7;
  if (profile.empty()) return 1 / static_cast<double>(cards_.parts_per_card);
  if (const auto part = card_part_of({.kind = UnitKind::mig, .profile = profile}, cards_.model)) return *part;
  const std::int64_t whole = cards_.model != nullptr ? cards_.model->compute_slices : usual_slices;
  const std::int64_t slices = parse_integer(profile.substr(0, profile.find('g'))).value_or(1);
  return static_cast<double>(std::clamp<std::int64_t>(slices, 1, whole)) / static_cast<double>(whole);
}

CardParts::Sharing CardParts::sharing(const std::string& profile, int period) const {
  const Setup& setup = setup_in(period);
  for (const auto& entry : setup.units) {
    const Unit& unit = entry.second;
    if (is_share(unit) && unit.profile == plain_profile(profile))
      return {true, unit.by_card ? std::nullopt : of_unit(unit)};
  }
  return {pool_.is_layered && setup.is_todays && profile.empty(), of_device(profile)};
}

bool CardParts::shares_any(int period) const {
  const Setup& setup = setup_in(period);
  return (pool_.is_layered && setup.is_todays) ||
         std::ranges::any_of(setup.units, [](const auto& entry) { return is_share(entry.second); });
}

std::optional<double> CardParts::of_limits(const Setup& setup, const Resources& limits) const {
  if (pool_.is_layered && setup.is_todays) {
    if (const auto part = part_under_layer(pool_.node, limits, catalog_)) return part;
  }
  std::optional<double> sum;
  for (const auto& [resource, units] : limits) {
    if (!is_gpu_resource(resource)) continue;
    const auto known = setup.units.find(resource);
    const bool is_known = known != setup.units.end() && known->second.kind != UnitKind::unknown;
    const auto part = of_unit(is_known ? known->second : counted_unit(resource, 0, {}));
    if (!part) return std::nullopt;
    sum = sum.value_or(0) + *part * static_cast<double>(units);
  }
  return sum;
}

std::optional<double> CardParts::of_booking(const Tenant& tenant, const Booking& booking, int period) const {
  const Setup& setup = setup_in(period);
  // The layer's record of a pod that still runs says more than its limits.
  if (pool_.is_layered && setup.is_todays && tenant.live_cards) return tenant.live_cards;
  const auto known = setup.by_limits.find(booking.limits);
  if (known != setup.by_limits.end()) return known->second;
  return setup.by_limits[booking.limits] = of_limits(setup, booking.limits);
}

std::optional<double> CardParts::of_tenant(const Tenant& tenant, int period) const {
  const auto longest = std::ranges::max_element(tenant.bookings, {},
                                                [&](const Booking* booking) { return booking->seconds.at(period); });
  if (longest != tenant.bookings.end()) return of_booking(tenant, **longest, period);
  const Setup& setup = setup_in(period);
  if (tenant.live == nullptr || (tenant.live_cards && setup.is_todays)) return tenant.live_cards;
  return pool_.is_layered ? std::nullopt : of_limits(setup, requests_of(tenant.live->spec));
}

}  // namespace gpupool::cost
