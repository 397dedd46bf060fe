#include <cctype>
#include <utility>

#include "base/text.hpp"
#include "doc/tree.hpp"
#include "doc/window.hpp"

// Block YAML is cut by its lines: an item of the top-level `items` starts at each dash of the first one's indentation.
// A cut in the wrong place would leave a quote or bracket open, which is an error and never a wrong reading.

namespace gpupool::doc {
namespace {

bool is_marker_line(std::string_view line, std::string_view marker) {
  return line.starts_with(marker) && trim(line.substr(marker.size(), 1)).empty();
}

bool is_blank_or_comment(std::string_view line) { return trim(line).empty() || trim(line).starts_with('#'); }

bool may_name_anchor(std::string_view line) {
  for (std::size_t at = line.find('&'); at != std::string_view::npos; at = line.find('&', at + 1)) {
    const std::string_view before = trim(line.substr(0, at));
    const bool starts_node = before.empty() || contains(":-[{,", before.substr(before.size() - 1));
    if (starts_node && at + 1 < line.size() && std::isalnum(static_cast<unsigned char>(line[at + 1])) != 0) return true;
  }
  return false;
}

class YamlParts {
 public:
  YamlParts(Window& window, const PartVisitor& visitor, std::size_t batch_bytes)
      : window_(window), visitor_(visitor), batch_bytes_(batch_bytes) {}

  void read() {
    while (!window_.line_at(0).empty()) {
      if (is_marker_line(window_.line_at(0), "---") && has_content_) finish_document();
      const std::string line(window_.line_at(0));
      if (document_.empty()) lines_before_ = window_.lines_before();
      window_.drop(line.size());
      has_content_ = has_content_ || (!is_blank_or_comment(line) && !line.starts_with('%'));
      has_anchor_ = has_anchor_ || may_name_anchor(line);
      const bool opens_items = line.starts_with("items:") && is_blank_or_comment(line.substr(6)) && !has_anchor_;
      document_ += opens_items && read_items() ? "items: []\n" : line;
      window_.check_object_size(document_.size());
    }
    finish_document();
  }

 private:
  void finish_document() {
    const Stream stream = parse_text(std::exchange(document_, {}), window_.name(), lines_before_);
    expect_whole(stream);
    for (const Value document : stream.documents) visitor_.document(document);
    has_content_ = has_anchor_ = false;
  }

  // False when no block list follows.
  bool read_items() {
    std::size_t size = 0;
    std::string_view line = window_.line_at(0);
    while (!line.empty() && is_blank_or_comment(line)) {
      window_.check_object_size(size += line.size());
      line = window_.line_at(size);
    }
    const std::string dash = std::string(std::min(line.find_first_not_of(' '), line.size()), ' ') + "-";
    if (!is_marker_line(line, dash)) return false;
    const Stream head = parse_text(document_, window_.name(), lines_before_);
    for (; line.starts_with(' ') || is_marker_line(line, dash) || (!line.empty() && is_blank_or_comment(line));
         line = window_.line_at(size)) {
      const std::size_t length = line.size();
      // An alias must be parsed together with its anchor, so from the first anchor on nothing is cut.
      const bool cuts = size >= batch_bytes_ && !has_anchor_ && is_marker_line(line, dash);
      has_anchor_ = has_anchor_ || may_name_anchor(line);
      if (cuts) hand_over(head, std::exchange(size, 0));
      window_.check_object_size(size += length);
    }
    hand_over(head, size);
    return true;
  }

  void hand_over(const Stream& head, std::size_t size) {
    const Stream batch =
        parse_text(std::string(window_.text().substr(0, size)), window_.name(), window_.lines_before());
    expect_whole(batch);
    visitor_.items(head.root(), batch.root());
    window_.drop(size);
  }

  Window& window_;
  const PartVisitor& visitor_;
  std::size_t batch_bytes_;
  std::string document_;  // without its items
  int lines_before_ = 0;
  bool has_content_ = false;
  bool has_anchor_ = false;
};

}  // namespace

void read_yaml_parts(Window& window, const PartVisitor& visitor, std::size_t batch_bytes) {
  YamlParts(window, visitor, batch_bytes).read();
}

}  // namespace gpupool::doc
