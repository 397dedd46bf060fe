// Every figure comes from a function over a range, which reads each sample; a plain range query would read one a step.
// The peak is asked for over the whole window too, since query front ends move a range query's end back to a step.
// DCGM's blank values are huge numbers that no such function can skip, so a series that has one is read raw.

#include "metrics/history.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <unordered_map>

#include "base/text.hpp"
#include "base/units.hpp"
#include "metrics/labels.hpp"
#include "metrics/records.hpp"

namespace gpupool::metrics {
namespace {

using advise::Gauge;
using advise::Series;

struct Metric {
  const char* name;
  double divisor = 1;
  bool cards_only = false;  // reads a constant 0 on a slice
};

// One quantity under its names before and since exporter 4.9.
struct GaugeKind {
  const char* title;
  Gauge Series::*gauge;
  std::vector<Metric> metrics;
  double blank_from;  // after the divisor
};

constexpr double mebibyte = bytes_per_mebibyte;
constexpr double blank_mebibytes = 1 << 27;
constexpr double blank_ratio = 1e6;
constexpr std::string_view source_label = "gpupool_metric";

GaugeKind memory_kind() {
  return {
      "memory", &Series::memory, {{"DCGM_FI_DEV_FB_USED"}, {"DCGM_FI_DEV_FB_USED_BYTES", mebibyte}}, blank_mebibytes};
}

// The larger of the two counts, since either can be stuck at 0.
GaugeKind compute_kind() {
  return {"compute",
          &Series::compute,
          {{"DCGM_FI_DEV_GPU_UTIL", 100, true},
           {"DCGM_FI_DEV_GPU_UTIL_RATIO", 1, true},
           {"DCGM_FI_PROF_GR_ENGINE_ACTIVE"},
           {"DCGM_FI_PROF_GR_ENGINE_UTIL_RATIO"}},
          blank_ratio};
}

GaugeKind bandwidth_kind() {
  return {"memory bandwidth",
          &Series::bandwidth,
          {{"DCGM_FI_PROF_DRAM_ACTIVE"}, {"DCGM_FI_PROF_DRAM_UTIL_RATIO"}},
          blank_ratio};
}

// `pattern` has {0} for the selector and {1} for the range. Range functions drop a series' name, so a label keeps it.
Question question_on(const GaugeKind& kind, const std::string& figure, std::string pattern) {
  return {.purpose = fmt::format("{}: {}", kind.title, figure),
          .promql = [metrics = kind.metrics, pattern = std::move(pattern)](const std::string& matchers,
                                                                           const std::string& range) {
            std::vector<std::string> parts;
            for (const Metric& metric : metrics) {
              std::string part = fmt::format(fmt::runtime(pattern), selector(metric.name, matchers), range);
              if (metrics.size() == 1) return part;
              parts.push_back(fmt::format(R"(label_replace({}, "{}", "{}", "", ""))", part, source_label, metric.name));
            }
            return join(parts, " or ");
          }};
}

const Metric& metric_of(const GaugeKind& kind, const Labels& labels) {
  const auto found = std::ranges::find(kind.metrics, value_of(labels, source_label), &Metric::name);
  return found == kind.metrics.end() ? kind.metrics.front() : *found;
}

void raise_to(std::optional<double>& kept, double value) { kept = std::max(kept.value_or(value), value); }

class DcgmReader {
 public:
  DcgmReader(const Endpoint& endpoint, const QueryOptions& options, advise::History& history)
      : endpoint_(endpoint), options_(options), history_(history), server_(endpoint, options, history) {}

  void run() {
    GaugeKind memory = memory_kind();
    read_peaks(memory);
    read_gauge(memory);
    for (GaugeKind kind : {compute_kind(), bandwidth_kind()}) {
      read_peaks(kind);
      read_gauge(kind);
    }
    int last = 0;
    for (Series& series : history_.series) {
      last = std::max(last, series.memory.samples.last());
      settle_peak(series.memory);
    }
    const Time to = window().end_of(last);
    const Time from = to - std::max<advise::Seconds>(window().step, std::chrono::hours(1));
    read_present(memory, from, to);
    read_records(server_, history_, from, to);
  }

 private:
  using Key = std::pair<std::size_t, std::string_view>;  // a series and a metric's name

  [[nodiscard]] const advise::Window& window() const { return history_.window; }
  [[nodiscard]] static bool is_memory(const GaugeKind& kind) { return kind.gauge == &Series::memory; }

  // Nothing for a series that the peak query did not show, which lies before the window.
  std::optional<std::size_t> place_of(const Labels& labels, const Metric& metric, bool add = false) {
    Series series = labels_.identify(labels);
    if (metric.cards_only && !series.profile.empty()) return std::nullopt;
    const std::string key = join({series.card, series.instance, series.profile, series.ns, series.pod}, "\n");
    if (const auto found = places_.find(key); found != places_.end()) {
      history_.series[found->second].marked_shared |= series.marked_shared;
      return found->second;
    }
    if (!add) return std::nullopt;
    history_.series.push_back(std::move(series));
    return places_[key] = history_.series.size() - 1;
  }

  // Calls `take(gauge, sample, value)` for each sample, unless the series has a blank value in it.
  template <class Take>
  Sink into(const GaugeKind& kind, Take take) {
    return [this, &kind, take](const Labels& labels, std::span<const Sample> samples) {
      const Metric& metric = metric_of(kind, labels);
      const auto place = place_of(labels, metric);
      if (!place || blanks_.contains({*place, metric.name})) return;
      for (const Sample& sample : samples) {
        const double value = sample.value / metric.divisor;
        if (value >= 0 && value < kind.blank_from) {
          take(history_.series[*place].*kind.gauge, sample, value);
        } else if (samples.size() == 1) {
          blanks_.emplace(*place, metric.name);
        }
      }
    };
  }

  // Also finds out which series there are, and narrows `kind` to the names that are in use.
  void read_peaks(GaugeKind& kind) {
    std::vector<std::pair<Labels, double>> peaks;
    server_.over(window().start(), window().end, question_on(kind, "peak", "max_over_time({0}[{1}])"),
                 [&](const Labels& labels, std::span<const Sample> samples) {
                   labels_.learn(labels);
                   peaks.emplace_back(labels, samples.front().value);
                 });
    if (peaks.empty() && is_memory(kind)) throw no_dcgm_series(endpoint_, options_, window());
    ClusterNames clusters;
    for (const auto& peak : peaks) clusters.learn(peak.first);
    clusters.refuse_several(endpoint_);
    const Sink sink = into(kind, [](Gauge& gauge, Sample, double value) { raise_to(gauge.peak, value); });
    std::set<std::string_view> in_use;
    for (const auto& [labels, peak] : peaks) {
      const Metric& metric = metric_of(kind, labels);
      if (place_of(labels, metric, true)) in_use.insert(metric.name);
      const Sample sample{.value = peak};
      sink(labels, {&sample, 1});
      if (labels.contains("uuid")) card_label_ = "uuid";
    }
    std::erase_if(kind.metrics, [&](const Metric& metric) { return !in_use.contains(metric.name); });
  }

  void read_gauge(const GaugeKind& kind) {
    if (kind.metrics.empty()) return;
    // The mean also finds NaN, which the peak passes over and which would drag a percentile down.
    server_.over(window().start(), window().end, question_on(kind, "mean", "avg_over_time({0}[{1}])"),
                 into(kind, [](Gauge& gauge, Sample, double value) { raise_to(gauge.mean, value); }));
    const Sink periods = into(kind, [this](Gauge& gauge, Sample sample, double value) {
      gauge.by_period.raise(window().period_of(time_of(sample.time)), value);
    });
    if (is_memory(kind)) {
      server_.by_period(question_on(kind, "peak of each period", "max_over_time({0}[{1}])"), devices(), periods);
    } else {
      const std::string pattern = fmt::format("quantile_over_time({:g}, {{0}}[{{1}}])", history_.percentile / 100);
      Question whole = question_on(kind, "percentile", pattern);
      whole.needs_whole_range = true;
      server_.over(window().start(), window().end, whole,
                   into(kind, [](Gauge& gauge, Sample, double value) { raise_to(gauge.percentile, value); }));
      if (kind.gauge == &Series::compute) {
        server_.by_period(question_on(kind, "percentile of each period", pattern), devices() * kind.metrics.size(),
                          periods);
      }
    }
    server_.by_period(question_on(kind, "samples in each period", "count_over_time({0}[{1}])"),
                      devices() * kind.metrics.size(), into(kind, [this](Gauge& gauge, Sample sample, double) {
                        gauge.samples.raise(window().period_of(time_of(sample.time)), sample.value);
                      }));
    for (const Metric& metric : kind.metrics) read_around_blanks(kind, metric);
  }

  [[nodiscard]] std::size_t devices() const {
    std::set<std::pair<std::string_view, std::string_view>> seen;
    for (const Series& series : history_.series) seen.emplace(series.card, series.instance);
    return seen.size();
  }

  void read_around_blanks(const GaugeKind& kind, const Metric& metric) {
    constexpr std::size_t cards_a_request = 8;
    std::set<std::string> cards;
    for (const auto& [place, name] : blanks_) {
      if (name == metric.name) cards.insert(history_.series[place].card);
    }
    while (!cards.empty()) {
      std::vector<std::string> batch;
      while (!cards.empty() && batch.size() < cards_a_request) batch.push_back(cards.extract(cards.begin()).value());
      const auto promql = [&](const std::string& matchers, const std::string& range) {
        return fmt::format("{}[{}]", selector(metric.name, matchers, card_label_ + "=~" + any_of_regex(batch)), range);
      };
      std::map<std::size_t, std::vector<Sample>> raw;
      server_.over(window().start(), window().end,
                   {fmt::format("{}: series with blank values", metric.name), promql, card_label_},
                   [&](const Labels& labels, std::span<const Sample> samples) {
                     const auto place = place_of(labels, metric);
                     if (!place || !blanks_.contains({*place, metric.name})) return;
                     for (const Sample& sample : samples) {
                       const double value = sample.value / metric.divisor;
                       if (value >= 0 && value < kind.blank_from) raw[*place].push_back({sample.time, value});
                     }
                   });
      for (const auto& [place, samples] : raw) summarise(kind, history_.series[place].*kind.gauge, samples);
    }
  }

  void summarise(const GaugeKind& kind, Gauge& gauge, const std::vector<Sample>& samples) const {
    std::vector<double> all;
    std::map<int, std::vector<double>> periods;
    for (const Sample& sample : samples) {
      all.push_back(sample.value);
      periods[window().period_of(time_of(sample.time))].push_back(sample.value);
    }
    const double fraction = is_memory(kind) ? 1 : history_.percentile / 100;
    raise_to(gauge.peak, *std::ranges::max_element(all));
    raise_to(gauge.mean, std::accumulate(all.begin(), all.end(), 0.0) / static_cast<double>(all.size()));
    raise_to(gauge.percentile, advise::quantile(std::move(all), fraction));
    for (auto& [period, values] : periods) {
      gauge.samples.raise(period, static_cast<double>(values.size()));
      gauge.by_period.raise(period, advise::quantile(std::move(values), fraction));
    }
  }

  // The whole window's peak has the last word, whatever a front end did to the periods.
  void settle_peak(Gauge& gauge) const {
    if (!gauge.peak) return;
    gauge.by_period.cap(*gauge.peak);
    if (gauge.by_period.highest() < *gauge.peak - 1) gauge.by_period.raise(window().periods() - 1, *gauge.peak);
  }

  void read_present(const GaugeKind& memory, Time from, Time to) {
    const auto series_of = [&](const Labels& labels) {
      const auto place = place_of(labels, metric_of(memory, labels));
      return place ? &history_.series[*place] : nullptr;
    };
    // A subquery's steps fall on whole minutes, and so miss the seconds before `to`.
    server_.over(
        from, to,
        question_on(memory, "when each was last seen", "(timestamp({0}) or max_over_time(timestamp({0})[{1}:1m]))"),
        [&](const Labels& labels, std::span<const Sample> samples) {
          Series* series = series_of(labels);
          if (series != nullptr) series->last_seen = std::max(series->last_seen, {time_of(samples.front().value)});
        });
    const auto promql = [&](const std::string& matchers, const std::string& range) {
      std::vector<std::string> parts;
      for (const Metric& used : memory.metrics) {
        const bool bytes = used.divisor > 1;
        parts.push_back(fmt::format("(last_over_time({1}[{0}]) + last_over_time({2}[{0}])){3}", range,
                                    selector(used.name, matchers),
                                    selector(bytes ? "DCGM_FI_DEV_FB_FREE_BYTES" : "DCGM_FI_DEV_FB_FREE", matchers),
                                    bytes ? " / 1048576" : ""));
      }
      return join(parts, " or ");
    };
    server_.over(from, to, {"memory: used plus free", promql},
                 [&](const Labels& labels, std::span<const Sample> samples) {
                   Series* series = series_of(labels);
                   const double total = samples.front().value;
                   if (series != nullptr && total > 0 && total < blank_mebibytes) raise_to(series->capacity, total);
                 });
  }

  const Endpoint& endpoint_;
  const QueryOptions& options_;
  advise::History& history_;
  Prometheus server_;
  LabelReader labels_;
  std::string card_label_ = "UUID";
  std::unordered_map<std::string, std::size_t> places_;
  std::set<Key> blanks_;
};

}  // namespace

Error no_dcgm_series(const Endpoint& endpoint, const QueryOptions& options, const advise::Window& window) {
  return {
      ErrorKind::environment,
      fmt::format("{} has no DCGM series (DCGM_FI_DEV_FB_USED or DCGM_FI_DEV_FB_USED_BYTES){} between {} and {}",
                  endpoint.name, options.matchers.empty() ? "" : " with " + options.matchers,
                  format_time(window.start()), format_time(window.end)),
      "Likely causes: dcgm-exporter is not running, or not scraped (its ServiceMonitor is off, or lacks the label "
      "that Prometheus selects); this is another cluster's Prometheus, or another tenant's; --cluster-label matches "
      "nothing; --end and --window lie outside the retention."};
}

void ClusterNames::learn(const Labels& labels) {
  for (const char* label : {"cluster", "k8s_cluster", "cluster_name", "kubernetes_cluster"}) {
    if (const std::string_view name = value_of(labels, label); !name.empty()) by_label_[label].emplace(name);
  }
}

void ClusterNames::refuse_several(const Endpoint& endpoint) const {
  for (const auto& [label, names] : by_label_) {
    if (names.size() < 2) continue;
    throw bad_input(
        {}, fmt::format("{} holds several clusters: {}", endpoint.name, abridged({names.begin(), names.end()})),
        fmt::format("Choose one with --cluster-label {}.", shell_word(fmt::format("{}={}", label, *names.begin()))));
  }
}

advise::History read_history(const Endpoint& endpoint, const QueryOptions& options, const advise::Window& window,
                             double percentile) {
  advise::History history{.window = window, .percentile = percentile, .source = endpoint.name};
  DcgmReader(endpoint, options, history).run();
  return history;
}

Observed<bool> has_dcgm_series(const Endpoint& endpoint, const QueryOptions& options, const advise::Window& window) {
  advise::History record{.window = window};
  bool found = false;
  try {
    const Time from = std::max(window.start(), window.end - std::chrono::hours(24));
    Prometheus(endpoint, options, record)
        .over(from, window.end, question_on(memory_kind(), "any", "count(count_over_time({0}[{1}]))"),
              [&](const Labels&, std::span<const Sample>) { found = true; });
  } catch (const Error& error) {
    return Unobservable{error.what()};
  }
  return found;
}

}  // namespace gpupool::metrics
