#pragma once

#include <vector>

#include "plan/steps/lanes.hpp"

namespace gpupool::planning {

// Choices for pods that claim devices through DRA.
//
// Free devices that every request treats alike are one lane. A partition of a card has a lane of its own and draws on
// the card's counters; a shareable device has a lane for each capacity.
class DeviceChooser {
 public:
  // `claims` are all those that will be asked about.
  DeviceChooser(const Setting& setting, const std::vector<Site>& sites, const std::vector<ClaimSpec>& claims,
                LaneBook& book);

  Index choose(const Candidate& candidate, const ClaimSpec& claim, const Reach& reach, std::vector<Choice>& choices,
               Remarks& remarks);

 private:
  // Devices of one site that are alike.
  struct Stock {
    const GpuDevice* gpu = nullptr;
    std::vector<DeviceMatch> matches;  // by request
    std::string lane;
    std::int64_t devices = 1;
  };
  struct Enumeration;

  void take_stock(Index site);
  [[nodiscard]] Index number_of(const DeviceRequest& request) const;
  void check_requests(const Candidate& candidate, const ClaimSpec& claim, const Reach& reach, Remarks& remarks) const;

  const std::vector<Site>& sites_;
  LaneBook& book_;
  std::vector<DeviceRequest> requests_;
  std::vector<RequestMatcher> matchers_;
  std::vector<std::vector<Stock>> stocks_;  // by site
  struct Known {
    Index reach;
    ClaimSpec claim;
    Index choice;
  };
  std::vector<Known> known_;
};

}  // namespace gpupool::planning
