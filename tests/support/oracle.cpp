#include "support/oracle.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "objects/snapshot_files.hpp"

namespace gpupool::test {
namespace {

const std::string whole_card = "nvidia.com/gpu";
const std::string slice_prefix = "nvidia.com/mig-";

bool can_stand(const std::vector<const MigProfile*>& slices, std::size_t next, unsigned occupied) {
  return next == slices.size() || std::ranges::any_of(slices[next]->placement_starts, [&](int start) {
           const unsigned span = ((1U << slices[next]->placement_size) - 1) << start;
           return (span & occupied) == 0 && can_stand(slices, next + 1, occupied | span);
         });
}

bool fit_on_cards(const GpuModel& model, std::vector<std::string> slices, std::vector<CardLayout>& cards) {
  if (slices.empty()) return true;
  const std::string slice = slices.back();
  slices.pop_back();
  for (CardLayout& card : cards) {
    const CardLayout before = card;
    ++card[slice];
    if (is_legal_card(model, card) && fit_on_cards(model, slices, cards)) return true;
    card = before;
    if (card.empty()) break;
  }
  return false;
}

struct OraclePod {
  std::size_t job = 0;
  std::size_t machine = 0;
  std::string resource;
  auto operator<=>(const OraclePod&) const = default;
};

// A scheduler small enough to read, with every choice left open.
class World {
 public:
  // With a plan, its resources, layouts and affinities are given; without, cards are cut as pods need them.
  World(const Scenario& scenario, const Plan* plan, bool any_profile)
      : s_(scenario), plan_(plan), any_profile_(any_profile) {
    nodes_ = objects::parse_snapshot(scenario.snapshot(), "scenario").nodes;
    explore();
  }

  std::optional<Optimum> best;
  bool strands = false;

 private:
  using Rule = Scenario::Rule;

  [[nodiscard]] bool may_recut(std::size_t m) const {
    const auto& machine = s_.machines[m];
    return plan_ == nullptr && s_.mode == GpuMode::mix && !machine.model.empty() && machine.held == 0 &&
           machine.slices.empty();
  }

  [[nodiscard]] int advertised(std::size_t m, const std::string& resource) const {
    const auto& machine = s_.machines[m];
    std::vector<CardLayout> cards(static_cast<std::size_t>(machine.cards - machine.held));
    if (!machine.slices.empty()) cards[0] = machine.slices;
    for (const NodeLayout& layout : plan_ != nullptr ? plan_->layouts : std::vector<NodeLayout>{}) {
      if (layout.node == machine.name) cards = layout.cards;
    }
    int units = 0;
    for (CardLayout& card : cards)
      units += resource == whole_card ? card.empty() : card[resource.substr(slice_prefix.size())];
    return units;
  }

  // Smallest first.
  [[nodiscard]] std::vector<std::string> resources_for(std::size_t j, std::size_t m) const {
    const auto& job = s_.jobs[j];
    const auto& machine = s_.machines[m];
    const GpuModel* model = machine.model.empty() ? nullptr : catalog_model(machine.model);
    const std::int64_t card_mib = model != nullptr ? model->memory.value : 23034;
    const bool card_holds = job.memory_gib * 1024.0 * 0.95 <= static_cast<double>(card_mib);
    if (job.gpus + job.memory_gib == 0) return {""};
    if (s_.mode == GpuMode::shared) {
      return card_holds && machine.cards - (machine.slices.empty() ? 0 : 1) >= job.gpus ? std::vector<std::string>{""}
                                                                                        : std::vector<std::string>{};
    }
    if (job.gpus > 0) return {whole_card};
    std::vector<std::string> resources;
    for (std::size_t p = 0; model != nullptr && p < model->profiles.size(); ++p) {
      const MigProfile& profile = model->profiles[p];
      if (!profile.plain || !profile_holds(profile, job.memory_gib)) continue;
      const bool may_cut = may_recut(m) && (&profile == smallest_profile(*model, job.memory_gib) ||
                                            (any_profile_ && is_on_offer(j, profile.name)));
      if (may_cut || advertised(m, slice_prefix + profile.name) > 0) resources.push_back(slice_prefix + profile.name);
    }
    if (card_holds && s_.mode != GpuMode::mix) resources.push_back(whole_card);
    return resources;
  }

  [[nodiscard]] bool is_on_offer(std::size_t j, const std::string& profile) const {
    for (std::size_t m = 0; m < s_.machines.size(); ++m) {
      if (!may_enter(j, m) || s_.machines[m].model.empty()) continue;
      const MigProfile* smallest = smallest_profile(*catalog_model(s_.machines[m].model), s_.jobs[j].memory_gib);
      if (s_.machines[m].slices.contains(profile) || (may_recut(m) && smallest != nullptr && smallest->name == profile))
        return true;
    }
    return false;
  }

  [[nodiscard]] bool selected(std::size_t j, std::size_t m) const {
    if (!s_.jobs[j].zone.empty() && s_.jobs[j].zone != s_.machines[m].zone) return false;
    const Node& node = *std::ranges::find(nodes_, s_.machines[m].name, &Node::name);
    return plan_ == nullptr || matches(plan_->workloads[j].additions.node_affinity, node.name, node.labels);
  }

  [[nodiscard]] bool may_enter(std::size_t j, std::size_t m) const {
    return selected(j, m) && !s_.machines[m].cordoned && (!s_.machines[m].tainted || s_.jobs[j].tolerant);
  }

  [[nodiscard]] int cut_cards(std::size_t m) const {
    std::vector<std::string> slices;
    for (const OraclePod& pod : pods_) {
      if (pod.machine == m && pod.resource.starts_with(slice_prefix))
        slices.push_back(pod.resource.substr(slice_prefix.size()));
    }
    if (slices.empty() || !may_recut(m)) return 0;
    for (std::vector<CardLayout> cards(1);; cards.emplace_back()) {
      if (fit_on_cards(*catalog_model(s_.machines[m].model), slices, cards)) return static_cast<int>(cards.size());
    }
  }

  [[nodiscard]] bool within_capacity(std::size_t m) const {
    std::map<std::string, int> used{{whole_card, cut_cards(m)}};
    int cpu = 0;
    int ports = 0;
    for (const OraclePod& pod : pods_) {
      if (pod.machine != m) continue;
      cpu += s_.jobs[pod.job].cpu;
      ports += s_.jobs[pod.job].rule == Rule::host_port ? 1 : 0;
      if (pod.resource == whole_card || (!pod.resource.empty() && !may_recut(m)))
        used[pod.resource] += std::max(1, s_.jobs[pod.job].gpus);
    }
    return cpu <= s_.machines[m].cpu && ports <= 1 &&
           std::ranges::all_of(used, [&](const auto& use) { return use.second <= advertised(m, use.first); });
  }

  [[nodiscard]] std::int64_t near(std::size_t j, std::size_t m, bool by_zone) const {
    return std::ranges::count_if(pods_, [&](const OraclePod& pod) {
      return pod.job == j && (by_zone ? s_.machines[pod.machine].zone == s_.machines[m].zone : pod.machine == m);
    });
  }

  [[nodiscard]] bool rules_allow(std::size_t j, std::size_t m) const {
    for (std::size_t other = 0; j == 0 && other < s_.jobs.size(); ++other) {
      if (s_.jobs[other].rule == Rule::away_from_first && near(other, m, false) > 0) return false;
    }
    const Rule rule = s_.jobs[j].rule;
    const bool is_first = std::ranges::count(pods_, j, &OraclePod::job) == 0;
    if (rule == Rule::apart_by_node || rule == Rule::apart_by_zone) return near(j, m, rule == Rule::apart_by_zone) == 0;
    if (rule == Rule::together_by_zone) return is_first || near(j, m, true) > 0;
    if (rule == Rule::beside_first) return near(0, m, false) > 0 || (j == 0 && is_first);
    if (rule == Rule::away_from_first) return near(0, m, false) == 0;
    const bool by_zone = rule == Rule::spread_by_zone;
    for (std::size_t other = 0; (by_zone || rule == Rule::spread_by_node) && other < s_.machines.size(); ++other) {
      if (selected(j, other) && near(j, m, by_zone) > near(j, other, by_zone)) return false;
    }
    return true;
  }

  [[nodiscard]] bool keeps_one_resource(std::size_t j, const std::string& resource) const {
    if (s_.mode == GpuMode::dra) return true;
    if (plan_ != nullptr) return plan_->workloads[j].resource == resource;
    return std::ranges::none_of(pods_, [&](const OraclePod& pod) { return pod.job == j && pod.resource != resource; });
  }

  void record_packing() {
    Optimum cost;
    for (const OraclePod& pod : pods_)
      cost.cards += pod.resource == whole_card ? std::max(1, s_.jobs[pod.job].gpus) : 0;
    for (std::size_t m = 0; m < s_.machines.size(); ++m) {
      cost.cards += cut_cards(m);
      cost.recut_nodes += cut_cards(m) > 0 ? 1 : 0;
    }
    if (!best || cost < *best) best = cost;
  }

  void explore() {
    if (!seen_.emplace(pods_.begin(), pods_.end()).second) return;
    bool waiting = false;
    bool moved = false;
    for (std::size_t j = 0; j < s_.jobs.size(); ++j) {
      if (std::ranges::count(pods_, j, &OraclePod::job) == s_.jobs[j].replicas) continue;
      waiting = true;
      for (std::size_t m = 0; m < s_.machines.size(); ++m) {
        if (!may_enter(j, m) || !rules_allow(j, m)) continue;
        for (const std::string& resource : resources_for(j, m)) {
          if (!keeps_one_resource(j, resource)) continue;
          pods_.push_back({j, m, resource});
          const bool bound = within_capacity(m);
          if (bound) explore();
          pods_.pop_back();
          moved = moved || bound;
          if (bound && s_.mode == GpuMode::dra) break;  // a claim takes its first alternative that is free
        }
      }
    }
    if (!waiting) record_packing();
    strands = strands || (waiting && !moved);
  }

  const Scenario& s_;
  const Plan* plan_;
  bool any_profile_;
  std::vector<Node> nodes_;
  std::vector<OraclePod> pods_;
  std::set<std::multiset<OraclePod>> seen_;
};

}  // namespace

bool is_legal_card(const GpuModel& model, const CardLayout& card) {
  std::vector<const MigProfile*> slices;
  int compute = 0;
  for (const auto& [name, count] : card) {
    const auto profile = std::ranges::find(model.profiles, name, &MigProfile::name);
    if (profile == model.profiles.end() || count > profile->max_instances) return false;
    slices.insert(slices.end(), static_cast<std::size_t>(count), &*profile);
    compute += count * profile->compute_slices;
  }
  std::ranges::sort(slices, std::greater<>(), &MigProfile::placement_size);
  return compute <= model.compute_slices && can_stand(slices, 0, 0);
}

bool profile_holds(const MigProfile& profile, int gib) {
  return gib <= std::stoi(profile.name.substr(profile.name.find('.') + 1)) &&
         profile.usable.value * 20 >= std::int64_t{gib} * 1024 * 19;
}

const MigProfile* smallest_profile(const GpuModel& model, int gib) {
  const MigProfile* smallest = nullptr;
  const auto size = [](const MigProfile* profile) {
    return std::pair(profile->placement_size, profile->compute_slices);
  };
  for (const MigProfile& profile : model.profiles) {
    if (profile.plain && profile_holds(profile, gib) && (smallest == nullptr || size(&profile) < size(smallest)))
      smallest = &profile;
  }
  return smallest;
}

std::optional<Optimum> exhaustive_optimum(const Scenario& scenario) {
  const auto strict = World(scenario, nullptr, false).best;
  return strict || scenario.mode != GpuMode::mix ? strict : World(scenario, nullptr, true).best;
}

bool some_order_strands(const Scenario& scenario, const Plan& plan) { return World(scenario, &plan, false).strands; }

std::string fault_in(const Scenario& scenario, const Plan& plan) {
  std::map<std::string, const Scenario::Machine*> machines;
  std::map<std::pair<std::string, std::string>, std::int64_t> left;
  for (const auto& machine : scenario.machines) {
    machines[machine.name] = &machine;
    left[{machine.name, "cpu"}] = machine.cpu;
    left[{machine.name, whole_card}] = machine.cards - machine.held - (machine.slices.empty() ? 0 : 1);
    for (const auto& [profile, count] : machine.slices) left[{machine.name, slice_prefix + profile}] = count;
  }
  std::map<std::string, const Scenario::Job*> jobs;
  for (const auto& job : scenario.jobs) jobs[job.name] = &job;
  std::int64_t cards = 0;
  for (const NodeLayout& layout : plan.layouts) {
    const Scenario::Machine& machine = *machines.at(layout.node);
    if (machine.held > 0 || !machine.slices.empty() || std::ssize(layout.cards) != machine.cards)
      return layout.node + " may not be cut so";
    for (const CardLayout& card : layout.cards) {
      if (!is_legal_card(*catalog_model(machine.model), card)) return layout.node + " has an illegal card";
      cards += card.empty() ? 0 : 1;
      left[{layout.node, whole_card}] -= card.empty() ? 0 : 1;
      for (const auto& [profile, count] : card) left[{layout.node, slice_prefix + profile}] += count;
    }
  }
  for (const WorkloadPlan& workload : plan.workloads) {
    const auto& job = *jobs.at(workload.demand.workload.name);
    std::int64_t pods = 0;
    for (const Placement& placement : workload.placements) {
      pods += placement.replicas;
      left[{placement.node, "cpu"}] -= job.cpu * placement.replicas;
      if (!workload.resource.empty())
        left[{placement.node, workload.resource}] -= std::max(1, job.gpus) * placement.replicas;
      if (workload.resource == whole_card) cards += std::max(1, job.gpus) * placement.replicas;
      if (!workload.resource.starts_with(slice_prefix)) continue;
      const MigProfile* profile = find_profile(*catalog_model(machines.at(placement.node)->model),
                                               workload.resource.substr(slice_prefix.size()));
      if (profile == nullptr || !profile_holds(*profile, job.memory_gib)) return job.name + " has too small a slice";
    }
    if (pods != job.replicas) return job.name + " is not placed whole";
  }
  for (const auto& [place, amount] : left) {
    if (amount < 0) return fmt::format("{} is short of {}", place.first, place.second);
  }
  return cards == plan.cards_used || scenario.mode == GpuMode::dra
             ? ""
             : fmt::format("it uses {} cards and says {}", cards, plan.cards_used);
}

std::string disagreement(const Scenario& scenario, const Plan& plan) {
  const std::optional<Optimum> optimum = exhaustive_optimum(scenario);
  if (!optimum)
    return plan.verdict == Verdict::does_not_fit ? ""
                                                 : fmt::format("{}, and no packing exists", to_string(plan.verdict));
  if (!is_yes(plan.verdict)) return fmt::format("{}, and a packing exists", to_string(plan.verdict));
  if (std::string fault = fault_in(scenario, plan); !fault.empty()) return fault;
  if (Optimum{plan.cards_used, std::ssize(plan.layouts)} != *optimum || plan.cards_lower_bound != optimum->cards) {
    return fmt::format("{} cards (bound {}) and {} recuts, where {} and {} are the fewest", plan.cards_used,
                       plan.cards_lower_bound, plan.layouts.size(), optimum->cards, optimum->recut_nodes);
  }
  if (some_order_strands(scenario, plan))
    return plan.verdict == Verdict::fits_if_packed && plan.stranding ? "" : "an order strands, and the plan shows none";
  return plan.verdict == Verdict::fits ? "" : "fits-if-packed, and no order strands";
}

}  // namespace gpupool::test
