#include "metrics/scrapes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cost/ledger.hpp"
#include "metrics/labels.hpp"

namespace gpupool::metrics {
namespace {

constexpr double exporter_default_interval = 30;

std::string values_of(const Labels& labels, std::initializer_list<std::string_view> names) {
  std::string text;
  for (const std::string_view name : names) (text += value_of(labels, name)) += '\n';
  return text;
}

// The middle gap of those in the period. Where it has too few, the smallest around it, since a hole only lengthens one.
std::optional<double> interval_in(std::span<const Sample> samples, double from, double to) {
  std::vector<double> within;
  std::optional<double> smallest;
  for (std::size_t i = 1; i < samples.size(); ++i) {
    const double gap = samples[i].time - samples[i - 1].time;
    smallest = std::min(smallest.value_or(gap), gap);
    if (samples[i - 1].time >= from && samples[i].time <= to) within.push_back(gap);
  }
  const auto gap = within.size() < 3 ? smallest : advise::quantile(std::move(within), 0.5);
  return gap ? std::optional(std::max(std::round(*gap), 1.0)) : std::nullopt;
}

}  // namespace

std::size_t series_hash(const Labels& labels) {
  std::string text;
  for (const auto& [name, value] : labels) {
    if (name != "__name__") (((text += name) += '=') += value) += '\n';
  }
  return std::hash<std::string>()(text);
}

advise::Track as_seconds(const advise::Track& counts, const std::function<double(int)>& length,
                         const advise::Window& window) {
  const auto step = static_cast<double>(window.step.count());
  advise::Track seconds;
  for (const auto& [period, count] : counts.points()) {
    const double each = length(period);
    const double room = cost::seconds_in(window, period);
    // Where they do not go into a period evenly, a full one has now one more and now one less.
    const bool is_full = count > 0 && count >= std::floor(room / each);
    seconds.raise(period, is_full ? room : count * each);
    double left = each > step ? count * each - room : 0;
    for (int next = period + 1; left > 0 && next < window.periods(); ++next, left -= step)
      seconds.raise(next, std::min(left, step));
  }
  return seconds;
}

void Scrapes::ask_counts(Rounds& rounds, const std::function<void(const Labels&)>& on_series) {
  rounds.by_period(over_time("count_over_time", metric_, more_, split_label_),
                   [this, on_series](const Labels& labels, std::span<const Sample> samples) {
                     const auto [entry, is_new] = by_hash_.try_emplace(series_hash(labels), series_.size());
                     if (is_new) {
                       std::string job = values_of(labels, {"job", "prometheus", "prometheus_replica", "replica"});
                       const auto [target, added] = by_name_.try_emplace(
                           job + values_of(labels, {"instance", "Hostname", "hostname"}), targets_.size());
                       if (added) targets_.push_back({std::move(job)});
                       series_.push_back({entry->first, target->second});
                       for (const std::string& name : {split_label_, "exported_" + split_label_, std::string("uuid")}) {
                         if (labels.contains(name)) series_.back().handle = {name, labels.at(name)};
                       }
                       on_series(labels);
                     }
                     Series& series = series_[entry->second];
                     for (const Sample& sample : samples) {
                       series.counts.raise(static_cast<int>(sample.time), sample.value);
                       targets_[series.target].most.raise(static_cast<int>(sample.time), sample.value);
                     }
                   });
}

void Scrapes::ask_intervals(Rounds& rounds) {
  constexpr std::size_t most_probes = 16;
  struct Example {
    const Series* series = nullptr;
    int period = 0;
    std::int64_t weight = 0;
  };
  // The example is the one with most samples around it, and then the same whatever order the replies came in.
  const auto merit = [](const Series& series, int period) {
    return std::tuple(series.counts.at(period - 1).value_or(0) + series.counts.at(period + 1).value_or(0), period,
                      series.hash);
  };
  std::map<Pace, Example> examples;
  for (const Series& series : series_) {
    const Target& target = targets_[series.target];
    Example* example = nullptr;
    double previous = 0;
    for (const auto& [period, count] : series.counts.points()) {
      if (count != target.most.at(period)) continue;
      if (example == nullptr || count != previous) example = &examples[{target.job, static_cast<int>(count)}];
      previous = count;
      if (example->weight++ == 0 || merit(series, period) > merit(*example->series, example->period))
        *example = {&series, period, example->weight};
    }
  }
  probed_.reserve(examples.size());
  for (const auto& entry : examples) probed_.push_back(entry.first);
  std::ranges::stable_sort(probed_, std::greater<>(), [&](const Pace& pace) { return examples.at(pace).weight; });
  probed_.resize(std::min(probed_.size(), most_probes));

  const advise::Window& window = rounds.window();
  for (const Pace& pace : probed_) {
    const Example& example = examples.at(pace);
    const auto& [label, value] = example.series->handle;
    const std::string more =
        label.empty() ? more_ : fmt::format("{}={}{}{}", label, promql_string(value), more_.empty() ? "" : ",", more_);
    const auto promql = [metric = metric_, more](const std::string& matchers, const std::string& range) {
      return fmt::format("{}[{}]", selector(metric, matchers, more), range);
    };
    const Time end = window.end_of(example.period);
    const advise::Seconds reach = pace.second < 4 ? std::chrono::hours(24) : advise::Seconds(0);
    const auto to = static_cast<double>(end.time_since_epoch().count());
    rounds.over(end - window.step - reach, std::min(end + reach, window.end), {metric_, promql, split_label_},
                [this, pace, hash = example.series->hash, to, from = to - static_cast<double>(window.step.count())](
                    const Labels& labels, std::span<const Sample> samples) {
                  const auto interval = series_hash(labels) == hash ? interval_in(samples, from, to) : std::nullopt;
                  if (!interval) return;
                  double& kept = intervals_.try_emplace(pace, *interval).first->second;
                  kept = std::min(kept, *interval);
                });
  }
}

// A period that a target fills, as it does the next, sets its interval from there on.
void Scrapes::settle(Target& target, const advise::Window& window) const {
  const auto step = static_cast<double>(window.step.count());
  advise::Track filled;
  std::optional<double> interval;
  for (const auto& [period, count] : target.most.points()) {
    const auto known = intervals_.find({target.job, static_cast<int>(count)});
    if (known == intervals_.end() || std::abs(count * known->second - step) >= known->second) continue;
    const bool goes_on = std::abs(target.most.at(period + 1).value_or(-2) - count) <= 1;
    if (goes_on) filled.raise(period, known->second);
  }
  if (!filled.empty()) interval = filled.at(filled.first());
  for (const bool of_its_job : {true, false}) {
    for (const Pace& pace : probed_) {
      if (!interval && (pace.first == target.job || !of_its_job) && intervals_.contains(pace))
        interval = intervals_.at(pace);
    }
  }
  for (int period = target.most.first(); period <= target.most.last(); ++period) {
    if (filled.at(period)) interval = filled.at(period);
    target.intervals.raise(period, interval.value_or(exporter_default_interval));
  }
}

advise::Track Scrapes::seconds(std::size_t series, const advise::Window& window) {
  Target& target = targets_[series_[series].target];
  if (target.intervals.empty()) settle(target, window);
  return as_seconds(
      series_[series].counts, [&](int period) { return *target.intervals.at(period); }, window);
}

double Scrapes::interval(std::size_t series, int period) const {
  const advise::Track& intervals = targets_[series_[series].target].intervals;
  return *intervals.at(std::clamp(period, intervals.first(), intervals.last()));
}

double Scrapes::longest_interval() const {
  double longest = 0;
  for (const Target& target : targets_) longest = std::max(longest, target.intervals.highest());
  return longest;
}

}  // namespace gpupool::metrics
