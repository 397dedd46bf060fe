#pragma once

#include <array>
#include <deque>

#include "cost/ledger.hpp"
#include "metrics/scrapes.hpp"

namespace gpupool::metrics {

// Reads kube-state-metrics' part of a ledger. Its steps share their rounds with the exporter's, in this order.
class RecordReader {
 public:
  // `on_series` sees the labels of each series of a pod's limits or a node's units.
  RecordReader(Rounds& rounds, cost::Ledger& ledger, std::function<void(const Labels&)> on_series);

  void ask_counts();
  void ask_intervals();
  // Once the ledger has its holdings.
  void ask_about_pods();
  void ask_about_owners();
  void finish();

 private:
  struct Limit {
    std::size_t hash = 0;
    ObjectRef pod;
    std::string uid;
    std::string node;
    std::string container;
    std::string resource;
  };
  struct Extent {
    int first = 0;
    int last = 0;
  };
  using Extents = std::map<ObjectRef, Extent>;
  using Ask = std::function<void(const std::string& matcher, int first, int last)>;

  void settle_nodes();
  void settle_bookings();
  void in_batches(const Extents& objects, const std::string& label, const Ask& ask) const;
  void ask_phases(const Extents& named);
  void ask_owners(const Extents& objects, const char* metric, const std::string& label);
  void ask_labels(const Extents& objects, const char* metric, const std::string& label, bool with_times);

  Rounds& rounds_;
  cost::Ledger& ledger_;
  std::function<void(const Labels&)> on_series_;
  bool is_moved_aside_ = false;  // pods are named in "exported_pod"
  Scrapes limit_scrapes_;
  std::deque<Limit> limits_;
  std::unordered_map<std::size_t, double> amounts_;           // by a limit's hash
  std::vector<std::pair<std::string, std::size_t>> origins_;  // each booking's uid, and one of its series
  std::array<Scrapes, 2> node_scrapes_;
  std::array<std::vector<std::string>, 2> node_names_;
  Extents pods_;
  std::map<std::pair<ObjectRef, std::string>, advise::Track> finished_;  // by pod and uid: samples in each period
};

}  // namespace gpupool::metrics
