#include "cluster/state.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cluster/closure.hpp"
#include "cluster/vendors/vendors.hpp"

namespace gpupool {

CardAccount NodeState::account_under(const CardLayer& layer) const {
  CardAccount first = gpupool::account_under(layer, {*node, cards}, held.gpu_holders);
  // A pod that has only been planned may stand for several, so the units have the last word.
  const std::int64_t idle = std::ranges::count(first.cards, CardAmounts{}, &SharedCard::used);
  for (std::int64_t taken = left(names::nvidia_gpu); taken < idle && !held.gpu_holders.empty(); ++taken)
    first.place(*held.gpu_holders.back(), {.shares = {whole_cards(1)}});
  return first;
}

ClusterState::ClusterState(const Snapshot& snapshot, const MigCatalog& catalog, std::string_view gpu_resource)
    : snapshot_(snapshot),
      catalog_(catalog),
      gpu_resource_(gpu_resource),
      queues_(snapshot.budgets),
      saved_in_(snapshot.nodes.size()) {
  std::vector<Occupancy> occupancy = occupancy_of(snapshot);
  PublishedDevices devices = published_devices_of(snapshot);
  shared_devices_ = std::move(devices.shared);
  for (const SliceAllocation& slice : snapshot.devices.slice_allocations) slices_by_node_[slice.node].push_back(&slice);
  for (std::size_t i = 0; i < snapshot.nodes.size(); ++i) {
    NodeState& node = nodes_.emplace_back(NodeState{.held = std::move(occupancy[i]),
                                                    .devices = std::move(devices.gpus[i]),
                                                    .other_devices = std::move(devices.others[i])});
    set_node(node, {std::shared_ptr<void>(), &snapshot.nodes[i]});
    read_account(node);
  }
  for (const Pod& pod : observed_pods(snapshot)) {
    const std::size_t node = pod.nominated_node.empty() || !is_waiting(pod) ? no_node : index_of(pod.nominated_node);
    if (node == no_node) continue;
    nodes_[node].nominees.push_back(&pod);
    nominees_.push_back({&pod, node});
  }
}

void ClusterState::set_node(NodeState& state, std::shared_ptr<const Node> node) const {
  state.free = node->allocatable;
  add_to(state.free, state.held.requested, -1);
  vendors::settle_neuron_names(state.free, *node, state.held.requested);
  state.cards = cards_of(*node, catalog_);
  state.units.clear();
  for (const auto& [resource, units] : node->allocatable) {
    if (units > 0 && (is_gpu_resource(resource) || resource == gpu_resource_))
      state.units[resource] = classify_unit(*node, resource, state.cards);
  }
  state.is_changing = is_being_recut(*node);
  state.node = std::move(node);
}

void ClusterState::read_account(NodeState& state) {
  state.account.reset();
  if (state.units.empty() && state.held.gpu_holders.empty()) return;
  LayeredNode there{*state.node, state.cards};
  if (const auto slices = slices_by_node_.find(state.name()); slices != slices_by_node_.end())
    there.slices = slices->second;
  if (auto account = account_of(there, state.held.gpu_holders)) {
    layers_.insert(account->layer);
    state.account = std::make_shared<const CardAccount>(*std::move(account));
  }
}

std::size_t ClusterState::index_of(std::string_view node) const {
  if (const Node* listed = find_node(snapshot_, node)) return static_cast<std::size_t>(listed - snapshot_.nodes.data());
  const auto added = added_nodes_.find(node);
  return added == added_nodes_.end() ? no_node : added->second;
}

std::vector<std::size_t> ClusterState::present_nodes() const {
  std::vector<std::size_t> present;
  for (std::size_t index = 0; index < nodes_.size(); ++index) {
    if (!nodes_[index].is_removed) present.push_back(index);
  }
  return present;
}

const Domains& ClusterState::domains(const std::string& label) const {
  const auto [entry, is_new] = domains_.try_emplace(label);
  if (!is_new) return entry->second;
  std::unordered_map<std::string_view, std::size_t> numbers;
  for (const NodeState& node : nodes_) {
    const auto value = node.node->labels.find(label);
    const bool inside = !node.is_removed && value != node.node->labels.end();
    entry->second.of_node.push_back(inside ? numbers.try_emplace(value->second, numbers.size()).first->second
                                           : no_node);
  }
  entry->second.count = numbers.size();
  return entry->second;
}

// A size in the node's labels overrides the catalog's.
const std::vector<Unit>& ClusterState::cuttable_slices(const NodeState& node) const {
  const std::vector<MigProfile>& profiles = node.cards.model->profiles;
  const Labels& labels = node.node->labels;
  const auto first = labels.lower_bound("nvidia.com/mig-");
  std::vector<std::int64_t> sizes;
  for (std::size_t p = 0; first != labels.end() && first->first.starts_with("nvidia.com/mig-") && p < profiles.size();
       ++p)
    sizes.push_back(parse_integer(value_of(labels, mig_resource(profiles[p].name) + ".memory")).value_or(0));
  const auto [entry, is_new] = slices_.try_emplace({node.cards.model, sizes});
  if (!is_new) return entry->second;

  sizes.resize(profiles.size());
  for (std::size_t p = 0; p < profiles.size(); ++p) {
    if (!profiles[p].plain) continue;
    entry->second.push_back({.kind = UnitKind::mig,
                             .profile = profiles[p].name,
                             .memory = sizes[p] > 0 ? Mebibytes{sizes[p]} : profiles[p].usable,
                             .memory_estimated = sizes[p] <= 0 && profiles[p].estimated});
  }
  std::ranges::stable_sort(entry->second, {}, [&](const Unit& unit) {
    const MigProfile* profile = find_profile(*node.cards.model, unit.profile);
    return std::pair(profile->placement_size, profile->compute_slices);
  });
  return entry->second;
}

bool ClusterState::is_running(const Pod& pod) const { return holds_resources(pod) && !stopped_.contains(&pod); }

std::span<const Pod> ClusterState::pods_in(std::string_view ns) const {
  const std::vector<Pod>& pods = observed_pods(snapshot_);
  const auto first = std::ranges::lower_bound(pods, ns, std::less<>(), &Pod::ns);
  return {first, std::ranges::upper_bound(first, pods.end(), ns, std::less<>(), &Pod::ns)};
}

const PodIndex& ClusterState::pod_index() const {
  return pod_index_ ? *pod_index_ : pod_index_.emplace(observed_pods(snapshot_));
}

std::vector<Resident> ClusterState::residents(const std::vector<const Pod*>& pods) const {
  std::vector<Resident> present;
  for (const Pod* pod : pods) {
    const std::size_t node = is_running(*pod) ? index_of(pod->spec.node_name) : no_node;
    if (node != no_node && !nodes_[node].is_removed) present.push_back({pod, node});
  }
  return present;
}

std::vector<Resident> ClusterState::pods_matching(const Selector& selector) const {
  std::vector<Resident> found = residents(pod_index().matching(selector));
  for (const auto& [pod, resident] : placed_) {
    if (!nodes_[resident.node].is_removed && matches(selector, pod->labels)) found.push_back(resident);
  }
  return found;
}

std::vector<Resident> ClusterState::pods_wary_of(const Labels& labels) const {
  std::vector<Resident> found = residents(pod_index().wary_of(labels));
  for (const auto& [pod, resident] : placed_) {
    if (!nodes_[resident.node].is_removed && !pod->spec.anti_affinity.empty()) found.push_back(resident);
  }
  return found;
}

const Owners& ClusterState::owners() const { return owners_ ? *owners_ : owners_.emplace(snapshot_); }

const Controller* ClusterState::controller(const ObjectRef& ref) const {
  if (!controllers_) {
    controllers_.emplace();
    for (const Controller& controller : snapshot_.controllers) controllers_->emplace(controller.ref, &controller);
  }
  const auto found = controllers_->find(ref);
  return found == controllers_->end() ? nullptr : found->second;
}

const RequestMatcher& ClusterState::matcher(const DeviceRequest& request) const {
  for (const auto& [known, matcher] : matchers_) {
    if (known.device_class == request.device_class && known.selectors == request.selectors) return matcher;
  }
  return matchers_.emplace_back(request, RequestMatcher(request, device_classes_of(snapshot_))).second;
}

const Resources& ClusterState::hard_limits(const ResourceQuota& quota) const {
  const auto changed = hard_limits_.find(&quota);
  return changed == hard_limits_.end() ? quota.hard : changed->second;
}

}  // namespace gpupool
