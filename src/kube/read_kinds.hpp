// What is read of a cluster, whether once or by watching.
#pragma once

#include <string>
#include <vector>

#include "kube/lists.hpp"
#include "objects/kinds.hpp"

namespace gpupool::kube {

struct ReadKind {
  OptionalKind kind;
  std::string field_selector;
  bool metadata_only = false;
  bool may_be_protobuf = false;
};

[[nodiscard]] std::vector<OptionalKind> workload_kinds_of(const objects::WorkloadKinds& table);
// With the kinds that their pods are put together from.
[[nodiscard]] std::vector<ReadKind> workloads_to_read(const objects::WorkloadKinds& table,
                                                      const std::vector<std::string>& kind_files);
[[nodiscard]] std::vector<ReadKind> surroundings_to_read();
[[nodiscard]] ReadKind events_to_read();
// Without such a kind, a held card could look free.
[[nodiscard]] bool tells_who_holds_what(const OptionalKind& kind);

// Protobuf pages are never held, so their size is only a matter of round trips and of the server's memory.
inline constexpr int protobuf_page_size = 2000;

// As from a proxy that answers with names alone, or with a table.
[[nodiscard]] Error pod_not_whole(const std::string& name);
// Throws that for a pod without containers.
void expect_whole(const Pod& pod);

// "1.34", from the reply to /version. Empty where it does not say.
[[nodiscard]] std::string kube_version_in(const Reply& reply);

}  // namespace gpupool::kube
