#include "e2e/scheduler/scheduler.hpp"

#include <nlohmann/json.hpp>
#include <stdexcept>

namespace gpupool::test {

RealScheduler::Pods RealScheduler::pods() const {
  Pods pods;
  const kube::Listing listing = cluster_.client().list(kube::pod_path("default"));
  for (const doc::Value pod : listing.items) {
    if (!pod["metadata"]["ownerReferences"]) continue;
    ++(pod["spec"]["nodeName"] ? pods.bound : pod["status"]["conditions"] ? pods.refused : pods.untried);
  }
  return pods;
}

RealScheduler::Pods RealScheduler::settle(int expected) const {
  Pods seen;
  EXPECT_TRUE(eventually([&] {
    seen = pods();
    return seen.bound + seen.refused >= expected;
  }));
  return seen;
}

bool RealScheduler::binds(int expected) const {
  return eventually([&] { return pods().bound == expected; }, std::chrono::seconds(45));
}

void RealScheduler::advertise(const std::vector<NodeLayout>& layouts) const {
  for (const NodeLayout& layout : layouts) {
    std::map<std::string, int> units{{"nvidia.com/gpu", 0}};
    for (const CardLayout& card : layout.cards) {
      units["nvidia.com/gpu"] += card.empty() ? 1 : 0;
      for (const auto& [profile, count] : card) units["nvidia.com/mig-" + profile] += count;
    }
    cluster_.patch_status(kube::node_path(layout.node), {{"capacity", units}, {"allocatable", units}});
  }
}

std::vector<Json> RealScheduler::render(const std::string& manifests, std::vector<std::string> flags) const {
  flags.insert(flags.begin(), {"render", "-f", "-"});
  const ProcessResult run = cluster_.gpupool(flags, manifests);
  if (run.exit_code != 0) throw std::runtime_error("render: " + run.err);
  const doc::Stream stream = doc::parse(run.out, "render");
  std::vector<Json> objects;
  for (const doc::Value document : stream.documents) {
    if (document["kind"].text() != "ConfigMap") objects.push_back(doc::to_json(document));
  }
  return objects;
}

Json RealScheduler::plan(const std::string& manifests, std::vector<std::string> flags) const {
  flags.insert(flags.begin(), {"plan", "-o", "json", "-f", "-"});
  const ProcessResult run = cluster_.gpupool(flags, manifests);
  if (run.out.empty()) throw std::runtime_error("plan: " + run.err);
  return Json::parse(run.out);
}

}  // namespace gpupool::test
