#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/prometheus.hpp"

namespace gpupool::test {

// One backfill for all tests. Each has a cluster of its own in it, under the label `cluster`.
class Recorded : public ::testing::Test {
 protected:
  void SetUp() override { GPUPOOL_REQUIRE(PrometheusServer::missing()); }

  [[nodiscard]] static const PrometheusServer& server();
  // Another data folder with the same blocks, for a server with other flags.
  [[nodiscard]] static std::string copy_of_data(const Scratch& scratch);
  // `recommend` with --end and --cluster-label, and then `more`.
  [[nodiscard]] static std::vector<std::string> command(const std::string& cluster,
                                                        const std::vector<std::string>& more);
  // Its JSON. Throws unless it succeeds.
  [[nodiscard]] static nlohmann::json advice(const std::string& cluster, std::vector<std::string> more = {},
                                             const std::string& url = server().url());
  [[nodiscard]] static nlohmann::json workload(const nlohmann::json& advice, const std::string& name);
};

inline constexpr int spiking_pods = 12;
inline constexpr const char* hostile_name = "x\"}<img src=x id=injected>\\|.*";

}  // namespace gpupool::test
