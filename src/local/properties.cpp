#include "local/properties.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "local/cuda.hpp"
#include "local/host.hpp"

namespace gpupool::local {
namespace {

Properties properties_of(const Cuda& driver, int device) {
  const auto figure = [&](cuda::Attribute which) { return Properties::Figure(driver.attribute(device, which)); };
  const auto flag = [&](cuda::Attribute which) {
    const auto value = figure(which);
    return value ? std::optional(*value != 0) : std::nullopt;
  };
  const auto major = figure(cuda::capability_major);
  const auto minor = figure(cuda::capability_minor);
  const std::string name = driver.name(device);
  return {.name = name,
          .uuid = uuid_by_name(driver.bare_uuid(device), name),
          .compute_capability = major && minor ? fmt::format("{}.{}", *major, *minor) : "",
          .integrated = flag(cuda::integrated),
          .multiprocessors = figure(cuda::multiprocessors),
          .threads_per_multiprocessor = figure(cuda::threads_per_multiprocessor),
          .registers_per_multiprocessor = figure(cuda::registers_per_multiprocessor),
          .shared_memory_bytes_per_multiprocessor = figure(cuda::shared_memory_per_multiprocessor),
          .l2_cache_bytes = figure(cuda::l2_cache_bytes),
          .total_bytes = driver.total_bytes(device),
          .copy_engines = figure(cuda::copy_engines),
          .concurrent_kernels = flag(cuda::concurrent_kernels),
          .managed_memory = flag(cuda::managed_memory)};
}

std::int64_t free_bytes_of(const Cuda& driver, int device) {
  const CudaContext context(driver, device);
  std::size_t free = 0;
  std::size_t total = 0;
  driver.require(cuda::memory_info, &free, &total);
  return static_cast<std::int64_t>(free);
}

void add_mig_state(Properties& properties, const Devices& host) {
  const auto known = std::ranges::find_if(
      host, [&](const Device& device) { return bare_uuid(device.id()) == bare_uuid(properties.uuid); });
  if (known != host.end() && known->fault.empty()) {
    properties.uuid = known->id();
    properties.mig = known->mig;
    properties.mig_profile = known->mig_profile;
  } else if (properties.uuid.starts_with("MIG-")) {
    properties.mig = MigState::slice;
  }
}

std::vector<Finding> cards_out_of_reach(const Devices& host) {
  std::vector<Finding> findings;
  for (const Device& device : host) {
    if (!device.fault.empty()) {
      findings.push_back({.code = "card-unreadable",
                          .severity = Severity::warning,
                          .message = fmt::format("GPU {} cannot be read: {}", device.index, device.fault)});
    } else if (device.mig == MigState::enabled) {
      const auto slices = std::ranges::count(host, device.index, &Device::index) - 1;
      findings.push_back({.code = "card-in-mig-mode",
                          .message = fmt::format("GPU {} is in MIG mode, with {} in sight; it runs work only in slices",
                                                 device.index, counted(slices, "slice"))});
    }
  }
  return findings;
}

}  // namespace

VisibleProperties read_properties() {
  const Observed<Devices> observed = read_host();  // first, because it may fork
  const Cuda driver;
  driver.require_a_device();
  const Devices host = std::holds_alternative<Devices>(observed) ? std::get<Devices>(observed) : Devices{};
  VisibleProperties visible{.findings = cards_out_of_reach(host)};
  if (int version = 0; driver.attempt(cuda::driver_version, &version) == 0) {
    visible.cuda_version = fmt::format("{}.{}", version / 1000, version % 1000 / 10);
  }
  for (int ordinal = 0; ordinal < driver.device_count(); ++ordinal) {
    const int device = driver.device(ordinal);
    Properties& properties = visible.devices.emplace_back(properties_of(driver, device));
    properties.ordinal = ordinal;
    add_mig_state(properties, host);
    try {
      properties.free_bytes = free_bytes_of(driver, device);
    } catch (const Error& error) {
      visible.findings.push_back({.code = "free-memory-unknown",
                                  .severity = Severity::warning,
                                  .message = fmt::format("device {}: {}", ordinal, error.what()),
                                  .remedy = error.remedy()});
    }
  }
  return visible;
}

std::string uuid_by_name(const std::string& bare, const std::string& device_name) {
  if (bare.empty()) return {};
  return (contains(device_name, " MIG ") ? "MIG-" : "GPU-") + bare;
}

}  // namespace gpupool::local
