// How fast `usage` reads a large cluster, beside the alternatives. Prints a Markdown table.

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"
#include "bench/support/large_cluster.hpp"
#include "bench/support/measure.hpp"
#include "cli/console.hpp"
#include "kube/protobuf.hpp"
#include "support/control_plane.hpp"
#include "support/program.hpp"

namespace gpupool::bench {
namespace {

constexpr const char* gpus_by_node_in_jq = R"jq(
  ([inputs.items[]] | map(select(.status.allocatable)) as $nodes
   | (map(select(.spec.nodeName and .status.phase != "Succeeded" and .status.phase != "Failed")
          | {node: .spec.nodeName, gpus: ([.spec.containers[].resources.limits["nvidia.com/gpu"] // 0 | tonumber] | add)})
      | group_by(.node) | map({key: .[0].node, value: (map(.gpus) | add)}) | from_entries) as $used
   | {nodes: [$nodes[] | {name: .metadata.name, allocatable: .status.allocatable["nvidia.com/gpu"], used: $used[.metadata.name]}]}))jq";

void print_row(const std::string& work, const std::string& ours, const std::string& theirs, const std::string& ratio,
               const std::string& target, bool met) {
  cli::print(
      fmt::format("| {} | {} | {} | {} | {} | {} |\n", work, ours, theirs, ratio, target, met ? "yes" : "**no**"));
}

std::string size_of(int nodes) { return fmt::format("{} nodes, {} pods", nodes, nodes * LargeCluster::pods_per_node); }

// A fast answer counts only if it is the right one.
void check_usage(const Cost& run, int nodes) {
  const doc::Stream report = doc::parse_reply(run.out, "the report");
  const auto right = std::ranges::count_if(report.root()["nodes"].items(), [](doc::Value row) {
    return row["used"].integer() == LargeCluster::gpus_used_per_node;
  });
  if (right != nodes) throw std::runtime_error(fmt::format("only {} of {} nodes were reported rightly", right, nodes));
}

void print_growth(const std::string& source, const Cost& large, const Cost& small) {
  const double time = large.seconds / small.seconds;
  const double memory = large.peak_mebibytes / small.peak_mebibytes;
  print_row("Ten times the nodes and pods, " + source, to_string(large), "a tenth: " + to_string(small),
            fmt::format("{:.1f} in time, {:.1f} in memory", time, memory), "at most 12", time <= 12 && memory <= 12);
}

class LiveCluster {
 public:
  LiveCluster(const LargeCluster& objects, int nodes)
      : plane_({.scheduler = false, .controllers = "", .fill_store = [&](const std::string& etcd) {
                  objects.fill_etcd(etcd, nodes);
                }}) {
    // The first lists wait for the server's cache to fill.
    check_usage(measure(usage()), nodes);
  }

  [[nodiscard]] ProcessSpec gpupool(std::vector<std::string> arguments) const {
    arguments.insert(arguments.end(), {"--kubeconfig", plane_.kubeconfig()});
    return test::gpupool_spec(arguments);
  }
  [[nodiscard]] ProcessSpec usage() const { return gpupool({"usage", "-o", "json"}); }

  [[nodiscard]] Cost time_usage(int runs) const { return compare({usage()}, runs).at(0); }

  // Both lists at once, from the server's cache, thrown away undecoded.
  [[nodiscard]] ProcessSpec download(const std::string& type, const std::string& encoding,
                                     const std::string& protocol) const {
    ProcessSpec curl{.arguments = {"curl", "--disable", "--silent", "--show-error", "--fail", "--noproxy", "*",
                                   "--parallel", "--parallel-immediate", protocol, "--cacert", plane_.authority_file(),
                                   "-H", "Authorization: Bearer " + test::ControlPlane::token(), "-H",
                                   "Accept: " + type, "-H", "Accept-Encoding: " + encoding}};
    for (const char* list : {"pods", "nodes"}) {
      curl.arguments.insert(
          curl.arguments.end(),
          {"-o", "/dev/null", fmt::format("{}/api/v1/{}?resourceVersion=0&pretty=false", plane_.url(), list)});
    }
    return curl;
  }

  [[nodiscard]] ProcessSpec kubectl_and_jq() const {
    const std::string script = R"sh(set -o pipefail
      for list in nodes pods; do "$0" --kubeconfig "$1" get --raw "/api/v1/$list?resourceVersion=0"; done | jq -n "$2")sh";
    return {
        .arguments = {"bash", "-c", script, test::find_program("kubectl"), plane_.kubeconfig(), gpus_by_node_in_jq}};
  }

 private:
  test::ControlPlane plane_;
};

void compare_live(const LargeCluster& objects, int nodes, int runs) {
  const Cost tenth = LiveCluster(objects, nodes / 10).time_usage(runs);
  const LiveCluster cluster(objects, nodes);
  const std::string protobuf(kube::protobuf_type);
  const std::vector<std::string> names{"protobuf", "protobuf over HTTP/2", "gzipped protobuf", "JSON"};
  const std::vector<Cost> costs =
      compare({cluster.download(protobuf, "identity", "--http1.1"), cluster.download(protobuf, "identity", "--http2"),
               cluster.download(protobuf, "gzip", "--http1.1"),
               cluster.download("application/json", "identity", "--http1.1"), cluster.usage()},
              runs);
  const Cost& ours = costs.back();
  check_usage(ours, nodes);
  const auto fastest = std::ranges::min_element(costs.begin(), costs.end() - 1, {}, &Cost::seconds);
  const double ratio = ours.seconds / fastest->seconds;
  print_row("Live `usage`, " + size_of(nodes), to_string(ours) + fmt::format(", {:.2f} s of CPU", ours.cpu_seconds),
            fmt::format("fastest bare download ({}): {:.2f} s",
                        names.at(static_cast<std::size_t>(fastest - costs.begin())), fastest->seconds),
            fmt::format("{:.2f}", ratio), "at most 1.5; under 100 MiB", ratio <= 1.5 && ours.peak_mebibytes < 100);

  const Cost kubectl = compare({cluster.kubectl_and_jq()}, std::min(runs, 3)).at(0);
  check_usage(kubectl, nodes);
  print_row("The same", to_string(ours), "`kubectl get --raw` and jq: " + to_string(kubectl),
            fmt::format("{:.1f} times faster", kubectl.seconds / ours.seconds), "at least 6",
            kubectl.seconds >= 6 * ours.seconds);
  print_growth("live", ours, tenth);

  const std::vector<Cost> others =
      compare({cluster.gpupool({"plan", "-f", test::source_path("src/cli/data/demo-flow.yaml"), "-o", "json"}),
               cluster.gpupool({"snapshot"})},
              1);
  cli::print(
      fmt::format("| Live `plan` of a small flow, {} | {} | | | none | |\n", size_of(nodes), to_string(others[0])));
  cli::print(fmt::format("| Live `snapshot` of the same | {}; {} MB written | | | none | |\n", to_string(others[1]),
                         others[1].out.size() / 1'000'000));
}

int parse_with_simdjson(const std::string& path) {
  simdjson::dom::parser parser;
  return parser.load(path).error() == simdjson::SUCCESS ? 0 : 1;
}

void compare_files(const LargeCluster& objects, int nodes, int runs) {
  const test::Scratch scratch;
  const std::size_t bytes = objects.write_file(scratch.path("large.json"), nodes);
  objects.write_file(scratch.path("tenth.json"), nodes / 10);
  const auto usage = [&](const char* file) {
    return test::gpupool_spec({"usage", "-o", "json", "--snapshot", scratch.path(file)});
  };
  const ProcessSpec simdjson{
      .arguments = {std::filesystem::read_symlink("/proc/self/exe"), "--only-parse", scratch.path("large.json")}};
  const std::vector<Cost> costs = compare({usage("large.json"), simdjson, usage("tenth.json")}, runs);
  check_usage(costs[0], nodes);
  const double ratio = costs[0].seconds / costs[1].seconds;
  print_row(fmt::format("`usage` from {} MB of JSON, {}", bytes / 1'000'000, size_of(nodes)), to_string(costs[0]),
            "simdjson, read and parse: " + to_string(costs[1]), fmt::format("{:.2f}", ratio),
            "at most 2; under 400 MiB", ratio <= 2 && costs[0].peak_mebibytes < 400);
  print_growth("from a file", costs[0], costs[2]);
}

void compare_help(int runs) {
  const std::vector<Cost> costs =
      compare({test::gpupool_spec({"--help"}), {.arguments = {test::find_program("kubectl"), "--help"}}}, 5 * runs);
  const double ratio = costs[0].seconds / costs[1].seconds;
  print_row("`--help`", to_string(costs[0]), "`kubectl --help`: " + to_string(costs[1]), fmt::format("{:.2f}", ratio),
            "at most 1", ratio <= 1);
}

int run_reading(const cli::Arguments& arguments) {
  if (arguments.has("only-parse")) return parse_with_simdjson(arguments.text("only-parse"));
  if (const std::string missing = test::ControlPlane::missing(); !missing.empty()) throw std::runtime_error(missing);
  const int runs = static_cast<int>(arguments.integer("runs", 1, 100));
  const int nodes = static_cast<int>(arguments.integer("nodes", 0, 10'000));
  const int file_nodes = static_cast<int>(arguments.integer("file-nodes", 0, 20'000));
  cli::print(fmt::format("Reading a cluster, on {}. Medians of {}.\n\n", this_machine(), counted(runs, "run")));
  cli::print("| Work | gpupool | Beside it | Ratio | Target | Met |\n|---|---|---|---|---|---|\n");
  const LargeCluster objects;
  if (nodes >= 10) compare_live(objects, nodes, runs);
  if (file_nodes >= 10) compare_files(objects, file_nodes, runs);
  compare_help(runs);
  cli::print("\n");
  return 0;
}

}  // namespace
}  // namespace gpupool::bench

int main(int argc, char** argv) {
  using namespace gpupool;
  return bench::run_benchmark(
      {.name = "reading",
       .summary = "Time `usage` on a large cluster, live and from a file",
       .examples = {"reading --nodes 100 --file-nodes 500"},
       .flags = {{.name = "nodes",
                  .help = "Of the live cluster, with 30 pods each; 0 leaves it out",
                  .value = "N",
                  .fallback = "1000"},
                 {.name = "file-nodes", .help = "Of the file; 0 leaves it out", .value = "N", .fallback = "5000"},
                 {.name = "runs", .help = "How often each program runs", .value = "N", .fallback = "5"},
                 {.name = "only-parse", .help = "Be the baseline: parse this with simdjson and exit", .value = "FILE"}},
       .run = bench::run_reading},
      argc, argv);
}
