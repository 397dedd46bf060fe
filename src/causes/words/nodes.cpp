#include <fmt/core.h>

#include "base/text.hpp"
#include "causes/words/words.hpp"

namespace gpupool::cause {
namespace {

Words missing_plugin_words(const NodeFault& fault) {
  const std::string lead = fault.shows_gpus ? "has GPUs and offers none: " : "offers no GPU, and may have some: ";
  if (!fault.value.empty()) {
    return {fmt::format("{}its taint {} keeps off the device plugin {}", lead, fault.name, fault.value),
            "Give the device plugin's DaemonSet a toleration for that taint."};
  }
  return {
      lead + "no device plugin pod was seen on it, and no DRA driver publishes devices for it",
      "Install the GPU Operator or the vendor's device plugin, and check that its DaemonSet " +
          (fault.name.empty() ? "selects the node." : "selects the node and tolerates the taint " + fault.name + ".")};
}

Words fault_words(const NodeFault& fault) {
  constexpr const char* read_the_log = "Read that pod's log. A missing driver or container toolkit is the usual cause.";
  const std::string& name = fault.name;
  using enum NodeFault::Kind;
  switch (fault.kind) {
    case mig_layout_invalid:
      return {"offers no GPU: the single MIG strategy needs one profile on every card, and its layout is not uniform",
              "Give it a uniform nvidia.com/mig.config, or set the cluster's mig.strategy to mixed."};
    case mps_under_mixed_strategy:
      return {"offers no GPU: the device plugin refuses to start with MPS under the mixed MIG strategy",
              "Use time-slicing on this node, or another mig.strategy."};
    case mig_without_slices:
      return {"offers no GPU: MIG is on and no slice has been made",
              "Label it with a nvidia.com/mig.config that names profiles, or with all-disabled."};
    case plugin_paused:
      return {fmt::format("offers no GPU: the label {}={} keeps its device plugin off", name, fault.value),
              "Unless a MIG change or a driver upgrade is under way, set the label to true."};
    case driver_not_running:
      return {fmt::format("offers no GPU: its driver pod {} is not running", name),
              "Read that pod's events and log; the device plugin waits for it."};
    case plugin_missing:
      return missing_plugin_words(fault);
    case plugin_not_running:
      return {fmt::format("offers no GPU: its device plugin pod {} is not running", name), read_the_log};
    case plugin_has_no_device:
      return {fmt::format("offers no GPU: its device plugin pod {} reports no healthy device", name),
              fault.shows_gpus ? read_the_log
                               : "If the node has a card, read that pod's log. The usual cause is a missing driver or "
                                 "container toolkit, or a pod that does not run under the nvidia runtime."};
    case mig_config_failed:
      return {fmt::format("failed to apply the MIG config '{}'", name),
              "The log of its nvidia-mig-manager pod has the cause. The manager tries again only when the label "
              "nvidia.com/mig.config changes or its pod restarts."};
    case mig_config_pending:
      return {fmt::format("is changing to the MIG config '{}' (state {})", name, fault.value),
              "That takes a few minutes. If the state stays, read the log of its nvidia-mig-manager pod."};
    case not_ready:
      return {"is not ready, so its GPUs take no pod",
              "Check its kubelet; kubectl describe node shows its conditions."};
    case devices_unhealthy:
      return {fmt::format("has {} {} and its device plugin reports {} of them unhealthy", fault.expected, name,
                          fault.expected - fault.found),
              "Look for Xid errors in the node's kernel log and the device plugin's log."};
    case cards_missing:
      return {fmt::format("is labelled with {} and advertises {}", counted(fault.expected, "card"), fault.found),
              "A card has fallen off the bus, or has MIG on and no slices; nvidia-smi on the node tells which."};
    case overcommitted:
      return {fmt::format("has pods that hold {} {}, and {} allocatable", fault.expected, name, fault.found),
              "A pod may be on a device that has failed or is gone; that resource takes no new pod until some stop."};
    case device_pool_incomplete:
      return {"has not published all of its ResourceSlices, so its devices do not count as free",
              "If that lasts, read the log of its DRA kubelet plugin."};
    case claimed_device_gone:
      return {fmt::format("no longer publishes a device that the claim {} holds", name),
              "The device may have failed; its pods keep it until they stop."};
    case driver_upgrade_failed:
      return {"failed its GPU driver upgrade",
              "Read the logs of its driver and validator pods. To try again, label it "
              "nvidia.com/gpu-driver-upgrade-state=upgrade-required."};
    case driver_upgrading:
      return {fmt::format("is in a GPU driver upgrade, at the step {}", fault.value),
              "If the step stays, read the GPU Operator's log."};
    case two_allocators:
      break;
  }
  return {"offers GPUs through both a device plugin and a DRA driver, which can give one card to two pods",
          "Run only one of the two on a node."};
}

}  // namespace

Words words(const NodeFault& cause) {
  const Words said = fault_words(cause);
  return {cause.node + " " + said.message, said.remedy, Words::Lead::none};
}

Words words(const RefusedByKubelet& cause) {
  const std::string refused = fmt::format("was bound to {} and then refused there ({})", cause.node, cause.reason);
  if (cause.shares == 0)
    return {refused,
            "Delete it, so that it is made again. If that fails too, read the log of the node's device plugin."};
  return {fmt::format("{}: it asks for {} {} shares, and the device plugin gives a container one", refused,
                      cause.shares, cause.share_kind),
          "Ask for one share, or for whole cards on another node."};
}

// The remedy goes on from the message, after a semicolon.
Words words(const NotRecut& cause) {
  const std::string& name = cause.name;
  using enum NotRecut::Reason;
  switch (cause.reason) {
    case videoflow_owns_it:
      return {fmt::format("the Videoflow flow {} owns it", name)};
    case flow_owns_it:
      return {fmt::format("the flow {} owns it", name)};
    case shared:
      return {fmt::format("its {} units are shares ({})", name, cause.kind), "turn sharing off to recut it"};
    case no_labels:
      return {"it has no GPU Feature Discovery (GFD) labels to say what its cards are", "install GFD"};
    case no_mig:
      return {name + " has no MIG", "its cards serve whole-device pods only"};
    case other_memory:
      return {fmt::format("profile names follow a card's memory; the MIG catalog has {}, but {}, so its cards serve "
                          "whole-device pods only",
                          name,
                          cause.found > 0 ? fmt::format("none has its {} MiB", cause.found)
                                          : "its GFD label gpu.memory is missing"),
              "see --mig-catalog"};
    case unknown_model:
      return {name + " is not in the MIG catalog, so its cards serve whole-device pods only", "see --mig-catalog"};
    case strategy:
      return {"its MIG strategy is " + (name.empty() ? "none" : name),
              "set mig.strategy to mixed in the GPU Operator, which affects every node"};
    case dra:
      return {"a DRA driver publishes its cards"};
    case no_card_count:
      return {"its GFD label gpu.count is no count of cards"};
    case busy:
      return {"its GPUs are held by " + name, "its free cards still serve whole-device pods"};
    case cordoned:
      return {"it is cordoned"};
    case not_ready:
      return {"it is not ready"};
    case closed:
      return {"it is closed to new pods by the taint " + name};
    case changing:
      return {"the MIG manager is at work on it"};
    case cut_already:
      return {"it carries a MIG layout that this flow did not make", "its free slices are used as they are"};
    case short_of_cards:
      break;
  }
  return {fmt::format("it offers {} of its {} whole", cause.found, counted(cause.expected, "card"))};
}

}  // namespace gpupool::cause
