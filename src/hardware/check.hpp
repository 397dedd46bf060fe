#pragma once

#include <string>
#include <vector>

namespace gpupool::hardware {

// What could not be tried is skipped, and never passed.
enum class Outcome { passed, failed, skipped };

struct Check {
  std::string topic;    // "devices", "run", "load", "catalog"
  std::string subject;  // "GPU 0", "strict policy"
  Outcome outcome = Outcome::passed;
  std::string text;
};
using Checks = std::vector<Check>;

// Failed with `faults`, if there are any.
[[nodiscard]] Check judged(std::string topic, std::string subject, const std::vector<std::string>& faults,
                           std::string if_none);

}  // namespace gpupool::hardware
