// Both formats are first read into the same rows of text. Amounts become numbers last, since whether "1,006" is one or
// a thousand may only show in another row.

#include "objects/prices.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>
#include <span>

#include "base/text.hpp"
#include "doc/value.hpp"

namespace gpupool::objects {
namespace {

constexpr std::size_t most_price_bytes = std::size_t{8} << 20;
constexpr const char* price_file_form =
    "Give CSV with a header such as 'instance_type,hourly_price' (or pool, or model), or YAML such as "
    "'instanceTypes: {p4d.24xlarge: 32.77}' (or pools, or models).";

struct PriceRow {
  Location where;
  Price::Key key = Price::Key::any;
  std::string name;
  std::string amount;
  std::string heading;  // of the amount, which may name its period, its currency and what it is for
  std::string per;
  std::string currency;
};

using PriceFields = std::vector<std::pair<std::string, std::string>>;

// "Instance Type", "instance_type" and "instanceType" are one heading.
std::string heading_word(std::string_view heading) {
  std::string word = lower_case(heading);
  std::erase_if(word, [](unsigned char c) { return std::isalnum(c) == 0; });
  return word;
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::optional<Price::Key> price_key_named(std::string_view heading) {
  std::string word = heading_word(heading);
  if (word.ends_with('s')) word.pop_back();
  if (is_one_of(word, {"instancetype", "instance", "machinetype", "nodetype", "vmsize", "sku"})) {
    return Price::Key::instance_type;
  }
  if (is_one_of(word, {"pool", "nodepool", "nodegroup", "agentpool"})) return Price::Key::pool;
  if (is_one_of(word, {"model", "gpumodel", "gputype", "product", "gpuproduct"})) return Price::Key::model;
  if (is_one_of(word, {"node", "nodename"})) return Price::Key::node;
  if (is_one_of(word, {"name", "key", "item", "match"})) return Price::Key::any;
  return std::nullopt;
}

bool names_price(std::string_view heading) {
  const std::string word = heading_word(heading);
  return std::ranges::any_of(std::initializer_list<std::string_view>{"price", "cost", "rate", "hour", "month"},
                             [&](std::string_view part) { return contains(word, part); }) ||
         is_one_of(word, {"usd", "eur", "gbp", "usdh", "eurh", "usdhr"});
}

PriceRow price_row(const PriceFields& fields, const Location& where) {
  PriceRow row{.where = where};
  std::optional<Price::Key> stated;
  for (const auto& [heading, value] : fields) {
    const std::string word = heading_word(heading);
    const auto key = price_key_named(heading);
    if (value.empty()) continue;
    if (key && (row.name.empty() || *key < row.key)) {
      row.key = *key;
      row.name = value;
    } else if (is_one_of(word, {"type", "kind", "by", "scope"})) {
      stated = price_key_named(value);
    } else if (is_one_of(word, {"per", "unit"})) {
      row.per = value;
    } else if (word == "currency") {
      row.currency = value;
    } else if (names_price(heading)) {
      if (!row.amount.empty()) {
        throw bad_input(where, fmt::format("both '{}' and '{}' look like the price", row.heading, heading),
                        "Keep the one that you pay.");
      }
      row.amount = value;
      row.heading = heading;
    }
  }
  if (stated && row.key == Price::Key::any) row.key = *stated;
  return row;
}

// Calls `take(cells, line, unclosed)` for each record, while it returns true.
template <class Take>
void read_records(std::string_view text, char separator, const Take& take) {
  std::vector<std::string> cells(1);
  int line = 1;
  int first_line = 1;
  bool quoted = false;
  for (std::size_t i = 0; i <= text.size(); ++i) {
    const char c = i < text.size() ? text[i] : '\n';
    const bool ends_line = c == '\n' || (c == '\r' && !text.substr(i).starts_with("\r\n"));
    line += ends_line ? 1 : 0;
    if (c == '"' && quoted && text.substr(i + 1).starts_with('"')) {
      cells.back() += text[i++];
    } else if (c == '"' && (quoted || trim(cells.back()).empty())) {
      quoted = !quoted;
    } else if (c == separator && !quoted) {
      cells.emplace_back();
    } else if (ends_line && (!quoted || i == text.size())) {
      for (std::string& cell : cells) cell = std::string(trim(cell));
      if (!take(cells, first_line, quoted)) return;
      cells.assign(1, {});
      first_line = line;
    } else {
      cells.back() += c;
    }
  }
}

struct PriceHeader {
  char separator = ',';
  int line = 0;
  std::vector<std::string> cells;
};

// The header is the first row that names something and a price; titles and notes may stand above it.
std::optional<PriceHeader> find_price_header(std::string_view text) {
  constexpr int deepest = 50;
  std::optional<PriceHeader> best;
  for (const char separator : {',', ';', '\t', '|'}) {
    read_records(text, separator, [&](const std::vector<std::string>& cells, int line, bool) {
      const bool is_header = !cells[0].starts_with('#') && std::ranges::any_of(cells, names_price) &&
                             std::ranges::any_of(cells, [](auto& cell) { return price_key_named(cell).has_value(); });
      if (is_header && (!best || line < best->line)) best = {separator, line, cells};
      return !is_header && line < deepest;
    });
  }
  return best;
}

std::vector<PriceRow> csv_price_rows(std::string_view text, const PriceHeader& header, const std::string& name) {
  std::vector<PriceRow> rows;
  read_records(text, header.separator, [&](const std::vector<std::string>& cells, int line, bool unclosed) {
    if (unclosed) throw bad_input({name, line}, "a quotation mark is never closed", "Is the file cut off?");
    if (line <= header.line || cells == header.cells || cells[0].find_first_of("#`") == 0) return true;
    PriceFields fields;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (cells[i].empty()) continue;
      const bool has_heading = i < header.cells.size() && !header.cells[i].empty();
      if (has_heading) fields.emplace_back(header.cells[i], cells[i]);
      if (!has_heading && i > 0 && !fields.empty() && parse_integer(cells[i])) {
        throw bad_input(
            {name, line}, fmt::format("'{}' stands in a column without a heading", cells[i]),
            "A price with a decimal comma needs quotation marks around it, or semicolons between the columns.");
      }
    }
    PriceRow row = price_row(fields, {name, line});
    // A lone cell with blanks in it is a note under the table.
    const bool is_note = row.amount.empty() && (row.name.empty() || (fields.size() == 1 && contains(row.name, " ")));
    if (!is_note && !is_one_of(heading_word(row.name), {"total", "sum"})) rows.push_back(std::move(row));
    return true;
  });
  return rows;
}

PriceFields price_fields_of(doc::Value map) {
  PriceFields fields;
  for (const doc::Member& member : map.members()) fields.emplace_back(member.key, trim(member.value.text()));
  return fields;
}

// A list of rows, or a map from name to price.
void add_price_entries(std::vector<PriceRow>& rows, doc::Value entries, Price::Key key) {
  const auto add = [&](const PriceFields& fields, doc::Value at) {
    PriceRow& row = rows.emplace_back(price_row(fields, at.where()));
    if (row.key == Price::Key::any) row.key = key;
  };
  if (entries.type() == doc::Value::Type::list) {
    for (const doc::Value item : entries.items()) add(price_fields_of(item), item);
    return;
  }
  for (const doc::Member& member : entries.members()) {
    const bool detailed = member.value.type() == doc::Value::Type::map;
    PriceFields fields = detailed ? price_fields_of(member.value) : PriceFields{{"price", member.value.text()}};
    fields.emplace_back("name", member.key);
    add(fields, member.value);
  }
}

void add_price_document(std::vector<PriceRow>& rows, doc::Value document) {
  if (document.type() == doc::Value::Type::list) return add_price_entries(rows, document, Price::Key::any);
  if (document.type() != doc::Value::Type::map) {
    throw bad_input(document.where(), "no row names both a node type and a price", price_file_form);
  }
  const std::size_t first = rows.size();
  std::string currency;
  for (const auto& [key, value] : document.members()) {
    const std::string word = heading_word(key);
    const bool nested = value.type() == doc::Value::Type::map || value.type() == doc::Value::Type::list || !value;
    if (word == "version") {
      if (value.text() != "1") throw value.error("is not a version that this gpupool reads", "Upgrade gpupool.");
    } else if (word == "currency") {
      currency = trim(value.text());
    } else if (!nested) {
      rows.push_back({.where = value.where(), .name = std::string(key), .amount = value.text()});
    } else if (word == "prices" || price_key_named(key)) {
      add_price_entries(rows, value, price_key_named(key).value_or(Price::Key::any));
    } else {
      const std::string hint = suggestion(key, {"instanceTypes", "pools", "models", "nodes", "prices"});
      throw value.error("is not part of a price file", hint.empty() ? price_file_form : hint);
    }
  }
  for (PriceRow& row : std::span(rows).subspan(first)) {
    if (row.currency.empty()) row.currency = currency;
  }
}

Amount amount_in(const PriceRow& row) {
  if (row.name.empty())
    throw bad_input(row.where, "this price is for no instance type, pool or model", price_file_form);
  if (row.amount.empty())
    throw bad_input(row.where, fmt::format("'{}' has no price", row.name), "Add it, or remove the row.");
  if (const auto amount = parse_amount(row.amount)) return *amount;
  throw bad_input(row.where, fmt::format("'{}' is not a price", row.amount),
                  "Give a number of zero or more, such as 32.77.");
}

// Zero when no amount settles it.
char file_decimal_mark(const std::vector<PriceRow>& rows) {
  for (const PriceRow& row : rows) {
    if (const char mark = decimal_mark_of(amount_in(row).digits)) return mark;
  }
  return 0;
}

double hours_in(const PriceRow& row, const Amount& amount) {
  const std::string words = lower_case(row.heading + " " + row.per + " " + amount.period);
  if (contains(words, "month") || amount.period == "mo") return 730;
  if (contains(words, "year") || contains(words, "annual") || amount.period == "yr") return 8760;
  if (contains(words, "week")) return 168;
  if (contains(words, "day") || contains(words, "daily")) return 24;
  if (contains(words, "minute")) return 1.0 / 60;
  if (contains(words, "second")) return 1.0 / 3600;
  if (is_one_of(amount.period, {"", "h", "hr", "hour"})) return 1;
  throw bad_input(row.where, fmt::format("'{}' is not a price for an hour, a day, a month or a year", row.amount),
                  "Give the hourly price as a plain number.");
}

double value_in(const PriceRow& row, const Amount& amount, char file_mark, char separator) {
  char mark = decimal_mark_of(amount.digits);
  if (mark == 0) mark = file_mark;
  if (mark == 0 && contains(amount.digits, ",") && separator != ';') {
    throw bad_input(row.where, fmt::format("in '{}' the comma could mark decimals or thousands", row.amount),
                    "Write it with a decimal point and no grouping.");
  }
  if (mark == 0) mark = contains(amount.digits, ",") ? ',' : '.';
  if (const auto value = amount_value(amount.digits, mark)) return *value * amount.scale;
  throw bad_input(row.where, fmt::format("'{}' is not a price", row.amount), "Give a plain number, such as 32.77.");
}

std::string currency_in(const PriceRow& row, const Amount& amount) {
  const std::pair<const char*, const char*> signs[] = {{"USD", "$"}, {"EUR", "€"}, {"GBP", "£"}, {"INR", "₹"}};
  std::string written = row.currency.empty() ? amount.currency : row.currency;
  for (const auto& [code, sign] : signs) {
    const bool in_heading = contains(lower_case(row.heading), lower_case(code));
    if (written.empty() ? in_heading : lower_case(written) == lower_case(code)) return code;
    // Many currencies use the dollar sign, so it stays as it is.
    if (written == sign || (written.empty() && contains(row.heading, sign))) return *sign == '$' ? sign : code;
  }
  return written;
}

void settle_currency(PriceList& list, const std::string& currency, const Location& where) {
  if (currency.empty() || (currency == "$" && list.currency.ends_with('D'))) return;
  if (!list.currency.empty() && list.currency != currency && !(list.currency == "$" && currency.ends_with('D'))) {
    throw bad_input(where, fmt::format("this price is in {}, and an earlier one in {}", currency, list.currency),
                    "Convert them to one currency.");
  }
  list.currency = currency;
}

PriceList price_list_from(const std::vector<PriceRow>& rows, char separator) {
  PriceList list;
  const char file_mark = file_decimal_mark(rows);
  std::map<std::pair<Price::Key, std::string>, double> seen;
  for (const PriceRow& row : rows) {
    const Amount amount = amount_in(row);
    Price price{row.key, row.name, value_in(row, amount, file_mark, separator) / hours_in(row, amount)};
    const std::string words = lower_case(row.heading + " " + row.per);
    if (contains(words, "node") || contains(words, "instance")) {
      price.per_card = false;
    } else if (contains(words, "gpu") || contains(words, "card")) {
      price.per_card = true;
    }
    settle_currency(list, currency_in(row, amount), row.where);
    if (seen.try_emplace({row.key, lower_case(row.name)}, price.hourly).first->second != price.hourly) {
      throw bad_input(row.where, fmt::format("'{}' has another price further up", row.name),
                      "Keep the one that you pay.");
    }
    list.prices.push_back(std::move(price));
  }
  return list;
}

}  // namespace

PriceList parse_prices(std::string bytes, const std::string& name) {
  std::string text = doc::decode_text(std::move(bytes), name);
  if (text.size() > most_price_bytes) throw bad_input({name}, "a price file may hold 8 MiB", "Keep the GPU rows only.");
  if (text.starts_with("PK\x03\x04")) throw bad_input({name}, "this is a workbook", "Save the sheet as CSV.");
  const auto header = trim(text).find_first_of("[{") == 0 ? std::nullopt : find_price_header(text);
  std::vector<PriceRow> rows;
  if (header) {
    rows = csv_price_rows(text, *header, name);
  } else if (const std::string lower = lower_case(name); lower.ends_with(".csv") || lower.ends_with(".tsv")) {
    throw bad_input({name}, "no row names both a node type and a price", price_file_form);
  } else {
    const doc::Stream stream = doc::parse(std::move(text), name);
    for (const doc::Value document : stream.documents) add_price_document(rows, document);
  }
  if (rows.empty()) throw bad_input({name}, "it holds no prices", price_file_form);
  return price_list_from(rows, header ? header->separator : ',');
}

}  // namespace gpupool::objects
