// The commands ask the same rules, so they must agree.
#include <gmock/gmock.h>

#include "ask/usage.hpp"
#include "ask/why.hpp"
#include "cluster/recut.hpp"
#include "objects/catalog.hpp"
#include "packing/state.hpp"
#include "rules/admission.hpp"
#include "rules/problem.hpp"
#include "unit/ask/generated.hpp"

namespace gpupool::test {
namespace {

const MigCatalog& catalog() { return objects::built_in_catalog(); }

TEST(Rules, EachCheckEqualsItsPartOfThePackingProblem) {
  std::map<std::size_t, int> sole_obstacles;
  for (int seed = 0; seed < case_count(300); ++seed) {
    GeneratedCluster made = generated_cluster(seed);
    made.pod.metadata = "labels: {app: x}";
    const Snapshot snapshot = yaml::snapshot(made.objects + yaml::pod("waiter", made.pod));
    ClusterState cluster(snapshot, catalog());
    const PlanOptions options;
    const rules::Context context{cluster, options};
    Findings findings;
    rules::PodSet pods = pod_set_of(context, observed_pods(snapshot).back(), {"Pod", "ml", "waiter"},
                                    rules::PodSet::Origin::displaced, findings);
    pods.replicas = 3;
    const rules::Scope scope{cluster.present_nodes()};
    const packing::Problem problem = build_problem(context, scope, {&pods, 1}, findings).problem;

    // Both again after each pod that arrives.
    packing::State packed(problem);
    for (int round = 0; round < 3; ++round) {
      std::optional<packing::Offer> taken;
      for (const rules::NodeFit& fit : fits_of(context, pods, scope.nodes)) {
        const auto offers = offers_at(problem.options[problem.groups[0].options[0]], fit.node);
        const auto open =
            std::ranges::find_if(offers, [&](const packing::Offer& offer) { return packed.fits(0, offer); });
        ASSERT_EQ(fit.objections.empty(), open != offers.end())
            << "seed " << seed << ", node " << fit.node << ", round " << round << "\n"
            << made.objects << made.pod.spec;
        if (open != offers.end()) taken = *open;
        if (fit.objections.size() == 1) ++sole_obstacles[fit.objections[0].obstacle.index()];
      }
      if (!taken) break;
      packed.place(0, *taken, 1);
      cluster.apply(arrival(context, pods, taken->bin, 1));
    }
  }
  // Every kind but a preset node and node affinity has decided some case by itself.
  EXPECT_EQ(sole_obstacles.size(), std::variant_size_v<Obstacle> - 2);
}

// The verdict that `why`'s answer amounts to.
Verdict verdict_in(const Diagnosis& diagnosis) {
  std::vector<Block> blocks = diagnosis.blocks;
  std::erase_if(blocks, [](const Block& block) { return block.code == "kueue-not-admitted"; });
  const auto has_layer = [&](Layer layer) { return std::ranges::count(blocks, layer, &Block::layer) > 0; };
  if (blocks.empty()) return Verdict::fits;
  if (has_layer(Layer::quota)) return Verdict::does_not_fit;
  if (has_layer(Layer::kueue)) return Verdict::queues;
  const auto says = [&](const std::string& code) {
    return blocks.back().code == code || std::ranges::count(diagnosis.notes, code, &Finding::code) > 0;
  };
  if (says("scale-up-unknown")) return Verdict::unknown;
  return says("scale-up-possible") ? Verdict::needs_scale_up : Verdict::does_not_fit;
}

// The commands share the rules of placement. Only `plan` asks what a webhook might do to a pod that is still to be
// made.
std::string namespace_without_webhook(const std::string& name) {
  return yaml::object("v1", "Namespace", "name: " + name + ", labels: {hami.io/webhook: ignore}", "");
}

TEST(Commands, PlanAndWhyGiveAJobTheSameAnswer) {
  std::map<Verdict, int> verdicts;
  for (int seed = 0; seed < case_count(500); ++seed) {
    GeneratedCluster made = generated_cluster(seed);
    if (made.has_queues) made.pod.metadata = "labels: {kueue.x-k8s.io/queue-name: main}";
    const Snapshot with_it =
        yaml::snapshot(made.objects + namespace_without_webhook("ml") +
                       yaml::job("job", 1 + seed % 2, made.pod, made.has_queues ? "suspend: true" : ""));
    const Plan plan = make_plan(with_it, {with_it.controllers.at(0).demands}, catalog(), {});
    const bool flavor_is_full = std::ranges::count(plan.findings, "kueue-flavor-full", &Finding::code) > 0;
    const Verdict planned = is_yes(plan.verdict) ? Verdict::fits
                            : flavor_is_full     ? Verdict::does_not_fit
                                                 : plan.verdict;
    EXPECT_EQ(to_string(planned), to_string(verdict_in(diagnose(with_it, catalog(), {.name = "job"}).at(0))))
        << "seed " << seed;
    ++verdicts[planned];
  }
  for (const Verdict verdict : {Verdict::fits, Verdict::queues, Verdict::needs_scale_up, Verdict::does_not_fit})
    EXPECT_GT(verdicts[verdict], 3);
}

TEST(Commands, TheLargestPodThatUsageOffersIsTheLargestThatPlanTakes) {
  int offered = 0;
  for (int seed = 0; seed < case_count(100); ++seed) {
    const Snapshot cluster = yaml::snapshot(generated_cluster(seed).objects + namespace_without_webhook("elsewhere"));
    const auto fits = [&](std::int64_t units) {
      const Demand demand{
          .workload = {"Pod", "elsewhere", "probe"},
          .gpu = WholeDevices{units},
          .pod = {.containers = {{.requests = {{"cpu", 1}}}}, .tolerations = {{.key = "team", .any_value = true}}}};
      return is_yes(make_plan(cluster, {{&demand, 1}}, catalog(), {}).verdict);
    };
    std::int64_t largest = 0;
    for (const LargestPod& pod : usage_of(cluster, catalog()).largest)
      largest = pod.resource == "nvidia.com/gpu" ? std::max(largest, pod.units) : largest;
    EXPECT_TRUE(largest == 0 || fits(largest)) << "seed " << seed;
    EXPECT_FALSE(fits(largest + 1)) << "seed " << seed;
    offered += largest > 0 ? 1 : 0;
  }
  EXPECT_GT(offered, 30);
}

// All that a rule can read of the state.
auto readings_of(const ClusterState& cluster) {
  std::vector<std::tuple<Node, Resources, std::vector<const Pod*>, std::size_t, std::int64_t, bool>> nodes;
  for (const NodeState& node : cluster.nodes()) {
    const auto held =
        std::ranges::count_if(node.devices.devices, [](const GpuDevice& gpu) { return gpu.allocations > 0; });
    nodes.emplace_back(*node.node, node.free, node.held.pods, node.units.size(), held, node.is_removed);
  }
  const bool has_queues = !cluster.snapshot().budgets.cluster_queues.empty();
  return std::tuple(nodes, cluster.pods_matching({}).size(), cluster.domains("zone").of_node,
                    has_queues ? cluster.queues().available({"team", "old", "cpu"}) : 0);
}

void change_something(ClusterState& cluster, Dice& dice, int depth) {
  const auto before = readings_of(cluster);
  {
    const Trial trial(cluster);
    const std::vector<Pod>& pods = observed_pods(cluster.snapshot());
    for (int n = 0; n < 4; ++n) {
      const auto node =
          static_cast<std::size_t>(dice.between(0, static_cast<int>(cluster.snapshot().nodes.size()) - 1));
      std::vector<Change> changes{
          change::RemoveNode{node}, uncut(cluster, node), change::EditNode{node, change::EditNode::Edit::repair},
          change::Place{node, std::make_shared<const Pod>(), 2},
          change::SetNode{{.name = dice.one_of<std::string>({"new", "newer"}), .labels = {{"zone", "c"}}}}};
      for (const Pod& pod : pods) changes.emplace_back(change::StopPod{&pod});
      if (!cluster.snapshot().budgets.cluster_queues.empty())
        changes.emplace_back(change::ReserveQuota{"team", "old", "cpu", 5000});
      cluster.apply(dice.one_of(changes));
      if (depth > 0 && n == 1) change_something(cluster, dice, depth - 1);
    }
  }
  EXPECT_TRUE(readings_of(cluster) == before);
}

TEST(ClusterState, ATrialUndoesEveryChangeAtEveryDepth) {
  for (int seed = 0; seed < case_count(50); ++seed) {
    SCOPED_TRACE(seed);
    const Snapshot snapshot = yaml::snapshot(generated_cluster(seed).objects);
    ClusterState cluster(snapshot, catalog());
    Dice dice(static_cast<std::uint64_t>(seed));
    change_something(cluster, dice, 2);
  }
}

TEST(Usage, ANodeThatIsBeingRecutOffersNoPod) {
  const Usage usage = usage_of(
      yaml::snapshot(yaml::node("a", {yaml::a100_labels(4) + ", nvidia.com/mig.config.state: pending"})), catalog());
  EXPECT_THAT(usage.largest, testing::IsEmpty());
  EXPECT_EQ(usage.cards.stranded, 4);
}

}  // namespace
}  // namespace gpupool::test
