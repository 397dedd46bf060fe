// A small mixed GPU cluster on loopback: a real control plane, with simulated nodes and a simulated GPU Operator.

#include <csignal>
#include <iostream>
#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/text.hpp"
#include "support/gpu_cluster.hpp"

namespace gpupool::test {
namespace {

void add_sandbox_nodes(const ControlPlane& cluster) {
  const std::vector<GpuNode> nodes{
      {.name = "a100-1", .cards = 4},
      {.name = "a100-2", .cards = 4},
      {.name = "a100-static", .labels = {{"nvidia.com/mig.config", "all-balanced"}}},
      {.name = "h100-1", .cards = 4, .product = "NVIDIA-H100-80GB-HBM3", .memory_mib = 81559},
      {.name = "l4-1", .product = "NVIDIA-L4", .memory_mib = 23034, .labels = {{"team", "dev"}}},
      {.name = "l4-2", .product = "NVIDIA-L4", .memory_mib = 23034, .labels = {{"team", "dev"}}}};
  for (const GpuNode& node : nodes) cluster.create(gpu_node(node));
}

int run_sandbox() {
  if (const std::string missing = ControlPlane::missing(); !missing.empty()) throw std::runtime_error(missing);
  const ControlPlane cluster;
  add_sandbox_nodes(cluster);
  install_operator(cluster);
  GpuAgents agents(cluster, Duration(150), 100);
  agents.settle();
  cluster.apply(read_file(source_path("tests/stand_ins/sandbox/tenants.yaml")));
  agents.settle();
  agents.clear_journal();

  std::cout << "export KUBECONFIG=" << shell_word(cluster.kubeconfig()) << std::endl;
  std::cerr << "\nThe control plane is real. The nodes, their GPUs and the GPU Operator are simulated, and no\n"
               "container runs. In another terminal, paste the line above and try:\n\n"
               "  build/bin/gpupool usage\n"
               "  build/bin/gpupool deploy -f tests/stand_ins/sandbox/flow.yaml --gpu-mode mix\n"
               "  build/bin/gpupool status\n"
               "  build/bin/gpupool share -l team=dev --replicas 4 --apply\n"
               "  build/bin/gpupool teardown\n\n"
            << "kubectl is at " << find_program("kubectl") << ". Ctrl-C ends the sandbox.\n";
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
