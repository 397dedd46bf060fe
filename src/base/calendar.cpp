#include "base/calendar.hpp"

#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>

#include "base/files.hpp"
#include "base/text.hpp"

namespace gpupool {

std::optional<std::chrono::year_month> parse_month(std::string_view text) {
  const auto start = parse_time(std::string(text) + "-01T00:00:00Z");
  return start ? std::optional(TimeZone().month_at(*start)) : std::nullopt;
}

std::optional<TimeZone> TimeZone::named(const std::string& name) {
  TimeZone zone;
  if (lower_case(name) == "utc" || name == "Z") return zone;
  if (name.starts_with('+') || name.starts_with('-')) {
    const auto midnight = parse_time("2000-01-01T00:00:00" + name);
    if (!midnight) return std::nullopt;
    zone.offset_ = *parse_time("2000-01-01T00:00:00Z") - *midnight;
    return zone;
  }
  // The C library takes a name that it does not know for UTC, and says nothing.
  if (contains(name, "..")) return std::nullopt;
  zone.file_ = environment_variable("TZDIR").value_or("/usr/share/zoneinfo") + "/" + name;
  std::string magic(4, ' ');
  std::error_code ignored;
  if (std::filesystem::is_regular_file(zone.file_, ignored)) std::ifstream(zone.file_).read(magic.data(), 4);
  return magic == "TZif" ? std::optional(zone) : std::nullopt;
}

std::chrono::seconds TimeZone::offset_at(Time time) const {
  if (file_.empty()) return offset_;
  const auto before = environment_variable("TZ");
  setenv("TZ", (":" + file_).c_str(), 1);
  tzset();
  const std::time_t seconds = time.time_since_epoch().count();
  std::tm local{};
  localtime_r(&seconds, &local);
  before ? setenv("TZ", before->c_str(), 1) : unsetenv("TZ");
  tzset();
  return std::chrono::seconds(local.tm_gmtoff);
}

std::chrono::year_month TimeZone::month_at(Time time) const {
  const std::chrono::year_month_day date(std::chrono::floor<std::chrono::days>(time + offset_at(time)));
  return date.year() / date.month();
}

Time TimeZone::start_of(std::chrono::year_month month) const {
  const Time midnight = std::chrono::sys_days(month / 1);
  // The offset may change in that very night, so the one of the evening before is tried first.
  const Time early = midnight - offset_at(midnight - std::chrono::days(1));
  return month_at(early) == month && month_at(early - std::chrono::seconds(1)) != month ? early
                                                                                        : midnight - offset_at(early);
}

}  // namespace gpupool
