// Times `cost` over 30 days against the time that a real Prometheus spends on its queries, and checks the bill.

#include <fmt/core.h>

#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/side_by_side.hpp"
#include "bench/support/measure.hpp"
#include "bench/support/server_time.hpp"
#include "cli/console.hpp"

namespace gpupool::bench {
namespace {

using namespace std::chrono;

constexpr Time billed_end = sys_days(2026y / July / 1);
constexpr int billed_days = 30;
constexpr int node_cards = 8;
constexpr int teams = 20;

// Of four cards, one keeps its pod, two get a new one every day, and one is free. A fifth of the pods are idle.
struct BilledCard {
  int number = 0;

  [[nodiscard]] bool is_held() const { return number % 4 != 3; }
  [[nodiscard]] bool is_idle() const { return !is_held() || number % 5 == 0; }
  [[nodiscard]] std::string node() const { return fmt::format("n{:03}", number / node_cards); }
  [[nodiscard]] std::string team() const { return fmt::format("team{:02}", number / 4 % teams); }
  [[nodiscard]] std::string job() const { return fmt::format("work{}", number / 4); }
  [[nodiscard]] std::string pod(int day) const {
    return fmt::format("{}-{}-{}", job(), number % 4, number % 4 == 0 ? 0 : day);
  }
};

void backfill_day(const std::string& folder, int day, int cards, seconds interval) {
  const Time start = billed_end - days(billed_days - day);
  const test::Stretch scraped{start, start + days(1) - interval, interval};
  const test::Stretch hourly{start, start + 23h, std::max<seconds>(interval, 1h)};
  const auto always = [](double value) { return [value](Time) { return value; }; };
  test::Backfill backfill;
  for (BilledCard card; card.number < cards; ++card.number) {
    Labels labels{
        {"UUID", fmt::format("GPU-{:04x}", card.number)}, {"Hostname", card.node()}, {"modelName", "NVIDIA L4"}};
    const Labels pod{{"namespace", "ml"}, {"pod", card.pod(day)}};
    const auto of_pod = [&](const char* metric, Labels more, const test::Stretch& stretch) {
      more.insert(pod.begin(), pod.end());
      backfill.add(metric, more, stretch, always(1));
    };
    if (card.is_held()) {
      labels.insert(pod.begin(), pod.end());
      of_pod("kube_pod_container_resource_limits", {{"node", card.node()}, {"resource", "nvidia_com_gpu"}}, scraped);
      of_pod("kube_pod_labels", {{"label_team", card.team()}}, hourly);
      of_pod("kube_pod_owner", {{"owner_kind", "Job"}, {"owner_name", card.job()}}, hourly);
    }
    if (card.number % node_cards == 0) {
      backfill.add("kube_node_status_allocatable", {{"node", card.node()}, {"resource", "nvidia_com_gpu"}}, scraped,
                   always(node_cards));
    }
    backfill.add("DCGM_FI_DEV_FB_USED", labels, scraped, always(card.is_held() ? 9000 : 0));
    backfill.add("DCGM_FI_DEV_GPU_UTIL", labels, scraped, [&](Time time) {
      return card.is_idle() ? 0
                            : static_cast<double>(1 + (time.time_since_epoch().count() / 60 * 37 + card.number) % 97);
    });
  }
  backfill.write_blocks(folder);
}

std::string billed_history(const std::string& cache, int cards, seconds interval) {
  std::string folder = fmt::format("{}/cost-{}-{}s", cache, cards, interval.count());
  if (std::filesystem::exists(folder)) return folder;
  cli::remark("Backfilling 30 days into " + folder);
  std::filesystem::remove_all(folder + ".part");
  std::filesystem::create_directories(folder + ".part");
  std::vector<std::function<void()>> tasks;
  tasks.reserve(billed_days);
  for (int day = 0; day < billed_days; ++day)
    tasks.emplace_back([&, day] { backfill_day(folder + ".part", day, cards, interval); });
  run_side_by_side(tasks);
  std::filesystem::rename(folder + ".part", folder);
  return folder;
}

void check_bill(const std::string& text, int cards) {
  const auto bill = nlohmann::json::parse(text);
  double free = 0;
  double idle = 0;
  for (BilledCard card; card.number < cards; ++card.number)
    (card.is_held() ? idle : free) += card.is_idle() ? billed_days * 24 : 0;
  const auto is = [](const nlohmann::json& figure, double hours) {
    return std::abs(figure.get<double>() - hours) < 0.01;
  };
  if (!is(bill["total"]["gpuHours"], 24.0 * billed_days * cards) || !is(bill["unallocated"]["gpuHours"], free) ||
      !is(bill["total"]["idleGpuHours"], idle))
    throw std::runtime_error("the bill is wrong: " + bill["total"].dump());
}

int run_cost_benchmark(const cli::Arguments& arguments) {
  if (const std::string missing = test::PrometheusServer::missing(); !missing.empty())
    throw std::runtime_error(missing);
  const auto cards = static_cast<int>(arguments.integer("gpus", node_cards, 8000)) / node_cards * node_cards;
  const auto interval = std::max(duration_cast<seconds>(arguments.duration("interval")), 1s);
  const test::PrometheusServer server(billed_history(
      arguments.has("cache") ? arguments.text("cache") : test::build_path("bench-data"), cards, interval));
  cli::print(fmt::format("### cost: {} GPUs, {} days, a sample every {} s ({})\n\n", cards, billed_days,
                         interval.count(), this_machine()));
  cli::print(
      "| By | Output | gpupool | Its CPU | Prometheus: engine | Prometheus: CPU | Within twice the lesser plus 1 s | "
      "Under 200 MiB |\n|---|---|---|---|---|---|---|---|\n");
  for (const auto& [by, format] : {std::pair{"namespace", "json"}, {"workload", "json"}, {"label=team", "html"}}) {
    ProcessSpec spec =
        test::gpupool_spec({"cost", "--prometheus", server.url(), "--month", "2026-06", "--by", by, "-o", format});
    if (arguments.has("program")) spec.arguments.front() = arguments.text("program");
    spec.time_limit = 30min;
    const ServerTime before = server_time(server);
    const Cost cost = measure(spec);
    const ServerTime after = server_time(server);
    // Queries run side by side, so the engine's clocks can add up to more than the time that passed.
    const double engine = after.engine - before.engine;
    const double cpu = after.cpu - before.cpu;
    cli::print(fmt::format("| {} | {} | {} | {:.2f} s | {:.2f} s | {:.2f} s | {} | {} |\n", by, format, to_string(cost),
                           cost.cpu_seconds, engine, cpu,
                           cost.seconds <= 2 * std::min(engine, cpu) + 1 ? "yes" : "**no**",
                           cost.peak_mebibytes < 200 ? "yes" : "**no**"));
    if (format == std::string_view("json")) check_bill(cost.out, cards);
  }
  cli::print("\n");
  return 0;
}

}  // namespace
}  // namespace gpupool::bench

int main(int argc, char** argv) {
  using namespace gpupool;
  return bench::run_benchmark(
      {.name = "cost",
       .summary = "Time cost against a real Prometheus",
       .examples = {"cost --gpus 200 --interval 1m"},
       .flags = {{.name = "gpus", .help = "How many cards", .value = "N", .fallback = "1000"},
                 {.name = "interval", .help = "Between samples", .value = "TIME", .fallback = "10m"},
                 {.name = "cache", .help = "Where the backfilled data is kept for the next run", .value = "DIR"},
                 {.name = "program", .help = "Another build of gpupool", .value = "FILE"}},
       .run = bench::run_cost_benchmark},
      argc, argv);
}
