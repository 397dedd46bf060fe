#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gpupool {

inline constexpr std::int64_t bytes_per_mebibyte = std::int64_t{1} << 20;

struct Mebibytes {
  std::int64_t value = 0;
  auto operator<=>(const Mebibytes&) const = default;
};

// For a dividend of zero or more and a positive divisor.
[[nodiscard]] constexpr std::int64_t divide_up(std::int64_t dividend, std::int64_t divisor) {
  return dividend / divisor + (dividend % divisor > 0 ? 1 : 0);
}

// A Kubernetes quantity. Both views round away from zero, as the API server does.
struct Quantity {
  std::int64_t units = 0;
  std::int64_t millis = 0;  // saturates where `units` is still exact
  bool whole = true;
};

// "2", "1k", "3000m", "1.5Gi", "1e3". Nothing for other text, or past 63 bits.
[[nodiscard]] std::optional<Quantity> parse_quantity(std::string_view text);

// Memory as people type it: a quantity, or "10GB", "10 GiB", "10gi". Nothing without a unit, which could mean anything.
[[nodiscard]] std::optional<Mebibytes> parse_memory(std::string_view text);

// "10 GiB" where that is exact, else "9728 MiB".
[[nodiscard]] std::string to_string(Mebibytes size);

}  // namespace gpupool
