// What needs attention in a fleet, the most urgent kind first.
#pragma once

#include "ask/usage.hpp"

namespace gpupool {

struct Problem {
  enum class Kind {
    gap,  // this view may lack GPUs or holders
    fault,
    driver_upgrade,
    driver_version,
    holder,
    cordon,
    wait,
  };
  Kind kind = Kind::fault;
  Finding finding;            // its subject is a node, a pod or a workload
  std::optional<Time> since;  // when the pod was made, or the oldest of those that wait
};
// As in JSON: "driver-upgrade".
[[nodiscard]] std::string_view to_string(Problem::Kind kind);

struct Problems {
  std::vector<Problem> items;  // by kind; of one kind the gravest first, and then the oldest
  std::int64_t nodes = 0;
  CardTally cards;
  std::int64_t waiting_pods = 0;
};

// `usage` is that of `cluster`, and its filter decides what is covered. Ages count up to `as_of`.
[[nodiscard]] Problems problems_of(const Snapshot& cluster, const Usage& usage, Time as_of);

}  // namespace gpupool
