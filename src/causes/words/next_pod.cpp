#include <fmt/core.h>

#include <numeric>

#include "base/text.hpp"
#include "causes/words/words.hpp"

namespace gpupool::cause {
namespace {

std::string gpus_of(const Wanted& wanted, std::int64_t count) {
  return wanted.by_claim ? counted(count, "device") + " of class " + wanted.resource
                         : fmt::format("{} {}", count, wanted.resource);
}

std::string gpus_of(const Wanted& wanted) { return gpus_of(wanted, wanted.units); }

// "a has 4 nvidia.com/gpu free, but"
std::string has_gpus_but(const Wanted& wanted, const std::string& node, std::int64_t free) {
  return wanted.resource.empty() ? node : fmt::format("{} has {} free, but", node, gpus_of(wanted, free));
}

std::string shortage_words(const TooFewGpus& cause) {
  if (cause.wanted.units == 1)
    return fmt::format("needs {}; 0 free of the {} on its nodes", gpus_of(cause.wanted), cause.offered);
  const std::string text =
      fmt::format("needs {} on one node; {} free, at most {} together", gpus_of(cause.wanted),
                  std::accumulate(cause.free.begin(), cause.free.end(), std::int64_t{0}), cause.free.front());
  return cause.largest < cause.wanted.units ? fmt::format("{}, and the largest node has {} in all", text, cause.largest)
                                            : text;
}

Words lacking_words(const NearestMiss& miss, const Resources& lacking) {
  std::vector<std::string> parts;
  for (const auto& [name, short_by] : lacking) {
    const std::int64_t needed = amount_of(miss.requests, name);
    std::int64_t left = needed - short_by;
    // Free memory is rarely a round number.
    if (name == "memory" && left > (1LL << 30)) left -= left % bytes_per_mebibyte;
    parts.push_back(name == "pods" ? "is at its limit of " + counted(miss.pod_limit, "pod")
                                   : fmt::format("has {} {} left and the pod needs {}", format_amount(name, left), name,
                                                 format_amount(name, needed)));
  }
  return {join(parts, ", and "),
          fmt::format("Ask for less, or make room for {} on that node.", lacking.begin()->first)};
}

Words tainted_words(const obstacle::Tainted& tainted) {
  std::vector<std::string> taints;
  taints.reserve(tainted.taints.size());
  for (const Taint& taint : tainted.taints) taints.push_back(to_string(taint));
  if (tainted.by == obstacle::Tainted::By::control_plane)
    return {fmt::format("is not ready for pods ({})", join(taints, ", ")),
            "Check its kubelet; kubectl describe node shows its conditions."};
  if (tainted.by == obstacle::Tainted::By::autoscaler)
    return {fmt::format("its autoscaler is removing it ({})", join(taints, ", ")),
            "Add a node, or wait for the autoscaler to add one."};
  return {fmt::format("has the taint {}, which the pod does not tolerate", join(taints, " and ")),
          "Add a toleration, if the pod is meant to run there."};
}

Words obstacle_words(const NearestMiss& miss) {
  if (const auto* room = std::get_if<obstacle::LacksResources>(&miss.obstacle))
    return lacking_words(miss, room->lacking);
  if (const auto* tainted = std::get_if<obstacle::Tainted>(&miss.obstacle)) return tainted_words(*tainted);
  if (const auto* kept = std::get_if<obstacle::KeptForNominee>(&miss.obstacle))
    return {fmt::format("the scheduler keeps room there for {}, which is evicting pods to get in", kept->pod),
            "Wait for that pod to start, or add a node."};
  if (const auto* lack = std::get_if<obstacle::Lacks>(&miss.obstacle)) {
    const Words has = lack_words(*lack);
    return {"has " + has.message, has.remedy};
  }
  if (std::holds_alternative<obstacle::Cordoned>(miss.obstacle))
    return {"is cordoned", "Uncordon it once whatever it was cordoned for is over."};
  if (std::holds_alternative<obstacle::AwayFromVolume>(miss.obstacle))
    return {"the pod's volume cannot be attached there", "Add a GPU node where the volume is, or move the data."};
  if (std::holds_alternative<obstacle::NodeSelector>(miss.obstacle))
    return {fmt::format("lacks the label {} that the pod's node selector asks for", to_string(miss.unmet)),
            "Correct the selector, or label a node to match."};
  return {"is outside the pod's required node affinity", "Loosen the affinity, or label a node to match."};
}

}  // namespace

Words words(const NearestMiss& cause) {
  if (const auto* full = std::get_if<obstacle::CardsFull>(&cause.obstacle)) return cards_full_words(*full, cause.node);
  const Words there = obstacle_words(cause);
  return {fmt::format("{} {}{}", has_gpus_but(cause.wanted, cause.node, cause.gpus_free), there.message,
                      cause.elsewhere ? ". Elsewhere it " + shortage_words(*cause.elsewhere) : ""),
          there.remedy};
}

Words words(const GpusTaken& cause) {
  const TooFewGpus& shortage = cause.shortage;
  Words said{shortage_words(shortage),
             shortage.largest < shortage.wanted.units
                 ? "Add a larger node, or split the work over several pods."
                 : "Wait for a holder to finish, or add a node; 'gpupool usage' lists the holders."};
  if (!cause.cordoned.empty()) {
    said.message +=
        fmt::format(". {} is cordoned and {}", has_gpus_but(shortage.wanted, cause.cordoned, cause.free_there),
                    cause.is_owned ? "owned by a flow" : "has a GPU fault");
  }
  return said;
}

Words words(const FaultInTheWay& cause) {
  const Words fault = words(cause.fault);
  return {
      (cause.elsewhere ? shortage_words(*cause.elsewhere) : "needs " + gpus_of(cause.wanted)) + ". " + fault.message,
      fault.remedy};
}

Words words(const CutAnotherWay& cause) {
  return {fmt::format("needs {}, and no node is cut that way; its nodes offer {}", gpus_of(cause.wanted),
                      abridged(cause.offered)),
          "Recut an idle node, or ask for what is offered."};
}

Words words(const OtherMigStrategy& cause) {
  return {fmt::format("needs {}, a name that exists only under the mixed MIG strategy, and {} is on {}",
                      gpus_of(cause.wanted), cause.node, cause.strategy.empty() ? "none" : cause.strategy),
          "Ask for nvidia.com/gpu, or set mig.strategy to mixed in the GPU Operator, which affects every node."};
}

Words words(const NotOffered& cause) {
  const std::string gpus = gpus_of(cause.wanted);
  using enum NotOffered::Kind;
  switch (cause.kind) {
    case no_node:
      return {
          cause.wanted.resource.empty() ? "may run on no node"
                                        : fmt::format("needs {}, and may run on no node with a GPU", gpus),
          cause.wanted.resource.empty()
              ? "Add a node."
              : "If one of its nodes has a GPU, install the device plugin there. If none has, it needs a new node."};
    case no_dra_driver:
      return {fmt::format("claims {}, and no driver publishes GPU ResourceSlices for its nodes", gpus),
              "Install the DRA driver with its GPU support on."};
    case no_matching_device:
      return {fmt::format("claims {}, and no published device meets the claim's selectors and capacity", gpus),
              "Compare the claim with 'kubectl get resourceslices -o yaml'."};
    case small_cards:
    case other_resources:
      break;
  }
  if (cause.offered.empty()) {
    return {fmt::format("needs {}, and no device plugin offers any on its nodes", gpus),
            "'gpupool usage' names the broken link on each GPU node."};
  }
  return {fmt::format("needs {}, and its nodes offer only {}", gpus, abridged(cause.offered)),
          "Ask for one of those; 'gpupool profiles' lists the slices that each model has."};
}

Words words(const WaitsDespiteRoom& cause) {
  if (cause.waits_for == WaitsDespiteRoom::For::volume) {
    return {"a node has room for it, but one of its PersistentVolumeClaims has no volume yet",
            "'kubectl describe pvc' says what the claim waits for."};
  }
  if (cause.waits_for == WaitsDespiteRoom::For::other_scheduler) {
    return {
        fmt::format("a node has room for it, but it is left to the scheduler {}, whose configuration cannot be read",
                    cause.scheduler),
        "Check that this scheduler runs, and its queues and gangs; or leave schedulerName out."};
  }
  return {"a node has room for it by every rule that is modelled",
          "If room was made just now, the scheduler tries again within seconds. Otherwise go by its own message."};
}

}  // namespace gpupool::cause
