// How `serve` keeps up with a large cluster that keeps changing. Prints a Markdown table.

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <future>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/text.hpp"
#include "bench/support/large_cluster.hpp"
#include "bench/support/measure.hpp"
#include "cli/console.hpp"
#include "support/cluster_text.hpp"
#include "support/control_plane.hpp"
#include "support/served.hpp"

namespace gpupool::bench {
namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;

double seconds_since(Steady::time_point start) { return std::chrono::duration<double>(Steady::now() - start).count(); }

double percentile(std::vector<double> values, double part) {
  std::ranges::sort(values);
  return values.at(static_cast<std::size_t>(part * static_cast<double>(values.size() - 1)));
}

// VmRSS is now, and VmHWM the peak.
double mebibytes_of(pid_t pid, const std::string& field) {
  std::ifstream status(fmt::format("/proc/{}/status", pid));
  double kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == field + ":") status >> kibibytes;
  }
  return kibibytes / 1024;
}

// GPU pods that come, start and go, all over the cluster. Returns how many changes it made.
int keep_changing(const test::ControlPlane& plane, const std::vector<std::string>& nodes, int each_second,
                  Steady::time_point end) {
  constexpr int pods_at_once = 200;
  const auto name = [](int pod) { return fmt::format("passing-{}", pod); };
  const Steady::time_point start = Steady::now();
  int changes = 0;
  for (int pod = 0; Steady::now() < end; ++pod) {
    plane.apply(test::yaml::pod(name(pod), {.node = nodes[static_cast<std::size_t>(pod) % nodes.size()]}));
    changes += 2;  // its status is a write of its own
    if (pod >= pods_at_once)
      changes +=
          plane.client().remove(kube::pod_path("ml", name(pod - pods_at_once)), {.grace_seconds = 0}).ok() ? 1 : 0;
    std::this_thread::sleep_until(start + std::chrono::microseconds(1s) * changes / each_second);
  }
  return changes;
}

struct Samples {
  std::vector<double> delays;
  std::vector<double> scrapes;
  std::vector<double> resident;
};

// From before the write to the first scrape that has it.
void time_one_change(const test::ControlPlane& plane, const test::Served& served, const std::string& node, bool comes,
                     Samples& samples) {
  const Steady::time_point start = Steady::now();
  if (comes) {
    plane.apply(test::yaml::pod("probe", {.node = node}));
  } else {
    std::ignore = plane.client().remove(kube::pod_path("ml", "probe"), {.grace_seconds = 0});
  }
  const std::string series = fmt::format(R"(gpupool_units_used{{node="{}",resource="nvidia.com/gpu"}})", node);
  for (bool shows = false; !shows;) {
    if (seconds_since(start) > 60) throw std::runtime_error("a change never showed");
    std::this_thread::sleep_for(50ms);
    const Steady::time_point asked = Steady::now();
    shows = served.gauge(series) == LargeCluster::gpus_used_per_node + (comes ? 1 : 0);
    samples.scrapes.push_back(seconds_since(asked));
  }
  samples.delays.push_back(seconds_since(start));
  samples.resident.push_back(mebibytes_of(served.pid(), "VmRSS"));
}

void print_samples(const Samples& samples, double peak) {
  const auto row = [](const std::string& what, const std::string& measured, const char* target, bool met) {
    cli::print(fmt::format("| {} | {} | {} | {} |\n", what, measured, target, met ? "yes" : "**no**"));
  };
  const auto spread = [](const std::vector<double>& seconds) {
    return fmt::format("median {:.0f} ms, 99th percentile {:.0f} ms, slowest of {} {:.0f} ms",
                       1000 * percentile(seconds, 0.5), 1000 * percentile(seconds, 0.99), seconds.size(),
                       1000 * percentile(seconds, 1));
  };
  const std::vector<double>& resident = samples.resident;
  const std::ptrdiff_t fifth = std::ssize(resident) / 5 + 1;
  const double first = percentile({resident.begin(), resident.begin() + fifth}, 0.5);
  const double last = percentile({resident.end() - fifth, resident.end()}, 0.5);
  cli::print("| What | Measured | Target | Met |\n|---|---|---|---|\n");
  row("A change shows", spread(samples.delays), "99% within 1 s", percentile(samples.delays, 0.99) <= 1);
  row("A scrape", spread(samples.scrapes), "99% under 100 ms", percentile(samples.scrapes, 0.99) < 0.1);
  row("Memory", fmt::format("{:.0f} MiB in the first fifth, {:.0f} in the last, {:.0f} at the peak", first, last, peak),
      "level, and under 250 MiB", last < 1.1 * first && peak < 250);
}

int run_serving(const cli::Arguments& arguments) {
  if (const std::string missing = test::ControlPlane::missing(); !missing.empty()) throw std::runtime_error(missing);
  const int size = static_cast<int>(arguments.integer("nodes", 10, 10'000));
  const int rate = static_cast<int>(arguments.integer("changes", 1, 1000));
  const Duration length = arguments.duration("time");
  const LargeCluster objects;
  const test::ControlPlane plane({.scheduler = false, .controllers = "", .fill_store = [&](const std::string& etcd) {
                                    objects.fill_etcd(etcd, size);
                                  }});
  const test::Served served({"--kubeconfig", plane.kubeconfig()});
  if (!test::eventually([&] { return served.gauge("gpupool_observable") == 1; }))
    throw std::runtime_error(served.log());
  std::vector<std::string> nodes;
  const Json usage = served.json("/api/v1/usage");
  for (const Json& row : usage["nodes"]) nodes.push_back(row["name"]);
  const std::string probed = nodes.back();
  nodes.pop_back();

  const Steady::time_point end = Steady::now() + length;
  auto changes = std::async(std::launch::async, [&] { return keep_changing(plane, nodes, rate, end); });
  Samples samples;
  for (bool comes = true; Steady::now() < end; comes = !comes) {
    time_one_change(plane, served, probed, comes, samples);
    std::ignore = served.get("/api/v1/fleet");  // as an open page does
    std::this_thread::sleep_for(500ms);
  }
  const std::int64_t made = changes.get();
  const double peak = mebibytes_of(served.pid(), "VmHWM");
  const Json fresh = Json::parse(plane.gpupool({"usage", "-o", "json"}).out);
  if (!test::eventually([&] { return served.json("/api/v1/usage") == fresh; }))
    throw std::runtime_error("the served state differs from a fresh reading");
  cli::print(fmt::format("Serving {} nodes and {} pods for {}, with {} changes a second, on {}.\n\n", size,
                         size * LargeCluster::pods_per_node, format_age(length), made / whole_seconds(length),
                         this_machine()));
  print_samples(samples, peak);
  cli::print("\n");
  return 0;
}

}  // namespace
}  // namespace gpupool::bench

int main(int argc, char** argv) {
  using namespace gpupool;
  return bench::run_benchmark(
      {.name = "serving",
       .summary = "Time `serve` on a large cluster that keeps changing",
       .examples = {"serving --nodes 100 --time 1m"},
       .flags = {{.name = "nodes", .help = "With 30 pods each", .value = "N", .fallback = "1000"},
                 {.name = "changes", .help = "Writes to pods in each second", .value = "N", .fallback = "100"},
                 {.name = "time", .help = "How long", .value = "TIME", .fallback = "10m"}},
       .run = bench::run_serving},
      argc, argv);
}
