// A small mixed GPU cluster on loopback: a real control plane and Prometheus, with simulated nodes and a simulated GPU
// Operator.

#include <csignal>
#include <iostream>
#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/text.hpp"
#include "history.hpp"
#include "kube/read.hpp"
#include "support/gpu_cluster.hpp"
#include "support/operator_chart.hpp"
#include "support/prometheus.hpp"
#include "support/served.hpp"

namespace gpupool::test {
namespace {

void add_sandbox_nodes(const ControlPlane& cluster) {
  const std::vector<GpuNode> nodes{
      {.name = "a100-1", .cards = 4},
      {.name = "a100-2", .cards = 4},
      {.name = "a100-static", .labels = {{"nvidia.com/mig.config", "all-balanced"}}},
      {.name = "serving-1", .product = "NVIDIA-A100-SXM4-40GB", .memory_mib = 40960, .labels = {{"team", "serving"}}},
      {.name = "serving-2", .product = "NVIDIA-A100-SXM4-40GB", .memory_mib = 40960, .labels = {{"team", "serving"}}},
      {.name = "h100-1", .cards = 4, .product = "NVIDIA-H100-80GB-HBM3", .memory_mib = 81559},
      {.name = "l4-1", .product = "NVIDIA-L4", .memory_mib = 23034, .labels = {{"team", "dev"}}},
      {.name = "l4-2", .product = "NVIDIA-L4", .memory_mib = 23034, .labels = {{"team", "dev"}}}};
  for (const GpuNode& node : nodes) cluster.create(gpu_node(node));
}

// Through kubectl, so that a later `kubectl apply` can take a field away again.
void add_tenants(const ControlPlane& cluster) {
  const auto kubectl = [&](const std::vector<std::string>& words) {
    const ProcessResult result = cluster.kubectl(words);
    if (result.exit_code != 0) throw std::runtime_error("the tenants did not start: " + result.err);
  };
  const std::vector<std::string> namespaces{"research", "serving"};
  for (const std::string& ns : namespaces) kubectl({"create", "namespace", ns});
  kubectl({"apply", "-f", source_path("tests/stand_ins/sandbox/tenants.yaml")});
  for (const std::string& ns : namespaces)
    kubectl({"rollout", "status", "deployments,statefulsets", "-n", ns, "--timeout=50s"});
}

int run_sandbox() {
  const std::string missing = ControlPlane::missing() + PrometheusServer::missing() + missing_programs({"helm"});
  if (!missing.empty()) throw std::runtime_error(missing);
  const ControlPlane cluster;
  add_sandbox_nodes(cluster);
  const OperatorChart chart;
  chart.install(cluster, "mig: {strategy: mixed}");
  GpuAgents agents(cluster, Duration(150), 100);
  agents.settle();
  add_tenants(cluster);
  agents.settle();
  cluster.apply(read_file(source_path("tests/stand_ins/sandbox/latecomer.yaml")));
  agents.clear_journal();
  const Scratch metrics;
  write_sandbox_history(kube::read_cluster(cluster.client(), {}), metrics.path("data"));
  const PrometheusServer prometheus(metrics.path("data"));
  const Served page({"--kubeconfig", cluster.kubeconfig(), "--prometheus", prometheus.url()});

  const auto folder_of = [](const std::string& path) { return shell_word(path.substr(0, path.rfind('/'))); };
  std::cout << "export";
  for (const auto& [name, value] : chart.environment()) std::cout << " " << name << "=" << shell_word(*value);
  std::cout << " KUBECONFIG=" << shell_word(cluster.kubeconfig()) << " PROMETHEUS=" << prometheus.url()
            << " PAGE=" << page.url() << " EXAMPLES=" << shell_word(source_path("tests/stand_ins/sandbox"))
            << " PATH=" << folder_of(build_path("bin/gpupool")) << ":" << folder_of(find_program("kubectl"))
            << ":\"$PATH\"" << std::endl;
  std::cerr
      << "\nThe control plane and Prometheus are real. The nodes, their GPUs and the GPU Operator are simulated,\n"
         "the history is made up, and no container runs.\n\n"
         "The fleet is live at "
      << page.url("/")
      << ". In another terminal, paste the line above and try:\n\n"
         "  gpupool usage --prometheus $PROMETHEUS\n"
         "  gpupool why --prometheus $PROMETHEUS\n"
         "  gpupool deploy -f $EXAMPLES/flow.yaml --gpu-mode mix\n\n"
         "docs/tour.md goes on from there. Ctrl-C ends the sandbox.\n";
  static volatile std::sig_atomic_t ending = 0;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) std::signal(signal, [](int) { ending = 1; });
  while (!eventually([] { return ending != 0; })) {
  }
  for (const std::string& pod : agents.journal("hurt")) std::cerr << "A card was recut under a pod: " << pod << '\n';
  return 0;
}

}  // namespace
}  // namespace gpupool::test

int main() try { return gpupool::test::run_sandbox(); } catch (const std::exception& error) {
  std::cerr << "sandbox: " << error.what() << '\n';
  return 1;
}
