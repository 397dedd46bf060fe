#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "doc/json.hpp"
#include "support/cluster_text.hpp"
#include "support/program.hpp"

namespace gpupool::test {
namespace {

using testing::ElementsAre;

// Twelve lines, with the replicas on the fifth, the image on the tenth and the GPUs on the eleventh.
std::string deployment_text(const std::string& name, int replicas, int gpus, const std::string& image = "one") {
  return "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: " + name +
         ", namespace: ml}\nspec:\n  replicas: " + std::to_string(replicas) +
         "\n  template:\n    spec:\n      containers:\n        - name: main\n          image: " + image +
         "\n          resources: {limits: {nvidia.com/gpu: " + std::to_string(gpus) + "}}\n---\n";
}

// Against one node with four GPUs, from the folder that holds the files.
class Sarif : public testing::Test {
 protected:
  // "error insufficient-gpus FILE:5", for each result but the notes on the cluster.
  std::vector<std::string> results(const std::string& change, const std::string& flags,
                                   const std::string& file = "new.yaml") {
    files.write("cluster.yaml", yaml::node("a", {yaml::a100_labels(4), "nvidia.com/gpu: 4"}));
    ProcessSpec spec = gpupool_spec({});
    spec.arguments = {"sh",
                      "-c",
                      R"(cd "$1" && "$0" plan --snapshot cluster.yaml --assume-idle -o sarif -f "$2" )" + flags,
                      spec.arguments[0],
                      files.path(),
                      files.write(file, change)};
    const ProcessResult result = run_process(spec);
    exit_code = result.exit_code;
    run = Json::parse(result.out)["runs"][0];
    std::vector<std::string> found;
    for (const Json& entry : run["results"]) {
      EXPECT_EQ(run["tool"]["driver"]["rules"][entry["ruleIndex"].get<std::size_t>()]["id"], entry["ruleId"]);
      const Json& place = entry.at("locations").at(0)["physicalLocation"];
      if (entry["level"] == "note" && !entry.contains("properties")) continue;
      found.push_back(join({entry["level"], entry["ruleId"], place["artifactLocation"]["uri"]}, " ") + ":" +
                      place["region"]["startLine"].dump());
    }
    EXPECT_EQ(exit_code != 0, contains(join(found, "\n"), "error "));
    return found;
  }
  std::vector<std::string> against(const std::string& base, const std::string& change) {
    files.write("old.yaml", base);
    return results(change, "--base old.yaml");
  }

  Scratch files;
  Json run;
  int exit_code = 0;
};

TEST_F(Sarif, NamesTheObjectsLineByAPathFromTheCurrentFolder) {
  EXPECT_THAT(results("# a\n" + deployment_text("a", 5, 1), "", "k8s/a b#é.yaml"),
              ElementsAre("error insufficient-gpus k8s/a%20b%23%C3%A9.yaml:2"));
  EXPECT_EQ(exit_code, 1);
  EXPECT_EQ(run["properties"]["verdict"], "does-not-fit");
  EXPECT_THAT(results(deployment_text("a", 4, 1), ""), ElementsAre());
}

TEST_F(Sarif, PutsAFindingOnTheLineThatChangedTheDemand) {
  const std::string base = deployment_text("a", 2, 1);
  EXPECT_THAT(against(base, deployment_text("a", 5, 1, "two")), ElementsAre("error insufficient-gpus new.yaml:5"));
  EXPECT_EQ(run["results"].back()["baselineState"], "new");
  EXPECT_THAT(against(base, "# moved\n" + deployment_text("a", 2, 3, "two")),
              ElementsAre(testing::EndsWith("new.yaml:12")));
  EXPECT_THAT(against(deployment_text("z", 0, 1), deployment_text("z", 0, 1, "two") + deployment_text("a", 5, 1)),
              ElementsAre("error insufficient-gpus new.yaml:13"));
}

TEST_F(Sarif, PutsWhatBefallsAnUntouchedWorkloadOnTheEditToo) {
  for (const char* grown : {"a", "z"}) {
    const std::string other = deployment_text("m", 3, 1);
    EXPECT_THAT(against(other + deployment_text(grown, 1, 1), other + deployment_text(grown, 2, 1)),
                testing::Each(testing::EndsWith("new.yaml:17")));
    EXPECT_EQ(exit_code, 1);
  }
}

TEST_F(Sarif, PutsWhatADeletedLineBringsBesideIt) {
  std::string unpaused = deployment_text("b", 0, 16);
  unpaused.erase(unpaused.find("  replicas: 0\n"), 14);
  EXPECT_THAT(against(deployment_text("a", 1, 1) + deployment_text("b", 0, 16), deployment_text("a", 2, 1) + unpaused),
              ElementsAre(testing::EndsWith("new.yaml:17")));
}

TEST_F(Sarif, InventsNoFileForStandardInputAndKeepsSentencesApart) {
  const std::string cluster = files.write("cluster.yaml", yaml::node("a", {yaml::a100_labels(4), "nvidia.com/gpu: 4"}));
  const std::string quota =
      yaml::object("v1", "ResourceQuota", "name: q, namespace: ml", "spec: {hard: {requests.nvidia.com/gpu: 1}}");
  const ProcessResult result = run_gpupool({"plan", "-f", "-", "--snapshot", cluster, "--assume-idle", "-o", "sarif"},
                                           deployment_text("a", 2, 1) + quota);
  const Json found = Json::parse(result.out)["runs"][0]["results"];
  const auto error =
      std::find_if(found.begin(), found.end(), [](const Json& entry) { return entry["level"] == "error"; });
  ASSERT_NE(error, found.end());
  EXPECT_FALSE(error->contains("locations"));
  EXPECT_THAT((*error)["message"]["text"].get<std::string>(), testing::HasSubstr("more needed. Raise"));
}

TEST_F(Sarif, FollowsAFlowComponentByComponent) {
  const auto flow = [](int count) {
    return "apiVersion: gpupool.dev/v1\nkind: Flow\nmetadata: {name: f}\nspec:\n  components:\n    - {name: a, image: "
           "a" +
           std::to_string(count) + "}\n    - name: b\n      image: b\n      gpu: {count: " + std::to_string(count) +
           "}\n";
  };
  files.write("old.yaml", flow(1));
  EXPECT_THAT(results(flow(8), "--base old.yaml --pool kubernetes.io/hostname=a"),
              ElementsAre(testing::EndsWith("new.yaml:9")));
}

TEST_F(Sarif, OlderDebtAndWhatIsWaivedAreNotesAndUnknownIsAnError) {
  const std::string debt = deployment_text("a", 5, 1);
  EXPECT_THAT(against(debt, debt), ElementsAre("note insufficient-gpus new.yaml:1"));
  EXPECT_EQ(run["results"].back()["baselineState"], "unchanged");
  EXPECT_THAT(results(debt, "--waive insufficient-gpus"), ElementsAre("note insufficient-gpus new.yaml:1"));
  EXPECT_TRUE(run["results"].back().contains("suppressions"));
  EXPECT_THAT(
      results(yaml::object("example.com/v1", "Trainer", "name: t", "spec: {resources: {nvidia.com/gpu: 1}}"), ""),
      ElementsAre(testing::StartsWith("error not-modelled")));
  EXPECT_EQ(exit_code, 3);
}

}  // namespace
}  // namespace gpupool::test
