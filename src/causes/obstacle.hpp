// What one rule holds against one pod on one node.
#pragma once

#include <variant>
#include <vector>

#include "model/card_share.hpp"
#include "model/pod.hpp"

namespace gpupool {
namespace obstacle {

struct OtherNode {
  std::string wanted;
  bool operator==(const OtherNode&) const = default;
};

struct NodeSelector {
  bool operator==(const NodeSelector&) const = default;
};

struct NodeAffinity {
  bool node_is_owned = false;  // by a flow, which is what our own affinity keeps other flows from
  bool operator==(const NodeAffinity&) const = default;
};

struct AwayFromVolume {
  bool operator==(const AwayFromVolume&) const = default;
};

struct Cordoned {
  bool operator==(const Cordoned&) const = default;
};

struct Tainted {
  // Who set the worst of them. Only an administrator's taint is there to be tolerated.
  enum class By { administrator, autoscaler, control_plane };
  By by = By::administrator;
  std::vector<Taint> taints;
  bool operator==(const Tainted&) const = default;
};

// Of a device plugin or a DRA driver.
struct LacksGpus {
  bool operator==(const LacksGpus&) const = default;
};

// A sharing layer has no room for it on the node's cards.
struct CardsFull {
  enum class Limit {
    other_layer,  // the node's cards are not that layer's
    unknown,      // there may be room, and the records do not show it
    count,
    together,  // each container would fit alone
    // Of the card that comes nearest.
    choice,
    health,
    memory,
    cores,
    slots,
    company,
    position,
  };
  std::string_view layer;
  CardShare share;
  std::int64_t open = 0;  // cards that have room for the share
  std::int64_t cards = 0;
  Limit limit = Limit::other_layer;
  std::int64_t left = 0;      // of its memory or its cores
  bool has_size = true;       // or else memory is in percent
  bool is_too_large = false;  // even for the empty node
  bool operator==(const CardsFull&) const = default;
};

struct LacksResources {
  Resources lacking;
  bool operator==(const LacksResources&) const = default;
};

// A waiting pod of at least the same priority is nominated for the node.
struct KeptForNominee {
  std::string pod;
  bool operator==(const KeptForNominee&) const = default;
};

// Of what a pod needs on its node beside GPUs and advertised resources.
struct Lacks {
  enum class What { devices, free_volume, volume_topology, storage_capacity, attachments, disk, reach };
  What what = What::devices;
  std::string name;  // of the DeviceClass, the claim, the StorageClass, the CSI driver or the disk
  bool operator==(const Lacks&) const = default;
};

struct PortInUse {
  bool operator==(const PortInUse&) const = default;
};

// Pod affinity, anti-affinity or topology spread.
struct PodRules {
  bool operator==(const PodRules&) const = default;
};

}  // namespace obstacle

using Obstacle = std::variant<obstacle::OtherNode, obstacle::NodeSelector, obstacle::NodeAffinity,
                              obstacle::AwayFromVolume, obstacle::Cordoned, obstacle::Tainted, obstacle::LacksGpus,
                              obstacle::CardsFull, obstacle::LacksResources, obstacle::KeptForNominee, obstacle::Lacks,
                              obstacle::PortInUse, obstacle::PodRules>;

}  // namespace gpupool
