#include "objects/expressions.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "base/units.hpp"
#include "objects/core.hpp"

namespace gpupool::objects {
namespace {

// Kubernetes counts in 32 bits, and stopping there keeps our products of counts within 64.
constexpr std::int64_t largest_count = 2'147'483'647;

struct Operation {
  const char* name;
  Expression::Form form;
  std::size_t operands;  // 0 for any number
};
constexpr Operation operations[] = {{"min", Expression::Form::min, 0},
                                    {"max", Expression::Form::max, 0},
                                    {"sum", Expression::Form::sum, 0},
                                    {"product", Expression::Form::product, 0},
                                    {"difference", Expression::Form::difference, 2},
                                    {"quotient", Expression::Form::quotient, 2},
                                    {"quotientUp", Expression::Form::quotient_up, 2},
                                    {"scaled", Expression::Form::scaled, 2},
                                    {"gpus", Expression::Form::gpus, 1},
                                    {"mebibytes", Expression::Form::mebibytes, 1},
                                    {"merge", Expression::Form::merge, 0},
                                    {"join", Expression::Form::join, 0},
                                    {"before", Expression::Form::before, 2},
                                    {"after", Expression::Form::after, 2}};

Expression decode_operation(doc::Value expression) {
  std::vector<std::string> known;
  for (const Operation& operation : operations) known.emplace_back(operation.name);
  known.insert(known.end(), {"value", "if", "lookup"});
  expect_keys(expression, known);
  const auto members = expression.members();
  const auto* operation =
      members.size() == 1 ? std::ranges::find(operations, members[0].key, &Operation::name) : nullptr;
  if (operation == nullptr || operation == std::end(operations))
    throw expression.error("must have one operation", "Nest them to use several.");
  const doc::Value given = members[0].value;
  Expression decoded{.form = operation->form};
  for (const doc::Value operand : operation->operands == 1 ? std::vector{given} : given.items())
    decoded.operands.push_back(decode_expression(operand));
  if (operation->operands == 2 && decoded.operands.size() != 2)
    throw given.error("must be a list of two", "Give both.");
  return decoded;
}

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

std::optional<std::int64_t> gpus_in(doc::Value amounts) {
  for (const auto& [resource, units] : decode_resources(amounts)) {
    if (units > 0 && is_gpu_resource(resource)) return std::min(units, largest_count);
  }
  return std::nullopt;
}

// A size as the JVM takes it: 512m, 4g, 2gb. A bare number is in MiB.
std::optional<std::int64_t> mebibytes_in(doc::Value size) {
  if (!size) return std::nullopt;
  const std::string text = lower_case(trim(size.view()));
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto amount = parse_integer(text.substr(0, digits));
  const std::string unit = text.substr(digits);
  const std::size_t power = std::string_view("bkmgt").find(unit.empty() ? 'm' : unit[0]);
  if (!amount || power == std::string_view::npos || unit.size() > 2 || (unit.size() == 2 && unit[1] != 'b'))
    throw size.error(fmt::format("is not a size that the JVM takes: '{:.40}'", size.view()),
                     "Write it like 512m or 4g.");
  const double mebibytes = std::ldexp(static_cast<double>(*amount), 10 * (static_cast<int>(power) - 2));
  return static_cast<std::int64_t>(std::min<double>(mebibytes, largest_count));
}

std::optional<std::int64_t> scaled_by(std::optional<std::int64_t> count, doc::Value factor) {
  if (!count || !factor) return std::nullopt;
  const double times = parse_number(factor.view()).value_or(-1);
  if (times < 0) throw factor.error("must be a number, zero or more", "Write it like 0.1.");
  return static_cast<std::int64_t>(std::min<double>(static_cast<double>(*count) * times, largest_count));
}

std::optional<std::int64_t> combine(Expression::Form form, std::int64_t left, std::int64_t right) {
  using Form = Expression::Form;
  if (form == Form::min) return std::min(left, right);
  if (form == Form::max) return std::max(left, right);
  if (form == Form::sum) return left + right;
  if (form == Form::difference) return left - right;
  if (form == Form::product) return std::clamp(left * right, -largest_count, largest_count);
  if (right <= 0) return std::nullopt;
  return form == Form::quotient ? left / right : divide_up(left, right);
}

std::optional<std::int64_t> calculate(const Expression& count, const Scope& scope,
                                      std::optional<Percentages> percentages) {
  using Form = Expression::Form;
  const auto operand = [&](std::size_t i) { return build(count.operands[i], scope).finish(); };
  if (count.form == Form::gpus) return gpus_in(operand(0).root());
  if (count.form == Form::mebibytes) return mebibytes_in(operand(0).root());
  if (count.form == Form::scaled) return scaled_by(evaluate(count.operands[0], scope), operand(1).root());
  const bool needs_all = count.form >= Form::product;
  std::optional<std::int64_t> result;
  for (const Expression& part : count.operands) {
    const auto value = evaluate(part, scope, percentages);
    if (value) result = result ? combine(count.form, *result, *value) : value;
    if (needs_all && (!value || !result)) return std::nullopt;
  }
  return result ? std::optional(std::clamp<std::int64_t>(*result, 0, largest_count)) : std::nullopt;
}

// The operand whose value a list or a choice takes. Null where none has one.
const Expression* chosen_operand(const Expression& expression, const Scope& scope) {
  if (expression.form == Expression::Form::choice)
    return &expression.operands[holds(expression.condition, scope) ? 0 : 1];
  const auto found = std::ranges::find_if(
      expression.operands, [&](const Expression& operand) { return static_cast<bool>(build(operand, scope)); });
  return found == expression.operands.end() ? nullptr : &*found;
}

doc::Draft text_of(const Expression& expression, const Scope& scope) {
  const doc::Draft value = build(expression, scope);
  if (!value) return {};
  return {.type = doc::Value::Type::string, .text = value.finish().root().text(), .origin = value.origin};
}

doc::Draft build_text(const Expression& expression, const Scope& scope) {
  doc::Draft result{.type = doc::Value::Type::string};
  if (expression.form == Expression::Form::join) {
    for (const Expression& operand : expression.operands) {
      const doc::Draft part = text_of(operand, scope);
      if (!part) return {};
      result.text += part.text;
      if (part.origin) result.origin = part.origin;
    }
    return result;
  }
  result = text_of(expression.operands[0], scope);
  const std::string separator = text_of(expression.operands[1], scope).text;
  const std::size_t at = result.text.rfind(separator);
  if (!result || at == std::string::npos) return {};
  result.text = expression.form == Expression::Form::before ? result.text.substr(0, at)
                                                            : result.text.substr(at + separator.size());
  return result;
}

doc::Draft build_merge(const Expression& expression, const Scope& scope) {
  doc::Draft merged;
  for (const Expression& operand : expression.operands) {
    const Scope::Bound layers = bind(operand, scope);
    for (const doc::Value layer : layers.values) merged.merge(doc::draft_of(layer));
  }
  return merged;
}

// Outside any brackets.
std::size_t comparison_sign_in(std::string_view text) {
  bool bracketed = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '[' || text[i] == ']') bracketed = text[i] == '[';
    if (!bracketed && (text[i] == '=' || text[i] == '~')) return i;
  }
  return std::string_view::npos;
}

}  // namespace

Condition decode_condition(doc::Value condition) {
  using Form = Condition::Form;
  if (!condition) return {};
  Condition decoded{.form = Form::all};
  if (condition.type() == doc::Value::Type::map) {
    expect_keys(condition, {"any", "none"});
    if (condition.members().size() != 1)
      throw condition.error("must have one of any and none", "Nest them to use both.");
    decoded.form = condition["any"] ? Form::any : Form::none;
    condition = condition.members()[0].value;
  } else if (condition.type() != doc::Value::Type::list) {
    const std::string_view text = condition.view();
    const std::size_t sign = comparison_sign_in(text);
    if (sign == std::string_view::npos) return {.form = Form::present, .path = parse_path(text)};
    return {text[sign] == '=' ? Form::equals : Form::matches, parse_path(text.substr(0, sign)),
            std::string(text.substr(sign + 1))};
  }
  for (const doc::Value operand : condition.items()) decoded.operands.push_back(decode_condition(operand));
  return decoded;
}

Condition decode_guard(doc::Value rule) {
  Condition guard{.form = Condition::Form::all};
  if (rule["when"]) guard.operands.push_back(decode_condition(rule["when"]));
  if (rule["unless"])
    guard.operands.push_back({.form = Condition::Form::none, .operands = {decode_condition(rule["unless"])}});
  return guard;
}

bool holds(const Condition& condition, const Scope& scope) {
  using Form = Condition::Form;
  const auto inner = [&](const Condition& operand) { return holds(operand, scope); };
  if (condition.form == Form::all) return std::ranges::all_of(condition.operands, inner);
  if (condition.form == Form::any) return std::ranges::any_of(condition.operands, inner);
  if (condition.form == Form::none) return std::ranges::none_of(condition.operands, inner);
  const std::vector<doc::Value> values = scope.select(condition.path);
  if (condition.form == Form::equals && values.empty()) return condition.text.empty();
  return std::ranges::any_of(values, [&](doc::Value value) {
    if (condition.form == Form::equals) return value.view() == scope.resolve(condition.text);
    if (condition.form == Form::matches) return fnmatch(condition.text.c_str(), value.text().c_str(), 0) == 0;
    return value.type() != doc::Value::Type::boolean || value.boolean();
  });
}

Expression decode_expression(doc::Value expression) {
  using Form = Expression::Form;
  using Type = doc::Value::Type;
  if (expression.type() == Type::number) {
    const std::int64_t number = std::clamp(expression.integer(), -largest_count, largest_count);
    return {.form = Form::constant, .constant = {.type = Type::number, .text = std::to_string(number)}};
  }
  if (expression.type() == Type::string) {
    if (expression.view().ends_with('%'))
      return {.form = Form::constant, .constant = doc::detached_draft_of(expression)};
    return {.form = Form::path, .path = parse_path(expression.view())};
  }
  if (expression.type() != Type::map) {
    Expression first;
    for (const doc::Value operand : expression.items()) first.operands.push_back(decode_expression(operand));
    return first;
  }
  if (expression["value"]) {
    expect_keys(expression, {"value"});
    return {.form = Form::constant, .constant = doc::detached_draft_of(expression["value"])};
  }
  if (expression["if"]) {
    expect_keys(expression, {"if", "then", "else"});
    return {.form = Form::choice,
            .condition = decode_condition(expression["if"]),
            .operands = {decode_expression(expression["then"]), decode_expression(expression["else"])}};
  }
  if (!expression["lookup"]) return decode_operation(expression);
  expect_keys(expression, {"lookup", "in"});
  if (expression["in"].members().empty())
    throw expression.error("needs a map to look in", "Give it as in: {KEY: VALUE}.");
  return {.form = Form::lookup,
          .constant = doc::detached_draft_of(expression["in"]),
          .operands = {decode_expression(expression["lookup"])}};
}

doc::Draft build(const Expression& expression, const Scope& scope) {
  using Form = Expression::Form;
  if (expression.form == Form::path) return doc::draft_of(scope.get(expression.path));
  if (expression.form == Form::merge) return build_merge(expression, scope);
  if (expression.form == Form::first) {
    for (const Expression& operand : expression.operands) {
      if (doc::Draft value = build(operand, scope)) return value;
    }
    return {};
  }
  if (expression.form == Form::choice) return build(*chosen_operand(expression, scope), scope);
  doc::Draft made = expression.constant;
  if (expression.form == Form::lookup) {
    const doc::Draft* found = expression.constant.find(text_of(expression.operands[0], scope).text);
    made = found != nullptr ? *found : doc::Draft{};
  } else if (expression.form >= Form::min) {
    const auto count = calculate(expression, scope, std::nullopt);
    if (count) made = {.type = doc::Value::Type::number, .text = std::to_string(*count)};
  } else if (expression.form != Form::constant) {
    made = build_text(expression, scope);
  }
  return made;
}

Scope::Bound bind(const Expression& expression, const Scope& scope) {
  if (expression.form == Expression::Form::path) return {scope.select(expression.path), scope.home_of(expression.path)};
  doc::Draft value = build(expression, scope);
  Scope::Bound bound{.home = home_of(expression, scope)};
  if (!value) return bound;
  if (!value.origin) value.origin = scope.here().origin();
  bound.owner = value.finish();
  bound.values = bound.owner.documents;
  return bound;
}

std::optional<Path> home_of(const Expression& expression, const Scope& scope) {
  using Form = Expression::Form;
  if (expression.form == Form::path) return scope.home_of(expression.path);
  if (expression.operands.empty()) return std::nullopt;
  if (expression.form == Form::merge) return home_of(expression.operands.back(), scope);
  if (expression.form != Form::first && expression.form != Form::choice) return std::nullopt;
  const Expression* chosen = chosen_operand(expression, scope);
  std::optional<Path> home = chosen != nullptr ? home_of(*chosen, scope) : std::nullopt;
  // A list's first entry overrides a default that has no field.
  return home || expression.form == Form::choice ? home : home_of(expression.operands.front(), scope);
}

std::optional<std::int64_t> evaluate(const Expression& count, const Scope& scope,
                                     std::optional<Percentages> percentages) {
  using Form = Expression::Form;
  if (count.form == Form::path) return count_at(scope.get(count.path), percentages);
  if (count.form == Form::constant) {
    const std::string& text = count.constant.text;
    return text.ends_with('%') ? percentage_in(text, percentages) : parse_integer(text);
  }
  if (count.form >= Form::min) return calculate(count, scope, percentages);
  if (count.form == Form::choice) return evaluate(*chosen_operand(count, scope), scope, percentages);
  if (count.form != Form::first) return count_at(build(count, scope).finish().root(), percentages);
  for (const Expression& operand : count.operands) {
    if (const auto value = evaluate(operand, scope, percentages)) return value;
  }
  return std::nullopt;
}

}  // namespace gpupool::objects
