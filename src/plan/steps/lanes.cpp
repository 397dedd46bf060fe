#include "plan/steps/lanes.hpp"

#include <algorithm>

namespace gpupool::planning {

Index LaneBook::lane(const std::string& name) {
  const auto [entry, is_new] = lanes_.try_emplace(name, names_.size());
  if (is_new) names_.push_back(name);
  return entry->second;
}

Index LaneBook::way(packing::Way way) { return ways_.try_emplace(std::move(way), ways_.size()).first->second; }

void LaneBook::complete(const std::vector<Site>& sites, packing::Problem& problem) const {
  problem.lanes = names_.size();
  problem.ways.resize(ways_.size());
  for (const auto& [way, number] : ways_) problem.ways[number] = way;
  for (Index site = 0; site < sites.size(); ++site) {
    std::vector<std::int64_t>& free = problem.bins[site].free;
    for (const std::string& name : names_) free.push_back(std::min(amount_of(sites[site].free, name), packing::plenty));
    for (const auto& [lane, amount] : defaults_) free[lane] = amount;
  }
  for (const auto& [place, amount] : amounts_) {
    problem.bins[place.first].free[place.second] = std::clamp<std::int64_t>(amount, 0, packing::plenty);
  }
}

}  // namespace gpupool::planning
