#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace gpupool {

// "cpu" is in thousandths of a core; all else is in its own unit (bytes, devices, pods).
using Resources = std::map<std::string, std::int64_t, std::less<>>;

[[nodiscard]] std::int64_t amount_of(const Resources& resources, std::string_view name);
// Saturates instead of overflowing.
void add_to(Resources& total, const Resources& more, std::int64_t times = 1);
// Each amount becomes the larger of the two.
void raise_to(Resources& peak, const Resources& other);
// How many times `requests` goes into `free`; a million where nothing limits it.
[[nodiscard]] std::int64_t pods_that_fit(const Resources& requests, const Resources& free);
// "1500m", "64Gi", "4".
[[nodiscard]] std::string format_amount(std::string_view resource, std::int64_t amount);

// Gaudi, Neuron or TPU. They count as GPUs, but no mode cuts them, shares them or takes their limit away.
[[nodiscard]] bool is_other_accelerator(std::string_view name);
[[nodiscard]] bool is_accelerator_driver(std::string_view driver);
// An extended resource that may be an accelerator, and is none that we know.
[[nodiscard]] bool is_unknown_device(std::string_view name);
// Counts devices, slices or shares, of any vendor. Not names that size a share (nvidia.com/gpumem).
[[nodiscard]] bool is_gpu_resource(std::string_view name);
// Sizes a share of a GPU for another layer (nvidia.com/gpumem): whoever asks for it is on a card.
[[nodiscard]] bool is_gpu_share_size(std::string_view name);
// Whether a DRA driver hands out GPUs. NVIDIA's compute-domain driver does not.
[[nodiscard]] bool is_gpu_driver(std::string_view driver);
// "1g.10gb" for nvidia.com/mig-1g.10gb, with or without ".shared".
[[nodiscard]] std::optional<std::string> mig_profile_of(std::string_view resource);
[[nodiscard]] std::string mig_resource(std::string_view profile);

}  // namespace gpupool
