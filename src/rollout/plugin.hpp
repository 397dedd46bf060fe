#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "plan/sharing.hpp"
#include "rollout/pace.hpp"

namespace gpupool::rollout {

inline constexpr std::string_view plugin_config_map = "gpupool-device-plugin-config";

// How the NVIDIA device plugin of some nodes is given a config.
struct Plugin {
  enum class Route {
    policy,       // the operator's: ClusterPolicy names a map, and a node's label picks a key
    node_label,   // the Helm chart's config manager: the same, with the map fixed
    config_file,  // the plain DaemonSet: CONFIG_FILE, for all of its nodes at once
  };
  Route route = Route::policy;
  std::string ns;
  std::string name;  // of the ClusterPolicy or the DaemonSet
  std::string map;   // where our configs go
  bool operator==(const Plugin&) const = default;
};

// A plugin as it is now.
struct PluginState {
  Plugin plugin;
  std::string strategy;     // the MIG strategy, where it is set for the plugin
  bool reads_map = false;   // `plugin.map` is in use already
  std::string own_map;      // that holds the config which it has without us, if any
  std::string default_key;  // in that map
  PodSpec pods;             // which nodes a DaemonSet runs on
};
// The one that serves all of `nodes`. Nothing when none is found; throws when it takes several.
[[nodiscard]] std::optional<PluginState> find_plugin(const kube::Client& client, const std::vector<const Node*>& nodes);

// The plugin's config file: `base`, which may be empty, with its sharing section replaced.
[[nodiscard]] std::string plugin_config(const std::string& base, const Sharing& sharing);
// Differs when the file does, since the plugin reloads only when its label changes.
[[nodiscard]] std::string plugin_config_key(const Sharing& sharing, const std::string& config);

// Each of these may be repeated. `nodes` are recorded on the policy or the DaemonSet, so that "we are the last" and
// "restore it" are one write.

// Makes the plugin read our map. `revision` changes when a plain plugin's file has.
void attach_plugin(const kube::Client& client, const Plugin& plugin, const std::set<std::string>& nodes,
                   const std::string& revision, const Say& say);
void detach_plugin(const kube::Client& client, const Plugin& plugin, const std::set<std::string>& nodes,
                   const Say& say);

// The merge patch of a plain plugin's pod template that makes it read our map.
[[nodiscard]] Json config_file_template(doc::Value pod_template, const std::string& revision);

}  // namespace gpupool::rollout
