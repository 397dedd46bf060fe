// What holds a gang back as a whole: its size, its scheduler's queue, and the domain that it needs.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/gangs.hpp"

namespace gpupool::cause {

struct GangSize {
  enum class Kind { incomplete, lacks_room, starts_smaller };

  Kind kind = Kind::incomplete;
  std::string group;  // its PodGroup, if it has one
  std::string part;   // the task or subgroup that is short
  std::int64_t least = 0;
  std::int64_t pods = 0;

  bool operator==(const GangSize&) const = default;
};

struct QueueClosed {
  enum class Kind { missing, not_open, has_children };

  Kind kind = Kind::missing;
  Scheduler scheduler = Scheduler::volcano;
  std::string queue;
  std::string state;
  bool is_only_one = false;  // the cluster has no queue of that scheduler's at all

  bool operator==(const QueueClosed&) const = default;
};

struct QueueLimit {
  enum class Bound { limit, quota, left_by_guarantees };

  Bound bound = Bound::limit;
  Scheduler scheduler = Scheduler::volcano;
  std::string queue;  // its own, or one above that
  std::string resource;
  std::int64_t allowed = 0;
  std::int64_t used = 0;
  std::int64_t needed = 0;

  bool operator==(const QueueLimit&) const = default;
};

// A queue takes back what others have borrowed, or evicts its own workloads of lower priority.
struct QueueEvicts {
  std::string scheduler;
  std::string queue;
  std::vector<std::string> from;  // queues
  std::vector<std::string> candidates;

  bool operator==(const QueueEvicts&) const = default;
};

// Pods that need one value of a node label.
struct NoDomain {
  std::string level;
  std::int64_t pods = 0;  // of one group
  std::int64_t groups = 1;
  std::int64_t groups_placed = 0;
  std::int64_t domains = 0;
  std::string best;  // for the next group
  std::int64_t room = 0;
  bool exclusive = false;

  bool operator==(const NoDomain&) const = default;
};

// A yes rests on a scheduler whose settings no object shows.
struct OtherScheduler {
  std::string name;

  bool operator==(const OtherScheduler&) const = default;
};

// The pods of one model may get unlike nodes.
struct ModelMaySplit {
  enum class Over { gpu_models, cliques };

  Over over = Over::gpu_models;
  std::vector<std::string> values;
  std::string label;  // that tells them apart

  bool operator==(const ModelMaySplit&) const = default;
};

// In the units of the queue's own fields.
[[nodiscard]] std::string queue_amount(const QueueLimit& limit, std::int64_t amount);
// "spec.resources.gpu.limit".
[[nodiscard]] std::string queue_field(const QueueLimit& limit);

}  // namespace gpupool::cause
