#include "bench/support/first_fit.hpp"

#include <algorithm>

#include "support/oracle.hpp"

namespace gpupool::bench {
namespace {

using test::Scenario;

struct FirstFitNode {
  const Scenario::Machine* machine = nullptr;
  int whole = 0;
  int cpu = 0;
  std::vector<CardLayout> cut;
};

bool add_slice(FirstFitNode& node, const Scenario::Job& job, std::string& profile) {
  if (node.machine->held > 0 || node.machine->model.empty()) return false;
  const GpuModel& model = *test::catalog_model(node.machine->model);
  const MigProfile* smallest = test::smallest_profile(model, job.memory_gib);
  if (smallest == nullptr || (!profile.empty() && profile != smallest->name)) return false;
  auto card = std::ranges::find_if(node.cut, [&](CardLayout larger) {
    ++larger[smallest->name];
    return test::is_legal_card(model, larger);
  });
  if (card == node.cut.end()) {
    if (node.whole == 0) return false;
    --node.whole;
    card = node.cut.emplace(card);
  }
  ++(*card)[profile = smallest->name];
  return true;
}

bool add_pod(FirstFitNode& node, const Scenario::Job& job, std::string& profile) {
  if (node.cpu < job.cpu || node.whole < job.gpus || (job.gpus == 0 && !add_slice(node, job, profile))) return false;
  node.whole -= job.gpus;
  node.cpu -= job.cpu;
  return true;
}

}  // namespace

std::optional<std::int64_t> first_fit_cards(const Scenario& scenario, Order order) {
  std::vector<FirstFitNode> nodes;
  nodes.reserve(scenario.machines.size());
  for (const auto& machine : scenario.machines) nodes.push_back({&machine, machine.cards - machine.held, machine.cpu});
  std::vector<Scenario::Job> jobs = scenario.jobs;
  if (order == Order::largest_first) {
    std::ranges::stable_sort(jobs, std::greater<>(),
                             [](const auto& job) { return std::pair(job.gpus, job.memory_gib); });
  }
  for (const Scenario::Job& job : jobs) {
    std::string profile;
    auto node = nodes.begin();
    for (int pod = 0; pod < job.replicas; ++pod) {
      while (node != nodes.end() && !add_pod(*node, job, profile)) ++node;
      if (node == nodes.end()) return std::nullopt;
    }
  }
  std::int64_t cards = 0;
  for (const FirstFitNode& node : nodes) cards += node.machine->cards - node.machine->held - node.whole;
  return cards;
}

}  // namespace gpupool::bench
