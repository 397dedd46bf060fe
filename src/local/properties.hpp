#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "local/device.hpp"
#include "model/finding.hpp"

namespace gpupool::local {

// What one visible device is made of. A figure that the driver does not give is left out, not zero.
struct Properties {
  using Figure = std::optional<std::int64_t>;
  int ordinal = 0;
  std::string name;
  std::string uuid;
  std::optional<MigState> mig;
  std::string mig_profile;
  std::string compute_capability;
  std::optional<bool> integrated;
  Figure multiprocessors;
  Figure threads_per_multiprocessor;
  Figure registers_per_multiprocessor;
  Figure shared_memory_bytes_per_multiprocessor;
  Figure l2_cache_bytes;
  Figure total_bytes;
  Figure free_bytes;
  Figure copy_engines;
  std::optional<bool> concurrent_kernels;
  std::optional<bool> managed_memory;
};

struct VisibleProperties {
  std::string cuda_version;  // the newest that the driver supports
  std::vector<Properties> devices;
  std::vector<Finding> findings;
};

// Throws when there is no driver, or no device to see.
[[nodiscard]] VisibleProperties read_properties();

// A UUID from CUDA with its prefix, for when NVML is not asked: a slice has "MIG" in its name.
[[nodiscard]] std::string uuid_by_name(const std::string& bare, const std::string& device_name);

}  // namespace gpupool::local
