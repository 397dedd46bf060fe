#include <algorithm>

#include "world.hpp"

// The device plugin and GPU Feature Discovery.
namespace stand_in {
namespace {

const std::string whole_resource = "nvidia.com/gpu";

struct ConfigSource {
  std::string id;  // the plugin reads its config again only when this changes
  std::string ns;
  std::string map;
  std::string key;
};

ConfigSource plain_plugin_source(const Json& pod) {
  ConfigSource source{.id = text(pod, "/metadata/uid"), .ns = text(pod, "/metadata/namespace")};
  const Json& container = at(pod, "/spec/containers/0");
  for (const Json& variable : at(container, "/env")) {
    if (text(variable, "/name") != "CONFIG_FILE") continue;
    const std::string file = text(variable, "/value");
    source.key = file.substr(file.rfind('/') + 1);
    source.map = "nothing-mounted";
    for (const Json& mount : at(container, "/volumeMounts")) {
      if (text(mount, "/mountPath") + "/" + source.key == file)
        source.map = map_of_volume(pod["spec"], text(mount, "/name"));
    }
  }
  return source;
}

ConfigSource config_source(const World& world, const Machine& machine, const Json& node) {
  for (const Json& pod : world.pods) {
    if (runs_on(pod, machine.name) &&
        text(pod, "/spec/containers/0/image").find("k8s-device-plugin") != std::string::npos) {
      return plain_plugin_source(pod);
    }
  }
  ConfigSource source{.ns = operator_namespace,
                      .map = text(world.policy, "/spec/devicePlugin/config/name"),
                      .key = label_of(node, "nvidia.com/device-plugin.config")};
  if (source.key.empty()) source.key = text(world.policy, "/spec/devicePlugin/config/default");
  source.id = source.map + "/" + source.key;
  return source;
}

void load_plugin_config(World& world, Machine& machine, const Json& node) {
  const ConfigSource source = config_source(world, machine, node);
  if (source.id == machine.plugin.loaded_for) return;
  machine.plugin = {.loaded_for = source.id};
  if (source.map.empty() || source.key.empty()) return;
  const Json& data = world.config_map(source.ns, source.map);
  machine.plugin.config_missing = !data.contains(source.key);
  if (!machine.plugin.config_missing) machine.plugin.config = parse_yaml(data[source.key].get<std::string>());
}

struct Offer {
  std::map<std::string, int> resources;
  Json labels = Json::object();
};

// Nothing when the plugin would refuse to start.
std::optional<Offer> devices_of(const Machine& machine, const std::string& strategy) {
  Offer offer;
  const int cards = static_cast<int>(machine.cards.size());
  const int whole = strategy == "none" ? cards : static_cast<int>(std::ranges::count(machine.cards, false, &Card::mig));
  std::map<std::string, int> slices;
  for (const Card& card : machine.cards) {
    for (const auto& [profile, count] : card.instances) slices[profile] += count;
  }
  offer.labels = {{"nvidia.com/gpu.product", machine.product},
                  {"nvidia.com/gpu.count", std::to_string(cards)},
                  {"nvidia.com/gpu.memory", machine.memory},
                  {"nvidia.com/gpu.replicas", whole > 0 ? "1" : "0"},
                  {"nvidia.com/gpu.sharing-strategy", "none"},
                  {"nvidia.com/mps.capable", "false"},
                  {"nvidia.com/mig.strategy", strategy == "none" ? Json() : Json(strategy)}};
  if (whole > 0) offer.resources[whole_resource] = whole;
  if (whole == cards) return offer;
  if (strategy == "single" && (whole > 0 || slices.size() != 1)) return std::nullopt;
  for (const auto& [profile, count] : slices) {
    const std::string resource = strategy == "single" ? whole_resource : "nvidia.com/mig-" + profile;
    offer.resources[resource] = count;
    offer.labels[resource + ".count"] = std::to_string(count);
    offer.labels[resource + ".memory"] = std::to_string(machine.model->profiles.at(profile).mebibytes);
    offer.labels[resource + ".product"] = machine.product + "-MIG-" + profile;
    offer.labels[resource + ".replicas"] = "1";
    offer.labels[resource + ".sharing-strategy"] = "none";
  }
  return offer;
}

bool share_devices(Offer& offer, const Json& config, const std::string& strategy) {
  if (config.is_null()) return true;
  const bool mps = !at(config, "/sharing/mps").is_null();
  const Json& sharing = at(config, mps ? "/sharing/mps" : "/sharing/timeSlicing");
  if (text(config, "/version") != "v1" || (mps && strategy == "mixed")) return false;
  if (!sharing.is_null() && at(sharing, "/resources").empty()) return false;
  for (const Json& shared : at(sharing, "/resources")) {
    const std::string resource = text(shared, "/name");
    const int replicas = shared.value("replicas", 0);
    if (replicas < 2 || (mps && (replicas > 48 || resource != whole_resource))) return false;
    if (!offer.resources.contains(resource)) continue;
    const bool renamed = at(sharing, "/renameByDefault") == true;
    const int units = offer.resources.extract(resource).mapped() * replicas;
    offer.resources[renamed ? resource + ".shared" : resource] = units;
    offer.labels[resource + ".replicas"] = std::to_string(replicas);
    offer.labels[resource + ".sharing-strategy"] = mps ? "mps" : "time-slicing";
    offer.labels["nvidia.com/mps.capable"] = mps ? "true" : "false";
    if (!renamed) offer.labels[resource + ".product"] = offer.labels.value(resource + ".product", "") + "-SHARED";
  }
  return true;
}

// A resource whose plugin went away stays in the status with the value 0.
void advertise(World& world, const Machine& machine, const Json& node, const Offer& offer) {
  Json amounts = Json::object();
  for (const auto& there : at(node, "/status/allocatable").items()) {
    if (there.key().starts_with("nvidia.com/")) amounts[there.key()] = "0";
  }
  for (const auto& [resource, units] : offer.resources) amounts[resource] = std::to_string(units);
  Json patched = at(node, "/status/allocatable");
  patched.merge_patch(amounts);
  if (patched == at(node, "/status/allocatable")) return;
  if (!world.after(offer.resources.empty() ? 2 : 3, "advertise " + machine.name + amounts.dump())) return;
  world.api.patch("/api/v1/nodes/" + machine.name + "/status",
                  {{"status", {{"capacity", amounts}, {"allocatable", amounts}}}});
}

// Later than allocatable, as labels are.
void publish_labels(World& world, const Machine& machine, const Json& node, Json labels) {
  for (const auto& there : at(node, "/metadata/labels").items()) {
    if (there.key().starts_with("nvidia.com/mig-") && !labels.contains(there.key())) labels[there.key()] = nullptr;
  }
  Json patched = at(node, "/metadata/labels");
  patched.merge_patch(labels);
  if (patched != at(node, "/metadata/labels") && world.after(5, "labels " + machine.name)) {
    world.label_node(machine.name, labels);
  }
}

}  // namespace

void run_device_plugin(World& world, Machine& machine, const Json& node) {
  load_plugin_config(world, machine, node);
  std::string strategy = text(world.policy, "/spec/mig/strategy");
  if (strategy.empty()) strategy = machine.strategy.empty() ? "none" : machine.strategy;
  std::optional<Offer> offer = devices_of(machine, strategy);
  const bool stopped = label_of(node, "nvidia.com/gpu.deploy.device-plugin") == "paused-for-mig-change" ||
                       annotation_of(node, "stand-in.test/habit") == "no-plugin" || machine.plugin.config_missing;
  if (stopped || !offer || !share_devices(*offer, machine.plugin.config, strategy)) {
    return advertise(world, machine, node, Offer{});
  }
  advertise(world, machine, node, *offer);
  publish_labels(world, machine, node, offer->labels);
}

}  // namespace stand_in
