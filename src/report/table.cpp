#include "report/table.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/text.hpp"

namespace gpupool::report {
namespace {

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) != 0x80; }

int width_of(std::string_view text) { return static_cast<int>(std::ranges::count_if(text, starts_character)); }

std::string one_line(std::string_view text) {
  std::string line = printable(text);
  std::ranges::replace(line, '\n', ' ');
  return line;
}

std::string shortened(const std::string& text, int width) {
  if (width_of(text) <= width) return text;
  std::size_t end = 0;
  for (int kept = 0; end < text.size(); ++end) {
    if (starts_character(text[end]) && ++kept == width) break;
  }
  return text.substr(0, end) + "…";
}

std::vector<Cell> heading(const Table& table) {
  std::vector<Cell> cells;
  cells.reserve(table.columns.size());
  for (const Column& column : table.columns) cells.emplace_back(column.title, Tone::strong);
  return cells;
}

std::vector<int> column_widths(const Table& table, const Screen& screen) {
  constexpr int narrowest = 6;
  std::vector<int> widths;
  widths.reserve(table.columns.size());
  for (const Column& column : table.columns) widths.push_back(width_of(column.title));
  for (const auto& row : table.rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths.at(i) = std::max(widths[i], width_of(one_line(row[i].text)));
  }
  if (screen.width == 0 || screen.wide) return widths;
  const int gaps = 2 * (static_cast<int>(widths.size()) - 1);
  for (int excess = std::accumulate(widths.begin(), widths.end(), gaps) - screen.width; excess > 0; --excess) {
    int* widest = nullptr;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      if (!table.columns[i].numeric && widths[i] >= (widest != nullptr ? *widest : narrowest + 1)) widest = &widths[i];
    }
    if (widest == nullptr) break;
    --*widest;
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
  std::string lines = line_of(heading(*this));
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
