#include "hardware/workers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.hpp"
#include "doc/json.hpp"
#include "hardware/devices.hpp"

namespace gpupool::hardware {
namespace {

using local::Policy;

// By worker, from lines such as "[check-0] TEXT".
std::map<std::string, std::string> outputs_in(const std::string& prefixed) {
  std::map<std::string, std::string> outputs;
  for (const std::string& line : split(prefixed, '\n')) {
    const std::size_t end = line.find("] ");
    if (line.starts_with('[') && end != std::string::npos)
      outputs[line.substr(1, end - 1)] += line.substr(end + 2) + "\n";
  }
  return outputs;
}

std::string subject_of(const Trial& trial, const local::Devices& devices) {
  const std::string demand = trial.memory.value > 0 ? " of " + to_string(trial.memory) : "";
  return fmt::format(
      "{}: {}{} on {}", to_string(trial.policy), counted(trial.workers, "worker"), demand,
      devices[0].mig == local::MigState::slice ? name_of(devices[0]) : counted(std::ssize(devices), "card"));
}

std::optional<std::string> fault_in_report(const Trial& trial, doc::Value report) {
  const doc::Value grant = report["grant"];
  if (grant["policy"].text() != to_string(trial.policy)) return "has no grant of this policy";
  if (report["verdict"].text() != "satisfied" || report["visible"].integer() != 1) {
    const auto findings = report["findings"].items();
    return findings.empty() ? "does not see one GPU" : "says: " + findings[0]["message"].text();
  }
  if (grant["exclusive"].boolean() && (trial.policy != Policy::strict || trial.memory.value > 0))
    return "is told that a card that others may get is its alone";
  return std::nullopt;
}

}  // namespace

std::vector<Trial> trials_for(const local::Devices& devices) {
  constexpr Mebibytes little{256};
  const std::int64_t count = std::ssize(devices);
  std::vector<Trial> trials;
  if (devices[0].mig == local::MigState::slice) {
    trials = {{Policy::shared, 2, little}};
  } else {
    trials = {{Policy::shared, count + 1}, {Policy::strict, count}, {Policy::strict, count + 1, {}, true}};
  }
  if (std::ranges::all_of(devices, [](const local::Device& device) { return device.memory.has_value(); })) {
    std::int64_t largest = 0;
    for (const local::Device& device : devices) largest = std::max(largest, device.memory->total_bytes);
    trials.push_back({Policy::strict, devices[0].compute_mode == local::ComputeMode::shared ? 2 : 1, little});
    trials.push_back({Policy::strict, 1, {largest / bytes_per_mebibyte + 1}, true});
  }
  return trials;
}

std::string flow_for(const Trial& trial, const std::string& program) {
  const Json gpu =
      trial.memory.value > 0 ? Json{{"memoryGiB", fmt::format("{}Mi", trial.memory.value)}} : Json{{"count", 1}};
  const Json component{
      {"name", "check"}, {"replicas", trial.workers}, {"command", {program, "grant", "-o", "json"}}, {"gpu", gpu}};
  return doc::json_text({{"apiVersion", "gpupool.dev/v1"},
                         {"kind", "Flow"},
                         {"metadata", {{"name", "hardware-check"}}},
                         {"spec", {{"components", Json::array({component})}}}});
}

Check judge_trial(const Trial& trial, const local::Devices& devices, const ProcessResult& result) {
  const std::map<std::string, std::string> outputs = outputs_in(result.out);
  const auto check = [&](const std::vector<std::string>& faults, std::string if_none) {
    return judged("run", subject_of(trial, devices), faults, std::move(if_none));
  };
  if (trial.is_too_much) {
    if (!outputs.empty()) return check({"workers were started that cannot all have what they ask"}, {});
    if (result.exit_code != static_cast<int>(ErrorKind::refused)) return check({failure_of(result)}, {});
    return check({}, "refused, and nothing was started");
  }
  if (result.exit_code != 0) return check({failure_of(result)}, {});

  std::vector<std::string> faults;
  if (std::ssize(outputs) != trial.workers)
    faults.push_back(fmt::format("{} reported", counted(std::ssize(outputs), "worker")));
  std::set<std::string> seen;
  for (const auto& [worker, output] : outputs) {
    const doc::Stream report = doc::parse(output, worker);
    if (const auto fault = fault_in_report(trial, report.root())) faults.push_back(worker + " " + *fault);
    for (const doc::Value& device : report.root()["devices"].items()) seen.insert(device["uuid"].text());
  }
  if (faults.empty() && trial.memory.value == 0 && seen.size() != devices.size())
    faults.push_back(fmt::format("the workers are on {}", counted(std::ssize(seen), "card")));
  return check(faults, fmt::format("each sees just the device of its grant, {} in all", seen.size()));
}

std::string failure_of(const ProcessResult& result) {
  if (result.end == ProcessResult::End::timed_out) return "it did not end in time";
  const std::size_t error = result.err.find("error: ");
  std::string said(trim(error == std::string::npos ? result.err : result.err.substr(error + 7)));
  std::ranges::replace(said, '\n', ' ');
  return fmt::format("exit code {}{}", result.exit_code, said.empty() ? "" : ": " + said);
}

}  // namespace gpupool::hardware
