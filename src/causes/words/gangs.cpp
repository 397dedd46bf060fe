#include <fmt/core.h>

#include "base/text.hpp"
#include "base/units.hpp"
#include "causes/words/words.hpp"

namespace gpupool::cause {

std::string queue_amount(const QueueLimit& limit, std::int64_t amount) {
  if (limit.scheduler != Scheduler::kai) return format_amount(limit.resource, amount);
  if (limit.resource == kai_gpu) return fmt::format("{}", static_cast<double>(amount) / 1000);
  return std::to_string(limit.resource == "memory" ? divide_up(amount, 1'000'000) : amount);
}

std::string queue_field(const QueueLimit& limit) {
  if (limit.scheduler != Scheduler::kai) return fmt::format("spec.capability[{}]", limit.resource);
  return fmt::format("spec.resources.{}.{}", limit.resource,
                     limit.bound == QueueLimit::Bound::quota ? "quota" : "limit");
}

Words words(const GangSize& cause) {
  const std::string gang = cause.group.empty() ? "its gang" : "its PodGroup " + cause.group;
  const std::string least = counted(cause.least, "pod") + (cause.part.empty() ? "" : " of " + cause.part);
  if (cause.kind == GangSize::Kind::incomplete) {
    return {fmt::format("{} needs {} before any binds, and has {}", gang, least, cause.pods),
            "Make the missing pods, or lower the gang's minimum.", Words::Lead::subject_and_colon};
  }
  if (cause.kind == GangSize::Kind::lacks_room)
    return {fmt::format("{} binds no pod until {} can bind at once", gang, least), "", Words::Lead::subject_and_colon};
  return {fmt::format("there is room for the minimum of {}, {} of {} pods, so it starts and the others wait", gang,
                      cause.least, cause.pods),
          "Make room for the others, or ask for fewer.", Words::Lead::subject_and_colon};
}

Words words(const QueueClosed& cause) {
  const std::string_view scheduler = to_string(cause.scheduler);
  const auto about = [](std::string message, std::string remedy) {
    return Words{std::move(message), std::move(remedy), Words::Lead::subject_and_colon};
  };
  if (cause.kind == QueueClosed::Kind::not_open)
    return about(fmt::format("{}'s queue {} is {}", scheduler, cause.queue, cause.state),
                 "Open it, or use another queue.");
  if (cause.kind == QueueClosed::Kind::has_children) {
    return about(
        fmt::format("{}'s queue {} has queues under it, and only those take workloads", scheduler, cause.queue),
        "Use one of them.");
  }
  return about(
      fmt::format("{} has no queue {}", scheduler, cause.queue),
      cause.is_only_one
          ? fmt::format("It has no queue at all: check that {} is installed, or leave schedulerName out.", scheduler)
          : "Create it, or name another queue.");
}

Words words(const QueueLimit& cause) {
  const auto amount = [&](std::int64_t value) { return queue_amount(cause, value); };
  const std::string unit = cause.scheduler != Scheduler::kai ? cause.resource
                           : cause.resource == kai_gpu       ? "GPUs"
                           : cause.resource == "cpu"         ? "millicores of CPU"
                                                             : "MB of memory";
  Words said{
      .remedy = fmt::format("Raise its {} to {}, or {}.", queue_field(cause), amount(cause.used + cause.needed),
                            cause.needed > cause.allowed ? "ask for less" : "wait for workloads in it to finish"),
      .lead = Words::Lead::subject_and_colon};
  std::string allows = fmt::format("has a limit of {} {}", amount(cause.allowed), unit);
  if (cause.bound == QueueLimit::Bound::quota) {
    allows = fmt::format("has a quota of {} {} for workloads that cannot be preempted", amount(cause.allowed), unit);
    said.remedy += " A priority under 100, such as the class train, may go over the quota.";
  } else if (cause.bound == QueueLimit::Bound::left_by_guarantees) {
    allows =
        fmt::format("can get {} {}, the cluster's less what other queues are guaranteed", amount(cause.allowed), unit);
    said.remedy = "Ask for less, lower the other queues' guarantees, or add nodes.";
  }
  if (cause.scheduler == Scheduler::kai && cause.allowed == 0) said.remedy += " Left out it is 0, and -1 is no bound.";
  said.message = fmt::format("{}'s queue {} {}; {} in use, and {} more needed", to_string(cause.scheduler), cause.queue,
                             allows, amount(cause.used), amount(cause.needed));
  return said;
}

Words words(const QueueEvicts& cause) {
  const bool only_its_own = cause.from == std::vector{cause.queue};
  return {fmt::format("gets in only if {} {}{}", cause.scheduler,
                      only_its_own ? "evicts workloads of lower priority from its queue " + cause.queue
                                   : fmt::format("takes back the quota of its queue {} from {}", cause.queue,
                                                 abridged(cause.from)),
                      cause.candidates.empty() ? "" : ". Candidates: " + abridged(cause.candidates)),
          cause.scheduler == to_string(Scheduler::volcano)
              ? "Volcano evicts only where its preempt or reclaim action is on, which by default it is not."
              : "Check that those workloads may be stopped, or wait for them to finish."};
}

Words words(const NoDomain& cause) {
  const std::string pods = cause.groups == 1
                               ? "its " + counted(cause.pods, "pod")
                               : fmt::format("each of {} groups of {}", cause.groups, counted(cause.pods, "pod"));
  const std::string need =
      fmt::format("{} must be within one {}{}", pods, cause.level, cause.exclusive ? " that no other group uses" : "");
  if (cause.domains == 0) {
    return {need + ", and no node has that label", "Label the nodes, or correct the topology that it names.",
            Words::Lead::subject_and_colon};
  }
  const std::string after = cause.groups_placed == 0
                                ? ""
                                : fmt::format("there is room for {}, and then ", counted(cause.groups_placed, "group"));
  const std::string best = cause.room == 0
                               ? fmt::format("none of the {} takes a pod of it", cause.domains)
                               : fmt::format("the best, {}, has room for {}", cause.best, counted(cause.room, "pod"));
  return {fmt::format("{}: {}{}", need, after, best), "Make room within one, or name a wider topology.",
          Words::Lead::subject_and_colon};
}

Words words(const OtherScheduler& cause) {
  return {
      fmt::format("is placed by {}. There is room for it, but that scheduler's plugins and fair shares are in its "
                  "own configuration, so this is no proof.",
                  cause.name)};
}

Words words(const ModelMaySplit& cause) {
  if (cause.over == ModelMaySplit::Over::cliques) {
    return {fmt::format("works on one model, and its pods could land in different NVLink cliques ({}), between which "
                        "there is no NVLink.",
                        abridged(cause.values, 3)),
            fmt::format("Keep them together with required pod affinity, or a topology, on {}.", cause.label)};
  }
  return {fmt::format("works on one model, and its pods could land on different GPU models ({}). The slowest and the "
                      "smallest then set the limit for all.",
                      abridged(cause.values, 3)),
          fmt::format("Select one model, as with a nodeSelector on {}.", cause.label)};
}

}  // namespace gpupool::cause
