#include "support/prometheus.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdio>
#include <stdexcept>

#include "base/files.hpp"
#include "base/text.hpp"

namespace gpupool::test {
namespace {

std::string series_text(const std::string& metric, const Labels& labels) {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : labels) {
    std::string escaped;
    for (const char c : value)
      escaped += c == '\n' ? "\\n" : c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
    pairs.push_back(fmt::format("{}=\"{}\"", name, escaped));
  }
  return fmt::format("{}{{{}}} ", metric, join(pairs, ","));
}

std::vector<std::string> prometheus_command(const Scratch& scratch, const std::string& data_folder, int port,
                                            const std::vector<std::string>& flags, const std::string& config) {
  // With blocks limited to two hours nothing is compacted, which would spoil a timing.
  std::vector<std::string> words{find_program("prometheus"),
                                 "--config.file=" + scratch.write("prometheus.yml", config),
                                 "--storage.tsdb.path=" + data_folder,
                                 "--storage.tsdb.retention.time=50y",
                                 "--storage.tsdb.max-block-duration=2h",
                                 fmt::format("--web.listen-address=127.0.0.1:{}", port)};
  words.insert(words.end(), flags.begin(), flags.end());
  return words;
}

}  // namespace

Backfill::Backfill() : text_(scratch_.path("samples.txt")) {}

void Backfill::add(const std::string& metric, const Labels& labels, const Stretch& stretch,
                   const std::function<double(Time)>& value) {
  std::vector<std::pair<Time, double>> samples;
  for (Time time = stretch.from; time <= stretch.to; time += stretch.step) samples.emplace_back(time, value(time));
  add(metric, labels, samples);
}

void Backfill::add(const std::string& metric, const Labels& labels,
                   const std::vector<std::pair<Time, double>>& samples) {
  const std::string series = series_text(metric, labels);
  std::array<char, 64> rest{};
  for (const auto& [time, value] : samples) {
    // Not fmt, which is slow in unoptimised test code.
    const int size = std::snprintf(rest.data(), rest.size(), "%.17g %lld\n", value,
                                   static_cast<long long>(time.time_since_epoch().count()));
    text_ << series;
    text_.write(rest.data(), size);
  }
}

void Backfill::write_blocks(const std::string& folder) {
  text_ << "# EOF\n";
  text_.close();
  // promtool reads the whole text again for each block that it writes, so they are as long as it allows.
  const ProcessResult result =
      run_process({.arguments = {find_program("promtool"), "tsdb", "create-blocks-from", "openmetrics",
                                 "--max-block-duration=10000h", scratch_.path("samples.txt"), folder},
                   .time_limit = std::chrono::minutes(30)});
  if (!text_ || result.exit_code != 0 || result.end != ProcessResult::End::exited)
    throw std::runtime_error("backfill failed: " + result.err);
}

PrometheusServer::PrometheusServer(const std::string& data_folder, const std::vector<std::string>& flags,
                                   const std::string& config)
    : port_(free_port()),
      server_(prometheus_command(scratch_, data_folder, port_, flags, config), scratch_.path("log")) {
  server_.wait_until(
      [&] { return contains(read_file(scratch_.path("log")), "Server is ready to receive web requests"); });
}

}  // namespace gpupool::test
