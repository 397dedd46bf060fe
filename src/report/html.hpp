#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace gpupool::report {

// Text that is HTML already. The only way to put other text into it is `html`, which escapes.
struct Markup {
  std::string source;
  Markup& operator+=(const Markup& more) {
    source += more.source;
    return *this;
  }
};

[[nodiscard]] std::string html_text(std::string_view text);

template <class Value>
[[nodiscard]] auto html_argument(const Value& value) {
  if constexpr (std::is_same_v<Value, Markup>) {
    return std::string_view(value.source);
  } else if constexpr (std::is_arithmetic_v<Value>) {
    return value;
  } else {
    return html_text(value);
  }
}

// Fills a literal pattern. Arguments are safe between tags and in quoted attributes.
template <std::size_t size, class... Values>
[[nodiscard]] Markup html(const char (&pattern)[size], const Values&... values) {
  return {fmt::format(fmt::runtime(pattern), html_argument(values)...)};
}

struct Page;
// Without the document around them, and without their styles.
[[nodiscard]] Markup parts_html(const Page& page);

}  // namespace gpupool::report
