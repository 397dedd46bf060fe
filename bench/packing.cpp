// How few cards mix plans use, beside first fit, first fit decreasing, the optimum of `highs` and our own lower bound.
// The openb trace is from Weng et al., "Beware of Fragmentation", USENIX ATC 2023.

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/files.hpp"
#include "base/text.hpp"
#include "bench/support/first_fit.hpp"
#include "bench/support/measure.hpp"
#include "cli/console.hpp"
#include "support/oracle.hpp"
#include "support/servers.hpp"

namespace gpupool::bench {
namespace {

using test::Scenario;

struct Family {
  std::string name;
  int pools = 0;
  bool ask_highs = false;
  std::function<Scenario(int)> make;
};

// One method over the pools of a family that are known to fit.
struct Score {
  int packed = 0;
  std::int64_t cards = 0;
  std::int64_t bound = 0;  // of the pools that it packed

  void add(std::optional<std::int64_t> used, std::int64_t least) {
    if (!used) return;
    ++packed;
    cards += *used;
    bound += least;
  }
  [[nodiscard]] std::string text() const {
    if (packed == 0) return "0";
    return fmt::format("{}, +{:.2f}%", packed, 100.0 * static_cast<double>(cards - bound) / static_cast<double>(bound));
  }
};

void compare_on(const Family& family) {
  Score ours;
  Score first_fit;
  Score decreasing;
  Score optimum;
  int refuted = 0;
  int undecided = 0;
  int proven = 0;
  for (int seed = 0; seed < family.pools; ++seed) {
    const Scenario scenario = family.make(seed);
    const Plan plan = scenario.plan();
    const bool packed = is_yes(plan.verdict);
    const auto best = family.ask_highs ? test::highs_optimum(scenario) : std::nullopt;
    const auto in_order = first_fit_cards(scenario, Order::as_given);
    const auto largest_first = first_fit_cards(scenario, Order::largest_first);
    const std::string fault = packed ? test::fault_in(scenario, plan) : "";
    const bool false_no = plan.verdict == Verdict::does_not_fit && (best || in_order || largest_first);
    if (!fault.empty() || false_no || (packed && best && plan.cards_lower_bound > best->cards)) {
      throw std::runtime_error(fmt::format("{}, seed {}: a wrong plan. {}", family.name, seed, fault));
    }
    refuted += plan.verdict == Verdict::does_not_fit ? 1 : 0;
    undecided += plan.verdict == Verdict::unknown ? 1 : 0;
    proven += packed && plan.cards_used == plan.cards_lower_bound ? 1 : 0;
    ours.add(packed ? std::optional(plan.cards_used) : std::nullopt, plan.cards_lower_bound);
    first_fit.add(in_order, plan.cards_lower_bound);
    decreasing.add(largest_first, plan.cards_lower_bound);
    optimum.add(best ? std::optional(best->cards) : std::nullopt, plan.cards_lower_bound);
  }
  cli::print(fmt::format("| {} | {} | {} | {} | {} | {} | {} | {} | {} |\n", family.name, family.pools, refuted,
                         undecided, first_fit.text(), decreasing.text(), ours.text(), proven,
                         family.ask_highs ? optimum.text() : "not run"));
}

// The n-th generated pool that passes the test.
std::function<Scenario(int)> generated(int scale, bool several_models, bool cpu_binds) {
  return [=, seed = 0](int) mutable {
    for (;;) {
      Scenario scenario = test::tight_mix_scenario(++seed, scale);
      const auto& first = scenario.machines[0];
      const bool several =
          std::ranges::any_of(scenario.machines, [&](const auto& m) { return m.model != first.model; });
      if (several == several_models && (first.cpu == 12 * first.cards) == cpu_binds) return scenario;
    }
  };
}

// A task's share of a card becomes that share of 80 GB. The nodes have the trace's commonest shape, 96 cores for 8
// cards.
std::function<Scenario(int)> drawn_from_openb(const std::string& folder, int nodes) {
  std::vector<Scenario::Job> tasks;
  for (const std::string& line : split(read_file(folder + "/openb_pod_list_default.csv"), '\n')) {
    const std::vector<std::string> cells = split(line, ',');
    const auto cell = [&](std::size_t i) {
      return static_cast<int>(cells.size() > 4 ? parse_integer(cells[i]).value_or(0) : 0);
    };
    if (cell(3) == 0 || cell(1) > 96'000) continue;
    const bool shares = cell(4) < 1000;
    tasks.push_back({.gpus = shares ? 0 : cell(3),
                     .memory_gib = shares ? std::max(1, cell(4) * 80 / 1000) : 0,
                     .cpu = (cell(1) + 999) / 1000});
  }
  return [=](int seed) {
    test::Dice dice(seed);
    Scenario scenario{.mode = GpuMode::mix};
    for (int n = 0; n < nodes; ++n)
      scenario.machines.push_back({.name = fmt::format("node-{:04}", n), .cards = 8, .cpu = 96});
    for (double cards = nodes * 8 * dice.between(85, 97) / 100.0; cards > 0;) {
      Scenario::Job& job = scenario.jobs.emplace_back(dice.one_of(tasks));
      job.name = fmt::format("task-{:05}", scenario.jobs.size());
      cards -= job.gpus > 0          ? job.gpus
               : job.memory_gib > 40 ? 1
               : job.memory_gib > 20 ? 0.5
               : job.memory_gib > 10 ? 0.25
                                     : 0.14;
    }
    return scenario;
  };
}

int run_packing(const cli::Arguments& arguments) {
  if (const std::string missing = test::missing_programs({"highs"}); !missing.empty())
    throw std::runtime_error(missing);
  const int pools = static_cast<int>(arguments.integer("pools", 4, 100'000));
  std::vector<Family> families;
  for (const int scale : {6, 100}) {
    for (const bool cpu_binds : {false, true}) {
      for (const bool several : {false, true}) {
        families.push_back({fmt::format("{} to {} nodes, {}{}", scale / 2, scale,
                                        several ? "several models" : "one model", cpu_binds ? ", CPU binds" : ""),
                            scale < 10 ? pools : pools / 4, scale < 10, generated(scale, several, cpu_binds)});
      }
    }
  }
  for (const std::string& folder : arguments.operands) {
    families.push_back({"openb tasks on 3 nodes", pools / 2, true, drawn_from_openb(folder, 3)});
    families.push_back({"openb tasks on 200 nodes", pools / 4, false, drawn_from_openb(folder, 200)});
  }
  cli::print(
      "Each method's cell gives the pools that it packed, and its cards above our lower bound on those.\n\n"
      "| Pools | Tried | Proven not to fit | Undecided | First fit | First fit decreasing | gpupool | Proven minimal | "
      "highs |\n"
      "|---|---|---|---|---|---|---|---|---|\n");
  for (const Family& family : families) compare_on(family);
  cli::print("\n");
  return 0;
}

}  // namespace
}  // namespace gpupool::bench

int main(int argc, char** argv) {
  using namespace gpupool;
  return bench::run_benchmark(
      {.name = "packing",
       .summary = "Compare the cards that mix plans use with other methods",
       .examples = {"packing", "packing clusterdata/cluster-trace-gpu-v2023/csv"},
       .flags = {{.name = "pools", .help = "Small pools of each family", .value = "N", .fallback = "40"}},
       .operands = "[OPENB-FOLDER]",
       .run = bench::run_packing},
      argc, argv);
}
