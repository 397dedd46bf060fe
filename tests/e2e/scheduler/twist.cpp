#include "e2e/scheduler/twist.hpp"

#include <algorithm>

#include "support/cluster_text.hpp"

namespace gpupool::test {
namespace {

std::vector<Twist>& added_twists() {
  static std::vector<Twist> twists;
  return twists;
}

}  // namespace

Json from_yaml(const std::string& text) { return doc::to_json(doc::parse(text, "a twist").root()); }

TwistedCase::TwistedCase(int seed)
    : dice(static_cast<std::uint64_t>(seed) + 20'000),
      ns(fmt::format("case-{}", seed)),
      ns_object(from_yaml(yaml::object("v1", "Namespace", "name: " + ns, ""))),
      kind(dice.one_of<std::string>({"Deployment", "Deployment", "StatefulSet", "Job"})),
      replicas(dice.between(1, 4)),
      gpus(dice.one_of<int>({1, 1, 2})),
      pod(from_yaml("{metadata: {labels: {app: work, release: new}}, spec: {containers: [{name: main, image: "
                    "example.com/main}]}}")) {
  for (int n = 0, count = dice.between(2, 3); n < count; ++n) {
    const std::string name = fmt::format("{}-n{}", ns, n);
    const int cards = dice.one_of<int>({2, 4, 4});
    nodes.push_back(
        from_yaml(yaml::node(name, {.labels = fmt::format("{}, zone: {}", yaml::a100_labels(cards), n == 1 ? "b" : "a"),
                                    .resources = fmt::format("nvidia.com/gpu: {}", cards)})));
    if (dice.one_in(3)) add_tenant(name, fmt::format("nvidia.com/gpu: {}", dice.between(1, 2)));
  }
}

Json& TwistedCase::some_node() {
  return nodes[static_cast<std::size_t>(dice.between(0, static_cast<int>(nodes.size()) - 1))];
}

std::string TwistedCase::some_node_name() { return some_node()["metadata"]["name"]; }

std::string TwistedCase::some_zone() { return dice.one_in(2) ? "a" : "b"; }

int TwistedCase::free_gpus(const Json& node) const {
  int left = node["status"]["allocatable"].value("nvidia.com/gpu", 0);
  for (const Json& tenant : existing) {
    if (tenant["kind"] == "Pod" && tenant["spec"].value("nodeName", "") == node["metadata"].value("name", ""))
      left -= tenant.value("/spec/containers/0/resources/limits/nvidia.com~1gpu"_json_pointer, 0);
  }
  return left;
}

Json TwistedCase::object(const std::string& api_version, const std::string& of_kind, const std::string& name,
                         const std::string& body) const {
  return from_yaml(yaml::object(api_version, of_kind, fmt::format("name: {}, namespace: {}", name, ns), body));
}

Json& TwistedCase::add_tenant(const std::string& node, const std::string& limits) {
  return existing.emplace_back(
      from_yaml(yaml::pod(fmt::format("tenant-{}", existing.size()),
                          {.node = node, .limits = limits, .metadata = "labels: {app: tenant}", .ns = ns})));
}

void TwistedCase::add_anywhere(Json object) { (dice.one_in(3) ? input : existing).push_back(std::move(object)); }

Json TwistedCase::workload() const {
  Json made = object(kind == "Job" ? "batch/v1" : "apps/v1", kind, "work", "");
  Json& body = made["spec"];
  body["template"] = pod;
  if (gpus > 0) body["template"]["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] = gpus;
  if (kind == "Job") {
    body["parallelism"] = body["completions"] = replicas;
    body["template"]["spec"]["restartPolicy"] = "Never";
  } else {
    body["replicas"] = replicas;
    body["selector"]["matchLabels"]["app"] = "work";
  }
  if (kind == "StatefulSet") body["podManagementPolicy"] = "Parallel";
  body.merge_patch(workload_spec);
  return made;
}

bool add_twist(Twist twist) {
  std::vector<Twist>& twists = added_twists();
  twists.push_back(std::move(twist));
  std::ranges::sort(twists, {}, [](const Twist& one) { return std::tie(one.turn, one.name); });
  return true;
}

const std::vector<Twist>& all_twists() { return added_twists(); }

}  // namespace gpupool::test
