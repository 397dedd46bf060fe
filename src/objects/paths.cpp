#include "objects/paths.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "base/units.hpp"

namespace gpupool::objects {
namespace {

// Kubernetes counts in 32 bits, and stopping there keeps our products of counts within 64.
constexpr std::int64_t largest_count = 2'147'483'647;

std::optional<std::int64_t> percentage_in(std::string_view text, std::optional<Percentages> percentages) {
  if (!percentages || !text.ends_with('%')) return std::nullopt;
  const auto percent = parse_integer(text.substr(0, text.size() - 1));
  if (!percent || *percent < 0 || *percent > largest_count) return std::nullopt;
  const std::int64_t hundredths = *percent * percentages->of;
  return std::min(percentages->round_up ? divide_up(hundredths, 100) : hundredths / 100, largest_count);
}

std::optional<std::int64_t> count_at(doc::Value value, std::optional<Percentages> percentages) {
  if (!value) return std::nullopt;
  std::optional<std::int64_t> count;
  if (value.type() == doc::Value::Type::string) {  // as in an annotation
    count = value.view().ends_with('%') ? percentage_in(value.view(), percentages) : parse_integer(value.view());
  }
  if (!count) count = value.integer();
  if (*count < 0) throw value.error(fmt::format("is negative: {}", *count), "Give zero or more.");
  if (*count > largest_count) throw value.error(fmt::format("is too large: {}", *count), "Correct the number.");
  return count;
}

}  // namespace

Path parse_path(std::string_view text) {
  Path path;
  while (!text.empty() && text != "$") {
    const bool bracketed = text.starts_with('[');
    if (bracketed) text.remove_prefix(1);
    path.emplace_back(text.substr(0, text.find_first_of(bracketed ? "]" : ".[")));
    text.remove_prefix(path.back().size());
    if (text.starts_with(']')) text.remove_prefix(1);
    if (text.starts_with('.')) text.remove_prefix(1);
  }
  return path;
}

Path operator+(Path first, const Path& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

doc::Value follow(doc::Value from, const Path& path) {
  for (const std::string& key : path) from = from[key];
  return from;
}

std::optional<Condition> decode_condition(doc::Value text) {
  if (!text) return std::nullopt;
  const auto equals = text.view().find('=');
  Condition condition{.path = parse_path(text.view().substr(0, equals))};
  if (equals != std::string_view::npos) condition.equals = text.view().substr(equals + 1);
  return condition;
}

bool holds(const std::optional<Condition>& condition, doc::Value scope) {
  if (!condition) return false;
  const doc::Value value = follow(scope, condition->path);
  if (condition->equals) return value.view() == *condition->equals;
  return value.type() == doc::Value::Type::boolean ? value.boolean() : static_cast<bool>(value);
}

Count decode_count(doc::Value expression) {
  using Type = doc::Value::Type;
  if (expression.type() == Type::number) {
    const std::int64_t number = std::clamp(expression.integer(), -largest_count, largest_count);
    return {.form = Count::Form::literal, .literal = std::to_string(number)};
  }
  if (expression.type() == Type::string) {
    if (expression.view().ends_with('%')) return {.form = Count::Form::literal, .literal = expression.text()};
    return {.form = Count::Form::path, .path = parse_path(expression.view())};
  }
  Count count;
  if (expression.type() == Type::map) {
    expect_keys(expression, {"min", "max", "sum"});
    const auto members = expression.members();
    if (members.size() != 1) throw expression.error("must have one of min, max and sum", "Nest them to use several.");
    count.form = members[0].key == "min"   ? Count::Form::min
                 : members[0].key == "max" ? Count::Form::max
                                           : Count::Form::sum;
    expression = members[0].value;
  }
  for (const doc::Value operand : expression.items()) count.operands.push_back(decode_count(operand));
  return count;
}

std::optional<std::int64_t> evaluate(const Count& count, doc::Value scope, std::optional<Percentages> percentages) {
  if (count.form == Count::Form::path) return count_at(follow(scope, count.path), percentages);
  if (count.form == Count::Form::literal) {
    return count.literal.ends_with('%') ? percentage_in(count.literal, percentages) : parse_integer(count.literal);
  }
  std::vector<std::int64_t> values;
  for (const Count& operand : count.operands) {
    if (const auto value = evaluate(operand, scope, percentages)) values.push_back(*value);
  }
  if (values.empty()) return std::nullopt;
  if (count.form == Count::Form::first) return values.front();
  if (count.form == Count::Form::min) return std::ranges::min(values);
  if (count.form == Count::Form::max) return std::ranges::max(values);
  return std::clamp<std::int64_t>(std::accumulate(values.begin(), values.end(), std::int64_t{0}), 0, largest_count);
}

void expect_keys(doc::Value map, const std::vector<std::string>& known) {
  for (const doc::Member& member : map.members()) {
    if (std::ranges::find(known, member.key) != known.end()) continue;
    const std::string hint = suggestion(member.key, known);
    throw member.value.error("is not a known key",
                             hint.empty() ? "The keys here are " + join(known, ", ") + "." : hint);
  }
}

void expect_our_version(doc::Value document) {
  const doc::Value version = document["apiVersion"];
  if (version.view() == "gpupool.dev/v1") return;
  const bool ours = version.view().starts_with("gpupool.dev/");
  throw bad_input(version.where(),
                  fmt::format("a {} of apiVersion '{}' is not one that this gpupool reads", document["kind"].view(),
                              version.view()),
                  ours ? "Upgrade gpupool, or use apiVersion: gpupool.dev/v1." : "Use apiVersion: gpupool.dev/v1.");
}

}  // namespace gpupool::objects
