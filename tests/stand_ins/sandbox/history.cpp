#include "history.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "model/names.hpp"
#include "support/prometheus.hpp"

namespace gpupool::test {
namespace {

struct Habit {
  double mebibytes = 0;
  double load = 0;  // percent, at the day's peak
  std::chrono::days idle_for{0};
};

Habit habit_of(std::string_view app) {
  if (app == "trainer") return {71'000, 98};
  if (app == "notebook") return {5200, 35, std::chrono::days(6)};
  if (app == "rerank") return {7900, 22};
  return {3600, 11};
}

void add_device(Backfill& data, const Labels& labels, const Habit& habit, double capacity) {
  using namespace std::chrono;
  const Time started = now();
  const Stretch stretch{started - days(14), started + days(2), 5min};
  const auto daily = [](Time time) {
    const double day = duration<double, days::period>(time.time_since_epoch()).count();
    return 0.8 + 0.2 * std::sin(2 * std::numbers::pi * day);
  };
  const auto used = [&](Time time) { return std::round(habit.mebibytes * daily(time)); };
  const auto load = [&](Time time) {
    return habit.idle_for > days(0) && time > started - habit.idle_for - 2h ? 0 : habit.load * daily(time) / 100;
  };
  data.add("DCGM_FI_DEV_FB_USED", labels, stretch, used);
  data.add("DCGM_FI_DEV_FB_FREE", labels, stretch, [&](Time time) { return capacity - used(time); });
  data.add("DCGM_FI_PROF_GR_ENGINE_ACTIVE", labels, stretch, load);
}

}  // namespace

void write_sandbox_history(const Snapshot& cluster, const std::string& folder) {
  Backfill data;
  std::map<std::string, int> devices_taken;
  for (const Pod& pod : observed_pods(cluster)) {
    const Node* node = find_node(cluster, pod.spec.node_name);
    for (const auto& [resource, units] : requests_of(pod.spec)) {
      for (int unit = 0; node != nullptr && is_gpu_resource(resource) && unit < units; ++unit) {
        const auto profile = mig_profile_of(resource);
        const int device = devices_taken[node->name]++;
        const int card = profile ? device / 2 : device;
        std::string model(value_of(node->labels, names::gpu_product));
        std::ranges::replace(model, '-', ' ');
        Labels labels{{"UUID", fmt::format("GPU-{}-{}", node->name, card)},
                      {"gpu", std::to_string(card)},
                      {"Hostname", node->name},
                      {"modelName", model},
                      {"namespace", pod.ns},
                      {"pod", pod.name},
                      {"container", "main"}};
        if (profile) labels.insert({{"GPU_I_PROFILE", *profile}, {"GPU_I_ID", std::to_string(9 + device % 2)}});
        const std::string size = profile ? resource + ".memory" : std::string(names::card_memory);
        add_device(data, labels, habit_of(value_of(pod.labels, "app")), std::stod(node->labels.at(size)));
      }
    }
  }
  data.write_blocks(folder);
}

}  // namespace gpupool::test
