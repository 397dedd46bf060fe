#include "doc/quick_json.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cstring>

namespace gpupool::doc {
namespace {

// A gigabyte of pods passes through here, so the buffers grow in large steps and are trimmed at the end.
class TreeFiller {
 public:
  explicit TreeFiller(Tree& tree) : tree_(tree) {}

  void fill(simdjson::dom::element root) {
    add_element(root);
    tree_.nodes.resize(nodes_);
    tree_.strings.resize(bytes_);
  }

 private:
  void add(Value::Type type, std::string_view text) {
    if (nodes_ == tree_.nodes.size()) tree_.nodes.resize(nodes_ + nodes_ / 8 + 64);
    if (bytes_ + text.size() > tree_.strings.size()) tree_.strings.resize(bytes_ + bytes_ / 8 + text.size() + 256);
    tree_.nodes[nodes_] = {nodes_ + 1, bytes_, static_cast<std::uint32_t>(text.size()), type};
    std::memcpy(&tree_.strings[bytes_], text.data(), text.size());
    ++nodes_;
    bytes_ += static_cast<std::uint32_t>(text.size());
  }

  template <class Number>
  void add_number(Number number) {
    std::array<char, 32> digits{};
    add(Value::Type::number, {digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr});
  }

  void add_element(simdjson::dom::element element) {
    using Kind = simdjson::dom::element_type;
    const std::uint32_t index = nodes_;
    switch (element.type()) {
      case Kind::STRING:
        return add(Value::Type::string, element.get_string().value_unsafe());
      case Kind::OBJECT:
        add(Value::Type::map, "");
        for (const auto member : simdjson::dom::object(element)) {
          add(Value::Type::string, member.key);
          add_element(member.value);
        }
        break;
      case Kind::ARRAY:
        add(Value::Type::list, "");
        for (const auto item : simdjson::dom::array(element)) add_element(item);
        break;
      case Kind::BOOL:
        return add(Value::Type::boolean, bool(element) ? "true" : "false");
      case Kind::NULL_VALUE:
        return add(Value::Type::null, "");
      case Kind::INT64:
        return add_number(std::int64_t(element));
      default:
        return add_number(double(element));
    }
    tree_.nodes[index].next = nodes_;
  }

  Tree& tree_;
  std::uint32_t nodes_ = 0;
  std::uint32_t bytes_ = 0;
};

}  // namespace

void fill_tree(Tree& tree, simdjson::dom::element root) { TreeFiller(tree).fill(root); }

Stream parse_reply(std::string_view json, std::string name) {
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  if (const auto error = parser.parse(json.empty() ? "" : json.data(), json.size()).get(root)) {
    if (error == simdjson::MEMALLOC) throw std::bad_alloc();
    throw bad_input({name}, fmt::format("is not valid JSON: {}", simdjson::error_message(error)),
                    "Check where it comes from, and that it is whole.");
  }
  const auto tree = std::make_shared<Tree>();
  tree->name = name;
  fill_tree(*tree, root);
  return {.name = std::move(name), .tree = tree, .documents = {Value(tree.get(), 0)}};
}

}  // namespace gpupool::doc
