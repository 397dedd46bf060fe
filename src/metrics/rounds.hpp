#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "metrics/prometheus.hpp"

namespace gpupool::metrics {

// For another thread to show.
struct QueryProgress {
  std::atomic<std::int64_t> asked = 0;
  std::atomic<std::int64_t> answered = 0;
};

// Queries that do not wait for each other, sent two at a time. Sinks are called one at a time.
class Rounds {
 public:
  Rounds(const Endpoint& endpoint, const QueryOptions& options, const advise::Window& window, QueryProgress* progress)
      : endpoint_(endpoint), options_(options), window_(window), progress_(progress) {}

  // A sample's `time` is the number of its period. Each evaluation is `late` after its period's end.
  void by_period(const Question& question, const Sink& sink, int first, int last, advise::Seconds late = {});
  void by_period(const Question& question, const Sink& sink) { by_period(question, sink, 0, window_.periods() - 1); }
  void over(Time from, Time to, const Question& question, const Sink& sink);
  // Sends all that was added, and throws as `Prometheus` does.
  void run();

  [[nodiscard]] const advise::Window& window() const { return window_; }
  [[nodiscard]] const std::vector<Finding>& findings() const { return findings_; }

 private:
  void add(const advise::Window& part, const Sink& sink, std::function<void(Prometheus&, const Sink&)> ask);

  const Endpoint& endpoint_;
  const QueryOptions& options_;
  advise::Window window_;
  QueryProgress* progress_;
  std::vector<std::function<void()>> tasks_;
  std::mutex sinks_;
  std::atomic<bool> failed_ = false;
  std::vector<Finding> findings_;
};

// `function(metric{matchers, more}[range])`, over a range that holds its start and not its end. A sample stands for the
// time that follows it, and servers differ on one that lies on the edge.
[[nodiscard]] Question over_time(std::string function, std::string metric, std::string more, std::string split_label);

}  // namespace gpupool::metrics
