#include <fmt/core.h>

#include <random>

#include "support/gangs_text.hpp"
#include "unit/plan/examples.hpp"

namespace gpupool::test {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

// So many nodes of 8 GPUs in each rack.
std::string racks_of(const std::vector<int>& sizes) {
  std::string nodes;
  for (std::size_t rack = 0; rack < sizes.size(); ++rack) {
    for (int n = 0; n < sizes[rack]; ++n)
      nodes += yaml::rack_node(fmt::format("n{}-{}", rack, n), fmt::format("r{}", rack), 8, "block: b");
  }
  return nodes;
}

std::string template_of(int gpus, const std::string& annotations = {}, const std::string& spec = {}) {
  return fmt::format(
      "{{metadata: {{annotations: {{{}}}}}, spec: {{containers: [{{name: c, image: i, resources: {{limits: "
      "{{nvidia.com/gpu: {}}}}}}}], {}}}}}",
      annotations, gpus, spec);
}

const std::string a_rack_each = "annotations: {leaderworkerset.sigs.k8s.io/exclusive-topology: rack}";
const std::string one_rack = "kueue.x-k8s.io/podset-required-topology: rack";
const std::string in_kueue = "labels: {kueue.x-k8s.io/queue-name: main}";

std::string lws(int groups, int size, const std::string& metadata, const std::string& worker = template_of(8),
                const std::string& more = {}) {
  return yaml::object("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "name: l, namespace: ml, " + metadata,
                      fmt::format("spec: {{replicas: {}, leaderWorkerTemplate: {{size: {}, workerTemplate: {}, {}}}}}",
                                  groups, size, worker, more));
}

std::string kueue_thing(const std::string& kind, const std::string& name, const std::string& spec) {
  return yaml::object("kueue.x-k8s.io/v1beta2", kind, "name: " + name, "spec: {" + spec + "}");
}

std::string kueue_with_racks() {
  return yaml::kueue_queues(100000, 0) + kueue_thing("ResourceFlavor", "any", "topologyName: t") +
         kueue_thing("Topology", "t", "levels: [{nodeLabel: block}, {nodeLabel: rack}]");
}

std::string kueue_job(int pods, const std::string& annotations = {}, const std::string& metadata = {}) {
  return yaml::object("batch/v1", "Job", "name: j, namespace: ml, " + in_kueue + ", " + metadata,
                      fmt::format("spec: {{parallelism: {}, template: {}}}", pods,
                                  template_of(8, annotations, "restartPolicy: Never")));
}

TEST(ExclusiveTopology, IsProvenOnlyWhereAnyRackWouldDo) {
  EXPECT_EQ(plan_on(racks_of({2, 2}), lws(2, 2, a_rack_each)).verdict, Verdict::fits);
  // The scheduler may give a leader the small rack, where its worker finds no room.
  EXPECT_EQ(plan_on(racks_of({1, 2}), lws(1, 2, a_rack_each)).verdict, Verdict::fits_if_packed);
  const Plan plan = plan_on(racks_of({4, 1}), lws(2, 2, a_rack_each));
  EXPECT_EQ(plan.verdict, Verdict::does_not_fit);
  EXPECT_THAT(said(plan, "no-topology-domain"),
              HasSubstr("room for 1 group, and then the best, r1, has room for 1 pod"));
  EXPECT_THAT(said(plan_on(yaml::node("a"), lws(1, 2, a_rack_each, template_of(1))), "no-topology-domain"),
              HasSubstr("no node has that label"));
}

TEST(ExclusiveTopology, AgreesWithACountOfRacksAtAnySize) {
  std::mt19937 random(7);
  const auto up_to = [&](unsigned most) { return static_cast<int>(1 + random() % most); };
  for (int round = 0; round < 30; ++round) {
    std::vector<int> racks(static_cast<std::size_t>(up_to(round < 26 ? 5 : 60)));
    for (int& nodes : racks) nodes = up_to(4);
    const int size = up_to(4);
    const auto room = static_cast<int>(std::ranges::count_if(racks, [&](int nodes) { return nodes >= size; }));
    const std::string leader = round % 2 == 0 ? "" : "leaderTemplate: " + template_of(8);
    SCOPED_TRACE(round);
    EXPECT_TRUE(is_yes(plan_on(racks_of(racks), lws(room, size, a_rack_each, template_of(8), leader)).verdict));
    EXPECT_EQ(plan_on(racks_of(racks), lws(room + 1, size, a_rack_each, template_of(8), leader)).verdict,
              Verdict::does_not_fit);
  }
}

TEST(ExclusiveTopology, LeavesARackToTheGroupThatRunsThere) {
  const std::string other = yaml::pod("p", {"n0-0", "", "", "labels: {leaderworkerset.sigs.k8s.io/group-key: x}"});
  EXPECT_EQ(plan_on(racks_of({2, 2}) + other, lws(2, 2, a_rack_each)).verdict, Verdict::does_not_fit);
  const Plan plan = plan_on(racks_of({2, 2}) + other, lws(1, 2, a_rack_each));
  EXPECT_EQ(plan.verdict, Verdict::fits);
  EXPECT_EQ(plan.workloads.at(0).placements, (std::vector<Placement>{{"n1-0", 1}, {"n1-1", 1}}));
}

TEST(ExclusiveTopology, GivesEachSubgroupARack) {
  const std::string by_subgroup = "annotations: {leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology: rack}";
  const auto verdict = [&](const std::vector<int>& racks, int size) {
    return plan_on(racks_of(racks), lws(1, size, by_subgroup, template_of(8), "subGroupPolicy: {subGroupSize: 2}"))
        .verdict;
  };
  EXPECT_TRUE(is_yes(verdict({2, 2}, 4)));
  EXPECT_EQ(verdict({4, 1}, 4), Verdict::does_not_fit);
  EXPECT_TRUE(is_yes(verdict({2, 3}, 5)));
  EXPECT_EQ(verdict({2, 2, 1}, 5), Verdict::does_not_fit);
}

TEST(ExclusiveTopology, GivesEachJobOfAJobSetARack) {
  const std::string job =
      "template: {spec: {parallelism: 2, template: " + template_of(4, "", "restartPolicy: Never") + "}}";
  const std::string jobs = yaml::object(
      "jobset.x-k8s.io/v1alpha2", "JobSet", "name: s, annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: rack}",
      "spec: {replicatedJobs: [{name: leader, " + job + "}, {name: worker, replicas: 2, " + job + "}]}");
  EXPECT_TRUE(is_yes(plan_on(racks_of({1, 1, 1}), jobs).verdict));
  EXPECT_EQ(plan_on(racks_of({4, 4}), jobs).verdict, Verdict::does_not_fit);
}

TEST(ExclusiveTopology, KeepsApartOnlyTheJobsOfOnePriority) {
  const auto jobs = [](const std::string& name, int priority) {
    return yaml::object("jobset.x-k8s.io/v1alpha2", "JobSet",
                        "name: " + name + ", annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: rack}",
                        "spec: {replicatedJobs: [{name: w, template: {spec: {template: " +
                            template_of(1, "", fmt::format("restartPolicy: Never, priorityClassName: p{}", priority)) +
                            "}}}]}");
  };
  const auto running = [](const std::string& labels) {
    return yaml::pod("p", {"n0-0", "", "priority: 5", "labels: {jobset.sigs.k8s.io/job-key: x, " + labels + "}"});
  };
  std::string cluster = racks_of({1});
  for (const int value : {1, 2})
    cluster += yaml::object("scheduling.k8s.io/v1", "PriorityClass", fmt::format("name: p{}", value),
                            fmt::format("value: {}", value));
  EXPECT_TRUE(is_yes(plan_on(cluster, jobs("a", 1) + jobs("b", 2)).verdict));
  EXPECT_EQ(plan_on(cluster, jobs("a", 1) + jobs("b", 1)).verdict, Verdict::does_not_fit);
  EXPECT_TRUE(is_yes(plan_on(cluster + running("jobset.sigs.k8s.io/priority: '5'"), jobs("a", 1)).verdict));
  EXPECT_EQ(plan_on(cluster + running(""), jobs("a", 1)).verdict, Verdict::does_not_fit);
}

TEST(ExclusiveTopology, MayGetANewRackFromAnAutoscaler) {
  const std::string pool = yaml::object("karpenter.sh/v1", "NodePool", "name: p",
                                        "spec: {template: {metadata: {labels: {rack: new}}, spec: {requirements: "
                                        "[{key: node.kubernetes.io/instance-type, "
                                        "operator: In, values: [p5.48xlarge]}]}}}");
  EXPECT_EQ(plan_on(racks_of({1}) + pool, lws(1, 2, a_rack_each)).verdict, Verdict::needs_scale_up);
}

TEST(KueueTopology, FindsTheOneRackThatHoldsAllPods) {
  std::vector<int> racks(40, 7);
  EXPECT_EQ(plan_on(racks_of(racks) + kueue_with_racks(), kueue_job(8, one_rack)).verdict, Verdict::does_not_fit);
  racks[31] = 8;
  const Plan plan = plan_on(racks_of(racks) + kueue_with_racks(), kueue_job(8, one_rack));
  EXPECT_EQ(plan.verdict, Verdict::fits);
  EXPECT_EQ(plan.workloads.at(0).placements.at(0).node, "n31-0");
}

TEST(KueueTopology, NeedsAFlavorWithThatLevel) {
  for (const std::string& queues :
       {yaml::kueue_queues(100, 0),
        kueue_with_racks() + kueue_thing("Topology", "t", "levels: [{nodeLabel: block}]")}) {
    const Plan plan = plan_on(racks_of({2}) + queues, kueue_job(2, one_rack));
    EXPECT_EQ(plan.verdict, Verdict::queues);
    EXPECT_THAT(said(plan, "kueue-no-flavor"), HasSubstr("with the level rack"));
  }
}

TEST(KueueTopology, KeepsEachSliceAndEachGroupTogether) {
  const std::string slices =
      "kueue.x-k8s.io/podset-required-topology: block, kueue.x-k8s.io/podset-slice-required-topology: rack, "
      "kueue.x-k8s.io/podset-slice-size: '2'";
  const std::string named = template_of(8, one_rack + ", kueue.x-k8s.io/podset-group-name: g");
  for (const std::string& pairs : {kueue_job(4, slices), lws(2, 2, in_kueue, named, "leaderTemplate: " + named)}) {
    EXPECT_TRUE(is_yes(plan_on(racks_of({1, 4}) + kueue_with_racks(), pairs).verdict));
    EXPECT_TRUE(is_yes(plan_on(racks_of({2, 2}) + kueue_with_racks(), pairs).verdict));
    EXPECT_EQ(plan_on(racks_of({3, 1}) + kueue_with_racks(), pairs).verdict, Verdict::does_not_fit);
  }
}

TEST(KueueChecks, SendAJobWhereTheNodesHereProveNothing) {
  const auto verdict = [](const std::string& controller, int nodes, const std::string& config = {}, int quota = 16) {
    return plan_on(racks_of({nodes}) +
                       yaml::kueue_queues(quota, 0, "admissionChecksStrategy: {admissionChecks: [{name: c}]}") +
                       kueue_thing("AdmissionCheck", "c",
                                   "parameters: {name: p}, controllerName: kueue.x-k8s.io/" + controller) +
                       kueue_thing("ProvisioningRequestConfig", "p", config),
                   kueue_job(2))
        .verdict;
  };
  for (const int nodes : {1, 2}) {
    EXPECT_EQ(verdict("multikueue", nodes), Verdict::unknown);
    EXPECT_EQ(verdict("provisioning-request", nodes), Verdict::needs_scale_up);
  }
  EXPECT_EQ(verdict("multikueue", 1, "", 8), Verdict::queues);
  EXPECT_EQ(verdict("provisioning-request", 1, "provisioningClassName: check-capacity.autoscaling.x-k8s.io"),
            Verdict::does_not_fit);
  EXPECT_EQ(verdict("provisioning-request", 2, "managedResources: [google.com/tpu]"), Verdict::fits);
}

TEST(KueueEvictions, TakeBackOnlyNominalQuota) {
  const auto plan_with = [](const std::string& policy, int pods) {
    const std::string borrower =
        kueue_thing("ClusterQueue", "other",
                    "cohortName: all, resourceGroups: [{coveredResources: [nvidia.com/gpu], "
                    "flavors: [{name: any, resources: [{name: nvidia.com/gpu, nominalQuota: 8}]}]}]") +
        yaml::object("kueue.x-k8s.io/v1beta2", "LocalQueue", "name: other, namespace: ml",
                     "spec: {clusterQueue: other}");
    const auto holder = [](const std::string& name, const std::string& node) {
      return yaml::pod(name, {node, "nvidia.com/gpu: 8", "", "labels: {kueue.x-k8s.io/queue-name: other}"});
    };
    return plan_on(racks_of({2}) + borrower + holder("p", "n0-0") + holder("q", "n0-1") +
                       yaml::kueue_queues(8, 0, "cohortName: all, preemption: {reclaimWithinCohort: " + policy + "}"),
                   kueue_job(pods));
  };
  const Plan plan = plan_with("Any", 1);
  EXPECT_EQ(plan.verdict, Verdict::preempts);
  EXPECT_EQ(plan.candidates.size(), 1U);
  EXPECT_THAT(said(plan, "preempts"), HasSubstr("takes back the quota of its queue team from other"));
  EXPECT_EQ(plan_with("Any", 2).verdict, Verdict::queues);
  EXPECT_EQ(plan_with("Never", 1).verdict, Verdict::queues);
  EXPECT_EQ(plan_with("LowerPriority", 1).verdict, Verdict::queues);
}

TEST(KueuePartialAdmission, StartsAJobWithThePodsThatItHasQuotaFor) {
  const std::string job = kueue_job(4, "", "annotations: {kueue.x-k8s.io/job-min-parallelism: '2'}");
  const Plan plan = plan_on(racks_of({3}) + yaml::kueue_queues(24, 0), job);
  EXPECT_EQ(plan.verdict, Verdict::fits);
  EXPECT_THAT(said(plan, "kueue-starts-smaller"), HasSubstr("3 pods only"));
  EXPECT_EQ(plan_on(racks_of({3}) + yaml::kueue_queues(8, 0), job).verdict, Verdict::queues);
}

TEST(OneModel, IsWarnedOfUnlikeNodesUnlessSomethingKeepsItFromThem) {
  for (const auto& [label, code] : {std::pair("nvidia.com/gpu.product", "mixed-gpu-models"),
                                    std::pair("nvidia.com/gpu.clique", "across-nvlink-cliques")}) {
    std::string nodes;
    for (int n = 0; n < 4; ++n)
      nodes +=
          yaml::rack_node(fmt::format("n{}", n), fmt::format("r{}", n / 2), 8, fmt::format("{}: k{}", label, n / 2));
    const auto codes = [&](const std::string& input) { return yaml::codes(plan_on(nodes, input).findings); };
    EXPECT_THAT(codes(lws(1, 2, "")), Contains(code));
    EXPECT_THAT(codes(lws(1, 2, "", template_of(8), "leaderTemplate: " + template_of(8))), Contains(code));
    EXPECT_THAT(codes(lws(2, 1, "")), Not(Contains(code)));
    EXPECT_THAT(codes(spanners("apart", 2, 8)), Not(Contains(code)));
    EXPECT_THAT(codes(lws(1, 2, a_rack_each)), Not(Contains(code)));
    EXPECT_THAT(codes(lws(1, 2, "", template_of(8, "", "nodeSelector: {rack: r1}"))), Not(Contains(code)));
  }
}

}  // namespace
}  // namespace gpupool::test
