#include <fmt/core.h>
#include <yaml.h>

#include <algorithm>
#include <new>
#include <unordered_map>

#include "base/text.hpp"
#include "doc/scalar.hpp"
#include "doc/tree.hpp"

namespace gpupool::doc {
namespace {

// What a node would cost with its aliases written out.
struct Expansion {
  std::size_t bytes = 0;
  std::size_t depth = 0;
};
constexpr std::size_t expansion_per_node = 32;
constexpr std::size_t most_alias_bytes = std::size_t{64} << 20;

std::string_view yaml_chars(const yaml_char_t* text) {
  return text == nullptr ? std::string_view() : reinterpret_cast<const char*>(text);
}

bool is_table_heading(std::string_view line) {
  return contains(line, "  ") && line[0] >= 'A' && line[0] <= 'Z' &&
         std::ranges::none_of(line, [](char c) { return c == ':' || (c >= 'a' && c <= 'z'); });
}

// The first line with a template action outside quotes and comments, or 0.
int template_line(std::string_view text) {
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    if (contains(line.substr(0, line.find_first_of("#\"'")), "{{")) return number;
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return 0;
}

class YamlReader {
 public:
  explicit YamlReader(Tree& tree) : tree_(tree) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_encoding(&parser_, YAML_UTF8_ENCODING);
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(tree.source.data()),
                                 tree.source.size());
  }
  YamlReader(const YamlReader&) = delete;
  YamlReader& operator=(const YamlReader&) = delete;
  ~YamlReader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  void read() {
    while (event_.type != YAML_STREAM_END_EVENT) {
      yaml_event_delete(&event_);
      if (yaml_parser_parse(&parser_, &event_) == 0) throw syntax_error();
      take_event();
    }
  }

 private:
  struct Open {
    std::uint32_t node = 0;
    std::uint32_t last_child = 0;
    std::size_t children = 0;
    Expansion expansion;
  };

  void take_event() {
    switch (event_.type) {
      case YAML_DOCUMENT_START_EVENT:
        anchors_.clear();
        tree_.document_starts.push_back(byte_at(event_.start_mark));
        return;
      case YAML_SCALAR_EVENT:
        return add_scalar();
      case YAML_ALIAS_EVENT:
        return add_alias();
      case YAML_SEQUENCE_START_EVENT:
        return open(Value::Type::list, event_.data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE,
                    event_.data.sequence_start.anchor);
      case YAML_MAPPING_START_EVENT:
        return open(Value::Type::map, event_.data.mapping_start.style == YAML_FLOW_MAPPING_STYLE,
                    event_.data.mapping_start.anchor);
      case YAML_SEQUENCE_END_EVENT:
      case YAML_MAPPING_END_EVENT:
        return close();
      default:
        return;
    }
  }

  void add_scalar() {
    using Style = TreeNode::Style;
    const auto& scalar = event_.data.scalar;
    const std::string_view text(reinterpret_cast<const char*>(scalar.value), scalar.length);
    const std::string_view tag = yaml_chars(scalar.tag);
    const bool plain = scalar.style == YAML_PLAIN_SCALAR_STYLE;
    const bool typed = tag.empty() ? plain : tag.starts_with("tag:yaml.org") && tag != YAML_STR_TAG;
    const bool block = scalar.style == YAML_LITERAL_SCALAR_STYLE || scalar.style == YAML_FOLDED_SCALAR_STYLE;
    Style style = plain ? Style::plain : block ? Style::block : Style::quoted;
    if (typed && text == "<<" && at_key()) style = Style::merge_key;
    const auto node = tree_.add(typed ? plain_type(text) : Value::Type::string, style, text, event_span());
    name_anchor(scalar.anchor, node);
    finish(node, {.bytes = expansion_per_node + text.size()});
  }

  void add_alias() {
    const std::string name(yaml_chars(event_.data.alias.anchor));
    const auto anchor = anchors_.find(name);
    if (anchor == anchors_.end()) {
      throw invalid(fmt::format("the alias *{} has no anchor before it in this document", name),
                    "Define the anchor first, or quote the value if it is text.");
    }
    const Expansion expansion = expansions_.at(anchor->second);
    if (expansion.bytes == 0) throw invalid(fmt::format("the alias *{} contains itself", name), "Write the value out.");
    alias_bytes_ += expansion.bytes;
    if (alias_bytes_ > most_alias_bytes) {
      throw bad_input(here(), fmt::format("its aliases expand past the limit of {} MiB", most_alias_bytes >> 20),
                      "Check that it is the right file, or nest fewer aliases.");
    }
    if (open_.size() + expansion.depth > most_depth) throw nested_too_deeply(here());
    const auto node = tree_.add(tree_.nodes[anchor->second].type, TreeNode::Style::alias, {}, event_span());
    tree_.nodes[node].text_begin = anchor->second;
    finish(node, expansion);
  }

  void open(Value::Type type, bool flow, const yaml_char_t* anchor) {
    if (open_.size() >= most_depth) throw nested_too_deeply(here());
    const auto node = tree_.add(type, flow ? TreeNode::Style::flow : TreeNode::Style::block, {}, event_span());
    name_anchor(anchor, node);
    open_.push_back({.node = node, .last_child = node, .expansion = {.bytes = expansion_per_node, .depth = 1}});
  }

  void close() {
    const Open done = open_.back();
    open_.pop_back();
    tree_.close(done.node);
    // Without a closing bracket, libyaml's end mark lies past the comments that follow.
    const Span end = event_span();
    tree_.spans[done.node].end = end.end > end.begin ? end.end : tree_.spans[done.last_child].end;
    finish(done.node, done.expansion);
  }

  void finish(std::uint32_t node, Expansion expansion) {
    if (const auto anchored = expansions_.find(node); anchored != expansions_.end()) anchored->second = expansion;
    if (open_.empty()) return;
    Open& parent = open_.back();
    const Value value(&tree_, node);
    if (at_key() && (value.type() == Value::Type::map || value.type() == Value::Type::list)) {
      throw invalid("a key is itself a map or a list", "Check the brackets and the indentation.");
    }
    if (tree_.nodes[parent.last_child].style == TreeNode::Style::merge_key) check_merged(value);
    parent.last_child = node;
    ++parent.children;
    parent.expansion.bytes += expansion.bytes;
    parent.expansion.depth = std::max(parent.expansion.depth, expansion.depth + 1);
  }

  void check_merged(Value merged) const {
    for (const Value map : merged.type() == Value::Type::list ? merged.items() : std::vector{merged}) {
      if (map.type() != Value::Type::map) throw invalid("'<<' merges only maps", "Give it a map, or a list of maps.");
    }
  }

  void name_anchor(const yaml_char_t* anchor, std::uint32_t node) {
    constexpr std::size_t most_anchors = 1'000'000;
    if (anchor == nullptr) return;
    if (expansions_.size() >= most_anchors) {
      throw bad_input(here(), fmt::format("has more than the limit of {} anchors", most_anchors), "Split the file.");
    }
    anchors_[std::string(yaml_chars(anchor))] = node;
    expansions_[node] = {};
  }

  [[nodiscard]] bool at_key() const {
    return !open_.empty() && tree_.nodes[open_.back().node].type == Value::Type::map && open_.back().children % 2 == 0;
  }

  // libyaml's marks count characters. They move little from one to the next, so a cursor follows them.
  std::uint32_t byte_at(const yaml_mark_t& mark) {
    const auto inside_character = [&] { return (tree_.source[byte_] & 0xc0) == 0x80; };
    for (; character_ < mark.index && byte_ < tree_.source.size(); ++character_) {
      for (++byte_; inside_character();) ++byte_;
    }
    for (; character_ > mark.index; --character_) {
      for (--byte_; inside_character();) --byte_;
    }
    return byte_;
  }

  Span event_span() { return {.begin = byte_at(event_.start_mark), .end = byte_at(event_.end_mark), .line = line()}; }
  [[nodiscard]] int line() const { return static_cast<int>(event_.start_mark.line) + 1; }
  [[nodiscard]] Location here() const { return tree_.place(line()); }

  // Says so where the text was never meant to be YAML.
  [[nodiscard]] Error invalid(std::string_view cause, std::string remedy, int at_line = 0) const {
    if (at_line == 0) at_line = line();
    const std::string_view text = trim(tree_.source);
    if (is_table_heading(text.substr(0, text.find('\n')))) {
      return bad_input(tree_.place(1), "is a table, not YAML or JSON", "Save it again with `-o yaml` or `-o json`.");
    }
    if (text.starts_with("```")) {
      return bad_input(tree_.place(1), "starts with a Markdown fence", "Remove the lines of backticks.");
    }
    if (contains(text, ":\xC2\xA0") || contains(text, "\n\xC2\xA0")) {
      remedy = "The file holds no-break spaces, as text copied from a web page does. Replace them with spaces.";
    }
    if (const int action = template_line(tree_.source); action > 0 && std::abs(action - at_line) <= 2) {
      return bad_input(tree_.place(action), "is an unrendered Helm template: it still holds {{ ... }}",
                       "Render it first: helm template CHART | gpupool plan -f -");
    }
    return bad_input(tree_.place(at_line), fmt::format("is not valid YAML: {}", cause), std::move(remedy));
  }

  Error syntax_error() {
    if (parser_.error == YAML_MEMORY_ERROR) throw std::bad_alloc();
    const std::string_view source = tree_.source;
    if (parser_.error == YAML_READER_ERROR) {
      const auto lines = std::ranges::count(source.substr(0, parser_.problem_offset), '\n');
      return bad_input(tree_.place(static_cast<int>(lines) + 1), fmt::format("is not text: {}", parser_.problem),
                       "Check that it is the right file, and save it as UTF-8.");
    }
    const std::size_t at = byte_at(parser_.problem_mark);
    const bool at_end = at >= source.size();
    const yaml_mark_t& mark = at_end && parser_.context != nullptr ? parser_.context_mark : parser_.problem_mark;
    std::string cause = fmt::format("{} {}", parser_.problem, parser_.context == nullptr ? "" : parser_.context);
    const char* remedy = "Check the indentation, quotes and brackets on this line and the one before.";
    if (at_end) remedy = "The file may be cut off: save it again, or close what this line opens.";
    if (!at_end && source[at] == '\t') remedy = "Indent with spaces: YAML does not allow tabs there.";
    return invalid(trim(cause), remedy, static_cast<int>(mark.line) + 1);
  }

  Tree& tree_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::vector<Open> open_;
  std::unordered_map<std::string, std::uint32_t> anchors_;
  std::unordered_map<std::uint32_t, Expansion> expansions_;  // of anchored nodes; zero until they are complete
  std::size_t alias_bytes_ = 0;
  std::size_t character_ = 0;
  std::uint32_t byte_ = 0;
};

}  // namespace

void read_yaml(Tree& tree) { YamlReader(tree).read(); }

}  // namespace gpupool::doc
