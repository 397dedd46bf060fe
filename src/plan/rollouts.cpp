// A deadlock is certain when it comes even if all else goes well: the other workloads have given up what they will, and
// the controller picks the old pods that free most. If it comes only when all goes badly, it depends on the order.

#include "plan/rollouts.hpp"

#include <algorithm>

#include "packing/state.hpp"
#include "plan/preemption.hpp"
#include "plan/scale_up.hpp"
#include "rules/read_write_once_pod.hpp"
#include "rules/rollout.hpp"

namespace gpupool::planning {
namespace {

using Deadlock = cause::RolloutDeadlock;
using rules::Rollout;

bool asks_for_other_gpus(const PodSet& pods) {
  return pods.units() > 0 && !pods.running.empty() && std::ranges::none_of(pods.running, [&](const Pod* pod) {
           return amount_of(requests_of(pod->spec), *pods.resource) == pods.units();
         });
}

struct Update {
  Index set = 0;
  Rollout rollout;
  bool is_certain = false;  // that the template has changed
  std::optional<Deadlock> deadlock;
};

std::optional<Update> update_of(const Attempt& attempt, Index set) {
  const PodSet& pods = attempt.sets[set];
  if (pods.origin != PodSet::Origin::input || pods.continues || !pods.update) return std::nullopt;
  const bool is_certain = pods.change == rules::TemplateChange::certain || asks_for_other_gpus(pods);
  // Pods that stay because no change shows would roll after all, if there is one that does not show.
  const std::int64_t unchanged = is_certain ? 0 : std::ssize(pods.staying);
  Rollout rollout{.old_pods = std::ranges::count(pods.running, false, &Pod::terminating) + unchanged,
                  .new_pods = unchanged,
                  .is_blue_green = pods.demand->facts->update.pods == UpdatePolicy::Pods::blue_green};
  for (Index one = set, end = end_of_workload(attempt.sets, set); one < end; ++one) {
    // That it has no room at all is said already.
    if (attempt.unplaced(one) > 0) return std::nullopt;
    rollout.new_pods += attempt.sets[one].replicas;
  }
  rollout.least_ready = rollout.new_pods - pods.update->max_unavailable;
  if (rollout.new_pods == 0 || rollout.old_pods_beside(1) == 0) return std::nullopt;
  return Update{set, rollout, is_certain};
}

bool gives_something_up(const Attempt& attempt, Index set) {
  const PodSet& pods = attempt.sets[set];
  Resources total;
  for (Index one = set, end = end_of_workload(attempt.sets, set); one < end; ++one)
    add_to(total, room_taken_by(rendered_spec(attempt.sets[one])), attempt.sets[one].replicas);
  for (const Pod* pod : pods.running) add_to(total, room_taken_by(pod->spec), -1);
  return std::ranges::any_of(total, [](const auto& line) { return line.second < 0; });
}

class RoomForRollouts {
 public:
  RoomForRollouts(ClusterState& cluster, const PlanOptions& options, const Attempt& attempt)
      : cluster_(cluster), options_(options), attempt_(attempt) {}

  // Leaves the old pods running only where they are stuck, or are replaced by no less.
  void find_deadlocks(std::vector<Update>& updates) {
    std::vector<Update*> open;
    std::set<Index> rolling;
    for (Update& update : updates) {
      open.push_back(&update);
      rolling.insert(update.set);
    }
    for (Index set = 0; set < attempt_.sets.size(); ++set) make_way(set, !rolling.contains(set));
    // One that gets through and shrinks may let another on.
    for (bool has_moved = true; has_moved && !open.empty();) {
      Findings said_already;
      const packing::Problem problem =
          rules::build_problem({cluster_, options_}, {attempt_.built.nodes}, attempt_.sets, said_already).problem;
      const packing::State state(problem);
      for (Update* update : open) update->deadlock = deadlock_at_best(*update, problem, state);
      has_moved = false;
      std::erase_if(open, [&](const Update* update) {
        if (update->deadlock && update->is_certain) return false;
        has_moved = make_way(update->set, true) || has_moved;
        return true;
      });
    }
  }

  // With the other workloads' new pods where the packing has them. To be asked before `find_deadlocks`.
  [[nodiscard]] std::optional<std::int64_t> stop_at_worst(const Update& update) {
    if (!is_plain(update))
      return may_outgrow_its_place(update) ? first_pod_beyond_the_spare_room(update) : std::nullopt;
    if (growth_.empty()) count_growth();
    std::map<std::size_t, Resources> own;
    add_growth(update.set, own);
    const auto free = [&](std::size_t node) {
      Resources left = cluster_.node(node).free;
      add_to(left, growth_[node], -1);
      if (const auto found = own.find(node); found != own.end()) add_to(left, found->second);
      return left;
    };
    return first_pod_without_room(update, free, false);
  }

 private:
  bool make_way(Index set, bool gets_through) {
    const PodSet& pods = attempt_.sets[set];
    const bool shrinks = gets_through && !pods.running.empty() && gives_something_up(attempt_, set);
    for (const Pod* pod : pods.running) {
      if (pod->terminating || shrinks) cluster_.apply(change::StopPod{pod, true});
    }
    return shrinks;
  }

  void add_growth(Index set, std::map<std::size_t, Resources>& growth) const {
    const PodSet& pods = attempt_.sets[set];
    const Resources requests = room_taken_by(rendered_spec(pods));
    for (const auto& [node, count] : attempt_.placed(set)) add_to(growth[node], requests, count);
    for (const Pod* pod : pods.running)
      add_to(growth[cluster_.index_of(pod->spec.node_name)], room_taken_by(pod->spec), -1);
  }

  void count_growth() {
    for (Index set = 0; set < attempt_.sets.size(); ++set) add_growth(set, growth_);
  }

  // A pod that asks for no more than the old one can take its place, unless it must start beside it on that very node.
  [[nodiscard]] bool may_outgrow_its_place(const Update& update) const {
    const PodSet& pods = attempt_.sets[update.set];
    if (!update.is_certain) return false;
    if (pods.demand->per_node) return pods.update->max_surge > 0;
    const Resources requests = requests_of(rendered_spec(pods));
    return std::ranges::any_of(pods.running, [&](const Pod* old) {
      const auto has_its_template = [&](const PodClaim& claim) {
        return std::ranges::count(old->spec.device_claims, claim.claim_template, &PodClaim::claim_template) > 0;
      };
      return !std::ranges::all_of(pods.spec.device_claims, has_its_template) ||
             pods_that_fit(requests, requests_of(old->spec)) == 0;
    });
  }

  // Counts on no old pod's going, so it needs no model of what that frees.
  [[nodiscard]] std::optional<std::int64_t> first_pod_beyond_the_spare_room(const Update& update) {
    if (!beside_old_pods_) {
      Findings said_already;
      beside_old_pods_ =
          rules::build_problem({cluster_, options_}, {attempt_.built.nodes}, attempt_.sets, said_already).problem;
      spare_room_.emplace(*beside_old_pods_);
    }
    std::vector<std::tuple<Index, packing::Offer, std::int64_t>> placed;
    std::int64_t room = 0;
    for (Index set = update.set, end = end_of_workload(attempt_.sets, set); set < end; ++set) {
      for (const packing::Offer& offer : beside_old_pods_->options[beside_old_pods_->groups[set].options.front()]) {
        const std::int64_t pods =
            spare_room_->left(set) > 0 ? spare_room_->room(set, offer, spare_room_->left(set)) : 0;
        if (pods == 0) continue;
        spare_room_->place(set, offer, pods);
        placed.emplace_back(set, offer, pods);
        room += pods;
      }
    }
    for (const auto& [set, offer, pods] : placed) spare_room_->place(set, offer, -pods);
    const bool may_stop = room < update.rollout.new_pods && update.rollout.old_pods_beside(room + 1) > 0;
    return may_stop ? std::optional(room + 1) : std::nullopt;
  }

  // Its pods are alike and ask only for amounts, so its room can be counted.
  [[nodiscard]] bool is_plain(const Update& update) const {
    constexpr std::int64_t most_old_pods = 2000;
    const PodSet& pods = attempt_.sets[update.set];
    return update.is_certain && pods.demand->role.empty() && !pods.demand->per_node && !pods.has_claim() &&
           pods.limit_claim.requests.empty() && pods.side_claim.requests.empty() &&
           end_of_workload(attempt_.sets, update.set) == update.set + 1 && update.rollout.old_pods <= most_old_pods;
  }

  // `free` is a node's room with all the old pods running. They go in the best order, or in the worst.
  template <class Free>
  [[nodiscard]] std::optional<std::int64_t> first_pod_without_room(const Update& update, const Free& free,
                                                                   bool at_best) const {
    const PodSet& pods = attempt_.sets[update.set];
    const Rollout& rollout = update.rollout;
    const Resources requests = room_taken_by(rendered_spec(pods));
    std::map<std::size_t, std::vector<const Pod*>> old;
    for (const Pod* pod : pods.running) {
      if (!pod->terminating) old[cluster_.index_of(pod->spec.node_name)].push_back(pod);
    }
    std::set<std::size_t> usable;
    std::int64_t at_once = 0;
    for (const packing::Offer& offer : attempt_.built.problem.options[attempt_.option_of(update.set)]) {
      const std::size_t node = attempt_.built.nodes[offer.bin];
      if (!usable.insert(node).second) continue;
      at_once += pods_that_fit(requests, free(node));
      if (at_once >= rollout.new_pods) return std::nullopt;
    }
    // By the number of old pods that have gone: the room that this adds.
    std::vector<std::int64_t> gains{0};
    for (const auto& [node, here] : old) {
      Resources room = usable.contains(node) ? free(node) : Resources{};
      const std::int64_t before = pods_that_fit(requests, room);
      std::vector<std::int64_t> with_node(gains.size() + here.size(), at_best ? 0 : INT64_MAX);
      for (std::size_t gone = 0; gone <= here.size(); ++gone) {
        if (gone > 0 && usable.contains(node)) add_to(room, room_taken_by(here[gone - 1]->spec));
        const std::int64_t gain = pods_that_fit(requests, room) - before;
        for (std::size_t others = 0; others < gains.size(); ++others) {
          std::int64_t& total = with_node[others + gone];
          total = at_best ? std::max(total, gains[others] + gain) : std::min(total, gains[others] + gain);
        }
      }
      gains = std::move(with_node);
    }
    for (std::int64_t pod = 1; pod <= rollout.new_pods && rollout.old_pods_beside(pod) > 0; ++pod) {
      if (at_once + gains.at(static_cast<std::size_t>(rollout.old_pods - rollout.old_pods_beside(pod))) < pod)
        return pod;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Deadlock> deadlock_at_best(const Update& update, const packing::Problem& problem,
                                                         const packing::State& state) const {
    const PodSet& pods = attempt_.sets[update.set];
    Deadlock deadlock{.when = update.is_certain ? Deadlock::When::always : Deadlock::When::if_changed,
                      .max_unavailable = pods.update->max_unavailable};
    // Where no old pod goes first, every rule can be asked about the first new one.
    if (update.rollout.old_pods_beside(1) == update.rollout.old_pods && pods.update->max_surge > 0) {
      const std::vector<const Pod*> holders = rules::volume_holders(cluster_, pods);
      if (std::ranges::find_first_of(holders, pods.running.empty() ? pods.staying : pods.running) != holders.end())
        deadlock.lack = Deadlock::Lack::volume;
      const auto has_room = [&](const packing::Offer& offer) { return state.fits(update.set, offer); };
      if (deadlock.lack == Deadlock::Lack::volume ||
          std::ranges::none_of(problem.options[problem.groups[update.set].options.front()], has_room))
        return deadlock;
    }
    const auto free = [&](std::size_t node) -> const Resources& { return cluster_.node(node).free; };
    const auto stop = is_plain(update) ? first_pod_without_room(update, free, true) : std::nullopt;
    deadlock.new_pod = stop.value_or(0);
    return stop ? std::optional(deadlock) : std::nullopt;
  }

  ClusterState& cluster_;
  const PlanOptions& options_;
  const Attempt& attempt_;
  std::map<std::size_t, Resources> growth_;  // by node: what the whole input adds to it
  std::optional<packing::Problem> beside_old_pods_;
  std::optional<packing::State> spare_room_;
};

// The pod that has no room is Pending, and so may evict others or bring a node.
bool find_help(ClusterState& cluster, const PlanOptions& options, const Attempt& attempt, const Update& update,
               RolloutOutcome& outcome, Findings& findings) {
  const Trial trial(cluster);
  PodSet surge = attempt.sets[update.set];
  surge.replicas = update.deadlock->new_pod;
  std::int64_t to_go = update.rollout.old_pods - update.rollout.old_pods_beside(surge.replicas);
  for (const Pod* pod : std::exchange(surge.running, {})) {
    if (!pod->terminating && to_go-- > 0) cluster.apply(change::StopPod{pod, true});
  }
  Findings said_already;
  Attempt stuck =
      attempt_packing({cluster, options}, {attempt.built.nodes}, {surge}, budget_for(options, 10), said_already);
  stuck.settle();
  if (!stuck.refuted()) return false;
  const std::vector<EvictionCandidate> candidates = eviction_candidates(cluster, options, stuck, findings);
  outcome.candidates.insert(outcome.candidates.end(), candidates.begin(), candidates.end());
  if (!candidates.empty()) return true;
  const bool grows = scale_up_would_help(cluster, options, node_autoscalers_of(cluster), stuck, findings);
  outcome.needs_scale_up = outcome.needs_scale_up || grows;
  return grows;
}

void add_quota_deadlocks(const ClusterState& cluster, const Attempt& attempt, std::vector<Update>& updates) {
  std::map<const PodSet*, Rollout> rollouts;
  for (const Update& update : updates) rollouts[&attempt.sets[update.set]] = update.rollout;
  const auto stops = rules::surges_over_quota(cluster, attempt.sets, rollouts);
  for (Update& update : updates) {
    const auto stop = stops.find(&attempt.sets[update.set]);
    if (stop == stops.end() || (update.deadlock && stop->second.when != Deadlock::When::always)) continue;
    if (!update.is_certain && stop->second.when != Deadlock::When::always) continue;
    update.deadlock = stop->second;
    if (!update.is_certain) update.deadlock->when = Deadlock::When::if_changed;
  }
}

}  // namespace

RolloutOutcome check_rollouts(ClusterState& cluster, const PlanOptions& options, const Attempt& attempt,
                              bool everything, Findings& findings) {
  std::vector<Update> updates;
  for (Index set = 0; set < attempt.sets.size(); ++set) {
    if (auto update = update_of(attempt, set)) updates.push_back(*std::move(update));
  }
  if (updates.empty()) return {};

  const Trial trial(cluster);
  RoomForRollouts room(cluster, options, attempt);
  std::vector<std::optional<std::int64_t>> at_worst;
  at_worst.reserve(updates.size());
  for (const Update& update : updates) at_worst.push_back(room.stop_at_worst(update));
  room.find_deadlocks(updates);
  for (std::size_t i = 0; i < updates.size(); ++i) {
    if (updates[i].deadlock || !at_worst[i]) continue;
    updates[i].deadlock = {.when = Deadlock::When::in_some_orders,
                           .max_unavailable = attempt.sets[updates[i].set].update->max_unavailable,
                           .new_pod = *at_worst[i]};
  }
  if (everything) add_quota_deadlocks(cluster, attempt, updates);

  RolloutOutcome outcome;
  bool may_be_helped = everything && !options.yes_or_no;
  for (Update& update : updates) {
    if (!update.deadlock) continue;
    Deadlock& deadlock = *update.deadlock;
    if (deadlock.when == Deadlock::When::always) {
      // Once one is stuck for good, the verdict is known.
      may_be_helped = may_be_helped && deadlock.lack == Deadlock::Lack::room &&
                      find_help(cluster, options, attempt, update, outcome, findings);
      if (may_be_helped) deadlock.when = Deadlock::When::unless_helped;
    }
    outcome.depends_on_order = outcome.depends_on_order || deadlock.when == Deadlock::When::in_some_orders;
    findings.add(*attempt.sets[update.set].demand, deadlock);
  }
  return outcome;
}

}  // namespace gpupool::planning
