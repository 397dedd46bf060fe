#include "cluster/changes.hpp"

#include <algorithm>

#include "cluster/closure.hpp"
#include "cluster/state.hpp"
#include "cluster/vendors/vendors.hpp"

namespace gpupool {
namespace {

void add_pods(NodeState& node, const Pod& pod, std::int64_t count) {
  const Resources requests = room_taken_by(pod.spec);
  add_to(node.held.requested, requests, count);
  add_to(node.free, requests, -count);
  vendors::settle_neuron_names(node.free, *node.node, node.held.requested);
}

// What described the old slices goes. Their sizes are the card's, and still hold.
void relabel_for_recut(Labels& labels, const Cards& cards) {
  const auto erase_from = [&](std::string_view prefix) {
    for (auto label = labels.lower_bound(prefix); label != labels.end() && label->first.starts_with(prefix);)
      label = label->first.ends_with(".memory") ? std::next(label) : labels.erase(label);
  };
  erase_from("nvidia.com/mig-");
  erase_from("nvidia.com/gpu.slices.");
  // Under the single strategy these described a slice.
  if (value_of(labels, names::gpu_product) == cards.product) return;
  labels[std::string(names::gpu_product)] = cards.product;
  labels[std::string(names::gpu_count)] = std::to_string(cards.count.value_or(0));
  labels[std::string(names::card_memory)] = std::to_string(cards.memory.value_or(cards.model->memory).value);
}

}  // namespace

Resources units_of(const std::vector<CardLayout>& cards) {
  Resources units;
  for (const CardLayout& card : cards) {
    if (card.empty()) ++units[std::string(names::nvidia_gpu)];
    for (const auto& [profile, count] : card) units[mig_resource(profile)] += count;
  }
  return units;
}

void advertise(Node& node, const Resources& units) {
  for (Resources* amounts : {&node.capacity, &node.allocatable}) {
    std::erase_if(*amounts, [](const auto& entry) { return is_gpu_resource(entry.first); });
    add_to(*amounts, units);
  }
  if (const auto state = node.labels.find(names::mig_config_state); state != node.labels.end())
    state->second = "success";
}

void ClusterState::apply(const Change& change) {
  std::visit([this](const auto& one) { apply_one(one); }, change);
}

void ClusterState::apply_one(const change::StopPod& stop) {
  const Pod& pod = *stop.pod;
  if (!is_running(pod)) return;
  stopped_.insert(&pod);
  on_undo([this, &pod] { stopped_.erase(&pod); });
  const std::size_t index = index_of(pod.spec.node_name);
  if (index == no_node) return;
  NodeState& node = to_change(index);
  std::erase(node.held.pods, &pod);
  std::erase(node.held.gpu_holders, &pod);
  add_pods(node, pod, -1);
  // The scheduler that preempts counts units, and a layer's own accounts are not its business.
  if (node.account && (!stop.is_preempted || (node.account->layer->leaves_whole_cards &&
                                              layer_needed_by(pod.spec.containers, pod.annotations) == nullptr))) {
    const auto account = std::make_shared<CardAccount>(*node.account);
    node.account = account;
    for (const Pod* reservation : account->release(pod)) apply_one(change::StopPod{reservation});
  }
  if (stop.is_preempted) return;

  // A claim that a template made, or the scheduler for an extended resource, goes with its pod. Any other keeps its
  // devices for as long as some pod uses it.
  const auto has_stopped = [&](const std::string& name) {
    const std::span<const Pod> pods = pods_in(pod.ns);
    const auto user = std::ranges::lower_bound(pods, name, {}, &Pod::name);
    return user != pods.end() && user->name == name && stopped_.contains(&*user);
  };
  const auto goes_with_it = [&](const ResourceClaim& claim) {
    const auto reference = std::ranges::find(pod.spec.device_claims, claim.name, &PodClaim::claim);
    if (claim.ns != pod.ns) return false;
    if (reference != pod.spec.device_claims.end() && (!reference->claim_template.empty() || reference->name.empty()))
      return true;
    return !stop.has_successor && std::ranges::count(claim.reserved_for, pod.name) > 0 &&
           std::ranges::all_of(claim.reserved_for, has_stopped);
  };
  node.devices.release_if(goes_with_it);
  node.other_devices.release_if(goes_with_it);
  const auto is_given_back = [&](const GpuDevice& gpu) {
    return std::ranges::any_of(gpu.claims, [&](const ResourceClaim* claim) { return goes_with_it(*claim); });
  };
  for (SharedDevices& shared : shared_devices_) {
    if (pod.spec.device_claims.empty() || std::ranges::none_of(shared.devices.devices, is_given_back)) continue;
    on_undo([&shared, before = shared.devices] { shared.devices = before; });
    shared.devices.release_if(goes_with_it);
  }
}

void ClusterState::apply_one(const change::Place& place) {
  NodeState& node = to_change(place.node);
  const auto is_gpu = [](const auto& request) { return is_gpu_resource(request.first); };
  if (place.layer != nullptr) {
    const auto account = std::make_shared<CardAccount>(node.account ? *node.account : node.account_under(*place.layer));
    // Once one has found no room, the rest change nothing.
    for (std::int64_t pod = 0, before = account->forced; pod < place.count && account->forced == before; ++pod)
      account->place(*place.pod, place.cards);
    node.account = account;
    layers_.insert(place.layer);
  }
  add_pods(node, *place.pod, place.count);
  node.held.pods.push_back(place.pod.get());
  if (place.devices || place.layer != nullptr || std::ranges::any_of(requests_of(place.pod->spec), is_gpu))
    node.held.gpu_holders.push_back(place.pod.get());
  if (place.devices) node.devices = *place.devices;
  if (place.other_devices) node.other_devices = *place.other_devices;
  placed_.emplace_back(place.pod, Resident{place.pod.get(), place.node, place.count});
  on_undo([this] { placed_.pop_back(); });
}

void ClusterState::apply_one(const change::Recut& recut) {
  NodeState& state = to_change(recut.node);
  const Resources units = units_of(recut.cards);
  auto node = std::make_shared<Node>(*state.node);
  advertise(*node, units);
  relabel_for_recut(node->labels, state.cards);

  // Its cards are known, so its labels need not be read again.
  const std::vector<Unit>& slices = cuttable_slices(state);
  std::erase_if(state.free, [](const auto& entry) { return is_gpu_resource(entry.first); });
  state.units.clear();
  for (const auto& [resource, count] : units) {
    state.free[resource] = count - amount_of(state.held.requested, resource);
    const auto profile = mig_profile_of(resource);
    const auto slice = profile ? std::ranges::find(slices, *profile, &Unit::profile) : slices.end();
    state.units[resource] = !profile                ? Unit{.kind = UnitKind::whole, .memory = state.cards.memory}
                            : slice != slices.end() ? *slice
                                                    : classify_unit(*node, resource, catalog_);
  }
  state.node = std::move(node);
  state.is_changing = false;
  state.account.reset();
}

void ClusterState::apply_one(const change::EditNode& edit) {
  NodeState& state = to_change(edit.node);
  auto node = std::make_shared<Node>(*state.node);
  if (edit.edit == change::EditNode::Edit::uncordon) uncordon(*node);
  if (edit.edit == change::EditNode::Edit::begin_recut) node->labels[std::string(names::mig_config_state)] = "pending";
  if (edit.edit == change::EditNode::Edit::repair) {
    node->ready = true;
    std::erase_if(node->taints,
                  [](const Taint& taint) { return set_by(taint) == obstacle::Tainted::By::control_plane; });
  }
  set_node(state, std::move(node));
}

void ClusterState::apply_one(const change::RemoveNode& removal) {
  to_change(removal.node).is_removed = true;
  domains_.clear();
  on_undo([this] { domains_.clear(); });
}

void ClusterState::apply_one(const change::SetNode& set) {
  std::size_t index = index_of(set.node.name);
  if (index == no_node) {
    index = added_nodes_[set.node.name] = nodes_.size();
    nodes_.emplace_back();
    saved_in_.push_back(trial_);
    on_undo([this, name = set.node.name] {
      added_nodes_.erase(name);
      nodes_.pop_back();
      saved_in_.pop_back();
    });
  }
  NodeState& state = to_change(index);
  if (set.like) {
    state.like = nodes_[*set.like].like.empty() ? nodes_[*set.like].name() : nodes_[*set.like].like;
    state.devices = nodes_[*set.like].devices;
    state.devices.release_if([](const ResourceClaim&) { return true; });
    state.devices.stray_claims.clear();
    state.other_devices = nodes_[*set.like].other_devices;
    state.other_devices.release_if([](const ResourceClaim&) { return true; });
  }
  set_node(state, std::make_shared<Node>(set.node));
  read_account(state);
  domains_.clear();
  on_undo([this] { domains_.clear(); });
}

void ClusterState::apply_one(const change::ReserveQuota& reservation) {
  const KueueLedger::Line line{reservation.queue, reservation.flavor, reservation.resource};
  const std::int64_t before = queues_.reserved(line);
  queues_.set_reserved(line, static_cast<__int128>(before) + reservation.amount);
  on_undo([this, line, before] { queues_.set_reserved(line, before); });
}

void ClusterState::apply_one(const change::SetNominalQuota& quota) {
  const KueueLedger::Line line{quota.queue, quota.flavor, quota.resource};
  on_undo([this, line, before = queues_.nominal(line)] { queues_.set_nominal(line, before); });
  queues_.set_nominal(line, quota.amount);
}

void ClusterState::apply_one(const change::SetHardLimit& limit) {
  Resources& limits = hard_limits_.try_emplace(limit.quota, limit.quota->hard).first->second;
  on_undo([&limits, before = limits] { limits = before; });
  limits[limit.resource] = limit.amount;
}

NodeState& ClusterState::to_change(std::size_t index) {
  if (saved_in_[index] != trial_) {
    on_undo([this, index, before = nodes_[index], saved_in = saved_in_[index]]() mutable {
      nodes_[index] = std::move(before);
      saved_in_[index] = saved_in;
    });
    saved_in_[index] = trial_;
  }
  return nodes_[index];
}

void ClusterState::on_undo(std::function<void()> undo) {
  if (trial_ != 0) undo_.push_back(std::move(undo));
}

Trial::Trial(ClusterState& cluster)
    : cluster_(cluster),
      changes_before_(cluster.undo_.size()),
      outer_(std::exchange(cluster.trial_, ++cluster.trials_)) {}

Trial::~Trial() {
  for (; cluster_.undo_.size() > changes_before_; cluster_.undo_.pop_back()) cluster_.undo_.back()();
  cluster_.trial_ = outer_;
}

}  // namespace gpupool
