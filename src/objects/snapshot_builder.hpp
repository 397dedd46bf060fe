#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/snapshot.hpp"
#include "objects/kinds.hpp"

namespace gpupool::objects {

// Gathers objects, from files or from the API server, into a `Snapshot`. For one thread at a time.
class SnapshotBuilder {
 public:
  explicit SnapshotBuilder(WorkloadKinds kinds = built_in_kinds()) : kinds_(std::move(kinds)) {}

  // The object itself need not state its kind. False for a kind that we do not read.
  bool add(std::string_view api_version, std::string_view kind, doc::Value object);
  void add(Node node) { cluster_.nodes.push_back(std::move(node)); }
  void add(Pod pod) { pods_.push_back(std::move(pod)); }

  // We hold every object of this kind. It outweighs a refusal.
  void mark_listed(std::string kind) { cluster_.listed_kinds.insert(std::move(kind)); }
  void mark_refused(std::string kind, std::string reason) {
    cluster_.refused_kinds[std::move(kind)] = std::move(reason);
  }

  // For the time, the version and the like.
  [[nodiscard]] Snapshot& cluster() { return cluster_; }
  [[nodiscard]] const WorkloadKinds& kinds() const { return kinds_; }

  // Sorts; of two objects with one name the later stays. The pods are unobservable unless "Pod" was marked listed.
  [[nodiscard]] Snapshot finish() &&;

 private:
  WorkloadKinds kinds_;
  Snapshot cluster_;
  std::vector<Pod> pods_;
};

}  // namespace gpupool::objects
