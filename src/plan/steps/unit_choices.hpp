#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "plan/steps/lanes.hpp"

namespace gpupool::planning {

// Which profile may be cut for a memory demand on a card.
enum class Profiles {
  smallest,     // that model's smallest that fits
  any_fitting,  // also a larger one that is another model's smallest, so that one workload can span both
};

// Whether a pod with this demand may be given units of this resource.
[[nodiscard]] bool serves(const Site& site, const std::string& resource, const Unit& unit, const GpuDemand& gpu,
                          const PlanOptions& options);

// Choices among device-plugin resources, advertised or still to be cut.
class UnitChooser {
 public:
  UnitChooser(const Setting& setting, const std::vector<Site>& sites, const packing::Problem& problem,
              Profiles profiles, LaneBook& book);

  // Numbers in `choices`, which grows as needed; smallest first, and never none.
  std::vector<Index> choose(const Candidate& candidate, const Reach& reach, std::vector<Choice>& choices);

 private:
  static constexpr Index unsuitable = packing::nowhere - 1;

  const std::vector<Index>& shapes_in(const Reach& reach);
  [[nodiscard]] std::vector<std::string> resources_for(const Candidate& candidate,
                                                       const std::vector<Index>& shapes) const;
  // A way, nowhere, or unsuitable.
  Index way_on(Index site, const Candidate& candidate, const std::string& resource, std::int64_t units);
  [[nodiscard]] const Unit* smallest_cut(const Site& site, const GpuDemand& gpu) const;

  const PlanOptions& options_;
  const std::vector<Site>& sites_;
  const packing::Problem& problem_;
  Profiles profiles_;
  LaneBook& book_;
  // Thousands of nodes come in a few shapes, and a demand is judged once a shape. A shape is its first site's number.
  std::vector<Index> shape_of_;
  std::map<Index, std::vector<Index>> shapes_by_reach_;
  std::map<std::tuple<Index, std::string, std::int64_t, std::vector<Index>>, Index> known_;
};

}  // namespace gpupool::planning
