#include "objects/prices.hpp"

#include <gmock/gmock.h>

#include "base/files.hpp"
#include "support/program.hpp"
#include "support/refusal.hpp"

namespace gpupool {
namespace {

using ::testing::HasSubstr;

std::optional<double> p4d_price(const std::string& text) {
  return hourly_price(objects::parse_prices(text, "prices"),
                      {"node-1", "infer", "p4d.24xlarge", "NVIDIA-A100-SXM4-40GB", 8});
}

TEST(Prices, AreReadAsPeopleSaveThem) {
  for (const char* text : {"instance_type,hourly_price\np4d.24xlarge,32.5\n",
                           "\xef\xbb\xbfGPU prices, 2026\r\n\r\nInstance Type;Price (EUR)\r\nP4D.24XLARGE;32,50 €\r\n",
                           "sep=;\nPOOL;COST PER HOUR\ninfer; $32.50 \nSource: our last bill\n",
                           "type,name,price\ninstance-type,p4d.24xlarge,\"32,5\"\n",
                           "instance_type\tmonthly_price\np4d.24xlarge\t23,725.00\n",
                           "instance_type;price per month\np4d.24xlarge;23 725,00\n", "pool;price\ninfer;3,250E+01\n",
                           "model,price\nA100 SXM4 40GB,4.0625\n", "model,price_per_node\nNVIDIA-A100-SXM4-40GB,32.5\n",
                           "instanceTypes: {p4d.24xlarge: 40}\npools: {infer: USD 32.5/h}\n",
                           "prices:\n- {instanceType: p4d.24xlarge, hourly: 32.5}\n", "p4d.24xlarge: 32.5\n"}) {
    EXPECT_EQ(p4d_price(text), 32.5) << text;
  }
}

TEST(Prices, AnotherRowSettlesWhatACommaMeans) {
  EXPECT_EQ(p4d_price("pool,price\ninfer,\"1,006\"\nb,\"3,5\"\n"), 1.006);
  EXPECT_EQ(p4d_price("pool,price\ninfer,\"1,006\"\nb,3.5\n"), 1006);
  EXPECT_EQ(p4d_price("pool;price\ninfer;1,006\n"), 1.006);
}

TEST(Prices, WhatIsUnclearIsRefusedWithItsLine) {
  for (const auto& [text, cause] : {std::pair{"pool,price\na,\"1,006\"\n", "prices:2: in '1,006' the comma"},
                                    {"pool,price\na,32,77\n", "prices:2: '77' stands in a column without a heading"},
                                    {"pool,price\na,-3\n", "'-3' is not a price"},
                                    {"pool,price\na,3k\n", "'3k' is not a price"},
                                    {"pool,price\na,\n", "'a' has no price"},
                                    {"pool,price\na,1\nA,2\n", "prices:3: 'A' has another price"},
                                    {"pool,price\na,$1\nb,2 €\n", "one currency"},
                                    {"pool,spot_price,list_price\na,1,2\n", "both 'spot_price' and 'list_price'"},
                                    {"pool,price\n\"a,1\n", "never closed"},
                                    {"instanceTyps: {a: 1}\n", "instanceTypes"},
                                    {"version: 2\npools: {a: 1}\n", "Upgrade"},
                                    {"", "no prices"}}) {
    EXPECT_THAT(test::refusal_of([text = text] { return p4d_price(text); }), HasSubstr(cause));
  }
}

TEST(Prices, VersionOneStaysReadable) {
  const std::string text = read_file(test::source_path("tests/fixtures/formats/prices-v1.yaml"));
  EXPECT_EQ(p4d_price(text), 32.77);
  EXPECT_EQ(objects::parse_prices(text, "prices").currency, "USD");
}

}  // namespace
}  // namespace gpupool
