// The cluster as every question sees it, and as it would be after some changes.
//
//   ClusterState cluster(snapshot, catalog);
//   {
//     const Trial trial(cluster);
//     cluster.apply(change::StopPod{&notebook});
//     ...  // ask the rules, or plan
//   }      // the notebook runs again
//
// A change costs as much as the node that it touches, so a command can ask thousands of questions of one state.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "cluster/changes.hpp"
#include "cluster/inventory.hpp"
#include "cluster/kueue_ledger.hpp"
#include "cluster/layers/layer.hpp"
#include "cluster/pod_index.hpp"
#include "cluster/storage.hpp"
#include "model/names.hpp"

namespace gpupool {

inline constexpr std::size_t no_node = static_cast<std::size_t>(-1);

struct NodeState {
  std::shared_ptr<const Node> node;
  Occupancy held;
  Resources free;                    // below zero where it is overcommitted
  std::vector<const Pod*> nominees;  // waiting pods for which the scheduler is making room here
  Cards cards;
  std::map<std::string, Unit, std::less<>> units;  // of each GPU resource that it advertises
  NodeDevices devices;                             // of GPU drivers
  NodeDevices other_devices;
  std::shared_ptr<const CardAccount> account;  // null unless a sharing layer has a hand in its cards
  bool is_changing = false;                    // the MIG manager is at work, so what it advertises will not last
  bool is_removed = false;
  std::string like;  // of an added node, the snapshot's node that it is a copy of

  [[nodiscard]] const std::string& name() const { return node->name; }
  [[nodiscard]] std::int64_t left(std::string_view resource) const {
    return std::max<std::int64_t>(amount_of(free, resource), 0);
  }
  // As a layer that leaves no mark on a node would find it, before its first pod there.
  [[nodiscard]] CardAccount account_under(const CardLayer& layer) const;
  [[nodiscard]] bool has_gpus() const { return !units.empty() || !devices.devices.empty() || is_gpu_node(*node); }
};

// The nodes' values of one label, numbered.
struct Domains {
  std::vector<std::size_t> of_node;  // `no_node` without the label
  std::size_t count = 0;
};

class ClusterState {
 public:
  // Both must outlive it. `gpu_resource` counts as a GPU whatever its name. Throws when the pods are unobservable.
  ClusterState(const Snapshot& snapshot, const MigCatalog& catalog, std::string_view gpu_resource = names::nvidia_gpu);
  ClusterState(const ClusterState&) = delete;
  ClusterState& operator=(const ClusterState&) = delete;

  void apply(const Change& change);

  // For the objects that no change touches.
  [[nodiscard]] const Snapshot& snapshot() const { return snapshot_; }
  [[nodiscard]] const MigCatalog& catalog() const { return catalog_; }

  // The snapshot's by name, then those that were added. A removed node keeps its place.
  [[nodiscard]] const std::deque<NodeState>& nodes() const { return nodes_; }
  [[nodiscard]] const NodeState& node(std::size_t index) const { return nodes_[index]; }
  [[nodiscard]] std::size_t index_of(std::string_view node) const;
  [[nodiscard]] std::vector<std::size_t> present_nodes() const;
  [[nodiscard]] const Domains& domains(const std::string& label) const;
  // The slices that a node's cards can be cut into, smallest first. Its model must be known.
  [[nodiscard]] const std::vector<Unit>& cuttable_slices(const NodeState& node) const;

  // Whether it has had a hand in any node's cards.
  [[nodiscard]] bool has_layer(const CardLayer& layer) const { return layers_.contains(&layer); }
  [[nodiscard]] bool has_layers() const { return !layers_.empty(); }

  // Whether a pod of the snapshot still holds its place.
  [[nodiscard]] bool is_running(const Pod& pod) const;
  [[nodiscard]] std::span<const Pod> pods_in(std::string_view ns) const;
  [[nodiscard]] std::vector<Resident> pods_matching(const Selector& selector) const;
  // Those with a required anti-affinity term that may select a pod with these labels.
  [[nodiscard]] std::vector<Resident> pods_wary_of(const Labels& labels) const;

  // Those of every node.
  [[nodiscard]] const std::vector<Resident>& nominees() const { return nominees_; }

  [[nodiscard]] const Owners& owners() const;
  [[nodiscard]] const Controller* controller(const ObjectRef& ref) const;
  [[nodiscard]] const std::vector<SharedDevices>& shared_devices() const { return shared_devices_; }
  [[nodiscard]] const RequestMatcher& matcher(const DeviceRequest& request) const;
  // An added node has the drivers of the one that it is a copy of. Null where none are known.
  [[nodiscard]] const CsiNode* csi_node_of(const NodeState& node) const {
    return find(snapshot_.storage.nodes, node.like.empty() ? node.name() : node.like);
  }
  [[nodiscard]] const StorageIndex& storage() const { return storage_ ? *storage_ : storage_.emplace(snapshot_); }
  [[nodiscard]] const KueueLedger& queues() const { return queues_; }
  [[nodiscard]] const Resources& hard_limits(const ResourceQuota& quota) const;

  // As `find_named`, for a list of the snapshot, without walking it each time.
  template <class Object>
  [[nodiscard]] const Object* find(const std::vector<Object>& objects, std::string_view name,
                                   std::string_view ns = {}) const {
    if (objects.size() < 8) return find_named(objects, name, ns);
    const auto [index, is_new] = by_name_.try_emplace(&objects);
    for (std::size_t i = 0; is_new && i < objects.size(); ++i) index->second.emplace(objects[i].name, i);
    const Object* first = nullptr;
    for (auto [entry, end] = index->second.equal_range(name); entry != end && first == nullptr; ++entry) {
      first = &objects[entry->second];
      if constexpr (requires { first->ns; }) first = first->ns == ns ? first : nullptr;
    }
    return first;
  }

 private:
  friend class Trial;

  void apply_one(const change::StopPod& stop);
  void apply_one(const change::Place& place);
  void apply_one(const change::Recut& recut);
  void apply_one(const change::EditNode& edit);
  void apply_one(const change::RemoveNode& removal);
  void apply_one(const change::SetNode& set);
  void apply_one(const change::ReserveQuota& reservation);
  void apply_one(const change::SetNominalQuota& quota);
  void apply_one(const change::SetHardLimit& limit);

  // Remembers the node as it is, once in each trial.
  NodeState& to_change(std::size_t index);
  void on_undo(std::function<void()> undo);
  void set_node(NodeState& state, std::shared_ptr<const Node> node) const;
  void read_account(NodeState& state);
  [[nodiscard]] std::vector<Resident> residents(const std::vector<const Pod*>& pods) const;
  [[nodiscard]] const PodIndex& pod_index() const;

  const Snapshot& snapshot_;
  const MigCatalog& catalog_;
  std::string gpu_resource_;
  std::deque<NodeState> nodes_;
  std::vector<SharedDevices> shared_devices_;
  std::set<const CardLayer*> layers_;
  std::map<std::string_view, std::vector<const SliceAllocation*>> slices_by_node_;
  std::map<std::string, std::size_t, std::less<>> added_nodes_;
  std::unordered_set<const Pod*> stopped_;
  std::vector<std::pair<std::shared_ptr<const Pod>, Resident>> placed_;
  std::vector<Resident> nominees_;
  KueueLedger queues_;
  std::map<const ResourceQuota*, Resources> hard_limits_;

  std::vector<std::function<void()>> undo_;
  std::deque<std::size_t> saved_in_;  // by node: the trial that has its earlier state
  std::size_t trial_ = 0;             // 0 outside any
  std::size_t trials_ = 0;

  // Worked out when first asked for.
  mutable std::map<std::string, Domains> domains_;
  mutable std::map<std::pair<const GpuModel*, std::vector<std::int64_t>>, std::vector<Unit>> slices_;
  mutable std::optional<PodIndex> pod_index_;
  mutable std::optional<Owners> owners_;
  mutable std::optional<StorageIndex> storage_;
  mutable std::optional<std::map<ObjectRef, const Controller*>> controllers_;
  mutable std::deque<std::pair<DeviceRequest, RequestMatcher>> matchers_;
  mutable std::map<const void*, std::unordered_multimap<std::string_view, std::size_t>> by_name_;
};

// Undoes, when it ends, every change that was made since it began. Trials nest.
class Trial {
 public:
  explicit Trial(ClusterState& cluster);
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial();

 private:
  ClusterState& cluster_;
  std::size_t changes_before_;
  std::size_t outer_;
};

}  // namespace gpupool
