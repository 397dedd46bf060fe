#include "rules/device_supply.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "cluster/vendors/vendors.hpp"

namespace gpupool::rules {
namespace {

// With its type, since "1" is not 1.
std::optional<std::string> attribute_of(const GpuDevice& gpu, std::string_view name) {
  if (name.starts_with(gpu.driver) && name.substr(gpu.driver.size()).starts_with('/'))
    name.remove_prefix(gpu.driver.size() + 1);
  const auto value = gpu.device->attributes.find(name);
  if (value == gpu.device->attributes.end()) return std::nullopt;
  const auto type = gpu.device->attribute_types.find(name);
  return fmt::format("{} {}", type == gpu.device->attribute_types.end() ? -1 : static_cast<int>(type->second),
                     value->second);
}

// Tries the devices in the scheduler's order, and goes back where an early choice blocks a later one.
class DeviceSearch {
 public:
  DeviceSearch(const DeviceSupply& supply, const DeviceTests& tests, const ClaimSpec& claim,
               const DeviceSupply::Visitor& visit)
      : supply_(supply), tests_(tests), claim_(claim), visit_(visit) {}

  bool run() {
    serve(0);
    return steps_ > 0;
  }

 private:
  void serve(std::size_t request) {
    if (request == claim_.requests.size()) {
      goes_on_ = visit_(now_);
      return;
    }
    const std::vector<DeviceRequest>& alternatives = claim_.requests[request];
    const std::size_t rank = now_.rank;
    for (std::size_t a = 0; a < alternatives.size() && goes_on_; ++a) {
      const DeviceRequest& wanted = alternatives[a];
      now_.rank = rank * alternatives.size() + a;
      wanted.all ? take_all(request, wanted) : pick(request, wanted, tests_.number_of(wanted), wanted.count, 0);
    }
    now_.rank = rank;
  }

  void pick(std::size_t request, const DeviceRequest& wanted, std::size_t test, std::int64_t left, std::size_t first) {
    if (left == 0) return serve(request + 1);
    std::int64_t ahead = 0;
    for (std::size_t s = first; s < supply_.alike.size(); ++s)
      ahead += supply_.alike[s].answers[test] == 'y' ? supply_.alike[s].total : 0;
    for (std::size_t s = first; s < supply_.alike.size() && ahead >= left && goes_on_ && steps_ > 0; ++s) {
      if (supply_.alike[s].answers[test] != 'y') continue;
      ahead -= supply_.alike[s].total;
      if (!take(s, wanted)) continue;
      --steps_;
      pick(request, wanted, test, left - 1, s);
      give_back();
    }
  }

  // At least one, and one that is held or tainted spoils it.
  void take_all(std::size_t request, const DeviceRequest& wanted) {
    const std::size_t test = tests_.number_of(wanted);
    const std::size_t before = now_.picks.size();
    bool has_all = true;
    for (std::size_t s = 0; s < supply_.alike.size(); ++s) {
      const DeviceSupply::Alike& alike = supply_.alike[s];
      for (std::int64_t i = 0; has_all && alike.answers[test] != 'n' && i < alike.total; ++i)
        has_all = alike.answers[test] == 'y' && take(s, wanted);
    }
    if (has_all && now_.picks.size() > before) serve(request + 1);
    while (now_.picks.size() > before) give_back();
  }

  [[nodiscard]] bool meets_constraints(const GpuDevice& gpu, const DeviceRequest& wanted) const {
    return std::ranges::all_of(wanted.constraints, [&](std::size_t number) {
      const DeviceConstraint& constraint = claim_.constraints[number];
      const auto value = attribute_of(gpu, constraint.attribute);
      return value && std::ranges::all_of(now_.picks, [&](const auto& pick) {
               return std::ranges::count(pick.second->constraints, number) == 0 ||
                      (attribute_of(*supply_.alike[pick.first].gpu, constraint.attribute) == value) !=
                          constraint.distinct;
             });
    });
  }

  // Admin access takes a device whoever holds it, but one claim gets no device twice. A shareable one may serve each
  // of its requests.
  [[nodiscard]] bool has_another(std::size_t s, const DeviceRequest& wanted) const {
    const DeviceSupply::Alike& alike = supply_.alike[s];
    const auto is_in_the_way = [&](const auto& pick) {
      if (pick.first != s) return false;
      if (alike.gpu->device->shareable) return pick.second == &wanted;
      return !wanted.admin_access || pick.second->claim == wanted.claim;
    };
    const auto is_of_its_claim = [&](const auto& pick) { return pick.second->claim == wanted.claim; };
    return std::ranges::count_if(now_.picks, is_in_the_way) < alike.total &&
           std::ranges::count_if(now_.picks, is_of_its_claim) < most_devices_in_a_claim;
  }

  bool take(std::size_t s, const DeviceRequest& wanted) {
    const DeviceSupply::Alike& alike = supply_.alike[s];
    if (!has_another(s, wanted) || !meets_constraints(*alike.gpu, wanted)) return false;
    const Device& device = *alike.gpu->device;
    Resources uses;
    bool is_whole_card = !wanted.admin_access && is_gpu_driver(alike.gpu->driver) &&
                         !device.attributes.contains("profile") && !vendors::amd_partition_unit(device);
    if (!wanted.admin_access && device.shareable) {
      if (alike.free.empty()) return false;
      const Resources consumed = consumption_of(device, wanted.capacity).value_or(device.capacity);
      for (const auto& [capacity, amount] : consumed) uses[alike.resource + capacity] = amount;
      is_whole_card = is_whole_card && consumed == device.capacity;
    } else if (!wanted.admin_access) {
      uses = alike.draws;
      uses[alike.resource] = 1;
    }
    if (std::ranges::any_of(uses, [&](const auto& use) {
          return use.second > amount_of(supply_.left, use.first) - amount_of(now_.uses, use.first);
        }))
      return false;
    add_to(now_.uses, uses);
    now_.cards += is_whole_card ? 1 : 0;
    now_.picks.emplace_back(s, &wanted);
    taken_.emplace_back(std::move(uses), is_whole_card);
    return true;
  }

  void give_back() {
    add_to(now_.uses, taken_.back().first, -1);
    now_.cards -= taken_.back().second ? 1 : 0;
    now_.picks.pop_back();
    taken_.pop_back();
  }

  const DeviceSupply& supply_;
  const DeviceTests& tests_;
  const ClaimSpec& claim_;
  const DeviceSupply::Visitor& visit_;
  DeviceSupply::Allocation now_;
  std::vector<std::pair<Resources, bool>> taken_;
  bool goes_on_ = true;
  int steps_ = 4096;
};

}  // namespace

std::optional<std::int64_t> kube_minor(const Context& context) {
  const std::string& given = context.options.kube_version;
  const std::vector<std::string> parts = split(given.empty() ? context.cluster.snapshot().kube_version : given, '.');
  return parts.size() >= 2 ? parse_integer(parts[1]) : std::nullopt;
}

// Up to 1.34 the scheduler hands out what an incomplete pool has published so far.
bool is_open_to(const Context& context, const GpuDevice& gpu, const DeviceRequest& request) {
  return gpu.pool_is_valid && untolerated(gpu.taints, request.tolerations) == nullptr &&
         (gpu.pool_is_complete || (!request.all && kube_minor(context).value_or(35) < 35));
}

bool is_wanted_by(const RequestMatcher& matcher, const GpuDevice& gpu, const DeviceRequest& request) {
  const bool has_terms = !request.capacity.empty() || !gpu.device->policies.empty();
  return matcher.match(gpu) == DeviceMatch::yes && (!has_terms || consumption_of(*gpu.device, request.capacity));
}

std::vector<const NodeDevices*> device_homes_of(const ClusterState& cluster, const NodeState& node) {
  std::vector homes{&node.devices, &node.other_devices};
  for (const SharedDevices& shared : cluster.shared_devices()) {
    if (matches(shared.nodes, node.name(), node.node->labels)) homes.push_back(&shared.devices);
  }
  return homes;
}

void DeviceTests::add(const ClaimSpec& claim) {
  for (const DeviceConstraint& constraint : claim.constraints) attributes.insert(constraint.attribute);
  for (const auto& alternatives : claim.requests) {
    for (const DeviceRequest& request : alternatives) {
      if (number_of(request) == requests.size()) requests.emplace_back(&request, &context.cluster.matcher(request));
    }
  }
}

std::size_t DeviceTests::number_of(const DeviceRequest& request) const {
  const auto tests_of = [](const DeviceRequest& one) {
    return std::tie(one.all, one.device_class, one.selectors, one.capacity, one.tolerations);
  };
  const auto is_alike = [&](const auto& known) { return tests_of(*known.first) == tests_of(request); };
  return static_cast<std::size_t>(std::ranges::find_if(requests, is_alike) - requests.begin());
}

DeviceSupply::DeviceSupply(const DeviceTests& tests, std::vector<const NodeDevices*> device_homes)
    : homes(std::move(device_homes)), tests_(&tests) {
  for (std::size_t home = 0; home < homes.size(); ++home) add_home(home);
}

// A node's own values are numbered, so that nodes with the same cards have the same resources.
std::string DeviceSupply::constrained_values_of(const GpuDevice& gpu, bool is_shared) {
  std::string values;
  for (const std::string& name : tests_->attributes) {
    const auto value = attribute_of(gpu, name);
    values += ':';
    if (value)
      values +=
          is_shared ? *value : std::to_string(value_numbers_.try_emplace(*value, value_numbers_.size()).first->second);
  }
  return values;
}

void DeviceSupply::add_home(std::size_t home) {
  const NodeDevices& there = *homes[home];
  const bool is_shared = home >= own_homes;
  const auto& all_shared = tests_->context.cluster.shared_devices();
  const auto is_this = [&](const SharedDevices& one) { return &one.devices == &there; };
  const std::string place =
      is_shared ? fmt::format("shared {}", std::ranges::find_if(all_shared, is_this) - all_shared.begin())
                : std::to_string(home);
  const auto set = [&](const std::string& resource, std::int64_t amount) {
    left[resource] = amount;
    if (is_shared) shared[resource][&there] = amount;
  };
  std::size_t pool = 0;
  for (std::size_t d = 0; d < there.devices.size(); ++d) {
    const GpuDevice& gpu = there.devices[d];
    if (d > 0 && gpu.pool != there.devices[d - 1].pool) ++pool;
    std::string answers;
    for (const auto& [request, matcher] : tests_->requests)
      answers += !is_wanted_by(*matcher, gpu, *request) ? 'n' : is_open_to(tests_->context, gpu, *request) ? 'y' : 'x';
    if (answers.find_first_not_of('n') == std::string::npos) continue;
    const bool is_single = gpu.device->shareable || !gpu.draws.empty();
    const std::string resource = is_single ? fmt::format("dra:{}:{}:", place, d)
                                           : fmt::format("dra:{}:{}{}", is_shared ? "shared" : place, answers,
                                                         constrained_values_of(gpu, is_shared));
    auto same = is_single ? alike.end() : std::ranges::find(alike, resource, &Alike::resource);
    if (same == alike.end()) same = alike.insert(same, {&gpu, answers, resource});
    ++same->total;
    if (!gpu.device->shareable && !there.has_room(d)) continue;
    same->free.emplace_back(home, d);
    if (!gpu.device->shareable) {
      ++left[resource];
      if (is_shared) ++shared[resource][&there];
    }
    for (const auto& [capacity, amount] : gpu.capacity_left) set(resource + capacity, amount);
    for (const auto& [counter, amount] : gpu.draws) {
      const std::string name = fmt::format("dra:{}:{}{}", place, pool, counter.substr(gpu.pool.size()));
      same->draws[name] = amount;
      set(name, amount_of(there.counters_left, counter));
    }
  }
}

bool DeviceSupply::for_each_allocation(const ClaimSpec& claim, const Visitor& visit) const {
  return DeviceSearch(*this, *tests_, claim, visit).run();
}

std::optional<DeviceSupply::Allocation> DeviceSupply::first_allocation(const ClaimSpec& claim) const {
  std::optional<Allocation> first;
  for_each_allocation(claim, [&](const Allocation& allocation) {
    first = allocation;
    return false;
  });
  return first;
}

}  // namespace gpupool::rules
