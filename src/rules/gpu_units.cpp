// Device-plugin resources: whole cards, slices and shares, advertised or still to be cut.
#include "rules/gpu_units.hpp"

#include <algorithm>

#include "cluster/memory_fit.hpp"
#include "rules/card_shares.hpp"
#include "rules/problem.hpp"

namespace gpupool::rules {
namespace {

bool slice_serves(const NodeState& node, const Unit& unit, const GpuMemory& need, bool exact) {
  if (!unit.memory || !slice_holds(unit.profile, *unit.memory, need.size, exact || need.automatic)) return false;
  if (need.compute_share <= 0) return true;
  const MigProfile* profile = node.cards.model != nullptr ? find_profile(*node.cards.model, unit.profile) : nullptr;
  return profile != nullptr && profile->compute_slices >= need.compute_share * node.cards.model->compute_slices - 1e-9;
}

// A size that nothing gives leaves the verdict in doubt, as for a memory demand.
bool is_large_enough(std::optional<Mebibytes> card, const WholeDevices& demand) {
  return !card || *card >= least_card_memory(demand);
}

// Without a limit a pod sees every card of its node, as on a workstation.
bool serves_unmetered(const NodeState& node, const GpuDemand& gpu, bool exact) {
  const auto* whole = std::get_if<WholeDevices>(&gpu);
  const std::int64_t wanted = whole != nullptr ? whole->count : 1;
  if (whole == nullptr && node.cards.memory && !card_holds(*node.cards.memory, std::get<GpuMemory>(gpu).size, exact))
    return false;
  if (whole != nullptr && !is_large_enough(node.cards.memory, *whole)) return false;
  if (node.units.empty()) return is_gpu_node(*node.node) && node.cards.count.value_or(1) >= wanted;
  return std::ranges::any_of(node.units, [&](const auto& entry) {
    if (is_other_accelerator(entry.first)) return false;
    if (wanted == 1) return entry.second.profile.empty();
    return is_device(entry.second) && amount_of(node.node->allocatable, entry.first) >= wanted;
  });
}

const std::string& named_resource(const GpuDemand& gpu) {
  const auto* whole = std::get_if<WholeDevices>(&gpu);
  return whole != nullptr ? whole->resource : std::get<GpuMemory>(gpu).resource;
}

bool names_a_slice(const std::string& resource, const Unit& unit) {
  return mig_profile_of(resource) || (unit.by_card && unit.kind == UnitKind::mig);
}

// Whether a pod with this demand may be given units of this resource.
bool serves(const NodeState& node, const std::string& resource, const Unit& unit, const GpuDemand& gpu,
            const PlanOptions& options) {
  const bool asked_for_by_name = named_resource(gpu) == resource && resource != options.resource_name;
  if (const auto* whole = std::get_if<WholeDevices>(&gpu)) {
    if (whole->least_memory.value > 0)
      return (is_device(unit) || (unit.by_card && unit.profile.empty())) &&
             is_large_enough(unit.memory ? unit.memory : node.cards.memory, *whole);
    return counts_as_card(unit.kind) || ((whole->count == 1 || whole->one_each || comes_in_numbers(unit)) &&
                                         (options.mode != GpuMode::mix || asked_for_by_name));
  }
  const auto& need = std::get<GpuMemory>(gpu);
  if (unit.kind == UnitKind::mig) return slice_serves(node, unit, need, options.exact_memory);
  if (!asked_for_by_name && (options.mode == GpuMode::mix || mig_profile_of(resource))) return false;
  const bool exact = options.exact_memory || need.automatic;
  // Whatever a unit is, it is no larger than a card.
  if (!unit.memory) return !node.cards.memory || card_holds(*node.cards.memory, need.size, exact);
  return is_device(unit) ? card_holds(*unit.memory, need.size, exact) : *unit.memory >= need.size;
}

// Pods that exist are taken as they are.
bool may_use(const PlanOptions& options, const PodSet& pods, const NodeState& node, const std::string& resource,
             const Unit& unit) {
  return pods.origin != PodSet::Origin::input || (!node.is_changing && serves(node, resource, unit, pods.gpu, options));
}

Check check_gpu_units(const Context& context, const PodSet& pods) {
  if (!pods.wants_gpu() || pods.has_claim()) return {};
  return [&context, &pods](std::size_t node) -> std::optional<Obstacle> {
    const NodeState& there = context.cluster.node(node);
    if (pods.claims_its_limit_on(there) || unit_room(context.options, pods, there).lacking == 0) return std::nullopt;
    return obstacle::LacksGpus{};
  };
}

// Gives each pod set the resources that could name its GPU, as options.
class UnitOptions {
 public:
  // Thousands of nodes come in a few shapes, and a demand is judged once a shape. A shape is its first bin's number.
  explicit UnitOptions(ProblemBuilder& builder) : builder_(builder), options_(builder.context.options) {
    std::vector<Index> shapes;
    for (Index bin = 0; bin < builder.scope.nodes.size(); ++bin) {
      const bool may_cut = builder.built.problem.bins[bin].cutter != packing::nowhere;
      slices_.push_back(may_cut ? &builder.context.cluster.cuttable_slices(builder.node(bin)) : &no_slices_);
      const auto shape = std::ranges::find_if(shapes, [&](Index first) { return have_one_shape(first, bin); });
      shape_of_.push_back(shape != shapes.end() ? *shape : shapes.emplace_back(bin));
    }
  }

  // Smallest first, and never none.
  const std::vector<Index>& of(Index set) {
    const PodSet& pods = builder_.sets[set];
    const Index feasible = builder_.built.feasible_of[set];
    auto& known = by_feasible_[feasible];
    for (const auto& [other, options] : known) {
      if (other->gpu == pods.gpu && other->resource == pods.resource && other->origin == pods.origin) return options;
    }
    return known.emplace_back(&pods, choose(pods, feasible)).second;
  }

 private:
  static constexpr Index unsuitable = packing::nowhere - 1;

  [[nodiscard]] bool have_one_shape(Index one, Index other) const {
    const NodeState& a = builder_.node(one);
    const NodeState& b = builder_.node(other);
    const auto are_alike = [](const auto& x, const auto& y) {
      return x.first == y.first && x.second.kind == y.second.kind && x.second.memory == y.second.memory &&
             x.second.profile == y.second.profile && x.second.is_own_device == y.second.is_own_device &&
             x.second.counted_in == y.second.counted_in && x.second.weight == y.second.weight &&
             x.second.by_card == y.second.by_card && x.second.several == y.second.several;
    };
    // Without a limit, it matters how many cards there are.
    if (options_.mode == GpuMode::shared && (a.cards.count != b.cards.count || a.has_gpus() != b.has_gpus() ||
                                             !std::ranges::all_of(a.units, [&](const auto& unit) {
                                               return amount_of(a.node->allocatable, unit.first) ==
                                                      amount_of(b.node->allocatable, unit.first);
                                             })))
      return false;
    return a.cards.model == b.cards.model && a.cards.memory == b.cards.memory && a.is_changing == b.is_changing &&
           slices_[one] == slices_[other] && std::ranges::equal(a.units, b.units, are_alike);
  }

  [[nodiscard]] const Unit* smallest_cut(Index bin, const GpuDemand& gpu) const {
    const auto found = std::ranges::find_if(*slices_[bin], [&](const Unit& unit) {
      return slice_serves(builder_.node(bin), unit, std::get<GpuMemory>(gpu), options_.exact_memory);
    });
    return found == slices_[bin]->end() ? nullptr : &*found;
  }

  [[nodiscard]] std::vector<std::string> resources_for(const GpuDemand& gpu, const std::vector<Index>& shapes) const {
    std::set<std::pair<Mebibytes, std::string>> slices;
    for (const Index shape : shapes) {
      const NodeState& node = builder_.node(shape);
      if (const Unit* cut = smallest_cut(shape, gpu))
        slices.emplace(nominal_size(cut->profile), mig_resource(cut->profile));
      for (const auto& [resource, unit] : node.units) {
        if (names_a_slice(resource, unit) && serves(node, resource, unit, gpu, options_))
          slices.emplace(nominal_size(unit.profile), resource);
      }
    }
    std::vector<std::string> resources;
    resources.reserve(slices.size() + 1);
    for (const auto& slice : slices) resources.push_back(slice.second);
    resources.push_back(options_.resource_name);
    return resources;
  }

  packing::Way way_through(const std::string& resource, const Unit& unit, std::int64_t units) {
    constexpr auto gpu = cause::Resource::Kind::gpu;
    packing::Way way{.uses = {{builder_.advertised_resource(resource, gpu), units}},
                     .cards = counts_as_card(unit.kind) ? units : 0};
    if (!unit.counted_in.empty() && unit.counted_in != resource)
      way.uses.push_back({builder_.advertised_resource(unit.counted_in, gpu), units * unit.weight});
    return way;
  }

  // A way, nowhere, or unsuitable.
  Index way_on(Index bin, const PodSet& pods, const std::string& resource) {
    const NodeState& node = builder_.node(bin);
    if (!pods.wants_gpu()) return builder_.way({});
    if (resource.empty())
      return serves_unmetered(node, pods.gpu, options_.exact_memory) ? builder_.way({}) : unsuitable;
    if (const auto unit = node.units.find(resource); unit != node.units.end()) {
      if (!may_use(options_, pods, node, resource, unit->second)) return unsuitable;
      return builder_.way(way_through(resource, unit->second, pods.units()));
    }
    const auto cut = std::ranges::find(*slices_[bin], mig_profile_of(resource).value_or(""), &Unit::profile);
    const bool may_have_one_cut = pods.origin == PodSet::Origin::input || pods.origin == PodSet::Origin::moved;
    if (cut == slices_[bin]->end() || !may_have_one_cut || resource.ends_with(".shared") ||
        !serves(node, resource, *cut, pods.gpu, options_))
      return packing::nowhere;
    if (!pods.resource && builder_.scope.profiles == Scope::Profiles::smallest && &*cut != smallest_cut(bin, pods.gpu))
      return packing::nowhere;
    const Index cutter = builder_.built.problem.bins[bin].cutter;
    const int profile = builder_.built.problem.cutters[cutter].index_of(cut->profile);
    return profile < 0 ? packing::nowhere : builder_.way({.cutter = cutter, .profile = static_cast<Index>(profile)});
  }

  std::vector<Index> choose(const PodSet& pods, Index feasible) {
    const FeasibleNodes& bins = builder_.built.feasible[feasible];
    const auto [known_shapes, are_new] = shapes_in_.try_emplace(feasible);
    std::vector<Index>& shapes = known_shapes->second;
    if (are_new) {
      std::set<Index> distinct;
      for (const Index bin : bins) distinct.insert(shape_of_[bin]);
      shapes.assign(distinct.begin(), distinct.end());
    }

    const std::vector<std::string> resources =
        pods.resource ? std::vector{*pods.resource} : resources_for(pods.gpu, shapes);
    std::vector<Index> numbers;
    for (const std::string& resource : resources) {
      std::vector<Index> ways;
      ways.reserve(shapes.size());
      for (const Index shape : shapes) ways.push_back(way_on(shape, pods, resource));
      const bool offered = std::ranges::any_of(ways, [](Index way) { return way < unsuitable; });
      if (!offered && (!numbers.empty() || resource != resources.back())) continue;

      const auto [option, is_new] =
          options_made_.try_emplace({feasible, resource, pods.units(), ways}, builder_.built.choices.size());
      numbers.push_back(option->second);
      if (!is_new) continue;
      Choice choice{resource, pods.units()};
      packing::Option offers;
      for (const Index bin : bins) {
        const Index way = ways[static_cast<Index>(std::ranges::lower_bound(shapes, shape_of_[bin]) - shapes.begin())];
        if (way == unsuitable) choice.unsuitable.push_back(bin);
        if (way < unsuitable) offers.push_back({bin, way});
      }
      builder_.add_option(std::move(choice), std::move(offers));
    }
    return numbers;
  }

  ProblemBuilder& builder_;
  const PlanOptions& options_;
  const std::vector<Unit> no_slices_;
  std::vector<const std::vector<Unit>*> slices_;  // by bin: those that may be cut there
  std::vector<Index> shape_of_;
  std::map<Index, std::vector<Index>> shapes_in_;
  std::map<Index, std::vector<std::pair<const PodSet*, std::vector<Index>>>> by_feasible_;
  std::map<std::tuple<Index, std::string, std::int64_t, std::vector<Index>>, Index> options_made_;
};

void add_gpu_units(ProblemBuilder& builder) {
  UnitOptions options(builder);
  for (Index set = 0; set < builder.sets.size(); ++set) {
    if (!builder.sets[set].has_claim()) builder.group(set).options = options.of(set);
  }
}

bool lift_gpu_units(const Context& context, const PodSet& pods, std::size_t index, const Obstacle& /*obstacle*/,
                    Lift& lift) {
  const NodeState& node = context.cluster.node(index);
  const std::string resource = pods.resource.value_or("");
  const std::int64_t own = amount_of(node.node->allocatable, resource) - amount_of(node.held.requested, resource);
  if (amount_of(node.free, resource) < own) {
    // Some hold these devices under another name.
    std::ranges::copy(node.held.gpu_holders, std::back_inserter(lift.perhaps_in_the_way));
  } else if (!lift.makes_card_room) {
    // Where cards are shared, a unit may be held for others, and room on a card frees one too.
    add_to(lift.to_free, {{resource, pods.units()}});
    add_to(lift.to_free, {{resource, amount_of(node.free, resource)}}, -1);
  }
  return unit_room(context.options, pods, node).offered >= pods.units();
}

std::vector<Steps> ask_for_other_units(const Context& context, const PodSet& pods, std::size_t index) {
  const NodeState& node = context.cluster.node(index);
  const std::string resource = pods.resource.value_or("");
  const auto ask_for = [&resource](const std::string& name, std::int64_t units) {
    return [resource, name, units](PodSet& edited) {
      if (edited.resource != resource || edited.units() < units) return;
      edited.gpu = WholeDevices{units, name};
      edited.resource = name;
    };
  };
  if (const auto unit = node.units.find(resource); unit != node.units.end()) {
    const std::int64_t most = largest_request(node, resource);
    if (most == 0 || most >= pods.units()) return {};
    return {{{.remedy = remedy::set_request(resource, most), .edit = ask_for(resource, most)}}};
  }
  // Another name for the same cards: the renamed shares, or slices under the single strategy.
  for (const std::string& other : {resource + ".shared", std::string(names::nvidia_gpu)}) {
    if (pods.units() == 1 && node.units.contains(other) && !is_other_accelerator(resource))
      return {{{.remedy = remedy::rename_resource(resource, other), .edit = ask_for(other, 1)}}};
  }
  return {};
}

}  // namespace

const Rule gpu_units_rule{.stage = Rule::Stage::room,
                          .check = check_gpu_units,
                          .add_to_problem = add_gpu_units,
                          .lift = lift_gpu_units,
                          .loosen = ask_for_other_units};

GpuRoom unit_room(const PlanOptions& options, const PodSet& pods, const NodeState& node) {
  if (!pods.wants_gpu()) return {};
  if (pods.resource == "")
    return serves_unmetered(node, pods.gpu, options.exact_memory) ? GpuRoom{1, 1, 0} : GpuRoom{0, 0, 1};
  GpuRoom room;
  for (const auto& [resource, unit] : node.units) {
    const bool could_be_named =
        pods.resource ? resource == *pods.resource : resource == options.resource_name || names_a_slice(resource, unit);
    if (!could_be_named || !may_use(options, pods, node, resource, unit)) continue;
    room.offered = std::max(room.offered, amount_of(node.node->allocatable, resource));
    room.free = std::max(room.free, node.left(resource));
  }
  room.lacking = std::max<std::int64_t>(pods.units() - room.free, 0);
  return room;
}

std::int64_t largest_request(const NodeState& node, const std::string& resource) {
  static const PlanOptions as_advertised;
  std::int64_t left = node.left(resource);
  for (const Pod* nominee : node.nominees) left -= amount_of(requests_of(nominee->spec), resource);
  if (const auto by_cards = largest_share_request(node, resource, node.is_changing ? 0 : left)) return *by_cards;
  for (const std::int64_t units : {left, std::min<std::int64_t>(left, 1)}) {
    const PodSet pods{.gpu = WholeDevices{units, resource}, .resource = resource};
    if (units > 0 && unit_room(as_advertised, pods, node).lacking == 0) return units;
  }
  return 0;
}

void check_units_add_up(const ClusterState* cluster, const PodSet& pods, Findings& findings) {
  const auto* whole = std::get_if<WholeDevices>(&pods.gpu);
  if (whole == nullptr || whole->count < 2 || whole->one_each || is_layer_resource(whole->resource)) return;
  std::set<std::string> kinds;
  if (mig_profile_of(whole->resource) || whole->resource.ends_with(".shared")) {
    kinds.insert(whole->resource.ends_with(".shared") ? "time-sliced" : "mig");
  } else if (cluster != nullptr && !pods.claim_is_rendered) {
    const std::string_view vendor = std::string_view(whole->resource).substr(0, whole->resource.find('/'));
    for (const NodeState& node : cluster->nodes()) {
      if (node.is_removed || node.units.empty() || !selects(pods.spec, *node.node)) continue;
      for (const auto& [resource, unit] : node.units) {
        if (!resource.starts_with(vendor)) continue;
        if (comes_in_numbers(unit)) return;
        kinds.emplace(to_string(unit.kind));
      }
    }
  }
  if (!kinds.empty()) findings.add(*pods.demand, cause::ImpossibleRequest{whole->count, std::move(kinds)});
}

}  // namespace gpupool::rules
