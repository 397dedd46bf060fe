#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace gpupool {

using Time = std::chrono::sys_seconds;
using Duration = std::chrono::milliseconds;

[[nodiscard]] Time now();

// RFC 3339, with any offset; a fraction of a second is dropped.
[[nodiscard]] std::optional<Time> parse_time(std::string_view text);
[[nodiscard]] std::string format_time(Time time);

// "500ms", "90s", "1h30m", "14d", "2w". A bare number is seconds, as in kubectl.
[[nodiscard]] std::optional<Duration> parse_duration(std::string_view text);
// Rounded down to one unit, like kubectl's ages: "45s", "12m", "5h", "6d".
[[nodiscard]] std::string format_age(Duration age);
[[nodiscard]] inline std::chrono::seconds::rep whole_seconds(Duration duration) {
  return std::chrono::floor<std::chrono::seconds>(duration).count();
}

}  // namespace gpupool
