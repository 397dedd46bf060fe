#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "doc/json.hpp"
#include "plan/plan.hpp"

namespace gpupool::test {

// A made-up cluster and workloads, plain enough for an oracle that shares no logic with the planner.
struct Scenario {
  struct Machine {
    std::string name;
    std::string model = "a100-80gb";  // an id of the catalog; empty for an L4, which has no MIG
    int cards = 2;
    int cpu = 64;
    std::string zone = "a";
    int held = 0;                       // whole cards that a tenant holds
    std::map<std::string, int> slices;  // one card is cut into these already
    bool tainted = false;
    bool cordoned = false;
  };
  enum class Rule {
    none,
    apart_by_node,
    apart_by_zone,
    spread_by_node,
    spread_by_zone,
    together_by_zone,
    beside_first,
    away_from_first,
    host_port
  };
  struct Job {
    std::string name;
    int replicas = 1;
    int gpus = 0;
    int memory_gib = 0;
    int cpu = 0;
    std::string zone;
    bool tolerant = false;
    Rule rule = Rule::none;
  };
  std::vector<Machine> machines;
  std::vector<Job> jobs;
  GpuMode mode = GpuMode::exclusive;
  bool pin = false;

  // Nodes, tenants' pods, and under dra the classes, slices and claims.
  [[nodiscard]] std::vector<Json> cluster_objects() const;
  [[nodiscard]] std::string snapshot() const;
  // A Deployment for each job.
  [[nodiscard]] std::string manifests() const;
  [[nodiscard]] Plan plan() const;
};

// The same on every platform, unlike the standard distributions.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : state_(seed * 0x9e3779b97f4a7c15 + 1) {}
  int between(int least, int most);
  bool one_in(int n) { return between(1, n) == 1; }
  template <class T>
  T one_of(const std::vector<T>& values) {
    return values[static_cast<std::size_t>(between(0, static_cast<int>(values.size()) - 1))];
  }

 private:
  std::uint64_t state_;
};

// At most three nodes and seven pods, in all four modes, with every kind of rule.
[[nodiscard]] Scenario small_scenario(std::uint64_t seed);
// A mix pool of several models that its workloads nearly fill. `scale` is about the number of nodes.
[[nodiscard]] Scenario tight_mix_scenario(std::uint64_t seed, int scale);

// How many seeds a seeded test runs: `quick`, or GPUPOOL_TEST_CASES.
[[nodiscard]] int case_count(int quick);
[[nodiscard]] const GpuModel* catalog_model(const std::string& id);
// What `plan` says of these two texts.
[[nodiscard]] Plan plan_of(const std::string& snapshot, const std::string& manifests, const PlanOptions& options = {});

}  // namespace gpupool::test
