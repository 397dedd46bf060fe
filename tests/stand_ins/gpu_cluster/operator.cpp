#include "world.hpp"

namespace stand_in {
namespace {

const std::string default_map = "default-mig-parted-config";
const std::string daemon_sets = "/apis/apps/v1/namespaces/" + operator_namespace + "/daemonsets";

Json manager_template(const std::string& map) {
  Json spec = {{"nodeSelector", {{"nvidia.com/gpu.deploy.mig-manager", "true"}}},
               {"tolerations", Json::array({{{"key", "nvidia.com/gpu"}, {"operator", "Exists"}}})},
               {"containers", Json::array({{{"name", manager_app}, {"image", "stand-in.test/mig-manager"}}})},
               {"volumes", nullptr}};
  if (!map.empty()) spec["volumes"] = Json::array({{{"name", "mig-parted-config"}, {"configMap", {{"name", map}}}}});
  return {{"metadata", {{"labels", {{"app", manager_app}}}}}, {"spec", spec}};
}

bool wants_managers(const World& world) {
  return !world.policy.is_null() && at(world.policy, "/spec/migManager/enabled") != false;
}

std::string map_to_mount(const World& world) {
  const std::string named = text(world.policy, "/spec/migManager/config/name");
  return named.empty() && annotation_of(world.policy, "stand-in.test/generation") == "25.10" ? default_map : named;
}

// The real DaemonSet controller then replaces the pods, one node at a time.
void reconcile_daemon_set(World& world) {
  const std::string path = daemon_sets + "/" + manager_app;
  const Json there = world.api.get(path);
  const std::string map = map_to_mount(world);
  if (!wants_managers(world)) {
    if (!there.is_null()) world.api.remove_at_once(path);
  } else if (there.is_null()) {
    world.api.create(
        daemon_sets,
        {{"metadata", {{"name", manager_app}, {"labels", {{"app", manager_app}}}}},
         {"spec", {{"selector", {{"matchLabels", {{"app", manager_app}}}}}, {"template", manager_template(map)}}}});
  } else if (map_of_volume(at(there, "/spec/template/spec"), "mig-parted-config") != map && world.after(2, "remount")) {
    world.api.patch(path, {{"spec", {{"template", manager_template(map)}}}});
  }
}

void reconcile_default_map(World& world) {
  const std::string map = map_to_mount(world);
  if ((!map.empty() && map != default_map) || !world.config_map(operator_namespace, default_map).is_null()) return;
  world.api.create(
      "/api/v1/namespaces/" + operator_namespace + "/configmaps",
      {{"metadata", {{"name", default_map}}}, {"data", {{"config.yaml", mig_config_file(default_config())}}}});
}

void label_new_nodes(World& world) {
  for (const Json& node : world.nodes) {
    const auto machine = world.machines.find(text(node, "/metadata/uid"));
    if (machine == world.machines.end()) continue;
    Json labels = Json::object();
    std::vector<std::string> operands{"device-plugin", "gpu-feature-discovery", "dcgm-exporter"};
    if (machine->second.model != nullptr) operands.emplace_back("mig-manager");
    for (const std::string& operand : operands) {
      const std::string key = "nvidia.com/gpu.deploy." + operand;
      if (label_of(node, key).empty()) labels[key] = "true";
    }
    if (machine->second.model != nullptr && wants_managers(world) && label_of(node, config_label).empty() &&
        text(world.policy, "/spec/migManager/config/default") == "all-disabled") {
      labels[config_label] = "all-disabled";
    }
    if (labels.empty()) continue;
    world.api.patch("/api/v1/nodes/" + name_of(node),
                    {{"metadata", {{"labels", labels}, {"resourceVersion", text(node, "/metadata/resourceVersion")}}}});
  }
}

void play_gitops(World& world, const std::string& policy_path) {
  const std::string beats = annotation_of(world.policy, "stand-in.test/revert-after");
  if (beats.empty() || text(world.policy, "/spec/migManager/config/name").empty()) return;
  if (world.after(std::stoi(beats), "gitops")) {
    world.api.patch(policy_path, {{"spec", {{"migManager", {{"config", {{"name", nullptr}}}}}}}});
  }
}

}  // namespace

void run_operator(World& world) {
  if (world.policy.is_null()) return;
  const std::string path = "/apis/nvidia.com/v1/clusterpolicies/" + name_of(world.policy);
  if (text(world.policy, "/status/state").empty()) {
    world.api.patch(path + "/status", {{"status", {{"state", "ready"}, {"namespace", operator_namespace}}}});
  }
  reconcile_default_map(world);
  reconcile_daemon_set(world);
  label_new_nodes(world);
  play_gitops(world, path);
}

bool managers_are_rolled_out(World& world) {
  int wanted = 0;
  for (const Json& node : world.nodes) {
    if (wants_managers(world) && label_of(node, "nvidia.com/gpu.deploy.mig-manager") == "true") ++wanted;
  }
  for (const Json& pod : world.pods) {
    if (label_of(pod, "app") != manager_app) continue;
    if (!runs_on(pod, text(pod, "/spec/nodeName"))) return false;
    if (map_of_volume(pod["spec"], "mig-parted-config") != map_to_mount(world)) return false;
    --wanted;
  }
  return wanted == 0;
}

}  // namespace stand_in
