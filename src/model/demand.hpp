#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/error.hpp"
#include "base/units.hpp"
#include "model/devices.hpp"
#include "model/gangs.hpp"
#include "model/pod.hpp"
#include "model/template_facts.hpp"

namespace gpupool {

struct NoGpu {
  bool operator==(const NoGpu&) const = default;
};

// So many units of one resource for each pod, on one node.
struct WholeDevices {
  std::int64_t count = 1;
  std::string resource;    // empty: --gpu-resource-name decides. May be a MIG profile that the user named.
  Mebibytes least_memory;  // of each card; zero for any
  bool automatic = false;  // that size is worked out from its model, so no card may fall short of it
  bool one_each = false;   // no container asks for more than one, so they need not add up to one device
  bool operator==(const WholeDevices&) const = default;
};

// Part of one device.
struct GpuMemory {
  Mebibytes size;
  double compute_share = 0;  // of a card, which the slice must offer too; only measured demands have one
  std::string resource;      // a component's resourceName; empty leaves the choice to the plan
  bool automatic = false;    // `size` is worked out from its model, so no slice may fall short of it
  bool operator==(const GpuMemory&) const = default;
};

using GpuDemand = std::variant<NoGpu, WholeDevices, GpuMemory>;

[[nodiscard]] inline bool is_for_other_accelerator(const GpuDemand& gpu) {
  const auto* whole = std::get_if<WholeDevices>(&gpu);
  return whole != nullptr && is_other_accelerator(whole->resource);
}

// How a controller replaces its pods, with percentages resolved.
struct RollingUpdate {
  std::int64_t max_surge = 0;
  std::int64_t max_unavailable = 1;
  bool operator==(const RollingUpdate&) const = default;
};

// What a snapshot keeps in place of the fields that tell whether an apply changes a workload.
struct ApplyMarks {
  // Of the template's images, commands, variables and annotations. Too short to give a secret among them away.
  std::optional<std::uint16_t> digest;
  bool applied_replicas = false;  // the last `kubectl apply` stated them
  bool operator==(const ApplyMarks&) const = default;
};

// One pod template and how many pods it makes. An object with several templates gives several demands.
struct Demand {
  ObjectRef workload;
  std::string role;  // which template, where the object has several: "head", "worker/gpu-group"
  Location where;
  std::int64_t replicas = 1;  // at once: for a Job, its parallelism capped by its completions
  bool per_node = false;      // a DaemonSet
  bool batch = false;
  bool suspended = false;
  bool from_flow = false;
  std::optional<std::int64_t> max_replicas;  // its own or its autoscaler's
  std::optional<RollingUpdate> rolling_update;
  std::optional<Selector> pod_selector;
  GpuDemand gpu;
  Labels labels;  // of the object
  Labels pod_labels;
  Labels pod_annotations;                     // only those that we read, as on a pod
  PodSpec pod;                                // as written, GPU limits included; `gpu` overrides them
  std::vector<VolumeClaim> volume_templates;  // a StatefulSet's
  std::int64_t first_ordinal = 0;             // of its pods
  ClaimSpec made_claim;                       // that its operator makes for each pod; no requests where it makes none
  std::string card_name;                      // "h100": the GPU model that its operator's settings would send it to
  // A workflow runs some steps at a time. `replicas` is for the stage with most GPUs, and these for each other one.
  std::vector<std::int64_t> other_stages;
  std::optional<LlmServer> server;  // only of a workload in the input
  Rare<TemplateFacts> facts;        // likewise
  Rare<DryRun> dry_run;
  Rare<Grouping> grouping;
  ApplyMarks marks;
  bool operator==(const Demand&) const = default;
};

[[nodiscard]] WholeDevices limit_as_demand(const PodSpec& pod, const std::string& resource, std::int64_t units);

// The least memory that nvidia-smi may report of a card for the demand. People ask for the size in a card's name, and
// with ECC on it reports up to a sixteenth less: an L4 of "24 GB" has 23034 MiB.
[[nodiscard]] Mebibytes least_card_memory(const WholeDevices& demand);

// "train", or "train/worker" for one of several templates.
[[nodiscard]] std::string display_name(const Demand& demand);

// The part of a card that KAI's annotations ask for, on each of so many devices.
struct CardPart {
  std::int64_t devices = 1;
  double fraction = 0;  // or else
  Mebibytes memory;
};
inline constexpr std::string_view card_part_devices = "gpu-fraction-num-devices";
// Nothing without them. A value that KAI would refuse gives zero for both the fraction and the memory.
[[nodiscard]] std::optional<CardPart> card_part_of(const Labels& pod_annotations);

// Something in the input that we cannot judge, or did not count.
struct Unmodelled {
  enum class Affects {
    count,      // how many GPUs are needed
    nodes,      // which nodes there will be; the count is known
    placement,  // where the pods may go. It only rules places out, so a no stands.
    nothing,    // as far as can be told; it is named so that the reader can tell
  };
  ObjectRef object;
  Location where;
  std::string what;  // "the kind Trainer has an image, and its pod templates are not known"
  Affects affects = Affects::count;
  std::string remedy;
  std::string code;  // of the note, where it affects nothing
};

}  // namespace gpupool
