#include "base/text.hpp"

#include <gtest/gtest.h>

#include "base/clock.hpp"

namespace gpupool {
namespace {

TEST(Printable, SpellsOutWhatCouldDriveATerminal) {
  EXPECT_EQ(printable("naïve 模型 🙂\n"), "naïve 模型 🙂\n");
  EXPECT_EQ(printable("a\x1b[0m\r\x7f\tb"), "a\\x1b[0m\\x0d\\x7f b");
  EXPECT_EQ(printable("\xc2\x9b"), "\\xc2\\x9b");
  EXPECT_EQ(printable("\xe0\x80\x9b"), "\\xe0\\x80\\x9b") << "an overlong escape";
  EXPECT_EQ(printable("\xed\xa0\x80"), "\\xed\\xa0\\x80") << "a surrogate";
  EXPECT_EQ(printable("\xe2\x80\xae"), "\\xe2\\x80\\xae") << "right-to-left override";
  EXPECT_EQ(printable("\xe6\xa8"), "\\xe6\\xa8");
}

TEST(Suggestion, NamesWhatIsNearAndNothingElse) {
  const std::vector<std::string> known{"usage", "recommend", "--as", "memoryGiB"};
  EXPECT_EQ(suggestion("usgae", known), "Did you mean 'usage'?");
  EXPECT_EQ(suggestion("reco", known), "Did you mean 'recommend'?");
  EXPECT_EQ(suggestion("memorygib", known), "Did you mean 'memoryGiB'?");
  for (const char* typed : {"", "--x", "banana"}) EXPECT_EQ(suggestion(typed, known), "") << typed;
}

TEST(Text, SplitsCountsAndAbridges) {
  EXPECT_EQ(split(",a,", ','), (std::vector<std::string>{"", "a", ""}));
  EXPECT_TRUE(split("", ',').empty());
  EXPECT_EQ(counted(1, "card") + counted(0, "card"), "1 card0 cards");
  EXPECT_EQ(abridged({"a", "b", "c"}, 1), "a and 2 more");
  EXPECT_EQ(parse_integer("+7"), 7);
  for (const char* text : {"", "+-1", "1 ", "1.0", "9223372036854775808"}) EXPECT_FALSE(parse_integer(text)) << text;
  EXPECT_EQ(short_hash("foobar"), "bf9cf968") << "names in clusters are made from it";
}

TEST(Text, ANumberIsDecimalFiniteAndAlone) {
  EXPECT_EQ(parse_number("0.5"), 0.5);
  EXPECT_EQ(parse_number("-25e-2"), -0.25);
  for (const char* text : {"", ".", "1e", " 1", "1 ", "1,5", "1.2.3", "0x10", "nan", "inf", "1e999"})
    EXPECT_FALSE(parse_number(text)) << text;
}

TEST(Clock, ReadsTimesInAnyZone) {
  EXPECT_EQ(format_time(parse_time("2024-03-01T01:30:00.25+02:00").value()), "2024-02-29T23:30:00Z");
  for (const char* text : {"", "2024-03-01", "2023-02-29T00:00:00Z", "2024-03-01T24:00:00Z", "2024-03-01T00:00:00",
                           "2024-03-01T00:00:00+99:00"}) {
    EXPECT_FALSE(parse_time(text)) << text;
  }
}

TEST(Clock, ReadsAndWordsDurations) {
  using namespace std::chrono_literals;
  EXPECT_EQ(parse_duration("1h30m"), 90min);
  EXPECT_EQ(parse_duration("1.5d"), 36h);
  EXPECT_EQ(parse_duration("30"), 30s);
  for (const char* text : {"", "h", "-1s", "5m30", "1y", "99999999999w"}) EXPECT_FALSE(parse_duration(text)) << text;
  EXPECT_EQ(format_age(-5s) + format_age(119s) + format_age(47h) + format_age(49h), "0s119s47h2d");
}

}  // namespace
}  // namespace gpupool
