#include "local/grant_check.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/text.hpp"
#include "local/cuda.hpp"
#include "local/host.hpp"
#include "local/mask.hpp"
#include "local/properties.hpp"

namespace gpupool::local {
namespace {

using SeenDevices = std::vector<SeenDevice>;

Observed<SeenDevices> seen_by_cuda() {
  try {
    const Cuda driver;
    SeenDevices seen;
    for (int ordinal = 0; ordinal < driver.device_count(); ++ordinal) {
      const int device = driver.device(ordinal);
      const std::string name = driver.name(device);
      seen.push_back({uuid_by_name(driver.bare_uuid(device), name), name, driver.total_bytes(device)});
    }
    return seen;
  } catch (const Error& error) {
    return Unobservable{error.what()};
  }
}

Observed<SeenDevices> seen_in_host(const std::optional<std::string>& mask) {
  const Observed<Devices> observed = read_host();
  const auto* host = std::get_if<Devices>(&observed);
  if (host == nullptr) return std::get<Unobservable>(observed);
  SeenDevices seen;
  std::string fault;
  for (const Device& device : mask ? apply_mask(*host, *mask).devices : *host) {
    if (!device.fault.empty()) fault = device.fault;
    if (!device.fault.empty() || device.mig == MigState::enabled) continue;
    seen.push_back({device.uuid.empty() ? "" : device.id(), device.product});
    if (device.memory) seen.back().memory_bytes = device.memory->total_bytes;
  }
  if (seen.empty() && !fault.empty()) return Unobservable{fault};
  return seen;
}

std::optional<std::string> shortfall_of(const Expectation& expected, const SeenDevices& visible) {
  if (std::ssize(visible) < expected.devices.value_or(0)) {
    return fmt::format("asked for {} and sees {}", counted(*expected.devices, "GPU"), visible.size());
  }
  for (const std::string& uuid : expected.granted_uuids) {
    const auto could_be_it = [&](const SeenDevice& d) {
      return d.uuid.empty() || bare_uuid(d.uuid) == bare_uuid(uuid);
    };
    if (std::ranges::none_of(visible, could_be_it)) return fmt::format("was granted {} and does not see it", uuid);
  }
  if (expected.memory_bytes && !visible.empty() && visible[0].memory_bytes &&
      *visible[0].memory_bytes < *expected.memory_bytes) {
    return fmt::format("asked for {} and its GPU has {}", to_string(Mebibytes{*expected.memory_bytes >> 20}),
                       to_string(Mebibytes{*visible[0].memory_bytes >> 20}));
  }
  return std::nullopt;
}

}  // namespace

Observed<std::vector<SeenDevice>> look_at_devices() {
  const auto mask = environment_variable("CUDA_VISIBLE_DEVICES");
  if (mask == "") return SeenDevices{};
  return Cuda::is_installed() ? seen_by_cuda() : seen_in_host(mask);
}

GrantCheck check_grant(const Expectation& expected, const Observed<std::vector<SeenDevice>>& seen) {
  GrantCheck check{.expected = expected};
  const std::string who = expected.worker.empty() ? "this process" : expected.worker;
  const auto fail = [&](GrantCheck::Verdict verdict, const char* code, const std::string& message) {
    check.verdict = verdict;
    check.findings.push_back({.code = code,
                              .severity = check.is_fatal() ? Severity::error : Severity::warning,
                              .message = message,
                              .remedy = check.is_fatal() ? "Its fallback is none. Free a GPU, or allow 'fallback: cpu'."
                                                         : "Its fallback is cpu, so it may go on."});
  };
  const auto* visible = std::get_if<SeenDevices>(&seen);
  if (visible == nullptr) {
    if (expected.devices == 0) return check;
    fail(GrantCheck::Verdict::unknown, "host-unreadable",
         fmt::format("the GPUs of {} cannot be read: {}", who, std::get<Unobservable>(seen).reason));
    return check;
  }
  check.visible = *visible;
  if (const auto shortfall = shortfall_of(expected, *visible)) {
    fail(GrantCheck::Verdict::falls_short, "grant-short", who + " " + *shortfall);
  } else if (expected.devices && std::ssize(*visible) > *expected.devices) {
    check.findings.push_back({.code = "sees-more-than-granted",
                              .severity = Severity::warning,
                              .message = fmt::format("{} asked for {} and sees {}; the rest may be someone else's", who,
                                                     counted(*expected.devices, "GPU"), visible->size())});
  }
  return check;
}

}  // namespace gpupool::local
