#include "planted.hpp"

#include <fmt/core.h>

#include <cmath>
#include <filesystem>

#include "base/text.hpp"

namespace gpupool::test {
namespace {

std::map<std::string, std::function<void(Planter&)>>& histories() {
  static std::map<std::string, std::function<void(Planter&)>> all;
  return all;
}

Labels labels_of_pod(const std::string& pod) {
  const std::vector<std::string> parts = split(pod, '/');
  return {{"namespace", parts.at(0)}, {"pod", parts.at(1)}};
}

const Scratch& planted_data() {
  static const Scratch folder;
  static const bool filled = [] {
    Backfill data;
    for (const auto& [cluster, plant] : histories()) {
      Planter planter(data, cluster);
      plant(planter);
    }
    data.write_blocks(folder.path("blocks"));
    return true;
  }();
  (void)filled;
  return folder;
}

}  // namespace

void Planter::series(const std::string& metric, Labels labels, Minutes time, double value) {
  labels["cluster"] = cluster_;
  const Time start = planted_end - std::chrono::days(1);
  data_.add(metric, labels,
            {start + std::chrono::minutes(time.from), start + std::chrono::minutes(time.to) - std::chrono::seconds(1),
             interval},
            [value](Time) { return value; });
}

void Planter::card(const PlantedCard& card) {
  Labels labels = card.more;
  labels.merge(Labels{{"UUID", fmt::format("GPU-{}-{}", card.node, card.index)},
                      {"gpu", std::to_string(card.index)},
                      {"Hostname", card.node},
                      {"modelName", card.model}});
  if (!card.holder.empty()) labels.merge(labels_of_pod(card.holder));
  if (!card.slice.empty()) {
    labels.insert({{"GPU_I_ID", split(card.slice, ' ').at(0)}, {"GPU_I_PROFILE", split(card.slice, ' ').at(1)}});
  }
  series("DCGM_FI_DEV_FB_USED", labels, card.time, 1000);
  if (card.load || !card.slice.empty())
    series("DCGM_FI_DEV_GPU_UTIL", labels, card.time, card.slice.empty() ? *card.load : 0);
  if (card.load && !card.slice.empty()) series("DCGM_FI_PROF_GR_ENGINE_ACTIVE", labels, card.time, *card.load / 100);
}

void Planter::of_pod(const std::string& metric, const std::string& pod, Labels more, Minutes time, double value) {
  more.merge(labels_of_pod(pod));
  series(metric, std::move(more), time, value);
}

void Planter::limit(const std::string& pod, const std::string& node, const std::string& resource, double units,
                    Minutes time, Labels more) {
  more.merge(Labels{{"container", "main"}, {"resource", resource}});
  if (!node.empty()) more["node"] = node;
  of_pod("kube_pod_container_resource_limits", pod, std::move(more), time, units);
}

void Planter::allocatable(const std::string& node, const std::string& resource, double units, Minutes time) {
  series("kube_node_status_allocatable", {{"node", node}, {"resource", resource}}, time, units);
}

History::History(std::string name, std::function<void(Planter&)> plant) : cluster(std::move(name)) {
  histories()[cluster] = std::move(plant);
}

std::string Planted::copy_of_data(const Scratch& scratch) {
  std::filesystem::copy(planted_data().path("blocks"), scratch.path("data"), std::filesystem::copy_options::recursive);
  return scratch.path("data");
}

const PrometheusServer& Planted::server() {
  static const Scratch folder;
  static const PrometheusServer prometheus(copy_of_data(folder));
  return prometheus;
}

std::vector<std::string> Planted::command(const History& history, const std::vector<std::string>& more,
                                          const std::string& url) {
  std::vector<std::string> words{"cost", "--prometheus", url, "--cluster-label=cluster=" + history.cluster};
  if (std::ranges::count(more, "--month") == 0)
    words.insert(words.end(), {"--end", format_time(planted_end), "--window", "24h"});
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

nlohmann::json Planted::bill(const History& history, std::vector<std::string> more, const std::string& url) {
  more.insert(more.end(), {"-o", "json"});
  const ProcessResult result = run_gpupool(command(history, more, url));
  if (result.exit_code != 0) throw std::runtime_error(result.err);
  nlohmann::json json = nlohmann::json::parse(result.out);
  for (const char* key : {"gpuHours", "cost"}) {
    double sum = json["unallocated"].value(key, 0.0);
    for (const nlohmann::json& row : json["rows"]) sum += row.value(key, 0.0);
    EXPECT_NEAR(sum, json["total"].value(key, 0.0), 1e-4);
    EXPECT_NEAR(sum + json["noData"].value(key, 0.0), json["fleet"].value(key, 0.0), 1e-4);
  }
  return json;
}

Figures figures_of(const nlohmann::json& bill, const std::string& key) {
  Figures figures;
  const auto note = [&](const std::string& name, const nlohmann::json& row) {
    if (row.value(key, 0.0) > 0) figures[name] = std::round(row.value(key, 0.0) * 1e4) / 1e4;
  };
  for (const nlohmann::json& row : bill.at("rows")) note(row.at("name"), row);
  for (const char* name : {"unallocated", "noData"}) note(name, bill.at(name));
  return figures;
}

std::vector<std::string> codes_of(const nlohmann::json& bill) {
  std::vector<std::string> codes;
  for (const nlohmann::json& finding : bill.at("findings")) codes.push_back(finding.at("code"));
  return codes;
}

}  // namespace gpupool::test
