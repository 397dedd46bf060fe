#include <fmt/core.h>

#include "base/text.hpp"
#include "causes/words/words.hpp"

namespace gpupool::cause {
namespace {

constexpr const char* use_a_whole_snapshot = "Plan against the live cluster, or a file from 'gpupool snapshot'.";

}  // namespace

Words words(const MissingObject& cause) {
  return {fmt::format("needs the {} {}, which does not exist.", cause.kind, cause.name),
          cause.kind == "DeviceClass" ? "Install the DRA driver that provides it."
                                      : fmt::format("Create the {}, or add it to the input.", cause.kind)};
}

Words words(const ObjectNotSeen& cause) {
  return {fmt::format("needs the {} {}, which is not in the snapshot.", cause.kind, cause.name),
          cause.refusal ? fmt::format("Allow 'list' on {}: {}", cause.kind, *cause.refusal) : use_a_whole_snapshot};
}

Words words(const KindNotRead& cause) {
  switch (cause.kind) {
    case KindNotRead::Kind::limit_ranges:
      return {"A LimitRange could change or refuse these pods, and they could not be listed: " + cause.refusal,
              "Allow 'list' on limitranges; the read role does."};
    case KindNotRead::Kind::quotas:
      return {"ResourceQuotas could not be read, and one may refuse these pods: " + cause.refusal,
              "Allow this account to list resourcequotas."};
    case KindNotRead::Kind::disruption_budgets:
      break;
  }
  return {"PodDisruptionBudgets could not be read, and one may hold up a drain: " + cause.refusal,
          "Allow 'list' on poddisruptionbudgets; the read role does."};
}

Words words(const RuntimeClassNotChecked& cause) {
  return {fmt::format("uses the RuntimeClass {}, which is not in the snapshot; no overhead is assumed.", cause.name)};
}

Words words(const RuntimeClassConflict& cause) {
  return {fmt::format("selects {}={}, but its RuntimeClass {} selects {}, so its pods are refused.", cause.key,
                      cause.pods_value, cause.name, cause.its_value),
          "Drop that selector, or use another RuntimeClass."};
}

Words words(const RuntimeClassNeeded& /*cause*/) {
  return {
      "would get no GPU: shared mode sets no limit, and in this cluster the NVIDIA runtime is a RuntimeClass that a "
      "pod must ask for.",
      "Add --gpu-runtime-class nvidia."};
}

Words words(const OutsideLimitRange& cause) {
  const std::string asked = format_amount(cause.resource, cause.asked);
  const std::string allowed = format_amount(cause.resource, cause.allowed);
  std::string breach = fmt::format("asks for {} of {}, above the maximum of {}", asked, cause.resource, allowed);
  if (cause.bound == OutsideLimitRange::Bound::minimum)
    breach = fmt::format("requests {} of {}, below the minimum of {}", asked, cause.resource, allowed);
  if (cause.bound == OutsideLimitRange::Bound::needs_limit)
    breach = fmt::format("has no limit on {}, which has a maximum of {}", cause.resource, allowed);
  if (cause.bound == OutsideLimitRange::Bound::ratio) {
    const auto times = [](std::int64_t thousandths) { return static_cast<double>(thousandths) / 1000; };
    breach = cause.asked == 0 ? fmt::format("lacks a request or a limit of {}, whose ratio may be {} at most",
                                            cause.resource, times(cause.allowed))
                              : fmt::format("has a limit on {} of {} times its request, above the maximum of {}",
                                            cause.resource, times(cause.asked), times(cause.allowed));
  }
  return {fmt::format("is refused by the LimitRange {}: its {} {}.", cause.range,
                      cause.container       ? "container " + *cause.container
                      : cause.claim.empty() ? "pod"
                                            : "claim " + cause.claim,
                      breach),
          "Change the pod's resources or the LimitRange."};
}

Words words(const VolumeBeingDeleted& cause) {
  return {fmt::format("uses the claim {}, which is being deleted.", cause.claim),
          "Stop the pods that still use it, and create it again once it has gone."};
}

Words words(const VolumeNotBound& cause) {
  if (cause.claim.empty()) return {"makes a volume for each pod; where a new one can be is not checked."};
  return {fmt::format("uses the claim {}, whose volume is still to be provisioned; where it can be is not checked.",
                      cause.claim)};
}

Words words(const VolumeForOnePod& cause) {
  if (cause.replicas > 1) {
    return {fmt::format("has {} pods, and its claim {} is ReadWriteOncePod.", cause.replicas, cause.claim),
            "Run one replica, or give each pod a volume of its own."};
  }
  if (!cause.running.empty()) {
    return {
        fmt::format("needs the ReadWriteOncePod claim {}, which {} is using.", cause.claim, abridged(cause.running)),
        "Stop that pod, or give each pod a volume of its own."};
  }
  return {fmt::format("needs the ReadWriteOncePod claim {}, and so does {}.", cause.claim, cause.planned),
          "Give each pod a volume of its own."};
}

Words words(const ImpossibleRequest& cause) {
  return {fmt::format("makes an impossible GPU request: {} units in one pod, where the units are {}. Shares may be one "
                      "card, and a model cannot span MIG slices.",
                      cause.units, join({cause.kinds.begin(), cause.kinds.end()}, " or ")),
          "Run it on nodes with whole cards, or ask for one unit."};
}

Words words(const DraUnsupported& cause) {
  const auto needs_gate = [&](const std::string& but) -> Words {
    return {fmt::format("This needs the feature gate {}, and {}.", cause.feature, but),
            fmt::format("Turn the gate on, or use Kubernetes 1.{}; offline, give --kube-version.", cause.on_from)};
  };
  using enum DraUnsupported::Lack;
  switch (cause.lack) {
    case api:
      return {fmt::format("Kubernetes {} does not serve {}.", cause.version, cause.feature),
              "Use Kubernetes 1.34 or later, or another --gpu-mode."};
    case driver:
      return {"No driver publishes GPU ResourceSlices (driver gpu.nvidia.com).",
              "Install NVIDIA's DRA driver with its GPU half on, or use another --gpu-mode."};
    case gate_dropped:
      return needs_gate("a dry run shows that the API server drops its fields");
    case gate_off:
      return needs_gate("it is off by default in Kubernetes " + cause.version);
    case gate_unknown:
      return needs_gate("the Kubernetes version is not known");
    case driver_feature:
      return {fmt::format("No ResourceSlice shows the driver's {} feature.", cause.driver_gate),
              fmt::format("Turn on the gate {} in NVIDIA's DRA driver.", cause.driver_gate)};
    case mps_conflict:
      return {"The driver runs with dynamic MIG or consumable shares, and MPS cannot be combined with either.",
              "Choose another --dra-sharing."};
    case mps_gate:
      break;
  }
  return {"MPS needs the driver's gate MPSSupport, and nothing shows that it is on.",
          "Turn it on in NVIDIA's DRA driver; offline, say so with --dra-driver-gate MPSSupport."};
}

Words words(const NotModelled& cause) {
  const std::string& name = cause.name;
  using enum NotModelled::What;
  switch (cause.what) {
    case scheduler:
      return {fmt::format("uses the scheduler {} (schedulerName), whose own rules are not modelled for it.", name)};
    case scheduler_evicts:
      return {fmt::format("would fit without the pods that run now, and whom {} evicts is not known.", name)};
    case gang_field:
      return {fmt::format("is also bound by {}, which is not modelled.", name)};
    case too_many_groups:
      return {
          fmt::format("needs one {} for each group of pods, and the input has too many groups to plan that.", name)};
    case scheduling_gate:
      return {fmt::format("waits for the scheduling gate {} (schedulingGates) to be lifted.", name)};
    case card_part:
      return {fmt::format("asks for part of a card, which {} hands out, and does not name its scheduler.", name),
              "Set schedulerName, unless a webhook does."};
    case card_rule:
      return {fmt::format("is subject to {}, which a sharing layer enforces and which is not modelled.", name)};
    case unknown_cards:
      return {fmt::format("may have room on {}, where it is not known what is left of each card.", name),
              "'gpupool usage' says what is not known there."};
    case share_size:
      return {fmt::format("asks for {}, which no layer that is modelled hands out in this cluster.", name)};
    case extra_gpus:
      return {fmt::format("gets more {} than it asks for, on its way in; only what it asks for is counted.", name)};
    case claim_shared_by_replicas:
      return {fmt::format("shares the claim {}, which has no devices or volume yet, among the pods of all its nodes.",
                          name),
              "Give each pod a claim of its own."};
    case claim_shared_by_workloads:
      return {fmt::format("shares the claim {} with {}, and they have pod affinity or other shared claims too.", name,
                          cause.other),
              "Start one pod first, so that the claim has its place."};
    case other_devices:
      return {fmt::format("claims devices of the class {}, and nothing shows which are free.", name),
              use_a_whole_snapshot};
    case selector_language:
      return {"has a device selector that uses more of CEL than is modelled."};
    case counters_across_nodes:
      return {fmt::format("may get a device of the pool {} that shares counters with those of other nodes.", name)};
    case shared_stock:
      return {fmt::format("competes for what several nodes share ({}) in a way that is not counted exactly.", name),
              "Plan those workloads one at a time."};
    case shareable_partition:
      return {"may get a device that is both shareable and partitionable."};
    case too_many_device_sets:
      return {"can be served by more sets of devices than were tried."};
    case extended_resource:
      return {fmt::format("asks for {}, which a DeviceClass can serve through DRA too.", name),
              "Plan with --gpu-mode dra."};
    case extended_resource_gate:
      return {fmt::format("asks for {}, which DRA serves only under the feature gate DRAExtendedResource. Nothing "
                          "shows whether that is on.",
                          name),
              "Use a ResourceClaimTemplate, or Kubernetes 1.36 or later."};
    case incomplete_pool:
      return {fmt::format("may get devices of the incomplete pool {}, which Kubernetes hands out only up to 1.34, and "
                          "the version is not known.",
                          name),
              "Give --kube-version."};
    case namespace_labels:
      return {"selects namespaces by label, and the snapshot holds no Namespace.", use_a_whole_snapshot};
    case mig_label:
      return {"selects nodes by a MIG label, which a recut changes.", "Drop that selector."};
    case volume_rival:
      return {fmt::format("needs the ReadWriteOncePod claim {}, which the waiting pod {} may take first.", name,
                          cause.other),
              "Delete that pod, or give each pod a volume of its own."};
    case card_name:
      return {fmt::format("asks for the card {}, and no node is known to have it.", name),
              "Whether its pods go to other cards depends on its operator's settings."};
    case too_many_stages:
      return {"The workflows' stages can meet in more ways than are planned.", "Plan fewer workflows at a time."};
    case stages_differ:
      break;
  }
  return {"Each stage of a workflow fits, but on other slices or nodes than the next.",
          "Plan it without --pin, on the slices that there are."};
}

Words words(const NotCounted& cause) {
  return {fmt::format("{}: {}.", to_string(cause.object), cause.what), cause.remedy, Words::Lead::none};
}

}  // namespace gpupool::cause
