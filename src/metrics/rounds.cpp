#include "metrics/rounds.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/side_by_side.hpp"

namespace gpupool::metrics {

void Rounds::add(const advise::Window& part, const Sink& sink, std::function<void(Prometheus&, const Sink&)> ask) {
  if (progress_ != nullptr) ++progress_->asked;
  tasks_.emplace_back([this, part, sink, ask = std::move(ask)] {
    if (failed_) return;
    advise::History record{.window = part};
    Prometheus server(endpoint_, options_, record);
    try {
      ask(server, [&](const Labels& labels, std::span<const Sample> samples) {
        const std::scoped_lock lock(sinks_);
        sink(labels, samples);
      });
    } catch (...) {
      failed_ = true;
      throw;
    }
    const std::scoped_lock lock(sinks_);
    if (record.partial && findings_.empty()) findings_ = record.findings;
    if (progress_ != nullptr) ++progress_->answered;
  });
}

void Rounds::by_period(const Question& question, const Sink& sink, int first, int last, advise::Seconds late) {
  // Keeps a reply for 1,000 cards near a megabyte.
  constexpr int periods_a_query = 48;
  const Sink numbered = [sink, late, window = window_](const Labels& labels, std::span<const Sample> samples) {
    std::vector<Sample> by_number(samples.begin(), samples.end());
    for (Sample& sample : by_number) sample.time = window.period_of(time_of(sample.time) - late);
    sink(labels, by_number);
  };
  if (first == 0 && window_.end_of(-1) < window_.start()) {
    over(window_.start() + late, window_.end_of(0) + late, question, numbered);
    first = 1;
  }
  for (; first <= last; first += periods_a_query) {
    const int count = std::min(periods_a_query, last - first + 1);
    add({window_.end_of(first + count - 1) + late, window_.step * count, window_.step}, numbered,
        [question](Prometheus& server, const Sink& locked) { server.by_period(question, 1, locked); });
  }
}

void Rounds::over(Time from, Time to, const Question& question, const Sink& sink) {
  add(window_, sink, [=](Prometheus& server, const Sink& locked) { server.over(from, to, question, locked); });
}

void Rounds::run() {
  // One is read while the server works on the other. More would each hold a reply, and take more of a shared server.
  constexpr std::size_t at_once = 2;
  run_side_by_side(std::exchange(tasks_, {}), at_once);
}

Question over_time(std::string function, std::string metric, std::string more, std::string split_label) {
  std::string purpose = metric;
  return {std::move(purpose),
          [function = std::move(function), metric = std::move(metric), more = std::move(more)](
              const std::string& matchers, const std::string& range) {
            return fmt::format("{}({}[{}] offset 1ms)", function, selector(metric, matchers, more), range);
          },
          std::move(split_label)};
}

}  // namespace gpupool::metrics
