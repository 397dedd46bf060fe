#include "kube/mirror.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <random>
#include <thread>

#include "kube/autoscaler_status.hpp"
#include "kube/follower.hpp"
#include "kube/gpu_setup.hpp"
#include "kube/read_kinds.hpp"
#include "objects/gpu_setup.hpp"
#include "objects/node_groups.hpp"

namespace gpupool::kube {
namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;

// A quiet watch cannot be told from a dead one, so the server is asked for its version all the time.
constexpr Duration heartbeat_period = 2s;
constexpr Duration heartbeat_limit = 8s;
// Long enough to open a watch again, or to list a small cluster.
constexpr Duration grace_to_catch_up = 2s;
constexpr Duration time_to_trust_a_watch = 500ms;

Config for_watching(Config config) {
  config.transport.attempts = 1;  // a repeated watch must start from the version that it reached
  config.transport.time_limit = {};
  config.transport.silence_limit = watch_silence_limit;
  return config;
}

// Doubles from 100 ms, and is spread so that copies of us do not come back together.
Duration pause_after(int failures, Duration most) {
  thread_local std::minstd_rand random(std::random_device{}());
  const Duration pause = std::min<Duration>(50ms * (1 << std::min(failures, 16)), most);
  return pause - Duration(std::uniform_int_distribution<Duration::rep>(0, pause.count() / 4)(random));
}

}  // namespace

class Mirror::State : public std::enable_shared_from_this<State> {
 public:
  State(Config config, const std::vector<std::string>& kind_files)
      : client_(for_watching(std::move(config))), live_(objects::load_kinds(kind_files)) {
    kinds_ = workloads_to_read(live_.kinds(), kind_files);
    std::ranges::move(surroundings_to_read(), std::back_inserter(kinds_));
    kinds_.push_back(events_to_read());
    kinds_.push_back({.kind = {"Node", "", {"v1"}, "nodes"}});
    kinds_.push_back({.kind = {"Pod", "", {"v1"}, "pods"}});
    follows_.resize(kinds_.size());
    client_.log_in();
  }

  void start() {
    std::thread([self = shared_from_this()] { self->keep_asking_for_the_version(); }).detach();
    std::thread([self = shared_from_this()] { self->keep_reading_what_is_not_watched(); }).detach();
  }

  void wait_for_changes(Duration limit) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, limit, [this] { return !changes_.empty(); });
  }

  bool apply_changes(Snapshot& cluster) {
    std::unique_lock lock(mutex_);
    objects::LiveChanges changes = std::exchange(changes_, {});
    const bool has_changes = !changes.empty();
    const bool is_complete = has_read_the_rest_ && std::ranges::all_of(follows_, &Follow::is_read);
    const std::uint64_t lists = lists_received_;
    lock.unlock();
    live_.apply(std::move(changes), cluster);
    lock.lock();
    has_applied_all_ = has_applied_all_ || is_complete;
    lists_applied_ = lists;
    return has_changes;
  }

  Sight sight() {
    using enum Sight::State;
    const std::lock_guard lock(mutex_);
    const Steady::time_point moment = Steady::now();
    if (unreachable_) return {blind, unreachable_->what(), unreachable_->remedy()};
    if (moment - last_heard_ > heartbeat_limit)
      return {blind, "the API server does not answer", "Check the network, and the server's load."};
    for (const Follow& follow : follows_) {
      if (!follow.is_behind(moment) || (moment - *follow.behind_since < grace_to_catch_up && !follow.is_refused))
        continue;
      return {blind, follow.trouble,
              follow.is_refused ? "serve needs list and watch. Apply deploy/rbac/read.yaml of this release."
                                : "It tries again by itself. If this lasts, check the API server and any proxy."};
    }
    if (!has_applied_all_) return {};
    return lists_applied_ == lists_received_ ? Sight{seeing} : Sight{blind, "a fresh list is being read"};
  }

 private:
  struct Follow {
    bool has_thread = false;
    bool is_read = false;  // it has been listed or refused at least once
    // These are only for the kinds that tell who holds what.
    std::optional<Steady::time_point> behind_since;
    std::optional<Steady::time_point> open_since;
    std::string trouble;
    bool is_refused = false;

    // An open watch is trusted only after a moment: a 410 is its first event, and then come those that were missed.
    [[nodiscard]] bool is_behind(Steady::time_point moment) const {
      return behind_since && (!open_since || moment - *open_since < time_to_trust_a_watch);
    }
  };

  void keep_asking_for_the_version() {
    for (int failures = 0;;) {
      std::optional<Error> failure;
      std::string version;
      try {
        const Reply reply = client_.get("/version");
        if (reply.status >= 500) throw reply.error("asking the API server for its version");
        version = kube_version_in(reply);
      } catch (const Error& error) {
        failure = error;
      }
      std::unique_lock lock(mutex_);
      unreachable_ = failure;
      if (!failure) last_heard_ = Steady::now();
      if (!version.empty() && std::exchange(kube_version_, version) != version) changes_.kube_version = version;
      lock.unlock();
      if (!failure) answers_.notify_all();
      failures = failure ? failures + 1 : 0;
      std::this_thread::sleep_for(failure ? pause_after(failures, 4s) : heartbeat_period);
    }
  }

  // While the server is down, the heartbeat alone knocks. True if that meant waiting.
  bool wait_for_the_server() {
    std::unique_lock lock(mutex_);
    const bool was_down = unreachable_.has_value();
    answers_.wait(lock, [this] { return !unreachable_; });
    return was_down;
  }

  // API groups come with new add-ons. The ConfigMaps are read by name, so that no role needs to list them all.
  void keep_reading_what_is_not_watched() {
    constexpr int rounds_for_each_setup = 10;
    for (int round = 0, failures = 0;;) {
      wait_for_the_server();
      try {
        follow_served_kinds(std::make_shared<ServedGroups>(client_));
        read_autoscaler();
        if (round % rounds_for_each_setup == 0) read_setup();
        ++round;
        failures = 0;
      } catch (const Error&) {
        ++failures;  // the heartbeat reports it
      }
      std::this_thread::sleep_for(failures > 0 ? pause_after(failures, 30s) : 30s);
    }
  }

  void follow_served_kinds(const std::shared_ptr<const ServedGroups>& groups) {
    const std::lock_guard lock(mutex_);
    groups_ = groups;
    for (std::size_t i = 0; i < kinds_.size(); ++i) {
      if (follows_[i].has_thread) continue;
      if (groups->places_of(kinds_[i].kind).empty()) {
        if (!follows_[i].is_read) put(i, {.is_whole = true});
      } else {
        follows_[i].has_thread = true;
        std::thread([self = shared_from_this(), i] { self->keep_following(i); }).detach();
      }
    }
  }

  void read_autoscaler() {
    objects::KindChanges status{.api_version = "v1", .is_whole = true};
    std::string seen;
    status.refusal = read_autoscaler_status(client_, [&](doc::Value map) {
      seen += map["metadata"]["resourceVersion"].view();
      status.add(map, live_.decode("v1", "ConfigMap", map));
    });
    seen += status.refusal.value_or("");
    if (std::exchange(autoscaler_seen_, seen) == seen) return;
    const std::lock_guard lock(mutex_);
    changes_.kinds[{"", autoscaler_status_kind}] = std::move(status);
    changed_.notify_one();
  }

  void read_setup() {
    objects::LiveChanges read{.gpu_setup = GpuSetup()};
    read_gpu_setup(
        client_,
        {.take = [&](std::string_view api_version, std::string_view kind,
                     doc::Value object) { objects::add_gpu_setup(*read.gpu_setup, api_version, kind, object); },
         .record = [&](const std::string& kind,
                       const std::optional<std::string>& refusal) { read.setup_refusals[kind] = refusal; }});
    const std::lock_guard lock(mutex_);
    changes_.gpu_setup = std::move(read.gpu_setup);
    changes_.setup_refusals = std::move(read.setup_refusals);
    has_read_the_rest_ = true;
    changed_.notify_one();
  }

  // With the mutex held.
  void put(std::size_t index, objects::KindChanges changes) {
    const OptionalKind& kind = kinds_[index].kind;
    objects::KindChanges& pending = changes_.kinds[{kind.group, kind.kind}];
    if (changes.is_whole) {
      if (tells_who_holds_what(kind) && follows_[index].behind_since) ++lists_received_;
      follows_[index].is_read = true;
      pending = std::move(changes);
    } else {
      pending.api_version = changes.api_version;
      for (auto& [name, object] : changes.objects) pending.objects[name] = std::move(object);
    }
    changed_.notify_one();
  }

  // True when the kind now counts as refused or absent, as it would in one reading.
  bool note_trouble(std::size_t index, const Follower::Trouble& trouble, int failures) {
    constexpr int failures_to_give_up = 6;
    const OptionalKind& kind = kinds_[index].kind;
    const std::lock_guard lock(mutex_);
    Follow& follow = follows_[index];
    const bool gives_up = kind.kind != "Pod" && kind.kind != "Node" && !unreachable_ &&
                          (trouble.is_lasting || failures >= failures_to_give_up);
    if (gives_up) {
      put(index, {.is_whole = true, .refusal = trouble.is_missing ? std::nullopt : std::optional(trouble.reason)});
      follow.behind_since.reset();
    } else if (tells_who_holds_what(kind)) {
      if (!follow.is_behind(Steady::now())) follow.behind_since = Steady::now();
      follow.open_since.reset();
      follow.trouble = trouble.reason;
      follow.is_refused = trouble.is_lasting;
    }
    return gives_up;
  }

  void keep_following(std::size_t index) {
    std::optional<Steady::time_point> opened;
    const auto take = [&](objects::KindChanges changes) {
      const std::lock_guard lock(mutex_);
      put(index, std::move(changes));
    };
    const auto on_watching = [&] {
      opened = Steady::now();
      const std::lock_guard lock(mutex_);
      if (!follows_[index].open_since) follows_[index].open_since = opened;
    };
    Follower follower(client_, live_, kinds_[index], {take, on_watching});
    for (int failures = 0;;) {
      if (wait_for_the_server()) failures = 0;
      opened.reset();
      const auto trouble = follower.follow(*served_groups());
      const bool has_lasted = opened && Steady::now() - *opened > 1s;
      failures = has_lasted ? 0 : failures + 1;
      const bool gave_up = trouble && note_trouble(index, *trouble, failures);
      if (gave_up) follower.forget();
      if (!has_lasted)
        std::this_thread::sleep_for(pause_after(gave_up ? failures + 4 : failures, gave_up ? 5min : 30s));
    }
  }

  std::shared_ptr<const ServedGroups> served_groups() {
    const std::lock_guard lock(mutex_);
    return groups_;
  }

  const Client client_;
  objects::LiveSnapshot live_;
  std::vector<ReadKind> kinds_;
  std::optional<std::string> autoscaler_seen_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::condition_variable answers_;
  objects::LiveChanges changes_;
  std::vector<Follow> follows_;  // as `kinds_`
  std::shared_ptr<const ServedGroups> groups_;
  std::optional<Error> unreachable_;
  Steady::time_point last_heard_ = Steady::now();
  std::string kube_version_;
  bool has_read_the_rest_ = false;
  bool has_applied_all_ = false;
  std::uint64_t lists_received_ = 0;  // after falling behind
  std::uint64_t lists_applied_ = 0;
};

Mirror::Mirror(Config config, const std::vector<std::string>& kind_files)
    : state_(std::make_shared<State>(std::move(config), kind_files)) {
  state_->start();
}

void Mirror::wait_for_changes(Duration limit) { state_->wait_for_changes(limit); }

bool Mirror::apply_changes(Snapshot& cluster) { return state_->apply_changes(cluster); }

Sight Mirror::sight() const { return state_->sight(); }

}  // namespace gpupool::kube
