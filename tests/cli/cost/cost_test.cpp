#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/text.hpp"
#include "support/program.hpp"

namespace gpupool::test {
namespace {

using ::testing::HasSubstr;

nlohmann::json demo_bill(const std::string& by) {
  return nlohmann::json::parse(run_gpupool({"cost", "--demo", "--by", by, "-o", "json"}).out);
}

TEST(Cost, EveryGroupingDividesTheSameFleet) {
  // 32 cards for 31 days, and 8 more for 6.
  for (const char* by : {"namespace", "workload", "model", "label=team"}) {
    const nlohmann::json bill = demo_bill(by);
    EXPECT_EQ(bill["fleet"]["gpuHours"], 32 * 744 + 8 * 144) << by;
    EXPECT_EQ(bill["noData"]["gpuHours"], 8 * 48) << by;
    EXPECT_NEAR(bill["total"]["cost"], demo_bill("namespace")["total"]["cost"], 1e-5) << by;
    for (std::size_t period = 0; period < bill["periods"].size(); ++period) {
      double sum = 0;
      for (const char* rest : {"unallocated", "noData"}) sum += bill[rest]["shareByPeriod"][period].get<double>();
      for (const nlohmann::json& row : bill["rows"]) sum += row["shareByPeriod"][period].get<double>();
      EXPECT_NEAR(sum, 1, 1e-4) << by;
    }
  }
}

TEST(Cost, TheLinesOfTheCsvAddUpToTheFleet) {
  const std::vector<std::string> lines = split(trim(run_gpupool({"cost", "--demo", "-o", "csv"}).out), '\n');
  ASSERT_EQ(lines.at(0),
            "start,end,type,name,kind,model,gpu_hours,idle_gpu_hours,unmeasured_gpu_hours,unpriced_gpu_hours,cost,"
            "idle_cost,currency");
  double cost = 0;
  for (std::size_t i = 1; i < lines.size(); ++i) cost += std::stod(split(lines[i], ',').at(10));
  EXPECT_NEAR(cost, demo_bill("namespace")["fleet"]["cost"], 0.005);
}

TEST(Cost, ASumThatLeavesOutUnpricedHoursIsMarked) {
  const Scratch scratch;
  const std::string prices = scratch.write("prices.csv", "model,hourly_price,currency\nNVIDIA-L4,1,EUR\n");
  const std::string table = run_gpupool({"cost", "--demo", "--prices", prices, "-o", "markdown"}).out;
  for (const char* part : {"| 372.00 EUR |", "| no price |", "1,488.00 EUR+", "unpriced-nodes"})
    EXPECT_THAT(table, HasSubstr(part));
}

TEST(Cost, BadFlagsAreRefusedBeforeAnythingIsAsked) {
  for (const auto& [line, words] : {std::pair{"--by team", "label=KEY"},
                                    {"--by label=", "label=KEY"},
                                    {"--by label=team=red", "label=KEY"},
                                    {"--month May", "2026-05"},
                                    {"--month 2026-13", "is not a month"},
                                    {"--month 2999-01", "has passed"},
                                    {"--month last --window 7d", "one of the two"},
                                    {"--month last --time-zone Mars/Olympus", "Europe/Berlin"},
                                    {"--month last --time-zone Europe", "Europe/Berlin"},
                                    {"--time-zone UTC", "Add --month"},
                                    {"--demo --month last", "its own history"},
                                    {"--window 7d", "--prometheus URL"}}) {
    const ProcessResult result = run_gpupool(split(std::string("cost ") + line, ' '));
    EXPECT_EQ(result.exit_code, 2) << line;
    EXPECT_THAT(result.err, HasSubstr(words)) << line;
  }
}

TEST(Cost, TheManualShowsWhatTheDemoPrints) {
  const std::string manual = read_file(source_path("docs/cost.md"));
  const std::string output = run_gpupool({"cost", "--demo", "--by", "label=team"}).out;
  const auto start = manual.find("\nTEAM ") + 1;
  for (const std::string& line : split(manual.substr(start, manual.find("\n```", start) - start), '\n')) {
    EXPECT_THAT(output + "…\n", HasSubstr(line + "\n"));
  }
}

}  // namespace
}  // namespace gpupool::test
