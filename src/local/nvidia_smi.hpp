#pragma once

#include <string_view>

#include "local/device.hpp"

namespace gpupool::local {

// Old drivers fail the whole query over a column that they do not know.
enum class SmiColumns { all, without_compute_capability };

// The CSV that our --query-gpu prints. Any other text is unobservable, never a host without GPUs. Does not throw.
[[nodiscard]] Observed<Devices> parse_nvidia_smi(std::string_view csv, SmiColumns columns = SmiColumns::all);
// `cards` with the slices that `nvidia-smi -L` lists under them. Does not throw.
[[nodiscard]] Devices with_listed_slices(const Devices& cards, std::string_view listing);

// Runs nvidia-smi, within a time limit.
[[nodiscard]] Observed<Devices> read_nvidia_smi();

}  // namespace gpupool::local
