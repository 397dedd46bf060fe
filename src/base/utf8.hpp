#pragma once

#include <optional>
#include <string_view>

namespace gpupool {

struct Character {
  char32_t code = 0;
  std::size_t bytes = 0;
};

// Nothing unless `text` starts with valid UTF-8.
[[nodiscard]] std::optional<Character> first_character(std::string_view text);

}  // namespace gpupool
