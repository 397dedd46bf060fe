#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "doc/quick_json.hpp"
#include "doc/window.hpp"

// Finding where items end by counting brackets takes longer than simdjson needs to parse them. So the end of a batch is
// guessed from how the first two items were joined, and simdjson is the proof: text that starts at an item and parses
// as a list ends at an item. Only when it does not are the brackets counted.

namespace gpupool::doc {
namespace {

static_assert(Window::padding >= simdjson::SIMDJSON_PADDING);

bool is_json_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

class JsonParts {
 public:
  JsonParts(Window& window, const PartVisitor& visitor, std::size_t batch_bytes)
      : window_(window), visitor_(visitor), batch_bytes_(batch_bytes) {
    tree_.name = window.name();
  }

  void read() {
    for (bool in_logs = false; window_.fill(1);) {
      const char next = window_.text()[0];
      if (!in_logs && (next == '{' || next == '[')) {
        read_document();
      } else if (!in_logs && is_json_space(next)) {
        window_.drop(std::min(window_.text().find_first_not_of(" \t\r\n", 1), window_.text().size()));
      } else if (window_.fill(3) && window_.text().starts_with("\xEF\xBB\xBF")) {
        window_.drop(3);
      } else {
        in_logs = skip_line(in_logs);
      }
    }
  }

 private:
  // Returns whether the next line is part of a container's log.
  bool skip_line(bool in_logs) {
    const std::string_view line = window_.line_at(0);
    if (!in_logs && !line.starts_with("==== START logs") && trim(line) != "---") throw invalid(0);
    const bool more = (in_logs || line[0] == '=') && !contains(line, "==== END logs");
    window_.drop(line.size());
    return more;
  }

  [[nodiscard]] Error invalid(std::size_t at) const {
    return bad_input(window_.place(at), fmt::format("is not valid JSON: unexpected '{}'", window_.text().substr(at, 1)),
                     "Check the commas, quotes and brackets on this line and the one before.");
  }

  char byte_at(std::size_t at) {
    if (at < window_.text().size()) return window_.text()[at];
    window_.check_object_size(at);
    if (window_.fill(at + 1)) return window_.text()[at];
    throw bad_input(window_.place(at), "is cut off: the JSON ends before it is complete", "Save the file again.");
  }

  std::size_t skip_space(std::size_t at) {
    while (is_json_space(byte_at(at))) ++at;
    return at;
  }

  // Just past the value that starts at `at`. Only brackets and quotes are looked at; a parser checks the rest.
  std::size_t value_end(std::size_t at) {
    std::size_t depth = 0;
    for (;; ++at) {
      const char c = byte_at(at);
      if (c == '"') {
        for (++at; byte_at(at) != '"';) at += byte_at(at) == '\\' ? 2 : 1;
        if (depth == 0) return at + 1;
      } else if (c == '{' || c == '[') {
        if (++depth > most_depth) throw nested_too_deeply(window_.place(at));
      } else if (depth == 0 && (c == ',' || c == '}' || c == ']')) {
        return at;
      } else if ((c == '}' || c == ']') && --depth == 0) {
        return at + 1;
      }
    }
  }

  void read_document() {
    if (byte_at(0) == '[') {
      read_items({});
      return visitor_.document(parse_text("[]", window_.name(), window_.lines_before()).root());
    }
    const int lines_before = window_.lines_before();
    std::string document;  // without its items
    std::size_t at = 0;
    do {
      const std::size_t key = skip_space(at + 1);
      if (byte_at(at = key) == '}') break;
      const std::size_t colon = skip_space(value_end(key));
      if (byte_at(colon) != ':') throw invalid(colon);
      at = skip_space(colon + 1);
      if (byte_at(at) == '[' && window_.text().substr(key).starts_with("\"items\"")) {
        document.append(window_.text().substr(0, at)) += "[]";
        window_.check_object_size(document.size());
        window_.drop(std::exchange(at, 0));
        read_items(parse_text(document + "}", window_.name(), lines_before).root());
      } else {
        at = value_end(at);
      }
    } while (byte_at(at = skip_space(at)) == ',');
    document += window_.text().substr(0, at + 1);
    window_.drop(at + 1);
    if (quickly_parsed(document.data(), document.size(), /*padded=*/false) && accepted([&] {
          visitor_.document({&tree_, 0});
        })) {
      return;
    }
    visitor_.document(parse_text(std::move(document), window_.name(), lines_before).root());
  }

  // The window starts at the opening bracket, and later at the comma before the next batch. Leaves it past the list.
  void read_items(Value head) {
    joint_.clear();
    if (const std::size_t first = skip_space(1); byte_at(first) == ']') return window_.drop(first + 1);
    for (bool more = true; more;) {
      std::size_t end = guessed_end();
      bool parsed = end != 0 && quickly_parsed_batch(end);
      if (!parsed) parsed = quickly_parsed_batch(end = counted_end());
      if (!parsed || !accepted([&] { visitor_.items(head, {&tree_, 0}); })) {
        const std::string text = fmt::format("[{}]", window_.text().substr(1, end - 1));
        visitor_.items(head, parse_text(text, window_.name(), window_.lines_before()).root());
      }
      more = byte_at(end) == ',';
      window_.drop(more ? end : end + 1);
    }
  }

  // The comma in the last joint of the batch, or zero.
  std::size_t guessed_end() {
    if (joint_.empty()) return 0;
    window_.fill(batch_bytes_);
    const std::size_t joint = window_.text().rfind(joint_, batch_bytes_);
    return joint == std::string_view::npos ? 0 : joint + joint_.find(',');
  }

  // The comma or closing bracket after a batch. Learns the joint on the way: from a closing brace to the next key.
  std::size_t counted_end() {
    for (std::size_t at = 0;;) {
      const std::size_t item = skip_space(at + 1);
      const std::size_t end = value_end(item);
      at = skip_space(end);
      if (end == item || (byte_at(at) != ',' && byte_at(at) != ']')) throw invalid(at);
      if (byte_at(at) == ']') return at;
      if (at < batch_bytes_) continue;
      if (const std::size_t next = skip_space(at + 1); byte_at(next) == '{' && byte_at(end - 1) == '}') {
        const std::size_t key_end = value_end(skip_space(next + 1));
        joint_ = window_.text().substr(end - 1, key_end - end + 1);
      }
      return at;
    }
  }

  bool quickly_parsed_batch(std::size_t end) {
    char* const text = window_.data();
    const char first = std::exchange(text[0], '[');
    const char last = std::exchange(text[end], ']');
    const bool parsed = quickly_parsed(text, end + 1, /*padded=*/true);
    text[0] = first;
    text[end] = last;
    return parsed;
  }

  bool quickly_parsed(const char* text, std::size_t size, bool padded) {
    constexpr std::size_t most_bytes = std::size_t{8} << 20;  // simdjson sets aside fourteen times as much
    simdjson::dom::element root;
    if (size > most_bytes || parser_.parse(text, size, !padded).get(root) != simdjson::SUCCESS) return false;
    fill_tree(tree_, root);
    return true;
  }

  // Bad input without a line is dropped here, and comes again from the parser that keeps positions.
  template <class Visit>
  static bool accepted(const Visit& visit) {
    try {
      visit();
      return true;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::bad_input) throw;
      return false;
    }
  }

  Window& window_;
  const PartVisitor& visitor_;
  std::size_t batch_bytes_;
  simdjson::dom::parser parser_;
  Tree tree_;
  std::string joint_;
};

}  // namespace

void read_json_parts(Window& window, const PartVisitor& visitor, std::size_t batch_bytes) {
  JsonParts(window, visitor, batch_bytes).read();
}

}  // namespace gpupool::doc
