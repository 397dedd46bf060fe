// Why pods find no node: counted for a whole workload, as `plan` asks, or for the next pod, as `why` does.
#pragma once

#include <set>

#include "base/units.hpp"
#include "causes/nodes.hpp"
#include "causes/obstacle.hpp"

namespace gpupool::cause {

// The GPUs of one pod.
struct Wanted {
  std::string resource;  // or the DeviceClass; empty when it wants none
  std::int64_t units = 0;
  bool by_claim = false;
  bool operator==(const Wanted&) const = default;
};

struct TooFewGpus {
  Wanted wanted;
  std::int64_t pods = 1;
  std::int64_t room = 0;           // for so many of them
  std::vector<std::int64_t> free;  // on each node that they may use, most first
  std::int64_t offered = 0;        // by those nodes, held or not
  std::int64_t largest = 0;        // of those offers
  bool operator==(const TooFewGpus&) const = default;
};

// No node that the pods may use has the kind of GPU that they ask for.
struct NotOffered {
  enum class Kind { no_node, no_dra_driver, no_matching_device, other_resources, small_cards };
  Kind kind = Kind::no_node;
  Wanted wanted;
  std::vector<std::string> offered;
  Mebibytes least_card;
  bool operator==(const NotOffered&) const = default;
};

struct MemoryTooLarge {
  Mebibytes size;
  std::string largest_unit;
  Mebibytes its_size;
  bool operator==(const MemoryTooLarge&) const = default;
};

struct NoNodeToCut {
  Mebibytes size;
  bool operator==(const NoNodeToCut&) const = default;
};

struct DaemonSetShort {
  std::int64_t nodes = 0;
  std::int64_t room = 0;
  bool operator==(const DaemonSetShort&) const = default;
};

// One resource of a packing problem.
struct Resource {
  enum class Kind { requested, gpu, device, card_part, host_port, beside_nominees, storage };
  Kind kind = Kind::requested;
  std::string name;
  bool operator==(const Resource&) const = default;
};

struct TooLittle {
  Resource resource;  // the scarcest
  std::int64_t each = 0;
  std::int64_t pods = 0;
  std::int64_t room = 0;
  std::vector<std::int64_t> free;  // on each node, most first
  bool is_all_that_lacks = true;
  bool operator==(const TooLittle&) const = default;
};

// The pods' GPUs are there, on nodes that lack something else.
struct TooFewNodesWith {
  obstacle::Lacks lack;
  std::int64_t pods = 0;
  std::int64_t room = 0;
  bool operator==(const TooFewNodesWith&) const = default;
};

// The cards that a layer shares hold only so many of the pods. After those, `lack` is what the nearest node says.
struct TooFewShares {
  std::int64_t pods = 0;
  std::int64_t room = 0;
  std::string node;
  obstacle::CardsFull lack;
  bool operator==(const TooFewShares&) const = default;
};

struct LayerRefuses {
  std::string_view layer;
  std::string what;  // "asks for …"
  bool operator==(const LayerRefuses&) const = default;
};

// Workloads that would each fit alone.
struct TooMuchTogether {
  enum class Count { cards, total, blocks };
  Count count = Count::total;
  Resource resource;
  std::vector<std::string> others;
  std::int64_t needed = 0;
  std::int64_t available = 0;
  std::int64_t block = 1;
  bool operator==(const TooMuchTogether&) const = default;
};

struct UnderPodRules {
  std::int64_t pods = 0;
  std::int64_t room = 0;
  bool affinity = false;
  bool anti_affinity = false;
  bool spread = false;
  bool shared_claim = false;
  bool operator==(const UnderPodRules&) const = default;
};

struct NoArrangement {
  std::int64_t unplaced = 0;
  std::vector<std::pair<std::string, Resources>> free;  // by node
  bool operator==(const NoArrangement&) const = default;
};

struct SearchCutShort {
  std::int64_t unplaced = 0;
  bool operator==(const SearchCutShort&) const = default;
};

// The nodes that one obstacle keeps the pods from.
struct Barred {
  Obstacle obstacle;
  std::vector<std::string> nodes;
  bool operator==(const Barred&) const = default;
};

struct NoRoom {
  std::variant<TooFewGpus, NotOffered, MemoryTooLarge, NoNodeToCut, DaemonSetShort, TooLittle, TooMuchTogether,
               TooFewNodesWith, TooFewShares, UnderPodRules, NoArrangement>
      limit;
  std::vector<Barred> barred;
  Labels node_selector;
  std::vector<std::pair<std::string, std::string>> not_recut;  // each node with the code of its reason
  bool has_claims = false;
  bool from_flow = false;
  bool could_share_cards = false;
  bool batch = false;
  bool operator==(const NoRoom&) const = default;
};

// The node that comes nearest to taking the next pod, and what stands in the way there.
struct NearestMiss {
  Wanted wanted;
  std::string node;
  std::int64_t gpus_free = 0;
  Obstacle obstacle;
  Resources requests;                   // of the pod
  std::int64_t pod_limit = 0;           // of the node
  Selector unmet;                       // of the pod's node selector
  std::optional<TooFewGpus> elsewhere;  // where open nodes offer such GPUs too
  bool operator==(const NearestMiss&) const = default;
};

// The open nodes are short of GPUs. `cordoned` would have room, and is not to be uncordoned.
struct GpusTaken {
  TooFewGpus shortage;
  std::string cordoned;
  std::int64_t free_there = 0;
  bool is_owned = false;  // or else it has a fault
  bool operator==(const GpusTaken&) const = default;
};

// The node would have had room without it.
struct FaultInTheWay {
  Wanted wanted;
  NodeFault fault;
  std::optional<TooFewGpus> elsewhere;
  bool operator==(const FaultInTheWay&) const = default;
};

struct CutAnotherWay {
  Wanted wanted;
  std::vector<std::string> offered;
  bool operator==(const CutAnotherWay&) const = default;
};

struct OtherMigStrategy {
  Wanted wanted;
  std::string node;
  std::string strategy;
  bool operator==(const OtherMigStrategy&) const = default;
};

// There is room by all that we model, and the pod still waits.
struct WaitsDespiteRoom {
  enum class For { volume, other_scheduler, unknown };
  For waits_for = For::unknown;
  std::string scheduler;
  bool operator==(const WaitsDespiteRoom&) const = default;
};

}  // namespace gpupool::cause
