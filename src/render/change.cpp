#include "render/change.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "model/names.hpp"
#include "render/component.hpp"
#include "render/mig_parted.hpp"

namespace gpupool::render {
namespace {

using advise::NodeChange;
using advise::OperatorChange;

// Not the maps of `deploy` and `share`, which those commands edit in the cluster.
constexpr const char* recommended_mig_map = "gpupool-recommended-mig-config";
constexpr const char* recommended_plugin_map = "gpupool-recommended-plugin-config";

Json recommended_config_map(const char* name, const std::string& ns, Json data) {
  return {{"apiVersion", "v1"},
          {"kind", "ConfigMap"},
          {"metadata", {{"name", name}, {"namespace", ns}}},
          {"data", std::move(data)}};
}

Json recommended_mig_configs(const OperatorChange& change) {
  Json configs = Json::object();
  for (const auto& [name, entries] : change.mig_configs) {
    for (const advise::MigEntry& entry : entries) {
      for (Json item : mig_parted_entry({.cards = entry.cards})) {
        if (entry.every_card) item["devices"] = "all";
        if (!entry.device_ids.empty()) item["device-filter"] = entry.device_ids;
        configs[name].push_back(std::move(item));
      }
    }
  }
  return {{"config.yaml", doc::yaml_text({{"version", "v1"}, {"mig-configs", configs}})}};
}

Json recommended_plugin_configs(const OperatorChange& change) {
  Json data = Json::object();
  for (const auto& [name, entry] : change.plugin_configs) {
    Json config{{"version", "v1"}};
    if (entry.replicas > 1) {
      Json& sharing = config["sharing"][entry.method];
      sharing["renameByDefault"] = entry.renamed;
      // Two shares may be the same card, so a pod that asks for two is mistaken.
      if (name.starts_with("gpupool-")) sharing["failRequestsGreaterThanOne"] = true;
      sharing["resources"] = Json::array({{{"name", entry.resource}, {"replicas", entry.replicas}}});
    }
    data[name] = doc::yaml_text(config);
  }
  return data;
}

void add_operator_files(Files& files, const OperatorChange& change) {
  Json maps = Json::array();
  Json values = Json::object();
  Json restored = Json::object();
  if (!change.mig_configs.empty()) {
    maps.push_back("mig-config.yaml");
    files["operator/mig-config.yaml"] =
        doc::yaml_text(recommended_config_map(recommended_mig_map, change.ns, recommended_mig_configs(change)));
    values["mig"]["strategy"] = "mixed";
    values["migManager"] = {
        {"enabled", true}, {"config", {{"create", false}, {"name", recommended_mig_map}, {"default", "all-disabled"}}}};
    restored["mig"]["strategy"] = change.strategy_before.empty() ? "single" : change.strategy_before;
    restored["migManager"]["config"]["name"] = "";
  }
  if (!change.plugin_configs.empty()) {
    maps.push_back("device-plugin-config.yaml");
    files["operator/device-plugin-config.yaml"] =
        doc::yaml_text(recommended_config_map(recommended_plugin_map, change.ns, recommended_plugin_configs(change)));
    values["devicePlugin"]["config"] = {{"create", false}, {"name", recommended_plugin_map}};
    restored["devicePlugin"]["config"]["name"] = "";
  }
  if (maps.empty()) return;
  files["operator/kustomization.yaml"] = doc::yaml_text(
      {{"apiVersion", "kustomize.config.k8s.io/v1beta1"}, {"kind", "Kustomization"}, {"resources", maps}});
  files["operator/values.yaml"] = "# Helm values for the NVIDIA GPU Operator.\n" + doc::yaml_text(values);
  files["rollback/operator-values.yaml"] =
      "# Check these against your own values: gpupool saw the strategy at most, and no ConfigMap's name.\n" +
      doc::yaml_text(restored);
}

void add_node_labels(Files& files, const advise::Proposal& proposal) {
  std::vector<std::string> documents;
  for (const NodeChange& node : proposal.nodes) {
    if (node.labels.empty()) continue;
    documents.push_back(doc::yaml_text(
        {{"apiVersion", "v1"}, {"kind", "Node"}, {"metadata", {{"name", node.name}, {"labels", node.labels}}}}));
  }
  if (documents.empty()) return;
  files[fmt::format("nodes/{}.yaml", proposal.id)] =
      "# For `kubectl apply --server-side --force-conflicts`. Drain the nodes first: this recuts their cards.\n" +
      join(documents, "---\n");
}

// A NodePool has one set of labels, so each layout needs a copy of the pool.
void add_karpenter_files(Files& files, const NodeChange& node) {
  Labels labels = node.labels;
  if (!node.instance_type.empty()) labels.emplace(names::instance_type, node.instance_type);
  const std::string name =
      fmt::format("{}-{}", advise::slug(node.karpenter_pool), short_hash(to_string(selector_of(labels))));
  const Json pool{
      {"metadata", {{"name", name}, {"uid", nullptr}, {"resourceVersion", nullptr}, {"annotations", nullptr}}},
      {"spec", {{"template", {{"metadata", {{"labels", labels}}}}}}},
      {"status", nullptr}};
  const std::string path = fmt::format("karpenter/{}.nodepool.yaml", name);
  files[path] =
      fmt::format(
          "# Makes a copy of the NodePool whose nodes get the new labels:\n"
          "#   kubectl get nodepool {} -o yaml | kubectl patch --local -f - --type merge --patch-file {} -o yaml\n",
          shell_word(printable(join(split(node.karpenter_pool, '\n'), " "))), path) +
      doc::yaml_text(pool);
  Json capacity{{std::string(names::nvidia_gpu), "0"}};
  for (const auto& [resource, units] : node.advertises) capacity[resource] = std::to_string(units);
  const Json requirement{{"key", names::karpenter_pool}, {"operator", "In"}, {"values", Json::array({name})}};
  files[fmt::format("karpenter/{}.overlay.yaml", name)] =
      "# Tells Karpenter what those nodes will advertise. It needs the alpha feature gate NodeOverlay.\n" +
      doc::yaml_text({{"apiVersion", "karpenter.sh/v1alpha1"},
                      {"kind", "NodeOverlay"},
                      {"metadata", {{"name", name}}},
                      {"spec", {{"requirements", Json::array({requirement})}, {"capacity", capacity}}}});
}

// Every flavor of a group must list the group's resources, in the group's order.
void add_kueue_files(Files& files, const std::vector<advise::QuotaChange>& quotas) {
  if (quotas.empty()) return;
  PatchComponent component(files, "kueue");
  for (const advise::QuotaChange& change : quotas) {
    const std::string group = fmt::format("/spec/resourceGroups/{}", change.group);
    Json operations = Json::array();
    for (const auto& [resource, amounts] : change.quota) {
      operations.push_back({{"op", "add"}, {"path", group + "/coveredResources/-"}, {"value", resource}});
      for (std::size_t flavor = 0; flavor < amounts.size(); ++flavor) {
        operations.push_back({{"op", "add"},
                              {"path", fmt::format("{}/flavors/{}/resources/-", group, flavor)},
                              {"value", {{"name", resource}, {"nominalQuota", amounts[flavor]}}}});
      }
    }
    component.add(advise::slug(change.cluster_queue) + ".yaml", {"ClusterQueue", "", change.cluster_queue}, operations);
  }
  component.finish();
}

}  // namespace

Files change_files(const advise::Advice& advice) {
  Files files;
  Json components = Json::array();
  for (const advise::Proposal& proposal : advice.proposals) {
    components.push_back("workloads/" + proposal.id);
    add_workload_patches(files, "workloads/" + proposal.id, proposal, false);
    add_workload_patches(files, "rollback/" + proposal.id, proposal, true);
    add_node_labels(files, proposal);
    for (const NodeChange& node : proposal.nodes) {
      if (!node.karpenter_pool.empty()) add_karpenter_files(files, node);
    }
  }
  add_operator_files(files, advice.operator_change);
  add_kueue_files(files, advice.quotas);
  if (!advice.quotas.empty()) components.push_back("kueue");
  if (!components.empty()) files["kustomization.yaml"] = component_yaml("components", components);
  return files;
}

}  // namespace gpupool::render
