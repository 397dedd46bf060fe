// A snapshot that follows lists and watch events. Pods, nodes and workloads are many and change often, so they are
// edited in place. The other kinds are kept as the lines of a saved snapshot, and decoded anew when one of them
// changes.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "objects/kinds.hpp"
#include "objects/snapshot_writer.hpp"

namespace gpupool::objects {

struct LiveWorkload {
  std::optional<Controller> controller;
  std::optional<Definition> definition;
};

// Nothing stands for an object that is gone, or that we do not keep.
using LiveObject = std::variant<std::monostate, Node, Pod, LiveWorkload, std::string>;

// What has come of one kind since it was last applied.
struct KindChanges {
  std::string api_version;
  bool is_whole = false;                                              // these are all its objects
  std::optional<std::string> refusal;                                 // with `is_whole`: why it has none
  std::vector<Pod> listed_pods;                                       // of a whole list, which is too large for the map
  std::map<std::pair<std::string, std::string>, LiveObject> objects;  // by namespace and name

  void add(doc::Value object, LiveObject decoded);
};

struct LiveKind {
  std::string group;
  std::string kind;
  auto operator<=>(const LiveKind&) const = default;
};

struct LiveChanges {
  std::map<LiveKind, KindChanges> kinds;
  std::optional<GpuSetup> gpu_setup;
  std::map<std::string, std::optional<std::string>> setup_refusals;  // with `gpu_setup`
  std::optional<std::string> kube_version;

  [[nodiscard]] bool empty() const { return kinds.empty() && !gpu_setup && !kube_version; }
};

class LiveSnapshot {
 public:
  explicit LiveSnapshot(WorkloadKinds kinds);

  // Any thread may call this.
  [[nodiscard]] LiveObject decode(std::string_view api_version, std::string_view kind, doc::Value object) const;
  [[nodiscard]] const WorkloadKinds& kinds() const { return kinds_; }

  // `cluster` is what the earlier calls made of an empty snapshot.
  void apply(LiveChanges changes, Snapshot& cluster);

 private:
  struct Lines {
    std::string api_version;
    std::optional<std::string> refusal;
    std::map<std::pair<std::string, std::string>, std::string> objects;
  };

  // These say whether the rest must be decoded anew.
  bool apply_workloads(const LiveKind& kind, KindChanges& changes, Snapshot& cluster) const;
  bool apply_lines(const LiveKind& kind, KindChanges& changes);
  void decode_rest(Snapshot& cluster) const;

  WorkloadKinds kinds_;
  SnapshotWriter writer_;
  std::map<LiveKind, Lines> lines_;
  GpuSetup gpu_setup_;
  std::map<std::string, std::optional<std::string>> setup_refusals_;
};

}  // namespace gpupool::objects
