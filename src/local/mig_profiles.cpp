#include "local/mig_profiles.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "local/nvml_api.hpp"

namespace gpupool::local {
namespace nvml {
namespace {

struct ProfileInfo {
  std::uint32_t version = 0x02000098;
  std::uint32_t id = 0;
  std::uint32_t peer_to_peer = 0;
  std::uint32_t slices = 0;
  std::uint32_t instances = 0;
  std::array<std::uint32_t, 6> engines{};
  std::uint64_t memory_mib = 0;
  std::array<char, 96> name{};
};

struct Placement {
  std::uint32_t start = 0;
  std::uint32_t size = 0;
};

struct PciInfo {
  std::array<char, 28> address{};
  std::uint32_t device_id = 0;
  std::array<char, 36> rest{};
};
static_assert(sizeof(ProfileInfo) == 0x98 && sizeof(PciInfo) == 68);

constexpr EntryPoint<char*, unsigned> get_driver_version{"nvmlSystemGetDriverVersion"};
constexpr EntryPoint<Handle, PciInfo*> get_pci{"nvmlDeviceGetPciInfo_v3"};
constexpr EntryPoint<Handle, unsigned, ProfileInfo*> get_profile{"nvmlDeviceGetGpuInstanceProfileInfoV"};
constexpr EntryPoint<Handle, unsigned, Placement*, unsigned*> get_placements{
    "nvmlDeviceGetGpuInstancePossiblePlacements_v2"};

Unobservable refusal(const Library& library, const char* function, int status) {
  return {describe(library, function, status) + (status == no_permission ? "; run it as root to see them" : "")};
}

Observed<Placements> placements_of(const Library& library, Handle card, unsigned profile) {
  std::array<Placement, 64> listed{};  // a card has eight memory slices at most
  unsigned count = listed.size();
  if (const int status = library.call(get_placements, card, profile, listed.data(), &count); status != 0)
    return refusal(library, get_placements.name, status);
  Placements placements{.size = static_cast<int>(listed[0].size)};
  for (std::size_t i = 0; i < count && i < listed.size(); ++i)
    placements.starts.push_back(static_cast<int>(listed[i].start));
  std::ranges::sort(placements.starts);
  return placements;
}

Observed<std::vector<DriverProfile>> profiles_of(const Library& library, Handle card) {
  // NVML numbers 18 kinds of profile today, and refuses a number that it does not know.
  constexpr unsigned kinds = 32;
  std::vector<DriverProfile> profiles;
  for (unsigned kind = 0; kind < kinds; ++kind) {
    ProfileInfo info;
    const int status = library.call(get_profile, card, kind, &info);
    if (status == not_supported || status == invalid_argument) continue;
    if (status != 0) return refusal(library, get_profile.name, status);
    const std::string name(info.name.begin(), std::ranges::find(info.name, '\0'));
    profiles.push_back({.name = name.starts_with("MIG ") ? name.substr(4) : name,
                        .compute_slices = static_cast<int>(info.slices),
                        .max_instances = static_cast<int>(info.instances),
                        .memory = {static_cast<std::int64_t>(info.memory_mib)},
                        .placements = placements_of(library, card, info.id)});
  }
  return profiles;
}

}  // namespace
}  // namespace nvml

DriverProfiles read_mig_profiles() {
  const Library library(nvml::file_name, nvml::function_not_found);
  DriverProfiles found;
  if (library.call(nvml::init) != 0) return found;
  constexpr unsigned version_size = 80;
  std::array<char, version_size + 1> version{};
  if (library.call(nvml::get_driver_version, version.data(), version_size) == 0) found.driver_version = version.data();
  unsigned count = 0;
  library.call(nvml::get_count, &count);
  for (unsigned index = 0; index < count; ++index) {
    nvml::Handle handle = nullptr;
    if (library.call(nvml::get_handle, index, &handle) != 0) continue;
    DriverCard& card = found.cards[static_cast<int>(index)];
    if (nvml::PciInfo pci; library.call(nvml::get_pci, handle, &pci) == 0)
      card.pci_device_id = fmt::format("0x{:08X}", pci.device_id);
    card.profiles = nvml::profiles_of(library, handle);
  }
  library.call(nvml::shut_down);
  return found;
}

}  // namespace gpupool::local
