#include <algorithm>
#include <iostream>

#include "base/text.hpp"
#include "e2e/why/asking.hpp"
#include "support/scenario.hpp"

namespace gpupool::test {
namespace {

// Each replica as a bare pod, so that one which a fix stops stays stopped.
std::vector<Json> bare_pods_of(const Scenario& scenario) {
  const doc::Stream manifests = doc::parse(scenario.manifests(), "manifests");
  std::vector<Json> pods;
  for (const doc::Value document : manifests.documents) {
    Json pod = doc::to_json(document["spec"]["template"]);
    pod.update({{"apiVersion", "v1"}, {"kind", "Pod"}});
    pod["metadata"]["namespace"] = "ml";
    // One more than the scenario has, since most of them would all bind.
    pods.insert(pods.end(), static_cast<std::size_t>(document["spec"]["replicas"].integer(1)) + 1, pod);
  }
  return pods;
}

class WhyOfGeneratedClusters : public Why {
 protected:
  // Makes the pods one by one. The first that the scheduler turns away is made again as "waiter".
  bool fill_until_one_waits(const Scenario& scenario) {
    for (const Json& object : scenario.cluster_objects()) cluster().create(object);
    int made = 0;
    for (Json pod : bare_pods_of(scenario)) {
      const std::string name = "pod-" + std::to_string(made++);
      if (binds_as(name, pod)) continue;
      remove_pod(name);
      // The scheduler may not have heard of every node at the first try.
      if (!binds_as("waiter", pod)) return true;
      remove_pod("waiter");
    }
    return false;
  }

  // Stands in for the MIG manager. No pod here asks for a slice, so every recut is to all-disabled.
  void advertise_whole_cards(const Scenario& scenario, const std::string& node) const {
    const Json cards{{"nvidia.com/gpu", std::ranges::find(scenario.machines, node, &Scenario::Machine::name)->cards}};
    cluster().patch_status(kube::node_path(node), {{"capacity", cards}, {"allocatable", cards}});
  }

 private:
  bool binds_as(const std::string& name, Json& pod) const {
    pod["metadata"]["name"] = name;
    cluster().create(pod);
    std::string seen;
    EXPECT_TRUE(eventually([&] {
      seen = cluster().client().get(kube::pod_path("ml", name)).body;
      return contains(seen, "PodScheduled");
    }));
    return !contains(seen, "Unschedulable");
  }
};

TEST_F(WhyOfGeneratedClusters, EveryRefusalIsExplainedAndItsFixBinds) {
  std::map<std::string, int> tally;
  for (int seed = 0; seed < case_count(12); ++seed) {
    Scenario scenario = small_scenario(20'000 + seed);
    scenario.mode = GpuMode::exclusive;
    SCOPED_TRACE("seed " + std::to_string(seed) + "\n" + scenario.snapshot() + "\n" + scenario.manifests());
    cluster().clear();
    if (!fill_until_one_waits(scenario)) continue;
    const ProcessResult asked = cluster().gpupool({"why", "waiter", "-n", "ml", "-o", "json"});
    ASSERT_EQ(asked.exit_code, 1) << asked.out << asked.err;
    answer_ = Json::parse(asked.out)["workloads"].at(0);
    EXPECT_NE(answer_["code"], "not-explained") << asked.out;
    ++tally["refused"];
    if (answer_["fixes"].empty()) {
      ++tally["advice only: " + answer_["code"].get<std::string>()];
      continue;
    }
    const std::size_t fix = static_cast<std::size_t>(seed) % answer_["fixes"].size();
    carry_out(fix);
    for (const Json& step : steps(fix)) {
      if (step["action"] == "recut") advertise_whole_cards(scenario, step["object"]["name"]);
    }
    // Not every change makes the scheduler try again at once.
    remake_waiter();
    expect_bound();
    ++tally["fixed"];
  }
  EXPECT_GT(tally["fixed"], 0);
  for (const auto& [outcome, cases] : tally) std::cout << outcome << ": " << cases << "\n";
}

}  // namespace
}  // namespace gpupool::test
