#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.hpp"

namespace gpupool {

// "2026-05".
[[nodiscard]] std::optional<std::chrono::year_month> parse_month(std::string_view text);

// One with a name is looked up by the C library, through the environment, so no other thread may run meanwhile.
class TimeZone {
 public:
  // "UTC", "+02:00", or a name from the system's zone files.
  [[nodiscard]] static std::optional<TimeZone> named(const std::string& name);

  [[nodiscard]] std::chrono::year_month month_at(Time time) const;
  [[nodiscard]] Time start_of(std::chrono::year_month month) const;

 private:
  [[nodiscard]] std::chrono::seconds offset_at(Time time) const;

  std::string file_;  // empty for a fixed offset
  std::chrono::seconds offset_{0};
};

}  // namespace gpupool
