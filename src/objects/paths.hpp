#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "doc/value.hpp"

namespace gpupool::objects {

// The small language of the table of workload kinds.

// Keys to follow: "spec.template", "metadata.annotations[example.com/key]". "$" is the place itself.
using Path = std::vector<std::string>;
[[nodiscard]] Path parse_path(std::string_view text);
[[nodiscard]] Path operator+(Path first, const Path& second);
[[nodiscard]] doc::Value follow(doc::Value from, const Path& path);

// "PATH" holds where there is a value other than false; "PATH=TEXT" where the value is that text.
struct Condition {
  Path path;
  std::optional<std::string> equals;
};
[[nodiscard]] std::optional<Condition> decode_condition(doc::Value text);
[[nodiscard]] bool holds(const std::optional<Condition>& condition, doc::Value scope);

// A number, a percentage, a path, a list (its first that has a value), or {min|max|sum: [...]}.
struct Count {
  enum class Form { first, literal, path, min, max, sum };
  Form form = Form::first;
  std::string literal;
  Path path;
  std::vector<Count> operands;
};
[[nodiscard]] Count decode_count(doc::Value expression);

struct Percentages {
  std::int64_t of = 0;
  bool round_up = false;
};
// Nothing where no path has a value. Throws for a negative value, and for a percentage unless they are allowed.
[[nodiscard]] std::optional<std::int64_t> evaluate(const Count& count, doc::Value scope,
                                                   std::optional<Percentages> percentages = std::nullopt);

// Throws for a key that is not in `known`, with a suggestion.
void expect_keys(doc::Value map, const std::vector<std::string>& known);
// Throws unless `document` is gpupool.dev/v1.
void expect_our_version(doc::Value document);

}  // namespace gpupool::objects
