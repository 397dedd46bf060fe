#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <stdexcept>

#include "base/files.hpp"
#include "base/text.hpp"
#include "support/oracle.hpp"
#include "support/program.hpp"
#include "support/servers.hpp"

namespace gpupool::test {
namespace {

void collect_legal_cards(const GpuModel& model, const std::vector<std::string>& profiles, std::size_t next,
                         CardLayout card, std::vector<CardLayout>& cards) {
  if (next == profiles.size()) {
    const auto grows = [&](const std::string& profile) {
      CardLayout larger = card;
      ++larger[profile];
      return is_legal_card(model, larger);
    };
    if (!card.empty() && std::ranges::none_of(profiles, grows)) cards.push_back(card);
    return;
  }
  for (; is_legal_card(model, card); ++card[profiles[next]])
    collect_legal_cards(model, profiles, next + 1, card, cards);
}

// The integer program, in the LP file format: pods of each job on each node, and cards of each layout on each node.
class Program {
 public:
  Program(const Scenario& scenario, bool any_profile) : s_(scenario) {
    for (std::size_t j = 0; j < s_.jobs.size(); ++j) add_job(j, any_profile);
    for (std::size_t m = 0; m < s_.machines.size(); ++m) add_machine(m);
  }

  // A card costs more than recutting every node.
  [[nodiscard]] std::int64_t card_price() const { return std::ssize(s_.machines) + 1; }
  [[nodiscard]] std::string text() const {
    return fmt::format("Minimize\n cost: 0 zero{}\nSubject To\n zero = 0\n{}General\n{}\nEnd\n", objective_, rows_,
                       variables_);
  }

 private:
  [[nodiscard]] const GpuModel* cuttable(std::size_t m) const {
    return s_.machines[m].held == 0 && !s_.machines[m].model.empty() ? catalog_model(s_.machines[m].model) : nullptr;
  }
  std::string variable() {
    std::string name = fmt::format("v{}", count_++);
    variables_ += " " + name + "\n";
    return name;
  }

  void add_job(std::size_t j, bool any_profile) {
    const Scenario::Job& job = s_.jobs[j];
    std::set<std::string> profiles;
    for (std::size_t m = 0; m < s_.machines.size(); ++m) {
      const MigProfile* smallest =
          job.gpus == 0 && cuttable(m) != nullptr ? smallest_profile(*cuttable(m), job.memory_gib) : nullptr;
      if (smallest != nullptr) profiles.insert(smallest->name);
    }
    if (job.gpus > 0) profiles.insert("");
    std::string one_of = " zero";
    for (const std::string& profile : profiles) {
      const std::string chosen = variable();
      one_of += " + " + chosen;
      std::string placed = fmt::format(" - {} {}", job.replicas, chosen);
      for (std::size_t m = 0; m < s_.machines.size(); ++m) {
        const MigProfile* here =
            !profile.empty() && cuttable(m) != nullptr ? find_profile(*cuttable(m), profile) : nullptr;
        const bool serves = here != nullptr && (any_profile ? profile_holds(*here, job.memory_gib)
                                                            : here == smallest_profile(*cuttable(m), job.memory_gib));
        if (!serves && job.gpus == 0) continue;
        const std::string pods = variable();
        placed += " + " + pods;
        loads_[m][profile] += fmt::format(" + {} {}", std::max(1, job.gpus), pods);
        cpu_[m] += fmt::format(" + {} {}", job.cpu, pods);
        if (job.gpus > 0) objective_ += fmt::format(" + {} {}", job.gpus * card_price(), pods);
      }
      rows_ += placed + " = 0\n";
    }
    rows_ += one_of + " = 1\n";
  }

  void add_machine(std::size_t m) {
    const Scenario::Machine& machine = s_.machines[m];
    auto& loads = loads_[m];
    const std::string whole = loads[""];
    loads.erase("");
    std::vector<std::string> profiles;
    profiles.reserve(loads.size());
    for (const auto& load : loads) profiles.push_back(load.first);
    std::vector<CardLayout> layouts;
    if (!profiles.empty()) collect_legal_cards(*cuttable(m), profiles, 0, {}, layouts);
    std::string cut;
    for (const CardLayout& layout : layouts) {
      const std::string cards = variable();
      cut += " + " + cards;
      objective_ += fmt::format(" + {} {}", card_price(), cards);
      for (const auto& [profile, count] : layout) loads[profile] += fmt::format(" - {} {}", count, cards);
    }
    const std::string recut = variable();
    objective_ += " + " + recut;
    for (const auto& load : loads) rows_ += load.second + " <= 0\n";
    rows_ += fmt::format(" zero{} <= {}\n zero{}{} <= {}\n zero{} - {} {} <= 0\n", cpu_[m], machine.cpu, whole, cut,
                         machine.cards - machine.held, cut, machine.cards, recut);
  }

  const Scenario& s_;
  std::string objective_;
  std::string rows_;
  std::string variables_;
  int count_ = 0;
  std::map<std::size_t, std::map<std::string, std::string>> loads_;
  std::map<std::size_t, std::string> cpu_;
};

std::optional<Optimum> run_highs(const Program& program) {
  const Scratch scratch;
  const ProcessResult run = run_process(
      {.arguments = {find_program("highs"), "--model_file", scratch.write("pool.lp", program.text()), "--solution_file",
                     scratch.path("pool.sol"), "--options_file",
                     scratch.write("options",
                                   "mip_rel_gap = 0\nthreads = 1\nlog_file = " + scratch.path("log") + "\n")},
       .time_limit = std::chrono::minutes(2)});
  if (run.end != ProcessResult::End::exited) throw std::runtime_error("highs did not finish");
  const std::string solution = read_file(scratch.path("pool.sol"));
  if (contains(solution, "Infeasible")) return std::nullopt;
  if (!contains(solution, "Optimal")) throw std::runtime_error("highs: " + run.out);
  const std::int64_t cost = std::llround(std::stod(solution.substr(solution.find("Objective") + 10)));
  return Optimum{cost / program.card_price(), cost % program.card_price()};
}

}  // namespace

std::optional<Optimum> highs_optimum(const Scenario& scenario) {
  const auto strict = run_highs(Program(scenario, false));
  return strict ? strict : run_highs(Program(scenario, true));
}

}  // namespace gpupool::test
