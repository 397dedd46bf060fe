#pragma once

#include <optional>
#include <string>
#include <vector>

#include "local/grant_record.hpp"

namespace gpupool::local {

struct SeenDevice {
  std::string uuid;  // empty when it has none
  std::string product;
  std::optional<std::int64_t> memory_bytes;
};

// What this process can use. CUDA's word counts where it is installed, since a card that NVML lists is of no use to
// a process whose CUDA fails.
[[nodiscard]] Observed<std::vector<SeenDevice>> look_at_devices();

struct GrantCheck {
  enum class Verdict { satisfied, falls_short, unknown };
  Expectation expected;
  std::optional<std::vector<SeenDevice>> visible;
  Verdict verdict = Verdict::satisfied;
  std::vector<Finding> findings;

  [[nodiscard]] bool is_fatal() const {
    return verdict != Verdict::satisfied && expected.fallback == Component::Fallback::none;
  }
};

[[nodiscard]] GrantCheck check_grant(const Expectation& expected, const Observed<std::vector<SeenDevice>>& seen);

}  // namespace gpupool::local
