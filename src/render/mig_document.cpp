#include "render/mig_document.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.hpp"
#include "model/names.hpp"
#include "render/mig_parted.hpp"

namespace gpupool::render {
namespace {

constexpr std::string_view mig_document_heading = "# gpupool: the MIG layout that these workloads need.";

// Kubernetes' names are ASCII. A line break of any kind in one would end the comment that quotes it.
std::string on_one_line(std::string text) {
  std::ranges::replace_if(
      text, [](char c) { return c < ' ' || c > '~'; }, '?');
  return text;
}

std::string commented(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += std::string(trim("# " + on_one_line(line))) + "\n";
  return text;
}

Json merged_mig_config(const Plan& plan, const std::vector<doc::Value>& earlier) {
  Json config = mig_parted_config(plan.layouts);
  nlohmann::json entries = nlohmann::json::object();  // sorted, so that rendering again gives the same bytes
  for (const doc::Value map : earlier) {
    const doc::Stream file = doc::parse(map["data"]["config.yaml"].text(), to_string(map.where()) + " config.yaml");
    for (const doc::Member& entry : file.root()["mig-configs"].members()) {
      entries[std::string(entry.key)] = doc::to_json(entry.value);
    }
  }
  entries.update(nlohmann::json(config["mig-configs"]));
  config["mig-configs"] = entries;
  return config;
}

// Nodes that the plan does not recut, and whose entry the config lacks.
struct Bystanders {
  std::vector<std::string> on_our_map;
  std::vector<std::string> on_another;
};

Bystanders bystanders_of(const Plan& plan, const Snapshot& cluster, const Json& config) {
  std::set<std::string> recut;
  for (const NodeLayout& layout : plan.layouts) recut.insert(layout.node);
  Bystanders found;
  for (const Node& node : cluster.nodes) {
    const std::string entry(value_of(node.labels, names::mig_config));
    if (entry.empty() || recut.contains(node.name) || config["mig-configs"].contains(entry)) continue;
    (entry.starts_with("gpupool-") ? found.on_our_map : found.on_another).push_back(node.name + " (" + entry + ")");
  }
  return found;
}

std::vector<std::string> mig_steps(const std::string& ns, const Bystanders& bystanders) {
  std::vector<std::string> steps{
      "`gpupool deploy` does all of this with checks, and can undo it. By hand:",
      fmt::format("1. Put this ConfigMap in the GPU Operator's namespace{}. Applying it replaces a map of that name.",
                  ns.empty() ? " (--operator-namespace sets it)" : ""),
      "2. WARNING: naming a config in ClusterPolicy replaces the config of EVERY MIG node. First copy in the entry",
      "   that each node's nvidia.com/mig.config label names, from <node>-mig-config (Operator 26.3 and later) or",
      "   the map now in use. A node whose entry is missing turns `failed`; one whose entry differs is recut."};
  if (!bystanders.on_another.empty()) steps.push_back("   Not in this map yet: " + abridged(bystanders.on_another, 20));
  steps.emplace_back("3. Point the MIG manager at it, and wait for its pods to restart:");
  steps.push_back(
      fmt::format("     kubectl patch \"$(kubectl get clusterpolicy -o name)\" --type merge "
                  R"(-p '{{"spec":{{"migManager":{{"config":{{"name":"{}"}}}}}}}}')",
                  names::mig_config_map));
  steps.emplace_back("4. Cordon each node below, see that it runs no GPU pod (a recut destroys them), and label it.");
  steps.emplace_back("   Uncordon it once nvidia.com/mig.config.state is `success` and it advertises the slices.");
  return steps;
}

std::vector<std::string> label_commands(const Plan& plan) {
  std::vector<std::string> commands;
  commands.reserve(plan.layouts.size());
  for (const NodeLayout& layout : plan.layouts) {
    // Without the old state label, the next `success` is known to be about this config.
    commands.push_back(fmt::format("kubectl label node {} {}={} {}- --overwrite", shell_word(on_one_line(layout.node)),
                                   names::mig_config, mig_entry_name(layout), names::mig_config_state));
  }
  return commands;
}

std::vector<Finding> mig_findings(const Plan& plan, const Bystanders& bystanders) {
  std::vector<Finding> findings{
      {.code = "mig-layout-to-apply",
       .severity = Severity::warning,
       .message = fmt::format("the slices do not exist until {} recut; applying the manifests does not do that",
                              counted(std::ssize(plan.layouts), "node") + (plan.layouts.size() == 1 ? " is" : " are")),
       .remedy =
           fmt::format("Follow the steps above the ConfigMap {}, or use `gpupool deploy`.", names::mig_config_map)}};
  if (!bystanders.on_another.empty()) {
    findings.push_back(
        {.code = "mig-entries-to-carry-over",
         .severity = Severity::warning,
         .message = "these nodes would turn `failed` under the new map: " + abridged(bystanders.on_another),
         .remedy = "Copy their entries into it before you point ClusterPolicy at it."});
  }
  if (!bystanders.on_our_map.empty()) {
    findings.push_back({.code = "mig-config-in-use",
                        .severity = Severity::warning,
                        .message = "the ConfigMap is commented out, as applying it would remove the entries of " +
                                   abridged(bystanders.on_our_map),
                        .remedy = "Add its entries to the live map, or give that map to -f too and they are merged."});
  }
  return findings;
}

}  // namespace

MigDocument mig_document(const Plan& plan, const Snapshot& cluster, const MigSurroundings& surroundings) {
  const Json config = merged_mig_config(plan, surroundings.earlier);
  const Bystanders bystanders = bystanders_of(plan, cluster, config);
  Json metadata = {{"name", names::mig_config_map}};
  if (!surroundings.operator_namespace.empty()) metadata["namespace"] = surroundings.operator_namespace;
  std::string config_map = doc::yaml_text({{"apiVersion", "v1"},
                                           {"kind", "ConfigMap"},
                                           {"metadata", metadata},
                                           {"data", {{"config.yaml", doc::yaml_text(config)}}}});
  if (!bystanders.on_our_map.empty()) {
    config_map = commented({"", "A live map of this name holds other entries. Add these to it; do not replace it."}) +
                 commented(split(trim(config_map), '\n'));
  }
  const std::string steps =
      std::string(mig_document_heading) + "\n" + commented(mig_steps(surroundings.operator_namespace, bystanders));
  MigDocument document{.yaml = steps, .steps = steps, .findings = mig_findings(plan, bystanders)};
  for (const std::string& command : label_commands(plan)) {
    document.yaml += "#      " + command + "\n";
    document.steps += command + "\n";
  }
  document.yaml += config_map;
  return document;
}

bool is_mig_config_map(const objects::InputObject& input) {
  return input.ref.kind == "ConfigMap" && input.ref.name == names::mig_config_map;
}

bool is_mig_document(std::string_view text) {
  if (text.starts_with("---")) text.remove_prefix(3);
  return trim(text).starts_with(mig_document_heading);
}

std::string operator_namespace_of(const Snapshot& cluster) {
  const auto* pods = std::get_if<std::vector<Pod>>(&cluster.pods);
  if (pods == nullptr) return {};
  const auto found = std::ranges::find_if(*pods, [](const Pod& pod) {
    return value_of(pod.labels, "app") == "nvidia-mig-manager" || value_of(pod.labels, "app") == "gpu-operator";
  });
  return found == pods->end() ? "" : found->ns;
}

}  // namespace gpupool::render
