#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpupool::report {

// How text will be shown. The default suits a pipe or a file.
struct Screen {
  int width = 0;  // 0: no limit
  bool colour = false;
  bool wide = false;  // -o wide
  bool headers = true;
};

enum class Tone { plain, strong, faint, good, caution, bad };

// Made printable, and coloured where the screen takes colour.
[[nodiscard]] std::string toned(std::string_view text, Tone tone, const Screen& screen);
// Made printable and broken at blanks to fit the screen. Lines after the first start with `indent` blanks.
[[nodiscard]] std::string wrapped(std::string_view text, int indent, const Screen& screen);
// Text that Markdown shows as it is, on one line.
[[nodiscard]] std::string markdown_text(std::string_view text);

struct Column {
  std::string title;
  bool numeric = false;  // aligned right, and never shortened
};

struct Cell {
  Cell(std::string content, Tone shade = Tone::plain) : text(std::move(content)), tone(shade) {}
  Cell(const char* content) : text(content) {}
  std::string text;
  Tone tone = Tone::plain;
};

// Cells are text from anywhere; each form escapes them in its own way.
struct Table {
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;

  // Shortens the widest columns to fit the screen, unless it is wide.
  [[nodiscard]] std::string text(const Screen& screen) const;
  [[nodiscard]] std::string markdown() const;
  // A cell that a spreadsheet would run as a formula gets a leading apostrophe.
  [[nodiscard]] std::string csv() const;
};

}  // namespace gpupool::report
