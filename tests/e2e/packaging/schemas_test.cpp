#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "doc/json.hpp"
#include "local/platform.hpp"
#include "support/control_plane.hpp"
#include "support/gpu_cluster.hpp"
#include "support/program.hpp"
#include "support/served.hpp"
#include "support/servers.hpp"

namespace gpupool::test {
namespace {

std::string schema_path(const std::string& name) { return source_path("schemas/" + name + ".schema.json"); }

// The published schemas allow keys that a later release adds. Here a key that they do not describe is drift.
void forbid_undescribed_keys(nlohmann::json& schema) {
  if (!schema.is_structured()) return;
  for (nlohmann::json& part : schema) forbid_undescribed_keys(part);
  if (schema.contains("properties") && schema.contains("type")) schema.emplace("additionalProperties", false);
}

std::string violations_against(const nlohmann::json& rules, const std::string& text) {
  valijson::Schema schema;
  valijson::SchemaParser().populateSchema(valijson::adapters::NlohmannJsonAdapter(rules), schema);
  const nlohmann::json document = nlohmann::json::parse(text);
  valijson::ValidationResults results;
  if (valijson::Validator().validate(schema, valijson::adapters::NlohmannJsonAdapter(document), &results)) return {};
  std::string violations;
  int shown = 0;
  for (valijson::ValidationResults::Error error; shown++ < 4 && results.popError(error);) {
    violations += join(error.context, "") + ": " + error.description + "\n";
  }
  return violations;
}

std::string violations_of(const std::string& schema_name, const std::string& text) {
  nlohmann::json rules = nlohmann::json::parse(read_file(schema_path(schema_name)));
  forbid_undescribed_keys(rules);
  return violations_against(rules, text);
}

std::string yaml_as_json(const std::string& yaml) {
  return doc::json_text(doc::to_json(doc::parse(yaml, "yaml").root()));
}

TEST(Schemas, DescribeEveryKeyOfTheServedMap) {
  EXPECT_EQ(violations_of("fleet", Served({"--demo"}).get("/api/v1/fleet").body), "");
}

TEST(Schemas, DescribeEveryKeyOfEveryOutput) {
  const Scratch scratch;
  const std::string flow = source_path("src/cli/data/demo-flow.yaml");
  const EnvironmentChanges one_gpu{{"LD_LIBRARY_PATH", build_path("stand_ins/nvml:") + build_path("stand_ins/cuda")},
                                   {"FAKE_GPUS", "mig=0,pci=20B210DE,profiles=1g.10gb:1:7:9728:1:0123456"},
                                   {"CUDA_VISIBLE_DEVICES", std::nullopt},
                                   {"GPUPOOL_STATE_DIR", scratch.path()}};
  for (const char* line : {"usage --demo",
                           "usage --demo --by namespace",
                           "usage --demo --by workload",
                           "usage --demo --problems",
                           "explain -f FLOW",
                           "plan --demo",
                           "plan --demo --gpu-mode mix",
                           "plan --demo --gpu-mode shared",
                           "plan --demo --gpu-mode dra",
                           "plan --demo --gpu-mode mix --compact",
                           "plan --demo --base FLOW",
                           "plan --demo -f CHART --base FLOW",
                           "snapshot --demo",
                           "why --demo",
                           "profiles",
                           "size Qwen3-8B --demo",
                           "size Qwen3-32B --gpu h100",
                           "size Giant-70B --gpu l4",
                           "recommend --demo",
                           "cost --demo",
                           "cost --demo --by workload",
                           "devices",
                           "load --copies 2",
                           "grant --gpus 2",
                           "hardware-check",
                           "run --dry-run --gpus 2 true",
                           "run --dry-run --gpu-policy strict --gpus 2 true"}) {
    std::vector<std::string> words = split(line + std::string(" -o json"), ' ');
    std::ranges::replace(words, std::string("FLOW"), flow);
    std::ranges::replace(words, std::string("CHART"), source_path("tests/fixtures/workloads/chart.yaml"));
    const ProcessResult result = run_gpupool(words, {}, one_gpu);
    if (!local::platform::has_linux_calls() && contains(result.err, "built for Linux")) continue;
    ASSERT_NE(result.out, "") << line << ": " << result.err;
    const char* view = contains(line, "--compact") ? "-compact" : contains(line, "--problems") ? "-problems" : "";
    EXPECT_EQ(violations_of(words[0] + view, result.out), "") << line;
  }
  EXPECT_NE(violations_of("plan", R"({"schemaVersion": 1, "verdict": "perhaps"})"), "");
}

TEST(Schemas, SarifIsValidAgainstThatFormatsOwn) {
  const std::string path = test_tools_folder() + "-sarif/schema.json";
  GPUPOOL_REQUIRE(std::filesystem::exists(path) ? "" : "SARIF's schema is missing; 'make test' gets it with npm.");
  const nlohmann::json rules = nlohmann::json::parse(read_file(path));
  const std::string flow = source_path("src/cli/data/demo-flow.yaml");
  const std::string operators = source_path("tests/fixtures/workloads/operators.yaml");
  std::string all;
  for (std::vector<std::string> words :
       std::vector<std::vector<std::string>>{{"--gpu-mode", "mix"},
                                             {"-f", operators},
                                             {"-f", operators, "--base", flow},
                                             {"-f", operators, "--base", operators, "--waive", "not-modelled"},
                                             {"--without-node", "h100-1"}}) {
    words.insert(words.begin(), {"plan", "--demo", "-o", "sarif"});
    const std::string sarif = run_gpupool(words).out;
    EXPECT_EQ(violations_against(rules, sarif), "") << join(words, " ");
    all += sarif;
  }
  for (const char* key : {"locations", "baselineState", "suppressions"}) EXPECT_TRUE(contains(all, key)) << key;
  EXPECT_NE(violations_against(rules, R"({"version": "2.1.0", "runs": [{"tool": {"driver": {}}}]})"), "");
}

using WithACluster = ControlPlaneTest;

TEST_F(WithACluster, TheSchemaDescribesTheStatusOfADeployedFlow) {
  cluster().create(gpu_node({.name = "a"}));
  install_operator(cluster());
  GpuAgents agents(cluster());
  agents.settle();
  const auto deployed = cluster().gpupool({"deploy", "-f", "-", "--gpu-mode", "mix", "--yes"},
                                          "{apiVersion: gpupool.dev/v1, kind: Flow, metadata: {name: f}, spec: "
                                          "{components: [{name: a, image: a, gpu: {memoryGiB: 10}}]}}");
  ASSERT_EQ(deployed.exit_code, 0) << deployed.err;
  const std::string status = cluster().gpupool({"status", "-o", "json"}).out;
  EXPECT_THAT(status, testing::HasSubstr("1g.10gb"));
  EXPECT_EQ(violations_of("status", status), "");
}

TEST_F(WithACluster, TheProbeManifestsMeetTheRestrictedPodSecurityStandard) {
  cluster().apply(
      "{apiVersion: v1, kind: Namespace, metadata: {name: strict, labels: {pod-security.kubernetes.io/warn: "
      "restricted}}}");
  for (const char* command : {"devices", "load"}) {
    const auto applied = cluster().kubectl({"create", "--dry-run=server", "--warnings-as-errors", "-f", "-"},
                                           run_gpupool({command, "--manifest", "-n", "strict"}).out);
    EXPECT_EQ(applied.exit_code, 0) << applied.err;
  }
}

TEST(Schemas, ExistForEveryCommandThatPrintsJson) {
  for (const cli::Command& command : cli::all_commands()) {
    const auto output = std::ranges::find(command.flags, "output", &cli::Flag::name);
    if (output == command.flags.end() || std::ranges::count(output->choices, "json") == 0) continue;
    EXPECT_TRUE(std::filesystem::exists(schema_path(command.name))) << command.name;
  }
}

TEST(Schemas, TakeTheFlowsThatTheProgramTakes) {
  EXPECT_EQ(violations_of("flow", yaml_as_json(read_file(source_path("src/cli/data/demo-flow.yaml")))), "");
  for (const std::string keys : {"gpu: {}",
                                 "gpu: none",
                                 "gpu: {count: 2, fallback: none}",
                                 "gpu: {memoryGiB: 2.5, count: 1}",
                                 "gpu: {memoryGiB: 10Gi}",
                                 "gpu: {resourceName: amd.com/gpu}",
                                 "env: {A: 1}",
                                 "env: [{name: A, value: b}]",
                                 "command: [sleep, 5]",
                                 "resources: {cpu: 2, memory: 1Gi}",
                                 "autoscaling: {max: 8, triggers: []}",
                                 "replicas: 0",
                                 "replicas: -1",
                                 "replica: 2",
                                 "gpu: {count: 0}",
                                 "gpu: {count: 1.5}",
                                 "gpu: {count: 2, memoryGiB: 1}",
                                 "gpu: {memoryGiB: 0}",
                                 "gpu: {memory: 1}",
                                 "gpu: {fallback: never}",
                                 "gpu: 1",
                                 "autoscaling: {triggers: []}"}) {
    const std::string flow =
        "{apiVersion: gpupool.dev/v1, kind: Flow, metadata: {name: f}, spec: {components: [{name: a, " + keys + "}]}}";
    EXPECT_EQ(violations_of("flow", yaml_as_json(flow)).empty(),
              run_gpupool({"explain", "-f", "-"}, flow).exit_code == 0)
        << keys;
  }
}

}  // namespace
}  // namespace gpupool::test
