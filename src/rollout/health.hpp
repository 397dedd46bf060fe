#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "doc/value.hpp"
#include "model/pod.hpp"

namespace gpupool::rollout {

// Judging a rollout from one reading of it. No I/O.

struct Trouble {
  enum class Kind { unplaced, not_created, image, refused, crashing, out_of_memory, cannot_start, failed };
  Kind kind = Kind::failed;
  std::string cause;  // a clause: "cannot pull its image: …"
  std::string container;
  bool restarted = false;  // the telling log is the previous container's
  bool may_pass = false;   // worth a moment's patience
};

struct PodHealth {
  std::string name;
  bool bound = false;
  bool running = false;
  bool ready = false;
  bool succeeded = false;
  bool failed = false;
  bool terminating = false;
  std::optional<Time> created;
  std::optional<Trouble> trouble;
};
[[nodiscard]] PodHealth health_of(doc::Value pod);

struct WorkloadState {
  bool batch = false;
  bool seen = true;   // its controller has acted on the latest spec
  bool held = false;  // suspended or paused, as by Kueue
  bool complete = false;
  std::optional<std::int64_t> wanted;  // pods at once; nothing where only its own controller knows
  std::optional<Trouble> trouble;      // its controller's
  std::vector<PodHealth> pods;         // of the latest template
  bool making_room = false;            // an earlier pod of it is Terminating
};

enum class Milestone { bound, started, finished };

struct Judgement {
  enum class Verdict { reached, waiting, troubled };
  Verdict verdict = Verdict::waiting;
  std::string summary;  // "2/4 ready"
  std::string pod;      // that the trouble is about, if one
  std::optional<Trouble> trouble;
};

struct Expectation {
  Milestone milestone = Milestone::started;
  bool has_a_turn_coming = false;  // other batch work holds what it needs, and will end
  Time since;                      // a pod that failed well before this belongs to an earlier attempt
};
[[nodiscard]] Judgement judge(const WorkloadState& workload, const Expectation& expected);

}  // namespace gpupool::rollout
