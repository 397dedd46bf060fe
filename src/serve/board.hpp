// Holds the one snapshot, and publishes views of it.
#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>

#include "advise/history.hpp"
#include "kube/mirror.hpp"
#include "serve/view.hpp"

namespace gpupool::serve {

// Runs in a copy of the process, so it may change the snapshot.
using Question = std::function<Json(Snapshot&)>;

struct Published {
  Sight sight;
  std::optional<Time> seen_at;
  // Both are null unless the cluster is seen.
  std::shared_ptr<const View> view;
  std::shared_ptr<const Diagnoses> diagnoses;
  std::string metrics_failure;  // why idleness is not known, though there is a Prometheus
};

// Its threads last as long as the process.
class Board {
 public:
  // These two start it. The first throws what `usage` would.
  Board(Snapshot cluster, MigCatalog catalog, std::optional<Activities> activities, std::string team_label);
  Board(kube::Mirror mirror, MigCatalog catalog, std::string team_label);

  // Reads anew every few minutes which holders are idle.
  void follow_history(std::function<advise::History()> read);

  [[nodiscard]] Published published() const;
  // Waits a little for the diagnoses to catch up with the view.
  [[nodiscard]] Published published_with_diagnoses() const;
  [[nodiscard]] SharedReply ask(const Question& question, Duration limit);
  [[nodiscard]] const MigCatalog& catalog() const { return catalog_; }

 private:
  void keep_refreshing();
  void keep_diagnosing();
  // Whether anything has changed.
  bool take_changes(bool is_due);
  void publish_view();
  void publish_blindness(Sight sight);
  [[nodiscard]] std::shared_ptr<const Diagnoses> diagnose_all();

  const MigCatalog catalog_;
  const std::string team_label_;
  std::optional<kube::Mirror> mirror_;

  std::mutex cluster_mutex_;  // held to change these or to copy the process; the one thread that writes reads without
  Snapshot cluster_;
  std::optional<Activities> activities_;
  Time measured_at_;

  mutable std::mutex mutex_;
  mutable std::condition_variable news_;
  Published published_;
  std::uint64_t views_ = 0;
  std::uint64_t diagnosed_ = 0;                             // the view that the diagnoses are at least as new as
  std::optional<std::optional<advise::History>> measured_;  // since the last view; nothing inside for a failure
};

}  // namespace gpupool::serve
