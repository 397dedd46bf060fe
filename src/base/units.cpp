#include "base/units.hpp"

#include <algorithm>
#include <limits>

#include "base/text.hpp"

namespace gpupool {
namespace {

using Wide = unsigned __int128;
constexpr Wide largest = std::numeric_limits<std::int64_t>::max();

struct Scale {
  int power_of_ten = 0;
  int power_of_two = 0;
};

std::optional<Scale> scale_of(std::string_view suffix) {
  if (suffix.empty()) return Scale{};
  if (suffix.size() == 1) {
    const auto step = std::string_view("num kMGTPE").find(suffix[0]);
    if (step == std::string_view::npos || suffix[0] == ' ') return std::nullopt;
    return Scale{.power_of_ten = 3 * static_cast<int>(step) - 9};
  }
  if (suffix.size() == 2 && suffix[1] == 'i') {
    const auto step = std::string_view("KMGTPE").find(suffix[0]);
    if (step == std::string_view::npos) return std::nullopt;
    return Scale{.power_of_two = 10 * static_cast<int>(step) + 10};
  }
  if (suffix[0] != 'e' && suffix[0] != 'E') return std::nullopt;
  const auto exponent = parse_integer(suffix.substr(1));
  if (!exponent || *exponent < -100 || *exponent > 100) return std::nullopt;
  return Scale{.power_of_ten = static_cast<int>(*exponent)};
}

struct Rounded {
  Wide value = 0;  // above `largest` on overflow
  bool exact = true;
};

Rounded times_power_of_ten(Wide value, int power) {
  for (; power > 0 && value <= largest; --power) value *= 10;
  bool exact = true;
  for (; power < 0; ++power) {
    exact = exact && value % 10 == 0;
    value /= 10;
  }
  return {.value = exact ? value : value + 1, .exact = exact};
}

}  // namespace

std::optional<Quantity> parse_quantity(std::string_view text) {
  const int sign = text.starts_with('-') ? -1 : 1;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
  auto scale = scale_of(text.substr(number.size()));
  if (!scale || number.empty() || number == "." || std::ranges::count(number, '.') > 1) return std::nullopt;

  Wide digits = 0;
  bool in_fraction = false;
  bool dropped_digits = false;
  for (const char digit : number) {
    if (digit == '.') {
      in_fraction = true;
    } else if (digits <= largest) {
      digits = digits * 10 + static_cast<unsigned>(digit - '0');
      if (in_fraction) --scale->power_of_ten;
    } else {
      dropped_digits = dropped_digits || digit != '0';
      if (!in_fraction) ++scale->power_of_ten;
    }
  }
  digits = (digits + (dropped_digits ? 1 : 0)) << scale->power_of_two;
  const Rounded units = times_power_of_ten(digits, scale->power_of_ten);
  if (units.value > largest) return std::nullopt;
  const Wide millis = std::min(times_power_of_ten(digits, scale->power_of_ten + 3).value, largest);
  return Quantity{.units = sign * static_cast<std::int64_t>(units.value),
                  .millis = sign * static_cast<std::int64_t>(millis),
                  .whole = units.exact && !dropped_digits};
}

std::optional<Mebibytes> parse_memory(std::string_view text) {
  text = trim(text);
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
  const std::string_view typed_unit = trim(text.substr(number.size()));
  // In a quantity a lone "m" is a thousandth, yet people type it for megabytes.
  if (typed_unit == "m") return std::nullopt;
  std::string unit = lower_case(typed_unit);
  if (unit.ends_with('b')) unit.pop_back();
  if (unit.empty() || unit.find_first_of("kmgt") != 0) return std::nullopt;
  if (unit[0] != 'k' || unit.size() > 1) unit[0] = static_cast<char>(unit[0] - 'a' + 'A');
  const auto bytes = parse_quantity(std::string(number) + unit);
  if (!bytes) return std::nullopt;
  return Mebibytes{divide_up(bytes->units, bytes_per_mebibyte)};
}

std::string to_string(Mebibytes size) {
  if (size.value != 0 && size.value % 1024 == 0) return std::to_string(size.value / 1024) + " GiB";
  return std::to_string(size.value) + " MiB";
}

}  // namespace gpupool
