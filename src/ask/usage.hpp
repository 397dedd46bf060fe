#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cluster/inventory.hpp"
#include "model/activity.hpp"
#include "model/finding.hpp"

namespace gpupool {

class ClusterState;

struct Holder {
  std::string ns;
  std::string pod;  // empty for a claim that is allocated and that no pod uses
  std::int64_t units = 0;
  std::optional<double> cards;  // the part of the physical cards that this is; a slice counts by its compute
  ObjectRef owner;              // the topmost
  std::optional<Time> created;
  std::string state;  // "terminating", "pending", or empty while it runs
  std::string claim;
  std::vector<std::string> devices;  // only a claim or the metrics say which
  std::optional<Mebibytes> memory;   // what a claim takes of a shareable device
  std::optional<Duration> idle;      // as in `Activity`
  std::string team;                  // empty until `add_teams`
};

// One GPU resource of one node, or one kind of its DRA devices.
struct UsageRow {
  std::string resource;
  Unit unit;
  bool dra = false;
  std::int64_t capacity = 0;
  std::int64_t allocatable = 0;
  std::int64_t used = 0;
  std::int64_t free = 0;
  std::int64_t most_for_one_pod = 0;
  std::vector<Holder> holders;
};

// Physical cards. Each is in exactly one state.
struct CardTally {
  std::int64_t held = 0;             // whole, by one pod
  std::int64_t sliced = 0;           // cut by MIG, whether or not the slices are in use
  std::int64_t shared = 0;           // offered as shares
  std::int64_t free = 0;             // whole, and a pod could get it now
  std::int64_t stranded = 0;         // whole and idle, but unhealthy, not advertised, or on a node that takes no pod
  std::int64_t unknown = 0;          // counted by a label, but offered as units that nothing explains
  std::int64_t uncounted_nodes = 0;  // nodes of which not even the number of cards is known

  [[nodiscard]] std::int64_t total() const { return held + sliced + shared + free + stranded + unknown; }
  CardTally& operator+=(const CardTally& more);
};

// What one pod has of one card.
struct CardHolder {
  std::string ns;
  std::string pod;
  std::optional<Mebibytes> memory;
  double part = 0;  // of the card's memory
  std::int64_t cores = 0;
  bool is_reservation = false;  // the layer's own pod, which holds the card for the others
};

// One card that a sharing layer hands out in parts.
struct CardUsage {
  enum class State { free, shared, full, unusable, unknown };
  std::string id;  // the layer's name for it; empty where it has none
  State state = State::unknown;
  std::optional<Mebibytes> memory;
  std::optional<Mebibytes> memory_given;
  double part_given = 0;   // of its memory
  std::int64_t cores = 0;  // in percent; zero where the layer does not divide them
  std::int64_t cores_given = 0;
  std::vector<CardHolder> holders;
};
[[nodiscard]] std::string_view to_string(CardUsage::State state);

// A node, or a pool of DRA devices that several nodes reach.
struct NodeUsage {
  std::string name;
  std::string product;
  std::vector<std::string> status;  // "cordoned", "tainted", "1 unhealthy"
  std::vector<Taint> taints;        // those that keep pods off
  bool takes_pods = true;
  Resources left;  // CPU and memory
  std::vector<UsageRow> rows;
  CardTally cards;
  std::vector<Holder> uncounted;  // on a GPU through a sharing layer, or a claim that we cannot follow
  std::string driver_version;
  std::vector<std::string> reached_from;  // only of a pool. The first is the node that the rest describes.
  std::string_view layer;                 // the id of the one that shares its cards
  std::vector<CardUsage> shared_cards;
};

// The most of a resource that one pod could still get.
struct LargestPod {
  std::string resource;
  UnitKind kind = UnitKind::unknown;
  std::int64_t units = 0;
  std::string node;
  Resources left;
  std::vector<Taint> taints;
};

struct ModelUsage {
  std::string product;  // empty where no label names it
  std::int64_t nodes = 0;
  CardTally cards;
  std::int64_t most_together = 0;  // free whole cards on one node
};

struct WaitingPod {
  std::string ns;
  std::string name;
  ObjectRef owner;
  std::optional<Time> created;
  Resources wants;  // GPU resources, or for a claim its device classes
  std::string team;
};

struct Usage {
  std::vector<NodeUsage> nodes;
  std::vector<ModelUsage> models;
  CardTally cards;
  std::vector<LargestPod> largest;
  std::vector<WaitingPod> waiting;
  std::vector<Finding> findings;
  std::vector<Finding> gaps;  // those of them which say that GPUs or holders may be missing here
  bool measured = false;      // metrics were read, so a holder without an idle time is one that they say nothing of
  std::string team_label;
};

struct UsageFilter {
  Selector nodes;
  std::string ns;  // narrows who is listed; the counts stay those of the whole node
};

// Throws when the pods, or the claims on published devices, are unobservable.
[[nodiscard]] Usage usage_of(const Snapshot& snapshot, const MigCatalog& catalog, const UsageFilter& filter = {});

void add_activities(Usage& usage, const Activities& activities);

// What a namespace or a workload holds and waits for.
struct HolderGroup {
  ObjectRef owner;  // for a namespace, only `ns` is set
  std::int64_t pods = 0;
  double cards = 0;
  bool cards_complete = true;                                      // false when some unit's part of a card is unknown
  std::map<std::pair<std::string, UnitKind>, std::int64_t> units;  // by resource and kind
  std::optional<Time> oldest;
  std::optional<Duration> idle;  // all of its holders have been, for this long
  std::int64_t waiting = 0;
};
enum class GroupBy { namespaces, workloads };
// The largest holders first.
[[nodiscard]] std::vector<HolderGroup> group_holders(const Usage& usage, GroupBy by);

// The GPU resources and unknown devices that a pod asks for, and the device classes of its GPU claims. Empty for a pod
// that wants no GPU.
[[nodiscard]] Resources gpu_wants(const ClusterState& cluster, const std::string& ns, const PodSpec& pod);

}  // namespace gpupool
