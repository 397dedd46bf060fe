#include <simdjson.h>

#include <cstdlib>
#include <limits>

#include "metrics/prometheus.hpp"

namespace gpupool::metrics {
namespace {

namespace dom = simdjson::dom;

// Values are strings so that they can be "NaN" and "+Inf".
Sample sample_in(dom::array pair) {
  const char* text = pair.at(1).get_c_str();
  char* end = nullptr;
  const double value = std::strtod(text, &end);
  return {pair.at(0).get_double(), end != text && *end == '\0' ? value : std::numeric_limits<double>::quiet_NaN()};
}

void read_series(dom::element series, std::vector<Sample>& samples, const Sink& sink) {
  Labels labels;
  for (const dom::key_value_pair label : dom::object(series["metric"])) {
    labels.emplace(label.key, std::string_view(label.value));
  }
  samples.clear();
  if (dom::array pairs; series["values"].get(pairs) == simdjson::SUCCESS) {
    for (const dom::element pair : pairs) samples.push_back(sample_in(pair));
  } else {
    samples.push_back(sample_in(series["value"]));
  }
  if (!samples.empty()) sink(labels, samples);
}

}  // namespace

Reply read_reply(const std::string& body, const Sink& sink) try {
  dom::parser parser;
  const dom::element root = parser.parse(body);
  Reply reply{.is_api_reply = true, .success = std::string_view(root["status"]) == "success"};
  if (!reply.success) {
    reply.error = std::string_view(root["error"]);
    return reply;
  }
  if (dom::array warnings; root["warnings"].get(warnings) == simdjson::SUCCESS) {
    for (const dom::element warning : warnings) reply.warnings.emplace_back(std::string_view(warning));
  }
  // VictoriaMetrics' way of saying so.
  if (bool partial = false; root["isPartial"].get(partial) == simdjson::SUCCESS && partial) {
    reply.warnings.emplace_back("isPartial is true");
  }
  const dom::element result = root["data"]["result"];
  if (result.is_null()) return reply;
  std::vector<Sample> samples;
  for (const dom::element series : dom::array(result)) read_series(series, samples, sink);
  return reply;
} catch (const simdjson::simdjson_error&) {
  return {};
}

}  // namespace gpupool::metrics
