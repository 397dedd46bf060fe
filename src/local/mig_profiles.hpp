#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/units.hpp"

namespace gpupool::local {

struct Placements {
  int size = 0;
  std::vector<int> starts;  // in order
  bool operator==(const Placements&) const = default;
};

// A GPU instance profile, as the driver lists it.
struct DriverProfile {
  std::string name;  // "1g.10gb+me"
  int compute_slices = 0;
  int max_instances = 0;
  Mebibytes memory;
  Observed<Placements> placements;
};

struct DriverCard {
  std::string pci_device_id;  // "0x233010DE", or empty
  Observed<std::vector<DriverProfile>> profiles = Unobservable{"NVML does not list this card"};
};

struct DriverProfiles {
  std::string driver_version;
  std::map<int, DriverCard> cards;  // by index
};

// Only asks: MIG mode stays as it is, though some drivers list no profiles while it is off. Empty without NVML.
[[nodiscard]] DriverProfiles read_mig_profiles();

}  // namespace gpupool::local
