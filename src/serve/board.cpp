#include "serve/board.hpp"

#include <nlohmann/json.hpp>
#include <thread>

#include "advise/activity.hpp"
#include "local/platform.hpp"
#include "report/why.hpp"
#include "serve/apart.hpp"

namespace gpupool::serve {
namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;

constexpr Duration time_to_diagnose = 60s;

// After work that began at `start`, so that it takes at most a third of a core.
void rest_after(Steady::time_point start, Duration least) {
  std::this_thread::sleep_for(std::max<Steady::duration>(2 * (Steady::now() - start), least));
}

// A pod may have taken the name of one that was measured.
void forget_newer_pods(Activities& activities, const Snapshot& cluster, Time measured_at) {
  for (const Pod& pod : observed_pods(cluster)) {
    if (pod.created > measured_at) activities.erase({"Pod", pod.ns, pod.name});
  }
}

}  // namespace

Board::Board(Snapshot cluster, MigCatalog catalog, std::optional<Activities> activities, std::string team_label)
    : catalog_(std::move(catalog)),
      team_label_(std::move(team_label)),
      cluster_(std::move(cluster)),
      activities_(std::move(activities)) {
  publish_view();
}

Board::Board(kube::Mirror mirror, MigCatalog catalog, std::string team_label)
    : catalog_(std::move(catalog)),
      team_label_(std::move(team_label)),
      mirror_(std::move(mirror)),
      cluster_{.pods = Unobservable{"not listed yet"}} {
  std::thread([this] { keep_refreshing(); }).detach();
  std::thread([this] { keep_diagnosing(); }).detach();
}

void Board::follow_history(std::function<advise::History()> read) {
  std::thread([this, read = std::move(read)] {
    for (;;) {
      std::optional<advise::History> history;
      std::string failure;
      try {
        history = read();
      } catch (const Error& error) {
        failure = error.what();
      }
      std::unique_lock lock(mutex_);
      measured_.emplace(std::move(history));
      published_.metrics_failure = failure;
      lock.unlock();
      std::this_thread::sleep_for(failure.empty() ? 5min : 1min);
    }
  }).detach();
}

Published Board::published() const {
  const std::lock_guard lock(mutex_);
  return published_;
}

Published Board::published_with_diagnoses() const {
  std::unique_lock lock(mutex_);
  news_.wait_for(lock, 2s, [this, wanted = views_] { return diagnosed_ >= wanted || !published_.view; });
  return published_;
}

SharedReply Board::ask(const Question& question, Duration limit) {
  std::unique_lock lock(cluster_mutex_);
  Apart copy([&] { return reply_or_error([&] { return json_reply(question(cluster_)); })->packed(); });
  lock.unlock();
  const Apart::Result result = copy.wait(limit);
  if (result.text) return Reply::unpacked(*result.text);
  return refusal_reply({503,
                        result.is_late ? "there was no answer within the limit of " + format_age(limit)
                                       : "the process that worked on it died",
                        "Ask on the command line, which has no such limit."});
}

std::shared_ptr<const Diagnoses> Board::diagnose_all() {
  const Question why = [this](const Snapshot& cluster) {
    return report::why_json(diagnose(cluster, catalog_, {}, activities_.value_or(Activities{})), cluster.findings);
  };
  return std::make_shared<Diagnoses>(diagnoses_of(reply_or_error([&] { return ask(why, time_to_diagnose); })));
}

void Board::publish_view() {
  auto view = std::make_shared<const View>(cluster_, catalog_, activities_ ? &*activities_ : nullptr, team_label_);
  // Diagnoses from before a time of blindness are not shown beside a new view.
  const auto first = published().view ? nullptr : diagnose_all();
  const std::lock_guard lock(mutex_);
  published_.sight = {Sight::State::seeing};
  published_.seen_at = cluster_.taken_at;
  published_.view.swap(view);
  ++views_;
  if (first) {
    published_.diagnoses = first;
    diagnosed_ = views_;
  }
  news_.notify_all();
}

void Board::publish_blindness(Sight sight) {
  const std::lock_guard lock(mutex_);
  published_.sight = std::move(sight);
  published_.view = nullptr;
  published_.diagnoses = nullptr;
  news_.notify_all();
}

bool Board::take_changes(bool is_due) {
  mirror_->wait_for_changes(250ms);
  const std::lock_guard lock(cluster_mutex_);
  const bool has_changes = mirror_->apply_changes(cluster_);
  if (mirror_->sight().state != Sight::State::seeing) return false;
  cluster_.taken_at = now();
  std::unique_lock news(mutex_);
  const auto measured = std::exchange(measured_, std::nullopt);
  if (published_.view) published_.seen_at = cluster_.taken_at;
  news.unlock();
  if (measured) {
    activities_ = *measured ? std::optional(advise::activities_of(**measured, cluster_, catalog_)) : std::nullopt;
    measured_at_ = now();
  }
  if (activities_) forget_newer_pods(*activities_, cluster_, measured_at_);
  return has_changes || measured || is_due;
}

void Board::keep_refreshing() {
  // Ages grow and events lapse without any change.
  constexpr Duration longest_life_of_a_view = 15s;
  constexpr Duration time_between_trims = 10s;
  Steady::time_point viewed;
  Steady::time_point trimmed;
  for (;;) {
    Steady::time_point start = Steady::now();
    try {
      const bool has_changed = take_changes(start - viewed > longest_life_of_a_view || !published().view);
      start = Steady::now();
      if (Sight sight = mirror_->sight(); sight.state != Sight::State::seeing) {
        publish_blindness(std::move(sight));
      } else if (has_changed) {
        publish_view();
        viewed = start;
      }
    } catch (const Error& error) {
      publish_blindness({Sight::State::blind, error.what(), error.remedy()});
    }
    if (start - trimmed > time_between_trims) {
      local::platform::return_free_memory();
      trimmed = start;
    }
    std::this_thread::sleep_for(50ms);
  }
}

void Board::keep_diagnosing() {
  for (;;) {
    std::unique_lock lock(mutex_);
    news_.wait(lock, [this] { return published_.view && diagnosed_ < views_; });
    const std::uint64_t view = views_;
    lock.unlock();
    const Steady::time_point start = Steady::now();
    auto diagnoses = diagnose_all();
    lock.lock();
    if (published_.view && diagnosed_ < view) {
      published_.diagnoses = std::move(diagnoses);
      diagnosed_ = view;
    }
    lock.unlock();
    news_.notify_all();
    rest_after(start, 100ms);
  }
}

}  // namespace gpupool::serve
