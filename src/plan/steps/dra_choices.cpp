#include "plan/steps/dra_choices.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "model/names.hpp"

namespace gpupool::planning {
namespace {

// Without its pool's name, so that nodes with the same cards have the same lanes.
std::string counter_lane(const GpuDevice& gpu, const std::string& counter) {
  return "dra:" + counter.substr(gpu.pool.size());
}

}  // namespace

// Every distinct way to serve a claim from one site's stock.
struct DeviceChooser::Enumeration {
  static constexpr std::size_t most_ways = 512;

  DeviceChooser& chooser;
  const ClaimSpec& claim;
  const std::vector<Stock>& stocks;
  std::vector<std::int64_t> taken = std::vector<std::int64_t>(stocks.size());
  std::set<Index> ways;
  std::size_t tried = 0;

  void serve(Index request, const Resources& uses, std::int64_t cards, Index rank) {
    if (request == claim.requests.size()) {
      packing::Way way{.cards = cards, .rank = rank};
      for (const auto& [lane, amount] : uses) {
        if (amount > 0) way.uses.push_back({chooser.book_.lane(lane), amount});
      }
      ways.insert(chooser.book_.way(way));
      ++tried;
      return;
    }
    const auto& alternatives = claim.requests[request];
    for (Index a = 0; a < alternatives.size(); ++a) {
      const std::int64_t count = alternatives[a].admin_access ? 0 : alternatives[a].count;
      pick(request, alternatives[a], count, 0, uses, cards, rank * alternatives.size() + a);
    }
  }

  void pick(Index request, const DeviceRequest& wanted, std::int64_t left, Index first, const Resources& uses,
            std::int64_t cards, Index rank) {
    if (left == 0) return serve(request + 1, uses, cards, rank);
    const Index number = chooser.number_of(wanted);
    for (Index s = first; s < stocks.size() && tried <= most_ways; ++s) {
      const Stock& stock = stocks[s];
      const Device& device = *stock.gpu->device;
      const auto consumed = consumption_of(device, wanted.capacity);
      if (stock.matches[number] != DeviceMatch::yes || !consumed || taken[s] == stock.devices) continue;
      Resources more = uses;
      if (device.shareable) {
        for (const auto& [capacity, amount] : *consumed) more[stock.lane + capacity] += amount;
      } else {
        ++more[stock.lane];
        for (const auto& [counter, amount] : stock.gpu->draws) more[counter_lane(*stock.gpu, counter)] += amount;
      }
      const bool whole_card =
          !device.attributes.contains("profile") && (!device.shareable || *consumed == device.capacity);
      ++taken[s];
      pick(request, wanted, left - 1, s, more, cards + (whole_card ? 1 : 0), rank);
      --taken[s];
      tried += left > 1 ? 1 : 0;
    }
  }
};

DeviceChooser::DeviceChooser(const Setting& setting, const std::vector<Site>& sites,
                             const std::vector<ClaimSpec>& claims, LaneBook& book)
    : sites_(sites), book_(book), stocks_(sites.size()) {
  const std::vector<DeviceClass> classes = device_classes_of(setting.cluster);
  for (const ClaimSpec& claim : claims) {
    for (const auto& alternatives : claim.requests) {
      for (const DeviceRequest& request : alternatives) {
        if (number_of(request) < requests_.size()) continue;
        requests_.push_back(request);
        matchers_.emplace_back(request, classes);
      }
    }
  }
  for (Index site = 0; !requests_.empty() && site < sites.size(); ++site) take_stock(site);
}

Index DeviceChooser::number_of(const DeviceRequest& request) const {
  return static_cast<Index>(std::ranges::find(requests_, request) - requests_.begin());
}

void DeviceChooser::take_stock(Index site) {
  const NodeDevices& node = sites_[site].devices;
  std::vector<Stock>& stocks = stocks_[site];
  for (Index d = 0; d < node.devices.size(); ++d) {
    const GpuDevice& gpu = node.devices[d];
    if (!gpu.usable || (!gpu.device->shareable && !node.can_take(d))) continue;
    Stock stock{.gpu = &gpu, .lane = "dra:"};
    for (Index r = 0; r < requests_.size(); ++r) {
      stock.matches.push_back(matchers_[r].match(gpu));
      stock.lane +=
          stock.matches.back() == DeviceMatch::yes && consumption_of(*gpu.device, requests_[r].capacity) ? 'y' : 'n';
    }
    if (gpu.device->shareable || !gpu.draws.empty()) stock.lane = fmt::format("dra:{}:", d);
    auto alike = std::ranges::find(stocks, stock.lane, &Stock::lane);
    if (alike == stocks.end()) {
      alike = stocks.insert(stocks.end(), stock);
    } else {
      ++alike->devices;
    }
    if (!gpu.device->shareable) book_.set(site, book_.lane(stock.lane), alike->devices);
    for (const auto& [capacity, left] : gpu.capacity_left) book_.set(site, book_.lane(stock.lane + capacity), left);
    for (const auto& draw : gpu.draws)
      book_.set(site, book_.lane(counter_lane(gpu, draw.first)), amount_of(node.counters_left, draw.first));
  }
}

void DeviceChooser::check_requests(const Candidate& candidate, const ClaimSpec& claim, const Reach& reach,
                                   Remarks& remarks) const {
  const auto matches_a_gpu = [&](Index request) {
    return std::ranges::any_of(sites_, [&](const Site& site) {
      return std::ranges::any_of(
          site.devices.devices, [&](const GpuDevice& gpu) { return matchers_[request].match(gpu) != DeviceMatch::no; });
    });
  };
  std::set<std::string> doubts;
  for (const auto& alternatives : claim.requests) {
    for (const DeviceRequest& request : alternatives) {
      const Index number = number_of(request);
      if (!matchers_[number].has_class()) {
        remarks.refuse(candidate.demand, "missing-object",
                       fmt::format("needs the DeviceClass {}, which does not exist.", request.device_class),
                       "Install the DRA driver that provides it.");
      } else if (!matches_a_gpu(number) && !is_gpu_driver(request.device_class) &&
                 request.device_class != names::dra_mig_class) {
        doubts.insert(fmt::format("claims devices of the class {}; only GPUs are counted.", request.device_class));
      }
      if (request.all) doubts.insert("claims all matching devices of a node (allocationMode: All).");
      for (const Index site : reach.sites) {
        for (const Stock& stock : stocks_[site]) {
          const DeviceMatch match = stock.matches[number];
          if (match == DeviceMatch::not_understood)
            doubts.insert("has a device selector that uses more of CEL than is modelled.");
          if (match == DeviceMatch::error)
            doubts.insert("has a device selector that fails on some devices, which can end the allocation.");
          if (match == DeviceMatch::yes && stock.gpu->device->shareable && !stock.gpu->draws.empty()) {
            doubts.insert("may get a device that is both shareable and partitionable.");
          }
        }
      }
    }
  }
  for (const std::string& doubt : doubts) remarks.doubt(candidate.demand, doubt);
}

Index DeviceChooser::choose(const Candidate& candidate, const ClaimSpec& claim, const Reach& reach,
                            std::vector<Choice>& choices, Remarks& remarks) {
  const auto known =
      std::ranges::find_if(known_, [&](const Known& k) { return k.reach == reach.number && k.claim == claim; });
  if (known != known_.end()) return known->choice;
  check_requests(candidate, claim, reach, remarks);
  Choice choice;
  bool cut_short = false;
  for (const Index site : reach.sites) {
    Enumeration enumeration{.chooser = *this, .claim = claim, .stocks = stocks_[site]};
    enumeration.serve(0, {}, 0, 0);
    cut_short = cut_short || enumeration.tried > Enumeration::most_ways;
    for (const Index way : enumeration.ways) choice.offers.push_back({site, way});
  }
  if (cut_short) remarks.doubt(candidate.demand, "can be served by more sets of devices than were tried.");
  if (!candidate.own_claim) {
    choice.claim = claim.requests.front();
    choice.units = choice.claim.front().count;
  }
  choices.push_back(std::move(choice));
  known_.push_back({reach.number, claim, choices.size() - 1});
  return choices.size() - 1;
}

}  // namespace gpupool::planning
