#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "plan/plan.hpp"

namespace gpupool {

// Which nodes the device plugin can share by time-slicing or MPS, and how many ways.

enum class ShareMethod { time_slicing, mps };
[[nodiscard]] std::string_view to_string(ShareMethod method);

struct Sharing {
  ShareMethod method = ShareMethod::time_slicing;
  std::int64_t replicas = 0;
  Resources devices;  // cards and slices before sharing, by resource
  bool operator==(const Sharing&) const = default;
};
// What a node shared that way advertises.
[[nodiscard]] Resources shared_units(const Sharing& sharing);
// The NVIDIA resources that a node offers now, less those that linger at zero.
[[nodiscard]] Resources nvidia_units(const Node& node);

struct ShareRequest {
  ShareMethod method = ShareMethod::time_slicing;
  std::optional<std::int64_t> replicas;  // nothing: as many as the heaviest workload allows
  Selector nodes;
  std::optional<Mebibytes> heaviest;
  std::map<std::string, Sharing> earlier;  // by node: what an earlier run set up
};

struct SharePlan {
  std::int64_t replicas = 0;
  std::map<std::string, Sharing> nodes;
  std::vector<Exclusion> skipped;
  std::vector<Finding> findings;
};

inline constexpr std::int64_t most_mps_replicas = 48;

// Throws when the pods are unobservable.
[[nodiscard]] SharePlan plan_sharing(const Snapshot& cluster, const ShareRequest& request, const MigCatalog& catalog);
// What the method does not isolate.
[[nodiscard]] Finding isolation_warning(ShareMethod method, std::int64_t replicas);

}  // namespace gpupool
