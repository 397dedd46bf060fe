#include "local/grant_record.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/text.hpp"
#include "local/mask.hpp"

namespace gpupool::local {
namespace {

constexpr int grant_version = 1;

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json granted_device_json(const Device& device) {
  utsname system{};
  uname(&system);
  return {{"node", std::string(system.nodename)},
          {"ordinal", device.index},
          {"uuid", text_or_null(device.uuid)},
          {"mig_uuid", text_or_null(device.mig_uuid)},
          {"product", device.product},
          {"memory_bytes", device.memory ? Json(device.memory->total_bytes) : Json()},
          {"mig_profile", text_or_null(device.mig_profile)},
          {"integrated", device.integrated}};
}

struct Setting {
  std::string name;
  std::string value;
};

// Ours, else Videoflow's.
std::optional<Setting> setting(const std::string& suffix) {
  for (const std::string& name : {"GPUPOOL_" + suffix, "VF_" + suffix}) {
    const std::string value(trim(environment_variable(name).value_or("")));
    if (!value.empty()) return Setting{name, value};
  }
  return std::nullopt;
}

Error bad_setting(const Setting& given, const std::string& wanted) {
  return bad_input({}, fmt::format("{}: '{}' cannot be used", given.name, given.value), "Give " + wanted + ".");
}

Component::Fallback fallback_named(const Setting& given) {
  if (given.value != "cpu" && given.value != "none") throw bad_setting(given, "cpu or none");
  return given.value == "none" ? Component::Fallback::none : Component::Fallback::cpu;
}

Expectation expectation_in(const Setting& record) {
  const doc::Stream stream = doc::parse(record.value, record.name);
  const doc::Value grant = stream.root();
  if (grant.type() != doc::Value::Type::map || grant["requested"].integer(-1) < 0) {
    throw bad_input({record.name}, "is not a grant", "It needs a count under 'requested'. Unset it if it is stale.");
  }
  if (grant["schemaVersion"].integer(grant_version) > grant_version) {
    throw bad_input({record.name}, "was written by a newer gpupool", "Upgrade the gpupool that the worker runs.");
  }
  Expectation expected{.worker = grant["workload_id"].text(),
                       .policy = grant["policy"].text(),
                       .exclusive = grant["exclusive"].boolean(),
                       .devices = grant["requested"].integer(),
                       .fallback = fallback_named({record.name + " fallback", grant["fallback"].text("cpu")})};
  if (grant["requested_memory_bytes"]) expected.memory_bytes = grant["requested_memory_bytes"].integer();
  for (const doc::Value& device : grant["devices"].items()) {
    const std::string uuid = device["mig_uuid"].text(device["uuid"].text());
    if (!uuid.empty()) expected.granted_uuids.push_back(uuid);
  }
  return expected;
}

const char* fallback_name(Component::Fallback fallback) {
  return fallback == Component::Fallback::none ? "none" : "cpu";
}

}  // namespace

Json grant_json(const Grant& grant) {
  const Request& request = grant.request;
  Json devices = Json::array();
  for (const Device& device : grant.devices) devices.push_back(granted_device_json(device));
  return {{"schemaVersion", grant_version},
          {"workload_id", request.worker},
          {"requested", request.devices},
          {"requested_memory_bytes", request.memory ? Json(request.memory->value * bytes_per_mebibyte) : Json()},
          {"fallback", fallback_name(request.fallback)},
          {"devices", devices},
          {"policy", to_string(grant.policy)},
          {"exclusive", grant.exclusive()},
          {"shared", grant.shared},
          {"host_observed", grant.host_observed}};
}

EnvironmentChanges grant_environment(const Grant& grant) {
  const std::string count = std::to_string(grant.devices.size());
  const std::string record = grant_json(grant).dump(-1, ' ', false, Json::error_handler_t::replace);
  return {{"CUDA_VISIBLE_DEVICES", mask_for(grant.devices)},
          {"GPUPOOL_GPU_COUNT", count},
          {"GPUPOOL_GPU_GRANT_JSON", record},
          {"GPUPOOL_GPU_FALLBACK", fallback_name(grant.request.fallback)},
          {"VF_GPU_COUNT", count},
          {"VF_GPU_GRANT_JSON", record}};
}

Expectation expectation_from_environment() {
  Expectation expected;
  if (const auto record = setting("GPU_GRANT_JSON")) {
    expected = expectation_in(*record);
  } else if (const auto count = setting("GPU_COUNT")) {
    expected.devices = parse_integer(count->value);
    if (expected.devices.value_or(-1) < 0) throw bad_setting(*count, "a whole number of devices");
  }
  if (const auto fallback = setting("GPU_FALLBACK")) expected.fallback = fallback_named(*fallback);
  return expected;
}

std::optional<std::int64_t> headroom_from_environment() {
  const auto given = setting("GPU_HEADROOM_BYTES");
  if (!given) return std::nullopt;
  if (const auto bytes = parse_quantity(given->value); bytes && bytes->whole && bytes->units >= 0) return bytes->units;
  if (const auto size = parse_memory(given->value)) return size->value * bytes_per_mebibyte;
  throw bad_setting(*given, "a number of bytes, or a size such as 512Mi");
}

}  // namespace gpupool::local
