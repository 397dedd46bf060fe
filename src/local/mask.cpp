#include "local/mask.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "local/cuda.hpp"

namespace gpupool::local {
namespace {

// The only UUIDs that CUDA takes in a mask. A Jetson's has neither prefix.
bool has_uuid_prefix(std::string_view id) { return id.starts_with("GPU-") || id.starts_with("MIG-"); }

bool entry_names(const std::string& entry, const Device& device, const std::vector<std::string>& cuda_order) {
  const auto index = parse_integer(entry);
  if (!index) {
    return device.id() == entry || (has_uuid_prefix(entry) && lower_case(device.id()).starts_with(lower_case(entry)));
  }
  if (cuda_order.empty()) return device.mig != MigState::slice && device.index == *index;
  const auto place = static_cast<std::size_t>(*index);
  return *index >= 0 && place < cuda_order.size() && bare_uuid(device.id()) == cuda_order[place];
}

}  // namespace

Masked apply_mask(const Devices& host, std::string_view mask, const std::vector<std::string>& cuda_order) {
  Masked masked;
  for (const std::string& untrimmed : split(mask, ',')) {
    const std::string entry(trim(untrimmed));
    const auto is_named = [&](const Device& device) { return entry_names(entry, device, cuda_order); };
    if (std::ranges::count_if(host, is_named) != 1) {
      masked.invalid_entry = entry;
      break;
    }
    const Device& device = *std::ranges::find_if(host, is_named);
    if (std::ranges::count(masked.devices, device) == 0) masked.devices.push_back(device);
  }
  return masked;
}

bool mask_has_indexes(std::string_view mask) {
  return std::ranges::any_of(split(mask, ','),
                             [](const std::string& entry) { return parse_integer(trim(entry)).value_or(-1) >= 0; });
}

std::string mask_for(const Devices& devices) {
  // NVIDIA does not say what a list that mixes the two forms means.
  const bool by_index =
      std::ranges::any_of(devices, [](const Device& device) { return !has_uuid_prefix(device.id()); });
  std::vector<std::string> entries;
  entries.reserve(devices.size());
  for (const Device& device : devices) entries.push_back(by_index ? std::to_string(device.index) : device.id());
  return join(entries, ",");
}

}  // namespace gpupool::local
