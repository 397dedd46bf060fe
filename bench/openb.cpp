// Plans 4,000 tasks of Alibaba's openb trace onto its 1,213 GPU nodes, from files and on a real API server, and checks
// each plan against the trace's own numbers. The trace is from Weng et al., "Beware of Fragmentation", USENIX ATC 2023.

#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/text.hpp"
#include "bench/support/measure.hpp"
#include "cli/console.hpp"
#include "support/control_plane.hpp"
#include "support/program.hpp"

namespace gpupool::bench {
namespace {

constexpr std::int64_t openb_pods_per_node = 110;

// A node's capacity or a task's needs. Both files begin: name, millicores, MiB, cards.
struct TraceRow {
  std::int64_t millicores = 0;
  std::int64_t mebibytes = 0;
  std::int64_t cards = 0;  // a task that shares a card has 1
  std::string model;
};
using TraceRows = std::map<std::string, TraceRow>;

TraceRows read_gpu_rows(const std::string& path, std::size_t most) {
  TraceRows rows;
  const std::vector<std::string> lines = split(trim(read_file(path)), '\n');
  for (std::size_t i = 1; i < lines.size() && rows.size() < most; ++i) {
    const std::vector<std::string> cells = split(trim(lines[i]), ',');
    const auto number = [&](std::size_t column) {
      if (const auto value = cells.size() > 4 ? parse_integer(cells[column]) : std::nullopt) return *value;
      throw bad_input({path, static_cast<int>(i) + 1}, "is not a row of the openb trace", "");
    };
    if (number(3) > 0) rows[cells[0]] = {number(1), number(2), number(3), cells[4]};
  }
  return rows;
}

Json amounts_of(const TraceRow& row) {
  return {{"cpu", fmt::format("{}m", row.millicores)},
          {"memory", fmt::format("{}Mi", row.mebibytes)},
          {"nvidia.com/gpu", std::to_string(row.cards)}};
}

Json node_list_of(const TraceRows& nodes) {
  Json list{{"apiVersion", "v1"}, {"kind", "List"}};
  for (const auto& [name, row] : nodes) {
    Json node{{"apiVersion", "v1"}, {"kind", "Node"}};
    node["metadata"] = {{"name", name},
                        {"labels",
                         {{"kubernetes.io/hostname", name},
                          {"gpupool.dev/pool", "true"},
                          {"nvidia.com/gpu.product", row.model},
                          {"nvidia.com/gpu.count", std::to_string(row.cards)},
                          {"nvidia.com/gpu.replicas", "1"}}}};
    node["status"]["capacity"] = amounts_of(row);
    node["status"]["capacity"]["pods"] = std::to_string(openb_pods_per_node);
    node["status"]["allocatable"] = Json(node["status"]["capacity"]);
    list["items"].push_back(node);
  }
  return list;
}

std::string jobs_of(const TraceRows& tasks) {
  std::string yaml;
  for (const auto& [name, row] : tasks) {
    Json container{{"name", "task"}, {"image", "example.com/task:1"}, {"resources", {{"limits", amounts_of(row)}}}};
    Json job{{"apiVersion", "batch/v1"}, {"kind", "Job"}, {"metadata", {{"name", name}}}};
    job["spec"]["template"]["spec"] = {{"restartPolicy", "Never"}, {"containers", Json::array({container})}};
    yaml += "---\n" + doc::yaml_text(job);
  }
  return yaml;
}

// Throws unless every task is placed once and no node is overfilled. Shares no code with the planner.
void check_placements(const Json& plan, TraceRows free, TraceRows tasks) {
  std::map<std::string, std::int64_t> pods;
  std::int64_t cards = 0;
  for (const Json& workload : plan.at("workloads")) {
    const std::string name = workload.at("name");
    const auto task = tasks.extract(name);
    const Json& placements = workload.at("placements");
    if (!task || placements.size() != 1 || placements[0].at("replicas") != 1)
      throw std::runtime_error(name + " is not placed exactly once");
    const std::string node = placements[0].at("node");
    TraceRow& left = free.at(node);
    left.millicores -= task.mapped().millicores;
    left.mebibytes -= task.mapped().mebibytes;
    left.cards -= task.mapped().cards;
    cards += task.mapped().cards;
    if (left.millicores < 0 || left.mebibytes < 0 || left.cards < 0 || ++pods[node] > openb_pods_per_node) {
      throw std::runtime_error(node + " is overfilled");
    }
  }
  if (!tasks.empty()) throw std::runtime_error(tasks.begin()->first + " is missing from the plan");
  if (plan.at("cardsUsed") != cards) throw std::runtime_error("cardsUsed is not the sum of the tasks' cards");
}

int run_openb(const cli::Arguments& arguments) {
  if (arguments.operands.empty()) {
    cli::remark("Skipped: the openb benchmark needs the trace's folder, as in make bench-openb openb_ARGS=FOLDER.");
    return 0;
  }
  if (const std::string missing = test::ControlPlane::missing(); !missing.empty()) throw std::runtime_error(missing);
  const std::string& folder = arguments.operands[0];
  const TraceRows nodes = read_gpu_rows(folder + "/openb_node_list_gpu_node.csv", SIZE_MAX);
  const TraceRows tasks = read_gpu_rows(folder + "/openb_pod_list_default.csv",
                                        static_cast<std::size_t>(arguments.integer("tasks", 1, 100'000)));
  const test::Scratch scratch;
  const std::string node_list = doc::json_text(node_list_of(nodes));
  const std::string jobs = scratch.write("jobs.yaml", jobs_of(tasks));
  const test::ControlPlane plane({.scheduler = false, .controllers = ""});
  plane.apply(node_list);
  const std::map<std::string, std::vector<std::string>> sources{
      {"a file", {"--snapshot", scratch.write("nodes.json", node_list), "--assume-idle"}},
      {"the API server", {"--kubeconfig", plane.kubeconfig()}}};

  cli::print(fmt::format("The openb trace, {} and {}, on {}. Medians of 3 runs; the target is 2 s.\n\n",
                         counted(std::ssize(nodes), "node"), counted(std::ssize(tasks), "task"), this_machine()));
  cli::print("| Mode | Nodes from | Verdict | Cards | Time and memory |\n|---|---|---|---|---|\n");
  for (const char* mode : {"exclusive", "mix"}) {
    Json first_placements;
    for (auto [source, words] : sources) {
      words.insert(words.begin(), {"plan", "-f", jobs, "--gpu-mode", mode, "-o", "json"});
      const Cost cost = compare({test::gpupool_spec(words)}, 3).at(0);
      const Json plan = Json::parse(cost.out);
      check_placements(plan, nodes, tasks);
      if (first_placements.is_null()) first_placements = plan.at("workloads");
      if (plan.at("workloads") != first_placements) throw std::runtime_error("the live plan differs from the file's");
      cli::print(fmt::format("| {} | {} | {} | {} | {} |\n", mode, source, plan.at("verdict").get<std::string>(),
                             plan.at("cardsUsed").dump(), to_string(cost)));
    }
  }
  cli::print("\n");
  return 0;
}

}  // namespace
}  // namespace gpupool::bench

int main(int argc, char** argv) {
  using namespace gpupool;
  return bench::run_benchmark(
      {.name = "openb",
       .summary = "Plan the openb trace from files and on a real API server",
       .examples = {"openb clusterdata/cluster-trace-gpu-v2023/csv"},
       .flags = {{.name = "tasks", .help = "How many GPU tasks, from the first", .value = "N", .fallback = "4000"}},
       .operands = "FOLDER",
       .run = bench::run_openb},
      argc, argv);
}
