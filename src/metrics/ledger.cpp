#include "metrics/ledger.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "advise/timeline.hpp"
#include "base/text.hpp"
#include "metrics/history.hpp"
#include "metrics/labels.hpp"
#include "metrics/ledger_records.hpp"

namespace gpupool::metrics {
namespace {

struct LoadMetric {
  const char* name;
  double full;
  std::size_t gauge;  // the old and the new name of one gauge follow each other in time
  bool cards_only;    // reads a constant 0 on a slice
};
constexpr LoadMetric load_metrics[] = {{"DCGM_FI_DEV_GPU_UTIL", 100, 0, true},
                                       {"DCGM_FI_DEV_GPU_UTIL_RATIO", 1, 0, true},
                                       {"DCGM_FI_PROF_GR_ENGINE_ACTIVE", 1, 1, false},
                                       {"DCGM_FI_PROF_GR_ENGINE_UTIL_RATIO", 1, 1, false}};

// The load is looked at once in each of these. That costs the server far more than counting, so for a large fleet and
// a long window it is not at every sample.
advise::Seconds load_step(double interval, std::size_t devices, const advise::Window& window) {
  constexpr std::int64_t most_looks = 3'000'000;
  constexpr std::int64_t close_enough = 300;
  for (const std::int64_t step : {5, 10, 15, 30, 60, 120, 300, 600, 900, 1200, 1800, 3600}) {
    const bool is_affordable = static_cast<std::int64_t>(devices) * (window.length.count() / step) <= most_looks;
    if (static_cast<double>(step) >= interval && (is_affordable || step >= close_enough)) return advise::Seconds(step);
  }
  return window.step;
}

class HoldingReader {
 public:
  HoldingReader(Rounds& rounds, std::function<void(const Labels&)> on_series)
      : rounds_(rounds), window_(rounds.window()), on_series_(std::move(on_series)) {}

  [[nodiscard]] bool has_series() const { return !entries_.empty(); }

  // A device is there for as long as any of these metrics has a series of it.
  void ask_counts(const std::vector<const char*>& names) {
    for (const char* name : names) {
      Counted& counted = counted_.emplace_back(Counted{Scrapes(name, "", "UUID")});
      counted.scrapes.ask_counts(rounds_, [this, &counted](const Labels& labels) {
        on_series_(labels);
        labels_.learn(labels);
        counted.entries.push_back(&entry_of(labels));
      });
    }
  }

  void ask_intervals() {
    for (Counted& counted : counted_) counted.scrapes.ask_intervals(rounds_);
  }

  // Without the idle times, which `ask_loads` asks for and `add_loads` adds.
  std::vector<cost::Holding> holdings() {
    std::map<Entry*, std::vector<std::pair<Scrapes*, std::size_t>>> sources;
    for (Counted& counted : counted_) {
      for (std::size_t i = 0; i < counted.entries.size(); ++i)
        sources[counted.entries[i]].emplace_back(&counted.scrapes, i);
    }
    std::vector<cost::Holding> all;
    all.reserve(entries_.size());
    for (auto& [key, entry] : entries_) {
      std::vector<advise::Track> copies;
      for (const auto& [scrapes, series] : sources[&entry]) copies.push_back(scrapes->seconds(series, window_));
      cost::Holding& holding = all.emplace_back(std::move(entry.holding));
      holding.seconds = any_of_copies(copies);
      // Only now is it known which `pod` labels name the exporter.
      if (entry.scraped_as != nullptr && names_the_exporter(holding, *entry.scraped_as)) holding.pod.clear();
      if (holding.pod.empty()) holding.ns.clear();
    }
    for (const Counted& counted : counted_) interval_ = std::max(interval_, counted.scrapes.longest_interval());
    counted_.clear();
    return all;
  }

  void ask_loads(const std::vector<cost::Holding>& holdings) {
    std::set<std::pair<std::string_view, std::string_view>> devices;
    for (const cost::Holding& holding : holdings) devices.emplace(holding.card, holding.instance);
    if (devices.empty()) return;
    step_ = load_step(interval_, devices.size(), window_);
    // A subquery's steps are multiples of its step since 1970, so it runs late, and looks back by as much.
    const advise::Seconds late = (step_ - window_.end.time_since_epoch() % step_) % step_;
    for (const LoadMetric& metric : load_metrics) {
      const auto promql = [&metric, late, step = step_.count()](const std::string& matchers, const std::string& range) {
        // One second less keeps a step out of two periods.
        const std::int64_t seconds = whole_seconds(parse_duration(range).value_or(Duration(0))) - 1;
        return fmt::format("sum_over_time((last_over_time({}[{}s] offset {}ms) < bool {:g})[{}s:{}s])",
                           selector(metric.name, matchers), step, late.count() * 1000 + 1,
                           advise::idle_load * metric.full, std::max<std::int64_t>(seconds, 1), step);
      };
      const auto sink = [this, &metric](const Labels& labels, std::span<const Sample> samples) {
        const auto entry = entries_.find(key_of(identity_of(labels)));
        if (entry == entries_.end() || (metric.cards_only && labels.contains("GPU_I_PROFILE"))) return;
        advise::Track& looks = entry->second.idle_looks.at(metric.gauge)[{&metric, series_hash(labels)}];
        for (const Sample& sample : samples) looks.raise(static_cast<int>(sample.time), sample.value);
      };
      rounds_.by_period({metric.name, promql}, sink, 0, window_.periods() - 1, late);
    }
  }

  // Either gauge can be stuck at 0, so a card is idle only for as long as both say so.
  void add_loads(std::vector<cost::Holding>& holdings) {
    const auto step = static_cast<double>(step_.count());
    const double each = step_ < window_.step ? step : std::max(step, interval_);
    auto holding = holdings.begin();
    for (auto& entry : entries_) {
      std::array<advise::Track, 2> idle;
      for (std::size_t gauge = 0; gauge < idle.size(); ++gauge) {
        std::vector<advise::Track> copies;
        for (const auto& looks : std::exchange(entry.second.idle_looks.at(gauge), {}))
          copies.push_back(as_seconds(
              looks.second, [each](int) { return each; }, window_));
        idle.at(gauge) = any_of_copies(copies);
      }
      for (const auto& [period, seconds] : holding->seconds.points()) {
        const auto one = idle[0].at(period);
        const auto other = idle[1].at(period);
        if (one || other)
          holding->idle.raise(period, std::min({one.value_or(seconds), other.value_or(seconds), seconds}));
      }
      ++holding;
    }
  }

 private:
  struct Entry {
    cost::Holding holding;
    const Labels* scraped_as = nullptr;  // its job and container, where its pod may yet turn out to be the exporter
    std::array<std::map<std::pair<const LoadMetric*, std::size_t>, advise::Track>, 2> idle_looks;  // by series
  };
  struct Counted {
    Scrapes scrapes;
    std::vector<Entry*> entries;  // of each series
  };

  // By a reader that has learnt nothing, so that a series is the same whenever it comes.
  static cost::Holding identity_of(const Labels& labels) {
    advise::Series series = LabelReader().identify(labels);
    return {std::move(series.node),    std::move(series.model), std::move(series.card), std::move(series.instance),
            std::move(series.profile), std::move(series.ns),    std::move(series.pod),  first_label(labels, {"vgpu"})};
  }

  static std::string key_of(const cost::Holding& h) {
    return join({h.node, h.card, h.instance, h.profile, h.ns, h.pod, h.replica}, "\n");
  }

  Entry& entry_of(const Labels& labels) {
    cost::Holding holding = identity_of(labels);
    Entry& entry = entries_[key_of(holding)];
    if (!entry.holding.card.empty()) holding.model = std::max(holding.model, entry.holding.model);
    entry.holding = std::move(holding);
    if (entry.holding.pod.empty() || labels.contains("exported_pod") || !labels.contains("pod")) return entry;
    Labels scraped_as;
    for (const char* name : {"job", "container"}) {
      if (labels.contains(name)) scraped_as[name] = labels.at(name);
    }
    entry.scraped_as = &*scraped_as_.insert(std::move(scraped_as)).first;
    return entry;
  }

  [[nodiscard]] bool names_the_exporter(const cost::Holding& holding, Labels scraped_as) const {
    scraped_as.insert({{"namespace", holding.ns}, {"pod", holding.pod}});
    return labels_.identify(scraped_as).pod.empty();
  }

  [[nodiscard]] advise::Track any_of_copies(const std::vector<advise::Track>& copies) const {
    std::vector<const advise::Track*> tracks;
    tracks.reserve(copies.size());
    for (const advise::Track& copy : copies) tracks.push_back(&copy);
    return cost::time_of_any(tracks, cost::Tracks::copies, window_);
  }

  Rounds& rounds_;
  const advise::Window& window_;
  std::function<void(const Labels&)> on_series_;
  LabelReader labels_;
  std::set<Labels> scraped_as_;
  std::deque<Counted> counted_;
  std::map<std::string, Entry> entries_;
  double interval_ = 0;
  advise::Seconds step_{1};
};

}  // namespace

cost::Ledger read_ledger(const Endpoint& endpoint, const QueryOptions& options, const advise::Window& window,
                         const cost::Grouping& grouping, QueryProgress* progress) {
  cost::Ledger ledger{.window = window, .grouping = grouping, .source = endpoint.name};
  ClusterNames clusters;
  const auto on_series = [&](const Labels& labels) { clusters.learn(labels); };
  Rounds rounds(endpoint, options, window, progress);
  HoldingReader exporter(rounds, on_series);
  RecordReader records(rounds, ledger, on_series);

  exporter.ask_counts({"DCGM_FI_DEV_FB_USED", "DCGM_FI_DEV_FB_USED_BYTES"});
  records.ask_counts();
  rounds.run();
  if (!exporter.has_series()) {
    for (const LoadMetric& metric : load_metrics) exporter.ask_counts({metric.name});
    rounds.run();
  }
  clusters.refuse_several(endpoint);

  exporter.ask_intervals();
  records.ask_intervals();
  rounds.run();

  ledger.holdings = exporter.holdings();
  exporter.ask_loads(ledger.holdings);
  records.ask_about_pods();
  if (ledger.holdings.empty() && ledger.bookings.empty()) throw no_dcgm_series(endpoint, options, window);
  rounds.run();

  records.ask_about_owners();
  rounds.run();
  exporter.add_loads(ledger.holdings);
  records.finish();
  ledger.findings = rounds.findings();
  for (Finding& finding : ledger.findings) finding.remedy = "Hours that it left out show as having no data.";
  return ledger;
}

}  // namespace gpupool::metrics
