#include "hardware/profiles.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "hardware/devices.hpp"

namespace gpupool::hardware {
namespace {

using local::DriverProfile;

std::optional<std::string> overstated(const MigProfile& ours, Mebibytes real) {
  if (ours.usable <= real) return std::nullopt;
  return fmt::format("{} has {} MiB, and the catalog promises {}", ours.name, real.value, ours.usable.value);
}

Check compare_names(const GpuModel& model, const std::vector<DriverProfile>& listed, const std::string& card) {
  std::vector<std::string> faults;
  std::vector<std::string> variants;  // they come and go with the driver, and are never cut
  for (const MigProfile& ours : model.profiles) {
    if (std::ranges::count(listed, ours.name, &DriverProfile::name) > 0) continue;
    ours.plain ? faults.push_back("the driver has no " + ours.name) : variants.push_back(ours.name);
  }
  for (const DriverProfile& theirs : listed) {
    const MigProfile* ours = find_profile(model, theirs.name);
    if (ours == nullptr) {
      theirs.name.ends_with("gb") ? faults.push_back("the catalog has no " + theirs.name)
                                  : variants.push_back(theirs.name);
    } else if (ours->compute_slices != theirs.compute_slices || ours->max_instances != theirs.max_instances) {
      faults.push_back(fmt::format("{} is {} and fits {} times, and the catalog says {} and {}", theirs.name,
                                   counted(theirs.compute_slices, "compute slice"), theirs.max_instances,
                                   ours->compute_slices, ours->max_instances));
    }
  }
  return judged("catalog", card + " profiles", faults,
                "those of " + model.id + (variants.empty() ? "" : "; only one side has " + join(variants, ", ")));
}

Check compare_sizes(const GpuModel& model, const std::vector<DriverProfile>& listed, const std::string& card) {
  std::vector<std::string> faults;
  std::int64_t most_spare = 0;
  for (const DriverProfile& theirs : listed) {
    const MigProfile* ours = find_profile(model, theirs.name);
    if (ours == nullptr) continue;
    if (const auto fault = overstated(*ours, theirs.memory)) faults.push_back(*fault);
    most_spare = std::max(most_spare, theirs.memory.value - ours->usable.value);
  }
  return judged(
      "catalog", card + " sizes", faults,
      most_spare == 0 ? "the driver's" : fmt::format("none above the driver's, and up to {} MiB below", most_spare));
}

Check compare_placements(const GpuModel& model, const std::vector<DriverProfile>& listed, const std::string& card) {
  std::vector<std::string> faults;
  std::string unread;
  for (const DriverProfile& theirs : listed) {
    const MigProfile* ours = find_profile(model, theirs.name);
    if (ours == nullptr) continue;
    local::Placements expected{ours->placement_size, ours->placement_starts};
    std::ranges::sort(expected.starts);
    if (const auto* real = std::get_if<local::Placements>(&theirs.placements); real == nullptr) {
      unread = std::get<Unobservable>(theirs.placements).reason;
    } else if (*real != expected) {
      faults.push_back(fmt::format("{} takes {}, and the catalog says {}", theirs.name, placements_text(*real),
                                   placements_text(expected)));
    }
  }
  if (faults.empty() && !unread.empty()) return {"catalog", card + " placements", Outcome::skipped, unread};
  return judged("catalog", card + " placements", faults, "the driver's");
}

Check compare_slice(const GpuModel& model, const local::Device& slice) {
  // "1c.3g.40gb" is one compute instance, with all the memory of its 3g.40gb.
  const std::size_t part = slice.mig_profile.find("c.");
  const MigProfile* ours = find_profile(model, slice.mig_profile.substr(part == std::string::npos ? 0 : part + 2));
  if (ours == nullptr) return {"catalog", name_of(slice), Outcome::failed, model.id + " has no such profile"};
  if (!slice.memory) return {"catalog", name_of(slice), Outcome::skipped, "its memory cannot be read"};
  const Mebibytes real{slice.memory->total_bytes / bytes_per_mebibyte};
  if (const auto fault = overstated(*ours, real)) return {"catalog", name_of(slice), Outcome::failed, *fault};
  return {"catalog", name_of(slice), Outcome::passed,
          fmt::format("{} MiB, for the catalog's {}", real.value, ours->usable.value)};
}

Check compare_identity(const GpuModel& model, const local::DriverCard& driver, const std::string& card) {
  const auto is_this = [&](const std::string& id) { return lower_case(id) == lower_case(driver.pci_device_id); };
  if (driver.pci_device_id.empty() || model.pci_device_ids.empty() ||
      std::ranges::any_of(model.pci_device_ids, is_this))
    return {"catalog", card, Outcome::passed, "it is " + model.id};
  return {"catalog", card, Outcome::failed, fmt::format("{} lacks its PCI id, {}", model.id, driver.pci_device_id)};
}

}  // namespace

std::string placements_text(const local::Placements& placements) {
  std::vector<std::string> starts;
  starts.reserve(placements.starts.size());
  for (const int start : placements.starts) starts.push_back(std::to_string(start));
  return fmt::format("{} at {}", placements.size, join(starts, ", "));
}

Checks compare_catalog(const MigCatalog& catalog, const local::Device& card, const local::Devices& slices,
                       const local::DriverCard& driver) {
  const std::string name = name_of(card);
  const Mebibytes total{card.memory ? card.memory->total_bytes / bytes_per_mebibyte : 0};
  const GpuModel* model = find_model(catalog, card.product, total);
  if (card.mig == local::MigState::unsupported) {
    if (model == nullptr) return {{"catalog", name, Outcome::passed, "it has no MIG, and the catalog offers it none"}};
    return {{"catalog", name, Outcome::skipped, "this driver offers no MIG on it, as in some virtual machines"}};
  }
  if (model == nullptr && card.integrated)
    return {{"catalog", name, Outcome::skipped, "its slices have no memory of their own, and are never planned"}};
  if (model == nullptr) {
    return {{"catalog", name, Outcome::failed,
             fmt::format("it has MIG, and the catalog has no {}{}", card.product,
                         total.value > 0 ? fmt::format(" of {} MiB", total.value) : "")}};
  }

  Checks checks{compare_identity(*model, driver, name)};
  const auto* listed = std::get_if<std::vector<DriverProfile>>(&driver.profiles);
  if (listed == nullptr) {
    checks.push_back({"catalog", name + " profiles", Outcome::skipped, std::get<Unobservable>(driver.profiles).reason});
  } else if (listed->empty() && card.mig == local::MigState::disabled) {
    checks.push_back({"catalog", name + " profiles", Outcome::skipped, "this driver lists none while MIG mode is off"});
  } else {
    checks.push_back(compare_names(*model, *listed, name));
    if (!listed->empty())
      checks.insert(checks.end(), {compare_sizes(*model, *listed, name), compare_placements(*model, *listed, name)});
  }
  for (const local::Device& slice : slices) checks.push_back(compare_slice(*model, slice));
  return checks;
}

}  // namespace gpupool::hardware
