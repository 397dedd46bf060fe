#pragma once

#include <map>
#include <optional>
#include <vector>

#include "cost/pools.hpp"

namespace gpupool::cost {

// How much of a card each slice, share and pod was on one node, in the way that `usage` counts. A node can be recut or
// reconfigured, so where kube-state-metrics recalls other units than the snapshot has, those decide.
class CardParts {
 public:
  CardParts(const CardPool& pool, const MigCatalog& catalog, const Window& window);

  // Of a whole card for an empty profile.
  [[nodiscard]] double of_device(const std::string& profile) const;
  // Whether the catalog has it. If not, `of_device` goes by its name.
  [[nodiscard]] bool knows(const std::string& profile) const;

  struct Sharing {
    bool is_shared = false;
    std::optional<double> part;  // of a holder of whom nothing else is known
  };
  [[nodiscard]] Sharing sharing(const std::string& profile, int period) const;
  [[nodiscard]] bool shares_any(int period) const;

  // On all of its devices together. Nothing where no source tells.
  [[nodiscard]] std::optional<double> of_tenant(const Tenant& tenant, int period) const;
  [[nodiscard]] std::optional<double> of_booking(const Tenant& tenant, const Booking& booking, int period) const;

 private:
  struct Setup {
    bool is_todays = false;
    std::map<std::string, Unit> units;
    mutable std::map<Resources, std::optional<double>> by_limits;
  };
  using DeviceCounts = std::map<std::string, std::int64_t>;  // by profile

  [[nodiscard]] Setup setup_with(const Resources& units, const DeviceCounts& devices) const;
  [[nodiscard]] Unit counted_unit(const std::string& resource, std::int64_t units, const DeviceCounts& devices) const;
  [[nodiscard]] const Setup& setup_in(int period) const { return setups_[order_[static_cast<std::size_t>(period)]]; }
  [[nodiscard]] std::optional<double> of_unit(const Unit& unit) const;
  [[nodiscard]] std::optional<double> of_limits(const Setup& setup, const Resources& limits) const;

  const CardPool& pool_;
  const MigCatalog& catalog_;
  Cards cards_;
  std::vector<Setup> setups_;
  std::vector<std::size_t> order_;  // the setup of each period
};

}  // namespace gpupool::cost
