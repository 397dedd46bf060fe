// Each cause's code, severity, effect on the verdict and layer.
#include <array>
#include <numeric>

#include "causes/cause.hpp"

namespace gpupool::cause {
namespace {

Traits note(std::string code) { return {std::move(code), Severity::note}; }
Traits warning(std::string code, Layer layer = Layer::scheduler) {
  return {std::move(code), Severity::warning, Effect::none, layer};
}
Traits error(std::string code, Effect effect, Layer layer = Layer::scheduler) {
  return {std::move(code), Severity::error, effect, layer};
}
Traits refusal(std::string code, Layer layer = Layer::scheduler) {
  return error(std::move(code), Effect::refused, layer);
}
Traits no_room(std::string code, Layer layer = Layer::scheduler) {
  return error(std::move(code), Effect::no_room, layer);
}
Traits hold(std::string code) { return error(std::move(code), Effect::held, Layer::kueue); }
Traits doubt(Effect effect = Effect::doubt) { return error("not-modelled", effect); }

template <class Kind, class... Codes>
std::string code_at(Kind kind, Codes... codes) {
  return std::array{codes...}.at(static_cast<std::size_t>(kind));
}

// Admission.

Traits row(const MissingObject& cause) {
  const bool of_claim = cause.kind.starts_with("ResourceClaim") || cause.kind == "DeviceClass";
  const bool at_the_door = cause.kind == "RuntimeClass" || cause.kind == "PriorityClass" || cause.kind == "Namespace" ||
                           cause.kind == "ServiceAccount";
  return refusal("missing-object", of_claim ? Layer::claim : at_the_door ? Layer::admission : Layer::scheduler);
}
Traits row(const ObjectNotSeen&) { return doubt(); }
Traits row(const KindNotRead& cause) {
  switch (cause.kind) {
    case KindNotRead::Kind::limit_ranges:
      return doubt();
    case KindNotRead::Kind::quotas:
      return {"quota-unknown", Severity::warning, Effect::doubt, Layer::quota};
    case KindNotRead::Kind::disruption_budgets:
      break;
  }
  return note("disruption-budgets-unknown");
}
Traits row(const RuntimeClassNotChecked&) { return note("runtime-class-not-checked"); }
Traits row(const RuntimeClassConflict&) { return refusal("runtime-class-conflict", Layer::admission); }
Traits row(const RuntimeClassNeeded&) { return error("runtime-class-needed", Effect::impossible); }
Traits row(const OutsideLimitRange&) { return refusal("limit-range", Layer::admission); }
Traits row(const VolumeBeingDeleted&) { return refusal("volume-being-deleted"); }
Traits row(const VolumeNotBound&) { return note("volume-not-bound"); }
Traits row(const VolumeForOnePod&) { return refusal("volume-for-one-pod"); }
Traits row(const VolumeNeverBinds&) { return refusal("volume-not-bound"); }
Traits row(const VolumeInDoubt&) { return doubt(Effect::placement_doubt); }
Traits row(const ClaimNeverAllocated& cause) {
  return cause.is_certain ? refusal("claim-never-allocated", Layer::claim) : doubt(Effect::placement_doubt);
}
Traits row(const ImpossibleRequest&) { return error("impossible-request", Effect::impossible); }
Traits row(const DraUnsupported&) { return error("dra-unsupported", Effect::impossible, Layer::claim); }
Traits row(const NotModelled& cause) {
  using enum NotModelled::What;
  const bool only_rules_out = cause.what == card_name || cause.what == card_rule || cause.what == shared_stock ||
                              cause.what == extended_resource_gate || cause.what == scheduler ||
                              cause.what == gang_field || cause.what == too_many_groups;
  return doubt(only_rules_out ? Effect::placement_doubt : Effect::doubt);
}
Traits row(const NotCounted& cause) {
  if (cause.affects == Unmodelled::Affects::nothing) return note(cause.code);
  return doubt(cause.affects == Unmodelled::Affects::placement ? Effect::placement_doubt : Effect::doubt);
}

// Entry.

Traits row(const InvalidPod&) { return refusal("invalid-pod", Layer::admission); }
Traits row(const UnknownField&) { return doubt(); }
Traits row(const PodSecurity& cause) {
  return error("pod-security", cause.certain ? Effect::refused : Effect::placement_doubt, Layer::admission);
}
Traits row(const NamespacePolicy& cause) {
  return cause.kind == NamespacePolicy::Kind::selector_added ? note("namespace-node-selector")
                                                             : refusal("namespace-policy", Layer::admission);
}
Traits row(const RefusedByDryRun& cause) {
  return error("refused-by-admission", cause.certain ? Effect::refused : Effect::placement_doubt, Layer::admission);
}
Traits row(const ImmutableField&) { return refusal("immutable-field", Layer::admission); }
Traits row(const PodsStay&) { return note("pods-stay"); }
Traits row(const ReplicasLeftOut& cause) {
  return cause.is_reset ? warning("replicas-left-out") : note("replicas-left-out");
}
Traits row(const RolloutDeadlock& cause) {
  const Layer layer = cause.lack == RolloutDeadlock::Lack::quota ? Layer::quota : Layer::scheduler;
  if (cause.when == RolloutDeadlock::When::unless_helped) return no_room("rollout-deadlock");
  return cause.when == RolloutDeadlock::When::always ? refusal("rollout-deadlock", layer)
                                                     : warning("rollout-deadlock", layer);
}

// Priority.

Traits row(const PriorityNotItsClasses&) { return refusal("priority-conflict", Layer::admission); }
Traits row(const Preempts&) { return no_room("preempts"); }
Traits row(const EvictedForVolume&) { return no_room("preempts"); }
Traits row(const MayPreempt&) { return error("may-preempt", Effect::doubt); }
Traits row(const LabelVaries&) { return doubt(); }

// Queues.

Traits row(const Suspended&) { return error("suspended", Effect::held, Layer::controller); }
Traits row(const SchedulingGate&) { return error("scheduling-gate", Effect::held); }
Traits row(const QuotaExceeded&) { return refusal("quota-exceeded", Layer::quota); }
Traits row(const QuotaNeedsRequest&) { return refusal("quota-needs-request", Layer::quota); }
Traits row(const KueueHold& cause) {
  using enum KueueHold::Kind;
  switch (cause.kind) {
    case queues_not_read:
      return {"kueue-unknown", Severity::warning, Effect::doubt, Layer::kueue};
    case local_queue_missing:
    case cluster_queue_missing:
      return hold("kueue-queue-missing");
    case local_queue_stopped:
    case cluster_queue_stopped:
      return hold("kueue-queue-stopped");
    case inactive:
    case flavor_missing:
      return hold("kueue-queue-inactive");
    case namespace_not_admitted:
      return hold("kueue-namespace-not-admitted");
    case resource_not_listed:
      return hold("kueue-resource-not-listed");
    case no_flavor:
    case no_flavor_with_level:
      return hold("kueue-no-flavor");
    case behind_others:
      return hold("kueue-behind-others");
    case has_admission_checks:
      return warning("kueue-admission-checks", Layer::kueue);
    case runs_elsewhere:
      return {"kueue-multikueue", Severity::warning, Effect::placement_doubt, Layer::kueue};
    case gets_new_nodes:
      return warning("kueue-provisioning", Layer::kueue);
    case starts_smaller:
      return warning("kueue-starts-smaller", Layer::kueue);
    case awaits_admission_checks:
      return hold("kueue-admission-checks");
    case deactivated:
      return hold("kueue-deactivated");
    case not_admitted_yet:
      break;
  }
  return hold("kueue-not-admitted");
}
Traits row(const KueueQuotaExceeded&) { return hold("kueue-quota-exceeded"); }
Traits row(const KueueFlavorFull&) { return hold("kueue-flavor-full"); }
Traits row(const ScaleUp& cause) {
  return cause.helps ? warning("scale-up-possible", Layer::autoscaler)
                     : Traits{"scale-up-impossible", Severity::note, Effect::none, Layer::autoscaler};
}
Traits row(const ScaleUpUnknown&) { return {"scale-up-unknown", Severity::warning, Effect::doubt, Layer::autoscaler}; }
Traits row(const AutoscalerSaid& cause) {
  return warning(cause.kind == Event::Kind::scale_up_begun    ? "scale-up-under-way"
                 : cause.kind == Event::Kind::scale_up_failed ? "scale-up-failed"
                                                              : "scale-up-declined",
                 Layer::autoscaler);
}

// Gangs.
Traits row(const GangSize& cause) {
  if (cause.kind == GangSize::Kind::incomplete) return refusal("gang-incomplete");
  return cause.kind == GangSize::Kind::lacks_room ? note("gang") : error("gang-starts-smaller", Effect::held);
}
Traits row(const QueueClosed& cause) {
  return error(cause.kind == QueueClosed::Kind::missing ? "queue-missing" : "queue-closed", Effect::held);
}
Traits row(const QueueLimit&) { return error("queue-limit", Effect::held); }
Traits row(const QueueEvicts&) { return no_room("preempts"); }
Traits row(const NoDomain&) { return no_room("no-topology-domain"); }
Traits row(const OtherScheduler&) { return note("other-scheduler"); }
Traits row(const ModelMaySplit& cause) {
  return warning(code_at(cause.over, "mixed-gpu-models", "across-nvlink-cliques"));
}

// Stuck.

Traits row(const CreateFailed&) { return warning("create-failed", Layer::controller); }
Traits row(const ContainerStuck& cause) {
  return warning(code_at(cause.trouble.kind, "image-pull", "cannot-start", "crashing", "out-of-memory", "not-ready"),
                 Layer::kubelet);
}
Traits row(const SetupFailed&) { return warning("setup-failed", Layer::kubelet); }
Traits row(const OnlyOneNamespace&) { return warning("only-one-namespace", Layer::scheduler); }
Traits row(const Stalled& cause) {
  return warning(code_at(cause.kind, "node-not-ready", "scheduler-silent", "unschedulable"),
                 cause.kind == Stalled::Kind::node_down ? Layer::kubelet : Layer::scheduler);
}

// Nodes.

Traits row(const NodeFault& cause) {
  using enum NodeFault::Kind;
  switch (cause.kind) {
    case mig_layout_invalid:
      return warning("mig-layout-invalid", Layer::mig_state);
    case mig_without_slices:
      return warning("mig-without-slices", Layer::mig_state);
    case mig_config_failed:
      return warning("mig-config-failed", Layer::mig_state);
    case mig_config_pending:
      return warning("mig-config-pending", Layer::mig_state);
    case mps_under_mixed_strategy:
      return warning("mps-under-mixed-strategy", Layer::device_plugin);
    case plugin_paused:
      return warning("device-plugin-paused", Layer::device_plugin);
    case driver_not_running:
      return warning("driver-not-running", Layer::device_plugin);
    case plugin_missing:
      return warning("device-plugin-missing", Layer::device_plugin);
    case plugin_not_running:
    case plugin_has_no_device:
      return warning("device-plugin-failing", Layer::device_plugin);
    case devices_unhealthy:
      return warning("devices-unhealthy", Layer::device_plugin);
    case cards_missing:
      return warning("cards-missing", Layer::device_plugin);
    case overcommitted:
      return warning("overcommitted", Layer::device_plugin);
    case driver_upgrade_failed:
      return warning("driver-upgrade-failed", Layer::device_plugin);
    case driver_upgrading:
      return note("driver-upgrading");
    case two_allocators:
      return warning("two-allocators", Layer::device_plugin);
    case device_pool_incomplete:
      return warning("device-pool-incomplete", Layer::claim);
    case claimed_device_gone:
      return warning("claimed-device-gone", Layer::claim);
    case not_ready:
      break;
  }
  return warning("node-not-ready");
}
Traits row(const RefusedByKubelet&) { return warning("refused-by-kubelet", Layer::device_plugin); }
Traits row(const NotRecut& cause) {
  using enum NotRecut::Reason;
  switch (cause.reason) {
    case videoflow_owns_it:
    case flow_owns_it:
      return note("owned");
    case shared:
      return note(std::string(cause.kind));
    case no_labels:
    case no_card_count:
      return note("no-gfd-labels");
    case no_mig:
      return note("no-mig");
    case other_memory:
    case unknown_model:
      return note("unknown-model");
    case strategy:
      return note("mig-strategy");
    case dra:
      return note("dra");
    case busy:
      return note("busy");
    case cordoned:
      return note("cordoned");
    case not_ready:
      return note("not-ready");
    case closed:
      return note("closed");
    case changing:
      return note("mig-changing");
    case cut_already:
      return note("foreign-cut");
    case short_of_cards:
      break;
  }
  return note("unhealthy");
}

// Room. One shortage has two released codes. `plan` calls it largest-node when no node has enough free, and `why` only
// when none would have with its holders gone.

Layer layer_of(const Wanted& wanted) { return wanted.by_claim ? Layer::claim : Layer::scheduler; }

bool is_fragmented(const TooFewGpus& cause) {
  return std::accumulate(cause.free.begin(), cause.free.end(), std::int64_t{0}) / cause.pods >= cause.wanted.units;
}
std::string code_for_plan(const TooFewGpus& cause) {
  if (cause.wanted.units <= 1 || cause.wanted.by_claim) return "insufficient-gpus";
  if (cause.free.front() < cause.wanted.units) return "largest-node";
  return is_fragmented(cause) ? "fragmented" : "insufficient-gpus";
}
std::string code_for_why(const TooFewGpus& cause) {
  if (cause.largest < cause.wanted.units) return "largest-node";
  return is_fragmented(cause) ? "fragmented" : "insufficient-gpus";
}

std::string code_for_plan(const Resource& resource) {
  if (resource.kind == Resource::Kind::host_port) return "host-port";
  if (resource.kind == Resource::Kind::beside_nominees) return "kept-for-nominated-pod";
  if (resource.kind == Resource::Kind::storage) return "insufficient-volumes";
  if (resource.kind != Resource::Kind::requested) return "insufficient-gpus";
  const std::string& name = resource.name;
  return "insufficient-" + (name == "cpu" || name == "memory" || name == "pods" ? name : "resource");
}
std::string code_for_plan(const NotOffered& cause) {
  return code_at(cause.kind, "no-eligible-node", "no-dra-driver", "no-matching-device", "resource-not-offered",
                 "cards-too-small");
}
std::string code_for_plan(const MemoryTooLarge&) { return "memory-too-large"; }
std::string code_for_plan(const NoNodeToCut&) { return "no-node-to-cut"; }
std::string code_for_plan(const DaemonSetShort&) { return "insufficient-gpus"; }
std::string code_for_plan(const TooLittle& cause) { return code_for_plan(cause.resource); }
std::string code_for_plan(const TooMuchTogether& cause) {
  const bool of_gpus = cause.resource.kind == Resource::Kind::gpu || cause.resource.kind == Resource::Kind::device;
  return of_gpus && cause.count == TooMuchTogether::Count::blocks ? "fragmented" : code_for_plan(cause.resource);
}
std::string code_for_plan(const obstacle::Lacks& lack) {
  return code_at(lack.what, "insufficient-devices", "insufficient-volumes", "volume-topology", "storage-capacity",
                 "attach-limit", "disk-in-use", "volume-affinity");
}
std::string code_for_plan(const TooFewNodesWith& cause) { return code_for_plan(cause.lack); }
std::string code_for_plan(const obstacle::CardsFull& lack) {
  if (lack.limit == obstacle::CardsFull::Limit::other_layer) return "resource-not-offered";
  return lack.is_too_large ? "largest-node" : "insufficient-gpus";
}
std::string code_for_plan(const TooFewShares& cause) { return code_for_plan(cause.lack); }
std::string code_for_plan(const UnderPodRules&) { return "pod-placement-rules"; }
std::string code_for_plan(const NoArrangement&) { return "no-packing"; }

Traits row(const NoRoom& cause) {
  const auto* together = std::get_if<TooMuchTogether>(&cause.limit);
  const bool of_devices = std::holds_alternative<TooFewGpus>(cause.limit) ||
                          std::holds_alternative<NotOffered>(cause.limit) ||
                          (together != nullptr && together->resource.kind == Resource::Kind::device);
  return no_room(std::visit([](const auto& limit) { return code_for_plan(limit); }, cause.limit),
                 cause.has_claims && of_devices ? Layer::claim : Layer::scheduler);
}
Traits row(const LayerRefuses&) { return error("impossible-request", Effect::impossible); }
Traits row(const SearchCutShort&) { return error("search-cut-short", Effect::undecided); }
Traits row(const NotOffered& cause) {
  const Layer of_names = mig_profile_of(cause.wanted.resource) ? Layer::mig_state : Layer::device_plugin;
  return no_room(code_for_plan(cause),
                 cause.kind == NotOffered::Kind::other_resources ? of_names : layer_of(cause.wanted));
}
Traits row(const NearestMiss& cause) {
  if (const auto* full = std::get_if<obstacle::CardsFull>(&cause.obstacle)) return no_room(code_for_plan(*full));
  if (const auto* room = std::get_if<obstacle::LacksResources>(&cause.obstacle))
    return no_room(code_for_plan(Resource{.name = room->lacking.begin()->first}));
  if (const auto* tainted = std::get_if<obstacle::Tainted>(&cause.obstacle))
    return no_room(tainted->by == obstacle::Tainted::By::control_plane ? "node-not-ready" : "taint");
  if (std::holds_alternative<obstacle::KeptForNominee>(cause.obstacle)) return no_room("kept-for-nominated-pod");
  if (const auto* lack = std::get_if<obstacle::Lacks>(&cause.obstacle))
    return no_room(code_for_plan(*lack),
                   lack->what == obstacle::Lacks::What::devices ? Layer::claim : Layer::scheduler);
  if (std::holds_alternative<obstacle::Cordoned>(cause.obstacle)) return no_room("cordoned");
  if (std::holds_alternative<obstacle::AwayFromVolume>(cause.obstacle)) return no_room("volume-affinity");
  return no_room(std::holds_alternative<obstacle::NodeSelector>(cause.obstacle) ? "node-selector" : "node-affinity");
}
Traits row(const GpusTaken& cause) { return no_room(code_for_why(cause.shortage), layer_of(cause.shortage.wanted)); }
Traits row(const FaultInTheWay& cause) { return no_room(row(cause.fault).code, row(cause.fault).layer); }
Traits row(const CutAnotherWay& cause) {
  return no_room(mig_profile_of(cause.wanted.resource) ? "mig-profile-not-offered" : "cards-are-sliced",
                 Layer::mig_state);
}
Traits row(const OtherMigStrategy&) { return no_room("mig-strategy", Layer::mig_state); }
Traits row(const WaitsDespiteRoom& cause) {
  return warning(code_at(cause.waits_for, "volume-not-bound", "other-scheduler", "not-explained"));
}

// Cautions.

Traits row(const UnitSize& cause) {
  using enum UnitSize::Kind;
  switch (cause.kind) {
    case not_known:
      return {"memory-not-checked", Severity::warning, Effect::placement_doubt};
    case slice_is_smaller:
      return note("slice-smaller-than-demand");
    case card_is_smaller:
      return note("card-smaller-than-demand");
    case estimated:
      return warning("estimated-slice-size");
    case whole_device:
      break;
  }
  return note("whole-device-for-memory");
}
Traits row(const NotAWholeCard&) { return warning("not-a-whole-card"); }
Traits row(const UnknownUnits&) { return warning("unknown-units"); }
Traits row(const SharedMode&) { return warning("shared-mode"); }
Traits row(const ServerChecked& cause) {
  return {cause.code, cause.severity, cause.severity == Severity::error ? Effect::refused : Effect::none};
}
Traits row(const KeptToCard&) { return note("kept-to-card"); }
Traits row(const KeptOffNodes&) { return note("kept-off-nodes"); }
Traits row(const NotPinned&) { return note("not-pinned"); }
Traits row(const NoController&) { return warning("no-controller"); }
Traits row(const NotPlacedAgain&) { return no_room("not-placed-again"); }
Traits row(const MayStrand&) { return warning("may-strand"); }
Traits row(const FlavorsDependOnOrder&) { return warning("may-strand"); }
Traits row(const NotProvenMinimal&) { return note("not-proven-minimal"); }
Traits row(const UnsettledPlacement&) { return note("unsettled-placement"); }
Traits row(const AutoscalingMaximum& cause) {
  return cause.unplaced == 0 ? note("autoscaling-maximum") : warning("autoscaling-maximum");
}
Traits row(const BudgetInTheWay& cause) {
  return cause.allowed > 0 ? note("disruption-budget") : warning("disruption-budget");
}

}  // namespace
}  // namespace gpupool::cause

namespace gpupool {

Traits traits_of(const Cause& cause) {
  return std::visit([](const auto& one) { return cause::row(one); }, cause.value);
}

bool same_cause(const Cause& one, const Cause& other) { return one.value == other.value; }

std::string_view to_string(Layer layer) {
  return std::array{"controller", "kueue",         "admission", "quota",      "scheduler",
                    "claim",      "device-plugin", "mig-state", "autoscaler", "kubelet"}
      .at(static_cast<std::size_t>(layer));
}

}  // namespace gpupool
