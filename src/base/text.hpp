#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpupool {

[[nodiscard]] std::string_view trim(std::string_view text);
[[nodiscard]] std::string lower_case(std::string_view text);
[[nodiscard]] bool contains(std::string_view text, std::string_view part);
// Keeps empty pieces; empty text has none.
[[nodiscard]] std::vector<std::string> split(std::string_view text, char separator);
[[nodiscard]] std::string join(const std::vector<std::string>& pieces, std::string_view separator);
[[nodiscard]] std::optional<std::int64_t> parse_integer(std::string_view text);
// A finite decimal number, such as 0.5 or 1e-3, and nothing around it.
[[nodiscard]] std::optional<double> parse_number(std::string_view text);

// "1 card", "3 cards".
[[nodiscard]] std::string counted(std::int64_t count, std::string_view noun);
// "a, b, c and 12 more".
[[nodiscard]] std::string abridged(const std::vector<std::string>& names, std::size_t most = 5);
// "Did you mean 'usage'?", or empty when nothing is near.
[[nodiscard]] std::string suggestion(std::string_view typed, const std::vector<std::string>& known);

// Spells out control characters and broken UTF-8, so that a name cannot drive the terminal. Keeps line feeds.
[[nodiscard]] std::string printable(std::string_view text);
// One word for a POSIX shell, quoted only where it must be.
[[nodiscard]] std::string shell_word(std::string_view text);
// Eight hexadecimal digits that are the same on every machine and in every release.
[[nodiscard]] std::string short_hash(std::string_view text);

}  // namespace gpupool
