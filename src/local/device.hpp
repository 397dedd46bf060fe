#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace gpupool::local {

struct DeviceMemory {
  std::int64_t total_bytes = 0;
  std::int64_t used_bytes = 0;  // the driver's reserve included
  bool operator==(const DeviceMemory&) const = default;
};

struct GpuProcess {
  int pid = 0;
  std::int64_t used_bytes = 0;  // 0 where the driver does not say
  bool operator==(const GpuProcess&) const = default;
};

enum class MigState { unsupported, disabled, enabled, slice };
enum class ComputeMode { shared, one_process, prohibited };

// A card of this host, or a MIG slice of one.
struct Device {
  int index = 0;         // the card's, as nvidia-smi counts
  std::string uuid;      // the card's; some Jetsons have none
  std::string mig_uuid;  // a slice's own
  std::string mig_profile;
  std::string product;
  std::string compute_capability;  // only nvidia-smi is asked for it
  std::optional<DeviceMemory> memory;
  bool integrated = false;  // `memory` is the system's
  MigState mig = MigState::unsupported;
  ComputeMode compute_mode = ComputeMode::shared;
  std::vector<GpuProcess> processes;
  std::vector<int> nvlink_peers;  // the indexes of the cards that NVLink joins it to
  std::string fault;              // why it could not be read; then nothing but `index` is sure
  bool operator==(const Device&) const = default;

  // What names it in the ledger and, where CUDA takes that form, in CUDA_VISIBLE_DEVICES.
  [[nodiscard]] std::string id() const {
    return !mig_uuid.empty() ? mig_uuid : !uuid.empty() ? uuid : std::to_string(index);
  }
};

// Each card is followed by its slices.
using Devices = std::vector<Device>;

}  // namespace gpupool::local
