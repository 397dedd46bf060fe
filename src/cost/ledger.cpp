#include "cost/ledger.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <limits>

#include "base/text.hpp"

namespace gpupool::cost {
namespace {

constexpr std::string_view grouping_words[] = {"namespace", "workload", "model", "label="};

// How the names of GPU resources begin.
constexpr std::string_view resource_stems[] = {"nvidia.com/",     "amd.com/",           "gpu.intel.com/",
                                               "volcano.sh/vgpu", "volcano.sh/gpu",     "mig.das.com/",
                                               "aliyun.com/gpu",  "koordinator.sh/gpu", "aws.amazon.com/neuron",
                                               "habana.ai/",      "google.com/tpu"};

struct PeriodCover {
  double throughout = 0;
  double ending = 0;
  double within = 0;
  double beginning = 0;
  bool any = false;
};

}  // namespace

Grouping parse_grouping(std::string_view text) {
  const std::string_view label = grouping_words[3];
  if (text.starts_with(label) && text.size() > label.size() && !contains(text.substr(label.size()), "="))
    return {Grouping::By::label, std::string(text.substr(label.size()))};
  for (const auto by : {Grouping::By::namespaces, Grouping::By::workloads, Grouping::By::models}) {
    if (text == grouping_words[static_cast<std::size_t>(by)]) return {by};
  }
  throw bad_input({}, fmt::format("--by: '{}' is no way to group costs", text),
                  "Give namespace, workload, model or label=KEY, such as label=team.");
}

std::string to_string(const Grouping& grouping) {
  return std::string(grouping_words[static_cast<std::size_t>(grouping.by)]) + grouping.label;
}

Window billing_window(Time end, Seconds length) {
  constexpr int most_periods = 62 * 24;
  Window window{.end = end, .length = length};
  for (const int hours : {1, 2, 3, 6, 12, 24}) {
    window.step = std::chrono::hours(hours);
    if (window.periods() <= most_periods) break;
  }
  return window;
}

double seconds_in(const Window& window, int period) {
  return static_cast<double>((period == 0 ? window.end_of(0) - window.start() : window.step).count());
}

Track time_of_any(const std::vector<const Track*>& tracks, Tracks kind, const Window& window) {
  int first = std::numeric_limits<int>::max();
  int last = -1;
  for (const Track* track : tracks) {
    if (track->empty()) continue;
    first = std::min(first, track->first());
    last = std::max(last, track->last());
  }
  if (last < 0) return {};
  if (tracks.size() == 1) return *tracks.front();
  std::vector<PeriodCover> covers(static_cast<std::size_t>(last - first + 1));
  for (const Track* track : tracks) {
    for (const auto& [period, seconds] : track->points()) {
      PeriodCover& cover = covers[static_cast<std::size_t>(period - first)];
      const bool before = track->at(period - 1).has_value();
      const bool after = track->at(period + 1).has_value();
      double& slot = before ? (after ? cover.throughout : cover.ending) : (after ? cover.beginning : cover.within);
      slot = kind == Tracks::holders && !before && !after ? slot + seconds : std::max(slot, seconds);
      cover.any = true;
    }
  }
  Track together;
  for (int period = first; period <= last; ++period) {
    const PeriodCover& cover = covers[static_cast<std::size_t>(period - first)];
    if (!cover.any) continue;
    const double in_turn = cover.ending + cover.within + cover.beginning;
    const double seconds = kind == Tracks::holders ? cover.throughout + in_turn : std::max(cover.throughout, in_turn);
    together.raise(period, std::min(seconds, seconds_in(window, period)));
  }
  return together;
}

std::string gpu_resource_spelled(std::string_view metric_spelling) {
  for (const std::string_view stem : resource_stems) {
    if (!metric_spelling.starts_with(advise::metric_spelling(stem))) continue;
    std::string name = std::string(stem) + std::string(metric_spelling.substr(stem.size()));
    const bool shared = name.ends_with("_shared");
    if (shared) name.resize(name.size() - std::string_view("_shared").size());
    if (name.starts_with("nvidia.com/mig_")) {
      std::ranges::replace(name, '_', '.');
      name[std::string_view("nvidia.com/mig").size()] = '-';
    } else if (!contains(name, "px_nps")) {
      std::ranges::replace(name, '_', '-');
    }
    if (shared) name += ".shared";
    return is_gpu_resource(name) || is_gpu_share_size(name) ? name : "";
  }
  return {};
}

std::string gpu_resources_regex() {
  std::vector<std::string> stems;
  stems.reserve(std::size(resource_stems));
  for (const std::string_view stem : resource_stems) stems.push_back(advise::metric_spelling(stem));
  return "(" + join(stems, "|") + ").*";
}

std::string_view recorded_label(const Labels& labels, std::string_view key) {
  const std::string plain = advise::metric_spelling(key);
  if (const std::string_view value = value_of(labels, plain); !value.empty()) return value;
  // Since version 2, "costCenter" is "cost_center".
  std::string snake;
  for (const unsigned char c : plain) {
    const auto previous = static_cast<unsigned char>(snake.empty() ? '_' : snake.back());
    if (std::isupper(c) != 0 && (std::islower(previous) != 0 || std::isdigit(previous) != 0)) snake += '_';
    snake += static_cast<char>(c);
  }
  return value_of(labels, lower_case(snake));
}

}  // namespace gpupool::cost
