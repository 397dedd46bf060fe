#pragma once

#include "causes/cause.hpp"

namespace gpupool::cause {

Words words(const MissingObject& cause);
Words words(const ObjectNotSeen& cause);
Words words(const KindNotRead& cause);
Words words(const RuntimeClassNotChecked& cause);
Words words(const RuntimeClassConflict& cause);
Words words(const RuntimeClassNeeded& cause);
Words words(const OutsideLimitRange& cause);
Words words(const VolumeBeingDeleted& cause);
Words words(const VolumeNotBound& cause);
Words words(const VolumeForOnePod& cause);
Words words(const VolumeNeverBinds& cause);
Words words(const VolumeInDoubt& cause);
Words words(const ClaimNeverAllocated& cause);
// What a node has, as in "no free volume that suits the claim data".
Words lack_words(const obstacle::Lacks& lack);
Words words(const ImpossibleRequest& cause);
Words words(const DraUnsupported& cause);
Words words(const NotModelled& cause);
Words words(const NotCounted& cause);

Words words(const InvalidPod& cause);
Words words(const UnknownField& cause);
Words words(const PodSecurity& cause);
Words words(const NamespacePolicy& cause);
Words words(const RefusedByDryRun& cause);
Words words(const ImmutableField& cause);
Words words(const PodsStay& cause);
Words words(const ReplicasLeftOut& cause);
Words words(const RolloutDeadlock& cause);

Words words(const Suspended& cause);
Words words(const SchedulingGate& cause);
Words words(const QuotaExceeded& cause);
Words words(const QuotaNeedsRequest& cause);
Words words(const KueueHold& cause);
Words words(const KueueQuotaExceeded& cause);
Words words(const KueueFlavorFull& cause);
Words words(const GangSize& cause);
Words words(const QueueClosed& cause);
Words words(const QueueLimit& cause);
Words words(const QueueEvicts& cause);
Words words(const NoDomain& cause);
Words words(const OtherScheduler& cause);
Words words(const ModelMaySplit& cause);
Words words(const ScaleUp& cause);
Words words(const ScaleUpUnknown& cause);
Words words(const AutoscalerSaid& cause);

Words words(const CreateFailed& cause);
Words words(const ContainerStuck& cause);
Words words(const SetupFailed& cause);
Words words(const Stalled& cause);
Words words(const OnlyOneNamespace& cause);

Words words(const NodeFault& cause);
Words words(const RefusedByKubelet& cause);
Words words(const NotRecut& cause);

Words words(const NoRoom& cause);
Words words(const LayerRefuses& cause);
// "needs 8000 MiB of one card through HAMi, and on a …".
Words cards_full_words(const obstacle::CardsFull& lack, const std::string& node);
Words words(const SearchCutShort& cause);
Words words(const NotOffered& cause);
Words words(const NearestMiss& cause);
Words words(const GpusTaken& cause);
Words words(const FaultInTheWay& cause);
Words words(const CutAnotherWay& cause);
Words words(const OtherMigStrategy& cause);
Words words(const WaitsDespiteRoom& cause);

Words words(const UnitSize& cause);
Words words(const NotAWholeCard& cause);
Words words(const UnknownUnits& cause);
Words words(const SharedMode& cause);
Words words(const PriorityNotItsClasses& cause);
Words words(const Preempts& cause);
Words words(const EvictedForVolume& cause);
Words words(const MayPreempt& cause);
Words words(const LabelVaries& cause);
Words words(const ServerChecked& cause);
Words words(const KeptToCard& cause);
Words words(const KeptOffNodes& cause);
Words words(const NotPinned& cause);
Words words(const NoController& cause);
Words words(const NotPlacedAgain& cause);
Words words(const MayStrand& cause);
Words words(const FlavorsDependOnOrder& cause);
Words words(const NotProvenMinimal& cause);
Words words(const UnsettledPlacement& cause);
Words words(const AutoscalingMaximum& cause);
Words words(const BudgetInTheWay& cause);

}  // namespace gpupool::cause
