#pragma once

#include <fstream>
#include <functional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "model/selector.hpp"
#include "support/program.hpp"
#include "support/servers.hpp"

namespace gpupool::test {

// Samples at `from`, and every `step` after it up to `to`.
struct Stretch {
  Time from;
  Time to;
  std::chrono::seconds step{60};
};

// Collects samples as OpenMetrics text, and has promtool turn them into a Prometheus data folder.
class Backfill {
 public:
  Backfill();

  void add(const std::string& metric, const Labels& labels, const Stretch& stretch,
           const std::function<double(Time)>& value);
  // In the order of time.
  void add(const std::string& metric, const Labels& labels, const std::vector<std::pair<Time, double>>& samples);
  void write_blocks(const std::string& folder);

 private:
  Scratch scratch_;
  std::ofstream text_;
};

// A real Prometheus on loopback that scrapes nothing, unless its config says so.
class PrometheusServer {
 public:
  // What to install, or empty.
  [[nodiscard]] static std::string missing() { return missing_programs({"prometheus", "promtool"}); }

  explicit PrometheusServer(const std::string& data_folder, const std::vector<std::string>& flags = {},
                            const std::string& config = "{}");
  [[nodiscard]] std::string address() const { return "127.0.0.1:" + std::to_string(port_); }
  [[nodiscard]] std::string url() const { return "http://" + address(); }

 private:
  Scratch scratch_;
  int port_;
  Server server_;
};

}  // namespace gpupool::test
