#include "cli/command.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "base/error.hpp"
#include "base/text.hpp"

namespace gpupool::cli {
namespace {

Error bad_flag_value(std::string_view flag, std::string_view value, const std::string& wanted) {
  return bad_input({}, fmt::format("--{}: '{}' cannot be used", flag, value), "Give " + wanted + ".");
}

}  // namespace

Flags operator+(Flags first, const Flags& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string Arguments::text(std::string_view flag) const {
  if (const auto found = given.find(flag); found != given.end() && !found->second.empty()) return found->second.back();
  const auto fallback = fallbacks.find(flag);
  return fallback == fallbacks.end() ? "" : fallback->second;
}

std::vector<std::string> Arguments::all(std::string_view flag) const {
  const auto found = given.find(flag);
  return found == given.end() ? std::vector<std::string>{} : found->second;
}

std::int64_t Arguments::integer(std::string_view flag, std::int64_t least, std::int64_t most) const {
  const auto value = parse_integer(text(flag));
  if (value && *value >= least && *value <= most) return *value;
  throw bad_flag_value(flag, text(flag), fmt::format("a whole number from {} to {}", least, most));
}

double Arguments::number(std::string_view flag, double least, double most) const {
  const std::string typed = text(flag);
  char* end = nullptr;
  const double value = std::strtod(typed.c_str(), &end);
  if (!typed.empty() && *end == '\0' && value >= least && value <= most) return value;
  throw bad_flag_value(flag, typed, fmt::format("a number from {} to {}", least, most));
}

Duration Arguments::duration(std::string_view flag) const {
  if (const auto value = parse_duration(text(flag))) return *value;
  throw bad_flag_value(flag, text(flag), "a length of time such as 90s, 10m or 14d");
}

}  // namespace gpupool::cli
