#include "advise/history.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>

#include "base/text.hpp"
#include "base/units.hpp"

namespace gpupool::advise {

int Window::periods() const { return static_cast<int>(divide_up(length.count(), step.count())); }

int Window::period_of(Time time) const {
  const std::int64_t back = std::max<std::int64_t>((end - time) / step, 0);
  return static_cast<int>(std::max<std::int64_t>(periods() - 1 - back, 0));
}

Window window_ending(Time end, Seconds length) {
  constexpr int most_periods = 336;
  Window window{.end = end, .length = length};
  for (const int minutes : {1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440}) {
    window.step = std::min<Seconds>(std::chrono::minutes(minutes), length);
    if (window.periods() <= most_periods) break;
  }
  return window;
}

float& Track::slot(int period) {
  constexpr float none = std::numeric_limits<float>::quiet_NaN();
  if (values_.empty()) first_ = period;
  if (period < first_) {
    values_.insert(values_.begin(), static_cast<std::size_t>(first_ - period), none);
    first_ = period;
  }
  const auto offset = static_cast<std::size_t>(period - first_);
  if (offset >= values_.size()) values_.resize(offset + 1, none);
  return values_[offset];
}

std::optional<double> Track::at(int period) const {
  if (period < first_ || period > last()) return std::nullopt;
  const float value = values_[static_cast<std::size_t>(period - first_)];
  return std::isnan(value) ? std::nullopt : std::optional<double>(value);
}

void Track::raise(int period, double value) {
  float& kept = slot(period);
  kept = std::fmax(kept, static_cast<float>(value));
}

void Track::add(int period, double value) {
  float& kept = slot(period);
  kept = (std::isnan(kept) ? 0 : kept) + static_cast<float>(value);
}

void Track::cap(double most) {
  for (float& value : values_) {
    if (value > most) value = static_cast<float>(most);
  }
}

std::vector<std::pair<int, double>> Track::points() const {
  std::vector<std::pair<int, double>> known;
  known.reserve(values_.size());
  for (std::size_t i = 0; i < values_.size(); ++i) {
    if (!std::isnan(values_[i])) known.emplace_back(first_ + static_cast<int>(i), values_[i]);
  }
  return known;
}

double Track::highest() const {
  float most = 0;
  for (const float value : values_) most = std::fmax(most, value);
  return most;
}

double quantile(std::vector<double> values, double fraction) {
  std::ranges::sort(values);
  const double rank = fraction * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(rank);
  return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)], rank - std::floor(rank));
}

std::string metric_spelling(std::string_view name) {
  std::string spelled(name);
  std::ranges::replace_if(
      spelled, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return spelled;
}

std::string regex_literal(std::string_view text) {
  std::string literal;
  for (const char c : text) {
    if (contains(R"(\.+*?()|[]{}^$)", {&c, 1})) literal += '\\';
    literal += c;
  }
  return literal;
}

}  // namespace gpupool::advise
