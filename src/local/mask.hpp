#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "local/device.hpp"

namespace gpupool::local {

struct Masked {
  Devices devices;                           // in the mask's order, each once
  std::optional<std::string> invalid_entry;  // the one that ended the list
};

// Applies a value of CUDA_VISIBLE_DEVICES as CUDA would, since NVML ignores it. An index counts along `cuda_order`,
// which holds bare UUIDs, or as nvidia-smi counts when that is empty.
[[nodiscard]] Masked apply_mask(const Devices& host, std::string_view mask,
                                const std::vector<std::string>& cuda_order = {});
[[nodiscard]] bool mask_has_indexes(std::string_view mask);

// The value that shows exactly these devices, as 0 to N-1.
[[nodiscard]] std::string mask_for(const Devices& devices);

}  // namespace gpupool::local
