#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "advise/advice.hpp"
#include "advise/timeline.hpp"

namespace gpupool::advise {

// The history and the snapshot joined: which nodes there are, and who is on them now. Points into both.

struct FleetNode {
  Node object;
  bool listed = false;  // in the snapshot; otherwise rebuilt from the metrics
  std::string pool;
  std::string product;
  const GpuModel* model = nullptr;
  std::int64_t cards = 0;
  std::optional<Mebibytes> usable;  // of one card
  std::string left_alone;           // why its cards cannot be rearranged
  bool shares_cards = false;        // its plain GPU units are not whole cards
  bool has_slices = false;
  std::vector<const Series*> present;
  std::vector<const Pod*> pods;  // bound to it
};

struct Fleet {
  std::map<std::string, FleetNode, std::less<>> by_name;
  std::map<std::string, std::string> aliases;  // what the exporter calls a node, where that is not its name

  [[nodiscard]] const FleetNode* find(std::string_view name) const;
};
[[nodiscard]] Fleet fleet_of(const History& history, const Timeline& timeline, const Snapshot& cluster,
                             const MigCatalog& catalog, const Options& options);

// A pod that holds a GPU now.
struct Holder {
  std::string pod;
  const Pod* live = nullptr;  // null when only the metrics know it
  const FleetNode* node = nullptr;
  std::int64_t cards = 0;  // whole ones, through nvidia.com/gpu
  bool measured = false;
};

struct Workload {
  ObjectRef ref;
  bool owner_inferred = false;
  std::vector<std::string> pods;
  std::vector<const Series*> series;
  std::vector<Holder> holders;
  const Controller* controller = nullptr;
  const Pod* sample = nullptr;  // its newest pod in the snapshot
  Resources limits;             // the most of each GPU resource that a pod of it asked for, in the metrics' spelling
};
// Every workload with a pod in the metrics or a GPU in the snapshot, by namespace, name and kind.
[[nodiscard]] std::vector<Workload> workloads_of(const History& history, const Timeline& timeline,
                                                 const Snapshot& cluster, const Fleet& fleet);

// The topmost owner of each pod, or the pod itself. A name decides only where it leaves little doubt.
[[nodiscard]] std::map<ObjectRef, ObjectRef> owners_of(const std::set<ObjectRef>& pods, const ClusterRecords& records,
                                                       const Snapshot& cluster);

// Leaves alone the nodes where a card is in use by someone whom we cannot name.
void mark_unexplained_use(Fleet& fleet, const std::vector<Workload>& workloads);

// Empty where they are unobservable.
[[nodiscard]] std::span<const Pod> known_pods(const Snapshot& cluster);
[[nodiscard]] bool asks_for_gpu(const Pod& pod);

}  // namespace gpupool::advise
