#include "rollout/share.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "kube/read.hpp"
#include "model/names.hpp"
#include "objects/core.hpp"
#include "plan/eligibility.hpp"
#include "rollout/codec.hpp"
#include "rollout/gpu_operator.hpp"

namespace gpupool::rollout {
namespace {

using SharedNodes = std::map<std::string, SharingRecord>;

// A plugin that looked for its key before the map reached its mount tries again only when its label changes.
constexpr Duration nudge_interval = std::chrono::seconds(15);
constexpr Duration nudge_length = std::chrono::seconds(1);

const std::vector<std::string>& route_names() {
  static const std::vector<std::string> names{"policy", "node-label", "config-file"};
  return names;
}

bool is_picked_by_label(const Plugin& plugin) { return plugin.route != Plugin::Route::config_file; }

std::string encode_sharing(const SharingRecord& record) {
  const Plugin& plugin = record.plugin;
  return Json{{"version", record_version},
              {"method", to_string(record.sharing.method)},
              {"replicas", record.sharing.replicas},
              {"devices", record.sharing.devices},
              {"plugin",
               {{"route", route_names().at(static_cast<std::size_t>(plugin.route))},
                {"namespace", plugin.ns},
                {"name", plugin.name},
                {"map", plugin.map}}},
              {"key", record.key},
              {"restore", {{"label", text_or_null(record.label)}, {"units", record.units}}}}
      .dump();
}

std::optional<std::string> plugin_label(const Node& node) {
  const auto found = node.labels.find(names::device_plugin_config);
  return found == node.labels.end() ? std::nullopt : std::optional(found->second);
}

std::set<std::string> names_in(const SharedNodes& nodes) {
  std::set<std::string> all;
  for (const auto& [name, record] : nodes) all.insert(name);
  return all;
}

std::string units_text(const Resources& units) {
  std::vector<std::string> parts;
  parts.reserve(units.size());
  for (const auto& [resource, count] : units) parts.push_back(fmt::format("{}: {}", resource, count));
  return parts.empty() ? "no GPU" : join(parts, ", ");
}

void check_reach(const SharePlan& plan, const std::vector<Node>& nodes, const PluginState& state) {
  std::vector<std::string> others;
  for (const Node& node : nodes) {
    if (plan.nodes.contains(node.name) || nvidia_units(node).empty()) continue;
    const bool names_a_key = !value_of(node.labels, names::device_plugin_config).empty() || !state.default_key.empty();
    if (is_picked_by_label(state.plugin) ? !state.reads_map && names_a_key : selects(state.pods, node))
      others.push_back(node.name);
  }
  if (others.empty()) return;
  if (is_picked_by_label(state.plugin)) {
    throw Error(ErrorKind::refused,
                fmt::format("once ClusterPolicy names a map, the plugin on {} would look there for a config that does "
                            "not exist, and stop",
                            abridged(others)),
                "Remove their nvidia.com/device-plugin.config label and devicePlugin.config.default, or name a map "
                "that has those keys.");
  }
  throw Error(ErrorKind::refused,
              fmt::format("DaemonSet {}/{} has one config for all its nodes, so this would also share {}, which are "
                          "busy or were not chosen",
                          state.plugin.ns, state.plugin.name, abridged(others)),
              "Choose them all, when they are idle, or give the chosen nodes a DaemonSet of their own.");
}

// Applies what `change` makes of the node, unless that is null or the node is gone.
void change_node(const kube::Client& client, const std::string& name, const std::function<Json(const Node&)>& change) {
  const auto attempt = [&]() -> std::optional<kube::Reply> {
    const doc::Stream object = must_get(client, kube::node_path(name), "reading node " + name);
    if (!object.root()) return std::nullopt;
    const Node node = objects::decode_node(object.root());
    Json metadata = change(node);
    if (metadata.is_null()) return std::nullopt;
    metadata["resourceVersion"] = node.version;
    return client.merge_patch(kube::node_path(name), {{"metadata", metadata}});
  };
  until_written(attempt, "changing node " + name);
}

void require_idle(const kube::Client& client, const std::set<std::string>& nodes, ErrorKind kind) {
  for (const auto& [node, holders] : ApiPool(client, {}).holders({nodes.begin(), nodes.end()})) {
    if (holders.empty()) continue;
    throw Error(kind, fmt::format("node {} is busy: {} holds a GPU there", node, abridged(holders)),
                "Changing what a unit means under a pod miscounts it. Run this again when the node is idle.");
  }
}

void set_plugin_label(const kube::Client& client, const std::string& name, const std::optional<std::string>& value,
                      ErrorKind if_busy, const Say& say) {
  bool changed = false;
  change_node(client, name, [&](const Node& node) -> Json {
    if (plugin_label(node) == value) return {};
    require_idle(client, {name}, if_busy);
    changed = true;
    return {{"labels", {{names::device_plugin_config, text_or_null(value)}}}};
  });
  if (changed)
    say(fmt::format("node {}: {} {}{}", name, value ? "set" : "remove", names::device_plugin_config,
                    value ? "=" + *value : ""));
}

void set_sharing_record(const kube::Client& client, const std::string& name, const std::optional<std::string>& record) {
  change_node(client, name, [&](const Node& node) -> Json {
    if (value_of(node.annotations, protocol::sharing_annotation) == record.value_or("")) return {};
    if (record && node.labels.contains(names::owner)) {
      throw Error(
          ErrorKind::environment,
          fmt::format("OwnershipConflict: node {} was claimed by flow {}", name, value_of(node.labels, names::owner)),
          "Run it again.");
    }
    return {{"annotations", {{protocol::sharing_annotation, text_or_null(record)}}}};
  });
}

void store_plugin_configs(const kube::Client& client, const ShareChange& change, const Say& say) {
  const Plugin& plugin = change.plugin;
  const auto attempt = [&]() -> std::optional<kube::Reply> {
    const doc::Stream map =
        must_get(client, config_maps.path(plugin.ns, plugin.map), "reading ConfigMap " + plugin.map);
    const auto is_there = [&](const auto& config) { return map.root()["data"][config.first].text() == config.second; };
    if (std::ranges::all_of(change.configs, is_there)) return std::nullopt;
    const Json metadata = {{"name", plugin.map}, {"labels", {{names::managed_by, "gpupool"}}}};
    kube::Reply reply =
        map.root()
            ? client.merge_patch(config_maps.path(plugin.ns, plugin.map), {{"data", change.configs}})
            : client.create(
                  config_maps.path(plugin.ns),
                  {{"apiVersion", "v1"}, {"kind", "ConfigMap"}, {"metadata", metadata}, {"data", change.configs}});
    if (reply.ok()) say(fmt::format("ConfigMap {}: add the sharing config", plugin.map));
    return reply;
  };
  until_written(attempt, "writing ConfigMap " + plugin.map);
}

// The map itself stays: a plugin that has not restarted yet still mounts it.
void remove_unused_configs(const kube::Client& client, const Plugin& plugin, const std::set<std::string>& leaving) {
  const auto attempt = [&]() -> std::optional<kube::Reply> {
    const doc::Stream map =
        must_get(client, config_maps.path(plugin.ns, plugin.map), "reading ConfigMap " + plugin.map);
    Json unused = Json::object();
    for (const doc::Member& config : map.root()["data"].members()) {
      if (config.key.starts_with(protocol::our_entry_prefix)) unused[std::string(config.key)] = nullptr;
    }
    for (const Node& node : kube::read_nodes(client)) {
      unused.erase(std::string(value_of(node.labels, names::device_plugin_config)));
      if (const auto record = decode_sharing(node); record && !leaving.contains(node.name)) unused.erase(record->key);
    }
    if (unused.empty()) return std::nullopt;
    const Json version = {{"resourceVersion", map.root()["metadata"]["resourceVersion"].text()}};
    return client.merge_patch(config_maps.path(plugin.ns, plugin.map), {{"metadata", version}, {"data", unused}});
  };
  until_written(attempt, "writing ConfigMap " + plugin.map);
}

// `nudge` is given each node that is slow.
void await_units(const kube::Client& client, std::map<std::string, Resources> wanted, const Pacing& pacing,
                 const std::function<void(const std::string&)>& nudge = {}) {
  const Duration start = pacing.timer.elapsed();
  for (Duration nudged = start;; pacing.timer.sleep(poll_interval(pacing.timer.elapsed() - start))) {
    std::map<std::string, Resources> late;
    std::vector<std::string> complaints;
    for (const Node& node : kube::read_nodes(client)) {
      const auto units = wanted.find(node.name);
      if (units == wanted.end()) continue;
      if (nvidia_units(node) == units->second) {
        pacing.say(fmt::format("node {}: allocatable is {}", node.name, units_text(units->second)));
        continue;
      }
      late.insert(*units);
      complaints.push_back(fmt::format("allocatable on {} is {}, not {}", node.name, units_text(nvidia_units(node)),
                                       units_text(units->second)));
    }
    wanted = std::move(late);
    if (wanted.empty()) return;
    if (pacing.timer.elapsed() >= pacing.limit) {
      throw Error(ErrorKind::incomplete, "timed out: " + join(complaints, "; "),
                  "Read the log of the device plugin's pod there. All records are kept: run this again, or `gpupool "
                  "share --undo`.");
    }
    if (!nudge || pacing.timer.elapsed() - nudged < nudge_interval) continue;
    for (const auto& [node, units] : wanted) nudge(node);
    nudged = pacing.timer.elapsed();
  }
}

void undo_for_plugin(const kube::Client& client, const Plugin& plugin, const SharedNodes& nodes, const Pacing& pacing) {
  std::map<std::string, Resources> wanted;
  for (const auto& [name, record] : nodes) {
    wanted[name] = record.units;
    if (is_picked_by_label(plugin)) set_plugin_label(client, name, record.label, ErrorKind::incomplete, pacing.say);
  }
  detach_plugin(client, plugin, names_in(nodes), pacing.say);
  await_units(client, wanted, pacing);
  remove_unused_configs(client, plugin, names_in(nodes));
  for (const auto& [name, record] : nodes) set_sharing_record(client, name, std::nullopt);
}

}  // namespace

std::optional<SharingRecord> decode_sharing(const Node& node) {
  const auto annotation = node.annotations.find(protocol::sharing_annotation);
  if (annotation == node.annotations.end()) return std::nullopt;
  const doc::Stream stream = parse_record(annotation->second, protocol::sharing_annotation, "node " + node.name);
  const doc::Value record = stream.root();
  const doc::Value plugin = record["plugin"];
  const auto route = std::ranges::find(route_names(), plugin["route"].text());
  if (route == route_names().end())
    throw plugin["route"].error("is not one that gpupool knows", "Restore the annotation.");
  return SharingRecord{
      .sharing = {.method = record["method"].text() == "mps" ? ShareMethod::mps : ShareMethod::time_slicing,
                  .replicas = record["replicas"].integer(),
                  .devices = objects::decode_resources(record["devices"])},
      .plugin = {.route = static_cast<Plugin::Route>(route - route_names().begin()),
                 .ns = plugin["namespace"].text(),
                 .name = plugin["name"].text(),
                 .map = plugin["map"].text()},
      .key = record["key"].text(),
      .label = optional_text(record["restore"]["label"]),
      .units = objects::decode_resources(record["restore"]["units"])};
}

ShareChange prepare_sharing(const SharePlan& plan, const std::vector<Node>& nodes, const PluginState& plugin,
                            const kube::Client* client) {
  check_reach(plan, nodes, plugin);
  const doc::Stream own_map =
      client == nullptr || plugin.own_map.empty()
          ? doc::Stream{}
          : must_get(*client, config_maps.path(plugin.plugin.ns, plugin.own_map), "reading the device plugin's config");
  ShareChange change{.plugin = plugin.plugin, .must_attach = !plugin.reads_map};
  const bool by_label = is_picked_by_label(plugin.plugin);
  Resources all_devices;
  for (const auto& [name, sharing] : plan.nodes) add_to(all_devices, sharing.devices);
  for (const Node& node : nodes) {
    if (!plan.nodes.contains(node.name)) continue;
    SharingRecord record =
        decode_sharing(node).value_or(SharingRecord{.label = plugin_label(node), .units = nvidia_units(node)});
    record.plugin = plugin.plugin;
    Sharing written = record.sharing = plan.nodes.at(node.name);
    if (!by_label) written.devices = all_devices;
    const std::string base_key = by_label && !record.label.value_or("").empty() ? *record.label : plugin.default_key;
    const std::string config = plugin_config(own_map.root()["data"][base_key].text(), written);
    const std::string strategy = doc::parse(config, "config").root()["flags"]["migStrategy"].text();
    if (written.method == ShareMethod::mps && (plugin.strategy.empty() ? strategy : plugin.strategy) == "mixed") {
      throw Error(ErrorKind::refused, "the device plugin refuses to start with MPS under the mixed MIG strategy",
                  "Use --method time-slicing.");
    }
    record.key = by_label ? plugin_config_key(written, config) : std::string(mig_config_key);
    change.configs[record.key] = config;
    change.nodes[node.name] = std::move(record);
  }
  return change;
}

void apply_sharing(const kube::Client& client, const ShareChange& change, const Pacing& pacing) {
  std::map<std::string, Resources> wanted;
  for (const auto& [name, record] : change.nodes) {
    set_sharing_record(client, name, encode_sharing(record));
    wanted[name] = shared_units(record.sharing);
  }
  store_plugin_configs(client, change, pacing.say);
  const bool by_label = is_picked_by_label(change.plugin);
  if (!by_label && change.must_attach) require_idle(client, names_in(change.nodes), ErrorKind::environment);
  attach_plugin(client, change.plugin, names_in(change.nodes), short_hash(change.configs.begin()->second), pacing.say);
  if (!by_label) return await_units(client, wanted, pacing);

  for (const auto& [name, record] : change.nodes)
    set_plugin_label(client, name, record.key, ErrorKind::environment, pacing.say);
  await_units(client, wanted, pacing, [&](const std::string& name) {
    const SharingRecord& record = change.nodes.at(name);
    set_plugin_label(client, name, record.label, ErrorKind::incomplete, pacing.say);
    pacing.timer.sleep(nudge_length);
    set_plugin_label(client, name, record.key, ErrorKind::incomplete, pacing.say);
  });
}

std::size_t undo_sharing(const kube::Client& client, const Selector& chosen, const Pacing& pacing) {
  SharedNodes leaving;
  SharedNodes staying;
  std::set<std::string> changing;
  for (const Node& node : kube::read_nodes(client)) {
    const auto record = decode_sharing(node);
    if (!record) continue;
    const bool is_chosen = matches(chosen, node.labels);
    (is_chosen ? leaving : staying)[node.name] = *record;
    if (is_chosen && nvidia_units(node) != record->units) changing.insert(node.name);
  }
  for (const auto& [name, record] : staying) {
    const Plugin& plugin = record.plugin;
    if (is_picked_by_label(plugin) ||
        std::ranges::none_of(leaving, [&](const auto& other) { return other.second.plugin == plugin; }))
      continue;
    throw Error(ErrorKind::refused,
                fmt::format("DaemonSet {} has one config for all its nodes, and {} was not chosen", plugin.name, name),
                "Leave -l out.");
  }
  require_idle(client, changing, ErrorKind::incomplete);
  const std::size_t count = leaving.size();
  while (!leaving.empty()) {
    const Plugin plugin = leaving.begin()->second.plugin;
    SharedNodes served = leaving;
    std::erase_if(served, [&](const auto& node) { return node.second.plugin != plugin; });
    std::erase_if(leaving, [&](const auto& node) { return node.second.plugin == plugin; });
    undo_for_plugin(client, plugin, served, pacing);
  }
  return count;
}

}  // namespace gpupool::rollout
