#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "causes/words/words.hpp"

namespace gpupool::cause {
namespace {

Words about_queue(std::string message, std::string remedy) {
  return {std::move(message), std::move(remedy), Words::Lead::subject_and_colon};
}

}  // namespace

Words words(const Suspended& /*cause*/) { return {"it is suspended, and in no Kueue queue that would resume it"}; }

Words words(const SchedulingGate& cause) {
  return {fmt::format("the scheduling gate {} keeps the scheduler from trying it", cause.name)};
}

Words words(const QuotaExceeded& cause) {
  const auto amount = [&](std::int64_t value) { return format_amount(cause.resource, value); };
  return {
      fmt::format("ResourceQuota {}/{} allows {} {}; {} in use, and {} more needed", cause.quota.ns, cause.quota.name,
                  amount(cause.hard), cause.resource, amount(cause.used), amount(cause.needed)),
      fmt::format("Raise it to {}, ask for less, or stop something else in {}.", amount(cause.enough), cause.quota.ns),
      Words::Lead::none};
}

Words words(const QuotaNeedsRequest& cause) {
  return {fmt::format("ResourceQuota {}/{} limits {}, so it refuses {}, whose container {} does not set it",
                      cause.quota.ns, cause.quota.name, cause.resource, cause.workload, cause.container),
          "Set it on every container, or give the namespace a LimitRange with a default.", Words::Lead::none};
}

Words words(const KueueHold& cause) {
  const std::string& name = cause.name;
  const std::string& detail = cause.detail;
  using enum KueueHold::Kind;
  switch (cause.kind) {
    case queues_not_read:
      return about_queue(
          fmt::format("it goes to the Kueue queue {}, and no queues could be read to judge that", name),
          "Include LocalQueues, ClusterQueues and ResourceFlavors in the snapshot, or allow listing them.");
    case local_queue_missing:
      return about_queue(fmt::format("namespace {} has no LocalQueue {}", detail, name),
                         "Create it, or correct the label kueue.x-k8s.io/queue-name.");
    case cluster_queue_missing:
      return about_queue(fmt::format("LocalQueue {} points to the ClusterQueue {}, which does not exist", name, detail),
                         "Create the ClusterQueue, or use another LocalQueue.");
    case local_queue_stopped:
    case cluster_queue_stopped:
      return about_queue(fmt::format("{}Queue {} is stopped (stopPolicy: {})",
                                     cause.kind == local_queue_stopped ? "Local" : "Cluster", name, detail),
                         "Set its stopPolicy to None, or use another queue.");
    case inactive:
    case flavor_missing:
      return about_queue(fmt::format("ClusterQueue {} is not active: {}{}", name,
                                     cause.kind == inactive ? "" : "there is no ResourceFlavor ", detail),
                         "Mend the ClusterQueue, or use another queue.");
    case namespace_not_admitted:
      return about_queue(fmt::format("the namespaceSelector of ClusterQueue {} does not take {}", name, detail),
                         "Widen it; {} takes every namespace, and a missing selector takes none.");
    case resource_not_listed:
      return about_queue(fmt::format("ClusterQueue {} does not list {}, so Kueue will never admit it", name, detail),
                         "Add that to the queue's coveredResources, with a nominalQuota in each flavor.");
    case no_flavor:
      return about_queue(
          fmt::format("no flavor of {} in ClusterQueue {} agrees with its node selector and tolerations", detail, name),
          "Compare them with the nodeLabels and nodeTaints of the queue's ResourceFlavors.");
    case no_flavor_with_level:
      return about_queue(
          fmt::format("no flavor in ClusterQueue {} that suits it has a Topology{}, so Kueue will never admit it", name,
                      detail.empty() ? "" : " with the level " + detail),
          "Give the ResourceFlavor a topologyName whose levels have that label, or correct the annotation.");
    case runs_elsewhere:
      return about_queue(fmt::format("in ClusterQueue {}, the MultiKueue check {} sends it to another cluster, so "
                                     "the nodes here prove nothing",
                                     name, detail),
                         "Plan it against each worker cluster.");
    case gets_new_nodes:
      return about_queue(fmt::format("in ClusterQueue {}, the check {} holds it until a ProvisioningRequest has its "
                                     "nodes, whatever room there is now",
                                     name, detail),
                         "Whether the cloud can supply them is not known.");
    case starts_smaller:
      return about_queue(fmt::format("ClusterQueue {} has quota for {} only, so Kueue lowers its parallelism to that",
                                     name, counted(cause.count, "pod")),
                         "Raise the quota to run them all at once.");
    case behind_others:
      return about_queue(fmt::format("ClusterQueue {} admits in strict order, and has {} waiting", name,
                                     counted(cause.count, "other workload")),
                         "Wait, give it a higher priority, or set queueingStrategy to BestEffortFIFO.");
    case has_admission_checks:
      return about_queue(fmt::format("ClusterQueue {} has quota for it, but its admission checks must pass too", name),
                         "");
    case awaits_admission_checks:
      return about_queue(
          "it has its quota, and waits for the queue's admission checks",
          fmt::format("'kubectl describe workload -n {} {}' shows their state.", shell_word(detail), shell_word(name)));
    case deactivated:
      return about_queue(fmt::format("its Workload {} has been deactivated", name),
                         "Set the Workload's spec.active to true.");
    case not_admitted_yet:
      break;
  }
  return about_queue("its queue has quota for it, and Kueue has not let it start yet",
                     "If that lasts, check that Kueue's controller runs, and read its log.");
}

Words words(const KueueQuotaExceeded& cause) {
  const auto amount = [&](std::int64_t value) {
    return format_amount(cause.resource, std::max<std::int64_t>(value, 0));
  };
  return about_queue(
      fmt::format("it needs {} {} and ClusterQueue {} has {} left in flavor {} (nominal quota {}, {} reserved{})",
                  amount(cause.needed), cause.resource, cause.queue, amount(cause.available), cause.flavor,
                  amount(cause.nominal), amount(cause.reserved),
                  cause.cohort.empty() ? "" : "; borrowing from cohort " + cause.cohort + " included"),
      fmt::format("Raise that nominalQuota to {}, or wait for admitted workloads to finish.{}", amount(cause.enough),
                  cause.preempts ? " The queue allows preemption, so Kueue may evict others instead." : ""));
}

Words words(const KueueFlavorFull& cause) {
  return about_queue(
      fmt::format("Kueue will give it the flavor {}, whose nodes ({}) have room for {} of its {}", cause.flavor,
                  to_string(selector_of(cause.nodes)), cause.room, counted(cause.pods, "pod")),
      "Select the flavor that you mean with a node selector, so that the plan and Kueue agree.");
}

}  // namespace gpupool::cause
