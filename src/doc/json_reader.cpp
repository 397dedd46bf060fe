#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "doc/tree.hpp"

namespace gpupool::doc {
namespace {

// JSON with positions. simdjson gives none, and libyaml refuses some JSON (surrogate pairs, long keys, one value after
// another). So nlohmann's parser vouches for each token, and a cursor then finds it in the text.
class JsonReader {
 public:
  explicit JsonReader(Tree& tree) : tree_(tree), source_(tree.source) {}

  void read() {
    while ((start_ = source_.find_first_not_of(" \t\r\n", at_)) != std::string_view::npos) {
      nlohmann::json::sax_parse(source_.substr(start_), this, nlohmann::json::input_format_t::json, /*strict=*/false);
    }
  }

  bool null() { return add_word(Value::Type::null); }
  bool boolean(bool /*value*/) { return add_word(Value::Type::boolean); }
  bool number_integer(std::int64_t /*value*/) { return add_word(Value::Type::number); }
  bool number_unsigned(std::uint64_t /*value*/) { return add_word(Value::Type::number); }
  bool number_float(double /*value*/, const std::string& /*text*/) { return add_word(Value::Type::number); }
  static bool binary(const nlohmann::json::binary_t& /*value*/) { return false; }
  bool key(const std::string& text) { return string(text); }
  bool start_object(std::size_t /*size*/) { return open(Value::Type::map); }
  bool start_array(std::size_t /*size*/) { return open(Value::Type::list); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool string(const std::string& text) {
    std::size_t end = find_token() + 1;
    while (source_[end] != '"') end += source_[end] == '\\' ? 2 : 1;
    tree_.add(Value::Type::string, TreeNode::Style::quoted, text, take_until(end + 1));
    return true;
  }

  bool parse_error(std::size_t position, const std::string& /*token*/, const std::exception& error) {
    const auto lines = std::ranges::count(source_.substr(0, start_ + position - 1), '\n');
    const Location where = tree_.place(static_cast<int>(lines) + 1);
    if (start_ + position > source_.size()) {
      throw bad_input(where, "is cut off: the JSON ends before it is complete", "Save the file again.");
    }
    std::string_view cause = error.what();
    if (const auto dash = cause.find(" - "); dash != std::string_view::npos) cause.remove_prefix(dash + 3);
    throw bad_input(where, fmt::format("is not valid JSON: {:.120}", cause.substr(0, cause.find("; last read"))),
                    "Check the commas, quotes and brackets on this line and the one before.");
  }

 private:
  std::size_t find_token() {
    const auto is_separator = [](unsigned char c) { return c <= ' ' || c == ',' || c == ':' || c >= 0x80; };
    for (; is_separator(source_[at_]); ++at_) line_ += source_[at_] == '\n' ? 1 : 0;
    return at_;
  }

  Span take_until(std::size_t end) {
    const Span span{.begin = static_cast<std::uint32_t>(at_), .end = static_cast<std::uint32_t>(end), .line = line_};
    at_ = end;
    return span;
  }

  bool add_word(Value::Type type) {
    const std::string_view rest = source_.substr(find_token());
    const std::size_t size =
        type == Value::Type::number ? rest.find_first_not_of("+-.0123456789eE") : (rest[0] == 'f' ? 5 : 4);
    const std::string_view word = rest.substr(0, size);
    tree_.add(type, TreeNode::Style::plain, word, take_until(at_ + word.size()));
    return true;
  }

  bool open(Value::Type type) {
    const Span bracket = take_until(find_token() + 1);
    if (open_.size() >= most_depth) throw nested_too_deeply(tree_.place(line_));
    open_.push_back(tree_.add(type, TreeNode::Style::flow, {}, bracket));
    return true;
  }

  bool close() {
    tree_.spans[open_.back()].end = take_until(find_token() + 1).end;
    tree_.close(open_.back());
    open_.pop_back();
    return true;
  }

  Tree& tree_;
  std::string_view source_;
  std::vector<std::uint32_t> open_;
  std::size_t start_ = 0;  // of the value being parsed
  std::size_t at_ = 0;
  int line_ = 1;
};

}  // namespace

void read_json(Tree& tree) {
  tree.is_json = true;
  JsonReader(tree).read();
}

}  // namespace gpupool::doc
