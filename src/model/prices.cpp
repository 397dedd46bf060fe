#include "model/prices.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdlib>

#include "base/text.hpp"
#include "model/names.hpp"

namespace gpupool {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

std::string model_spelling(std::string_view model) {
  std::string plain = lower_case(trim(model));
  std::ranges::replace_if(
      plain, [](char c) { return c == ' ' || c == '_'; }, '-');
  return plain.starts_with("nvidia-") ? plain.substr(7) : plain;
}

std::string_view label_on(const PricedNode& node, std::string_view key) {
  return node.labels == nullptr ? "" : value_of(*node.labels, key);
}

bool price_names(const Price& price, Price::Key key, const PricedNode& node) {
  if (price.key != key && price.key != Price::Key::any) return false;
  if (key == Price::Key::model) return !node.model.empty() && model_spelling(price.name) == model_spelling(node.model);
  const std::string_view name = key == Price::Key::node    ? node.name
                                : key == Price::Key::label ? label_on(node, price.label)
                                : key == Price::Key::pool  ? node.pool
                                                           : node.instance_type;
  return name.size() == price.name.size() && !name.empty() && lower_case(price.name) == lower_case(name);
}

bool is_spot_node(const PricedNode& node) {
  return std::ranges::any_of(names::capacity_type_labels,
                             [&](std::string_view key) { return lower_case(label_on(node, key)) == "spot"; });
}

bool price_holds_for(const Price& price, const PricedNode& node) {
  const std::string_view region = label_on(node, names::region);
  return (price.region.empty() || region.empty() || lower_case(price.region) == lower_case(region)) &&
         (!price.spot || *price.spot == is_spot_node(node));
}

Error two_prices(const Price& first, const Price& second, const PricedNode& node) {
  if (first.region == second.region || first.region.empty() || second.region.empty()) {
    return bad_input(second.where,
                     fmt::format("node {} has this price, and another at {}", node.name, to_string(first.where)),
                     "Keep the one that you pay.");
  }
  return bad_input(second.where,
                   fmt::format("'{}' has one price in {} and another in {}, and no label gives the region of node {}",
                               second.name, first.region, second.region, node.name),
                   "Keep the rows of your region.");
}

const Price* price_by(const PriceList& list, Price::Key key, const PricedNode& node, bool on_top) {
  const Price* found = nullptr;
  for (const Price& price : list.prices) {
    if (price.on_top != on_top || !price_names(price, key, node) || !price_holds_for(price, node)) continue;
    if (found == nullptr) found = &price;
    if (price.key == found->key && price.hourly != found->hourly) throw two_prices(*found, price, node);
  }
  return found;
}

// Where the sum ends and the words about its period begin, and where those go on.
std::pair<std::size_t, std::size_t> period_mark(const std::string& lower) {
  std::pair<std::size_t, std::size_t> first{lower.size(), lower.size()};
  for (const std::string_view mark : {"/", " per ", " an ", " a "}) {
    if (const auto at = lower.find(mark); at < first.first) first = {at, at + mark.size()};
  }
  const auto last_word = lower.rfind(' ');
  if (last_word < first.first && lower.ends_with("ly")) first = {last_word, last_word};
  return first;
}

std::string with_plain_blanks(std::string_view text) {
  std::string plain(text);
  // No-break, narrow and thin spaces, and the apostrophes that Swiss spreadsheets group with.
  for (const std::string_view blank : {"\u00a0", "\u202f", "\u2009", "\u2019", "'"}) {
    for (auto at = plain.find(blank); at != std::string::npos; at = plain.find(blank, at)) {
      plain.replace(at, blank.size(), " ");
    }
  }
  return plain;
}

bool is_currency(std::string_view text) {
  constexpr std::size_t longest = 5;
  const auto fits = [](unsigned char c) { return std::isalpha(c) != 0 || c == '$' || c >= 0x80; };
  const auto letters = std::ranges::count_if(text, [](unsigned char c) { return std::isalpha(c) != 0; });
  // "3k" is no price in a currency called k.
  return text.size() <= longest && std::ranges::all_of(text, fits) && (letters != 1 || text.size() > 1);
}

bool is_grouped(const std::vector<std::string>& groups) {
  return groups.size() < 2 || (!groups[0].empty() && groups[0].size() <= 3 && groups[0][0] != '0' &&
                               std::all_of(groups.begin() + 1, groups.end(), [](auto& g) { return g.size() == 3; }));
}

}  // namespace

std::optional<double> hourly_price(const PriceList& list, const PricedNode& node) {
  using Key = Price::Key;
  for (const Key key : {Key::node, Key::label, Key::pool, Key::instance_type, Key::model}) {
    const Price* price = price_by(list, key, node, false);
    if (price == nullptr) continue;
    const Price* cards = price_by(list, Key::label, node, true);
    return price->hourly * (price->per_card.value_or(key == Key::model) ? node.cards : 1) +
           (cards != nullptr ? cards->hourly * node.cards : 0);
  }
  return std::nullopt;
}

std::optional<double> annotated_price(const Labels& annotations) {
  const auto amount = parse_amount(value_of(annotations, names::hourly_price));
  if (!amount || !(amount->period.empty() || amount->period.starts_with('h'))) return std::nullopt;
  const char mark = decimal_mark_of(amount->digits) == ',' ? ',' : '.';
  const auto value = mark == ',' || !contains(amount->digits, ",") ? amount_value(amount->digits, mark) : std::nullopt;
  return value ? std::optional(*value * amount->scale) : std::nullopt;
}

std::optional<Amount> parse_amount(std::string_view text) {
  const std::string plain = with_plain_blanks(text);
  const std::string_view whole = plain;
  const auto [money_end, period_start] = period_mark(lower_case(whole));
  const std::string_view money = whole.substr(0, money_end);
  auto first = money.find_first_of(decimal_digits);
  if (first == std::string_view::npos) return std::nullopt;
  if (first > 0 && (money[first - 1] == '.' || money[first - 1] == ',')) --first;
  const auto last = money.find_last_of(decimal_digits);
  const std::string_view before = trim(money.substr(0, first));
  const std::string_view after = trim(money.substr(last + 1));
  if (!is_currency(before) || !is_currency(after)) return std::nullopt;
  const std::vector<std::string> groups = split(money.substr(first, last + 1 - first), ' ');
  const auto is_thousands = [](const std::string& group) {
    return std::min(group.find_first_of(".,"), group.size()) == 3;
  };
  if (!std::all_of(groups.begin() + 1, groups.end(), is_thousands)) return std::nullopt;
  Amount amount{.digits = join(groups, ""),
                .currency = std::string(after.empty() ? before : after),
                .period = lower_case(trim(whole.substr(period_start)))};
  // A spreadsheet's scientific format: "1,09832E+03".
  if (const auto e = amount.digits.find_first_of("eE"); e != std::string::npos) {
    const std::string_view power = std::string_view(amount.digits).substr(e + 1);
    const auto exponent = parse_integer(power.substr(power.starts_with('+') ? 1 : 0));
    if (!exponent || *exponent < -6 || *exponent > 6) return std::nullopt;
    amount.scale = std::pow(10.0, static_cast<double>(*exponent));
    amount.digits.resize(e);
    // A mantissa is never grouped, so its mark is the decimal one.
    if (amount.digits.find_first_of(".,") != std::string::npos) amount.digits += "000";
  }
  if (amount.digits.find_first_not_of("0123456789.,") != std::string::npos) return std::nullopt;
  return amount;
}

char decimal_mark_of(std::string_view digits) {
  const bool as_point = amount_value(digits, '.').has_value();
  const bool as_comma = amount_value(digits, ',').has_value();
  return as_point == as_comma ? '\0' : as_point ? '.' : ',';
}

std::optional<double> amount_value(std::string_view digits, char decimal_mark) {
  const auto mark = std::min(digits.find(decimal_mark), digits.size());
  const std::string_view fraction = digits.substr(std::min(mark + 1, digits.size()));
  const std::vector<std::string> groups = split(digits.substr(0, mark), decimal_mark == '.' ? ',' : '.');
  if (!is_grouped(groups) || fraction.find_first_not_of(decimal_digits) != std::string_view::npos) return std::nullopt;
  const auto value = parse_number("0" + join(groups, "") + "." + std::string(fraction) + "0");
  constexpr double beyond_any_price = 1e12;
  return value > beyond_any_price ? std::nullopt : value;
}

}  // namespace gpupool
