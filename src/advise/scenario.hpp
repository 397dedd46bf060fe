#pragma once

#include <functional>
#include <string>

#include "advise/advice.hpp"

namespace gpupool::advise {

struct ScenarioPool {
  std::string name;
  std::string product = "NVIDIA-A100-SXM4-80GB";
  std::int64_t card_mebibytes = 81920;
  int nodes = 1;
  int cards = 8;
  std::string instance_type;
};

// A value for each hour of the window.
using Curve = std::function<double(int hour)>;
[[nodiscard]] Curve level(double value);

struct ScenarioWorkload {
  std::string ns = "prod";
  std::string name;
  std::string kind = "Deployment";
  Curve memory = level(4000);
  Curve load = level(0.05);
  int replicas = 1;
  int cards_per_pod = 1;
  int first_hour = 0;
  std::string pool;  // empty: the first with room
};

// A made-up cluster with 14 days of history, for the demo and for tests.
class Scenario {
 public:
  Scenario();
  // Its nodes are NAME-1, NAME-2 and so on.
  void add_pool(const ScenarioPool& pool);
  // Its pods are NAME-0, NAME-1 and so on, and take the first free cards.
  void add_workload(const ScenarioWorkload& workload);
  [[nodiscard]] std::vector<Pod>& pods() { return std::get<std::vector<Pod>>(cluster.pods); }

  History history;
  Snapshot cluster;

 private:
  [[nodiscard]] const Node& node_with_room(const ScenarioWorkload& workload);
  std::map<std::string, int> cards_taken_;
};

// What `recommend --demo` shows, with the options that go with it.
[[nodiscard]] Scenario demo_scenario(double percentile = 95);
void add_demo_options(Options& options);

}  // namespace gpupool::advise
