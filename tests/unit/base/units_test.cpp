#include "base/units.hpp"

#include <gtest/gtest.h>

namespace gpupool {
namespace {

TEST(Quantity, ReadsEveryFormThatKubernetesWrites) {
  EXPECT_EQ(parse_quantity("1k")->units, 1000);
  EXPECT_EQ(parse_quantity("3000m")->units, 3);
  EXPECT_TRUE(parse_quantity("3000m")->whole);
  EXPECT_EQ(parse_quantity("1.5Gi")->units, 1610612736);
  EXPECT_EQ(parse_quantity("12e2")->units, 1200);
  EXPECT_EQ(parse_quantity("1E")->units, 1'000'000'000'000'000'000);
  EXPECT_EQ(parse_quantity(".5")->millis, 500);
  EXPECT_EQ(parse_quantity("-2")->units, -2);
}

TEST(Quantity, RoundsUpAndSaysSo) {
  EXPECT_EQ(parse_quantity("500m")->units, 1);
  EXPECT_FALSE(parse_quantity("500m")->whole);
  EXPECT_EQ(parse_quantity("1n")->millis, 1);
  EXPECT_FALSE(parse_quantity("1.00000000000000000000000001")->whole);
}

TEST(Quantity, RefusesOtherTextAndOverflow) {
  for (const char* text : {"", ".", "Gi", "1 ", "1K", "1.2.3", "1GB", "1e", "9223372036854775808", "8Ei", "1e99"}) {
    EXPECT_FALSE(parse_quantity(text)) << text;
  }
}

TEST(Memory, IsReadAsPeopleTypeIt) {
  for (const char* text : {"10Gi", "10 GiB", "10gi", "10240Mi", " 10gib "}) {
    EXPECT_EQ(parse_memory(text), Mebibytes{10240}) << text;
  }
  EXPECT_EQ(parse_memory("10GB"), Mebibytes{9537});
  for (const char* text : {"10", "10m", "-1Gi", "Gi", "10 apples"}) EXPECT_FALSE(parse_memory(text)) << text;
}

}  // namespace
}  // namespace gpupool
