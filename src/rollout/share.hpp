#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rollout/plugin.hpp"
#include "rollout/run.hpp"

namespace gpupool::rollout {

// What a shared node carries. It is written before anything else changes and removed last, so that any machine can
// finish or undo the work.
struct SharingRecord {
  Sharing sharing;
  Plugin plugin;
  std::string key;                   // of its config in the plugin's map
  std::optional<std::string> label;  // nvidia.com/device-plugin.config as it was found
  Resources units;                   // as they were found
};
[[nodiscard]] std::optional<SharingRecord> decode_sharing(const Node& node);

// All that sharing some nodes takes.
struct ShareChange {
  Plugin plugin;
  bool must_attach = false;
  std::map<std::string, std::string> configs;  // by key
  std::map<std::string, SharingRecord> nodes;
};
// Keeps the other settings of each node's present config, if `client` is given. Throws what the plugin would refuse,
// and where the change would reach a node that was not chosen.
[[nodiscard]] ShareChange prepare_sharing(const SharePlan& plan, const std::vector<Node>& nodes,
                                          const PluginState& plugin, const kube::Client* client);

void apply_sharing(const kube::Client& client, const ShareChange& change, const Pacing& pacing);
// Returns how many of the chosen nodes were shared.
std::size_t undo_sharing(const kube::Client& client, const Selector& chosen, const Pacing& pacing);

}  // namespace gpupool::rollout
