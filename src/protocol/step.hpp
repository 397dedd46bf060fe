#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "base/error.hpp"
#include "protocol/records.hpp"

namespace gpupool::protocol {

struct Intent {
  enum class Goal {
    deploy,    // cut `layouts`, and settle whatever else an earlier run of the flow left half done
    withdraw,  // give back what this run claimed
    teardown,  // give back the claims in `known`
  };
  Goal goal = Goal::deploy;
  std::string flow;   // for a teardown, empty means every flow
  std::string epoch;  // fresh for each run
  std::vector<NodeLayout> layouts;
  // The epoch of each claim that the user was shown, by node. A claim made since then is never taken over or undone.
  std::map<std::string, std::string> known;
  bool operator==(const Intent&) const = default;
};

// What one run has witnessed. It only ever makes the run stop sooner, so nothing is lost with it in a crash.
struct Witnessed {
  std::set<std::string> held;      // nodes
  std::set<std::string> acted_on;  // label values under which the manager said `pending`
  bool joined = false;
  bool operator==(const Witnessed&) const = default;
};

// Nothing removes the label.
using LabelChanges = std::map<std::string, std::optional<std::string>>;

struct NodeChange {
  std::string node;
  std::string if_version;
  std::optional<Claim> claim;  // with the owner and epoch labels; nothing removes all three
  LabelChanges labels;
  std::optional<bool> cordon;
};

struct PolicyChange {
  std::string if_version;
  ConfigName config;
  std::optional<PolicyRecord> record;
};

struct Write {
  std::variant<NodeChange, SharedMap, PolicyChange> change;  // a map is written if still at its `version`
  std::string description;
};

// Read who holds GPUs on these nodes, add that to the observation, and ask again.
struct Look {
  std::vector<std::string> nodes;
};

// Why the work cannot go on, and what the user is told if that lasts.
struct Holdup {
  std::string subject;  // a node or the policy
  std::string cause;
  std::string remedy;
  ErrorKind kind = ErrorKind::incomplete;
  std::optional<Duration> patience;  // nothing: until the time limit. Zero: waiting will not help.
  bool operator==(const Holdup&) const = default;
};

struct Wait {
  std::vector<Holdup> holdups;
};

// The plan no longer holds, and the run should withdraw.
struct Refuse {
  enum class Reason { conflict, no_operator, unsafe, reverted };
  Reason reason = Reason::conflict;
  std::string message;
  std::string remedy;
  bool operator==(const Refuse&) const = default;
};

struct Done {};

using Step = std::variant<Done, Write, Look, Wait, Refuse>;

// Remembers nothing between calls, so resuming after a crash is the ordinary path. So is a write that was refused as
// stale or whose reply was lost: observe again, and ask again.
[[nodiscard]] Step next_step(const Intent& intent, const Observation& observed, const Witnessed& witnessed = {});

// Notes what an observation shows. Call it before `next_step`.
void witness(Witnessed& witnessed, const Intent& intent, const Observation& observed);
// Notes a write that the server accepted.
void witness(Witnessed& witnessed, const Intent& intent, const Write& write);

// `Intent::known` for a flow, or for every flow.
[[nodiscard]] std::map<std::string, std::string> claims_of(const Observation& observed, const std::string& flow);

}  // namespace gpupool::protocol
