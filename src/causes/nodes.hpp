// What is wrong with a node, and why its cards may not be cut.
#pragma once

#include "model/pod.hpp"

namespace gpupool::cause {

struct NodeFault {
  enum class Kind {
    // The node offers no GPU at all.
    mig_layout_invalid,
    mps_under_mixed_strategy,
    mig_without_slices,
    plugin_paused,
    driver_not_running,
    plugin_missing,
    plugin_not_running,
    plugin_has_no_device,
    // It may still offer some.
    mig_config_failed,
    mig_config_pending,
    not_ready,
    devices_unhealthy,
    cards_missing,
    overcommitted,
    device_pool_incomplete,
    claimed_device_gone,
    driver_upgrade_failed,
    driver_upgrading,
    two_allocators,
  };
  Kind kind = Kind::not_ready;
  std::string name;   // of the config, the label, the pod, the resource, the claim or the taint
  std::string value;  // the config's or the upgrade's state, the label's value, or the plugin that the taint keeps off
  std::int64_t expected = 0;
  std::int64_t found = 0;
  std::string node;
  bool shows_gpus = true;  // or else it is only the likeliest node to have one
  bool operator==(const NodeFault&) const = default;
};

// The pod was bound, and then refused by its node.
struct RefusedByKubelet {
  std::string node;
  std::string reason;
  std::int64_t shares = 0;  // where it asks for several
  std::string_view share_kind;
  bool operator==(const RefusedByKubelet&) const = default;
};

struct NotRecut {
  enum class Reason {
    videoflow_owns_it,
    flow_owns_it,
    shared,
    no_labels,
    no_mig,
    other_memory,
    unknown_model,
    strategy,
    dra,
    no_card_count,
    busy,
    cordoned,
    not_ready,
    closed,
    changing,
    cut_already,
    short_of_cards,
  };
  Reason reason = Reason::busy;
  std::string name;       // of the flow, the resource, the product, the strategy, the taint or the holders
  std::string_view kind;  // of the shares
  std::int64_t expected = 0;
  std::int64_t found = 0;
  bool operator==(const NotRecut&) const = default;
};

}  // namespace gpupool::cause
