// Everything that the planner can have to say, as values. table.cpp gives each its code, its layer and its effect on
// the verdict, and words/ its message. No logic reads a message or a code.
#pragma once

#include <variant>

#include "causes/admission.hpp"
#include "causes/cautions.hpp"
#include "causes/entry.hpp"
#include "causes/gangs.hpp"
#include "causes/growth.hpp"
#include "causes/layer.hpp"
#include "causes/nodes.hpp"
#include "causes/priority.hpp"
#include "causes/queues.hpp"
#include "causes/room.hpp"
#include "causes/storage.hpp"
#include "causes/stuck.hpp"
#include "model/finding.hpp"

namespace gpupool {

// clang-format off
using AnyCause = std::variant<
    // admission.hpp
    cause::MissingObject, cause::ObjectNotSeen, cause::KindNotRead, cause::RuntimeClassNotChecked,
    cause::RuntimeClassConflict, cause::RuntimeClassNeeded, cause::OutsideLimitRange, cause::VolumeBeingDeleted,
    cause::VolumeNotBound, cause::VolumeForOnePod, cause::ImpossibleRequest, cause::DraUnsupported, cause::NotModelled,
    cause::NotCounted,
    // storage.hpp
    cause::VolumeNeverBinds, cause::VolumeInDoubt, cause::ClaimNeverAllocated,
    // entry.hpp
    cause::InvalidPod, cause::UnknownField, cause::PodSecurity, cause::NamespacePolicy, cause::RefusedByDryRun,
    cause::ImmutableField, cause::PodsStay, cause::ReplicasLeftOut, cause::RolloutDeadlock,
    // priority.hpp
    cause::PriorityNotItsClasses, cause::Preempts, cause::EvictedForVolume, cause::MayPreempt, cause::LabelVaries,
    // queues.hpp
    cause::Suspended, cause::SchedulingGate, cause::QuotaExceeded, cause::QuotaNeedsRequest, cause::KueueHold,
    cause::KueueQuotaExceeded, cause::KueueFlavorFull, cause::ScaleUp,
    // gangs.hpp
    cause::GangSize, cause::QueueClosed, cause::QueueLimit, cause::QueueEvicts, cause::NoDomain, cause::OtherScheduler,
    cause::ModelMaySplit,
    // growth.hpp
    cause::ScaleUpUnknown, cause::AutoscalerSaid,
    // stuck.hpp
    cause::CreateFailed, cause::ContainerStuck, cause::SetupFailed, cause::Stalled, cause::OnlyOneNamespace,
    // nodes.hpp
    cause::NodeFault, cause::RefusedByKubelet, cause::NotRecut,
    // room.hpp
    cause::NoRoom, cause::SearchCutShort, cause::NotOffered, cause::NearestMiss, cause::GpusTaken, cause::FaultInTheWay,
    cause::CutAnotherWay, cause::OtherMigStrategy, cause::WaitsDespiteRoom, cause::LayerRefuses,
    // cautions.hpp
    cause::UnitSize, cause::NotAWholeCard, cause::UnknownUnits, cause::SharedMode, cause::ServerChecked,
    cause::KeptToCard, cause::KeptOffNodes, cause::NotPinned, cause::NoController, cause::NotPlacedAgain,
    cause::MayStrand, cause::FlavorsDependOnOrder, cause::NotProvenMinimal, cause::UnsettledPlacement,
    cause::AutoscalingMaximum, cause::BudgetInTheWay>;
// clang-format on

// A struct, so that `Finding` can name it without this header.
struct Cause {
  AnyCause value;
};

enum class Effect {
  none,
  no_room,          // says why a packing failed
  undecided,        // the search ended without an answer
  held,             // a queue keeps the pods waiting
  refused,          // some pod would never be made or never bind, whatever the packing
  impossible,       // the same, in any state of the cluster
  doubt,            // something that we do not model, or could not read, may change the answer
  placement_doubt,  // the same, but it cannot turn a no into a yes
};

struct Traits {
  std::string code;  // stable, for scripts
  Severity severity = Severity::error;
  Effect effect = Effect::none;
  Layer layer = Layer::scheduler;
};

[[nodiscard]] Traits traits_of(const Cause& cause);
[[nodiscard]] bool same_cause(const Cause& one, const Cause& other);

struct Words {
  enum class Lead { none, subject, subject_and_colon };
  std::string message;
  std::string remedy;
  Lead lead = Lead::subject;  // what goes before the message in a finding about a workload
};

[[nodiscard]] Words words_of(const Cause& cause);

// Null for a finding with another cause.
template <class Kind>
[[nodiscard]] const Kind* cause_in(const Finding& finding) {
  return finding.cause ? std::get_if<Kind>(&finding.cause->value) : nullptr;
}

}  // namespace gpupool
