#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/process.hpp"
#include "doc/json.hpp"
#include "local/grants.hpp"

// How a grant reaches its worker. The names and keys are Videoflow's, with some added.
namespace gpupool::local {

[[nodiscard]] Json grant_json(const Grant& grant);
[[nodiscard]] EnvironmentChanges grant_environment(const Grant& grant);

// What this process has been told about its grant, by `run` or by its pod's environment.
struct Expectation {
  std::string worker;
  std::string policy;  // empty unless `run` started it
  bool exclusive = false;
  std::optional<std::int64_t> devices;  // nothing when nobody says
  std::optional<std::int64_t> memory_bytes;
  std::vector<std::string> granted_uuids;
  Component::Fallback fallback = Component::Fallback::cpu;
};
// Throws bad input for a variable that is set to something else.
[[nodiscard]] Expectation expectation_from_environment();

// GPUPOOL_GPU_HEADROOM_BYTES or VF_GPU_HEADROOM_BYTES, if set. Throws bad input likewise.
[[nodiscard]] std::optional<std::int64_t> headroom_from_environment();

}  // namespace gpupool::local
