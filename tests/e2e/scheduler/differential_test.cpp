#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "e2e/scheduler/scheduler.hpp"
#include "support/oracle.hpp"

namespace gpupool::test {
namespace {

using Differential = ControlPlaneTest;

// Claim templates first, then the smallest pods: the order in which the scheduler most often strands a large one.
std::pair<int, int> arrival_rank(const Scenario& scenario, const Json& object) {
  const auto job =
      std::ranges::find(scenario.jobs, object["metadata"]["name"].get<std::string>(), &Scenario::Job::name);
  return job == scenario.jobs.end() ? std::pair(-1, 0) : std::pair(job->gpus * 100 + job->memory_gib, job->cpu);
}

TEST_F(Differential, EveryFitsBindsAndEveryOtherVerdictIsExact) {
  const RealScheduler scheduler(cluster());
  std::map<std::string, int> tally;
  for (int seed = 0; seed < case_count(24); ++seed) {
    const Scenario scenario = small_scenario(10'000 + seed);
    SCOPED_TRACE("seed " + std::to_string(seed) + "\n" + scenario.snapshot() + "\n" + scenario.manifests());
    cluster().clear();
    for (const Json& object : scenario.cluster_objects()) cluster().create(object);
    std::vector<std::string> flags{"--gpu-mode", std::string(to_string(scenario.mode))};
    if (scenario.pin) flags.emplace_back("--pin");

    const Plan plan = scenario.plan();
    const std::string verdict(to_string(plan.verdict));
    EXPECT_EQ(disagreement(scenario, plan), "");
    ASSERT_EQ(scheduler.plan(scenario.manifests(), flags)["verdict"], verdict);
    ++tally[verdict];
    if (!is_yes(plan.verdict)) continue;

    std::vector<Json> objects = scheduler.render(scenario.manifests(), flags);
    std::ranges::stable_sort(objects, {}, [&](const Json& object) { return arrival_rank(scenario, object); });
    scheduler.advertise(plan.layouts);
    int pods = 0;
    RealScheduler::Pods seen;
    for (const Json& object : objects) {
      cluster().create(object);
      if (object["kind"] == "Deployment") seen = scheduler.settle(pods += object["spec"]["replicas"].get<int>());
    }
    if (plan.verdict == Verdict::fits) {
      EXPECT_TRUE(scheduler.binds(pods)) << "a false fits";
    } else if (seen.refused > 0) {
      ++tally["fits-if-packed with a pod refused"];
    }
  }
  EXPECT_GT(tally["fits"], 0);
  for (const auto& [verdict, cases] : tally) std::cout << verdict << ": " << cases << "\n";
}

}  // namespace

}  // namespace gpupool::test
