#include <fmt/core.h>
#include <simdjson.h>

#include "doc/tree.hpp"

namespace gpupool::doc {
namespace {

void add_reply_node(Tree& tree, Value::Type type, std::string_view text) {
  tree.nodes.push_back({.next = static_cast<std::uint32_t>(tree.nodes.size()) + 1,
                        .text_begin = static_cast<std::uint32_t>(tree.strings.size()),
                        .text_size = static_cast<std::uint32_t>(text.size()),
                        .type = type});
  tree.strings += text;
}

void add_element(Tree& tree, simdjson::dom::element element) {
  using Kind = simdjson::dom::element_type;
  const auto index = static_cast<std::uint32_t>(tree.nodes.size());
  switch (element.type()) {
    case Kind::OBJECT:
      add_reply_node(tree, Value::Type::map, {});
      for (const auto member : simdjson::dom::object(element)) {
        add_reply_node(tree, Value::Type::string, member.key);
        add_element(tree, member.value);
      }
      return tree.close(index);
    case Kind::ARRAY:
      add_reply_node(tree, Value::Type::list, {});
      for (const auto item : simdjson::dom::array(element)) add_element(tree, item);
      return tree.close(index);
    case Kind::STRING:
      return add_reply_node(tree, Value::Type::string, std::string_view(element));
    case Kind::BOOL:
      return add_reply_node(tree, Value::Type::boolean, bool(element) ? "true" : "false");
    case Kind::NULL_VALUE:
      return add_reply_node(tree, Value::Type::null, {});
    case Kind::INT64:
      return add_reply_node(tree, Value::Type::number, std::to_string(std::int64_t(element)));
    default:
      return add_reply_node(tree, Value::Type::number, fmt::format("{}", double(element)));
  }
}

}  // namespace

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
  add_element(*tree, root);
  return {.name = std::move(name), .tree = tree, .documents = {Value(tree.get(), 0)}};
}

}  // namespace gpupool::doc
