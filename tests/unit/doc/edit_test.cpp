#include "doc/edit.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <random>

namespace gpupool::doc {
namespace {

// `patch` is a JSON merge patch, written as YAML.
std::string patched(const std::string& text, const std::string& patch) {
  Json wanted = to_json(parse(text, "f").root());
  wanted.merge_patch(to_json(parse(patch, "patch").root()));
  return edited(text, wanted, {"f"});
}

TEST(Edit, RenamesAKeyOnItsOwnLine) {
  EXPECT_EQ(patched("# \xF0\x9F\x98\x80\na:\n    old: \"1\"  # why\n    b: 2\n", "a: {old: null, new: '1'}"),
            "# \xF0\x9F\x98\x80\na:\n    new: \"1\"  # why\n    b: 2\n");
}

TEST(Edit, AddsAfterTheLastValueAndBeforeTheCommentsThatFollow) {
  EXPECT_EQ(patched("a:\n  b: |\n    text\n# about c\nc: [1]\nd:\n  - x # ex\n",
                    "{a: {e: {f: 'true'}}, c: [1, 2], d: [x, {z: 1}]}"),
            "a:\n  b: |\n    text\n  e:\n    f: \"true\"\n# about c\nc: [1, 2]\nd:\n  - x # ex\n  - z: 1\n");
}

TEST(Edit, FillsEmptyValuesInBlockStyle) {
  EXPECT_EQ(patched("a: {} # none\nb:\nc: []", "{a: {k: 1}, b: {k: 2}, c: [3]}"),
            "a: # none\n  k: 1\nb:\n  k: 2\nc:\n- 3\n");
}

TEST(Edit, KeepsTheCommentsOfWhatItRemoves) {
  EXPECT_EQ(patched("l:\n- a: '#' # one\n  b: 2\nm:\n  k: 1 # two\nz: 0\n", "{l: [{b: 2}], m: null}"),
            "l:\n- # one\n  b: 2\n# two\nz: 0\n");
}

TEST(Edit, KeepsLineEnds) {
  EXPECT_EQ(patched("a:\r\n  b: 1\r\nc: 2", "{a: {d: [1]}, e: 3}"),
            "a:\r\n  b: 1\r\n  d:\r\n  - 1\r\nc: 2\r\ne: 3\r\n");
}

TEST(Edit, LeavesJsonAsJson) {
  EXPECT_EQ(patched("{\n  \"a\": 1,\n  \"b\": {\"c\": 2, \"d\": 3}\n}\n", "{b: {c: null}, e: {f: true}}"),
            "{\n  \"a\": 1,\n  \"b\": {\"d\": 3},\n  \"e\": {\n    \"f\": true\n  }\n}\n");
}

TEST(Edit, KeepsAnAliasOnlyWhileItMayEqualItsAnchor) {
  const std::string text = "a: &x\n  k: 1\nb: *x\nc:\n  <<: *x\n  j: 0\n";
  EXPECT_EQ(patched(text, "{a: {k: 2}, b: {k: 2}, c: {k: 2}}"), "a: &x\n  k: 2\nb: *x\nc:\n  <<: *x\n  j: 0\n");
  EXPECT_EQ(patched(text, "a: {k: 2}"), "a: &x\n  k: 2\nb:\n  k: 1\nc:\n  <<: *x\n  j: 0\n  k: 1\n");
  EXPECT_EQ(patched(text, "a: null"), "b: {\"k\": 1}\nc:\n  <<: {\"k\": 1}\n  j: 0\n");
}

TEST(Edit, PiecesJoinToTheWholeText) {
  const std::string text = "# top\n---\na: 1\n# tail\n---\n# nothing\n--- # last\nb: 2\n";
  const Stream stream = parse(text, "f");
  const std::vector<Piece> pieces = pieces_of(stream);
  ASSERT_EQ(pieces.size(), 3U);
  EXPECT_EQ(pieces[0].text, "# top\n---\na: 1\n# tail\n");
  EXPECT_FALSE(pieces[1].document);
  EXPECT_EQ(pieces[2].text, "--- # last\nb: 2\n");
}

void change_somewhere(Json& json, std::mt19937& random) {
  const std::vector<Json> values{1, "yes", nullptr, "a\nb\n", Json::object(), {{"p", {1, 2}}}, {{{"q", 1}}, "r"}};
  const Json& value = values[random() % values.size()];
  if (!json.is_structured() || json.empty()) {
    json = value;
    return;
  }
  const auto child = std::next(json.begin(), static_cast<std::ptrdiff_t>(random() % json.size()));
  switch (random() % 7) {
    case 0:
      *child = value;
      return;
    case 1:
      if (json.size() > 1) json.erase(child);
      return;
    case 2:
      (json.is_array() ? json.emplace_back() : json["new" + std::to_string(random() % 3)]) = value;
      return;
    default:
      change_somewhere(*child, random);
  }
}

TEST(Edit, ReachesAnyChangeAndLosesNoComment) {
  const std::string text = R"(# c1
base: &base # c2
  one: &one 1
  list:
  - a: 1 # c3
    b: [x, {y: z}, ]
  # c4
  - - 1
    - 2 # c5
  -
    k: >-
      folded
      # text

  - ~
copy: *base
merged:
    <<: *base # c6
    one: *one
    "quoted": 'x
      y' # c7
flow: {a: 1, b: , c: [1,
   2]} # c8
empty:
twice: 1
twice: 2
last: !!str 5 # c9
)";
  for (unsigned seed = 0; seed < 400; ++seed) {
    std::mt19937 random(seed);
    Json wanted = to_json(parse(text, "f").root());
    for (unsigned change = 0; change <= seed % 6; ++change) change_somewhere(wanted, random);
    std::string result;
    ASSERT_NO_THROW(result = edited(text, wanted, {"f"})) << wanted.dump();
    EXPECT_EQ(nlohmann::json(to_json(parse(result, "f").root())), nlohmann::json(wanted));
    for (int comment = 1; comment <= 9; ++comment)
      ASSERT_THAT(result, testing::HasSubstr("# c" + std::to_string(comment)));
    EXPECT_EQ(edited(result, wanted, {"f"}), result);
  }
}

}  // namespace
}  // namespace gpupool::doc
