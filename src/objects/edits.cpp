#include "objects/edits.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.hpp"

namespace gpupool::objects {
namespace {

bool is_key_of_demand(std::string_view key) {
  constexpr std::array words{"replica", "parallelism", "resource", "gpu", "size", "nodes", "affinity", "toleration"};
  return std::ranges::any_of(words, [name = lower_case(key)](const char* word) { return contains(name, word); });
}

doc::Value member_of(doc::Value map, std::string_view key) {
  return map.type() == doc::Value::Type::map ? map[key] : doc::Value();
}

// By its name where it has one, so that one more container does not make edits of those after it.
doc::Value same_item_in(doc::Value list, doc::Value item, std::size_t position) {
  const std::vector<doc::Value> items =
      list.type() == doc::Value::Type::list ? list.items() : std::vector<doc::Value>{};
  const auto name_of = [](doc::Value value) {
    const doc::Value name = member_of(value, "name");
    return name.type() == doc::Value::Type::string ? name.view() : "";
  };
  if (name_of(item).empty()) return position < items.size() ? items[position] : doc::Value();
  const auto found = std::ranges::find(items, name_of(item), name_of);
  return found == items.end() ? doc::Value() : *found;
}

// What was taken out has no line left, so it counts as an edit of what held it.
void add_removals(doc::Value now, doc::Value before, bool is_demand, std::vector<Edited::Line>& lines) {
  if (now.type() != before.type()) return;
  if (now.type() == doc::Value::Type::list && now.items().size() < before.items().size())
    lines.push_back({now.where(), is_demand});
  if (now.type() != doc::Value::Type::map) return;
  for (const doc::Member& member : before.members()) {
    if (member.value && !now[member.key]) lines.push_back({now.where(), is_demand || is_key_of_demand(member.key)});
  }
}

void add_edited_lines(doc::Value now, doc::Value before, bool is_demand, std::vector<Edited::Line>& lines) {
  add_removals(now, before, is_demand, lines);
  if (now.type() == doc::Value::Type::map) {
    for (const doc::Member& member : now.members())
      add_edited_lines(member.value, member_of(before, member.key), is_demand || is_key_of_demand(member.key), lines);
  } else if (now.type() == doc::Value::Type::list) {
    const std::vector<doc::Value> items = now.items();
    for (std::size_t i = 0; i < items.size(); ++i)
      add_edited_lines(items[i], same_item_in(before, items[i], i), is_demand, lines);
  } else if (now.type() != before.type() || now.view() != before.view()) {
    lines.push_back({now.where(), is_demand});
  }
}

Edited edited_part(doc::Value now, doc::Value before, bool has_base) {
  Edited edited{.start = now.where(), .is_new = has_base && !before};
  if (has_base) add_edited_lines(now, before, false, edited.lines);
  return edited;
}

}  // namespace

Edits edits_of(const Workloads& change, const Workloads* base) {
  std::map<ObjectRef, doc::Value> before;
  if (base != nullptr) {
    for (const InputObject& input : base->objects) before.emplace(input.ref, input.object.value);
  }
  Edits edits;
  for (const InputObject& input : change.objects) {
    const doc::Value old = before[input.ref];
    edits.push_back(edited_part(input.object.value, old, base != nullptr));
    if (!input.flow) continue;
    const std::vector<doc::Value> components = input.object.value["spec"]["components"].items();
    const doc::Value old_components = member_of(member_of(old, "spec"), "components");
    for (std::size_t i = 0; i < components.size(); ++i)
      edits.push_back(edited_part(components[i], same_item_in(old_components, components[i], i), base != nullptr));
  }
  return edits;
}

}  // namespace gpupool::objects
