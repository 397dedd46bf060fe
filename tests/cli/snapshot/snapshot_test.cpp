#include <gmock/gmock.h>

#include <algorithm>
#include <thread>

#include "base/files.hpp"
#include "base/text.hpp"
#include "objects/snapshot_files.hpp"
#include "support/mock_server.hpp"
#include "support/program.hpp"

namespace gpupool::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

std::string first_format() { return read_file(source_path("tests/fixtures/formats/snapshot-v1.json")); }

ProcessResult redact(const std::string& input, const std::string& format = "json") {
  return run_gpupool({"snapshot", "--snapshot", "-", "-o", format}, input);
}

TEST(SnapshotFiles, WarnOfADumpThatLacksNamespaces) {
  const Scratch dump;
  const std::string no_pods = R"({"apiVersion": "v1", "kind": "PodList", "items": []})";
  dump.write("nodes.json", first_format());
  dump.write("kube-system/pods.json", no_pods);
  EXPECT_THAT(run_gpupool({"usage", "--snapshot", dump.path()}).err, HasSubstr("--all-namespaces"));
  dump.write("kube-public/pods.json", no_pods);
  EXPECT_THAT(run_gpupool({"usage", "--snapshot", dump.path()}).err, Not(HasSubstr("--all-namespaces")));
}

TEST(SnapshotFiles, WarnOfSuchADumpOnStandardInputToo) {
  std::string dump = first_format();
  for (int namespaces = 1; namespaces <= 4; ++namespaces) {
    dump += R"({"apiVersion": "v1", "kind": "ReplicationControllerList", "items": []})";
    EXPECT_EQ(contains(run_gpupool({"usage", "--snapshot", "-"}, dump).err, "--all-namespaces"), namespaces < 4);
  }
}

TEST(SnapshotFormat, VersionOneIsReadAndWrittenAsItAlwaysWas) {
  const Snapshot cluster = objects::parse_snapshot(first_format(), "snapshot-v1.json");
  EXPECT_EQ(cluster.taken_at, parse_time("2026-01-31T12:00:00Z"));
  EXPECT_EQ(cluster.extended_resource_toleration, false);
  EXPECT_EQ(amount_of(requests_of(observed_pods(cluster).at(0).spec), "nvidia.com/gpu"), 3);
  EXPECT_EQ(cluster.budgets.quotas.size(), 1);
  const ProcessResult again = redact(first_format());
  EXPECT_EQ(again.out, first_format());
  EXPECT_THAT(again.err, HasSubstr("holds no LimitRange objects"));
  EXPECT_EQ(redact(redact(first_format(), "yaml").out).out, first_format());
}

TEST(SnapshotFormat, ANewerVersionIsRefused) {
  std::string newer = first_format();
  newer[newer.find("1,")] = '2';
  const ProcessResult result = redact(newer);
  EXPECT_EQ(result.exit_code, 2);
  EXPECT_THAT(result.err, HasSubstr("Upgrade gpupool"));
  EXPECT_EQ(result.out, "");
}

TEST(SnapshotFormat, YamlThatLostItsLastItemsIsNotTakenForWhole) {
  const std::string yaml = redact(first_format(), "yaml").out;
  EXPECT_EQ(redact(yaml.substr(0, yaml.rfind("- apiVersion"))).exit_code, 2);
}

TEST(SnapshotCommand, RedactsWhatKubectlSaved) {
  const ProcessResult result =
      redact(read_file(source_path("tests/fixtures/kube/every-field.yaml")) +
             "---\n{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: hunter2}}\n");
  EXPECT_EQ(result.exit_code, 0) << result.err;
  EXPECT_THAT(result.out, ::testing::AllOf(HasSubstr("--gpu-memory-utilization=0.5"), HasSubstr("\"rejected\"")));
  EXPECT_THAT(result.out, Not(::testing::AnyOf(HasSubstr("hunter2"), HasSubstr("\"done\""), HasSubstr("takenAt"))));
}

TEST(SnapshotCommand, KeepsWhatSharingLayersHaveGivenOut) {
  const std::string cluster = read_file(source_path("tests/fixtures/kube/layers.yaml"));
  const auto usage_of = [](const std::string& text) { return run_gpupool({"usage", "--snapshot", "-"}, text).out; };
  EXPECT_THAT(usage_of(cluster), ::testing::AllOf(HasSubstr("4000 of 16000 MiB"), HasSubstr("8000 of 16000 MiB"),
                                                  HasSubstr("GPU-sliced"), HasSubstr("unusable")));
  EXPECT_EQ(usage_of(redact(cluster).out), usage_of(cluster));
}

TEST(SnapshotCommand, NodesAloneAreSavedOnlyWhenSaidToBeIdle) {
  const std::string node = "{apiVersion: v1, kind: Node, metadata: {name: a}}";
  EXPECT_EQ(redact(node).exit_code, 3);
  EXPECT_EQ(redact(node).out, "");
  EXPECT_EQ(redact(run_gpupool({"snapshot", "--snapshot", "-", "--assume-idle"}, node).out).exit_code, 0);
}

TEST(SnapshotCommand, TheExampleClusterSurvivesIt) {
  const std::string saved = run_gpupool({"snapshot", "--demo"}).out;
  const ProcessResult usage = run_gpupool({"usage", "--snapshot", "-", "-o", "json"}, saved);
  EXPECT_EQ(usage.exit_code, 0);
  EXPECT_EQ(usage.out, run_gpupool({"usage", "--demo", "-o", "json"}).out);
}

TEST(ChoosingACluster, EachMistakeHasItsExitCode) {
  EXPECT_EQ(run_gpupool({"snapshot"}).exit_code, 3);
  EXPECT_EQ(run_gpupool({"snapshot", "--demo", "--snapshot", "-"}).exit_code, 2);
  EXPECT_EQ(run_gpupool({"snapshot", "--context="}).exit_code, 2);
  EXPECT_EQ(run_gpupool({"snapshot", "--context", "absent"}).exit_code, 2);
}

// A server with one node and no pods, as `kubectl proxy` would show it, that takes `delay` over the pods.
MockServer::Handler small_cluster(Duration delay) {
  return [=](const MockRequest& request) -> MockReply {
    if (request.path() == "/api/v1/nodes") return {.body = R"({"items": [{"metadata": {"name": "a"}}]})"};
    if (request.path() != "/api/v1/pods") return {.status = 404};
    std::this_thread::sleep_for(delay);
    return {.body = R"({"kind": "PodList", "items": []})"};
  };
}

TEST(ChoosingACluster, OnlyAReportMayReadFromTheServersCache) {
  for (const std::string command : {"usage", "snapshot"}) {
    const MockServer server(small_cluster(Duration(0)));
    EXPECT_EQ(run_gpupool({command, "--server", server.url()}).exit_code, 0);
    const auto cached = [](const MockRequest& request) { return contains(request.target, "resourceVersion=0"); };
    EXPECT_EQ(std::ranges::any_of(server.requests(), cached), command == "usage");
  }
}

TEST(ChoosingACluster, ASlowReadShowsProgressOnATerminalOnly) {
  const MockServer server(small_cluster(Duration(1600)));
  ProcessSpec spec = gpupool_spec({"snapshot", "--server", server.url()}, {{"TERM", "xterm"}, {"SHELL", "/bin/sh"}});
  EXPECT_EQ(run_process(spec).err, "");
  std::string line;
  for (const std::string& word : spec.arguments) line += shell_word(word) + " ";
  spec.arguments = {"script", "--quiet", "--command", line, "/dev/null"};
  EXPECT_THAT(run_process(spec).out, ::testing::AllOf(HasSubstr("Reading the cluster: "), HasSubstr("\r\x1b[K{")));
}

}  // namespace
}  // namespace gpupool::test
