#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "doc/value.hpp"

namespace gpupool::doc {

// Unquoted YAML scalars as kubectl reads them: `yes` is true, `0644` is 420, `1_000` is 1000, and a date is text.

[[nodiscard]] Value::Type plain_type(std::string_view text);
[[nodiscard]] std::optional<bool> plain_boolean(std::string_view text);
[[nodiscard]] std::optional<std::int64_t> plain_integer(std::string_view text);
[[nodiscard]] std::optional<double> plain_number(std::string_view text);

}  // namespace gpupool::doc
