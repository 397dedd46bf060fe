#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "doc/json.hpp"
#include "support/cluster_text.hpp"
#include "support/mock_server.hpp"
#include "support/program.hpp"

namespace gpupool::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// The steps of action.yml, in a shallow checkout of a pull request, against a mock of GitHub's API on loopback.
class Action : public testing::Test {
 protected:
  Action() {
    scratch.write("origin/cluster.yaml", yaml::node("a", {yaml::a100_labels(4), "nvidia.com/gpu: 4"}) +
                                             yaml::pod("p", {.node = "a", .limits = "nvidia.com/gpu: 1"}));
    scratch.write("origin/my k8s/serve.yaml", serving(1));
    shell("cd origin; git init -qb main; git add .; git commit -qm base");
  }

  static std::string serving(int replicas) {
    return "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: serve}\nspec:\n  replicas: " +
           std::to_string(replicas) +
           "\n  template: {spec: {containers: [{name: a, image: a, resources: {limits: {nvidia.com/gpu: 1}}}]}}\n";
  }

  ProcessResult attempt(const std::string& script, EnvironmentChanges changes = {}) {
    changes.insert({{"HOME", scratch.path()},
                    {"PATH", build_path("bin") + ":/usr/bin:/bin"},
                    {"GITHUB_ACTION_PATH", source_path("")},
                    {"GITHUB_API_URL", github.url()},
                    {"GITHUB_SERVER_URL", github.url()},
                    {"GITHUB_REPOSITORY", "org/apps"},
                    {"GITHUB_EVENT_PATH", scratch.path("event.json")},
                    {"GITHUB_OUTPUT", scratch.write("outputs", "")},
                    {"GITHUB_PATH", scratch.write("path", "")},
                    {"GITHUB_STEP_SUMMARY", scratch.write("summary", "")},
                    {"RUNNER_TEMP", scratch.path()},
                    {"RUNNER_OS", "Linux"},
                    {"RUNNER_ARCH", "ARM64"}});
    ProcessSpec spec = gpupool_spec({}, std::move(changes));
    spec.arguments = {
        "bash", "-ec",
        "cd; git config --global user.name test; git config --global user.email test@example.com; " + script};
    return run_process(spec);
  }
  void shell(const std::string& script) {
    const ProcessResult result = attempt(script);
    ASSERT_EQ(result.exit_code, 0) << result.err;
  }

  // The event names a base that is gone, as one that the target branch has moved on from may.
  void push(const std::string& file, const std::string& text) {
    shell("cd origin; git checkout -qB change main");
    scratch.write("origin/" + file, text);
    shell(
        R"(cd origin; git add .; git commit -qm change --allow-empty; git checkout -qB merged main; git merge -q --no-ff change
      jq -n --arg head $(git rev-parse change) '{pull_request: {number: 7, head: {sha: $head}, base: {sha: "0000"}}}' > ~/event.json
      cd; rm -rf checkout; git clone -q --depth 1 -b merged file://$HOME/origin checkout)");
  }

  // Fills the step's environment as the runner does, from the inputs and their defaults.
  ProcessResult gate(std::map<std::string, std::string> inputs = {}) {
    inputs.insert({{"files", "my k8s\n"}, {"snapshot", "cluster.yaml"}, {"token", "s3cret"}});
    const doc::Value step = action.root()["runs"]["steps"].items().at(1);
    EnvironmentChanges changes;
    for (const doc::Member& variable : step["env"].members()) {
      const std::string name = split(split(variable.value.text(), '.').at(1), ' ').at(0);
      EXPECT_TRUE(action.root()["inputs"][name]) << name;
      changes[std::string(variable.key)] =
          inputs.contains(name) ? inputs[name] : action.root()["inputs"][name]["default"].text();
    }
    return attempt("cd checkout; " + step["run"].text(), changes);
  }

  MockReply answer(const MockRequest& request) {
    if (files.contains(request.path())) return {.body = files[request.path()]};
    if (request.header("authorization") != "Bearer s3cret") return {.status = 404};
    if (request.path() == "/user" || (request.method != "GET" && is_fork)) return {.status = 403};
    const std::string issues = "/repos/org/apps/issues/";
    if (request.method == "GET" && request.path() == issues + "7/comments") {
      const auto page = std::stoul(request.target.substr(request.target.rfind('=') + 1));
      Json listed = Json::array();
      for (std::size_t i = (page - 1) * 100; i < std::min(page * 100, comments.size()); ++i)
        listed.push_back(comments[i]);
      return {.body = listed.dump()};
    }
    const std::string body = Json::parse(request.body).at("body");
    if (body.size() > 65536) return {.status = 422};
    ++writes;
    if (request.method == "POST" && request.path() == issues + "7/comments") {
      add_comment("Bot", body);
    } else if (request.method == "PATCH" && request.path().starts_with(issues + "comments/")) {
      comments.at(std::stoul(request.path().substr(request.path().rfind('/') + 1)))["body"] = body;
    }
    return {.body = "{}"};
  }
  void add_comment(const std::string& type, const std::string& body) {
    comments.push_back({{"id", comments.size()}, {"body", body}, {"user", {{"type", type}, {"login", type}}}});
  }
  [[nodiscard]] std::string last_comment() const { return comments.empty() ? "" : comments.back()["body"]; }

  Scratch scratch;
  doc::Stream action = doc::parse_file(source_path("action.yml"));
  std::vector<Json> comments;
  std::map<std::string, std::string> files;
  bool is_fork = false;
  int writes = 0;
  MockServer github{[this](const MockRequest& request) { return answer(request); }};
};

TEST_F(Action, KeepsOneCommentUpToDateAndMarksTheChangedLine) {
  for (int i = 0; i < 130; ++i) add_comment("User", "<!-- gpupool:plan --> typed by someone");
  push("my k8s/serve.yaml", serving(9));
  const ProcessResult failed = gate();
  EXPECT_EQ(failed.exit_code, 1) << failed.err;
  EXPECT_THAT(last_comment(), testing::AllOf(HasSubstr("does-not-fit"), HasSubstr("The base: fits")));
  EXPECT_THAT(failed.out, HasSubstr("\n::error file=my k8s/serve.yaml,line=5,title=insufficient-gpus::"));
  EXPECT_THAT(failed.out + failed.err, Not(HasSubstr("s3cret")));
  EXPECT_THAT(read_file(scratch.path("outputs")), testing::StartsWith("verdict=does-not-fit\nsarif=/"));
  EXPECT_EQ(gate().exit_code, 1);
  EXPECT_EQ(writes, 1);

  push("my k8s/serve.yaml", serving(3));
  EXPECT_EQ(gate().exit_code, 0);
  EXPECT_THAT(last_comment(), HasSubstr("GPU plan: fits"));
  EXPECT_EQ(comments.size(), 131U);
  EXPECT_EQ(gate({{"name", "staging -->"}}).exit_code, 0);
  EXPECT_EQ(comments.size(), 132U);
  shell("cd checkout; test -z \"$(git status --porcelain)\"");
}

TEST_F(Action, TakesBackAYesWhenThereIsNoPlan) {
  push("my k8s/serve.yaml", serving(2));
  EXPECT_EQ(gate().exit_code, 0);
  push("my k8s/serve.yaml", "kind: [");
  EXPECT_EQ(gate().exit_code, 2);
  EXPECT_THAT(last_comment(),
              testing::AllOf(HasSubstr("GPU plan: error"), HasSubstr("serve.yaml"), Not(HasSubstr("fits"))));
  EXPECT_EQ(comments.size(), 1U);
}

TEST_F(Action, JudgesOnlyTheChangeAndKeepsItsInputsText) {
  scratch.write("origin/my k8s/serve.yaml", serving(9));
  shell("cd origin; git commit -qam debt");
  const std::string file = "new/$(touch x), 100%.yaml";
  push(file, yaml::object("v1", "ConfigMap", "name: a", "data: {}"));
  EXPECT_EQ(gate({{"files", "my k8s\r\n  " + file + "\n"}}).exit_code, 0);
  EXPECT_EQ(gate({{"base", "none"}}).exit_code, 1);
  EXPECT_EQ(gate({{"base", "none"}, {"flags", "--waive insufficient-gpus\n-n ml\n--gpu-mode=exclusive"}}).exit_code, 0);
  EXPECT_THAT(gate({{"flags", "-n m l"}}).out, HasSubstr("'m l' is no namespace's name"));
  push(file, serving(9));
  EXPECT_THAT(gate({{"files", file}}).out, HasSubstr("::error file=new/$(touch x)%2C 100%25.yaml,line=1,"));
  shell("test ! -e checkout/x");
}

TEST_F(Action, CutsALongCommentAndStillGatesWhereItMayNotWrite) {
  std::string many;
  for (int i = 0; i < 900; ++i)
    many += yaml::object("example.com/v1", "Trainer", "name: t" + std::to_string(i),
                         "spec: {resources: {nvidia.com/gpu: 1}}");
  push("my k8s/many.yaml", many);
  EXPECT_EQ(gate().exit_code, 3);
  EXPECT_THAT(last_comment(), HasSubstr("GPU plan: unknown"));

  is_fork = true;
  push("my k8s/serve.yaml", serving(9));
  const ProcessResult result = gate();
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.out, HasSubstr("::warning::The comment was not written"));
  EXPECT_THAT(read_file(scratch.path("summary")), HasSubstr("does-not-fit"));
}

TEST_F(Action, InstallsTheReleaseOfItsOwnVersionIfTheChecksumHolds) {
  const std::string version(program_version());
  const std::string name = "gpupool-" + version + "-linux-arm64";
  const std::string release = "/us/gpupool/releases/download/v" + version + "/";
  const auto install = [&] {
    return attempt(action.root()["runs"]["steps"].items().at(0)["run"].text(),
                   {{"PATH", "/usr/bin:/bin"}, {"ACTION_REPOSITORY", "us/gpupool"}});
  };
  if (std::filesystem::exists("/usr/bin/gpupool")) GTEST_SKIP() << "gpupool is installed";
  EXPECT_THAT(install().out, HasSubstr("could not be fetched"));
  scratch.write(name + "/bin/gpupool", "the program");
  shell("tar -czf " + name + ".tar.gz " + name + "; \"$GITHUB_ACTION_PATH/scripts/index-release.sh\" . " + version);
  for (const std::string& file : {name + ".tar.gz", std::string("SHA256SUMS")})
    files[release + file] = read_file(scratch.path(file));
  EXPECT_EQ(install().exit_code, 0);
  EXPECT_EQ(read_file(std::string(trim(read_file(scratch.path("path")))) + "/gpupool"), "the program");
  files[release + name + ".tar.gz"] += "more";
  EXPECT_THAT(install().out, HasSubstr("does not match"));
  EXPECT_EQ(read_file(scratch.path("path")), "");
}

}  // namespace
}  // namespace gpupool::test
