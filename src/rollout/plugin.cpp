#include "rollout/plugin.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "objects/core.hpp"
#include "plan/eligibility.hpp"
#include "protocol/records.hpp"
#include "rollout/codec.hpp"
#include "rollout/gpu_operator.hpp"

namespace gpupool::rollout {
namespace {

using Route = Plugin::Route;

constexpr const char* our_plugin_volume = "gpupool-config";
constexpr const char* our_plugin_folder = "/etc/gpupool";
constexpr const char* revision_annotation = "gpupool.dev/plugin-config";

doc::Value named_item(doc::Value list, std::string_view name) {
  for (const doc::Value item : list.items()) {
    if (item["name"].text() == name) return item;
  }
  return {};
}

std::size_t plugin_container_index(doc::Value pod_spec) {
  const std::vector<doc::Value> containers = pod_spec["containers"].items();
  const auto found = std::ranges::find_if(
      containers, [](doc::Value container) { return contains(container["image"].text(), "device-plugin"); });
  return found == containers.end() ? 0 : found - containers.begin();
}

doc::Value plugin_container(doc::Value pod_spec) {
  return pod_spec["containers"].items().at(plugin_container_index(pod_spec));
}

// GPU Feature Discovery and the MPS daemon come in the same image.
bool is_device_plugin(doc::Value set) {
  const std::string name = set["metadata"]["name"].text();
  const std::string image = plugin_container(set["spec"]["template"]["spec"])["image"].text();
  if (contains(name, "feature-discovery") || contains(name, "mps-control") || name.ends_with("-gfd")) return false;
  return contains(name, "nvidia-device-plugin") || (contains(image, "k8s-device-plugin") && !contains(image, "rocm"));
}

doc::Stream plugin_record(doc::Value object) {
  const doc::Value annotation = object["metadata"]["annotations"][protocol::sharing_annotation];
  return annotation ? parse_record(annotation.text(), protocol::sharing_annotation, object["metadata"]["name"].text())
                    : doc::Stream{};
}

void trace_config_file(PluginState& state, doc::Value pod_spec, const std::string& file) {
  if (file.empty()) return;
  for (const doc::Value mount : plugin_container(pod_spec)["volumeMounts"].items()) {
    const std::string path = mount["mountPath"].text();
    const std::string folder = path.ends_with('/') ? path : path + "/";
    if (path != file && !file.starts_with(folder)) continue;
    state.own_map = named_item(pod_spec["volumes"], mount["name"].text())["configMap"]["name"].text();
    state.default_key = path == file ? mount["subPath"].text() : file.substr(folder.size());
  }
  if (!state.own_map.empty()) return;
  throw Error(ErrorKind::refused,
              fmt::format("DaemonSet {}/{} reads {}, which is not from a ConfigMap, so its settings cannot be kept",
                          state.plugin.ns, state.plugin.name, file),
              "Add the sharing section to that file yourself.");
}

PluginState plain_plugin(doc::Value set) {
  const doc::Value pod_spec = set["spec"]["template"]["spec"];
  const doc::Value variables = plugin_container(pod_spec)["env"];
  PluginState state{.plugin = {.route = Route::config_file,
                               .ns = set["metadata"]["namespace"].text(),
                               .name = set["metadata"]["name"].text(),
                               .map = std::string(plugin_config_map)},
                    .strategy = named_item(variables, "MIG_STRATEGY")["value"].text(),
                    .pods = objects::decode_pod_spec(pod_spec)};
  if (const doc::Value configs = named_item(pod_spec["volumes"], "available-configs")) {
    state.plugin.route = Route::node_label;
    state.plugin.map = state.own_map = configs["configMap"]["name"].text();
    state.reads_map = true;
    for (const doc::Value container : pod_spec["containers"].items()) {
      state.default_key = named_item(container["env"], "DEFAULT_CONFIG")["value"].text(state.default_key);
    }
    return state;
  }
  const doc::Stream record = plugin_record(set);
  state.reads_map = static_cast<bool>(record.root());
  trace_config_file(
      state, pod_spec,
      (state.reads_map ? record.root()["restore"] : named_item(variables, "CONFIG_FILE"))["value"].text());
  return state;
}

PluginState operators_plugin(const kube::Client& client, doc::Value policy) {
  const doc::Value config = policy["spec"]["devicePlugin"]["config"];
  const std::string named = config["name"].text();
  return {.plugin = {.ns = operator_namespace(client, policy),
                     .name = policy["metadata"]["name"].text(),
                     .map = named.empty() ? std::string(plugin_config_map) : named},
          .strategy = policy["spec"]["mig"]["strategy"].text(),
          .reads_map = !named.empty(),
          .own_map = named,
          .default_key = config["default"].text()};
}

void remove_named(Json& parent, const char* key, std::string_view name) {
  Json kept = Json::array();
  for (const Json& item : parent.value(key, Json::array())) {
    if (item.value("name", "") != name) kept.push_back(item);
  }
  parent[key] = kept;
}

// A merge patch replaces a list whole, so both lists are sent as they should be.
Json template_without_ours(doc::Value pod_template) {
  Json spec = doc::to_json(pod_template["spec"]);
  Json& container = spec["containers"][plugin_container_index(pod_template["spec"])];
  remove_named(container, "env", "CONFIG_FILE");
  remove_named(container, "volumeMounts", our_plugin_volume);
  remove_named(spec, "volumes", our_plugin_volume);
  return {{"metadata", {{"annotations", {{revision_annotation, nullptr}}}}},
          {"spec", {{"containers", spec["containers"]}, {"volumes", spec["volumes"]}}}};
}

Json restored_plugin_spec(const Plugin& plugin, doc::Value object, doc::Value restore) {
  if (plugin.route == Route::policy) {
    const bool still_ours = decode_config_name(object, "devicePlugin").name == plugin_config_map;
    return still_ours ? config_name_patch(object, "devicePlugin", decode_recorded_name(restore)) : Json::object();
  }
  const doc::Value pod_template = object["spec"]["template"];
  Json restored = template_without_ours(pod_template);
  if (restore)
    restored["spec"]["containers"][plugin_container_index(pod_template["spec"])]["env"].push_back(
        doc::to_json(restore));
  return {{"template", restored}};
}

Json plugin_record_patch(doc::Value object, const Json& restore, const std::set<std::string>& nodes) {
  Json patch;
  patch["metadata"]["resourceVersion"] = object["metadata"]["resourceVersion"].text();
  patch["metadata"]["annotations"][std::string(protocol::sharing_annotation)] =
      nodes.empty() ? Json() : Json(Json{{"version", record_version}, {"restore", restore}, {"nodes", nodes}}.dump());
  return patch;
}

std::set<std::string> recorded_nodes(const doc::Stream& record) {
  const std::vector<std::string> nodes = record.root()["nodes"].texts();
  return {nodes.begin(), nodes.end()};
}

Json json_or_null(doc::Value value) { return value ? doc::to_json(value) : Json(); }

// Applies what `change` makes of the policy or the DaemonSet, unless that is null.
void change_plugin(const kube::Client& client, const Plugin& plugin, const std::function<Json(doc::Value)>& change,
                   const std::string& action, const Say& say) {
  if (plugin.route == Route::node_label) return;
  const bool is_policy = plugin.route == Route::policy;
  const std::string path = (is_policy ? cluster_policies : daemon_sets).path(plugin.ns, plugin.name);
  const std::string name = (is_policy ? "ClusterPolicy " : "DaemonSet ") + plugin.name;
  const auto attempt = [&]() -> std::optional<kube::Reply> {
    const doc::Stream object = must_get(client, path, "reading " + name);
    const Json patch = object.root() ? change(object.root()) : Json();
    if (patch.is_null()) return std::nullopt;
    kube::Reply reply = client.merge_patch(path, patch);
    if (reply.ok()) say(fmt::format("{}: {}", name, patch.contains("spec") ? action : "update our record"));
    return reply;
  };
  until_written(attempt, "changing " + name);
}

}  // namespace

std::optional<PluginState> find_plugin(const kube::Client& client, const std::vector<const Node*>& nodes) {
  const kube::Listing policies = list_policies(client);
  const doc::Value policy = active_policy(policies);
  if (policy && policy["spec"]["devicePlugin"]["enabled"].boolean(true)) return operators_plugin(client, policy);
  std::optional<PluginState> found;
  const kube::Listing sets = must_list(client, daemon_sets.path(), {}, "looking for the device plugin's DaemonSet");
  for (const doc::Value set : sets.items) {
    if (!is_device_plugin(set)) continue;
    const PodSpec pods = objects::decode_pod_spec(set["spec"]["template"]["spec"]);
    const auto served = std::ranges::count_if(nodes, [&](const Node* node) { return selects(pods, *node); });
    if (served == 0) continue;
    if (found || served < std::ssize(nodes)) {
      throw Error(ErrorKind::refused, "the chosen nodes are not all served by one device plugin DaemonSet",
                  "Narrow -l to the nodes of one, such as " + set["metadata"]["name"].text() + ".");
    }
    found = plain_plugin(set);
  }
  return found;
}

std::string plugin_config(const std::string& base, const Sharing& sharing) {
  const doc::Stream earlier = doc::parse(base, "the device plugin's config");
  Json config = earlier.root().type() == doc::Value::Type::map ? doc::to_json(earlier.root()) : Json{{"version", "v1"}};
  Json resources = Json::array();
  for (const auto& [resource, count] : sharing.devices)
    resources.push_back({{"name", resource}, {"replicas", sharing.replicas}});
  config["sharing"] = {{sharing.method == ShareMethod::mps ? "mps" : "timeSlicing",
                        {{"renameByDefault", false}, {"failRequestsGreaterThanOne", true}, {"resources", resources}}}};
  return doc::yaml_text(config);
}

std::string plugin_config_key(const Sharing& sharing, const std::string& config) {
  return fmt::format("{}{}-{}-{}", protocol::our_entry_prefix, to_string(sharing.method), sharing.replicas,
                     short_hash(config));
}

Json config_file_template(doc::Value pod_template, const std::string& revision) {
  Json changed = template_without_ours(pod_template);
  Json& container = changed["spec"]["containers"][plugin_container_index(pod_template["spec"])];
  container["env"].push_back(
      {{"name", "CONFIG_FILE"}, {"value", fmt::format("{}/{}", our_plugin_folder, mig_config_key)}});
  container["volumeMounts"].push_back({{"name", our_plugin_volume}, {"mountPath", our_plugin_folder}});
  changed["spec"]["volumes"].push_back({{"name", our_plugin_volume}, {"configMap", {{"name", plugin_config_map}}}});
  changed["metadata"]["annotations"][revision_annotation] = revision;
  return changed;
}

void attach_plugin(const kube::Client& client, const Plugin& plugin, const std::set<std::string>& nodes,
                   const std::string& revision, const Say& say) {
  if (plugin.map != plugin_config_map) return;
  const auto change = [&](doc::Value object) -> Json {
    const doc::Stream record = plugin_record(object);
    std::set<std::string> members = recorded_nodes(record);
    members.insert(nodes.begin(), nodes.end());
    Json restore = json_or_null(record.root()["restore"]);
    Json spec;
    if (plugin.route == Route::policy) {
      const protocol::ConfigName current = decode_config_name(object, "devicePlugin");
      if (current.name != plugin.map || !record.root()) restore = encode_recorded_name(current);
      if (current.name != plugin.map) spec = config_name_patch(object, "devicePlugin", {.name = plugin.map});
    } else if (const doc::Value pods = object["spec"]["template"];
               pods["metadata"]["annotations"][revision_annotation].text() != revision) {
      if (!record.root()) restore = json_or_null(named_item(plugin_container(pods["spec"])["env"], "CONFIG_FILE"));
      spec["template"] = config_file_template(pods, revision);
    }
    if (spec.is_null() && members == recorded_nodes(record)) return {};
    Json patch = plugin_record_patch(object, restore, members);
    if (!spec.is_null()) patch["spec"] = spec;
    return patch;
  };
  change_plugin(client, plugin, change, "have the device plugin read " + plugin.map, say);
}

void detach_plugin(const kube::Client& client, const Plugin& plugin, const std::set<std::string>& nodes,
                   const Say& say) {
  const auto change = [&](doc::Value object) -> Json {
    const doc::Stream record = plugin_record(object);
    std::set<std::string> members = recorded_nodes(record);
    if (std::erase_if(members, [&](const std::string& node) { return nodes.contains(node); }) == 0) return {};
    Json patch = plugin_record_patch(object, json_or_null(record.root()["restore"]), members);
    if (members.empty()) patch["spec"] = restored_plugin_spec(plugin, object, record.root()["restore"]);
    return patch;
  };
  change_plugin(client, plugin, change, "restore the device plugin's config", say);
}

}  // namespace gpupool::rollout
