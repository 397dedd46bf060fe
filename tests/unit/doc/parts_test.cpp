#include "doc/parts.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "doc/json.hpp"
#include "support/refusal.hpp"

namespace gpupool::doc {
namespace {

struct PartsRead {
  Json documents = Json::array();  // with their items put back
  int batches = 0;
};

PartsRead read_in_small_parts(const std::string& text, std::size_t batch = 100) {
  PartsRead read;
  Json waiting = Json::array();
  const auto items = [&](Value /*head*/, Value some) {
    for (const Value item : some.items()) (void)item["n"].integer();
    for (const Value item : some.items()) waiting.push_back(to_json(item));
    ++read.batches;
  };
  const auto document = [&](Value rest) {
    Json& whole = read.documents.emplace_back(to_json(rest));
    if (!waiting.empty()) (whole.is_array() ? whole : whole["items"]) = std::exchange(waiting, Json::array());
  };
  read_in_parts(memory_source(text), "f", {items, document}, {.whole_json = 0, .whole_yaml = 0, .batch = batch});
  return read;
}

// Its items hold text and inner lists that look like the joint between two items.
Json list_with_decoys(int size) {
  Json list = {{"apiVersion", "v1"}, {"items", Json::array()}, {"kind", "List"}};
  for (int i = 0; i < size; ++i) {
    list["items"].push_back({{"n", i}, {"text", "},{\"n\":\n- \\"}, {"items", {{{"n", 1}}, {{"n", 2}}, {{"n", 3}}}}});
  }
  return list;
}

TEST(Parts, GiveWhatTheWholeFileGivesWhereverTheCutsFall) {
  const Json list = list_with_decoys(20);
  const Json other = {{"kind", "Pod"}};
  const std::string yaml = yaml_text(list) + "---\n" + yaml_text(other) + "--- # more\n" + yaml_text(list);
  for (const std::string& text :
       {list.dump() + other.dump() + list.dump(), list.dump(4) + other.dump() + list.dump(), yaml}) {
    for (std::size_t batch = 1; batch < 400; batch += 13) {
      const PartsRead read = read_in_small_parts(text, batch);
      EXPECT_EQ(read.documents, Json::array({list, other, list})) << batch;
      EXPECT_GE(read.batches, 4);
    }
  }
  EXPECT_EQ(read_in_small_parts(list["items"].dump()).documents[0], list["items"]);
}

TEST(Parts, KeepAnAliasWithItsAnchor) {
  const PartsRead read = read_in_small_parts("items:\n- {n: 0}\n- &one {n: 1}\n- {n: 2}\n- *one\nkind: List\n", 1);
  EXPECT_EQ(read.documents[0]["items"].dump(), R"([{"n":0},{"n":1},{"n":2},{"n":1}])");
}

TEST(Parts, PassOverTheLogsOfADump) {
  const std::string dump =
      "{\"a\": 1}\n==== START logs for container c ====\n{\"a\": 2\nlast==== END logs for c ====\n{\"a\": 3}";
  EXPECT_EQ(read_in_small_parts(dump).documents.dump(), R"([{"a":1},{"a":3}])");
}

TEST(Parts, RefuseJsonThatIsCutOffAnywhere) {
  const std::string text = list_with_decoys(4).dump();
  for (std::size_t size = 3; size < text.size(); ++size) {
    EXPECT_THAT(test::refusal_of([&] { return read_in_small_parts(text.substr(0, size)); }),
                testing::HasSubstr("cut off"));
  }
}

TEST(Parts, NameTheLineOfAFaultInALaterBatch) {
  Json list = list_with_decoys(20);
  list["items"][17]["n"] = "seventeen";
  for (const std::string& text : {list.dump(2), yaml_text(list)}) {
    const auto line = std::ranges::count(text.substr(0, text.find("seventeen")), '\n') + 1;
    EXPECT_THAT(test::refusal_of([&] { return read_in_small_parts(text); }),
                testing::StartsWith("f:" + std::to_string(line) + ": "));
  }
}

}  // namespace
}  // namespace gpupool::doc
