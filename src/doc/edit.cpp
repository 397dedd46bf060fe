#include "doc/edit.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.hpp"
#include "doc/splicer.hpp"

// Editing goes in rounds: compare the text with what is wanted, splice, read the result, and again until they agree.
// That keeps each splice simple. A round need not foresee what its changes do to aliases, merges or duplicate keys,
// since the next round sees it.

namespace gpupool::doc {
namespace {

using JsonMembers = std::map<std::string_view, const Json*>;

JsonMembers members_by_key(const Json& map) {
  JsonMembers members;
  for (auto member = map.begin(); member != map.end(); ++member) members.emplace(member.key(), &*member);
  return members;
}

// The order of keys makes no difference.
bool reads_as(Value value, const Json& wanted) {
  if (value.type() == Value::Type::list)
    return wanted.is_array() && std::ranges::equal(value.items(), wanted, reads_as);
  if (value.type() != Value::Type::map) return to_json(value) == wanted;
  const std::vector<Member> members = value.members();
  if (!wanted.is_object() || wanted.size() != members.size()) return false;
  const JsonMembers others = members_by_key(wanted);
  return std::ranges::all_of(members, [&](const Member& member) {
    const auto other = others.find(member.key);
    return other != others.end() && reads_as(member.value, *other->second);
  });
}

class EditRound {
 public:
  // Until `detach`, what comes through an alias or a merge is left: a change to its anchor may yet put it right.
  EditRound(const Tree& tree, bool detach) : tree_(tree), splicer_(tree), detach_(detach) {}

  // False when the node can only be replaced whole.
  bool edit_within(std::uint32_t node, const Json& wanted) {
    const Value::Type type = tree_.nodes[node].type;
    const bool alike = type == Value::Type::map ? wanted.is_object() : type == Value::Type::list && wanted.is_array();
    if (!alike || wanted.empty() || tree_.nodes[node].next == node + 1 || !splicer_.is_ordinary(node)) return false;
    return wanted.is_object() ? edit_map(node, wanted) : edit_list(node, wanted);
  }

  Splicer& splicer() { return splicer_; }

 private:
  [[nodiscard]] Value value_at(std::uint32_t node) const { return {&tree_, node}; }

  void edit_child(std::uint32_t parent, std::uint32_t node, const Json& wanted) {
    if (reads_as(value_at(node), wanted) || (tree_.resolved(node) != node && !detach_)) return;
    if (!edit_within(node, wanted)) splicer_.replace(parent, node, wanted);
  }

  bool edit_list(std::uint32_t list, const Json& wanted) {
    const std::vector<std::uint32_t> items = splicer_.children(list);
    if (items.size() > wanted.size()) {
      std::vector<std::uint32_t> gone;
      std::size_t kept = 0;
      for (const std::uint32_t item : items) {
        const bool spare = gone.size() < items.size() - wanted.size();
        if (spare && (kept == wanted.size() || !reads_as(value_at(item), wanted[kept]))) {
          gone.push_back(item);
        } else {
          ++kept;
        }
      }
      splicer_.remove(list, gone);
      return true;
    }
    for (std::size_t i = 0; i < items.size(); ++i) edit_child(list, items[i], wanted[i]);
    const auto first_new = wanted.begin() + static_cast<std::ptrdiff_t>(items.size());
    if (first_new != wanted.end()) splicer_.append(list, Json::array_t(first_new, wanted.end()));
    return true;
  }

  bool edit_map(std::uint32_t map, const Json& wanted) {
    const std::vector<std::uint32_t> keys = splicer_.children(map);
    const std::set<std::uint32_t> written(keys.begin(), keys.end());
    JsonMembers missing = members_by_key(wanted);
    std::vector<std::uint32_t> gone;
    std::vector<std::pair<std::uint32_t, const Json*>> staying;
    for (const Member& member : value_at(map).members()) {
      const std::uint32_t key = member.value.index() - 1;
      const auto other = missing.find(member.key);
      if (other == missing.end()) {
        // A merged key cannot be taken away, only the merge as a whole.
        if (written.contains(key)) gone.push_back(key);
        if (!written.contains(key) && detach_) return false;
        continue;
      }
      if (written.contains(key)) staying.emplace_back(key + 1, other->second);
      if (written.contains(key) || !detach_ || reads_as(member.value, *other->second)) missing.erase(other);
    }
    for (const auto& child : staying) edit_child(map, child.first, *child.second);
    Json more = Json::object();
    for (auto member = wanted.begin(); member != wanted.end(); ++member) {
      if (missing.contains(member.key()) && !renamed_one(map, gone, member.key(), *member))
        more[member.key()] = *member;
    }
    std::ranges::sort(gone);
    // New keys come first and the old ones go in the next round, so that the map is never left empty.
    if (!more.empty()) {
      splicer_.append(map, more);
    } else if (!gone.empty() && gone.size() < keys.size()) {
      splicer_.remove(map, gone);
    }
    return true;
  }

  // A key that goes and one that comes with the same value are one line changed, and its comment stays beside it.
  bool renamed_one(std::uint32_t map, std::vector<std::uint32_t>& gone, const std::string& name, const Json& value) {
    const auto old = std::ranges::find_if(gone, [&](std::uint32_t key) { return reads_as(value_at(key + 1), value); });
    if (old == gone.end()) return false;
    splicer_.rename(map, *old, name);
    gone.erase(old);
    return true;
  }

  const Tree& tree_;
  Splicer splicer_;
  bool detach_;
};

std::optional<std::string> after_one_round(const Stream& stream, const Json& wanted) {
  for (const bool detach : {false, true}) {
    EditRound round(*stream.tree, detach);
    if (!round.edit_within(stream.root().index(), wanted)) return std::nullopt;
    if (!round.splicer().empty()) return std::move(round.splicer()).result();
  }
  return std::nullopt;
}

std::optional<std::string> after_all_rounds(std::string text, const Json& wanted) {
  constexpr int most_rounds = 50;
  for (int round = 0; round < most_rounds; ++round) {
    const Stream stream = parse(text, "");
    if (stream.documents.size() != 1 || !stream.tree->source.ends_with('\n')) return std::nullopt;
    if (reads_as(stream.root(), wanted)) return text;
    auto next = after_one_round(stream, wanted);
    if (!next) return std::nullopt;
    text = *std::move(next);
  }
  return std::nullopt;
}

}  // namespace

std::vector<Piece> pieces_of(const Stream& stream) {
  const Tree& tree = *stream.tree;
  const std::string_view source = tree.source;
  std::vector<Piece> pieces;
  std::size_t begin = 0;
  for (std::uint32_t root = 0; root < tree.nodes.size(); root = tree.nodes[root].next) {
    const std::uint32_t next = tree.nodes[root].next;
    std::size_t end = source.size();
    if (next < tree.nodes.size()) end = tree.is_json ? tree.spans[next].begin : tree.document_starts[pieces.size() + 1];
    const Value document(&tree, root);
    pieces.push_back({source.substr(begin, end - begin), document ? document : Value(), tree.is_json});
    begin = end;
  }
  if (pieces.empty() && !source.empty()) pieces.push_back({.text = source});
  return pieces;
}

std::string edited(std::string text, const Json& wanted, const Location& where) {
  if (!text.ends_with('\n')) text += contains(text, "\r\n") ? "\r\n" : "\n";
  std::string cause = "its YAML is in a form that cannot be changed safely";
  try {
    if (auto result = after_all_rounds(std::move(text), wanted)) return *std::move(result);
  } catch (const Error& error) {
    cause += std::string(" (the result ") + error.what() + ")";
  }
  throw bad_input(where, "this document cannot be edited in place: " + cause,
                  "Write it as plain YAML, as `kubectl create --dry-run=client -o yaml -f FILE` does.");
}

}  // namespace gpupool::doc
