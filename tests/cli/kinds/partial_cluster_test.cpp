#include <filesystem>

#include "cli/kinds/running.hpp"
#include "support/mock_server.hpp"

namespace gpupool::test {
namespace {

const std::string one_namespace = yaml::node("a") + yaml::pod("p", {.node = "a"});

std::string pod_json(const std::string& name) {
  return R"({"metadata": {"name": ")" + name +
         R"(", "namespace": "kube-system"}, "spec": {"containers": [{"name": "c"}]}})";
}
std::string pod_page(const std::string& metadata, const std::string& items) {
  return R"({"apiVersion": "v1", "kind": "PodList", "metadata": {)" + metadata + R"(}, "items": [)" + items + "]}";
}
std::string leaving(int items) { return fmt::format(R"("continue": "after{0}", "remainingItemCount": {0})", items); }

TEST(PartialCluster, PodsOfOneNamespaceAreAFindingInEveryFormatAndKeepTheVerdict) {
  for (const char* format : {"table", "json", "yaml", "markdown"}) {
    const ProcessResult plan = run_over(one_namespace, {"plan", "-o", format}, yaml::job("j", 1));
    EXPECT_EQ(plan.exit_code, 0);
    EXPECT_THAT(plan.out, HasSubstr("partial-cluster")) << format;
    EXPECT_THAT(run_over(one_namespace, {"usage", "-o", format}).out, HasSubstr("partial-cluster")) << format;
  }
  for (const char* format : {"table", "json"})
    EXPECT_THAT(run_over(one_namespace, {"why", "-o", format}).out, HasSubstr("partial-cluster"));
  EXPECT_THAT(run_over(one_namespace, {"usage", "-o", "csv"}).err, HasSubstr("without -A"));
  EXPECT_EQ(run_over(one_namespace + yaml::pod("dns", {.node = "a", .ns = "kube-system"}), {"usage"}).err, "");
}

TEST(PartialCluster, EachCommandWarnsOnStandardError) {
  for (const std::string command : {"usage", "why", "plan", "render", "explain", "size"}) {
    const bool takes_files = command == "plan" || command == "render" || command == "explain";
    const ProcessResult result = command == "size"
                                     ? run_over(one_namespace, {command, "Qwen3-8B"})
                                     : run_over(one_namespace, {command}, takes_files ? yaml::job("j", 1) : "");
    EXPECT_THAT(result.err, HasSubstr("without -A")) << command;
  }
}

TEST(PartialCluster, TheWarningSurvivesASnapshotOfASnapshot) {
  std::string saved = run_over(one_namespace, {"snapshot"}).out;
  saved = run_gpupool({"snapshot", "--snapshot", "-", "-o", "yaml"}, saved).out;
  const auto findings =
      nlohmann::json::parse(run_gpupool({"usage", "--snapshot", "-", "-o", "json"}, saved).out)["findings"];
  EXPECT_EQ(std::ranges::count(findings, "partial-cluster",
                               [](const auto& finding) { return finding["code"].template get<std::string>(); }),
            1);
}

TEST(PartialCluster, SavedPagesMustAllBeThere) {
  const Scratch folder;
  folder.write("nodes.yaml", yaml::node("a"));
  folder.write("1.json", pod_page(leaving(2), pod_json("p")));
  folder.write("3.json", pod_page("", pod_json("r")));
  const ProcessResult gap = run_gpupool({"usage", "--snapshot", folder.path(), "--assume-idle"});
  EXPECT_EQ(gap.exit_code, 3);
  EXPECT_THAT(gap.err, HasSubstr("a page of the Pod list is missing"));
  folder.write("2.json", pod_page(leaving(1), pod_json("q")));
  EXPECT_EQ(run_gpupool({"usage", "--snapshot", folder.path()}).exit_code, 0);
}

TEST(PartialCluster, TwoClustersAreNotMergedEvenAsSnapshots) {
  const auto saved = [](const std::string& uid) {
    return run_over(yaml::object("v1", "Node", "name: a, uid: " + uid, "spec: {}"), {"snapshot"}).out;
  };
  const Scratch folder;
  const std::string east = folder.write("east.json", saved("one"));
  const ProcessResult both =
      run_gpupool({"usage", "--snapshot", east, "--snapshot", folder.write("west.json", saved("two"))});
  EXPECT_EQ(both.exit_code, 2);
  EXPECT_THAT(both.err, HasSubstr("Node a has another UID than in " + east));
  EXPECT_EQ(run_gpupool({"usage", "--snapshot", east, "--snapshot", east}).exit_code, 0);
}

TEST(PartialCluster, ALinkedFolderIsReadOnce) {
  const Scratch folder;
  const Scratch elsewhere;
  folder.write("a.yaml", yaml::job("a", 1));
  elsewhere.write("b.yaml", yaml::job("b", 2));
  for (const char* name : {"team", "again"})
    std::filesystem::create_directory_symlink(elsewhere.path(), folder.path(name));
  std::filesystem::create_directory_symlink(folder.path(), elsewhere.path("back"));
  EXPECT_THAT(run_gpupool({"explain", "-f", folder.path()}).out, HasSubstr("3 whole GPUs"));
  std::filesystem::create_directory_symlink(folder.path("gone"), folder.path("broken"));
  EXPECT_THAT(run_gpupool({"explain", "-f", folder.path()}).err, HasSubstr("broken: is a link that leads nowhere"));
}

TEST(PartialCluster, DescribeTextIsToldWhatToSaveInstead) {
  const std::string text = "$ kubectl describe node a\nName:     a\nRoles:    <none>\nLabels:   a=b\n          c=d\n";
  EXPECT_THAT(run_gpupool({"usage", "--snapshot", "-"}, text).err, HasSubstr("kubectl get nodes,pods -A -o json"));
  EXPECT_THAT(run_gpupool({"explain", "-f", "-"}, text).err, HasSubstr("kubectl describe"));
}

// `usage` against a server that has no nodes, and answers the request for pods with `pods`, given its number.
ProcessResult usage_with_pods(const std::function<std::string(int)>& pods) {
  int asked = 0;
  const MockServer server([&](const MockRequest& request) -> MockReply {
    if (request.path() == "/api/v1/pods") return {.body = pods(asked++)};
    if (request.path() == "/api/v1/nodes") return {.body = R"({"kind": "NodeList", "items": []})"};
    return {.status = 404};
  });
  return run_gpupool({"usage", "--server", server.url()});
}

TEST(PartialCluster, OnlyAWellFormedListOfWholePodsIsBelieved) {
  for (const std::string& body : {pod_page("", ""), std::string(R"({"kind": "PodList", "items": null})")})
    EXPECT_EQ(usage_with_pods([&](int) { return body; }).exit_code, 0) << body;
  for (const std::string& body :
       {std::string(R"({"items": []})"), std::string(R"({"kind": "ServiceList", "items": []})"),
        std::string(R"({"kind": "Table", "rows": []})"), pod_page("", R"({"metadata": {"name": "p"}})"),
        pod_page("", "7"), pod_page(R"("remainingItemCount": 5)", pod_json("p"))}) {
    EXPECT_EQ(usage_with_pods([&](int) { return body; }).exit_code, 3) << body;
  }
}

TEST(PartialCluster, PagingThatSkipsOrNeverEndsIsStopped) {
  const auto token = [](int page) { return fmt::format(R"("continue": "t{}")", page); };
  EXPECT_THAT(usage_with_pods([](int page) {
                return pod_page(page == 0 ? leaving(2) : "", pod_json(std::to_string(page)));
              }).err,
              HasSubstr("is missing"));
  EXPECT_THAT(usage_with_pods([&](int page) { return pod_page(token(page), pod_json("same")); }).err,
              HasSubstr("again and again"));
  const ProcessResult endless =
      usage_with_pods([&](int page) { return pod_page(token(page), pod_json(std::to_string(page))); });
  EXPECT_EQ(endless.exit_code, 3);
  EXPECT_THAT(endless.err, HasSubstr("does not end"));
}

}  // namespace
}  // namespace gpupool::test
