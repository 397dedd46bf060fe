// How long each series was there. Counting its samples in each period is the cheapest thing that a server can do with
// all of them, and takes no lookback, which would keep a pod on its card for five minutes after it left. A count times
// the scrape interval is time. The interval differs from job to job and can be changed, and a count cannot tell a
// longer one from a hole, so a few raw samples are read for each count that a target keeps to.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "metrics/rounds.hpp"

namespace gpupool::metrics {

// The same for all metrics of one series.
[[nodiscard]] std::size_t series_hash(const Labels& labels);

// Seconds, for so many things of that length in each period. What a period cannot hold runs on into the next only when
// they are longer than it.
[[nodiscard]] advise::Track as_seconds(const advise::Track& counts, const std::function<double(int)>& length,
                                       const advise::Window& window);

class Scrapes {
 public:
  // The label is one that few series share a value of.
  Scrapes(std::string metric, std::string more, std::string split_label)
      : metric_(std::move(metric)), more_(std::move(more)), split_label_(std::move(split_label)) {}

  // Series are numbered from zero as they come, and `on_series` gets each once.
  void ask_counts(Rounds& rounds, const std::function<void(const Labels&)>& on_series);
  // In a later round.
  void ask_intervals(Rounds& rounds);

  // These are for after that.
  [[nodiscard]] std::size_t size() const { return series_.size(); }
  [[nodiscard]] advise::Track seconds(std::size_t series, const advise::Window& window);
  // These two are for after `seconds`.
  [[nodiscard]] double interval(std::size_t series, int period) const;
  [[nodiscard]] double longest_interval() const;

 private:
  struct Series {
    std::size_t hash = 0;
    std::size_t target = 0;
    std::pair<std::string, std::string> handle;  // a label to find it by
    advise::Track counts;
  };
  struct Target {
    std::string job;
    advise::Track most;  // of any of its series
    advise::Track intervals;
  };
  using Pace = std::pair<std::string, int>;  // a job, and a count

  void settle(Target& target, const advise::Window& window) const;

  std::string metric_;
  std::string more_;
  std::string split_label_;
  std::deque<Series> series_;
  std::unordered_map<std::size_t, std::size_t> by_hash_;
  std::vector<Target> targets_;
  std::map<std::string, std::size_t> by_name_;
  std::map<Pace, double> intervals_;
  std::vector<Pace> probed_;  // the commonest first
};

}  // namespace gpupool::metrics
