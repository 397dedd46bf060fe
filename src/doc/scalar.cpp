#include "doc/scalar.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <initializer_list>
#include <limits>
#include <string>

namespace gpupool::doc {
namespace {

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, text) != words.end();
}

// The text without its underscores, or empty where it cannot be a number.
std::string numeral_of(std::string_view text) {
  if (text.empty() || std::string_view("+-.0123456789").find(text[0]) == std::string_view::npos) return {};
  std::string numeral(text);
  std::erase(numeral, '_');
  return numeral;
}

int take_base(std::string_view& digits) {
  if (digits.size() < 2 || digits[0] != '0') return 10;
  const char mark = static_cast<char>(digits[1] | 0x20);
  if (mark != 'x' && mark != 'o' && mark != 'b') return 8;
  digits.remove_prefix(2);
  return mark == 'x' ? 16 : mark == 'o' ? 8 : 2;
}

}  // namespace

std::optional<bool> plain_boolean(std::string_view text) {
  if (text.size() > 5) return std::nullopt;
  if (is_one_of(text, {"true", "True", "TRUE", "y", "Y", "yes", "Yes", "YES", "on", "On", "ON"})) return true;
  if (is_one_of(text, {"false", "False", "FALSE", "n", "N", "no", "No", "NO", "off", "Off", "OFF"})) return false;
  return std::nullopt;
}

std::optional<std::int64_t> plain_integer(std::string_view text) {
  const std::string numeral = numeral_of(text);
  std::string_view digits = numeral;
  const bool negative = digits.starts_with('-');
  if (negative || digits.starts_with('+')) digits.remove_prefix(1);
  const int base = take_base(digits);
  std::uint64_t size = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), size, base);
  const std::uint64_t largest = std::uint64_t{std::numeric_limits<std::int64_t>::max()} + (negative ? 1 : 0);
  if (error != std::errc{} || end != digits.data() + digits.size() || size > largest) return std::nullopt;
  return static_cast<std::int64_t>(negative ? 0 - size : size);
}

std::optional<double> plain_number(std::string_view text) {
  if (const auto integer = plain_integer(text)) return static_cast<double>(*integer);
  const std::string numeral = numeral_of(text);
  if (numeral.empty() || numeral.find_first_not_of("+-.0123456789eE") != std::string::npos) return std::nullopt;
  char* end = nullptr;
  const double number = std::strtod(numeral.c_str(), &end);
  // A digest such as 123e4567 overflows, and kubectl then keeps it as text.
  if (*end != '\0' || std::abs(number) > std::numeric_limits<double>::max()) return std::nullopt;
  return number;
}

Value::Type plain_type(std::string_view text) {
  if (is_one_of(text, {"", "~", "null", "Null", "NULL"})) return Value::Type::null;
  if (plain_boolean(text)) return Value::Type::boolean;
  return plain_number(text) ? Value::Type::number : Value::Type::string;
}

}  // namespace gpupool::doc
