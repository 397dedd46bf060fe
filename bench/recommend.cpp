// Times `recommend` on a large synthetic fleet against the time that a real Prometheus spends on its queries.

#include <fmt/core.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/text.hpp"
#include "bench/support/measure.hpp"
#include "bench/support/server_time.hpp"
#include "cli/console.hpp"
#include "support/prometheus.hpp"

namespace gpupool::bench {
namespace {

using namespace std::chrono;

constexpr Time fleet_end = sys_days(2026y / June / 15);
constexpr int fleet_days = 14;
constexpr int cards_per_node = 8;

// Two replicas to a workload. Half of the workloads are replaced by new pods every day.
struct FleetCard {
  int number = 0;

  [[nodiscard]] int workload() const { return number / 2; }
  [[nodiscard]] std::string node() const { return fmt::format("n{:03}", number / cards_per_node); }
  [[nodiscard]] std::string ns() const { return workload() % 10 == 9 ? "dev" : "prod"; }
  [[nodiscard]] std::string hash(int day) const {
    return fmt::format("bcdfghj{}", "bcdfghjklmnpqrst"[workload() % 2 == 0 ? day : 0]);
  }
  [[nodiscard]] std::string replica_set(int day) const { return fmt::format("w{}-{}", workload(), hash(day)); }
  [[nodiscard]] std::string pod(int day) const { return replica_set(day) + (number % 2 == 0 ? "-bbbbb" : "-ccccc"); }
  [[nodiscard]] double wobble(Time time) const {
    return static_cast<double>((time.time_since_epoch().count() / 60 * 2654435761 + number * 40503L) % 97) / 97;
  }
  [[nodiscard]] double memory(Time time) const {
    constexpr double peaks[] = {3000, 5000, 7000, 12000, 16000, 30000, 55000};
    return static_cast<int>(peaks[workload() % 7] * (0.7 + 0.3 * wobble(time)));
  }
  [[nodiscard]] double load(Time time) const {
    constexpr double peaks[] = {0, 8, 10, 12, 12, 25, 25, 40, 95, 95, 13};
    return static_cast<int>(peaks[workload() % 11] * wobble(time));
  }
};

void backfill_fleet(const std::string& folder, int cards, seconds interval) {
  for (int day = 0; day < fleet_days; ++day) {
    cli::remark(fmt::format("Backfilling day {} of {} into {}", day + 1, fleet_days, folder));
    const Time start = fleet_end - days(fleet_days - day);
    const test::Stretch stretch{start + interval, start + days(1), interval};
    test::Backfill backfill;
    for (FleetCard card; card.number < cards; ++card.number) {
      const Labels labels{{"UUID", fmt::format("GPU-{:04x}", card.number)},
                          {"Hostname", card.node()},
                          {"namespace", card.ns()},
                          {"pod", card.pod(day)}};
      backfill.add("DCGM_FI_DEV_FB_USED", labels, stretch, [&](Time time) { return card.memory(time); });
      backfill.add("DCGM_FI_DEV_GPU_UTIL", labels, stretch, [&](Time time) { return card.load(time); });
    }
    backfill.write_blocks(folder);
  }
}

std::string fleet_snapshot(int cards) {
  nlohmann::json items = nlohmann::json::array();
  for (FleetCard card; card.number < cards; ++card.number) {
    if (card.number % cards_per_node == 0) {
      const nlohmann::json resources{{"cpu", 96}, {"memory", "1Ti"}, {"pods", 110}, {"nvidia.com/gpu", cards_per_node}};
      const nlohmann::json labels{{"nvidia.com/gpu.product", "NVIDIA-A100-SXM4-80GB"},
                                  {"nvidia.com/gpu.count", std::to_string(cards_per_node)},
                                  {"nvidia.com/gpu.memory", "81920"},
                                  {"nvidia.com/mig.strategy", "mixed"}};
      items.push_back({{"apiVersion", "v1"},
                       {"kind", "Node"},
                       {"metadata", {{"name", card.node()}, {"labels", labels}}},
                       {"status", {{"capacity", resources}, {"allocatable", resources}}}});
    }
    constexpr int today = fleet_days - 1;
    const nlohmann::json owner{{"kind", "ReplicaSet"}, {"name", card.replica_set(today)}, {"controller", true}};
    const nlohmann::json container{{"name", "main"},
                                   {"resources", {{"limits", {{"nvidia.com/gpu", 1}, {"cpu", 1}, {"memory", "8Gi"}}}}}};
    items.push_back({{"apiVersion", "v1"},
                     {"kind", "Pod"},
                     {"metadata",
                      {{"name", card.pod(today)},
                       {"namespace", card.ns()},
                       {"labels", {{"pod-template-hash", card.hash(today)}}},
                       {"ownerReferences", nlohmann::json::array({owner})}}},
                     {"spec", {{"nodeName", card.node()}, {"containers", nlohmann::json::array({container})}}},
                     {"status", {{"phase", "Running"}}}});
  }
  return nlohmann::json{{"apiVersion", "v1"}, {"kind", "List"}, {"items", items}}.dump();
}

int run_recommend_benchmark(const cli::Arguments& arguments) {
  if (const std::string missing = test::PrometheusServer::missing(); !missing.empty())
    throw std::runtime_error(missing);
  const auto cards = static_cast<int>(arguments.integer("gpus", cards_per_node, 8000));
  const auto interval = std::max(duration_cast<seconds>(arguments.duration("interval")), 1s);
  const std::string cache = arguments.has("cache") ? arguments.text("cache") : test::build_path("bench-data");
  const std::string folder = fmt::format("{}/dcgm-{}-{}s", cache, cards, interval.count());
  if (!std::filesystem::exists(folder)) {
    std::filesystem::remove_all(folder + ".part");
    backfill_fleet(folder + ".part", cards, interval);
    std::filesystem::rename(folder + ".part", folder);
  }
  write_file(folder + ".json", fleet_snapshot(cards));
  const test::PrometheusServer server(folder);
  cli::print(fmt::format("### recommend: {} GPUs, {} days, a sample every {} s ({})\n\n", cards, fleet_days,
                         interval.count(), this_machine()));
  cli::print(
      "| Output | gpupool | Its CPU | Prometheus: engine | Prometheus: requests | Time / engine "
      "|\n|---|---|---|---|---|---|\n");
  std::string result;
  for (const char* format : {"json", "html"}) {
    ProcessSpec spec = test::gpupool_spec({"recommend", "--prometheus", server.url(), "--snapshot", folder + ".json",
                                           "--end", format_time(fleet_end), "--non-production", "dev", "-o", format});
    if (arguments.has("program")) spec.arguments.front() = arguments.text("program");
    spec.time_limit = 30min;
    const ServerTime before = server_time(server);
    const Cost cost = measure(spec);
    const ServerTime after = server_time(server);
    cli::print(fmt::format("| {} | {} | {:.2f} s | {:.2f} s | {:.2f} s | {:.2f} |\n", format, to_string(cost),
                           cost.cpu_seconds, after.engine - before.engine, after.requests - before.requests,
                           cost.seconds / (after.engine - before.engine)));
    if (result.empty()) result = cost.out;
  }
  const auto advice = nlohmann::json::parse(result);
  if (std::ssize(advice.at("workloads")) != (cards + 1) / 2)
    throw std::runtime_error("pods were not rolled up to their workloads");
  cli::print(fmt::format("\n{} workloads; {} cards and {} nodes freed.\n\n", advice.at("workloads").size(),
                         advice.at("cardsFreed").dump(), advice.at("nodesFreed").dump()));
  return 0;
}

}  // namespace
}  // namespace gpupool::bench

int main(int argc, char** argv) {
  using namespace gpupool;
  return bench::run_benchmark(
      {.name = "recommend",
       .summary = "Time recommend against a real Prometheus",
       .examples = {"recommend --gpus 200 --interval 30s"},
       .flags = {{.name = "gpus", .help = "How many cards", .value = "N", .fallback = "1000"},
                 {.name = "interval", .help = "Between samples", .value = "TIME", .fallback = "2m"},
                 {.name = "cache", .help = "Where the backfilled data is kept for the next run", .value = "DIR"},
                 {.name = "program", .help = "Another build of gpupool", .value = "FILE"}},
       .run = bench::run_recommend_benchmark},
      argc, argv);
}
