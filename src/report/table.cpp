#include "report/table.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "base/text.hpp"
#include "base/utf8.hpp"

namespace gpupool::report {
namespace {

// Terminal columns: none for a combining mark, two for East Asian scripts and emoji.
int columns_of(char32_t code) {
  using Range = std::pair<char32_t, char32_t>;
  constexpr std::array<Range, 3> unseen{{{0x300, 0x36f}, {0x200b, 0x200f}, {0xfe00, 0xfe0f}}};
  constexpr std::array<Range, 8> doubled{{{0x1100, 0x115f},
                                          {0x2e80, 0xa4cf},
                                          {0xac00, 0xd7a3},
                                          {0xf900, 0xfaff},
                                          {0xff00, 0xff60},
                                          {0xffe0, 0xffe6},
                                          {0x1f300, 0x1faff},
                                          {0x20000, 0x3fffd}}};
  if (code < unseen[0].first) return 1;
  const auto holds = [&](const Range& range) { return code >= range.first && code <= range.second; };
  return std::ranges::any_of(unseen, holds) ? 0 : std::ranges::any_of(doubled, holds) ? 2 : 1;
}

struct Extent {
  std::size_t bytes = 0;
  int width = 0;
};

// The longest start of `text` that is at most `width` columns wide.
Extent start_within(std::string_view text, int width) {
  Extent start;
  while (start.bytes < text.size()) {
    const Character next = first_character(text.substr(start.bytes)).value_or(Character{'?', 1});
    if (columns_of(next.code) > width - start.width) break;
    start = {start.bytes + next.bytes, start.width + columns_of(next.code)};
  }
  return start;
}

int width_of(std::string_view text) { return start_within(text, std::numeric_limits<int>::max()).width; }

std::string one_line(std::string_view text) {
  std::string line = printable(text);
  std::ranges::replace(line, '\n', ' ');
  return line;
}

// Names differ at their ends (gpu-node-07), so a name loses its middle; a phrase or a title loses its end.
std::string shortened(const std::string& text, int width) {
  const int whole = width_of(text);
  if (whole <= width) return text;
  const bool is_name = !contains(text, " ") && text.find_first_of("-/.") != std::string::npos;
  const int tail = is_name ? width / 2 : 0;
  std::string end = text.substr(start_within(text, whole - tail).bytes);
  if (width_of(end) > tail) end.clear();
  return text.substr(0, start_within(text, width - 1 - width_of(end)).bytes) + "…" + end;
}

std::vector<Cell> heading(const Table& table) {
  std::vector<Cell> cells;
  cells.reserve(table.columns.size());
  for (const Column& column : table.columns) cells.emplace_back(column.title, Tone::strong);
  return cells;
}

std::vector<int> column_widths(const Table& table, const Screen& screen) {
  std::vector<int> contents(table.columns.size());
  for (const auto& row : table.rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      contents.at(i) = std::max(contents[i], width_of(one_line(row[i].text)));
  }
  std::vector<int> widths = contents;
  for (std::size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], width_of(table.columns[i].title));
  if (screen.width == 0 || screen.wide) return widths;

  const int gaps = 2 * (static_cast<int>(widths.size()) - 1);
  int excess = std::accumulate(widths.begin(), widths.end(), gaps) - screen.width;
  // Long text gives way first, then the titles over numbers, then short text. A number never does.
  constexpr int untouched = std::numeric_limits<int>::max();
  for (const auto& [least_text, least_title] : {std::pair(16, untouched), {8, 6}, {3, 3}}) {
    for (; excess > 0; --excess) {
      int* widest = nullptr;
      for (std::size_t i = 0; i < widths.size(); ++i) {
        const int least = table.columns[i].numeric ? std::max(contents[i], least_title) : least_text;
        if (widths[i] > least && (widest == nullptr || widths[i] >= *widest)) widest = &widths[i];
      }
      if (widest == nullptr) break;
      --*widest;
    }
  }
  return widths;
}

std::string csv_field(std::string_view text) {
  std::string field = one_line(text);
  const std::string_view start = trim(field);
  const bool negative_number = start.starts_with('-') && start.find_first_not_of("0123456789.", 1) == std::string::npos;
  if (start.find_first_of("=+-@") == 0 && !negative_number) field.insert(0, "'");
  if (field.find_first_of("\",;") == std::string::npos) return field;
  return '"' + join(split(field, '"'), "\"\"") + '"';
}

std::string joined_cells(const std::vector<Cell>& row, std::string (*escape)(std::string_view), std::string_view gap) {
  std::vector<std::string> cells;
  cells.reserve(row.size());
  for (const Cell& cell : row) cells.push_back(escape(cell.text));
  return join(cells, gap);
}

}  // namespace

std::string toned(std::string_view text, Tone tone, const Screen& screen) {
  constexpr std::array codes{"", "1", "2", "32", "33", "31"};
  if (!screen.colour || tone == Tone::plain || text.empty()) return printable(text);
  return std::string("\x1b[") + codes.at(static_cast<std::size_t>(tone)) + "m" + printable(text) + "\x1b[0m";
}

std::string wrapped(std::string_view text, int indent, const Screen& screen) {
  const std::string line_break = "\n" + std::string(static_cast<std::size_t>(indent), ' ');
  std::vector<std::string> paragraphs;
  for (const std::string& paragraph : split(printable(text), '\n')) {
    std::string& lines = paragraphs.emplace_back();
    int column = indent;
    bool first = true;
    for (const std::string& word : split(paragraph, ' ')) {
      const bool overflows = screen.width > 0 && column + 1 + width_of(word) > screen.width;
      if (!first) {
        lines += overflows ? line_break : " ";
        column = overflows ? indent : column + 1;
      }
      lines += word;
      column += width_of(word);
      first = false;
    }
  }
  return join(paragraphs, line_break);
}

std::string markdown_text(std::string_view text) {
  std::string escaped;
  for (const char c : one_line(text)) {
    if (c == '<' || c == '>' || c == '&') {
      escaped += c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;";
      continue;
    }
    if (contains("\\`*_[]|~", {&c, 1})) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string Table::text(const Screen& screen) const {
  const std::vector<int> widths = column_widths(*this, screen);
  const auto line_of = [&](const std::vector<Cell>& row) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = shortened(one_line(row[i].text), widths[i]);
      const std::string padding(static_cast<std::size_t>(widths[i] - width_of(cell)), ' ');
      const std::string shown = toned(cell, row[i].tone, screen);
      line += (columns[i].numeric ? padding + shown : shown + padding) + "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    return line + "\n";
  };
  std::string lines = screen.headers ? line_of(heading(*this)) : "";
  for (const auto& row : rows) lines += line_of(row);
  return lines;
}

std::string Table::markdown() const {
  std::string lines = "| " + joined_cells(heading(*this), markdown_text, " | ") + " |\n|";
  for (const Column& column : columns) lines += column.numeric ? " ---: |" : " --- |";
  lines += "\n";
  for (const auto& row : rows) lines += "| " + joined_cells(row, markdown_text, " | ") + " |\n";
  return lines;
}

std::string Table::csv() const {
  std::string lines = joined_cells(heading(*this), csv_field, ",") + "\n";
  for (const auto& row : rows) lines += joined_cells(row, csv_field, ",") + "\n";
  return lines;
}

}  // namespace gpupool::report
