// Histories with known bills, each under its own `cluster` label on one real Prometheus.
#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/prometheus.hpp"

namespace gpupool::test {

// A day, which does not end on a round minute.
inline constexpr Time planted_end =
    std::chrono::sys_days(std::chrono::year(2026) / 6 / 15) + std::chrono::minutes(17) + std::chrono::seconds(23);
inline constexpr const char* planted_a100 = "NVIDIA A100-SXM4-80GB";

// From and to so many minutes into that day.
struct Minutes {
  int from = 0;
  int to = 24 * 60;
};
[[nodiscard]] inline Minutes hours_of(int from, int to) { return {from * 60, to * 60}; }

struct PlantedCard {
  std::string node = "n";
  int index = 0;
  std::string holder;  // "namespace/pod"
  Minutes time;
  std::optional<double> load = 80;  // in percent
  std::string slice;                // its id and its profile: "7 1g.10gb"
  std::string model = planted_a100;
  Labels more;
};

class Planter {
 public:
  Planter(Backfill& data, std::string cluster) : data_(data), cluster_(std::move(cluster)) {}

  void card(const PlantedCard& card);
  void series(const std::string& metric, Labels labels, Minutes time = {}, double value = 1);
  // As kube-state-metrics has them.
  void limit(const std::string& pod, const std::string& node, const std::string& resource, double units,
             Minutes time = {}, Labels more = {});
  void allocatable(const std::string& node, const std::string& resource, double units, Minutes time = {});
  void of_pod(const std::string& metric, const std::string& pod, Labels more, Minutes time = {}, double value = 1);

  std::chrono::seconds interval{60};

 private:
  Backfill& data_;
  std::string cluster_;
};

// Declared at namespace scope, it adds a history to the server.
struct History {
  History(std::string name, std::function<void(Planter&)> plant);
  std::string cluster;
};

class Planted : public ::testing::Test {
 protected:
  void SetUp() override { GPUPOOL_REQUIRE(PrometheusServer::missing()); }

  static const PrometheusServer& server();
  static std::string copy_of_data(const Scratch& scratch);
  // For that day, unless `more` has a --month.
  std::vector<std::string> command(const History& history, const std::vector<std::string>& more = {},
                                   const std::string& url = server().url());
  // Also checks that the hours add up.
  nlohmann::json bill(const History& history, std::vector<std::string> more = {},
                      const std::string& url = server().url());
  std::string snapshot(const std::string& yaml) { return "--snapshot=" + scratch.write("cluster.yaml", yaml); }
  std::string prices(const std::string& yaml) {
    return "--prices=" + scratch.write("prices.yaml", "version: 1\n" + yaml);
  }

  Scratch scratch;
};

// The figure of each row that has one above zero, with "unallocated" and "noData", to four decimals.
using Figures = std::map<std::string, double>;
[[nodiscard]] Figures figures_of(const nlohmann::json& bill, const std::string& key = "gpuHours");
[[nodiscard]] std::vector<std::string> codes_of(const nlohmann::json& bill);

}  // namespace gpupool::test
