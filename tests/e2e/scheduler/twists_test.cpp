#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <iostream>

#include "base/text.hpp"
#include "e2e/scheduler/outcome.hpp"
#include "support/program.hpp"

namespace gpupool::test {
namespace {

// On a control plane of their own, with all that any twist needs.
class Twists : public ::testing::Test {
 protected:
  void SetUp() override { GPUPOOL_REQUIRE(ControlPlane::missing()); }

  static ControlPlane& cluster() {
    static ControlPlane instance([] {
      ControlPlaneOptions options;
      options.controllers += ",persistentvolume-binder,ephemeral-volume";
      options.feature_gates = "DRADeviceTaints=true,DRAExtendedResource=true";
      options.api_server_flags = {"--runtime-config=resource.k8s.io/v1alpha3=true"};
      options.controller_flags = {"--pvclaimbinder-sync-period=1s"};
      return options;
    }());
    return instance;
  }
};

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// Each twist leads in turn, so that a short run has them all.
std::vector<std::string> draw_twists(TwistedCase& drawn, int seed) {
  const std::vector<Twist>& twists = all_twists();
  const auto asked = std::ranges::find(twists, setting("GPUPOOL_TEST_TWIST"), &Twist::name);
  std::set<const Twist*> chosen{asked != twists.end() ? &*asked
                                                      : &twists[static_cast<std::size_t>(seed) % twists.size()]};
  for (int more = drawn.dice.between(0, 2); more > 0; --more) {
    const Twist& next = twists[static_cast<std::size_t>(drawn.dice.between(0, static_cast<int>(twists.size()) - 1))];
    if (next.group.empty() || std::ranges::count(chosen, next.group, &Twist::group) == 0) chosen.insert(&next);
  }
  std::vector<std::string> names;
  for (const Twist* twist : chosen) {
    twist->draw(drawn);
    names.push_back(twist->name);
  }
  return names;
}

std::string as_documents(const std::vector<Json>& objects) {
  std::string text;
  for (const Json& object : objects) text += "---\n" + object.dump() + "\n";
  return text;
}

// Empty when the control plane bore the plan out.
std::string false_verdict(const Json& plan, const Applied& applied) {
  if (plan["verdict"] == "fits") return applied.all_bound && applied.evicted.empty() ? "" : "a false fits";
  if (plan["verdict"] == "does-not-fit") return applied.all_bound ? "a false does-not-fit" : "";
  std::set<std::string> candidates;
  for (const Json& candidate : plan["candidates"]) candidates.insert(candidate["name"].get<std::string>());
  if (applied.evicted.empty()) return "a false preempts";
  return std::ranges::includes(candidates, applied.evicted) ? "" : "a victim that was no candidate";
}

TEST_F(Twists, TheControlPlaneBearsOutEveryYesAndEveryNo) {
  const int first = static_cast<int>(parse_integer(setting("GPUPOOL_TEST_SEED")).value_or(0));
  const int cases = case_count(2 * static_cast<int>(all_twists().size()));
  std::map<std::string, int> tally;
  const Scratch folder;
  for (int seed = first; seed < first + cases; ++seed) {
    TwistedCase drawn(seed);
    const std::string twists = join(draw_twists(drawn, seed), ", ");
    const std::string input = as_documents(drawn.input) + as_documents({drawn.workload()});
    SCOPED_TRACE(fmt::format("seed {} ({})\n{}{}# input\n{}", seed, twists, as_documents(drawn.nodes),
                             as_documents(drawn.existing), input));
    cluster().clear();
    set_up(cluster(), drawn);

    const ProcessResult live = cluster().gpupool({"plan", "-o", "json", "-f", "-"}, input);
    // Input that the API server would refuse may be refused as bad input.
    const Json plan = live.exit_code == 2 ? Json{{"verdict", "does-not-fit"}} : Json::parse(live.out);
    const std::string verdict = plan["verdict"];
    // A snapshot gets no dry run, so this holds the model of admission against the real thing.
    const std::string snapshot = folder.write("cluster.json", cluster().gpupool({"snapshot"}).out);
    const ProcessResult offline = run_gpupool({"plan", "-o", "json", "-f", "-", "--snapshot", snapshot}, input);
    EXPECT_EQ(offline.exit_code, live.exit_code) << "live: " << live.out << "offline: " << offline.out << offline.err;

    ++tally[verdict];
    if (verdict == "unknown") std::cout << "seed " << seed << " (" << twists << "): " << plan["findings"] << "\n";
    if (verdict != "fits" && verdict != "does-not-fit" && verdict != "preempts") continue;
    const Applied applied = apply_and_watch(cluster(), drawn, verdict == "fits");
    EXPECT_EQ(false_verdict(plan, applied), "") << applied.words << "\n" << plan.dump() << live.err;
  }
  for (const auto& [verdict, count] : tally) std::cout << verdict << ": " << count << "\n";
  EXPECT_LE(tally["unknown"], 1 + cases / 50);
}

TEST(TwistList, NamesEveryRule) {
  // What the rules are written in, and those of Kueue, gang schedulers and KubeAI, which are no part of the control
  // plane.
  std::set<std::string> named{"rule",  "pod_set",          "problem",   "kueue", "kueue_evictions",
                              "gangs", "scheduler_queues", "card_names"};
  // A sharing layer's own scheduler judges these.
  named.insert({"card_requests", "card_shares", "card_options"});
  for (const Twist& twist : all_twists()) named.insert(twist.rules.begin(), twist.rules.end());
  std::set<std::string> files;
  for (const auto& file : std::filesystem::recursive_directory_iterator(source_path("src/rules"))) {
    if (file.path().extension() == ".cpp") files.insert(file.path().stem());
  }
  EXPECT_THAT(named, testing::ContainerEq(files));
}

}  // namespace
}  // namespace gpupool::test
