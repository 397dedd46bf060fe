#include "rollout/watch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "http/url.hpp"
#include "model/names.hpp"
#include "objects/core.hpp"
#include "rollout/gpu_operator.hpp"

namespace gpupool::rollout {
namespace {

constexpr Duration patience_with_a_pod = std::chrono::seconds(10);
constexpr const char* log_lines_shown = "40";

bool is_true(doc::Value condition) { return condition["status"].text() == "True"; }

bool is_owned_by(doc::Value object, const std::string& uid) {
  return std::ranges::any_of(object["metadata"]["ownerReferences"].items(),
                             [&](doc::Value owner) { return owner["uid"].text() == uid; });
}

// One reading of a workload and its pods.
class WorkloadReader {
 public:
  WorkloadReader(const kube::Client& client, const Watched& watched, const std::string& flow)
      : client_(client), watched_(watched), flow_(flow) {}

  WorkloadState read() {
    const ObjectRef& ref = watched_.ref;
    const doc::Stream stream = must_get(client_, watched_.resource.path(ref.ns, ref.name), "reading " + to_string(ref));
    const doc::Value object = stream.root();
    state_.batch = watched_.batch;
    if (!object) {
      // ttlSecondsAfterFinished removes a Job that has ended.
      state_.complete = watched_.batch;
      state_.trouble = {.cause = "was deleted by someone else"};
      return state_;
    }
    uid_ = object["metadata"]["uid"].text();
    const std::string& version = watched_.resource.api_version;
    if (version == "v1" && ref.kind == "Pod") return of_a_bare_pod(object);
    if (version == "apps/v1") {
      read_serving(object);
    } else if (version == "batch/v1" && ref.kind == "Job") {
      read_job(object);
    } else {
      read_custom(object);
    }
    if (state_.pods.empty() && state_.seen && !state_.trouble) look_for_refused_pods();
    return state_;
  }

 private:
  WorkloadState of_a_bare_pod(doc::Value pod) {
    state_.pods = {health_of(pod)};
    state_.wanted = 1;
    state_.complete = state_.pods.front().succeeded;
    if (state_.pods.front().failed) state_.trouble = state_.pods.front().trouble;
    return state_;
  }

  void read_pods(const std::string& selector, const std::function<bool(doc::Value)>& is_current) {
    const kube::Listing pods = must_list(client_, kube::pod_path(watched_.ref.ns), {.label_selector = selector},
                                         "listing the pods of " + to_string(watched_.ref));
    for (const doc::Value pod : pods.items) {
      if (pod["metadata"]["deletionTimestamp"] && pod["spec"]["nodeName"]) state_.making_room = true;
      if (is_current(pod)) state_.pods.push_back(health_of(pod));
    }
  }

  static std::string selector_text(doc::Value object) {
    return to_string(objects::decode_selector(object["spec"]["selector"]).value_or(Selector{}));
  }

  // Pods of an earlier template may be crashing, which can be the very reason for this deploy.
  void follow_to_the_newest_replica_set(doc::Value deployment) {
    const auto revision = [](doc::Value object) {
      return object["metadata"]["annotations"]["deployment.kubernetes.io/revision"].text();
    };
    const kube::Listing sets = must_list(client_, kube::Resource{"apps/v1", "replicasets"}.path(watched_.ref.ns),
                                         {.label_selector = selector_text(deployment)}, "listing ReplicaSets");
    const auto newest = std::ranges::find_if(
        sets.items, [&](doc::Value set) { return is_owned_by(set, uid_) && revision(set) == revision(deployment); });
    uid_ = newest == sets.items.end() ? "" : (*newest)["metadata"]["uid"].text();
  }

  void read_serving(doc::Value object) {
    const std::string& kind = watched_.ref.kind;
    const doc::Value status = object["status"];
    state_.seen = status["observedGeneration"].integer() >= object["metadata"]["generation"].integer();
    state_.held = object["spec"]["paused"].boolean() || object["spec"]["updateStrategy"]["type"].text() == "OnDelete";
    state_.wanted =
        kind == "DaemonSet" ? status["desiredNumberScheduled"].integer() : object["spec"]["replicas"].integer(1);
    if (const doc::Value failure = condition_of(object, "ReplicaFailure"); is_true(failure)) {
      state_.trouble = {.kind = Trouble::Kind::not_created,
                        .cause = "cannot create pods: " + failure["message"].text(),
                        .may_pass = true};
    }
    if (kind == "Deployment") follow_to_the_newest_replica_set(object);
    const bool partitioned = object["spec"]["updateStrategy"]["rollingUpdate"]["partition"].integer() > 0;
    const std::string generation = object["metadata"]["annotations"]["deprecated.daemonset.template.generation"].text();
    read_pods(selector_text(object), [&](doc::Value pod) {
      const doc::Value labels = pod["metadata"]["labels"];
      if (!is_owned_by(pod, uid_)) return false;
      if (kind == "StatefulSet")
        return partitioned || labels["controller-revision-hash"].text() == status["updateRevision"].text();
      return kind != "DaemonSet" || labels["pod-template-generation"].text() == generation;
    });
  }

  void read_job(doc::Value job) {
    const std::int64_t parallelism = job["spec"]["parallelism"].integer(1);
    state_.wanted = std::min(parallelism, job["spec"]["completions"].integer(parallelism));
    read_ending(job);
    read_pods(selector_text(job), [&](doc::Value pod) { return is_owned_by(pod, uid_); });
  }

  // Its own controller names the pods, so they are known by our label and, as a rule, by the start of their names.
  void read_custom(doc::Value object) {
    if (watched_.planned_pods == 0 || watched_.ref.kind == "CronJob") state_.wanted = 0;
    read_ending(object);
    read_pods(fmt::format("{}={}", names::flow_id, flow_), [&](doc::Value pod) {
      return is_owned_by(pod, uid_) || pod["metadata"]["name"].text().starts_with(watched_.ref.name + "-");
    });
    // One that scales to zero can be ready without a pod.
    if (state_.pods.empty() && is_true(condition_of(object, "Ready"))) state_.wanted = 0;
  }

  void read_ending(doc::Value object) {
    state_.held = object["spec"]["suspend"].boolean();
    for (const char* type : {"Complete", "Completed", "Succeeded", "SuccessCriteriaMet"}) {
      state_.complete = state_.complete || is_true(condition_of(object, type));
    }
    if (const doc::Value failure = condition_of(object, "Failed"); is_true(failure)) {
      state_.trouble = {.cause = fmt::format("failed ({}: {})", failure["reason"].text(), failure["message"].text())};
    }
  }

  // Only an event tells that a quota or an admission rule refuses a Job's pods.
  void look_for_refused_pods() {
    const kube::Listing events = client_.list(kube::Resource{"v1", "events"}.path(watched_.ref.ns),
                                              {.field_selector = "reason=FailedCreate,involvedObject.uid=" + uid_});
    if (events.items.empty()) return;
    state_.trouble = {.kind = Trouble::Kind::not_created,
                      .cause = "cannot create pods: " + events.items.back()["message"].text(),
                      .may_pass = true};
  }

  const kube::Client& client_;
  const Watched& watched_;
  const std::string& flow_;
  std::string uid_;  // of what owns the current pods
  WorkloadState state_;
};

std::string log_excerpt(const kube::Client& client, const std::string& ns, const Judgement& judgement) {
  const Trouble& trouble = *judgement.trouble;
  if (trouble.container.empty() || trouble.kind == Trouble::Kind::image) return {};
  const auto fetch = [&](bool previous) {
    http::Pairs query{{"container", trouble.container}, {"tailLines", log_lines_shown}, {"limitBytes", "16384"}};
    if (previous) query.emplace_back("previous", "true");
    return client.get(http::with_query(kube::pod_path(ns, judgement.pod) + "/log", query));
  };
  try {
    kube::Reply reply = fetch(trouble.restarted);
    if (trouble.restarted && (!reply.ok() || reply.body.empty())) reply = fetch(false);
    if (!reply.ok()) return "\nIts log cannot be read: " + reply.message();
    if (trim(reply.body).empty()) return "\nIts log is empty.";
    return fmt::format("\nThe log of container {} ends:\n  | {}", trouble.container,
                       join(split(trim(reply.body), '\n'), "\n  | "));
  } catch (const Error& error) {
    return fmt::format("\nIts log cannot be read: {}", error.what());
  }
}

class RolloutWatch {
 public:
  RolloutWatch(const kube::Client& client, const std::vector<Watched>& workloads, const WatchOptions& options,
               const Pacing& pacing)
      : client_(client),
        workloads_(workloads),
        options_(options),
        pacing_(pacing),
        summaries_(workloads.size()),
        troubled_since_(workloads.size()) {}

  void run() {
    const Duration start = pacing_.timer.elapsed();
    while (true) {
      const std::vector<Judgement> judgements = judge_all();
      const Duration elapsed = pacing_.timer.elapsed();
      const bool late = elapsed >= pacing_.limit;
      std::vector<std::string> failures;
      std::vector<std::string> waiting;
      for (std::size_t index = 0; index < workloads_.size(); ++index) {
        const Judgement& judgement = judgements[index];
        const std::string line = fmt::format("{}: {}", to_string(workloads_[index].ref), judgement.summary);
        if (std::exchange(summaries_[index], line) != line) pacing_.say(line);
        if (judgement.verdict != Judgement::Verdict::reached) waiting.push_back(line);
        if (is_final(index, judgement, elapsed) || (late && judgement.trouble))
          failures.push_back(describe(workloads_[index], judgement));
      }
      if (!failures.empty()) throw Error(ErrorKind::failed, join(failures, "\n"), left_for_inspection());
      if (waiting.empty()) return;
      if (late)
        throw Error(ErrorKind::incomplete, "timed out waiting for " + join(waiting, "; "), left_for_inspection());
      pacing_.timer.sleep(std::min(poll_interval(elapsed - start), pacing_.limit - elapsed));
    }
  }

 private:
  std::vector<Judgement> judge_all() const {
    std::vector<WorkloadState> states;
    states.reserve(workloads_.size());
    bool batch_at_work = false;
    for (const Watched& workload : workloads_) {
      states.push_back(WorkloadReader(client_, workload, options_.flow).read());
      const auto at_work = [](const PodHealth& pod) { return pod.bound && !pod.succeeded && !pod.failed; };
      batch_at_work = batch_at_work || (workload.batch && std::ranges::any_of(states.back().pods, at_work));
    }
    std::vector<Judgement> judgements;
    judgements.reserve(states.size());
    for (std::size_t index = 0; index < states.size(); ++index) {
      const bool turn = workloads_[index].fits_an_empty_node && (batch_at_work || options_.queueing_foreseen);
      judgements.push_back(
          judge(states[index], {.milestone = options_.milestone, .has_a_turn_coming = turn, .since = started_}));
    }
    return judgements;
  }

  bool is_final(std::size_t index, const Judgement& judgement, Duration elapsed) {
    std::optional<Duration>& since = troubled_since_[index];
    if (!judgement.trouble) {
      since.reset();
      return false;
    }
    if (!since) since = elapsed;
    const bool unplaced = judgement.trouble->kind == Trouble::Kind::unplaced;
    return !judgement.trouble->may_pass ||
           elapsed - *since >= (unplaced ? options_.placement_patience : patience_with_a_pod);
  }

  std::string describe(const Watched& workload, const Judgement& judgement) const {
    if (judgement.pod.empty()) return fmt::format("{} {}", to_string(workload.ref), judgement.trouble->cause);
    return fmt::format("pod {} of {} {}{}", judgement.pod, to_string(workload.ref), judgement.trouble->cause,
                       log_excerpt(client_, workload.ref.ns, judgement));
  }

  std::string left_for_inspection() const {
    return fmt::format("The flow is left as it is, for inspection. To remove it: gpupool teardown --flow-id {}",
                       shell_word(options_.flow));
  }

  const kube::Client& client_;
  const std::vector<Watched>& workloads_;
  const WatchOptions& options_;
  const Pacing& pacing_;
  const Time started_ = now();
  std::vector<std::string> summaries_;
  std::vector<std::optional<Duration>> troubled_since_;
};

}  // namespace

void watch_rollout(const kube::Client& client, const std::vector<Watched>& workloads, const WatchOptions& options,
                   const Pacing& pacing) {
  RolloutWatch(client, workloads, options, pacing).run();
}

}  // namespace gpupool::rollout
