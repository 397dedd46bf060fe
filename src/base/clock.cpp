#include "base/clock.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "base/units.hpp"

namespace gpupool {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

// In `shape` a 0 stands for any digit.
bool has_shape(std::string_view text, std::string_view shape) {
  return std::ranges::equal(text, shape,
                            [](char c, char wanted) { return wanted == '0' ? c >= '0' && c <= '9' : c == wanted; });
}

int number_at(std::string_view text, std::size_t start, std::size_t length) {
  return static_cast<int>(parse_integer(text.substr(start, length)).value_or(0));
}

std::optional<std::chrono::minutes> utc_offset(std::string_view zone) {
  if (zone == "Z") return std::chrono::minutes(0);
  if (!has_shape(zone, "+00:00") && !has_shape(zone, "-00:00")) return std::nullopt;
  if (number_at(zone, 1, 2) > 23 || number_at(zone, 4, 2) > 59) return std::nullopt;
  return std::chrono::minutes((zone[0] == '-' ? -1 : 1) * (number_at(zone, 1, 2) * 60 + number_at(zone, 4, 2)));
}

}  // namespace

Time now() { return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()); }

std::optional<Time> parse_time(std::string_view text) {
  using namespace std::chrono;
  constexpr std::string_view shape = "0000-00-00T00:00:00";
  if (!has_shape(text.substr(0, shape.size()), shape)) return std::nullopt;
  std::string_view zone = text.substr(shape.size());
  if (zone.starts_with('.')) zone.remove_prefix(std::min(zone.find_first_not_of(decimal_digits, 1), zone.size()));
  const auto offset = utc_offset(zone);
  const year_month_day date = year(number_at(text, 0, 4)) / number_at(text, 5, 2) / number_at(text, 8, 2);
  const hours hour(number_at(text, 11, 2));
  const minutes minute(number_at(text, 14, 2));
  const seconds second(number_at(text, 17, 2));
  if (!offset || !date.ok() || hour > 23h || minute > 59min || second > 60s) return std::nullopt;
  return sys_days(date) + hour + minute + second - *offset;
}

std::string format_time(Time time) {
  using namespace std::chrono;
  const sys_days midnight = floor<days>(time);
  const year_month_day date(midnight);
  const hh_mm_ss clock(time - midnight);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count());
}

std::optional<Duration> parse_duration(std::string_view text) {
  struct Unit {
    std::string_view name;
    std::int64_t milliseconds;
  };
  constexpr std::array<Unit, 6> units{
      {{"ms", 1}, {"s", 1'000}, {"m", 60'000}, {"h", 3'600'000}, {"d", 86'400'000}, {"w", 604'800'000}}};
  constexpr std::int64_t century = 100 * std::int64_t{365} * 86'400'000;
  if (text.empty()) return std::nullopt;
  std::int64_t total = 0;
  for (bool first = true; !text.empty(); first = false) {
    const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
    text.remove_prefix(number.size());
    const std::string_view name = text.substr(0, text.find_first_of(decimal_digits));
    text.remove_prefix(name.size());
    const auto* unit = std::ranges::find(units, first && name.empty() ? "s" : name, &Unit::name);
    const auto amount = parse_quantity(number);
    if (unit == units.end() || !amount || amount->units > (century - total) / unit->milliseconds) return std::nullopt;
    total += amount->millis * unit->milliseconds / 1000;
  }
  return Duration(total);
}

std::string format_age(Duration age) {
  using namespace std::chrono;
  if (age < 2min) return fmt::format("{}s", floor<seconds>(std::max(age, 0ms)).count());
  if (age < 2h) return fmt::format("{}m", floor<minutes>(age).count());
  if (age < 48h) return fmt::format("{}h", floor<hours>(age).count());
  return fmt::format("{}d", floor<days>(age).count());
}

}  // namespace gpupool
