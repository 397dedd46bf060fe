// What can happen to a cluster, as values. A node is named by its index in the `ClusterState`.
#pragma once

#include <memory>
#include <variant>

#include "cluster/card_account.hpp"
#include "cluster/devices.hpp"
#include "mig/layout.hpp"

namespace gpupool {
namespace change {

struct StopPod {
  const Pod* pod = nullptr;
  bool has_successor = false;  // which may name the same ResourceClaims, so they stay allocated
  bool is_preempted = false;   // the scheduler does not count on its DRA devices
};

// So many alike pods arrive.
struct Place {
  std::size_t node = 0;
  std::shared_ptr<const Pod> pod;
  std::int64_t count = 1;
  std::optional<NodeDevices> devices;  // the node's, once their claims are served
  std::optional<NodeDevices> other_devices;
  const CardLayer* layer = nullptr;  // that gives each of them
  CardAsk cards;
};

// The node, which no pod holds a GPU of, is cut this way and advertises it.
struct Recut {
  std::size_t node = 0;
  std::vector<CardLayout> cards;
};

struct EditNode {
  enum class Edit { uncordon, repair, begin_recut };
  std::size_t node = 0;
  Edit edit = Edit::uncordon;
};

// With its pods.
struct RemoveNode {
  std::size_t node = 0;
};

// Adds the node, or replaces the one of its name and keeps its pods.
struct SetNode {
  Node node;
  std::optional<std::size_t> like;  // for a new node, the one that it is a copy of: it gets such devices, all free
};

// A negative amount gives a ClusterQueue's quota back.
struct ReserveQuota {
  std::string queue;
  std::string flavor;
  std::string resource;
  std::int64_t amount = 0;
};

struct SetNominalQuota {
  std::string queue;
  std::string flavor;
  std::string resource;
  std::int64_t amount = 0;
};

struct SetHardLimit {
  const ResourceQuota* quota = nullptr;
  std::string resource;
  std::int64_t amount = 0;
};

}  // namespace change

using Change = std::variant<change::StopPod, change::Place, change::Recut, change::EditNode, change::RemoveNode,
                            change::SetNode, change::ReserveQuota, change::SetNominalQuota, change::SetHardLimit>;

// What cards that are cut this way advertise under the mixed strategy.
[[nodiscard]] Resources units_of(const std::vector<CardLayout>& cards);

// Makes these the node's only GPU resources, with the MIG manager at rest.
void advertise(Node& node, const Resources& units);

}  // namespace gpupool
