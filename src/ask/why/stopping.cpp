#include "ask/why/stopping.hpp"

#include <algorithm>

namespace gpupool::why {

Stopper Stopper::without_moves() const {
  Stopper stopper = *this;
  stopper.moves_ = false;
  return stopper;
}

// A node's own pod would come straight back, and a sharing layer's would take others with it. Stopping one beside which
// the waiting one is meant to run only moves the wait, though an older revision's may go.
bool Stopper::must_stay(const Pod& pod) const {
  return comes_with_its_node(pod) || is_a_layers_own(pod) || pod.ns == "kube-system" ||
         pod.spec.priority_class.starts_with("system-") ||
         (!pod.terminating && pod.controller && pod.controller == maker_) || !holds_resources(pod);
}

// For the first resource that is short: the smallest pod that covers it, or else the largest; and again.
std::optional<std::vector<const Pod*>> Stopper::fewest_to_stop(const std::vector<const Pod*>& pods, Resources left,
                                                               const std::string& gpu) const {
  std::vector<std::pair<const Pod*, const Resources*>> candidates;
  candidates.reserve(pods.size());
  for (const Pod* pod : pods) candidates.emplace_back(pod, &question_.holders.held_by(*pod));
  std::vector<const Pod*> stopped;
  while (std::erase_if(left, [](const auto& entry) { return entry.second <= 0; }), !left.empty()) {
    const auto& [name, short_by] = left.contains(gpu) ? *left.find(gpu) : *left.begin();
    auto best = candidates.end();
    std::tuple<std::int64_t, bool, std::int64_t, std::int64_t, std::optional<Time>> best_rank;
    for (auto one = candidates.begin(); one != candidates.end(); ++one) {
      const Resources& held = *one->second;
      const std::int64_t amount = amount_of(held, name);
      if (amount <= 0) continue;
      const std::tuple rank(std::min(amount, short_by), pods_that_fit(left, held) > 0, -amount_of(held, gpu), -amount,
                            one->first->created);
      if (best != candidates.end() && rank <= best_rank) continue;
      best = one;
      best_rank = rank;
    }
    if (best == candidates.end()) return std::nullopt;
    for (auto& entry : left) entry.second -= amount_of(*best->second, entry.first);
    stopped.push_back(best->first);
    candidates.erase(best);
  }
  return stopped;
}

// From the worst harm down, each kind gives only what all the lesser kinds together could not.
std::optional<Stopper::Pods> Stopper::least_harmful(const std::map<Harm, Pods>& by_harm, Resources left,
                                                    const std::string& gpu) const {
  Resources lesser;
  for (const auto& entry : by_harm) {
    for (const Pod* pod : entry.first == by_harm.rbegin()->first ? Pods{} : entry.second)
      add_to(lesser, question_.holders.held_by(*pod));
  }
  Pods chosen;
  for (auto kind = by_harm.rbegin(); kind != by_harm.rend(); ++kind) {
    for (const Pod* pod : kind == by_harm.rbegin() ? Pods{} : kind->second)
      add_to(lesser, question_.holders.held_by(*pod), -1);
    Resources own = left;
    for (auto& entry : own) entry.second -= amount_of(lesser, entry.first);
    const std::optional<Pods> some = fewest_to_stop(kind->second, std::move(own), gpu);
    if (!some) return std::nullopt;
    for (const Pod* pod : *some) {
      for (auto& entry : left) entry.second -= amount_of(question_.holders.held_by(*pod), entry.first);
    }
    chosen.insert(chosen.begin(), some->begin(), some->end());
  }
  return std::ranges::all_of(left, [](const auto& entry) { return entry.second <= 0; }) ? std::optional(chosen)
                                                                                        : std::nullopt;
}

// The card that is cheapest to make room on, or where one is not enough, the cheapest ones in turn.
std::optional<Stopper::Pods> Stopper::to_clear_cards(const rules::Lift& lift,
                                                     const std::set<const Pod*>& movable) const {
  const auto harm_of_one = [&](const Pod* pod) {
    return movable.contains(pod) ? Harm{Harm::Kind::moved} : question_.holders.harm_of_stopping(*pod);
  };
  const auto cost_of = [&](const Pods& pods) {
    return std::pair(pods.empty() ? Harm{Harm::Kind::leaving} : harm_of_one(std::ranges::max(pods, {}, harm_of_one)),
                     pods.size());
  };
  // The worst harm is spared first, and last a pod that would do alone.
  const auto fewest_of = [&](Pods pods) {
    const auto suffices_alone = [&](const Pod* pod) { return lift.makes_card_room({&pod, 1}); };
    std::map<const Pod*, std::pair<Harm, bool>> ranks;
    for (const Pod* pod : pods) ranks[pod] = {harm_of_one(pod), !suffices_alone(pod)};
    std::ranges::stable_sort(pods, {}, [&](const Pod* pod) { return ranks[pod]; });
    for (auto i = std::ssize(pods) - 1; i >= 0; --i) {
      Pods fewer = pods;
      fewer.erase(fewer.begin() + i);
      if (lift.makes_card_room(fewer)) pods = std::move(fewer);
    }
    return pods;
  };
  std::vector<Pods> cards = lift.on_each_card;
  for (Pods& pods : cards) std::erase_if(pods, [&](const Pod* pod) { return must_stay(*pod); });
  std::ranges::stable_sort(cards, {}, cost_of);
  std::optional<Pods> best;
  for (const Pods& pods : cards) {
    if (!lift.makes_card_room(pods)) continue;
    if (Pods some = fewest_of(pods); !best || cost_of(some) < cost_of(*best)) best = std::move(some);
  }
  Pods all;
  for (auto card = cards.begin(); !best && card != cards.end(); ++card) {
    for (const Pod* pod : *card) {
      if (std::ranges::count(all, pod) == 0) all.push_back(pod);
    }
    if (lift.makes_card_room(all)) best = fewest_of(all);
  }
  return best;
}

Steps Stopper::take_off(const Pods& pods, std::set<const Pod*>& movable) const {
  ClusterState& cluster = question_.cluster;
  const Trial trial(cluster);
  Steps steps;
  steps.reserve(pods.size());
  for (const Pod* pod : pods) {
    rules::Step& step = steps.emplace_back(stop(*pod));
    if (!movable.contains(pod)) continue;
    cluster.apply(*step.change);
    const Holders::Successor& successor = question_.holders.successor_of(*pod);
    // The same model, and then the fullest, so that the room that is left stays together.
    const std::string& product = cluster.node(cluster.index_of(pod->spec.node_name)).cards.product;
    const auto rank = [&](const NodeFit& fit) {
      return std::pair(cluster.node(fit.node).cards.product != product, fit.gpus.free);
    };
    const NodeFit* best = nullptr;
    const std::vector<NodeFit> fits = fits_of(question_.context(), successor.pods, successor.nodes);
    for (const NodeFit& fit : fits) {
      if (fit.objections.empty() && (best == nullptr || rank(fit) < rank(*best))) best = &fit;
    }
    if (best == nullptr) {
      movable.erase(pod);
      continue;
    }
    step.remedy.action = Remedy::Action::move_pod;
    step.arrival = rules::arrival(question_.context(), successor.pods, best->node, 1);
    cluster.apply(*step.arrival);
  }
  return steps;
}

std::optional<Steps> Stopper::clear(const NodeState& node, const rules::Lift& lift,
                                    const std::string& gpu_resource) const {
  if (std::ranges::any_of(lift.in_the_way, [&](const Pod* pod) { return must_stay(*pod); })) return std::nullopt;
  Holders& holders = question_.holders;
  Pods useful = node.held.pods;
  std::erase_if(useful, [&](const Pod* pod) {
    return must_stay(*pod) || std::ranges::none_of(lift.to_free, [&](const auto& entry) {
             return amount_of(holders.held_by(*pod), entry.first) > 0;
           });
  });
  Pods in_the_way = lift.in_the_way;
  std::ranges::copy_if(lift.perhaps_in_the_way, std::back_inserter(in_the_way),
                       [&](const Pod* pod) { return !must_stay(*pod); });
  Pods on_cards;
  for (const Pods& pods : lift.on_each_card)
    std::ranges::copy_if(pods, std::back_inserter(on_cards), [&](const Pod* pod) { return !must_stay(*pod); });
  std::set<const Pod*> movable;
  for (const Pods* pods : {&useful, &in_the_way, &on_cards}) {
    for (const Pod* pod : *pods) {
      if (moves_ && !holders.successor_of(*pod).nodes.empty()) movable.insert(pod);
    }
  }
  // Each round but the last finds a pod that cannot be moved after all.
  while (true) {
    std::map<Harm, Pods> by_harm;
    for (const Pod* pod : useful)
      by_harm[movable.contains(pod) ? Harm{Harm::Kind::moved} : holders.harm_of_stopping(*pod)].push_back(pod);
    std::optional<Pods> chosen = least_harmful(by_harm, lift.to_free, gpu_resource);
    std::optional<Pods> sharers = lift.makes_card_room ? to_clear_cards(lift, movable) : Pods{};
    if (!chosen || !sharers) return std::nullopt;
    sharers->insert(sharers->end(), in_the_way.begin(), in_the_way.end());
    for (const Pod* pod : *sharers) {
      if (std::ranges::count(*chosen, pod) == 0) chosen->push_back(pod);
    }
    const std::size_t before = movable.size();
    Steps steps = take_off(*chosen, movable);
    if (movable.size() < before) continue;
    for (rules::Step& step : steps) step.to_free = lift.to_free;
    return steps;
  }
}

std::optional<Harm> Stopper::harm_of(const rules::Step& step) const {
  const auto* stopping = step.change ? std::get_if<change::StopPod>(&*step.change) : nullptr;
  if (stopping == nullptr) return std::nullopt;
  return step.arrival ? Harm{Harm::Kind::moved} : question_.holders.harm_of_stopping(*stopping->pod);
}

// A Deployment's new pod is made while the old one still has its place, and the scheduler may put it right beside that.
bool Stopper::might_come_back(const Pod& pod) const {
  const std::array own{question_.cluster.index_of(pod.spec.node_name)};
  return fits_of(question_.context(), question_.holders.successor_of(pod).pods, own).front().objections.empty();
}

rules::Step Stopper::stop(const Pod& pod) const {
  Remedy remedy{.action = pod.terminating ? Remedy::Action::await_pod : Remedy::Action::stop_pod,
                .idle = question_.holders.idle_time(pod)};
  for (const auto& [name, amount] : question_.holders.held_by(pod))
    remedy.amount += is_gpu_resource(name) ? std::min<std::int64_t>(amount, 1 << 20) : 0;
  return {std::move(remedy), change::StopPod{&pod}};
}

// Deleting a controller's pod only gets it made again, and scaling down is exact only where it is the one replica.
remedy::StopBy Stopper::way_to_stop(const Pod& pod, const ObjectRef& owner) const {
  using enum remedy::StopBy;
  const ClusterState& cluster = question_.cluster;
  // Scaling down the owner of an older revision would take the waiting pod with it.
  if (pod.terminating || (maker_ && cluster.owners().chain({.ns = maker_->ns, .controller = maker_}).back() == owner))
    return no_one_command;
  if (!pod.controller) return deleting_it;
  if (owner.kind == "Notebook") return stopping_its_notebook;
  const Controller* controller =
      owner.kind == "Deployment" || owner.kind == "StatefulSet" ? cluster.controller(owner) : nullptr;
  return controller != nullptr && !controller->demands.empty() && controller->demands[0].replicas == 1 ? scaling_to_zero
                                                                                                       : no_one_command;
}

Remedy Stopper::worded(const rules::Step& step) const {
  const auto* stopping = step.change ? std::get_if<change::StopPod>(&*step.change) : nullptr;
  if (stopping == nullptr) return step.remedy;
  const Pod& pod = *stopping->pod;
  Resources held = requests_of(pod.spec);
  std::erase_if(held, [&](const auto& entry) {
    return entry.second <= 0 ||
           !(step.to_free.contains(entry.first) || is_gpu_resource(entry.first) || is_gpu_share_size(entry.first));
  });
  const ObjectRef owner = question_.cluster.owners().chain(pod).back();
  if (step.arrival)
    return remedy::move(pod, owner, held, step.remedy.idle, question_.cluster.node(step.arrival->node).name(),
                        might_come_back(pod));
  return remedy::stop(pod, owner, held, step.remedy.idle, way_to_stop(pod, owner));
}

}  // namespace gpupool::why
